"""What every check may look at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis.references import References
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.arrays import is_sparse
from reportgen.inputs.columns import ColumnKind, as_floats
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.models.model import Model
from reportgen.results.decision import Decision, Finding
from reportgen.results.performance import ThresholdStudy
from reportgen.segments.proxies import ProxyOf


@dataclass
class Evidence:
    """It grows as the audit and each stage of the diagnosis run."""

    evaluation: Evaluation
    """Of rows in memory: on an engine, an even sample of them."""
    decision: Decision
    model: Model | None
    training: Training | None
    threshold: ThresholdStudy | None
    proxies: dict[str, tuple[ProxyOf, float]]
    """The columns that all but repeat the target or the model's output."""
    fitted: References | None = None
    findings: tuple[Finding, ...] = ()
    """Those of the earlier stages."""

    @property
    def sample(self) -> Sample:
        return self.evaluation.sample

    @property
    def references(self) -> References:
        """For a check that needs them."""
        assert self.fitted is not None
        return self.fitted

    @property
    def failed(self) -> bool:
        return self.decision.verdict == "redesign"

    @property
    def invalidated(self) -> bool:
        return any(finding.has_role("invalidates") for finding in self.findings)

    @cached_property
    def row_keys(self) -> tuple[np.ndarray, np.ndarray]:
        """A hash of each training row's features, and of each test row's. Identifiers play no part."""
        assert self.training is not None
        if self.model is not None and is_sparse(self.model.data):
            return _sparse_keys(self.training.data), _sparse_keys(self.model.data)
        train, test = self.column_keys
        return combined(train), combined(test)

    @cached_property
    def column_keys(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.training is not None
        kinds, train = self.sample.features.kinds, self.training.frame
        names = [name for name in train if kinds[name] not in ("identifier", "other")]
        keys = column_keys([train, self.sample.features.frame], names, kinds)
        return keys[:, : len(train)], keys[:, len(train) :]


def column_keys(frames: list[pd.DataFrame], names: list[str], kinds: dict[str, ColumnKind]) -> np.ndarray:
    """A hash of each cell, with a row for each column."""
    keys = np.empty((len(names), sum(map(len, frames))), dtype=np.uint64)
    for place, name in enumerate(names):
        kind, parts = kinds[name], [frame[name] for frame in frames]
        if kind in ("number", "date", "pixel"):
            values = np.concatenate([as_floats(part, kind) for part in parts])
            # A trip through a text file or float32 must not hide a copy.
            narrow = values.astype(np.float32).astype(float) if (np.nan_to_num(values) % 1).any() else values
            keys[place] = pd.util.hash_array(np.nan_to_num(narrow, nan=np.inf) + 0.0)
        else:
            keys[place] = pd.util.hash_array(pd.factorize(pd.concat(parts))[0])
    return keys


def combined(column_keys: np.ndarray) -> np.ndarray:
    key = np.zeros(column_keys.shape[1], dtype=np.uint64)
    for column in column_keys:
        key = key * np.uint64(1_000_003) + column
    return key


def _sparse_keys(matrix: Any) -> np.ndarray:
    probe = np.random.default_rng(0).random(matrix.shape[1])
    return pd.util.hash_array(np.asarray(matrix @ probe, dtype=float).ravel())
