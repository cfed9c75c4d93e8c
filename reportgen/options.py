"""The options that every entry point shares. The command line builds its flags from this class."""

import math
from argparse import BooleanOptionalAction
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from reportgen import limits
from reportgen.errors import InputError, unknown

TASKS = ("binary", "multiclass", "regression")
OBJECTIVES = ("fraud", "screening", "spam", "recommendation")
ROW_OPTIONS = ("threshold", "sample_weight", "groups", "cluster", "row_id", "explain_rows", "layer")
"""Those that a confusion matrix has no rows for."""
FILE_OPTIONS = ("decimal", "dates", "separator", "encoding", "sheet")
"""Those that settle an ambiguous file."""
DECIMAL_MARKS, DATE_ORDERS = (",", "."), ("dmy", "mdy")


def _option(help: str, default: Any = None, **flag: Any) -> Any:
    return field(default=default, metadata={"help": help, **flag})


def _repeated(help: str, metavar: str, **flag: Any) -> Any:
    return _option(help, metavar=metavar, action="extend", nargs="+", **flag)


@dataclass
class Options:
    require: Any = _option('a threshold to meet, such as "recall>=0.85"', metavar="EXPR", action="append")
    objective: str | None = _option("what the model is for; picks the headline metric", choices=OBJECTIVES)
    headline: str | None = _option(
        "the metric that leads the report and decides comparisons (default: the objective's, else the first "
        "requirement's)",
        metavar="METRIC",
    )
    task: str | None = _option("the kind of problem, where it cannot be read from the data", choices=TASKS)
    positive: Any = _option("the class to detect", metavar="CLASS")
    class_names: Any = _repeated("names to show: CLASS=NAME, or names in sorted class order", "NAME")
    threshold: float | None = _option("the score from which a row counts as positive", metavar="X")
    unit: str | None = _option("the target's unit, such as €")
    costs: Any = _repeated("the cost of each error: fp=1 fn=5", "KIND=COST")
    sample_weight: Any = _option("the column of sampling weights", metavar="COL")
    groups: Any = _repeated("columns to break the results down by", "COL")
    cluster: Any = _option("the column of the unit that repeats, such as a patient", metavar="COL")
    row_id: Any = _option("the column that names a row", metavar="COL")
    explain: bool = _option("include SHAP and LIME", True)
    explain_rows: Any = _repeated("more rows to explain, by position from 0", "N", type=int)
    layer: Any = _option("the layer that Grad-CAM reads (default: the last convolution)", metavar="NAME")
    cases: bool | None = _option(
        "show single rows raw, for your own eyes, or not at all (default: a safe view of them)",
        action=BooleanOptionalAction,
    )
    name: str | None = _option("the model's name")
    version: str | None = _option("the model's version")
    dataset: str | None = _option("the test set's name")
    notes: str | None = _option("the author's notes, in Markdown", metavar="TEXT")
    signoff: Any = _repeated("a person's decision: by=... decision=... action=...", "KEY=TEXT")
    seed: int = _option("the seed of everything that is sampled (default: 0)", 0, type=int, metavar="N")
    decimal: str | None = _option("a file's decimal mark", choices=DECIMAL_MARKS, metavar=",|.")
    dates: str | None = _option("whether a file's dates have the day or the month first", choices=DATE_ORDERS)
    separator: str | None = _option("the character between a file's cells", metavar="CHAR")
    encoding: str | None = _option("for text that is not UTF-8, UTF-16 or Windows-1252", metavar="NAME")
    sheet: str | None = _option("the sheet of a workbook", metavar="NAME")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        names = [option.name for option in fields(cls)]
        for name in given:
            if name not in names:
                raise unknown("option", name, names)
        return cls(**{name: value for name, value in given.items() if value is not None})

    @property
    def shows_rows(self) -> bool:
        return self.cases is None or bool(self.cases)

    @property
    def needs_every_row(self) -> bool:
        return self.cluster is not None or bool(self.explain_rows)

    def __post_init__(self) -> None:
        for option in fields(self):
            if (choices := option.metadata.get("choices")) and getattr(self, option.name) not in (
                None,
                *choices,
            ):
                raise unknown(option.name, getattr(self, option.name), choices)
        for name in ("name", "version", "dataset", "unit", "notes", "headline", *FILE_OPTIONS):
            if getattr(self, name) is not None:
                setattr(self, name, str(getattr(self, name)))
        for name in ("explain", "cases"):
            if getattr(self, name) not in (True, False, None):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        self.separator = "\t" if self.separator in ("\\t", "tab") else self.separator
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise InputError(f"separator takes one ASCII character, not {self.separator!r}.")
        self.require = _as_list(self.require)
        if hasattr(self.class_names, "__len__") and not isinstance(self.class_names, str | Mapping):
            self.class_names = list(self.class_names)
        self.explain_rows = [_whole("explain_rows", row) for row in _as_list(self.explain_rows)]
        self.seed = _whole("seed", self.seed)
        if self.threshold is not None:
            self.threshold = _finite("threshold", self.threshold)
        if self.costs is not None:
            self.costs = _costs(self.costs)
        if self.signoff is not None:
            given = _mapping("signoff", self.signoff, ("by", "decision", "action"))
            self.signoff = {key: str(text) for key, text in given.items() if text is not None}
        if self.explain_rows and not (self.shows_rows and self.explain):
            raise InputError("explain_rows asks for rows that cases=False or explain=False leaves out.")
        longest = max(len(text or "") for text in (self.name, self.version, self.dataset, self.unit))
        limits.check("characters in a name", longest, limits.NAME_CHARACTERS)
        limits.check("requirements", len(self.require), limits.REQUIREMENTS)
        limits.check("rows in explain_rows", len(self.explain_rows), limits.EXPLAINED_ROWS)
        limits.check("characters in notes", len(self.notes or ""), limits.NOTES_CHARACTERS)


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | Mapping) or not hasattr(value, "__iter__") else list(value)


def _whole(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} takes whole numbers from 0, not {value!r}.")
    return int(value)


def _finite(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def _mapping(name: str, value: Any, keys: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a mapping with the keys {', '.join(keys)}, not {value!r}.")
    for key in value:
        if key not in keys:
            raise unknown(f"key of {name}", key, keys)
    return value


def _costs(value: Any) -> dict[str, float]:
    given = _mapping("costs", value, ("fp", "fn"))
    costs = {kind: _finite(f"costs[{kind!r}]", given.get(kind)) for kind in ("fp", "fn")}
    if min(costs.values()) < 0 or max(costs.values()) == 0:
        raise InputError(f"costs must not be negative, nor both 0: got {costs}.")
    return costs
