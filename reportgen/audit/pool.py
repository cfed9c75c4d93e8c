"""The training rows and then the test rows, as one table that can be split again."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis.evidence import Evidence
from reportgen.inputs.arrays import is_sparse
from reportgen.inputs.columns import as_floats
from reportgen.options import Options


class Pool:
    def __init__(self, evidence: Evidence, options: Options, *, is_sampled: bool) -> None:
        """`is_sampled` where the test rows are an engine's sample of them."""
        self.evidence, self.options, self.is_sampled = evidence, options, is_sampled
        self.sample, self.training, self.model = evidence.sample, evidence.training, evidence.model
        self.kinds = self.sample.features.kinds
        known = [self.training.truth] if self.training else []
        self.truth = np.concatenate([*known, self.sample.truth])
        self.train, self.test = np.split(np.arange(len(self.truth)), [len(self.truth) - self.sample.rows])
        self.found: set[str] = set()
        """The checks that have found something so far."""
        self._numbers: dict[str, np.ndarray] = {}
        self._codes: dict[str, np.ndarray] = {}

    def rng(self) -> np.random.Generator:
        """A fresh one, so that no check's draws depend on the checks before it."""
        return np.random.default_rng(self.options.seed)

    def some(self, rows: np.ndarray, most: int) -> np.ndarray:
        return rows if len(rows) <= most else np.sort(self.rng().choice(rows, most, replace=False))

    @cached_property
    def shared(self) -> list[str]:
        """The columns that every row of the pool has."""
        training = self.training
        names = [*training.frame, *training.unread] if training else list(self.kinds)
        return [name for name in names if self.kinds[name] != "other"]

    def read(self, *kinds: str) -> list[str]:
        """Those of the shared columns that the model reads, or may have read where only its predictions are
        at hand."""
        names = self.sample.features.model_columns or self.shared
        shared = set(self.shared)
        return [name for name in names if name in shared and self.kinds[name] in kinds]

    def _parts(self, name: str) -> list[pd.Series]:
        known = [self.training.column(name)] if self.training else []
        return [*known, self.sample.features.frame[name]]

    def column(self, name: str) -> pd.Series:
        return pd.concat(self._parts(name), ignore_index=True)

    def numbers(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            self._numbers[name] = np.concatenate(
                [as_floats(part, self.kinds[name]) for part in self._parts(name)]
            )
        return self._numbers[name]

    def codes(self, name: str) -> np.ndarray:
        """-1 where the value is missing."""
        if name not in self._codes:
            measured = self.kinds[name] in ("number", "date")
            self._codes[name] = pd.factorize(self.numbers(name) if measured else self.column(name))[0]
        return self._codes[name]

    @cached_property
    def keys(self) -> np.ndarray:
        """A hash of each row's features and target."""
        return np.concatenate(self.evidence.row_keys) + pd.util.hash_array(self.truth.astype(np.float32))

    def disagreement(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How far apart the targets of two sets of rows are, pair by pair."""
        return self.sample.task.loss(self.truth[first], self.truth[second])

    def likeness(self, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
        """How much nearer the targets of these pairs are than those of random pairs, from 0 to 1, and the
        normal score of that."""
        if len(first) < 2:
            return 0.0, 0.0
        paired, random = (
            self.disagreement(first, second),
            self.disagreement(first, self.rng().permutation(second)),
        )
        gain = random - paired
        return float(gain.mean() / (random.mean() or 1)), float(
            gain.mean() * len(gain) ** 0.5 / (gain.std() or 1)
        )

    @cached_property
    def data(self) -> Any:
        """The rows as the model takes them: a frame, or a sparse matrix."""
        assert self.model is not None
        test = self.model.data
        if self.training is None:
            return test
        if is_sparse(test):
            from scipy import sparse

            return sparse.vstack([self.training.data, test], format="csr")
        joined = pd.concat([self.training.data, test], ignore_index=True)
        # Two categoricals whose categories differ are joined as objects, which a booster refuses.
        return joined.astype({name: "category" for name in test if test[name].dtype == "category"})


def constant(data: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """With those columns telling nothing. A pipeline that names them would fail if they were dropped."""
    data = data.copy()
    for name in names:
        data[name] = data[name].iloc[np.full(len(data), data[name].notna().argmax())].set_axis(data.index)
    return data


def neighbouring_pairs(order: np.ndarray, key: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each row of `order` with the next one, or only with the next that has the same `key`."""
    if key is None:
        return order[:-1], order[1:]
    order = order[np.argsort(key[order], kind="stable")]
    same = (key[order[:-1]] == key[order[1:]]) & (key[order[1:]] >= 0)
    return order[:-1][same], order[1:][same]
