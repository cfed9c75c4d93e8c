"""Looks inside fitted models, by their attributes alone, so that no library needs importing."""

from collections.abc import Iterator
from typing import Any

_WRAPPED = ("best_estimator_", "regressor_", "estimator_")
_LIKELIEST = (
    "RandomForestClassifier",
    "ExtraTreesClassifier",
    "DecisionTreeClassifier",
    "BaggingClassifier",
    "LogisticRegression",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "MultinomialNB",
)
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
    wrappers = ("FrozenEstimator", "FixedThresholdClassifier")
    names = (*_WRAPPED, "estimator") if type(model).__name__ in wrappers else _WRAPPED
    return next((attributes[name] for name in names if attributes.get(name) is not None), None)


def layers(model: Any) -> Iterator[Any]:
    """From the user's model to the estimator that does the learning."""
    while model is not None:
        yield model
        model = inner(model)


def core(model: Any) -> Any:
    return list(layers(model))[-1]


def first_step(model: Any) -> Any:
    """What receives the user's data."""
    for layer in layers(model):
        if "steps" in getattr(layer, "__dict__", {}):
            return first_step(layer.steps[0][1])
    return core(model)


def reads_raw_text(model: Any) -> bool:
    if getattr(model, "reads_raw_text", False):
        return True
    first = first_step(model)
    branches = getattr(first, "transformer_list", None) or getattr(first, "named_estimators_", {}).items()
    return hasattr(first, "build_analyzer") or any(reads_raw_text(branch) for _, branch in branches)


def text_columns(model: Any) -> list[str]:
    """Those that a `ColumnTransformer` hands to a vectoriser."""
    branches = getattr(first_step(model), "transformers_", [])
    return [chosen for _, step, chosen in branches if isinstance(chosen, str) and reads_raw_text(step)]


def was_fitted_on_an_array(model: Any) -> bool:
    return (
        type(model).__module__.startswith("sklearn.")
        and hasattr(model, "n_features_in_")
        and column_names(model) is None
    )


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


def is_network(model: Any) -> bool:
    """A PyTorch module or a transformers pipeline, and no estimator that merely wraps one."""
    bases = {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(model).__mro__}
    return bool(bases & {"torch.Module", "transformers.Pipeline"})


def is_regressor(model: Any) -> bool | None:
    if getattr(model, "classes_", None) is not None and len(model.classes_):
        return False
    kinds = {base.__name__ for layer in layers(model) for base in type(layer).__mro__}
    return True if kinds & {"RegressorMixin", "CatBoostRegressor"} else None


def predicts_its_likeliest_class(model: Any) -> bool:
    """By these very classes, and no subclass or wrapper, `predict` is the largest of `predict_proba`."""
    *outer, last = (type(layer) for layer in layers(model))
    plain = all(kind.__name__ in ("Pipeline", "GridSearchCV", "RandomizedSearchCV") for kind in outer)
    return plain and last.__module__.startswith("sklearn.") and last.__name__ in _LIKELIEST


def thresholds(model: Any) -> list[float]:
    found = (
        getattr(layer, name, None) for layer in layers(model) for name in ("best_threshold_", "threshold")
    )
    return [float(value) for value in found if isinstance(value, float | int)]


def parameters(model: Any) -> dict[str, Any]:
    """The hyperparameters of the estimator that does the learning."""
    estimator = core(model)
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}
