"""scikit-learn, and whatever follows its conventions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.categories import Categories
from reportgen.models import estimators, registry
from reportgen.models.adapter import GenericAdapter

# In these classes, though not always in their subclasses, `predict` is the argmax of `predict_proba`,
# which spares a second pass.
_PREDICT_IS_ARGMAX = (
    "RandomForestClassifier",
    "ExtraTreesClassifier",
    "DecisionTreeClassifier",
    "BaggingClassifier",
    "LogisticRegression",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "MultinomialNB",
)


def adapt(model: Any) -> "Estimator":
    return (
        OutlierDetector if estimators.is_a(estimators.final_estimator(model), "OutlierMixin") else Estimator
    )(model)


class Estimator(GenericAdapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        *outer, last = (type(layer) for layer in estimators.layers(model))
        self.guaranteed = last.__module__.startswith("sklearn.")
        passed_on = all(kind.__name__ in ("Pipeline", "GridSearchCV", "RandomizedSearchCV") for kind in outer)
        self.predicts_argmax = self.guaranteed and passed_on and last.__name__ in _PREDICT_IS_ARGMAX
        self.takes_array = (
            type(model).__module__.startswith("sklearn.")
            and hasattr(model, "n_features_in_")
            and not self.columns
        )
        self.text_columns = [
            chosen
            for _, step, chosen in getattr(estimators.first_step(model), "transformers_", [])
            if isinstance(chosen, str) and estimators.reads_raw_text(step)
        ]
        if self.method == "decision_function" and len(self.classes or ()) > 2 and _scores_pairs(model):
            self.score_with(None)
            self.unusable_scores = "pairwise"

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> Any:
        if self.predicts_argmax and output is not None and output.ndim == 2:
            return self.model.classes_[output.argmax(axis=1)]
        return super().predict_labels(rows, output)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        found: dict[str, Categories] = {}
        for layer in estimators.layers(self.model):
            for name, known in _categories(layer, self.columns or list(first_rows), first_rows):
                found.setdefault(name, known)
        return found


class OutlierDetector(Estimator):
    """Its anomalies are predicted as -1 and score under 0, which is the other way round from a classifier."""

    def __init__(self, model: Any) -> None:
        if not hasattr(model, "decision_function"):
            raise InputError("This outlier detector cannot score new rows. Fit it with novelty=True.")
        super().__init__(model)
        self.score_kind, self.regression, self.predicts_labels = "anomaly", False, False

    def output(self, rows: Any) -> np.ndarray:
        # The next number up keeps a row at exactly 0 on the normal side, as `predict` does.
        return -np.nextafter(np.asarray(self.model.decision_function(rows), dtype=float), np.inf)


def _scores_pairs(model: Any) -> bool:
    """Whether its decision function has a column for each pair of classes, which for three is also three."""
    final = estimators.final_estimator(model)
    source = getattr(final, "final_estimator_", None)
    if source is None and not estimators.is_a(final, "OneVsRestClassifier", "OneVsOneClassifier"):
        source = estimators.inner(final) or getattr(final, "estimator_", None)
    return (
        _scores_pairs(source)
        if source is not None
        else getattr(final, "decision_function_shape", "") == "ovo"
    )


def _categories(step: Any, columns: Sequence[str], rows: pd.DataFrame) -> Iterator[tuple[str, Categories]]:
    attributes = getattr(step, "__dict__", {})
    columns = estimators.column_names(step) or columns
    if "steps" in attributes:
        for _, inner in step.steps:
            yield from _categories(inner, columns, rows)
            if type(inner).__name__ != "SimpleImputer":
                return  # What later steps saw is no longer what the file holds.
    elif "transformers_" in attributes:
        names = pd.Series(list(columns), index=list(columns))
        for _, inner, chosen in step.transformers_:
            keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
            selected = (
                names.loc[chosen] if any(isinstance(each, str) for each in keys) else names.iloc[chosen]
            )
            yield from _categories(inner, [selected] if isinstance(selected, str) else list(selected), rows)
    elif "categories_" in attributes and len(step.categories_) == len(columns):
        yield from zip(columns, (Categories(list(known)) for known in step.categories_), strict=True)
    elif "named_estimators_" in attributes:
        for inner in step.named_estimators_.values():
            yield from _categories(inner, columns, rows)
    elif attributes.get("_preprocessor") is not None:  # Histogram boosting encodes its own categories.
        yield from _categories(step._preprocessor, columns, rows)
    elif registry.is_booster(step):
        yield from registry.adapt(step).categories(rows).items()
