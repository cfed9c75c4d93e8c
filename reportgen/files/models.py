"""Loads a saved model, and reads off it the categories that it was trained on."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.errors import InputError, describe, listed
from reportgen.inputs import estimators

_INSTALL_DEEP = 'pip install "reportgen[deep]"'
# An owner and a name, so that a mistyped file name is never looked up on the network.
_HUB_NAME = re.compile(r"\w[\w-]*/[\w.-]+(?<!\.joblib)(?<!\.pkl)(?<!\.pickle)(?<!\.skops)(?<!\.pt)(?<!\.gz)")
_TASKS: dict[str, Any] = {
    "ForSequenceClassification": "text-classification",
    "ForImageClassification": "image-classification",
}


def load(path: Path, trust: Sequence[str] | None) -> Any:
    """`trust` lists the unknown types that a skops file may hold; empty, it trusts them all."""
    if (path / "config.json").is_file() or (
        not path.parent.exists() and _HUB_NAME.fullmatch(path.as_posix())
    ):
        return _pretrained(path)
    if not path.is_file():
        raise InputError(f"Cannot read the model {path}: there is no such file.")
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        try:
            model = _skops(path, trust) if path.suffix.lower() == ".skops" else _pickled(path)
        except InputError:
            raise
        except ModuleNotFoundError as error:
            if error.name in ("torch", "transformers"):
                raise InputError(f"The model {path} needs the deep extra: {_INSTALL_DEEP}.") from error
            raise InputError(
                f"The model {path} needs the module {error.name!r}, which is not installed or belongs "
                "to another "
                "version of its library. Install the libraries and versions that it was saved with."
            ) from error
        except Exception as error:  # Loading runs the file's own code, which may raise anything.
            advice = (
                _other_version(raised)
                or "It must be a joblib, pickle or skops file, saved with the installed libraries"
            )
            raise InputError(f"Cannot load the model {path}. {describe(error)}. {advice}.") from error
    if mismatch := _other_version(raised):
        raise InputError(f"The model {path} may predict wrongly here. {mismatch}.")
    return model


def _other_version(raised: list[warnings.WarningMessage]) -> str | None:
    for warning in raised:
        saved, now = (
            getattr(warning.message, f"{age}_sklearn_version", "") for age in ("original", "current")
        )
        if saved.split(".")[:2] != now.split(".")[:2]:
            return f"It was saved with scikit-learn {saved}, not {now}: pip install scikit-learn=={saved}"
    return None


def _pretrained(path: Path) -> Any:
    try:
        import torch  # noqa: F401  transformers imports without it, and then loads nothing.
        import transformers
    except ModuleNotFoundError as error:
        raise InputError(
            f"There is no file {path}, and a Hugging Face model needs the deep extra: {_INSTALL_DEEP}."
        ) from error
    name = path.as_posix()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        head = next(iter(config.architectures or []), "")
        task = next((task for ending, task in _TASKS.items() if ending in head), None)
        if task is not None:
            return transformers.pipeline(task, name, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"Cannot load the Hugging Face model {name}. {describe(error)}") from error
    raise InputError(
        f"The Hugging Face model {name} is a {head or 'bare model'}, not a classifier of texts or images."
    )


def _pickled(path: Path) -> Any:
    import joblib

    return joblib.load(path)


def _skops(path: Path, trust: Sequence[str] | None) -> Any:
    try:
        from skops import io
    except ModuleNotFoundError as error:
        raise InputError('A skops file needs the skops extra: pip install "reportgen[skops]".') from error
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


def trained_categories(model: Any, table_columns: Sequence[str] = ()) -> dict[str, Sequence[Any]]:
    """By column. A `Categorical` where the model wants that dtype."""
    found: dict[str, Sequence[Any]] = {}
    for layer in estimators.layers(model):
        for name, known in _categories(layer, estimators.column_names(model) or list(table_columns)):
            found.setdefault(name, known)
    return found


def _categories(step: Any, columns: Sequence[str]) -> Iterator[tuple[str, Sequence[Any]]]:
    attributes = getattr(step, "__dict__", {})
    columns = estimators.column_names(step) or columns
    if "steps" in attributes:
        for _, inner in step.steps:
            yield from _categories(inner, columns)
            if type(inner).__name__ != "SimpleImputer":
                return  # What later steps saw is no longer what the file holds.
    elif "transformers_" in attributes:
        for _, inner, chosen in step.transformers_:
            names = pd.Series(list(columns), index=list(columns))
            by_name = (
                pd.api.types.infer_dtype(
                    pd.Series([chosen] if isinstance(chosen, slice) else chosen, dtype=object)
                )
                == "string"
            )
            selected = names.loc[chosen] if by_name else names.iloc[chosen]
            yield from _categories(inner, [selected] if isinstance(selected, str) else list(selected))
    elif "categories_" in attributes and len(step.categories_) == len(columns):
        yield from zip(columns, (list(known) for known in step.categories_), strict=True)
    elif "named_estimators_" in attributes:
        for inner in step.named_estimators_.values():
            yield from _categories(inner, columns)
    elif attributes.get("_preprocessor") is not None:  # Histogram boosting encodes its own categories.
        yield from _categories(step._preprocessor, columns)
    else:
        yield from _booster_categories(step, columns)


def _booster_categories(model: Any, columns: Sequence[str]) -> Iterator[tuple[str, Sequence[Any]]]:
    library = type(model).__module__.partition(".")[0]
    if library == "lightgbm":
        booster = getattr(model, "booster_", model)
        places = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
        known = booster.pandas_categorical or []
        if len(places) == len(known):
            yield from (
                (columns[int(place)], pd.Categorical([*levels], levels))
                for place, levels in zip(places, known, strict=True)
            )
    elif library == "xgboost":
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        if "c" in (booster.feature_types or []) and hasattr(booster, "get_categories"):
            pairs = booster.get_categories(export_to_arrow=True).to_arrow()
            yield from ((name, _xgboost_levels(known)) for name, known in pairs if known is not None)


def _xgboost_levels(known: Any) -> pd.Categorical:
    """Empty where they cannot be trusted: older releases cut accented names at the wrong bytes."""
    import xgboost

    garbled = tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4) and "string" in str(known.type)
    levels = [] if garbled and not known.buffers()[-1].to_pybytes().isascii() else known.to_pylist()
    return pd.Categorical(levels, levels)
