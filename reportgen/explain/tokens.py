"""Splits a text into the words that can be removed from it."""

import re
from dataclasses import dataclass

import numpy as np

from reportgen.inputs.identifiers import PRIVATE
from reportgen.results.explanation import OTHER_WORDS

# Each distinct word costs one prediction in every permutation, so later ones are removed together.
MOST_WORDS = 150
# A word with its accents; an emoji with its modifiers; a flag; a run of one punctuation mark.
_TOKEN = re.compile(
    r"[\w\u0300-\u036f]+(?:['’]\w+)*|[\U0001f1e6-\U0001f1ff]{2}"
    r"|(\S)(?:\1|[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d\S)*"
)


@dataclass(frozen=True)
class Tokens:
    pieces: list[str]
    """They join up to the text again."""
    word_index: list[int]
    """Each piece's position in `words`; -1 for the space between words."""
    words: list[str]

    @classmethod
    def of(cls, text: str) -> "Tokens":
        matches: list[re.Match[str]] = []
        start = 0
        for private in PRIVATE.finditer(text):  # A link or a phone number is one word.
            matches += [*_TOKEN.finditer(text, start, private.start()), private]
            start = private.end()
        pieces, word_index, done = [], [], 0
        words: dict[str, int] = {}
        for match in (*matches, *_TOKEN.finditer(text, start)):
            word = match[0].lower()
            word = word if word in words or len(words) < MOST_WORDS else OTHER_WORDS
            pieces += [text[done : match.start()], match[0]]
            word_index += [-1, words.setdefault(word, len(words))]
            done = match.end()
        return cls([*pieces, text[done:]], [*word_index, -1], list(words))

    def masked(self, masks: np.ndarray) -> list[str]:
        """One text for each mask over `words`."""
        kept = np.column_stack([masks, np.ones(len(masks), dtype=bool)])[:, self.word_index]
        # A space in a word's place keeps its neighbours from fusing into a new word.
        texts = np.where(kept, np.array(self.pieces, dtype=object), " ").tolist()
        return [
            "".join(text) if has_words or not self.words else ""
            for text, has_words in zip(texts, np.ravel(masks.any(axis=1)), strict=True)
        ]
