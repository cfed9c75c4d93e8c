"""Unfitted copies of the user's model, which print nothing, write nothing and repeat their results."""

import copy
from typing import Any

from reportgen.diagnosis import families
from reportgen.models import estimators

_SILENT: dict[str, Any] = {"verbose": False, "memory": None, "callbacks": None, "early_stopping_rounds": None}


def clone(model: Any, seed: int, *, classifier: bool) -> Any | None:
    """None for a network, and for whatever does not follow scikit-learn's conventions."""
    if (
        not (hasattr(model, "get_params") and hasattr(model, "fit"))
        or families.family_of(model) == "networks"
    ):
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
