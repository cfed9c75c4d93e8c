"""When, with what and on which data a report was made."""

import hashlib
import io
import os
import pickle
import platform
from datetime import UTC, date, datetime
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from reportgen import __version__
from reportgen.errors import InputError
from reportgen.inputs import identifiers
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.models import estimators
from reportgen.models.adapter import Adapter
from reportgen.models.model import Model
from reportgen.results.report import ModelInfo, Provenance, Scale

# 64 bits: short enough to read aloud, and too many for two versions to collide.
DIGITS = 16
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "mlflow": "mlflow-skinny"}


def today() -> str:
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    if not fixed:
        return date.today().isoformat()
    try:
        return datetime.fromtimestamp(int(fixed), UTC).date().isoformat()
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH must be seconds since 1970, not {fixed!r}.") from error


def of_sample(
    sample: Sample,
    model: Model | None,
    training: Training | None,
    seed: int,
    method: str | None,
    scale: Scale | None,
) -> Provenance:
    features = sample.features
    readable = [name for name, kind in features.kinds.items() if kind not in ("other", "pixel")]
    of_features = (
        _digest(*(_column_bytes(features.frame[name]) for name in sorted(readable))) if readable else None
    )
    modules = (
        [type(layer).__module__.partition(".")[0] for layer in estimators.layers(model.estimator)]
        if model
        else []
    )
    if "transformers" in modules:
        modules.append("torch")
    modules += [scale.engine.replace("spark", "pyspark")] if scale else []
    if training is not None:
        modules.append("sklearn")
    if method in ("tree", "linear"):
        modules.append("shap")
    return Provenance(
        "model" if model else "predictions",
        seed,
        _versions(modules),
        data_fingerprint=_digest(
            repr(sample.classes).encode(), sample.truth.tobytes(), (of_features or "").encode()
        ),
        features_fingerprint=None if scale else of_features,
        model=_describe(model) if model else None,
        train_rows=training.rows if training else None,
        weighted=sample.weight is not None,
        clusters=None if sample.cluster is None else int(sample.cluster.max()) + 1,
        scale=scale,
        hidden_columns=features.named("identifier"),
        gated=bool(features.kinds) or not sample.groups.empty,
    )


def of_counts(matrix: np.ndarray, seed: int) -> Provenance:
    return Provenance("counts", seed, _versions([]), _digest(matrix.tobytes()))


def _column_bytes(column: pd.Series) -> bytes:
    """The same for the same values, whichever dtype or file format held them."""
    if column.dtype.kind in "fiub":
        return (column.to_numpy(dtype=np.float32, na_value=np.inf) + np.float32(0)).tobytes()
    codes, distinct = pd.factorize(column)
    return codes.astype(np.int32).tobytes() + "\0".join(map(str, distinct.tolist())).encode(errors="replace")


def _digest(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:DIGITS]


def _versions(modules: list[str]) -> dict[str, str]:
    versions = {
        "reportgen": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "pandas": pd.__version__,
    }
    for module in dict.fromkeys(modules):
        name = _DISTRIBUTIONS.get(module, module)
        for found in metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    return versions


def _describe(model: Model) -> ModelInfo:
    names = [getattr(layer, "__name__", type(layer).__name__) for layer in estimators.layers(model.estimator)]
    names = [model.adapter.title] if model.adapter.title else names
    parameters = estimators.parameters(model.estimator)
    shown = {
        name: str(value)
        for name, value in parameters.items()
        if str(value) not in ("None", "deprecated") and identifiers.is_public_parameter(name, value)
    }
    return ModelInfo(" › ".join(names), _model_fingerprint(model.adapter), shown)


class _Hasher(io.RawIOBase):
    def __init__(self) -> None:
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return len(memoryview(data))


class _Canonical(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A record array's padding holds whatever was in memory, and a set's order changes with each process.
        if isinstance(value, np.ndarray) and value.dtype != object:
            parts = [value[name] for name in value.dtype.names] if value.dtype.names else [value]
            return tuple, ([(part.shape, part.dtype.str, part.tobytes()) for part in parts],)
        return NotImplemented

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return repr(sorted(map(repr, value)))
        if type(value) is dict and "_stop_words_id" in value:  # A memory address that vectorisers keep.
            return [item for item in value.items() if item[0] != "_stop_words_id"]
        return None


def _model_fingerprint(adapter: Adapter) -> str | None:
    """A hash of the fitted state. None for a function, whose pickle is only its name, or what cannot be
    pickled."""
    if hasattr(adapter.model, "__code__"):
        return None
    hasher = _Hasher()
    pickler = _Canonical(hasher, protocol=4)
    pickler.fast = True  # No back-references, which depend on what happens to be shared in memory.
    try:
        pickler.dump(adapter.fitted_state())
    except Exception:  # noqa: BLE001  Pickling runs the user's own code, which may raise anything.
        return None
    return hasher.digest.hexdigest()[:DIGITS]
