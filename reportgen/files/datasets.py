"""A test set given as one table with named columns: how to read it, and whether it fits in memory."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

import pandas as pd

from reportgen.errors import InputError
from reportgen.files import headers, listing, parquet
from reportgen.files.delimited import COMPRESSIONS
from reportgen.files.reading import Reading
from reportgen.files.tables import SPREADSHEETS, Table
from reportgen.inputs.arrays import as_table
from reportgen.inputs.categories import Categories
from reportgen.inputs.predictions import ROLES
from reportgen.models.adapter import Adapter
from reportgen.options import Options

# Files up to these sizes are read into memory, where no figure needs a sample or bins.
PARQUET_CELLS = 30_000_000
TEXT_BYTES = 300_000_000
# About how much a table of text shrinks when it is compressed.
PACKING = 4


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


def reading(columns: Columns, adapter: Adapter | None, options: Options) -> Reading:
    roles = [name for role in ("groups", *ROLES) for name in names_in(role, getattr(options, role))]
    named = list(dict.fromkeys([*columns.labels, *columns.scores, *(columns.features or []), *roles]))
    if adapter is None:
        return Reading(named, columns.labels, options, only_named=columns.features is not None)

    def categories(first_rows: pd.DataFrame) -> dict[str, Categories]:
        others = named if adapter.columns is None else [columns.truth]
        found = dict(adapter.categories(first_rows.drop(columns=others, errors="ignore")))
        if (
            adapter.classes
            and not adapter.synonyms
            and any(isinstance(label, str) for label in adapter.classes)
        ):
            found[columns.truth] = Categories(adapter.classes)
        return found

    return Reading(named, columns.labels, options, model_columns=adapter.columns or [], categories=categories)


def is_path(data: Any) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(data, str | os.PathLike)


def outgrows_memory(data: Any, options: Options) -> bool:
    if not isinstance(data, Table):
        return type(data).__name__ == "DuckDBPyRelation" or type(data).__module__.startswith("pyspark")
    if options.needs_every_row:
        return False
    if data.typed:
        shapes = map(parquet.metadata, data.files)
        return sum(shape.num_rows * shape.num_columns for shape in shapes) > PARQUET_CELLS
    size = sum(file.stat().st_size * (PACKING if file.suffix in COMPRESSIONS else 1) for file in data.files)
    return size > TEXT_BYTES and all(
        listing.kind_of(file) not in (*SPREADSHEETS, ".json", ".jsonl") for file in data.files
    )


def split(data: Any, columns: Columns, plan: Reading) -> tuple[Any, Any, Any, Any]:
    """The truth, the predictions, the scores, and the features with the columns that options name."""
    if isinstance(data, Table):
        table = data.whole()
    else:
        table = as_table("data", data)
        table = table.set_axis(headers.as_asked(list(table), plan.named, plan.named, "the data"), axis=1)
    outputs = [*columns.labels, *columns.scores]
    others = list(table.columns) if columns.features is None else plan.named
    features = table[[name for name in others if name not in outputs]]
    scores = table[columns.scores] if columns.scores else None
    return table[columns.truth], table.get(columns.predicted), scores, features if features.shape[1] else None


def training_pair(path: str | os.PathLike[str], plan: Reading) -> tuple[pd.DataFrame, pd.Series]:
    target = plan.labels[0]
    options = replace(plan.options, sheet=None)
    plan = replace(plan, named=[target], labels=[target], options=options, only_named=False)
    table = Table(listing.files_of(path), plan).whole()
    return table.drop(columns=target), table[target]
