"""Reads numbers and truth values out of text, as people and spreadsheets write them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs.categories import MISSING_WORDS

# What databases and spreadsheets write in place of a value.
MISSING_LABELS = (
    "?",
    "\\N",
    "#DIV/0!",
    "#¡DIV/0!",
    "#VALUE!",
    "#¡VALOR!",
    "#REF!",
    "#¡REF!",
    "#NUM!",
    "#¡NUM!",
)
_MISSING_NUMBERS = (*MISSING_WORDS, *MISSING_LABELS, "None", "-", ".", "n/d", "N/D")
_BOOLEANS = {"true": True, "verdadero": True, "false": False, "falso": False}
_SPACES_AND_CURRENCIES = r"[\s\x{a0}\x{202f}\x{2009}'’]|[€$£¥]|EUR|USD|euros?"
_NUMBER_BY_DECIMAL_MARK = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?$|^[-+]?inf$",
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?%?$|^[-+]?inf$",
}
# Spaces may stand between thousands alone: "600 12 34 56" is a phone number.
_SPACED_DIGITS = r"\d[\s\x{a0}\x{202f}](\d{1,2}(\D|$)|\d{4})"
# Only these cells are normalised, since NFKC would also turn 10² into 102.
_FULL_WIDTH = r"^[\x{ff0b}-\x{ff19}]+$"
# Most columns of text show within so many cells that they hold no numbers or dates, which spares parsing
# the rest.
PREVIEW_ROWS = 500


def all_true(flags: pa.ChunkedArray) -> bool:
    return pc.all(flags).as_py() is not False


def _any_true(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())


def _nulled(text: pa.ChunkedArray, words: Iterable[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, pa.array(["", *words], text.type)), None, text)


def without_missing(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return _nulled(pc.utf8_trim_whitespace(text), MISSING_WORDS)


@dataclass
class Numbers:
    """Cells that are numbers, with each decimal mark that could be meant."""

    text: pa.ChunkedArray
    marks: str
    parsed: pd.Series | None = None

    @classmethod
    def of(cls, raw: pa.ChunkedArray, *, checked: bool = False) -> "Numbers | None":
        """None for cells that are not all numbers, or that hold codes such as 007. `checked` says that
        an earlier pass has ruled out both."""
        if len(raw) > PREVIEW_ROWS:
            if (preview := cls.of(raw[:PREVIEW_ROWS])) is None:
                return None
            if (cast := preview._cast_directly(raw, checked)) is not None:
                return cast
        text = _nulled(pc.utf8_trim_whitespace(raw), _MISSING_NUMBERS)
        if _any_true(wide := pc.match_substring_regex(text, _FULL_WIDTH)):
            text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
        if _any_true(pc.match_substring_regex(text, rf"^0\d+$|^\d{{19,}}$|{_SPACED_DIGITS}")):
            return None
        text = pc.replace_substring(pc.replace_substring_regex(text, _SPACES_AND_CURRENCIES, ""), "−", "-")
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        marks = "".join(
            mark
            for mark, form in _NUMBER_BY_DECIMAL_MARK.items()
            if all_true(pc.match_substring_regex(text, form))
        )
        return cls(text, marks) if marks else None

    def _cast_directly(self, raw: pa.ChunkedArray, checked: bool) -> "Numbers | None":
        """Arrow's fast cast of the long column that these cells begin. None if it would read any cell
        differently from the regular expressions, as it does a code such as 007."""
        if "." not in self.marks or self.ambiguous():
            return None
        text = raw if pc.min(pc.binary_length(raw)).as_py() else _nulled(raw, ())
        try:
            numbers = text.cast(pa.float64() if self.marks == "." else pa.int64())
        except pa.ArrowInvalid:
            return None
        if checked:
            return Numbers(self.text, self.marks, numbers.to_pandas())
        padded = pc.and_not(pc.starts_with(text, "0"), pc.starts_with(text, "0."))
        if _any_true(pc.and_(padded, pc.greater(pc.binary_length(text), 1))):
            return None
        values = numbers.to_pandas()
        usual = (values.abs() < 1e18).sum() == len(values) - numbers.null_count
        return Numbers(self.text, self.marks, values) if usual else None

    def ambiguous(self) -> str | None:
        """A cell that the two marks would read as different numbers."""
        found = self.text.filter(pc.match_substring_regex(self.text, "[.,]")) if len(self.marks) == 2 else []
        return str(found[0]) if len(found) else None

    def read(self, mark: str) -> pd.Series:
        if self.parsed is not None:
            return self.parsed
        text = pc.replace_substring(
            pc.replace_substring(self.text, "," if mark == "." else ".", ""), ",", "."
        )
        text = pc.replace_substring_regex(pc.replace_substring(text, "%", "e-2"), r"^\+", "")
        whole = all_true(pc.match_substring_regex(text, r"^-?\d{1,18}$"))
        return text.cast(pa.int64() if whole else pa.float64()).to_pandas()


def booleans(distinct: list[str]) -> list[bool] | None:
    values = [_BOOLEANS.get(text.strip().casefold()) for text in distinct]
    return None if None in values else [bool(value) for value in values]
