"""Hands files to DuckDB, which only ever scans Parquet.

Parquet that needs no change is scanned where it lies. All else goes through the reader that small files get,
a part at a time, into temporary Parquet. So DuckDB parses no cell, and cannot read one otherwise.
"""

import glob
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, describe
from reportgen.files import headers, parquet
from reportgen.files.tables import Table

# Past this DuckDB spills to disk, so a laptop can evaluate a table of any size.
MEMORY_LIMIT = "1GB"
# DuckDB's own columns, which one of the user's would hide.
_RESERVED = ("file_row_number", "file_index")
# Temporary files are read a few times and deleted, so making them small would only cost time.
_UNCOMPRESSED: dict[str, Any] = {"compression": "none", "use_dictionary": False, "write_statistics": False}
Scan = tuple[Any, list[str], Callable[[pd.DataFrame], pd.DataFrame]]
"""A relation of c0, c1... and `position`; the names of those columns; and what restores their dtypes."""


def connect(cleanup: ExitStack) -> Any:
    import duckdb

    spill = cleanup.enter_context(tempfile.TemporaryDirectory())
    settings: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": spill,
        "autoinstall_known_extensions": False,
    }
    return cleanup.enter_context(duckdb.connect(config=settings))


def escaped_paths(files: Sequence[Path]) -> list[str]:
    """DuckDB reads every path as a pattern."""
    return [glob.escape(str(file.resolve())) for file in files]


def scan(table: Table, cleanup: ExitStack) -> Scan:
    return (table.typed and _in_place(table, cleanup)) or _converted(table, cleanup)


def _in_place(table: Table, cleanup: ExitStack) -> Scan | None:
    plan = table.plan
    schemas = [parquet.metadata(file).schema.to_arrow_schema() for file in table.files]
    stored = list(dict.fromkeys(name for schema in schemas for name in schema.names))
    # DuckDB takes y and Y for one name.
    if len({name.lower() for name in (*stored, *_RESERVED)}) < len(stored) + len(_RESERVED):
        return None
    own = list(dict.fromkeys(name for schema in schemas for name in parquet.columns_of(schema, plan.named)))
    folders = table.partitions.drop(columns=own, errors="ignore")
    wanted = [*plan.named, *(plan.model_columns or ())]
    names = headers.as_asked([*own, *folders], plan.named, wanted, str(table.files[0]))

    first = next((part for part in table.parts() if len(part)), None)
    if first is None or set(first) != set(names):
        return None
    types = table.types(lambda: iter([first]))
    # Only labels, and a model's categories, can need another spelling.
    if types.columns and table.types(lambda: table.parts(list(types.columns)), like=types).respells:
        return None
    places = [stored.index(name) for name in own]
    return _relation(table.files, places, folders, cleanup), names, types.with_dtypes


def _converted(table: Table, cleanup: ExitStack) -> Scan:
    from pyarrow import parquet as writer

    types, folder = table.types(table.parts), Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    names = types.wanted
    files: list[Path] = []
    stored: dict[str, None] = {}
    for part in (types.convert(part) for part in table.parts() if len(part)):
        # A part with no value in a column cannot tell its type, so the other parts do.
        columns = {f"c{names.index(name)}": column for name, column in part.items() if column.notna().any()}
        try:
            arrays = {name: pa.array(column, from_pandas=True) for name, column in columns.items()}
        except pa.ArrowException as error:
            raise InputError(
                f"A column of {table.files[0]} mixes numbers and words. {describe(error)}"
            ) from error
        files.append(folder / f"{len(files):08}.parquet")
        writer.write_table(
            pa.table(arrays | {"none": pa.nulls(len(part), pa.float64())}), files[-1], **_UNCOMPRESSED
        )
        stored |= dict.fromkeys([*arrays, "none"])
    places = [list(stored).index(f"c{k}" if f"c{k}" in stored else "none") for k in range(len(names))]
    return _relation(files, places, pd.DataFrame(), cleanup), names, types.with_dtypes


def _relation(files: Sequence[Path], places: list[int], folders: pd.DataFrame, cleanup: ExitStack) -> Any:
    """The columns at these places, and then those with one value per file. A row's position comes from the
    files' own numbering, which every thread can read at once."""
    import duckdb

    def by_file(values: list[Any]) -> Any:
        index = duckdb.SQLExpression("file_index::BIGINT + 1" if len(files) > 1 else "1")
        return duckdb.FunctionExpression("list_extract", duckdb.ConstantExpression(values), index)

    try:
        relation = connect(cleanup).read_parquet(
            escaped_paths(files), union_by_name=True, hive_partitioning=False
        )
    except duckdb.Error as error:
        raise InputError(f"Cannot read {files[0]} or a file beside it. {describe(error)}") from error
    columns = [duckdb.SQLExpression(f"#{place + 1}") for place in places]
    columns += [
        by_file(each.astype(object).where(each.notna(), None).tolist()) for _, each in folders.items()
    ]
    starts = [0, *accumulate(parquet.metadata(file).num_rows for file in files)]
    position = duckdb.ColumnExpression("file_row_number") + by_file(starts).cast("BIGINT")
    return relation.project(
        *(column.alias(f"c{k}") for k, column in enumerate(columns)), position.alias("position")
    )
