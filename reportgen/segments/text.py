"""Columns derived from texts: their words, and signs on their surface."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

import numpy as np

from reportgen.inputs.identifiers import PRIVATE

# The start of a text describes it, and reading the rest of a long one would take most of the time.
READ_CHARACTERS = 5_000
_WORD = re.compile(r"[^\W_]+")
_SIGNS = {
    "capitals": r"\b[A-ZÁÉÍÓÚÑ]{4,}\b",
    "emoji": r"[\U0001f300-\U0001faff\U0001f1e6-\U0001f1ff\u2600-\u27bf]|[:;]-?[()DP](?!\w)",
    "abbreviation": r"(?i)(?<![\w'’])(?:q|k|x|xq|pq|xk|tb|tmb|bn|dnd|xa|pa|ke|ers"
    r"|u|ur|r|pls|plz|idk|imo|omg|lol|wtf|thx|btw)(?![\w'’])",
    "odd_spelling": r"(?i)([^\W\d_])\1\1|[^\W\d_][01345*@$][^\W\d_]|\b(?:[^\W\d_][ .-]){3,}[^\W\d_]\b",
    "negation": r"(?i)\b(?:no|ni|nunca|jamás|nadie|nada|tampoco|ningun[oa]|ningún"
    r"|not|never|nobody|nothing|nor)\b|n['’]t\b",
    "quotes": r"[\"“«][^\"”»]{1,200}[\"”»]",
    "irony_signs": r"(?i)\.\.\.|…|[!?]{2}|🙄|🙃|👏|\b(?:j[ae]){2,}|\b(?:ha){2,}"
    r"|\b(?:s[íi],? claro|claro,|vaya|yeah,? right|sure,|oh,? (?:great|wow))",
    "question": r"[?¿]",
}


def words_of(text: object) -> list[str]:
    return _WORD.findall(text[:READ_CHARACTERS].lower()) if isinstance(text, str) else []


def vocabulary(texts: Iterable[object]) -> set[str]:
    return {word for text in texts for word in words_of(text)}


class Texts:
    """Some rows of one text column. `known` is the training set's vocabulary, where there is one."""

    def __init__(self, texts: Iterable[object], known: set[str] | None) -> None:
        self.raw = [text[:READ_CHARACTERS] if isinstance(text, str) else "" for text in texts]
        self.known = known

    @cached_property
    def words(self) -> list[list[str]]:
        return [words_of(text) for text in self.raw]

    @property
    def properties(self) -> list[str]:
        return ["length", *_SIGNS, *(["unseen_words"] if self.known else [])]

    def derive(self, name: str, word: str | None = None) -> np.ndarray:
        if name == "length":
            return np.array([len(words) for words in self.words], dtype=float)
        if name == "unseen_words":
            known = self.known or set()
            return np.array([sum(word not in known for word in words) for words in self.words], dtype=float)
        if name == "word":
            return np.array([f" {word} " in f" {' '.join(words)} " for words in self.words])
        search = re.compile(_SIGNS[name]).search
        return np.array([search(text) is not None for text in self.raw])

    def common_phrases(self, fewest: int, most: int) -> dict[str, np.ndarray]:
        """Words and pairs of words, each with the rows that hold it. Not the pieces of a link or a key."""
        phrases = [{*words, *map(" ".join, pairwise(words))} for words in self.words]
        counts = Counter(phrase for row in phrases for phrase in row)
        private = vocabulary(match[0] for text in self.raw for match in PRIVATE.finditer(text))
        common = [p for p, count in counts.items() if count >= fewest and private.isdisjoint(p.split())]
        rows = {
            p: np.zeros(len(phrases), dtype=bool)
            for p in sorted(common, key=lambda p: (-counts[p], p))[:most]
        }
        for row, held in enumerate(phrases):
            for phrase in held & rows.keys():
                rows[phrase][row] = True
        return rows
