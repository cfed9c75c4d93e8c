"""Builds the sample from a truth and predictions. The model route ends here too."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, unknown
from reportgen.inputs import reconcile, vectors
from reportgen.inputs.answers import Answers
from reportgen.inputs.arrays import (
    Aligner,
    as_column,
    as_finite,
    as_labels,
    as_pandas,
    as_table,
    is_sparse,
    require_all,
)
from reportgen.inputs.columns import ColumnKind, Features
from reportgen.inputs.sample import Sample
from reportgen.inputs.task import is_regression
from reportgen.options import Options
from reportgen.results.base import Label

ROLES = ("sample_weight", "cluster", "row_id")
DESCRIBED_SPARSE_CELLS = 5_000_000


@dataclass
class Rows:
    """The user's inputs but for the predictions, matched row by row."""

    aligner: Aligner
    truth: pd.Series
    table: pd.DataFrame
    roles: dict[str, pd.Series]
    groups: pd.DataFrame
    set_aside: list[str]
    """The columns of `table` that an option names."""
    kinds: dict[str, ColumnKind]
    kept: np.ndarray
    """The positions of the rows that have a truth."""
    one_hot: list[Label] | None = None
    """The classes of a truth that came as one column for each."""
    stands_for: np.ndarray | None = None
    """How many rows each one stands for, where an engine has added them up."""


def describable(name: str, data: Any) -> pd.DataFrame:
    """The features as a frame. Of a large sparse matrix, the fullest columns."""
    if not is_sparse(data):
        return as_table(name, data)
    matrix = data.tocsr()
    fullest = np.argsort(-np.bincount(matrix.indices, minlength=matrix.shape[1]), kind="stable")
    columns = np.sort(fullest[: int(np.clip(DESCRIBED_SPARSE_CELLS // max(matrix.shape[0], 1), 10, 300))])
    return pd.DataFrame(matrix[:, columns].toarray(), columns=[f"x{column}" for column in columns])


def gather(y: tuple[str, Any], features: tuple[str, Any], options: Options) -> Rows:
    """`y` and `features` come with the names that messages call them by."""
    truth, one_hot = as_labels(*y)
    aligner = Aligner(y[0], len(truth))
    truth = aligner.aligned(*y, truth)
    blank = truth.isna().to_numpy()
    if truth.dtype.kind == "O" or truth.dtype.kind == "U":
        blank = blank | (truth.astype(str).str.strip() == "").to_numpy(dtype=bool, na_value=True)
    if blank.all():
        raise InputError(f"{y[0]} has no rows with a value, so there is nothing to evaluate.")

    table = pd.DataFrame(index=truth.index)
    kinds: dict[str, ColumnKind] = {}
    if features[1] is not None:
        table = aligner.aligned(*features, describable(*features))
        if holds_raw_texts(features[1], table):
            table = table.set_axis(["text" if table.columns[0] == features[0] else table.columns[0]], axis=1)
            kinds[table.columns[0]] = "text"
    set_aside: list[str] = []

    def column(role: str, given: Any) -> pd.Series:
        if not isinstance(given, str):
            return aligner.aligned(role, given, as_column(role, given))
        if given not in table:
            raise unknown(f"column for {role}", given, table.columns)
        set_aside.append(given)
        return table[given]

    roles = {role: column(role, given) for role in ROLES if (given := getattr(options, role)) is not None}
    kinds |= {given: "identifier" for given in (options.cluster, options.row_id) if isinstance(given, str)}
    groups = options.groups
    if groups is None:
        groups = pd.DataFrame(index=truth.index)
    elif _are_names(groups, table):
        groups = pd.DataFrame(
            {name: column("groups", name) for name in ([groups] if isinstance(groups, str) else groups)}
        )
    else:
        groups = aligner.aligned("groups", groups, as_table("group", groups))
    return Rows(aligner, truth, table, roles, groups, set_aside, kinds, np.flatnonzero(~blank), one_hot)


def holds_raw_texts(given: Any, table: pd.DataFrame) -> bool:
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


def given_answers(rows: Rows, y_pred: Any, y_score: Any) -> Answers:
    if y_pred is None and y_score is None:
        raise InputError("There are no predictions to evaluate. Pass y_pred, y_score or both.")
    answers = Answers()
    if y_pred is not None:
        answers.predicted = rows.aligner.aligned("y_pred", y_pred, as_labels("y_pred", y_pred)[0]).iloc[
            rows.kept
        ]
    if y_score is not None:
        table = vectors.spread(pd.DataFrame(as_pandas("y_score", y_score)))
        answers.scores = rows.aligner.aligned("y_score", y_score, table).iloc[rows.kept]
    return answers


def build(rows: Rows, answers: Answers, options: Options, model_columns: tuple[str, ...] = ()) -> Sample:
    kept = rows.kept

    def keep(data: Any) -> Any:
        return data if len(kept) == len(data) else data.iloc[kept].reset_index(drop=True)

    truth = keep(rows.truth)
    unread = [name for name in rows.set_aside if name not in model_columns and name not in rows.kinds]
    common = Sample(
        "regression",
        np.empty(0),
        None,
        position=kept,
        index=rows.aligner.index[kept],
        features=Features.of(keep(rows.table.drop(columns=unread)), model_columns, rows.kinds),
        groups=keep(rows.groups),
        without_truth=len(rows.truth) - len(kept),
        **_roles({role: keep(column) for role, column in rows.roles.items()}, kept),
    )
    regression = answers.regression if options.task is None else options.task == "regression"
    if regression is None:
        scored = answers.scores is not None or rows.one_hot is not None
        regression = is_regression(truth, answers.predicted, scored, options)
    if not regression:
        return reconcile.classification(common, truth, answers, options, rows.one_hot, rows.stands_for)
    if answers.predicted is None:
        raise InputError("A regression's predictions go in y_pred (--prediction), not in y_score.")
    real, predicted = (
        as_finite(rows.aligner.name, truth, kept),
        as_finite("The prediction", answers.predicted, kept),
    )
    return replace(common, truth=real, predicted=predicted)


def _roles(columns: dict[str, pd.Series], position: np.ndarray) -> dict[str, Any]:
    roles: dict[str, Any] = {"row_id": columns.get("row_id")}
    if "sample_weight" in columns:
        weight = as_finite("sample_weight", columns["sample_weight"], position)
        require_all("sample_weight", weight >= 0, position, "negative")
        if not weight.any():
            raise InputError("sample_weight is 0 in every row.")
        roles["weight"] = weight / weight.mean() if np.ptp(weight) else None
    if "cluster" in columns:
        roles["cluster"] = pd.factorize(columns["cluster"])[0]
        require_all("cluster", roles["cluster"] >= 0, position)
        if not roles["cluster"].any():
            raise InputError("cluster has the same value in every row, which leaves nothing to resample.")
    if (row_id := roles["row_id"]) is not None:
        check_row_id(row_id)
    return roles


def check_row_id(row_id: pd.Series) -> None:
    if row_id.isna().any():
        raise InputError("row_id is missing in some rows. Fill it in, or leave the option out.")
    if not row_id.is_unique:
        repeated = listed(row_id[row_id.duplicated()].head(3).tolist())
        raise InputError(
            f"row_id must name one row, and repeats {repeated}. For a unit that repeats, use cluster."
        )
