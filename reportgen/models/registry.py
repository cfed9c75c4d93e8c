"""Finds a model's adapter. Each is imported only when its library's model arrives."""

from importlib import import_module
from typing import Any

from reportgen.errors import InputError, describe
from reportgen.models import estimators
from reportgen.models.adapter import Adapter, GenericAdapter

_BOOSTERS = ("lightgbm", "xgboost", "catboost")
# The module of `reportgen.models` for each library. Each has `adapt(model)`, and `load(path)` if it has
# files.
_MODULES = {
    **{name: name for name in (*_BOOSTERS, "statsmodels", "keras", "onnx")},
    "tf_keras": "keras",
    "onnxruntime": "onnx",
    "transformers": "pytorch",
    "torch": "pytorch",
    "sklearn": "scikit",
}


def module(name: str) -> Any:
    return import_module(f"reportgen.models.{name}")


def is_booster(model: Any) -> bool:
    return any(name in _BOOSTERS for name in estimators.libraries(model))


def adapt(model: Any) -> Adapter:
    try:
        return model if isinstance(model, Adapter) else _adapter_of(model)
    except (InputError, ImportError):
        raise
    except Exception as error:  # Each library has its own errors for a model that is not fitted.
        raise InputError(
            f"Cannot read the {type(model).__name__}. Is it one fitted model? {describe(error)}"
        ) from error


def _adapter_of(model: Any) -> Adapter:
    if estimators.is_a(model, "PyFuncModel"):
        return module("mlflow").adapt(model)
    # A pipeline that ends in a booster gives that booster's outputs.
    final = estimators.final_estimator(model)
    libraries = estimators.libraries(final if is_booster(final) else model)
    found = next((_MODULES[name] for name in libraries if name in _MODULES), None)
    if found is None and estimators.inner(model) is not None:
        found = "scikit"
    return module(found).adapt(model) if found else GenericAdapter(model)
