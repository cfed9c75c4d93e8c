"""Unfitted copies of the user's model, which print nothing, write nothing and repeat their results."""

import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.inputs.labels import Factorized
from reportgen.inputs.sample import Sample
from reportgen.models import estimators, families, scikit

_SILENT: dict[str, Any] = {"verbose": False, "memory": None, "callbacks": None, "early_stopping_rounds": None}


def clone(model: Any, seed: int, *, classifier: bool) -> Any | None:
    """None for a deep network, and for whatever does not follow scikit-learn's conventions."""
    deep = families.family_of(model) == "networks" and not estimators.is_a(
        estimators.core(model), "BaseMultilayerPerceptron"
    )
    if deep or not (hasattr(model, "get_params") and hasattr(model, "fit")):
        return None
    from sklearn import base

    try:
        fitted = _without_searches(model)
        if not (hasattr(fitted, "classes_") if classifier else estimators.is_regressor(fitted)):
            return None
        # scikit-learn's own function refuses a CatBoost model that lists its categories.
        is_catboost = "catboost" in estimators.libraries(fitted)
        fresh = type(fitted)(**fitted.get_params()) if is_catboost else base.clone(fitted)
        parts = [fresh, *(part for part in fresh.get_params().values() if _is_estimator(part))]
        # A frozen part would keep what it learnt from the rows that a new split holds out.
        if any(
            estimators.is_a(part, "FrozenEstimator") or vars(part).get("cv") == "prefit" for part in parts
        ):
            return None
        for part in parts:
            part.set_params(**_quiet_parameters(part, seed))
        last = fresh
        while hasattr(last, "steps"):
            last = last.steps[-1][1]
        last.set_params(**_from_fit(estimators.final_estimator(fitted)))
    except Exception:  # noqa: BLE001  The user's own classes may raise anything.
        return None
    return fresh


class Answers(NamedTuple):
    """In the test sample's terms."""

    predicted: np.ndarray
    scores: np.ndarray | None
    probabilities: bool


def class_codes(sample: Sample, labels: Any) -> np.ndarray:
    assert sample.labels is not None
    return sample.labels.encode(Factorized.of("the classes", pd.Series(np.ravel(labels))))


def answers(fitted: Any, rows: Any, sample: Sample, threshold: float | None) -> Answers:
    """Those of a fitted clone. `threshold` is the user's, and applies to scores of the same kind."""
    # Threads add in any order, which rounding hides.
    if not sample.task.has_classes:
        predicted = np.ravel(fitted.predict(rows)).astype(np.float32).astype(float)
        return Answers(np.asarray_chkfinite(predicted), None, False)
    adapter, probabilities = scikit.Estimator(fitted), hasattr(fitted, "predict_proba")
    if not adapter.predicts_labels:
        return Answers(class_codes(sample, fitted.predict(rows)), None, False)
    raw = np.asarray_chkfinite(adapter.output(rows), dtype=float)
    rounded = raw.round(9)
    scores = np.full((len(raw), len(sample.classes)), 0.0 if probabilities else -abs(rounded).max())
    scores[:, class_codes(sample, fitted.classes_)] = (
        rounded if raw.ndim == 2 else np.column_stack([-rounded, rounded])
    )
    if threshold is not None and probabilities == sample.probabilities:
        return Answers((scores[:, -1] >= threshold).astype(int), scores, probabilities)
    return Answers(class_codes(sample, adapter.predict_labels(rows, raw)), scores, probabilities)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _without_searches(model: Any) -> Any:
    """A search is replaced by the model that it chose, so that a clone takes one fit."""
    if hasattr(model, "best_estimator_"):
        return _without_searches(model.best_estimator_)
    if "steps" not in vars(model):
        return model
    pipeline, (name, last) = copy.copy(model), model.steps[-1]
    pipeline.steps = [*model.steps[:-1], (name, _without_searches(last))]
    return pipeline


def _quiet_parameters(estimator: Any, seed: int) -> dict[str, Any]:
    given, libraries = estimator.get_params(deep=False), estimators.libraries(estimator)
    if "catboost" in libraries:
        # It refuses more than one of its three ways to be silent.
        ways = {"silent": True, "logging_level": "Silent"}
        silent = {name: value for name, value in ways.items() if name in given} or {"verbose": False}
        return {"allow_writing_files": False, **silent}
    changes = {name: value for name, value in _SILENT.items() if given.get(name)}
    if "random_state" in given and given["random_state"] is None:
        changes["random_state"] = seed % 2**31
    if "lightgbm" in libraries:
        changes |= {"verbose": -1, "verbosity": -1}
    elif "xgboost" in libraries:
        changes["verbosity"] = 0
    return changes


def _from_fit(fitted: Any) -> dict[str, Any]:
    """What a booster was told in `fit`, or settled there on a validation set."""
    libraries = estimators.libraries(fitted)
    if "catboost" in libraries:
        rounds = {"iterations", "n_estimators", "num_boost_round", "num_trees"} & set(fitted.get_params())
        return {
            next(iter(rounds), "iterations"): fitted.tree_count_,
            "use_best_model": False,
        } | ({"cat_features": places} if (places := fitted.get_cat_feature_indices()) else {})
    if "xgboost" in libraries and hasattr(fitted, "best_iteration"):
        return {"n_estimators": fitted.best_iteration + 1}
    if "lightgbm" in libraries and fitted.best_iteration_:
        return {"n_estimators": fitted.best_iteration_}
    return {}
