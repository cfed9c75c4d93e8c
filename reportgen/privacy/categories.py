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
    r"""\b((?:19|20)\d\d)[-/.]\d\d?[-/.]\d\d?(?!\d)
      | \b\d\d?(?:[-/.]\d\d?[-/.]|(?:[-/. ]|\ de\ )[^\W\d]{3,10}(?:[-/. ]|\ de\ ))((?:19|20)?\d\d)\b""",
    re.VERBOSE,
)
_TIME = re.compile(r"\d\d?:\d\d(:[\d.]+)?([-+]\d\d:?\d\d)?")
# A number that opens or closes the value, or its first part, and is no year.
_HOUSE_NUMBER = re.compile(r"^(?!(?:19|20)\d\d )(\d{1,5}) |[ #](?!(?:19|20)\d\d\b)(\d{1,5})(?:$|,)")
# The commonest values, which say what kind of column it is.
VOTING = 100
# The gate counts up to 200,000 rows, so no more values than this can be shared by ten of them.
COUNTED_VALUES = 20_000
# Dates that span more years than this, or come before that year, may be birthdays.
RECENT_YEARS, FIRST_RECENT_YEAR = 3, 2000
# A whole number from here up may be a key.
LONG_NUMBER = 10**6


class CategoryColumn:
    def __init__(self, column: pd.Series, *, personal: bool) -> None:
        """`personal` is for a column that is already known to hold identifiers."""
        codes, distinct = pd.factorize(column)
        rows = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
        commonest = np.argsort(-rows, kind="stable")[:COUNTED_VALUES]
        self.rows = dict(zip(map(plain, distinct[commonest].tolist()), rows[commonest].tolist(), strict=True))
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
            return (shared or abs(value) < 100) and (
                abs(value) < LONG_NUMBER or value == float(f"{value:.3g}")
            )
        if _DATE.search(value):
            rest = _TIME.sub("", _DATE.sub("", value))
            personal = PRIVATE.search(rest) or re.search(r"\d", rest) or _is_full_name(rest)
            return shared and self._dates_are_recent and not personal
        if _is_key(value) or _is_address(value) or self._holds_addresses or self._holds_people:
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
    def _dates_are_recent(self) -> bool:
        dates = (_DATE.search(value) for value in self.rows if isinstance(value, str))
        years = [int(found[1] or found[2]) for found in dates if found]
        old = any(100 <= year < FIRST_RECENT_YEAR or 40 <= year < 100 for year in years)
        return not old and max(years, default=0) - min(years, default=0) <= RECENT_YEARS

    @cached_property
    def _commonest(self) -> list[str]:
        return [value.strip() for value in list(self.rows)[:VOTING] if isinstance(value, str)]

    @cached_property
    def _holds_addresses(self) -> bool:
        """No list has every kind of street. House numbers differ from sizes and terms in not being round."""
        by_street = {
            tuple(_WORD.findall(value)): int(match[1] or match[2])
            for value in self._commonest
            if (match := _HOUSE_NUMBER.search(value))
        }
        numbers = [
            number
            for words, number in by_street.items()
            if len(words) > 1 or any(map(lexicon.is_word, words))
        ]
        uneven = sum(
            number > 31 and number % 10 != 0 and number % 25 != 0 and number & (number - 1) != 0
            for number in numbers
        )
        by_number = (
            len(numbers) >= 0.6 * len(self._commonest) and uneven >= len(numbers) / 3 and len(numbers) > 1
        )
        return by_number or sum(map(_is_address, self._commonest)) >= 0.4 * len(self._commonest)

    @cached_property
    def _holds_people(self) -> bool:
        """One word may be a surname or a colour, and one name may be on no list. A whole column tells."""
        values = self._commonest
        others = [_words(value) for value in values if not lexicon.is_public_name(value)]
        named = [words for words in others if words and any(map(lexicon.is_name, words))]
        if len(named) < 0.2 * len(values) or not named:
            return False
        full = sum(map(_is_full_name, values))
        alike = sum(len(words) > 1 for words in named)
        if full >= 0.4 * len(values) or (full and alike >= 0.6 * len(values)):
            return True
        lone = [words[0] for words in named if len(words) == 1 and not lexicon.is_usual_category(words[0])]
        if len(lone) < 0.2 * len(values):
            return False
        # Those that are no names, by the lists, and no words either.
        unknown = sum(
            not any(map(lexicon.is_name, words)) and not all(map(lexicon.is_word, words)) for words in others
        )
        only_names = sum(not lexicon.is_word(word) for word in lone)
        if only_names >= 0.1 * len(values):
            return len(named) + unknown >= 0.5 * len(values)
        return len(lone) >= max(2, 0.5 * len(values)) and len(lone) + unknown >= 0.65 * len(values)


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
    if not (leads or " " in value.strip()):
        return False
    strange = [word for word in words if not lexicon.is_word(word)]
    return bool(strange) and (leads or {words[0], words[-1]} <= {*strange, *names})
