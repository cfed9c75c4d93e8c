"""Reads numbers and truth values out of text, as people and spreadsheets write them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs.categories import MISSING_WORDS

NO_LABEL = ("?", "\\N", "#DIV/0!", "#¡DIV/0!", "#VALUE!", "#¡VALOR!", "#REF!", "#¡REF!", "#NUM!", "#¡NUM!")
_NO_NUMBER = (*MISSING_WORDS, *NO_LABEL, "None", "-", ".", "n/d", "N/D")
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
GLANCE = 500


def every(flags: pa.ChunkedArray) -> bool:
    return pc.all(flags).as_py() is not False


def _any(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())


def blanked(text: pa.ChunkedArray, words: Iterable[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, pa.array(["", *words], text.type)), None, text)


def present(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return blanked(pc.utf8_trim_whitespace(text), MISSING_WORDS)


@dataclass
class Numbers:
    """Cells that are numbers, with each decimal mark that could be meant."""

    text: pa.ChunkedArray
    marks: str
    ready: pd.Series | None = None

    @classmethod
    def of(cls, raw: pa.ChunkedArray, *, checked: bool = False) -> "Numbers | None":
        """None for cells that are not all numbers, or that hold codes such as 007. `checked` ones are
        neither."""
        if len(raw) > GLANCE:
            if (glance := cls.of(raw[:GLANCE])) is None:
                return None
            if (plain := glance._and_the_rest(raw, checked)) is not None:
                return plain
        text = blanked(pc.utf8_trim_whitespace(raw), _NO_NUMBER)
        if _any(wide := pc.match_substring_regex(text, _FULL_WIDTH)):
            text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
        if _any(pc.match_substring_regex(text, rf"^0\d+$|^\d{{19,}}$|{_SPACED_DIGITS}")):
            return None
        text = pc.replace_substring(pc.replace_substring_regex(text, _ORNAMENTS, ""), "−", "-")
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        marks = "".join(mark for mark, form in _FORMS.items() if every(pc.match_substring_regex(text, form)))
        return cls(text, marks) if marks else None

    def _and_the_rest(self, raw: pa.ChunkedArray, checked: bool) -> "Numbers | None":
        """The quick way for a long column that a program wrote, whose first cells these are. It gives up on
        any cell that Arrow would read otherwise than the slow way does."""
        if "." not in self.marks or self.ambiguous():
            return None
        text = raw if pc.min(pc.binary_length(raw)).as_py() else blanked(raw, ())
        try:
            numbers = text.cast(pa.float64() if self.marks == "." else pa.int64())
        except pa.ArrowInvalid:
            return None
        if checked:
            return Numbers(self.text, self.marks, numbers.to_pandas())
        padded = pc.and_not(pc.starts_with(text, "0"), pc.starts_with(text, "0."))
        if _any(pc.and_(padded, pc.greater(pc.binary_length(text), 1))):
            return None
        values = numbers.to_pandas()
        usual = (values.abs() < 1e18).sum() == len(values) - numbers.null_count
        return Numbers(self.text, self.marks, values) if usual else None

    def ambiguous(self) -> str | None:
        """A cell that the two marks would read as different numbers."""
        found = self.text.filter(pc.match_substring_regex(self.text, "[.,]")) if len(self.marks) == 2 else []
        return str(found[0]) if len(found) else None

    def read(self, mark: str) -> pd.Series:
        if self.ready is not None:
            return self.ready
        text = pc.replace_substring(
            pc.replace_substring(self.text, "," if mark == "." else ".", ""), ",", "."
        )
        text = pc.replace_substring_regex(pc.replace_substring(text, "%", "e-2"), r"^\+", "")
        whole = every(pc.match_substring_regex(text, r"^-?\d{1,18}$"))
        return text.cast(pa.int64() if whole else pa.float64()).to_pandas()


def booleans(distinct: list[str]) -> list[bool] | None:
    values = [_BOOLEANS.get(text.strip().casefold()) for text in distinct]
    return None if None in values else [bool(value) for value in values]
