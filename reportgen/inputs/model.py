"""Calls the user's model, on the test rows and on any rows made from them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from reportgen.errors import InputError, describe, listed, unknown
from reportgen.inputs import estimators
from reportgen.inputs.arrays import as_column, is_sparse
from reportgen.inputs.labels import Coded, plain
from reportgen.inputs.predictions import Answers, Rows
from reportgen.inputs.sample import Sample
from reportgen.inputs.task import holds_numbers, looks_like_probabilities
from reportgen.options import Options

BATCH_ROWS = 200_000


class ModelError(InputError):
    """The user's model raised, or gave something that is no prediction."""


class TextNetwork(Protocol):
    def attention(self, text: str, private: re.Pattern[str]) -> list[tuple[str, float]]: ...

    def truncated(self, texts: list[str]) -> int: ...


class ImageNetwork(Protocol):
    def picture(self, images: Any, row: int, side: int) -> bytes: ...

    def grad_cam(self, images: Any, row: int, outputs: list[int]) -> tuple[str, list[np.ndarray]] | None: ...


@dataclass(frozen=True)
class Model:
    estimator: Any
    data: Any
    """The test rows that have a truth: a frame of the columns that the model reads, a sparse matrix, or
    images."""
    columns: tuple[str, ...]
    feed: Callable[[Any], Any]
    """From such data to the container that the model takes."""
    score_method: str | None = None
    text_network: TextNetwork | None = None
    image_network: ImageNetwork | None = None
    """What `reportgen.deep` offers beyond predictions."""

    def call(self, method: str, data: Any) -> np.ndarray:
        function = getattr(self.estimator, method, self.estimator)
        if method == "predict" and hasattr(self.estimator, "inplace_predict"):
            function = self.estimator.inplace_predict  # XGBoost's Booster takes no frame in predict.
        if data.shape[0] > BATCH_ROWS:
            parts = np.array_split(np.arange(data.shape[0]), data.shape[0] // BATCH_ROWS + 1)
            return np.concatenate([self.call(method, take(data, part)) for part in parts])
        fed = self.feed(data)
        try:
            output = np.asarray(function(fed))
        except Exception as error:  # The user's own code may raise anything.
            raise ModelError(
                f"The model's {method} failed on the data. {describe(error)}{_suspects(data)}"
            ) from error
        if output.ndim not in (1, 2) or len(output) != data.shape[0]:
            raise ModelError(
                f"The model's {method} returned shape {output.shape} for {data.shape[0]:,} rows. "
                "It must give one prediction, or one row of scores, per row."
            )
        return output[:, 0] if output.ndim == 2 and output.shape[1] == 1 else output

    def output(self, sample: Sample, data: Any) -> np.ndarray:
        """What there is to explain: a column per class, or the one column of a regression."""
        if sample.layout is not None and self.score_method is not None:
            return sample.layout.arrange(self.call(self.score_method, data).astype(float))
        answers = self.call("predict", data)
        if sample.labels is None:
            return answers.astype(float)[:, None]
        codes = sample.labels.encode(Coded.of("the predictions", pd.Series(answers)))
        return 1.0 * (codes[:, None] == np.arange(len(sample.classes)))


def _suspects(data: Any) -> str:
    """Models rarely say which column they choked on."""
    gaps = [name for name in data if data[name].isna().any()] if isinstance(data, pd.DataFrame) else []
    return f" There are missing values in {listed(gaps)}." if gaps else ""


def take(data: Any, rows: np.ndarray) -> Any:
    return data.iloc[rows].reset_index(drop=True) if isinstance(data, pd.DataFrame) else data[rows]


def connect(estimator: Any, given: Any, rows: Rows) -> Model:
    if not (hasattr(estimator, "predict") or hasattr(estimator, "predict_proba") or callable(estimator)):
        raise InputError(
            f"model must have a predict method or be a function, and is a {type(estimator).__name__}. "
            "For saved predictions, use evaluate_predictions."
        )
    if is_sparse(given):
        return Model(estimator, given.tocsr()[rows.kept], tuple(rows.table.columns), lambda matrix: matrix)
    names = estimators.column_names(estimator)
    columns = _columns(estimator, names, given, rows)
    rows.kinds.update({name: "text" for name in estimators.text_columns(estimator) if name in columns})
    return Model(
        estimator, take(rows.table[columns], rows.kept), tuple(columns), _feed(estimator, names, given, rows)
    )


def _is_named(given: Any) -> bool:
    records = isinstance(given, list | tuple) and isinstance(given[0], Mapping)
    return records or hasattr(given, "columns") or isinstance(given, Mapping)


def _columns(estimator: Any, names: list[str] | None, given: Any, rows: Rows) -> list[str]:
    present = list(rows.table.columns)
    if names is not None and _is_named(given):
        # LightGBM keeps a name's spaces as underscores.
        known = {name.replace(" ", "_"): name for name in present} | {name: name for name in present}
        for name in names:
            if name not in known:
                missing = [name for name in names if name not in known]
                raise InputError(
                    f"The model needs {listed(missing)}, which the data lacks. "
                    f"{unknown('column', name, present)}"
                )
        return [known[name] for name in names]
    offered = [name for name in present if name not in rows.set_aside]
    if estimators.reads_raw_text(estimator):
        texts = [name for name in offered if rows.table[name].dtype.kind in "OU"]
        if not texts:
            raise InputError("The model reads raw text, and the data has no text column.")
        wordiest = max(texts, key=lambda name: rows.table[name].head(500).astype(str).str.count(r"\s").sum())
        rows.kinds[wordiest] = "text"
        return [wordiest]
    expected = len(names) if names else getattr(estimator, "n_features_in_", None)
    if expected and expected != len(offered):
        raise InputError(
            f"The model was fitted on {expected} columns, and the data has {len(offered)}: "
            f"{listed(offered)}. "
            "Pass just the columns that it was fitted on, in the same order."
        )
    return offered


def _feed(estimator: Any, names: list[str] | None, given: Any, rows: Rows) -> Callable[[pd.DataFrame], Any]:
    """The model gets the kind of container that the user passed, and may write to it freely."""
    library = type(given).__module__.partition(".")[0]
    if isinstance(given, pd.Series):
        return lambda frame: frame.iloc[:, 0].rename(given.name).copy()
    if estimators.reads_raw_text(estimator) or (not _is_named(given) and "text" in rows.kinds.values()):
        return lambda frame: frame.iloc[:, 0].fillna("").tolist()
    if isinstance(given, list | tuple) and _is_named(given):
        return lambda frame: frame.to_dict("records")
    if not _is_named(given):
        if names is not None:
            return lambda frame: frame.set_axis(names, axis=1).copy()
        shape = (-1,) if np.ndim(given[:1]) == 1 else (-1, len(rows.table.columns))
        return lambda frame: frame.to_numpy(copy=True).reshape(shape)
    if estimators.was_fitted_on_an_array(estimator):
        return lambda frame: frame.to_numpy(copy=True)
    if library == "polars":
        return lambda frame: type(given)(frame)
    if library == "pyarrow":
        return lambda frame: type(given).from_pandas(frame, preserve_index=False)
    own = {str(label): label for label in getattr(given, "columns", rows.table.columns)}
    return lambda frame: frame.set_axis([own[name] for name in frame.columns], axis=1).copy()


def ask(model: Model, rows: Rows, options: Options) -> tuple[Model, Answers]:
    """The model's answers for the test rows, and the model with its way of scoring settled."""
    estimator = model.estimator
    regression = estimators.is_regressor(estimator)
    answers = Answers(regression=regression, thresholds=estimators.thresholds(estimator))
    if regression is False:
        answers.classes = [plain(label) for label in estimator.classes_]
    as_regression = options.task == "regression" or (regression and options.task is None)
    methods = () if as_regression else ("predict_proba", "decision_function")
    method = next((name for name in methods if hasattr(estimator, name)), None)
    if method == "decision_function" and _scores_pairs(estimator):
        method = None
    if method is not None:
        answers.scores, answers.margins = (
            pd.DataFrame(model.call(method, model.data)),
            method != "predict_proba",
        )

    if answers.scores is not None and estimators.predicts_its_likeliest_class(estimator):
        answers.predicted = pd.Series(estimator.classes_[answers.scores.to_numpy().argmax(axis=1)])
    elif hasattr(estimator, "predict") or callable(estimator):
        output = model.call("predict", model.data)
        if method is None and not as_regression and _are_scores(output, rows.truth.iloc[rows.kept], options):
            method, answers.scores, answers.regression = "predict", pd.DataFrame(output), False
        else:
            answers.predicted = as_column("The model's prediction", output)
    return replace(model, score_method=method), answers


def _scores_pairs(estimator: Any) -> bool:
    one_against_one = getattr(estimators.core(estimator), "decision_function_shape", None) == "ovo"
    return one_against_one and len(estimator.classes_) > 2


def _are_scores(output: np.ndarray, truth: pd.Series, options: Options) -> bool:
    """Boosters, networks and plain functions often answer `predict` with probabilities."""
    if output.dtype.kind != "f":
        return False
    if output.ndim == 2:
        return True
    if not holds_numbers(truth) or options.task == "binary":
        return bool((output % 1).any())
    return looks_like_probabilities(truth.to_numpy(dtype=float), output)
