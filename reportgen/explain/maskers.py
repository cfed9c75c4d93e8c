"""Maskers turn on/off masks into a batch for the user's own model. SHAP and LIME both stand on them.

A row's players are its columns and its words. A column that is off takes a background row's value;
a word that is off, or an entry of a sparse row, is removed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from reportgen.inputs.columns import Features
from reportgen.inputs.identifiers import PRIVATE
from reportgen.results.explanation import OTHER_WORDS

MOST_WORDS = 150
# A word with its accents; an emoji with its modifiers; a flag; a run of one punctuation mark.
_TOKEN = re.compile(
    r"[\w\u0300-\u036f]+(?:['’]\w+)*|[\U0001f1e6-\U0001f1ff]{2}"
    r"|(\S)(?:\1|[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d\S)*"
)


class Player(NamedTuple):
    column: int
    word: str | None = None


class Request(NamedTuple):
    """Versions of one row: `masks[i]` says which players are on, and `donors[i]` who fills in the rest:
    one donor, or one for each player."""

    row: int
    masks: np.ndarray
    donors: np.ndarray


class Masker(Protocol):
    data: Any
    columns: list[str]
    background: np.ndarray
    """The donors, as test rows."""
    fills_in: bool
    """False where players are only ever removed. There is then one donor, whose values go unused."""

    def players(self, row: int) -> list[Player]: ...

    def differs(self, row: int) -> np.ndarray:
        """For each donor and player, whether turning the player off changes the row at all."""

    def batch(self, requests: Sequence[Request]) -> Any: ...


@dataclass(frozen=True)
class Tokens:
    """A text as pieces that join up to it again. `owner` is each piece's place in `words`, or -1."""

    pieces: list[str]
    owner: list[int]
    words: list[str]

    @classmethod
    def of(cls, text: str) -> "Tokens":
        spans, start = [], 0
        # A link or a phone number is one player, however many pieces it has.
        for secret in (*PRIVATE.finditer(text), None):
            end = secret.start() if secret else len(text)
            spans += [(*token.span(), token[0]) for token in _TOKEN.finditer(text, start, end)]
            if secret:
                spans.append((*secret.span(), secret[0]))
                start = secret.end()
        pieces, owner, done = [], [], 0
        words: dict[str, int] = {}
        for begin, end, display in spans:
            word = display.lower()
            word = word if word in words or len(words) < MOST_WORDS else OTHER_WORDS
            pieces += [text[done:begin], text[begin:end]]
            owner += [-1, words.setdefault(word, len(words))]
            done = end
        return cls([*pieces, text[done:]], [*owner, -1], list(words))

    def versions(self, masks: np.ndarray) -> list[str]:
        kept = np.column_stack([masks, np.ones(len(masks), dtype=bool)])[:, self.owner]
        # A space in a word's place keeps its neighbours from fusing into a new word.
        texts = np.where(kept, np.array(self.pieces, dtype=object), " ").tolist()
        blank = np.asarray(~masks.any(axis=1) & bool(self.words))
        return ["" if empty else "".join(text) for text, empty in zip(texts, blank, strict=True)]


class TableMasker:
    def __init__(self, data: pd.DataFrame, features: Features, background: np.ndarray) -> None:
        self.data, self.features = data, features
        self.columns = list(data.columns)
        self.texts = [i for i, name in enumerate(self.columns) if features.kinds[name] == "text"]
        self.plain = [i for i in range(len(self.columns)) if i not in self.texts]
        self.fills_in = bool(self.plain)
        self.background = background if self.plain else background[:1]
        self.arrays = [
            column.array
            if column.dtype.kind not in "fiub" or hasattr(column.dtype, "na_value")
            else column.to_numpy()
            for _, column in data.items()
        ]
        self.tokens = cache(self._tokens)
        self.differs = cache(self._differs)
        self._codes: dict[int, np.ndarray] = {}

    def _tokens(self, row: int, column: int) -> Tokens:
        text = self.arrays[column][row]
        return Tokens.of(text if isinstance(text, str) else "")

    def players(self, row: int) -> list[Player]:
        words = [Player(column, word) for column in self.texts for word in self.tokens(row, column).words]
        return [Player(column) for column in self.plain] + words

    def _differs(self, row: int) -> np.ndarray:
        differs = np.ones((len(self.background), len(self.players(row))), dtype=bool)
        for player, column in enumerate(self.plain):
            values = self.codes(column)
            differs[:, player] = values[self.background] != values[row]
        return differs

    def codes(self, column: int) -> np.ndarray:
        """Equal for the rows that hold the same value."""
        if column not in self._codes:
            opaque = self.features.kinds[self.columns[column]] == "other"
            self._codes[column] = (
                np.arange(len(self.data)) if opaque else pd.factorize(self.arrays[column])[0]
            )
        return self._codes[column]

    def batch(self, requests: Sequence[Request]) -> pd.DataFrame:
        count = len(self.plain)
        sources = np.concatenate(
            [
                np.where(masks[:, :count], row, self.background[donors.reshape(len(masks), -1)[:, :count]])
                for row, masks, donors in requests
            ]
        ).T.copy()
        cells: dict[int, Any] = {}
        for column, source in zip(self.plain, sources, strict=True):
            cells[column] = pd.Series(
                self.arrays[column].take(source), dtype=self.data.dtypes.iloc[column], copy=False
            )
        texts: dict[int, list[str]] = {column: [] for column in self.texts}
        for row, masks, _ in requests:
            start = count
            for column in self.texts:
                tokens = self.tokens(row, column)
                texts[column] += tokens.versions(masks[:, start : start + len(tokens.words)])
                start += len(tokens.words)
        cells |= {column: pd.Series(versions, dtype=object) for column, versions in texts.items()}
        return pd.DataFrame({name: cells[column] for column, name in enumerate(self.columns)}, copy=False)


class SparseMasker:
    def __init__(self, data: Any) -> None:
        self.data = data
        self.columns = [f"x{column}" for column in range(data.shape[1])]
        self.background, self.fills_in = np.zeros(1, dtype=int), False

    def _entries(self, row: int) -> slice:
        return slice(self.data.indptr[row], self.data.indptr[row + 1])

    def players(self, row: int) -> list[Player]:
        return [Player(int(column)) for column in self.data.indices[self._entries(row)]]

    def differs(self, row: int) -> np.ndarray:
        return np.ones((1, len(self.data.indices[self._entries(row)])), dtype=bool)

    def batch(self, requests: Sequence[Request]) -> Any:
        kept = np.concatenate([self._entries(row).start + np.nonzero(masks)[1] for row, masks, _ in requests])
        ends = np.cumsum(np.concatenate([[0], *(masks.sum(axis=1) for _, masks, _ in requests)]))
        parts = self.data.data[kept], self.data.indices[kept], ends.astype(self.data.indices.dtype)
        return type(self.data)(parts, shape=(len(ends) - 1, self.data.shape[1]))


def masker_for(data: Any, features: Features, background: np.ndarray) -> Masker:
    return TableMasker(data, features, background) if isinstance(data, pd.DataFrame) else SparseMasker(data)
