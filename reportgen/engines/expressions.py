"""Column expressions that mean the same on DuckDB and on Spark."""

from typing import Any

import narwhals as nw
import numpy as np

from reportgen.engines.sources import Source
from reportgen.inputs.labels import plain

# Up to this many values, a chain of comparisons is faster than a map.
CHAINED_VALUES = 16


def number(source: Source, name: str) -> nw.Expr:
    return source.column(name).cast(nw.Float64)


def is_missing(source: Source, name: str) -> nw.Expr:
    column, dtype = source.column(name), source.dtype(name)
    if dtype.is_float():
        return column.is_null() | column.is_nan()
    return column.is_null() | (column.str.strip_chars() == "") if dtype == nw.String else column.is_null()


def argmax(columns: list[nw.Expr]) -> nw.Expr:
    """In each row, the place of the first column that holds the largest value."""
    largest = nw.max_horizontal(columns)
    return nw.min_horizontal(
        [nw.when(each == largest).then(place).otherwise(len(columns)) for place, each in enumerate(columns)]
    )


def lookup(column: nw.Expr, values: Any, outcomes: Any, default: float) -> nw.Expr:
    """Maps each of `values` to its outcome."""
    mapping = {
        value.item() if isinstance(value, np.generic) else value: outcome
        for value, outcome in zip(values, np.asarray(outcomes).tolist(), strict=True)
        if plain(value) is not None
    }
    if len(mapping) > CHAINED_VALUES:
        return column.replace_strict(
            mapping, default=default, return_dtype=nw.Float64 if isinstance(default, float) else nw.Int64
        )
    result = nw.lit(default)
    for value, outcome in mapping.items():
        result = nw.when(column == nw.lit(value)).then(nw.lit(outcome)).otherwise(result)
    return result
