"""What every check may look at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis import drift
from reportgen.diagnosis.references import References
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.arrays import is_sparse
from reportgen.inputs.columns import ColumnKind, as_floats
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.models.model import Model
from reportgen.results.decision import Decision, Finding
from reportgen.segments.proxies import ProxyOf

# Of each set: enough to see with ease any difference that could hurt.
COMPARED_ROWS = 5000
# Train was resampled when a class's share of it is this many times its share of the test, beyond chance.
RESAMPLED, SURE_Z = 1.25, 5.0


@dataclass
class Evidence:
    """It grows as the audit, the repairs and each stage of the diagnosis run."""

    evaluation: Evaluation
    """Of rows in memory: on an engine, an even sample of them."""
    enriched: Evaluation
    """The same in memory. On an engine, a sample with more of the rare classes."""
    decision: Decision
    model: Model | None
    training: Training | None
    proxies: dict[str, tuple[ProxyOf, float]]
    """The columns that all but repeat the target or the model's output."""
    fitted: References | None = None
    closed: float = 0.0
    """The share of the way to the missed requirements that the best of the tried changes covers."""
    understated: bool = False
    """Whether the changes were judged on too few of the training rows to be ruled out."""
    needed: float = 0.0
    """The share of what the model lacks of a perfect score that those requirements ask it to remove."""
    findings: tuple[Finding, ...] = ()
    """Those of the checks that have run so far."""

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
    def resampling(self) -> np.ndarray | None:
        """The weight for each class that gives train the test's shares, where they clearly differ."""
        if self.training is None or not self.sample.task.has_classes:
            return None
        train, test = (
            np.bincount(each.truth, minlength=len(self.sample.classes))
            for each in (self.training, self.sample)
        )
        factors = (test + 0.5) / test.sum() / ((train + 0.5) / train.sum())
        apart = abs(np.log(factors))
        differs = (apart > np.log(RESAMPLED)) & (
            apart > SURE_Z * np.sqrt(1 / (train + 0.5) + 1 / (test + 0.5))
        )
        return factors if differs.any() else None

    @cached_property
    def comparable_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Some training rows and some test rows, with the same mix of classes."""
        assert self.training is not None
        rng = np.random.default_rng(self.evaluation.design.seed)
        train, test = (rng.permutation(each.rows) for each in (self.training, self.sample))
        if (factors := self.resampling) is not None:
            chance = factors[self.training.truth[train]]
            train = train[rng.random(len(train)) < chance / chance.max()]
        return train[:COMPARED_ROWS], test[:COMPARED_ROWS]

    @cached_property
    def shifted(self) -> list[str]:
        """The columns whose distribution differs between train and test."""
        if self.training is None:
            return []
        features, (train, test) = self.sample.features, self.comparable_rows
        frame, repeats = self.training.frame, self.evaluation.design.rows_per_unit(len(test))

        def differing(train: pd.DataFrame) -> list[str]:
            return drift.shifted_columns(train, features.frame.iloc[test], features.kinds, repeats)

        names = differing(frame.iloc[train])
        if self.resampling is None or not names:
            return names
        # Wrong labels change the classes' shares too, and evening those out would itself shift the columns.
        return differing(frame[names].iloc[:: -(-len(frame) // COMPARED_ROWS)])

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
