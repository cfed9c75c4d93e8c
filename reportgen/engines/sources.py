"""Opens the user's table on its engine. All that differs between DuckDB and Spark is here.

Columns are renamed by position on the way in, and paths are bound as values, so neither becomes query text.
"""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from reportgen.engines import scanning
from reportgen.errors import InputError, describe
from reportgen.files import headers
from reportgen.files.parquet import to_pandas
from reportgen.files.read_plan import ReadPlan
from reportgen.files.tables import Table

# Large enough that a model's overhead per call does not count, and small beside the memory limit.
BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Roles:
    """The names of the table's columns, by what each holds."""

    truth: str
    predicted: str | None
    scores: list[str]
    features: list[str]
    groups: list[str]
    weight: str | None
    row_id: str | None


@dataclass(frozen=True)
class Source:
    frame: Any
    """A narwhals lazy frame of c0, c1... and `chance`, a seeded uniform random number from 0 to 1 by which
    rows are sampled. On DuckDB also `position`, the row number."""
    names: list[str]
    engine: str
    restore: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame
    """Gives collected rows the dtypes that they would have in memory."""

    def column(self, name: str) -> nw.Expr:
        return nw.col(f"c{self.names.index(name)}")

    def dtype(self, name: str) -> Any:
        return self.frame.collect_schema()[f"c{self.names.index(name)}"]

    def collect(self, query: Any) -> pd.DataFrame:
        native = query.to_native()
        try:
            table = native.to_arrow_table() if self.engine == "duckdb" else native.toArrow()
        except Exception as error:
            if not re.search("Conversion|InvalidInput|IOException|NumberFormat", type(error).__name__):
                raise
            raise InputError(f"{self.engine} could not read the data. {describe(error)}") from error
        return to_pandas(table)

    def named(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Collected rows, with the user's column names and dtypes."""
        found = {name: rows[f"c{place}"] for place, name in enumerate(self.names) if f"c{place}" in rows}
        return self.restore(pd.DataFrame(found))

    def head(self, count: int) -> pd.DataFrame:
        return self.named(self.collect(self.frame.head(count)))


def open_source(data: Any, plan: ReadPlan, cleanup: ExitStack) -> Source:
    """`data` is a table of files, a DuckDB relation or a Spark frame."""
    seed = plan.options.seed
    if isinstance(data, Table):
        relation, names, restore = scanning.scan(data, cleanup)
        return Source(_with_chance(relation, seed), names, "duckdb", restore)
    names = headers.as_asked(list(data.columns), plan.named, plan.named, "the data")
    if type(data).__module__.startswith("pyspark"):
        from pyspark.sql import functions

        frame = data.toDF(*(f"c{place}" for place in range(len(names))))
        for field in frame.schema:
            if type(field.dataType).__name__ == "VectorUDT":
                from pyspark.ml.functions import vector_to_array

                frame = frame.withColumn(field.name, vector_to_array(frame[field.name]))
        return Source(
            nw.from_native(frame.withColumn("chance", functions.rand(seed % 2**63))), names, "spark"
        )
    columns = ", ".join(f"#{place + 1} AS c{place}" for place in range(len(names)))
    return Source(
        _with_chance(data.project(f"{columns}, row_number() OVER () - 1 AS position"), seed), names, "duckdb"
    )


def _with_chance(relation: Any, seed: int) -> Any:
    # By position rather than by DuckDB's random(), which changes with how threads share the rows. Each seed
    # hashes its own range of 2**40 positions, and the divisor is the first float above any 64-bit hash.
    return nw.from_native(
        relation.project(
            f"*, hash(position + {seed % 1_000_003 * 2**40:d})::DOUBLE / {2.0**64 + 2**12!r} AS chance"
        )
    )


def with_columns(
    source: Source, compute: Callable[[pd.DataFrame], pd.DataFrame], example: pd.DataFrame, cleanup: ExitStack
) -> Source:
    """The table with a function's outputs as more columns. It sees each row once, a batch at a time.
    `example` is its output for some rows."""
    names = [*source.names, *example.columns]
    added = [f"c{place}" for place in range(len(source.names), len(names))]
    types = pa.Schema.from_pandas(example.set_axis(added, axis=1), preserve_index=False)
    types = pa.schema(
        [field.with_type(pa.string()) if pa.types.is_large_string(field.type) else field for field in types]
    )
    names_only = replace(source, frame=None)

    def extended(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in (batch for batch in batches if batch.num_rows):
            outputs = compute(names_only.named(to_pandas(pa.table(batch))))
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
            extended, StructType([*native.schema, *from_arrow_schema(types)])
        ).persist()
        cleanup.callback(scored.unpersist)
        return Source(nw.from_native(scored), names, "spark")
    from pyarrow import parquet

    file = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "predicted.parquet")
    reader = native.to_arrow_reader(BATCH_ROWS)
    with parquet.ParquetWriter(file, pa.schema([*reader.schema, *types])) as writer:
        for batch in extended(reader):
            writer.write_batch(batch)
    scored = scanning.connect(cleanup).read_parquet(scanning.escaped_paths([file]), hive_partitioning=False)
    return replace(source, frame=nw.from_native(scored), names=names)
