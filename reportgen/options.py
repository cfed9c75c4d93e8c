"""The options of the entry points, each declared once: its type, its default and its help.

From these declarations come the keywords that an editor and a type checker see, the signatures and docstrings
that `help()` shows, the command line's flags, and `Options`. This module imports no heavy library, so that
`reportgen --help` is instant.
"""

import inspect
import math
import re
from argparse import BooleanOptionalAction
from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, TypedDict, TypeVar, get_args, get_origin

from reportgen import limits
from reportgen.errors import InputError, unknown
from reportgen.results.base import TaskName

COST_KEYS = ("fp", "fn")
SIGNOFF_KEYS = ("by", "decision", "action")


class ArrayLike(Protocol):
    """Anything with an entry for each row: a list, an array, a tensor, a sparse matrix, or a column or a
    table of pandas, polars, Arrow, DuckDB or Spark."""

    def __getitem__(self, key: Any, /) -> Any: ...


class Option:
    """`example` is how the flag is written, and `flag` has further arguments for argparse."""

    def __init__(self, help: str, default: object = None, *, example: str = "", **flag: Any) -> None:
        self.help, self.default, self.example, self.flag = help, default, example, flag


_LIST: dict[str, Any] = {"action": "extend", "nargs": "+"}


class CommonOptions(TypedDict, total=False):
    """Those that apply even to a confusion matrix."""

    require: Annotated[
        str | Iterable[str] | None,
        Option('a threshold to meet, such as "recall>=0.85"', metavar="EXPR", action="append"),
    ]
    objective: Annotated[
        Literal["fraud", "screening", "spam", "recommendation"] | None,
        Option("what the model is for; picks the headline metric"),
    ]
    headline: Annotated[
        str | None,
        Option(
            "the metric that leads the report and decides comparisons (default: the objective's, else the "
            "first requirement's)",
            metavar="METRIC",
        ),
    ]
    task: Annotated[
        TaskName | None,
        Option("the kind of problem, where it cannot be read from the data"),
    ]
    positive: Annotated[Hashable | None, Option("the class to detect", metavar="CLASS")]
    class_names: Annotated[
        Mapping[Any, str] | ArrayLike | None,
        Option(
            "names to show, by class or in sorted class order",
            example="0=ok 1=fraud",
            metavar="NAME",
            **_LIST,
        ),
    ]
    unit: Annotated[str | None, Option("the target's unit, such as €")]
    costs: Annotated[
        Mapping[str, float] | None,
        Option(
            "the cost of a false positive (fp) and of a false negative (fn)",
            example="fp=1 fn=5",
            metavar="KIND=COST",
            **_LIST,
        ),
    ]
    name: Annotated[str | None, Option("the model's name")]
    version: Annotated[str | float | None, Option("the model's version")]
    dataset: Annotated[str | None, Option("the test set's name")]
    notes: Annotated[str | None, Option("the author's notes, in Markdown", metavar="TEXT")]
    signoff: Annotated[
        Mapping[str, str | None] | None,
        Option(
            "a person's decision, under the keys by, decision and action",
            example="by=Ana decision=approved",
            metavar="KEY=TEXT",
            **_LIST,
        ),
    ]
    seed: Annotated[
        int, Option("the seed of everything that is sampled (default: 0)", 0, type=int, metavar="N")
    ]


class RowOptions(TypedDict, total=False):
    """Those that a confusion matrix refuses, since it has no rows."""

    threshold: Annotated[float | None, Option("the score from which a row counts as positive", metavar="X")]
    sample_weight: Annotated[str | ArrayLike | None, Option("the column of sampling weights", metavar="COL")]
    groups: Annotated[
        str | ArrayLike | None, Option("columns to break the results down by", metavar="COL", **_LIST)
    ]
    cluster: Annotated[
        str | ArrayLike | None,
        Option("the column of the unit that repeats, such as a patient", metavar="COL"),
    ]
    row_id: Annotated[str | ArrayLike | None, Option("the column that names a row", metavar="COL")]
    time: Annotated[
        str | None, Option("the column that orders the rows, in test and in train", metavar="COL")
    ]
    accept: Annotated[
        str | Iterable[str] | None,
        Option('findings of the audit that you vouch for, such as "giveaway:carat"', metavar="CODE", **_LIST),
    ]
    explain_rows: Annotated[
        int | Iterable[int] | None,
        Option("more rows to explain, by position from 0", type=int, metavar="N", **_LIST),
    ]
    layer: Annotated[
        str | Callable[..., object] | None,
        Option("the layer that Grad-CAM reads (default: the last convolution)", metavar="NAME"),
    ]


class ContentOptions(TypedDict, total=False):
    """Those that leave out parts of a report, which a confusion matrix lacks anyway."""

    explain: Annotated[bool, Option("include SHAP and LIME", True, action=BooleanOptionalAction)]
    refit: Annotated[
        bool,
        Option(
            "let the audit and the repairs fit clones of the model, which is never changed",
            True,
            action=BooleanOptionalAction,
        ),
    ]
    cases: Annotated[
        bool | None,
        Option(
            "show single rows raw, for your own eyes, or not at all (default: a safe view of them)",
            action=BooleanOptionalAction,
        ),
    ]


