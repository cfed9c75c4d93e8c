"""Maskers turn coalitions of features into a batch for the user's own model, for SHAP and LIME alike.

A row's features are its columns and its words. A masked column takes a background row's value; a masked word,
or entry of a sparse row, is removed.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.explain.tokens import Tokens
from reportgen.inputs.columns import Features


class Feature(NamedTuple):
    column: int
    word: str | None = None


class Coalitions(NamedTuple):
    """Masked versions of one row."""

    row: int
    masks: np.ndarray
    """Versions by features: which keep the row's own value."""
    background: np.ndarray
    """The position of the background row that gives the rest: one for each version, or for each column."""


class Masker(ABC):
    data: Any
    columns: list[str]
    uses_background = False
    """False where features are only ever removed. There is then one background row, which goes unused."""
    words_only = False

    @abstractmethod
    def features(self, row: int) -> list[Feature]: ...

    @abstractmethod
    def batch(self, coalitions: Sequence[Coalitions]) -> Any: ...

    def differs(self, row: int) -> np.ndarray:
        """Background rows by features: whether masking the feature changes the row at all."""
        return np.ones((1, len(self.features(row))), dtype=bool)

    def permutation_cost(self, row: int) -> float:
        """Its mean number of predictions: of the background row, and after each feature that changes it."""
        return 1 + float(np.count_nonzero(self.differs(row), axis=1).mean())


class TableMasker(Masker):
    def __init__(self, data: pd.DataFrame, features: Features, background: np.ndarray) -> None:
        self.data, self.background, self.columns = data, background, list(data.columns)
        self.kinds = [features.kinds[name] for name in self.columns]
        self.texts = [column for column, kind in enumerate(self.kinds) if kind == "text"]
        self.tabular = [column for column, kind in enumerate(self.kinds) if kind != "text"]
        self.uses_background, self.words_only = bool(self.tabular), self.kinds == ["text"]
        self._tabular_features = [Feature(column) for column in self.tabular]
        self._arrays = [
            column.array
            if column.dtype.kind not in "fiub" or hasattr(column.dtype, "na_value")
            else column.to_numpy()
            for _, column in data.items()
        ]
        # Equal for the rows that hold the same value. Lists and the like cannot be compared.
        self._codes = np.empty((len(data), len(self.tabular)), dtype=np.int32)
        for feature, column in enumerate(self.tabular):
            comparable = self.kinds[column] != "other"
            self._codes[:, feature] = (
                pd.factorize(self._arrays[column])[0] if comparable else range(len(data))
            )
        self._background_codes = self._codes[background]
        self.tokens = cache(self._tokens)

    def _tokens(self, row: int, column: int) -> Tokens:
        text = self._arrays[column][row]
        return Tokens.of(text if isinstance(text, str) else "")

    def features(self, row: int) -> list[Feature]:
        words = [Feature(column, word) for column in self.texts for word in self.tokens(row, column).words]
        return self._tabular_features + words

    def differs(self, row: int) -> np.ndarray:
        differs = np.ones((len(self.background), len(self.features(row))), dtype=bool)
        differs[:, : len(self.tabular)] = self._background_codes != self._codes[row]
        return differs

    def batch(self, coalitions: Sequence[Coalitions]) -> pd.DataFrame:
        count = len(self.tabular)
        sources = np.concatenate(
            [
                np.where(masks[:, :count], row, self.background[background.reshape(len(masks), -1)])
                for row, masks, background in coalitions
            ]
        ).T.copy()
        cells = {
            column: pd.Series(self._arrays[column].take(source), dtype=dtype, copy=False)
            for column, source, dtype in zip(
                self.tabular, sources, self.data.dtypes.iloc[self.tabular], strict=True
            )
        }
        texts: dict[int, list[str]] = {column: [] for column in self.texts}
        for row, masks, _ in coalitions:
            start = count
            for column in self.texts:
                tokens = self.tokens(row, column)
                texts[column] += tokens.masked(masks[:, start : start + len(tokens.words)])
                start += len(tokens.words)
        cells |= {column: pd.Series(versions, dtype=object) for column, versions in texts.items()}
        return pd.DataFrame({name: cells[column] for column, name in enumerate(self.columns)}, copy=False)


class SparseMasker(Masker):
    def __init__(self, data: Any) -> None:
        self.data, self.columns = data, [f"x{column}" for column in range(data.shape[1])]

    def features(self, row: int) -> list[Feature]:
        start, end = self.data.indptr[row : row + 2]
        return [Feature(column) for column in self.data.indices[start:end].tolist()]

    def batch(self, coalitions: Sequence[Coalitions]) -> Any:
        kept = np.concatenate([self.data.indptr[row] + np.nonzero(masks)[1] for row, masks, _ in coalitions])
        lengths = [np.count_nonzero(each.masks, axis=1) for each in coalitions]
        ends = np.cumsum(np.concatenate([[0], *lengths]))
        parts = self.data.data[kept], self.data.indices[kept], ends.astype(self.data.indices.dtype)
        return type(self.data)(parts, shape=(len(ends) - 1, self.data.shape[1]))


def masker_for(data: Any, features: Features, background: np.ndarray) -> Masker:
    return TableMasker(data, features, background) if isinstance(data, pd.DataFrame) else SparseMasker(data)
