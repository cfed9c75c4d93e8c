"""Reads Parquet, and turns any Arrow table into pandas in one way, whoever read it."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, describe
from reportgen.files import headers

# About 10 MB of a file at a time, however wide it is.
PART_CELLS = 1_000_000


def to_pandas(table: pa.Table) -> pd.DataFrame:
    schema = [
        field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field for field in table.schema
    ]
    frame = table.cast(pa.schema(schema)).to_pandas(ignore_metadata=True)
    # scikit-learn takes only NaN for a missing value.
    gaps = [name for name, column in zip(frame, table.columns, strict=True) if column.null_count]
    return frame.assign(
        **{
            name: frame[name].where(frame[name].notna(), np.nan)
            for name in gaps
            if frame[name].dtype == object
        }
    )


def metadata(path: Path) -> Any:
    from pyarrow import parquet

    try:
        return parquet.read_metadata(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path}. {describe(error)}") from error


def columns_of(schema: pa.Schema, named: Collection[str]) -> list[str]:
    """Without a saved pandas index, unless it is asked for."""
    index = [
        name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)
    ]
    asked = {headers.folded(name) for name in named}
    return [name for name in schema.names if name not in index or headers.folded(name) in asked]


def parts(path: Path, named: Collection[str], only: Collection[str] | None) -> Iterator[pd.DataFrame]:
    """`only` names the columns to read, in any spelling."""
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        columns = columns_of(file.schema_arrow, named)
        if only is not None:
            columns = [
                name for name in columns if headers.folded(name) in {headers.folded(each) for each in only}
            ]
        if not file.metadata.num_rows or not columns:
            yield pd.DataFrame(index=range(min(file.metadata.num_rows, 1)), columns=columns)
            return
        for batch in file.iter_batches(PART_CELLS // len(columns), columns=columns):
            yield to_pandas(pa.table(batch))