class FileOptions(TypedDict, total=False):
    """Those that say how to read an ambiguous file."""

    decimal: Annotated[Literal[",", "."] | None, Option("a file's decimal mark", metavar=",|.")]
    dates: Annotated[
        Literal["dmy", "mdy"] | None, Option("whether a file's dates have the day or the month first")
    ]
    separator: Annotated[str | None, Option("the character between a file's cells", metavar="CHAR")]
    encoding: Annotated[
        str | None, Option("for text that is not UTF-8, UTF-16 or Windows-1252", metavar="NAME")
    ]
    sheet: Annotated[str | None, Option("the sheet of a workbook", metavar="NAME")]


class AllOptions(CommonOptions, RowOptions, ContentOptions, FileOptions, total=False):
    pass


def declared(group: type) -> dict[str, tuple[Any, Option]]:
    """Each option's type and declaration, by name."""
    return {name: get_args(annotation) for name, annotation in group.__annotations__.items()}


def choices(kind: Any) -> tuple[str, ...] | None:
    """The values that a type allows, if it lists them."""
    return next((get_args(part) for part in get_args(kind) if get_origin(part) is Literal), None)


Function = TypeVar("Function", bound=Callable[..., object])


def lists_options(function: Function) -> Function:
    """Spells out a function's `**options: Unpack[...]` in its signature and its docstring. Type checkers
    understand that annotation, but `help()` and notebooks do not."""
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    section = "Other Parameters\n----------------\n"
    for name, (kind, option) in declared(get_args(options.annotation)[0]).items():
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=kind)
        )
        type_name = re.sub(r"\w+\.", "", inspect.formatannotation(kind))
        type_name = re.sub(r"^Optional\[(.*)\]$", r"\1 | None", type_name)
        sentence = f"{option.help[0].upper()}{option.help[1:]}."
        section += f"{name} : {type_name}, default {option.default!r}\n    {sentence}\n"
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(
        "Returns\n---", f"{section}\nReturns\n---"
    )
    return function


class Options:
    """Every option as an attribute: checked, and with its default where none was given. `require`,
    `accept` and `explain_rows` are always lists."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, **given: Any) -> None:
        values = {}
        for name, (kind, option) in declared(AllOptions).items():
            value = given.get(name)
            if (valid := choices(kind)) and value not in (None, *valid):
                raise unknown(name, value, valid)
            values[name] = option.default if value is None else _normalised(name, value)
        vars(self).update(
            values, **{name: values[name] or [] for name in ("require", "accept", "explain_rows")}
        )
        if self.explain_rows and not (self.shows_rows and self.explain):
            raise InputError("explain_rows asks for rows that cases=False or explain=False leaves out.")
        longest = max(len(text or "") for text in (self.name, self.version, self.dataset, self.unit))
        limits.check("characters in a name", longest, limits.NAME_CHARACTERS)
        limits.check("requirements", len(self.require), limits.REQUIREMENTS)
        limits.check("rows in explain_rows", len(self.explain_rows), limits.EXPLAINED_ROWS)
        limits.check("characters in notes", len(self.notes or ""), limits.NOTES_CHARACTERS)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        for name in given:
            if name not in declared(AllOptions):
                raise unknown("option", name, declared(AllOptions))
        return cls(**given)

    def replace(self, **changes: Any) -> "Options":
        return self.of(vars(self) | changes)

    @property
    def shows_rows(self) -> bool:
        return self.cases is None or bool(self.cases)

    @property
    def needs_every_row(self) -> bool:
        return self.cluster is not None or bool(self.explain_rows)


def _normalised(name: str, value: Any) -> Any:
    """A given value in the one form that the rest of the code reads."""
    match name:
        case "name" | "version" | "dataset" | "unit" | "notes" | "headline" | "encoding" | "sheet":
            return str(value)
        case "time" if not isinstance(value, str):
            raise InputError(f"time takes the name of a column, not a {type(value).__name__}.")
        case "accept":
            return [str(code).strip() for code in _as_list(value)]
        case "explain" | "cases" | "refit" if value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}.")
        case "separator":
            return _separator(str(value))
        case "require":
            return _as_list(value)
        case "class_names" if hasattr(value, "__len__") and not isinstance(value, str | Mapping):
            return list(value)
        case "explain_rows":
            return [_whole(name, row) for row in _as_list(value)]
        case "seed":
            return _whole(name, value)
        case "threshold":
            return _finite(name, value)
        case "costs":
            return _costs(value)
        case "signoff":
            given = _mapping(name, value, SIGNOFF_KEYS)
            return {key: str(text) for key, text in given.items() if text is not None}
    return value


def _separator(text: str) -> str:
    separator = "\t" if text in ("\\t", "tab") else text
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"separator takes one ASCII character, not {separator!r}.")
    return separator


def _as_list(value: Any) -> list[Any]:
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
    given = _mapping("costs", value, COST_KEYS)
    costs = {kind: _finite(f"costs[{kind!r}]", given.get(kind)) for kind in COST_KEYS}
    if min(costs.values()) < 0 or max(costs.values()) == 0:
        raise InputError(f"costs must not be negative, nor both 0: got {costs}.")
    return costs
