"""Builds the sample from a truth and predictions. The model route ends here too."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, unknown
from reportgen.inputs import labels, scores
from reportgen.inputs.arrays import (
    Aligner,
    as_column,
    as_numbers,
    as_pandas,
    as_table,
    is_sparse,
    require_all,
)
from reportgen.inputs.columns import ColumnKind, Features
from reportgen.inputs.labels import Classes, Coded
from reportgen.inputs.sample import Sample
from reportgen.inputs.task import is_regression
from reportgen.options import Options
from reportgen.results.base import Label

ROLES = ("sample_weight", "cluster", "row_id")
DESCRIBED_SPARSE_CELLS = 5_000_000
LARGEST_NUMBER = 1e60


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
    stands_for: np.ndarray | None = None
    """How many rows each one stands for, where an engine has added them up."""


@dataclass
class Answers:
    """A model's output for the kept rows."""

    predicted: pd.Series | None = None
    scores: pd.DataFrame | None = None
    regression: bool | None = None
    classes: list[Label] | None = None
    """The model's own list, which is also the order of its scores."""
    margins: bool = False
    thresholds: list[float] = field(default_factory=list)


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
    truth = as_column(*y)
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
    return Rows(aligner, truth, table, roles, groups, set_aside, kinds, np.flatnonzero(~blank))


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
        answers.predicted = rows.aligner.aligned("y_pred", y_pred, as_column("y_pred", y_pred)).iloc[
            rows.kept
        ]
    if y_score is not None:
        table = pd.DataFrame(as_pandas("y_score", y_score))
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
        regression = is_regression(truth, answers.predicted, answers.scores is not None, options)
    if not regression:
        return _classification(common, truth, answers, options, rows.stands_for)
    if answers.predicted is None:
        raise InputError("A regression's predictions go in y_pred (--prediction), not in y_score.")
    real, predicted = (
        _finite(rows.aligner.name, truth, kept),
        _finite("The prediction", answers.predicted, kept),
    )
    return replace(common, truth=real, predicted=predicted)


def _finite(name: str, column: pd.Series, position: np.ndarray) -> np.ndarray:
    values = as_numbers(name, column)
    require_all(name, np.isfinite(values), position, "missing or infinite")
    require_all(name, abs(values) < LARGEST_NUMBER, position, f"beyond the limit of ±{LARGEST_NUMBER:g}")
    return values


def _roles(columns: dict[str, pd.Series], position: np.ndarray) -> dict[str, Any]:
    roles: dict[str, Any] = {"row_id": columns.get("row_id")}
    if "sample_weight" in columns:
        weight = _finite("sample_weight", columns["sample_weight"], position)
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
        require_all("row_id", row_id.notna().to_numpy(), position)
        if not row_id.is_unique:
            repeated = listed(row_id[row_id.duplicated()].head(3).tolist())
            raise InputError(
                f"row_id must name one row, and repeats {repeated}. For a unit that repeats, use cluster."
            )
    return roles


def _classification(
    common: Sample, y: pd.Series, answers: Answers, options: Options, times: np.ndarray | None
) -> Sample:
    truth = Coded.of("the truth", y)
    predicted = None if answers.predicted is None else Coded.of("the predictions", answers.predicted)
    if predicted is not None:
        require_all("The prediction", predicted.codes >= 0, common.position)
    answered = [*(answers.classes or []), *(predicted.values if predicted else [])]
    classes = labels.unite(truth.values, answered, declared=answers.classes is not None)
    if answers.scores is not None and answers.classes is None:
        classes = scores.with_scored_classes(classes, answers.scores)
    if len(classes.values) == 1:
        classes = labels.completed(classes, options.positive)
    binary = len(classes.values) == 2 and options.task != "multiclass"
    if not binary and (options.task == "binary" or options.positive is not None):
        raise InputError(
            f"A binary task, or a positive class, needs two classes, and there are {len(classes.values)}: "
            f"{listed(classes.values)}. Correct the labels, or require a metric of one class: "
            '"recall[CLASS]>=0.9".'
        )
    if binary:
        classes = labels.settle_positive(
            classes, np.bincount(classes.encode(truth), times, 2), options.positive
        )
    sample = replace(
        common,
        task="binary" if binary else "multiclass",
        labels=classes,
        truth=classes.encode(truth),
        predicted=None if predicted is None else classes.encode(predicted),
    )
    if answers.scores is not None:
        return _scored(sample, classes, answers, options)
    if options.threshold is not None:
        raise InputError(
            "threshold needs scores to apply to. Pass y_score (--score), or a model that gives them."
        )
    return sample


def _scored(sample: Sample, classes: Classes, answers: Answers, options: Options) -> Sample:
    table, predicted = answers.scores, sample.predicted
    assert table is not None
    if table.shape[1] == 0:
        raise InputError("y_score has no columns.")
    raw = np.column_stack([_finite("The score", column, sample.position) for _, column in table.items()])
    lone = raw.shape[1] == 1
    if answers.classes is not None:
        columns = [classes.code(label) for label in answers.classes][-raw.shape[1] :]
    elif lone:
        columns = [
            scores.class_of_lone(
                classes, table.columns[0], raw[:, 0], predicted, options.positive is not None
            )
        ]
    else:
        columns = scores.columns_of(classes, table)
    layout = scores.layout_of(raw, columns, len(classes.values), margins=answers.margins)
    arranged = layout.arrange(raw)

    threshold = options.threshold
    if sample.task == "multiclass":
        predicted = arranged.argmax(axis=1) if predicted is None else predicted
    elif threshold is not None and layout.probabilities and not 0 <= threshold <= 1:
        raise InputError(f"threshold is {threshold:g}, and the scores are probabilities, from 0 to 1.")
    elif threshold is None and predicted is not None:
        mirrored = [round(layout.probabilities - value, 12) for value in answers.thresholds]
        usual = 0.5 if layout.probabilities else 0.0
        threshold = scores.threshold_behind(
            arranged[:, 1], predicted, [*answers.thresholds, *mirrored, usual]
        )
    else:
        if threshold is None:
            threshold = 0.5 if layout.probabilities else 0.0 if layout.logits else None
        if threshold is not None:
            predicted = (arranged[:, 1] >= threshold).astype(int)
        elif not lone:
            predicted = arranged.argmax(axis=1)
    return replace(sample, predicted=predicted, scores=arranged, layout=layout, threshold=threshold)
