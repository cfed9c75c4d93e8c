"""A language: its catalogue of whole sentences, and its way of writing numbers, dates and lists."""

import math
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache, lru_cache
from importlib.resources import files
from string import Formatter
from typing import Any

from babel import Locale
from babel.dates import format_date
from babel.numbers import format_decimal

from reportgen.errors import unknown

_LOCALES = files("reportgen.render") / "locales"
# Control characters, and the marks that reverse the direction of the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
NO_BREAK = "\u00a0"
# Beyond these a number is written with an exponent.
MOST_DECIMALS = 9
# A score this near to 0 or 1 would round to it at three decimals.
EXTREME = 0.001
_PLAIN_FRACTIONS = [*((1, whole) for whole in range(3, 10)), (2, 3), (3, 4), *((k, 10) for k in range(1, 10))]


def available() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _LOCALES.iterdir())


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


@cache
def catalogue(code: str) -> dict[str, str]:
    def flat(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    if code not in available():
        raise unknown("language", code, available())
    return dict(flat(tomllib.loads((_LOCALES / f"{code}.toml").read_text(encoding="utf-8")), ""))


class Language(Formatter):
    """In a sentence, `{x:score}`, `{x:percent}`, `{x:number}` and `{x:quoted}` call those methods,
    and `{n:row|rows}` writes a count with its noun."""

    def __init__(self, code: str) -> None:
        self.code, self.sentences = code, catalogue(code)
        self.locale = Locale.parse(code)
        self.decimal = lru_cache(maxsize=None)(self._decimal)

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.vformat(self.sentences[key], (), values)

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            one, other = format_spec.split("|")
            return f"{self.number(value)} {one if self.locale.plural_form(value) == 'one' else other}"
        write: Callable[[Any], str] = getattr(self, format_spec) if format_spec else str
        return write(value)

    def _decimal(self, value: float, decimals: int, fixed: bool = True) -> str:
        if abs(value) >= 1e15 or 0 < abs(value) < 10**-MOST_DECIMALS:
            return format_decimal(value, "0.###E0", self.locale).replace("-", "−")
        pattern = "#,##0" + ("." + ("0" if fixed else "#") * decimals if decimals else "")
        return format_decimal(round(value, decimals) + 0, pattern, self.locale).replace("-", "−")

    def score(self, value: float, apart_from: Iterable[float] = (), decimals: int = 3) -> str:
        """With more decimals where rounding would show a false 0, 1 or threshold."""
        for mark in (0, 1, *apart_from):
            while decimals < MOST_DECIMALS and _blurs(value, mark, decimals):
                decimals += 1
        return self.decimal(round(value, decimals) + 0.0, decimals)

    def chance(self, value: float) -> str:
        """One row's score, which may be nearer to 0 or 1 than is worth writing out."""
        if 0 < min(value, 1 - value) < EXTREME:
            return ("<" if value < 0.5 else ">") + NO_BREAK + self.score(abs(round(value) - EXTREME))
        return self.score(value)

    def number(self, value: float, apart_from: Iterable[float] = (), digits: int = 4) -> str:
        """A quantity of any size, to a few significant digits."""
        decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
        for mark in apart_from:
            while decimals < MOST_DECIMALS and _blurs(value, mark, decimals):
                decimals += 1
        return self.decimal(value + 0, min(decimals, 20), False)

    def exact(self, value: float) -> str:
        """A number that somebody chose, or a cut point: every digit of it."""
        return self.number(value, digits=12)

    def signed(self, value: float, digits: int = 3) -> str:
        return plus(value) + self.number(value, digits=digits)

    def percent(self, share: float) -> str:
        decimals = 0 if 0.1 <= abs(share) <= 0.99 or share in (0, 1) else 1
        while decimals < MOST_DECIMALS and (
            _blurs(100 * share, 0, decimals) or _blurs(100 * share, 100, decimals)
        ):
            decimals += 1
        return self("format.percent", number=self.decimal(100 * share, decimals))

    def ratio(self, share: float) -> str:
        """In plain terms: "more than 9 of every 10"."""
        if share < 0.095:
            part, whole = 1, round(1 / share) if share else 1
            whole = round(whole, 2 - len(str(whole)))
            near = abs(share * whole - 1) <= 0.05
        else:
            fractions = [(min(round(100 * share), 99), 100)] if share > 0.95 else _PLAIN_FRACTIONS
            part, whole = min(fractions, key=lambda pair: round(abs(pair[0] / pair[1] - share), 9))
            near = abs(share - part / whole) <= 0.005
        key = "just" if near else "over" if share > part / whole else "under"
        return self(f"format.ratio.{key}", part=part, whole=whole)

    def date(self, iso: str) -> str:
        return format_date(date.fromisoformat(iso), "long", self.locale)

    def quoted(self, text: str) -> str:
        return self("format.quoted", text=text)

    def listing(self, items: Iterable[str], last: str = "and") -> str:
        *first, final = items
        # Some languages change the conjunction before certain sounds: "edad e ingresos".
        sound = self.sentences.get(f"euphony.{last}.before")
        key = f"euphony.{last}.form" if sound and re.match(sound, final) else f"format.{last}"
        return self(key, first=", ".join(first), last=final) if first else final

    def capital(self, text: str) -> str:
        return text[:1].upper() + text[1:]


def plus(value: float | None) -> str:
    """The sign that a change shows when it is upwards."""
    return "+" if value and value > 0 else ""


def _blurs(value: float, mark: float, decimals: int) -> bool:
    """Whether rounding puts the value on the mark, or on its other side."""
    return abs(value - mark) > 1e-12 and (round(value, decimals) - mark) * (value - mark) <= 0
