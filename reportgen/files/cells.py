"""Reads numbers, dates and truth values out of text, as people and spreadsheets write them."""

import re
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "#N/D", "<NA>", "NaN", "nan", "NULL", "null")
_NO_NUMBER = (*MISSING_WORDS, "None", "-", "?", "n/d", "N/D", "#DIV/0!", "#¡DIV/0!")
_BOOLEANS = {"true": True, "verdadero": True, "false": False, "falso": False}
_ORNAMENTS = r"[\s\x{a0}\x{202f}\x{2009}'’]|[€$£¥]|EUR|USD|euros?"
_FORMS = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?$|^[-+]?inf$",
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?%?$|^[-+]?inf$",
}
# Spaces may stand between thousands alone: "600 12 34 56" is a phone number.
_SPACED_DIGITS = r"\d[\s\x{a0}\x{202f}](\d{1,2}(\D|$)|\d{4})"
# Only these cells are normalised, since NFKC would also turn 10² into 102.
_FULL_WIDTH = r"^[\x{ff0b}-\x{ff19}]+$"
_DATE = re.compile(
    r"(\d{1,4})([/. -]| de )(\d{1,2}|[^\W\d]{3,10})\.?\2(\d{1,4})"
    r"(?:[ T](\d{1,2}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?))?"
)
_MONTH_FIRST = re.compile(r"^([^\W\d]{3,10})\.? (\d{1,2}),? ")
_MONTHS = {
    name: n
    for names in (
        "ene feb mar abr may jun jul ago sep oct nov dic",
        "jan feb mar apr may jun jul aug sep oct nov dec",
    )
    for n, name in enumerate(names.split(), 1)
}
GLANCE = 500


def _all(flags: pa.ChunkedArray) -> bool:
    return pc.all(flags).as_py() is not False


def _any(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())


def blanked(text: pa.ChunkedArray, words: tuple[str, ...]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, pa.array(["", *words], text.type)), None, text)


@dataclass
class Numbers:
    """A column of numbers, with each decimal mark that could be meant."""

    text: pa.ChunkedArray
    marks: str
    differs: bool = False
    """Whether the two marks would give different numbers."""
    ready: pd.Series | None = None

    @classmethod
    def of(cls, raw: pa.ChunkedArray) -> "Numbers | None":
        """None for a column that is not all numbers, or that holds codes such as 007."""
        if len(raw) > GLANCE and (
            glance := blanked(pc.utf8_trim_whitespace(raw[:GLANCE]), _NO_NUMBER).drop_null()
        ):
            if cls.of(glance) is None:
                return None
            if (plain := cls._plain(raw, glance)) is not None:
                return plain
        text = blanked(pc.utf8_trim_whitespace(raw), _NO_NUMBER)
        if _any(wide := pc.match_substring_regex(text, _FULL_WIDTH)):
            text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
        if text.null_count == len(text) and _any(pc.not_equal(pc.utf8_trim_whitespace(raw), "")):
            return None
        if _any(pc.match_substring_regex(text, rf"^0\d+$|^\d{{19,}}$|{_SPACED_DIGITS}")):
            return None
        text = pc.replace_substring(pc.replace_substring_regex(text, _ORNAMENTS, ""), "−", "-")
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        marks = "".join(mark for mark, form in _FORMS.items() if _all(pc.match_substring_regex(text, form)))
        return (
            cls(text, marks, len(marks) == 2 and _any(pc.match_substring_regex(text, "[.,]")))
            if marks
            else None
        )

    @classmethod
    def _plain(cls, raw: pa.ChunkedArray, glance: pa.ChunkedArray) -> "Numbers | None":
        """The quick way for a long column that a program wrote."""
        seen = cls.of(glance)
        if seen is None or seen.differs or "." not in seen.marks:
            return None
        whole = seen.marks != "."
        text = raw if pc.min(pc.binary_length(raw)).as_py() else blanked(raw, ())
        try:
            numbers = text.cast(pa.int64() if whole else pa.float64())
        except pa.ArrowInvalid:
            return None
        padded = whole and _any(pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1)))
        return None if padded else cls(glance, seen.marks, ready=numbers.to_pandas())

    def read(self, mark: str) -> pd.Series:
        if self.ready is not None:
            return self.ready
        mark = mark if mark in self.marks else self.marks
        text = pc.replace_substring(
            pc.replace_substring(self.text, "," if mark == "." else ".", ""), ",", "."
        )
        text = pc.replace_substring_regex(pc.replace_substring(text, "%", "e-2"), r"^\+", "")
        return text.cast(
            pa.int64() if _all(pc.match_substring_regex(text, r"^-?\d{1,18}$")) else pa.float64()
        ).to_pandas()

    def example(self) -> str:
        return str(self.text.filter(pc.match_substring_regex(self.text, "[.,]"))[0])


def decimal_mark(columns: dict[str, Numbers], given: str | None, separator: str | None) -> str:
    """What the file's other numbers show settles a column such as 1.234 that reads both ways."""
    shown = {numbers.marks for numbers in columns.values() if len(numbers.marks) == 1}
    if given or len(shown) == 1:
        return given or shown.pop()
    for name, numbers in columns.items():
        if numbers.differs and not (separator in (",", "|") and "," not in numbers.example()):
            raise InputError(
                f"In the column {name!r}, {numbers.example()} could be thousands or decimals, and "
                "nothing in the "
                "file says which. Name the decimal mark with --decimal , or --decimal ."
            )
    return "."


def booleans(distinct: list[str]) -> list[bool] | None:
    values = [_BOOLEANS.get(text.strip().casefold()) for text in distinct]
    return None if None in values else [bool(value) for value in values]


def iso_dates(name: str, distinct: list[str], order: str | None, usual: str | None) -> list[str] | None:
    """The texts as ISO dates, or None if they are no dates. `usual` is the order that the file's style
    implies."""
    parts = []
    for text in distinct:
        if (match := _DATE.fullmatch(_MONTH_FIRST.sub(r"\2 \1 ", text.strip()))) is None:
            return None
        first, mark, second, third, time = match.groups()
        month = int(second) if second.isdigit() else _MONTHS.get(second[:3].casefold())
        # 1.2.10 is a version.
        if (
            month is None
            or (mark == " " and second.isdigit())
            or (len(first) != 4 and len(third) not in ((4,) if mark == "." else (2, 4)))
        ):
            return None
        parts.append((first, month, third, time, not second.isdigit()))

    def read(way: str) -> list[str] | None:
        dates = []
        for first, second, third, time, named_month in parts:
            year, month, day = (first, second, third) if len(first) == 4 else (third, second, first)
            if len(first) != 4 and way == "mdy" and not named_month:
                month, day = int(first), str(second)
            century = "" if len(year) == 4 else "19" if int(year) > 68 else "20"
            dates.append(f"{century}{year}-{month:02}-{int(day):02} {time or ''}".strip())
        moments = pd.to_datetime(pd.Series(dates), errors="coerce", format="mixed", yearfirst=True)
        valid = moments.notna().all() and all(int(date[5:7]) <= 12 for date in dates)
        return [str(moment).removesuffix(" 00:00:00") for moment in moments] if valid else None

    readings = {way: dates for way in ([order] if order else ["dmy", "mdy"]) if (dates := read(way))}
    if len(readings) < 2 or readings["dmy"] == readings["mdy"] or usual:
        return readings.get(usual or "") or next(iter(readings.values()), None)
    example = next(text for text, a, b in zip(distinct, *readings.values(), strict=True) if a != b)
    raise InputError(
        f"In the column {name!r}, {example} could be day first or month first. Say which with --dates "
        "dmy or --dates mdy."
    )
