"""The training set, in the test sample's terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.inputs.arrays import Aligner, as_labels, as_numbers, as_table, is_sparse, take
from reportgen.inputs.labels import Factorized
from reportgen.inputs.sample import Sample


@dataclass(frozen=True)
class Training:
    frame: pd.DataFrame
    """The columns that it shares with the test features and, with a model, that the model reads."""
    truth: np.ndarray
    data: Any
    """The rows as the model takes them."""
    unread: pd.DataFrame
    """The other columns that it shares with the test features, such as a patient or a date."""
    index: pd.Index
    target: np.ndarray
    """The truth as the user spelled it."""
    as_given: bool
    """Whether `frame` has every column that the user passed, and in that order."""
    named: bool
    """Whether the user's columns had names."""
    reordered: bool
    """Whether the rows had to be matched to their targets by their index."""

    def column(self, name: str) -> pd.Series:
        return (self.frame if name in self.frame else self.unread)[name]

    @property
    def rows(self) -> int:
        return len(self.truth)


Pair = tuple[Any, Any]
"""X_train and y_train, as the user passed them."""


def as_pair(train: Any) -> Pair | None:
    if train is not None and (not isinstance(train, tuple | list) or len(train) != 2):
        raise InputError("train must be a pair: train=(X_train, y_train).")
    return None if train is None else (train[0], train[1])


def check(train: Pair | None, sample: Sample, test: Any = None, data: Any = None) -> Training | None:
    """With a model, `test` is the test rows as it takes them. `data` is the training rows as it takes them,
    where that is not the features themselves but the images that they describe."""
    if train is None:
        return None
    (given, y), columns = train, sample.features.model_columns
    column = as_labels("y_train", y)[0]
    aligner = Aligner("y_train", len(column))
    column = aligner.aligned("y_train", y, column)
    wanted = list(columns or sample.features.frame.columns)
    if not wanted:
        raise InputError("train is compared with the test rows' features, so pass features too.")

    if is_sparse(given):
        aligner.order("X_train", given, given.shape[0])
        data = given.tocsr()
        if not all(name[1:].isdigit() and int(name[1:]) < data.shape[1] for name in wanted):
            raise InputError(
                "X_train is a sparse matrix, so the test features must be one of the same width."
            )
        frame = table = pd.DataFrame(data[:, [int(name[1:]) for name in wanted]].toarray(), columns=wanted)
    else:
        table = aligner.aligned("X_train", given, as_table("X_train", given))
        frame = _same_columns(table, given, wanted, all_needed=bool(columns))
        if is_sparse(test):
            raise InputError("X is a sparse matrix, so X_train must be one too.")

    if sample.labels is None:
        truth = as_numbers("y_train", column)
        usable = np.flatnonzero(np.isfinite(truth))
    else:
        truth = sample.labels.encode(Factorized.of("y_train", column))
        usable = np.flatnonzero(truth >= 0)
    if not len(usable):
        raise InputError(
            f"No row of y_train has a value like the test set's: it starts with {listed(column.head(3))}."
        )
    unread = take(
        table[[name for name in sample.features.kinds if name in table and name not in frame]], usable
    )
    frame = take(frame, usable)
    data = frame if data is None else take(data, usable)
    target = column.to_numpy()[usable] if sample.labels else truth[usable]
    named = hasattr(given, "columns")
    as_given = not named or list(table) == list(frame)
    reordered = not isinstance(aligner.order("X_train", given, len(column)), slice)
    return Training(
        frame, truth[usable], data, unread, aligner.index[usable], target, as_given, named, reordered
    )


def _same_columns(frame: pd.DataFrame, given: Any, wanted: list[str], *, all_needed: bool) -> pd.DataFrame:
    shared = [name for name in wanted if name in frame]
    if len(shared) < len(wanted) and len(wanted) == frame.shape[1] and not hasattr(given, "columns"):
        return frame.set_axis(wanted, axis=1)
    if not shared or (all_needed and len(shared) < len(wanted)):
        raise InputError(
            f"X_train lacks the test set's {listed(name for name in wanted if name not in frame)}."
        )
    return frame[shared]
