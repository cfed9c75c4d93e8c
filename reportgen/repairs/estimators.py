"""What the code of a repair uses, where scikit-learn has no equivalent."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.utils.metaestimators import available_if

from reportgen.diagnosis import noise
from reportgen.diagnosis.encoding import TableEncoder
from reportgen.errors import InputError
from reportgen.inputs.arrays import as_table, flattened, off_device
from reportgen.inputs.rows import align
from reportgen.inputs.scores import ScoreLayout
from reportgen.models import clones, model_input, registry
from reportgen.models.model import Model
from reportgen.options import Options
from reportgen.repairs import adjustments
from reportgen.repairs.recipe import usual_reading

# Each row is judged by a model that was fitted on the other two thirds.
FOLDS = 3


class EditColumns(TransformerMixin, BaseEstimator):
    """Corrects columns by name. Those of an array are named x0, x1 and so on.

    Parameters
    ----------
    swap
        For each column, the one that holds its values.
    replace
        For each column, old values and the new ones.
    spell_as
        For each column, the right spellings. A value that differs from one only in case, accents or spacing
        becomes it.
    convert
        For each column, any of `function` (such as "log1p"), `times` and `plus`, applied in that order.
    """

    def __init__(
        self,
        swap: Mapping[str, str] | None = None,
        replace: Mapping[str, Mapping[Any, Any]] | None = None,
        spell_as: Mapping[str, Sequence[Any]] | None = None,
        convert: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.swap, self.replace, self.spell_as, self.convert = swap, replace, spell_as, convert

    def fit(self, X: Any, y: Any = None) -> Self:
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        frame = adjustments.edited(as_table("X", X), self.swap, self.replace, self.spell_as, self.convert)
        return frame.set_axis(X.columns, axis=1) if hasattr(X, "columns") else frame.to_numpy()


class Adjusted(BaseEstimator):
    """A fitted model with its input or its output corrected. It needs no fit, and leaves the model as it is.

    Parameters
    ----------
    estimator
        Any model that `reportgen.evaluate` takes. With None, `X` is saved scores or predictions.
    columns
        An `EditColumns` to apply to `X` first.
    classes
        The classes, in the order of the lists below. Of two, the positive one is last.
    reading
        How the model's output gives a score for each class, where that is not the usual way.
    threshold
        The score from which a row is positive.
    thresholds
        One for each class. A row gets the class whose probability is the largest multiple of its threshold.
    prior
        A factor for each class's probability.
    calibration
        The probabilities become `softmax(power * log(p + floor) + offsets)`. The predicted classes stay.
    target
        For a regression, any of `function` (such as "expm1"), `times` and `plus`, applied in that order.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        columns: EditColumns | None = None,
        classes: Sequence[Any] | None = None,
        reading: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        thresholds: Sequence[float] | None = None,
        prior: Sequence[float] | None = None,
        calibration: Mapping[str, Any] | None = None,
        target: Mapping[str, Any] | None = None,
    ) -> None:
        self.estimator, self.columns, self.classes, self.reading = estimator, columns, classes, reading
        self.threshold, self.thresholds, self.prior = threshold, thresholds, prior
        self.calibration, self.target = calibration, target

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.classes else "regressor"
        return tags

    @property
    def classes_(self) -> np.ndarray:
        """Sorted, as scikit-learn has them."""
        if self.classes is None:
            raise AttributeError("A regression has no classes_.")
        return np.sort(np.asarray(self.classes))

    @property
    def _output(self) -> adjustments.Output:
        return adjustments.Output(self.threshold, self.thresholds, self.prior, self.calibration, self.target)

    @property
    def _layout(self) -> ScoreLayout | None:
        if self.classes is None:
            return None
        usual = usual_reading(
            None if self.estimator is None else registry.adapt(self.estimator), self.classes
        )
        reading = {**usual, **(self.reading or {})}
        return ScoreLayout(classes=len(self.classes), **reading) if reading["columns"] else None

    def _bound(self, X: Any) -> tuple[Model, Any]:
        """The model and its rows, as a report calls it."""
        X = flattened(X)
        count = X.shape[0] if hasattr(X, "shape") else len(as_table("X", X))
        model = model_input.bind(
            registry.adapt(self.estimator), X, align(("y", np.zeros(count)), ("X", X), Options.of({}))
        )
        return model, model.data if self.columns is None else self.columns.transform(model.data)

    def _scores(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            raw = np.asarray(off_device(X), dtype=float)
        else:
            model, rows = self._bound(X)
            raw = model.raw(rows)[0].astype(float)
        assert self._layout is not None
        return self._layout.arrange(raw)

    def predict(self, X: Any) -> np.ndarray:
        layout, output = self._layout, self._output
        if layout is not None:
            decided = output != adjustments.Output(calibration=self.calibration)
            if decided or self.estimator is None or not registry.adapt(self.estimator).predicts_labels:
                scores = self._scores(X)
                return np.asarray(self.classes)[
                    output.predicted(scores.argmax(axis=1), scores, layout.probabilities)
                ]
        if self.estimator is None:
            return output.predicted(np.ravel(off_device(X)).astype(float), None, False)
        model, rows = self._bound(X)
        return output.predicted(model.predict(rows), None, False)

    @available_if(lambda self: self._layout is not None and self._layout.probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._output.scores(self._scores(X))[:, np.argsort(np.asarray(self.classes))]

    @available_if(lambda self: self._layout is not None and not self._layout.probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)[:, np.argsort(np.asarray(self.classes))]
        return scores[:, 1] if scores.shape[1] == 2 else scores


def unfitted(model: Any, seed: int = 0) -> Any:
    """Like scikit-learn's `clone`, for models that it cannot copy or that would not fit again alike: a search
    gives way to the model that it chose, and a booster keeps the rounds at which it stopped."""
    fresh = clones.clone(model, seed, classifier=hasattr(model, "classes_"))
    if fresh is None:
        raise InputError(f"A {type(model).__name__} cannot be cloned.")
    return fresh


def without_doubtful_labels(X: Any, y: Any, model: Any) -> tuple[Any, Any]:
    """`X` and `y` less the rows whose label a model that has not seen them contradicts. `model` only tells
    classes from quantities."""
    from sklearn import ensemble, model_selection, utils

    table, folds = (
        TableEncoder(for_trees=True).fit_transform(X),
        model_selection.KFold(FOLDS, shuffle=True, random_state=0),
    )
    if is_classifier(model):
        codes = pd.factorize(np.ravel(y))[0]
        chances = _held_out_chances(X, table, codes, folds)
        support = chances[np.arange(len(codes)), codes]
        usual = np.bincount(codes, support) / np.bincount(codes)
        # A rare class is seldom the likeliest, so its rows are also measured against their own kind.
        doubtful = (chances.argmax(axis=1) != codes) & (support < usual[codes])
    else:
        truth = np.ravel(y).astype(float)
        judge = ensemble.HistGradientBoostingRegressor(
            loss="absolute_error", max_iter=40, learning_rate=0.25, random_state=0
        )
        doubtful = noise.outlying_rows(
            truth, model_selection.cross_val_predict(judge, table, truth, cv=folds)
        )
    kept = np.flatnonzero(~doubtful)
    return utils._safe_indexing(X, kept), utils._safe_indexing(y, kept)


def _held_out_chances(X: Any, table: np.ndarray, codes: np.ndarray, folds: Any) -> np.ndarray:
    """A linear model suits texts, and a forest with large leaves shrugs off the wrong labels of a table."""
    from sklearn import ensemble, linear_model, model_selection

    terms = TableEncoder().fit_transform(X)
    judge, rows = (
        (linear_model.LogisticRegression(max_iter=300), terms)
        if terms.shape[1] > 3 * table.shape[1] and hasattr(terms, "tocsr")
        else (ensemble.RandomForestClassifier(40, min_samples_leaf=5, random_state=0), table)
    )
    return model_selection.cross_val_predict(judge, rows, codes, cv=folds, method="predict_proba")
