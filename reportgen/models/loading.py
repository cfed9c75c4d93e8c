"""Loads a saved model, by what its file holds."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, describe, listed
from reportgen.isolation import audible, thread_filter
from reportgen.models import registry
from reportgen.models.adapter import library, not_installed

# An owner and a name, so that a mistyped file name is never looked up on the network.
_HUB_NAME = re.compile(r"\w[\w-]*/[\w.-]+")
_FILE_ENDING = re.compile(
    r"\.(joblib|pkl|pickle|skops|gz|txt|json|ubj|cbm|onnx|keras|h5|pth?|pt2|model|bin)$", re.IGNORECASE
)
_BY_SUFFIX = {
    ".onnx": "onnx",
    ".keras": "keras",
    ".h5": "keras",
    **dict.fromkeys((".pt", ".pth", ".pt2"), "pytorch"),
}
# The boosters' files go by any name, and both XGBoost and CatBoost write JSON.
_BY_OPENING = {
    rb"tree\r?\n": "lightgbm",
    rb'\{.{0,20}"?learner': "xgboost",
    rb'CBM1|\{\s*"(ctr_data|features_info)"': "catboost",
}
_KINDS = (
    "a joblib, pickle or skops file; one that LightGBM, XGBoost or CatBoost wrote with save_model; an "
    "ONNX, Keras or TorchScript file; or an MLflow or Hugging Face folder"
)
# scikit-learn reports a model from another release only by this warning. A patch release makes no difference.
_OTHER_RELEASE = r"Trying to unpickle estimator \S+ from version (\d+\.\d+)\b\S* when using version (?!\1\b)"


def load(path: Path, trust: Sequence[str] | None = None) -> Any:
    """`trust` lists the unknown types that a skops file may hold; empty, it trusts them all."""
    name = path.as_posix()
    on_the_hub = not path.parent.exists() and _HUB_NAME.fullmatch(name) and not _FILE_ENDING.search(name)
    if on_the_hub or (path / "config.json").is_file():
        for needed in ("torch", "transformers"):
            library(needed, f"There is no file {path}, and a Hugging Face model")
        return registry.module("deep.pipelines").load(name)
    if not path.exists():
        raise InputError(f"Cannot read the model {path}: there is no such file.")
    try:
        with audible(), thread_filter("error", _OTHER_RELEASE):
            return _read(path, trust)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise not_installed(error.name, f"The model {path}") from error
    except Exception as error:  # Loading runs the file's own code, which may raise anything.
        if saved := getattr(error, "original_sklearn_version", None):
            raise InputError(
                f"The model {path} may predict wrongly here. It was saved with scikit-learn {saved}, not "
                f"{vars(error)['current_sklearn_version']}: pip install scikit-learn=={saved}."
            ) from error
        raise InputError(f"Cannot load the model {path}. {describe(error)}. It must be {_KINDS}.") from error


def _read(path: Path, trust: Sequence[str] | None) -> Any:
    if path.name == "MLmodel" or (path / "MLmodel").is_file():
        return registry.module("mlflow").load(path if path.is_dir() else path.parent)
    if path.suffix.lower() == ".skops":
        return _skops(path, trust)
    with path.open("rb") as file:
        opening = file.read(64)
    found = (name for start, name in _BY_OPENING.items() if re.match(start, opening, re.DOTALL))
    if (module := next(found, _BY_SUFFIX.get(path.suffix.lower()))) is not None:
        return registry.module(module).load(path)
    import joblib

    return joblib.load(path)


def _skops(path: Path, trust: Sequence[str] | None) -> Any:
    from skops import io

    unknown = io.get_untrusted_types(file=path)
    refused = (
        [] if trust is not None and not trust else [name for name in unknown if name not in (trust or ())]
    )
    if refused:
        raise InputError(
            f"{path} holds types that skops does not know: {listed(refused, 30)}. If you trust them, "
            "pass --trust."
        )
    return io.load(path, trusted=unknown)
