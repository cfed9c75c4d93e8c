"""A repair as Python code. Trials run that code and `Repair.model` is its result, so they cannot differ.

The code is built from this package's own templates. Whatever comes from the user enters through `literal`.
"""

import ast
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.labels import plain
from reportgen.models.adapter import Adapter

# What is longer is broken into lines, so that it fits on a page.
WIDTH = 72
_IMPORTS = {
    "sklearn.base": ("clone",),
    "sklearn.compose": ("TransformedTargetRegressor", "make_column_transformer"),
    "sklearn.ensemble": (
        "ExtraTreesClassifier",
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
    ),
    "sklearn.linear_model": ("LogisticRegression", "Ridge", "RidgeCV"),
    "sklearn.pipeline": ("make_pipeline", "make_union"),
    "sklearn.preprocessing": ("MaxAbsScaler", "MinMaxScaler", "OneHotEncoder", "StandardScaler"),
    "reportgen.repairs": ("Adjusted", "EditColumns", "TableEncoder", "unfitted", "without_doubtful_labels"),
}


class Size(IntEnum):
    """The smallest change first."""

    INPUT = auto()
    PRIOR = auto()
    DECISION = auto()
    PREPROCESSING = auto()
    TRAINING = auto()
    FAMILY = auto()


class Code(str):
    """An expression, which `literal` leaves as it is."""


class Computed(dict[str, Any]):
    """A mapping that `literal` writes as the expression that gives it."""

    def __init__(self, values: Mapping[str, Any], code: str) -> None:
        super().__init__(values)
        self.code = code


Tuner = Callable[[Evaluation], tuple[dict[str, Any], Evaluation] | None]
"""Gives arguments of `Adjusted` that suit a model's outputs, and their cross-validated result."""


@dataclass(frozen=True, eq=False)
class Change:
    name: str
    """Its words are under `repair.change` in each locale."""
    cause: str
    size: Size
    facts: dict[str, Any] = field(default_factory=dict)
    lines: Sequence[str] = ()
    """They edit or wrap `repaired`, an unfitted copy of the model."""
    nesting: int = 0
    """Lines that reach into the model come before those that move its parts or wrap it."""
    rows: str = "{X}, {y}"
    """What it is fitted on."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `EditColumns`, for the test input."""
    tune: Tuner | None = None
    sets: str = ""
    """What it sets, where changes of other names set that too. Two that set the same are never paired."""

    @property
    def refits(self) -> bool:
        return not self.columns and self.tune is None


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, Computed):
        return value.code
    if isinstance(value, Mapping):
        return _bracketed("{", [f"{literal(key)}: {literal(each)}" for key, each in value.items()], "}")
    if isinstance(value, list):
        return _bracketed("[", list(map(literal, value)), "]")
    if isinstance(value, tuple):
        return (
            f"({literal(value[0])},)" if len(value) == 1 else _bracketed("(", list(map(literal, value)), ")")
        )
    if isinstance(value, str):
        text = repr(str(value))
        return text if '"' in text else f'"{text[1:-1]}"'
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{float(value)}")'
    simple = plain(value)
    return literal(simple) if isinstance(simple, str) else repr(simple)


def arguments(settings: Mapping[str, Any]) -> list[str]:
    return [f"{name}={literal(value)}" for name, value in settings.items()]


def call(function: str, /, *given: str, **settings: Any) -> Code:
    return Code(_bracketed(f"{function}(", [*given, *arguments(settings)], ")"))


def _bracketed(opening: str, parts: list[str], closing: str) -> str:
    line = ", ".join(parts)
    if len(opening + line) <= WIDTH and "\n" not in line:
        return opening + line + closing
    lines = [line] if len(line) <= WIDTH and "\n" not in line else parts
    return "\n".join([opening, *(textwrap.indent(f"{each},", "    ") for each in lines), closing])


def significant(value: float, digits: int = 4) -> float:
    """Short enough to read. The trial measures the rounded number."""
    return float(f"{value:.{digits}g}")


def usual_reading(adapter: Adapter | None, classes: Sequence[Any]) -> dict[str, Any]:
    """The `ScoreLayout` that `Adjusted` assumes unless it is told another. No columns means no scores."""
    kind = adapter.score_kind if adapter else None
    own = adapter.classes if adapter and adapter.classes else []
    if own and kind is None:
        return {"columns": [], "probabilities": False}
    known = bool(own) and set(own) <= set(classes)
    columns = [list(classes).index(each) for each in own] if known else list(range(len(classes)))
    single = len(columns) == 2 and (kind == "margin" or not own)
    return {"columns": columns[1:] if single else columns, "probabilities": kind != "margin"}


def fitting(changes: Sequence[Change], X: str = "X_train", y: str = "y_train") -> list[str]:
    """The lines that turn an unfitted `repaired` into a fitted one."""
    lines = [line for change in sorted(changes, key=lambda change: change.nesting) for line in change.lines]
    rows = max((change.rows for change in changes), key=len, default=Change.rows)
    return [*lines, f"repaired.fit({rows.format(X=X, y=y)})"]


def script(lines: Sequence[str], start: Sequence[str] = ()) -> str:
    """With the imports that it needs. `start` binds `repaired`, and is left out if nothing reads that."""
    first = _names(lines[0])
    body = "\n".join([*(start if "repaired" in first else ()), *lines])
    used = _names(body)
    imports = ["import numpy as np"] * ("np" in used) + [
        f"from {module} import {', '.join(wanted)}"
        for module, names in _IMPORTS.items()
        if (wanted := [name for name in names if name in used])
    ]
    return "\n".join([*imports, *[""] * bool(imports), body]) + "\n"


def _names(source: str) -> set[str]:
    nodes = ast.walk(ast.parse(source))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def run(source: str, **scope: Any) -> Any:
    """Only for code that `script` has just written, never for that of a stored report."""
    exec(source, scope)
    return scope["repaired"]
