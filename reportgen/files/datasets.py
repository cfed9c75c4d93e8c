"""A test set given as one table with named columns: which files it is, and whether it fits in memory."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, describe
from reportgen.files import headers, models, tables
from reportgen.files.tables import Reading
from reportgen.inputs import estimators
from reportgen.inputs.arrays import as_table
from reportgen.inputs.predictions import ROLES
from reportgen.options import Options

# Files up to these sizes are read into memory, where every figure is exact and any spelling is understood.
PARQUET_CELLS = 30_000_000
TEXT_BYTES = 300_000_000
_SCANNED = (".parquet", ".csv", ".tsv")


def names_in(role: str, given: Any) -> list[str]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple | pd.Index) or not all(isinstance(name, str) for name in names):
        raise InputError(f"With a table, {role} takes the names of columns, not a {type(given).__name__}.")
    return list(names)


@dataclass(frozen=True)
class Columns:
    truth: str
    predicted: str | None = None
    scores: list[str] = field(default_factory=list)
    features: list[str] | None = None
    """None for all that have no other role."""

    @classmethod
    def of(cls, y_true: Any, y_pred: Any, y_score: Any, features: Any) -> "Columns":
        truth, predicted, scores = (
            names_in("y_true", y_true),
            names_in("y_pred", y_pred),
            names_in("y_score", y_score),
        )
        if len(truth) != 1 or len(predicted) > 1 or not (predicted or scores):
            raise InputError(
                "Name one column with the truth, and the columns with the predictions, the scores or both."
            )
        if truth[0] in (*predicted, *scores):
            raise InputError(f"The column {truth[0]!r} cannot be both the truth and the prediction.")
        return cls(
            truth[0],
            next(iter(predicted), None),
            scores,
            None if features is None else names_in("features", features),
        )

    @property
    def labels(self) -> list[str]:
        return [self.truth, *filter(None, [self.predicted])]


def reading(columns: Columns, model: Any, options: Options, hints: dict[str, Any]) -> Reading:
    roles = [name for role in ("groups", *ROLES) for name in names_in(role, getattr(options, role))]
    plan = Reading(
        [*columns.labels, *columns.scores, *(columns.features or []), *roles], columns.labels, **hints
    )
    if model is None or estimators.is_network(model):
        return plan if model is None else replace(plan, model_columns=[])
    categories = models.trained_categories(model)
    classes = getattr(model, "classes_", None)
    if classes is not None and any(isinstance(label, str) for label in classes):
        categories[columns.truth] = list(classes)
    return replace(plan, model_columns=estimators.column_names(model) or [], categories=categories)


def files_of(given: str | os.PathLike[str]) -> list[Path]:
    """A file, the tables under a folder, or what a pattern matches."""
    path = Path(given).expanduser()
    if path.is_dir():
        found = [file for file in path.rglob("[!._]*") if tables.kind_of(file) in _SCANNED and file.is_file()]
    else:
        found = [path] if path.exists() else [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    if not found:
        raise InputError(
            f"Cannot read {given}: there is no such file, and no Parquet or CSV file matches it."
        )
    if len({tables.kind_of(file) == ".parquet" for file in found}) > 1:
        raise InputError(
            f"{given} mixes Parquet with other files. Name one kind with a pattern, such as *.parquet."
        )
    return sorted(found)


def parquet_shape(file: Path) -> tuple[int, int]:
    from pyarrow import parquet

    try:
        metadata = parquet.read_metadata(file)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file}. {describe(error)}") from error
    return metadata.num_rows, metadata.num_columns


def outgrows_memory(data: Any, options: Options) -> bool:
    if not isinstance(data, str | os.PathLike):
        return type(data).__name__ == "DuckDBPyRelation" or type(data).__module__.startswith("pyspark")
    files = files_of(data)
    if options.needs_every_row:
        return False
    if tables.kind_of(files[0]) == ".parquet":
        return sum(rows * columns for rows, columns in map(parquet_shape, files)) > PARQUET_CELLS
    size = sum(file.stat().st_size * (4 if file.suffix == ".gz" else 1) for file in files)
    return size > TEXT_BYTES and all(
        tables.kind_of(file) in _SCANNED and file.suffix in (*_SCANNED, ".gz") for file in files
    )


def _table(data: Any, plan: Reading) -> pd.DataFrame:
    if not isinstance(data, str | os.PathLike):
        table = as_table("data", data)
        return table.rename(
            columns={headers.require(name, table.columns, "the data"): name for name in plan.named}
        )
    return tables.read(files_of(data), plan)


def split(data: Any, columns: Columns, plan: Reading) -> tuple[Any, Any, Any, Any]:
    """The truth, the predictions, the scores, and the features with the columns that options name."""
    table = _table(data, plan)
    outputs = [*columns.labels, *columns.scores]
    others: Sequence[str] = (
        list(table.columns) if columns.features is None else list(dict.fromkeys(plan.named))
    )
    features = table[[name for name in others if name not in outputs]]
    scores = table[columns.scores] if columns.scores else None
    return table[columns.truth], table.get(columns.predicted), scores, features if features.shape[1] else None


def training_pair(path: str | os.PathLike[str], plan: Reading) -> tuple[pd.DataFrame, pd.Series]:
    target = plan.labels[0]
    table = _table(path, replace(plan, named=[target], labels=[target], sheet=None))
    return table.drop(columns=target), table[target]
