"""A test set given as one table with named columns: how to read it, and whether it fits in memory."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from reportgen.errors import InputError
from reportgen.files import headers, parquet, paths
from reportgen.files.delimited import COMPRESSIONS
from reportgen.files.read_plan import ReadPlan
from reportgen.files.tables import SPREADSHEETS, Table
from reportgen.ingestion.memory import Arrays
from reportgen.inputs.arrays import as_table
from reportgen.inputs.categories import Categories
from reportgen.inputs.rows import ROLES
from reportgen.inputs.training import Pair
from reportgen.models.adapter import Adapter
from reportgen.options import Options

if TYPE_CHECKING:
    from reportgen.engines.sources import Source

# Files up to these sizes, a few hundred MB as a frame, are read into memory, where no figure needs a sample
# or bins.
PARQUET_CELLS = 30_000_000
TEXT_BYTES = 300_000_000
# About how much a table of text shrinks when it is compressed.
COMPRESSION_RATIO = 4


class Origin(NamedTuple):
    files: Sequence[Path] = ()
    """Those that were read, which a report must never write over."""
    rows_skipped: int = 0
    """The test file's repeated headers, units, totals and notes."""


def column_names(role: str, given: Any) -> list[str]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple | pd.Index) or not all(isinstance(name, str) for name in names):
        raise InputError(f"With a table, {role} takes the names of columns, not a {type(given).__name__}.")
    return list(names)


@dataclass(frozen=True)
class NamedTable:
    """A frame, a path, a DuckDB relation or a Spark frame, with the names of its columns by role."""

    data: Any
    truth: str
    predicted: str | None = None
    scores: list[str] = field(default_factory=list)
    features: list[str] | None = None
    """None for all that have no other role."""

    @classmethod
    def of(cls, data: Any, y_true: Any, y_pred: Any, y_score: Any, features: Any) -> "NamedTable":
        truth, predicted = column_names("y_true", y_true), column_names("y_pred", y_pred)
        scores = column_names("y_score", y_score)
        if len(truth) != 1 or len(predicted) > 1 or not (predicted or scores):
            raise InputError(
                "Name one column with the truth, and the columns with the predictions, the scores or both."
            )
        if truth[0] in (*predicted, *scores):
            raise InputError(f"The column {truth[0]!r} cannot be both the truth and the prediction.")
        features = None if features is None else column_names("features", features)
        return cls(data, truth[0], next(iter(predicted), None), scores, features)

    @property
    def labels(self) -> list[str]:
        return [self.truth, *filter(None, [self.predicted])]

    def read_plan(self, adapter: Adapter | None, options: Options) -> ReadPlan:
        roles = [name for role in ("groups", *ROLES) for name in column_names(role, getattr(options, role))]
        named = list(dict.fromkeys([*self.labels, *self.scores, *(self.features or []), *roles]))
        if adapter is None:
            return ReadPlan(named, self.labels, options, only_named=self.features is not None)

        def categories(first_rows: pd.DataFrame) -> dict[str, Categories]:
            others = named if adapter.columns is None else [self.truth]
            found = dict(adapter.categories(first_rows.drop(columns=others, errors="ignore")))
            classes = adapter.classes or []
            if not adapter.synonyms and any(isinstance(label, str) for label in classes):
                found[self.truth] = Categories(classes)
            return found

        return ReadPlan(
            named, self.labels, options, model_columns=adapter.columns or [], categories=categories
        )

    def split(self, frame: pd.DataFrame, plan: ReadPlan) -> Arrays:
        """The columns that options name stay among the features."""
        others = list(frame.columns) if self.features is None else plan.named
        features = [name for name in others if name not in (*self.labels, *self.scores)]
        return Arrays(
            frame[self.truth],
            frame[features] if features else None,
            frame.get(self.predicted),
            frame[self.scores] if self.scores else None,
        )


def read(
    data: Any, train: Any, plan: ReadPlan, cleanup: ExitStack
) -> tuple["pd.DataFrame | Source", Any, Origin]:
    """The test set, as a frame where it fits in memory, and `train`, read too if it is a path."""
    files: list[Path] = []
    if paths.is_path(train):
        files = paths.files_of(train)
        train = _training_pair(files, plan)
    if not paths.is_path(data):
        return _frame_or_source(data, plan, cleanup), train, Origin(files)
    table = Table(paths.files_of(data), plan)
    test = _frame_or_source(table, plan, cleanup)
    return test, train, Origin([*files, *table.files], table.skipped)


def _training_pair(files: list[Path], plan: ReadPlan) -> Pair:
    target = plan.labels[0]
    options = plan.options.replace(sheet=None)  # That names the test set's.
    frame = Table(
        files, replace(plan, named=[target], labels=[target], options=options, only_named=False)
    ).to_frame()
    return frame.drop(columns=target), frame[target]


def _frame_or_source(data: Any, plan: ReadPlan, cleanup: ExitStack) -> "pd.DataFrame | Source":
    if _may_outgrow_memory(data, plan.options):
        from reportgen.engines import sampling, sources

        source = sources.open_source(data, plan, cleanup)
        # Counting the rows would cost a scan. One row more than a sample takes tells as much.
        data = source.head(sampling.EVEN_ROWS + 1)
        if not sampling.fits_in_a_sample(data):
            if plan.options.needs_every_row:
                raise InputError(
                    "cluster and explain_rows need every row in memory. Leave them out, or pass the rows as "
                    "a frame."
                )
            return source
    if isinstance(data, Table):
        return data.to_frame()
    frame = as_table("data", data)
    return frame.set_axis(headers.as_asked(list(frame), plan.named, plan.named, "the data"), axis=1)


def _may_outgrow_memory(data: Any, options: Options) -> bool:
    if not isinstance(data, Table):
        return type(data).__name__ == "DuckDBPyRelation" or type(data).__module__.startswith("pyspark")
    if options.needs_every_row:
        return False
    if data.typed:
        shapes = map(parquet.metadata, data.files)
        return sum(shape.num_rows * shape.num_columns for shape in shapes) > PARQUET_CELLS
    size = sum(
        file.stat().st_size * (COMPRESSION_RATIO if file.suffix in COMPRESSIONS else 1) for file in data.files
    )
    # Spreadsheets and JSON can only be read whole.
    return size > TEXT_BYTES and all(
        paths.kind_of(file) not in (*SPREADSHEETS, ".json", ".jsonl") for file in data.files
    )
