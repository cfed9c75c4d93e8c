"""Which of a column's categories may be shown."""

import re
from functools import cache, cached_property

import numpy as np
import pandas as pd

from reportgen.inputs.identifiers import PRIVATE
from reportgen.inputs.labels import plain
from reportgen.privacy import lexicon
from reportgen.privacy.lexicon import ANY_STOP_WORD, PARTICLES, STREET_FIRST, STREET_LAST
from reportgen.results.base import FEWEST_SHARING, Label, stand_in

_WORD = re.compile(r"[^\W\d_]+")
_AMOUNT = r"[-+$€]?[\d.,]+(e[-+]?\d+)?[k€%]?"
_RANGE = re.compile(rf"[(\[ ]*{_AMOUNT}(\s?–\s?|,\s| to | a | - ){_AMOUNT}[)\]]?")
_ROUND_RANGE = re.compile(r"\d{1,3}([.,]?\d00)*-\d{1,3}([.,]?\d00)*")
_DATE = re.compile(
    r"\b((?:19|20)\d\d)[-/.]\d\d?[-/.]\d\d?\b|\b\d\d?(?:[-/. ]| de )\w{1,10}(?:[-/. ]| de )((?:19|20)?\d\d)\b"
)
# The commonest values, which say what kind of column it is.
VOTING = 100
# Dates that span more years than this may be birthdays.
RECENT_YEARS = 3
# A whole number from here up may be a key.
LONG_NUMBER = 10**6


class CategoryColumn:
    def __init__(self, column: pd.Series, *, personal: bool) -> None:
        """`personal` is for a column that is already known to hold identifiers."""
        codes, distinct = pd.factorize(column)
        rows = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
        levels = distinct.tolist()
        self.rows = {plain(levels[code]): int(rows[code]) for code in np.argsort(-rows, kind="stable")}
        self.places = {value: place for place, value in enumerate(self.rows, 1)}
        self.known_as_personal = personal
        self.is_safe = cache(self._is_safe)

    def shown(self, value: Label, rows: int = 0, *, only_if_shared: bool = False) -> Label:
        """The value or its stand-in. `rows` share it, where that is known from more than this column."""
        if value is None or isinstance(value, bool):
            return value
        shared = max(rows, self.rows.get(value, 0)) >= FEWEST_SHARING
        if (shared or not only_if_shared) and self.is_safe(value, shared):
            return value
        return stand_in(self.places.setdefault(value, len(self.places) + 1))

    def _is_safe(self, value: Label, shared: bool) -> bool:
        if isinstance(value, str) and (_RANGE.fullmatch(value) or _ROUND_RANGE.fullmatch(value)):
            return not re.search(r"\d{7}", re.sub(r"0+\b|\.\d+", "", value))
        if self.known_as_personal:
            return False
        if not isinstance(value, str):
            assert value is not None
            return (shared or abs(value) < 100) and (abs(value) < LONG_NUMBER or value % 1000 == 0)
        if _DATE.search(value):
            rest = _DATE.sub("", value)
            personal = PRIVATE.search(rest) or _is_address(rest) or _is_full_name(rest)
            return shared and self._years <= RECENT_YEARS and not personal
        if _is_key(value) or _is_address(value) or self._holds_people:
            return False
        if lexicon.is_public_name(value.strip()):
            return True
        if _is_full_name(value):
            return False
        words = _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", value))
        return shared or (
            not re.search(r"\d{3}", value)
            and all(len(word) == 1 or lexicon.is_word(word) for word in words)
            and not (len(words) == 1 and lexicon.is_name(words[0]))
        )

    @cached_property
    def _years(self) -> int:
        dates = (_DATE.search(value) for value in self.rows if isinstance(value, str))
        years = [int(found[1] or found[2]) for found in dates if found]
        return max(years) - min(years) if years else 0

    @cached_property
    def _holds_people(self) -> bool:
        """One word may be a surname or a colour, and one name may be on no list. A whole column tells."""
        values = [value.strip() for value in list(self.rows)[:VOTING] if isinstance(value, str)]
        others = [_words(value) for value in values if not lexicon.is_public_name(value)]
        named = [words for words in others if words and any(map(lexicon.is_name, words))]
        if len(named) < 0.2 * len(values) or not named:
            return False
        if sum(_is_address(value) or _is_full_name(value) for value in values) >= 0.4 * len(values):
            return True
        lone = [words[0] for words in named if len(words) == 1]
        given = sum(map(lexicon.is_given_name, lone))
        if given >= max(3, 0.6 * len(values)):
            return True
        if len(lone) < 0.2 * len(values):
            return False
        strange = [words for words in others if words and not all(map(lexicon.is_word, words))]
        only_names = sum(not lexicon.is_word(word) for word in lone)
        return only_names >= 0.1 * len(values) and len(named) + len(strange) - only_names >= 0.5 * len(values)


def _words(value: str) -> list[str]:
    return [word for word in _WORD.findall(value) if word.lower() not in PARTICLES and len(word) > 1]


def _is_key(value: str) -> bool:
    return (
        bool(PRIVATE.search(value))
        or len(re.findall(r"\d", re.sub(r"\d{1,4} (-|–|to|a) \d{1,5}\b|000\b|\b(19|20)\d\d\b", "", value)))
        >= 6
    )


def _is_address(value: str) -> bool:
    words = [word.lower() for word in _WORD.findall(value)]
    if not words or not re.search(r"\d", value):
        return False
    named_street = (
        len(words) > 1
        and re.match(r"\s*\d+ ", value)
        and lexicon.is_name(words[0])
        and value.split()[1].istitle()
    )
    return bool(
        (len(words) > 1 and (words[0] in STREET_FIRST or STREET_LAST & set(words[1:]))) or named_street
    )


def _is_full_name(value: str) -> bool:
    words = _words(value)
    if (
        not 2 <= len(words) <= 6
        or lexicon.is_public_name(value)
        or any(word.lower() in ANY_STOP_WORD for word in words)
    ):
        return False
    names = [word for word in words if lexicon.is_name(word)]
    if words[0].lower() in lexicon.TITLES:
        return True
    capitals = all(word[0].isupper() for word in words) and " " in value.strip()
    if not names:
        # Two unknown words with capitals are as likely a person as a brand.
        return capitals and all(
            word.istitle() and len(word) > 3 and not lexicon.is_word(word) for word in words
        )
    leads = lexicon.is_given_name(words[0]) or ("," in value and lexicon.is_given_name(words[-1]))
    if leads and len(names) >= 2:
        return True
    strange = [word for word in words if not lexicon.is_word(word)]
    return bool(strange) and (
        leads or (capitals and words[0] in (*strange, *names) and words[-1] in (*strange, *names))
    )
