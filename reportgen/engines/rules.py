"""A segment's conditions, as an engine's expression."""

import operator
from collections.abc import Sequence
from datetime import datetime
from functools import reduce

import narwhals as nw

from reportgen.engines.expressions import is_missing, number
from reportgen.engines.sources import Source
from reportgen.inputs.columns import ColumnKind
from reportgen.results.segments import Condition
from reportgen.segments.conditions import COMPARE


def can_measure(source: Source, name: str, kind: ColumnKind) -> bool:
    """Whether the engine can test a condition on this column. It cannot split a text into words, or parse
    numbers that are stored as text."""
    dtype = source.dtype(name)
    if kind == "category":
        return bool(dtype.is_numeric() or dtype in (nw.String, nw.Boolean, nw.Categorical, nw.Enum))
    return (
        bool(dtype.is_numeric())
        if kind == "number"
        else kind == "date" and not getattr(dtype, "time_zone", None)
    )


def meets(source: Source, conditions: Sequence[Condition]) -> nw.Expr:
    return reduce(operator.and_, (_meets(source, condition) for condition in conditions)).fill_null(False)


def _meets(source: Source, condition: Condition) -> nw.Expr:
    column, value = source.column(condition.column), condition.value
    missing = is_missing(source, condition.column)
    if condition.op == "missing":
        return missing
    if isinstance(value, list) or condition.op == "==":
        return column.is_in(value if isinstance(value, list) else [value])
    if isinstance(value, str):
        return COMPARE[condition.op](column.cast(nw.Datetime), datetime.fromisoformat(value))
    # Engines sort NaN above every number.
    return COMPARE[condition.op](number(source, condition.column), value) & ~missing
