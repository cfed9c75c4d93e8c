"""Reads dates out of text: day first, month first or year first, with the month as a number or a name."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.files.cells import PREVIEW_ROWS, all_true, without_missing

ORDERS = ("dmy", "mdy")
_ISO = r"^[1-9]\d{3}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?$"
_SEPARATOR = r"[/. -]| de "
_DATE = (
    rf"^(?P<first>\d{{1,4}})(?P<mark>{_SEPARATOR})(?:(?P<second>\d{{1,2}})|(?P<month>\pL{{3}})\pL{{0,7}})\.?"
    rf"(?P<again>{_SEPARATOR})(?P<third>\d{{1,4}})"
    r"(?:[ T](?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<seconds>\d\d))?(?: ?(?P<am_pm>[AaPp])[Mm])?)?$"
)
_SPANISH = "ene feb mar abr may jun jul ago sep oct nov dic"
_ENGLISH = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = pa.array(f"{_SPANISH} {_ENGLISH}".split())


@dataclass
class Dates:
    coded: pa.DictionaryArray
    timestamps: dict[str, np.ndarray]
    """Of each distinct cell, for each order in which all of them are dates."""

    @classmethod
    def of(cls, raw: pa.ChunkedArray) -> "Dates":
        if len(raw) > PREVIEW_ROWS and not (preview := cls.of(raw[:PREVIEW_ROWS])).timestamps:
            return preview
        coded = without_missing(raw).combine_chunks().dictionary_encode()
        return cls(coded, _timestamps_by_order(pa.chunked_array([coded.dictionary])))

    def ambiguous(self) -> str | None:
        """A cell that the two orders would read as different dates."""
        if len(self.timestamps) < 2:
            return None
        differing = np.flatnonzero(self.timestamps["dmy"] != self.timestamps["mdy"])
        return str(self.coded.dictionary[differing[0]]) if len(differing) else None

    def read(self, order: str) -> pa.Array:
        """As ISO dates."""
        texts = pc.replace_substring(pa.array(self.timestamps[order]).cast(pa.string()), " 00:00:00", "")
        return texts.take(self.coded.indices)


def _timestamps_by_order(cells: pa.ChunkedArray) -> dict[str, np.ndarray]:
    if all_true(pc.match_substring_regex(cells, _ISO)):
        with suppress(pa.ArrowInvalid):  # Arrow's own parser is ten times faster.
            return dict.fromkeys(ORDERS, cells.cast(pa.timestamp("s")).to_numpy())
    found = pc.extract_regex(
        pc.replace_substring_regex(cells, r"^(\pL{3,10})\.? (\d{1,2}),? ", r"\2 \1 "), _DATE
    )
    if found.null_count:
        return {}

    def part(name: str) -> pa.ChunkedArray:
        return pc.utf8_lower(pc.struct_field(found, name))

    def number(name: str) -> np.ndarray:
        return pc.utf8_lpad(part(name), 1, "0").cast(pa.int64()).to_numpy()

    def digits(name: str) -> np.ndarray:
        return pc.utf8_length(part(name)).to_numpy()

    def equals(name: str, other: str | pa.ChunkedArray) -> np.ndarray:
        return pc.equal(part(name), other).to_numpy()

    first, third, year_first, named = (
        number("first"),
        number("third"),
        digits("first") == 4,
        digits("month") > 0,
    )
    second = np.where(named, pc.index_in(part("month"), _MONTHS).fill_null(-1).to_numpy(), number("second"))
    second = np.where(named & (second >= 0), second % 12 + 1, second)
    # 1.2.10 is a version, and 1 2 10 is three numbers.
    has_year = year_first | (digits("third") == 4) | ((digits("third") == 2) & ~equals("mark", "."))
    hour, minute, seconds = number("hour"), number("minute"), number("seconds")
    hour = np.where(digits("am_pm") > 0, hour % 12 + np.where(equals("am_pm", "p"), 12, 0), hour)
    well_formed = has_year & equals("mark", part("again")) & (named | ~equals("mark", " "))
    if not (well_formed & (hour < 24) & (minute < 60) & (seconds < 60)).all():
        return {}
    century = np.where(third > 68, 1900, 2000)  # As POSIX reads a year of two digits.
    year = np.where(year_first, first, np.where(digits("third") == 2, century + third, third))

    result = {}
    for order in ORDERS:
        swapped = ~year_first & ~named & (order == "mdy")
        month, day = (
            np.where(swapped, first, second),
            np.where(year_first, third, np.where(swapped, second, first)),
        )
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        if ((year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)).all():
            result[order] = days + (3600 * hour + 60 * minute + seconds).astype("timedelta64[s]")
    return result
