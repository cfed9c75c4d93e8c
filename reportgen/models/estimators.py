"""Looks inside fitted models, by their attributes alone, so that no library needs importing."""

from collections.abc import Iterator
from typing import Any

# The attributes in which a search or a wrapper keeps its one fitted model.
_WRAPPED = ("best_estimator_", "regressor_", "estimator_")
# An ensemble also has `estimator_`, but only as the template of its members.
_ENSEMBLES = ("estimators_", "estimators_samples_")


def inner(model: Any) -> Any | None:
    """The next model in: a pipeline's last step, or what a search or another wrapper holds."""
    attributes = getattr(model, "__dict__", {})
    if "steps" in attributes:
        return model.steps[-1][1]
    if "calibrated_classifiers_" in attributes:
        return model.calibrated_classifiers_[0].estimator
    if type(model).__name__ in ("OneVsRestClassifier", "OneVsOneClassifier") and "estimators_" in attributes:
        return model.estimators_[0]
    if any(name in attributes for name in _ENSEMBLES):
        return None
    wrappers = ("FrozenEstimator", "FixedThresholdClassifier", "Adjusted")
    names = (*_WRAPPED, "estimator") if type(model).__name__ in wrappers else _WRAPPED
    return next((attributes[name] for name in names if attributes.get(name) is not None), None)


def layers(model: Any) -> Iterator[Any]:
    """From the user's model to the estimator that does the learning."""
    while model is not None:
        yield model
        model = inner(model)


def core(model: Any) -> Any:
    return list(layers(model))[-1]


def final_estimator(model: Any) -> Any:
    """The estimator whose outputs are the model's own: behind pipelines and searches, which pass them on."""
    return next(
        (
            layer
            for layer in layers(model)
            if not {"steps", "best_estimator_"} & set(getattr(layer, "__dict__", ()))
        ),
        model,
    )


def first_step(model: Any) -> Any:
    """What receives the user's data."""
    for layer in layers(model):
        if "steps" in getattr(layer, "__dict__", {}):
            return first_step(layer.steps[0][1])
    return core(model)


def reads_raw_text(model: Any) -> bool:
    first = first_step(model)
    branches = getattr(first, "transformer_list", None) or getattr(first, "named_estimators_", {}).items()
    return hasattr(first, "build_analyzer") or any(reads_raw_text(branch) for _, branch in branches)


def column_names(model: Any) -> list[str] | None:
    """The columns that the model was fitted on, where it kept their names."""
    names = None
    for attribute in (
        "feature_names_in_",
        "feature_name_",
        "feature_names_",
        "feature_names",
        "feature_name",
    ):
        for layer in (model, first_step(model)):
            found = getattr(layer, attribute, None) if names is None else None
            if found is not None:
                names = [str(name) for name in (found() if callable(found) else found)]
    # LightGBM and CatBoost make names up for an array.
    invented = names is not None and all(name in (f"Column_{i}", str(i)) for i, name in enumerate(names))
    return None if invented else names


def is_a(model: Any, *kinds: str) -> bool:
    return any(base.__name__ in kinds for base in type(model).__mro__)


def libraries(model: Any) -> list[str]:
    """Those of its class and of the classes that it inherits from, the nearest first."""
    return [base.__module__.partition(".")[0] for base in type(model).__mro__]


def is_regressor(model: Any) -> bool:
    return any(is_a(layer, "RegressorMixin", "CatBoostRegressor") for layer in layers(model))


def thresholds(model: Any) -> list[float]:
    found = (
        getattr(layer, name, None) for layer in layers(model) for name in ("best_threshold_", "threshold")
    )
    return [float(value) for value in found if isinstance(value, float | int)]


def parameters(model: Any) -> dict[str, Any]:
    """The hyperparameters of the estimator that does the learning."""
    estimator = core(model)
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}
