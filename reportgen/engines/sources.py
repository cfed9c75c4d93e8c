"""Opens the user's table on its engine. All that differs between DuckDB and Spark is here.

Columns are renamed by position on the way in, and paths are bound as values, so neither becomes query text.
"""

import glob
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, describe
from reportgen.files import datasets, tables

MEMORY_LIMIT = "1GB"
BATCH_ROWS = 100_000
Predict = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Source:
    frame: Any
    """A narwhals lazy frame: c0, c1... and `chance`, a seeded draw from 0 to 1. On DuckDB also `position`."""
    names: list[str]
    engine: str

    def column(self, name: str) -> nw.Expr:
        return nw.col(f"c{self.names.index(name)}")

    def collect(self, query: Any) -> pd.DataFrame:
        native = query.to_native()
        try:
            table = native.to_arrow_table() if self.engine == "duckdb" else native.toArrow()
        except Exception as error:
            if not re.search("Conversion|InvalidInput|IOException|NumberFormat", type(error).__name__):
                raise
            raise InputError(f"{self.engine} could not read the data. {describe(error)}") from error
        return _to_pandas(table)

    def named(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Collected rows, as the user knows them."""
        return pd.DataFrame(
            {name: rows[f"c{place}"] for place, name in enumerate(self.names) if f"c{place}" in rows}
        )

    def head(self, count: int) -> pd.DataFrame:
        return self.named(self.collect(self.frame.head(count)))


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    decimals = [
        field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field for field in table.schema
    ]
    return table.cast(pa.schema(decimals)).to_pandas()


def open_source(data: Any, seed: int, cleanup: ExitStack, decimal: str | None = None) -> Source:
    """`data` is a list of files, a DuckDB relation or a Spark frame."""
    if type(data).__module__.startswith("pyspark"):
        from pyspark.sql import functions

        frame = data.toDF(*(f"c{place}" for place in range(len(data.columns))))
        return Source(
            nw.from_native(frame.withColumn("chance", functions.rand(seed % 2**63))),
            list(data.columns),
            "spark",
        )
    position = "row_number() OVER () - 1"
    if isinstance(data, list) and tables.kind_of(data[0]) == ".parquet":
        data, position = _scan_parquet(data, _connect(cleanup))
    elif isinstance(data, list):
        data = _scan_text(data, _connect(cleanup), decimal)
    columns = ", ".join(f"#{place + 1} AS c{place}" for place in range(len(data.columns)))
    return Source(
        _with_chance(data.project(f"{columns}, {position} AS position"), seed), list(data.columns), "duckdb"
    )


def _with_chance(relation: Any, seed: int) -> Any:
    # By position rather than by DuckDB's random(), which changes with how threads share the rows.
    return nw.from_native(
        relation.project(
            f"*, hash(position + {seed % 1_000_003 * 2**40:d})::DOUBLE / {2.0**64 + 2**12!r} AS chance"
        )
    )


def _connect(cleanup: ExitStack) -> Any:
    import duckdb

    spill = cleanup.enter_context(tempfile.TemporaryDirectory())
    settings: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": spill,
        "autoinstall_known_extensions": False,
    }
    return cleanup.enter_context(duckdb.connect(config=settings))


def _literal(files: Sequence[Path]) -> list[str]:
    return [glob.escape(str(file.resolve())) for file in files]


def _scan_parquet(files: Sequence[Path], connection: Any) -> tuple[Any, str]:
    """The relation, and each row's position: from the files' own numbering, which every thread can read at
    once."""
    import duckdb

    rows = pd.Series([datasets.parquet_shape(file)[0] for file in files])
    try:
        relation = connection.read_parquet(
            _literal(files), union_by_name=True, hive_partitioning="=" in files[0].parent.name
        )
    except duckdb.Error as error:
        raise InputError(f"Cannot read {files[0]} or a file beside it. {describe(error)}") from error
    starts = (rows.cumsum() - rows).tolist()
    return relation, "file_row_number" + (f" + {starts}[file_index::BIGINT + 1]" if len(files) > 1 else "")


def _scan_text(files: Sequence[Path], connection: Any, decimal: str | None) -> Any:
    import duckdb

    try:
        # Without BOOLEAN, "yes" and "no" stay the user's own words.
        types = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "VARCHAR"]
        return connection.read_csv(
            _literal(files),
            header=True,
            union_by_name=True,
            decimal=decimal or ".",
            auto_type_candidates=types,
        )
    except duckdb.Error as error:
        raise InputError(f"Cannot read {files[0]}. {describe(error)}") from error


def with_predictions(source: Source, predict: Predict, example: pd.DataFrame, cleanup: ExitStack) -> Source:
    """The table with the model's outputs as more columns. The model sees each row once, a batch at a time."""
    names = [*source.names, *example.columns]
    added = [f"c{place}" for place in range(len(source.names), len(names))]
    types = pa.Schema.from_pandas(example.set_axis(added, axis=1), preserve_index=False)
    types = pa.schema(
        [field.with_type(pa.string()) if pa.types.is_large_string(field.type) else field for field in types]
    )
    naming = replace(source, frame=None)

    def predicted(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in (batch for batch in batches if batch.num_rows):
            outputs = predict(naming.named(_to_pandas(pa.table(batch))))
            columns = [
                pa.array(column.to_numpy(), field.type)
                for (_, column), field in zip(outputs.items(), types, strict=True)
            ]
            yield pa.record_batch([*batch.columns, *columns], names=[*batch.schema.names, *added])

    native = source.frame.to_native()
    if source.engine == "spark":
        from pyspark.sql.pandas.types import from_arrow_schema
        from pyspark.sql.types import StructType

        scored = native.mapInArrow(
            predicted, StructType([*native.schema, *from_arrow_schema(types)])
        ).persist()
        cleanup.callback(scored.unpersist)
        return Source(nw.from_native(scored), names, "spark")
    from pyarrow import parquet

    file = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "predicted.parquet")
    reader = native.to_arrow_reader(BATCH_ROWS)
    with parquet.ParquetWriter(file, pa.schema([*reader.schema, *types])) as writer:
        for batch in predicted(reader):
            writer.write_batch(batch)
    return Source(nw.from_native(_connect(cleanup).read_parquet(_literal([file]))), names, "duckdb")
