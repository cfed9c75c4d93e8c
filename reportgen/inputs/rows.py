"""The test rows as pandas objects, aligned row by row and not yet checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, unknown
from reportgen.inputs import vectors
from reportgen.inputs.arrays import (
    Aligner,
    as_column,
    as_labels,
    as_pandas,
    as_table,
    fullest_columns,
    is_sparse,
)
from reportgen.inputs.columns import ColumnKind, time_kind
from reportgen.inputs.predictions import Predictions
from reportgen.options import Options
from reportgen.results.base import Label

# The options that give one value per row, or name the column that holds it.
ROLES = ("sample_weight", "cluster", "row_id", "time")
# The dense copy of a sparse matrix that segments and data checks read: 40 MB of floats.
DENSE_CELLS = 5_000_000
# However many rows there are, so many columns at least are worth searching, and more would only be slow.
FEWEST_DENSE_COLUMNS, MOST_DENSE_COLUMNS = 10, 300


@dataclass
class Rows:
    """All that the user passed for each row, except the predictions."""

    aligner: Aligner
    truth: pd.Series
    table: pd.DataFrame
    roles: dict[str, pd.Series]
    groups: pd.DataFrame
    role_columns: list[str]
    """The columns of `table` that an option names."""
    kinds: dict[str, ColumnKind]
    kept: np.ndarray
    """The positions of the rows that have a truth."""
    one_hot: list[Label] | None = None
    """The classes of a truth that came as one column for each."""
    counts: np.ndarray | None = None
    """How many test rows each one stands for, where an engine has grouped them."""

    def with_truth(self, data: Any) -> Any:
        """The kept rows of an aligned column or table, with no copy if that is all of them."""
        return data if len(self.kept) == len(data) else data.iloc[self.kept].reset_index(drop=True)


def _dense_table(name: str, data: Any) -> pd.DataFrame:
    """The features as a frame. Of a large sparse matrix, the fullest columns."""
    if not is_sparse(data):
        return as_table(name, data)
    matrix = data.tocsr()
    count = np.clip(DENSE_CELLS // max(matrix.shape[0], 1), FEWEST_DENSE_COLUMNS, MOST_DENSE_COLUMNS)
    columns = np.sort(fullest_columns(matrix, count))
    return pd.DataFrame(matrix[:, columns].toarray(), columns=[f"x{column}" for column in columns])


def align(y: tuple[str, Any], features: tuple[str, Any], options: Options) -> Rows:
    """`y` and `features` come with the names that messages call them by."""
    truth, one_hot = as_labels(*y)
    aligner = Aligner(y[0], len(truth))
    truth = aligner.aligned(*y, truth)
    blank = truth.isna().to_numpy()
    if truth.dtype.kind in "OU":
        blank = blank | (truth.astype(str).str.strip() == "").to_numpy(dtype=bool, na_value=True)
    if blank.all():
        raise InputError(f"{y[0]} has no rows with a value, so there is nothing to evaluate.")

    table = pd.DataFrame(index=truth.index)
    kinds: dict[str, ColumnKind] = {}
    if features[1] is not None:
        table = aligner.aligned(*features, _dense_table(*features))
        if _holds_raw_texts(features[1], table):
            table = table.set_axis(["text" if table.columns[0] == features[0] else table.columns[0]], axis=1)
            kinds[table.columns[0]] = "text"
    role_columns: list[str] = []

    def column(role: str, given: Any) -> pd.Series:
        if not isinstance(given, str):
            return aligner.aligned(role, given, as_column(role, given))
        if given not in table:
            raise unknown(f"column for {role}", given, table.columns)
        role_columns.append(given)
        return table[given]

    roles = {role: column(role, given) for role in ROLES if (given := getattr(options, role)) is not None}
    kinds |= {given: "identifier" for given in (options.cluster, options.row_id) if isinstance(given, str)}
    if options.time is not None:
        kinds[options.time] = time_kind(options.time, roles["time"])
    groups = options.groups
    if groups is None:
        groups = pd.DataFrame(index=truth.index)
    elif _are_names(groups, table):
        groups = pd.DataFrame(
            {name: column("groups", name) for name in ([groups] if isinstance(groups, str) else groups)}
        )
    else:
        groups = aligner.aligned("groups", groups, as_table("group", groups))
    return Rows(aligner, truth, table, roles, groups, role_columns, kinds, np.flatnonzero(~blank), one_hot)


def _holds_raw_texts(given: Any, table: pd.DataFrame) -> bool:
    flat = (
        len(given.shape) == 1
        if hasattr(given, "shape")
        else isinstance(given, list | tuple) or hasattr(given, "type")
    )
    if not flat or table.shape[1] != 1 or table.columns[0] == "x0":
        return False
    return bool(pd.api.types.infer_dtype(table.iloc[:, 0].dropna().astype(object)) == "string")


def _are_names(groups: Any, table: pd.DataFrame) -> bool:
    if not isinstance(groups, list | tuple) or not all(isinstance(name, str) for name in groups):
        return isinstance(groups, str)
    return len(groups) != len(table) or all(name in table for name in groups)


def saved_predictions(rows: Rows, y_pred: Any, y_score: Any) -> Predictions:
    if y_pred is None and y_score is None:
        raise InputError("There are no predictions to evaluate. Pass y_pred, y_score or both.")
    predicted = scores = None
    if y_pred is not None:
        predicted = rows.aligner.aligned("y_pred", y_pred, as_labels("y_pred", y_pred)[0]).iloc[rows.kept]
    if y_score is not None:
        table = vectors.expand(pd.DataFrame(as_pandas("y_score", y_score)))
        scores = rows.aligner.aligned("y_score", y_score, table).iloc[rows.kept]
    return Predictions(predicted, scores)
