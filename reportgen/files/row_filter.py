"""Tells a table's rows of data from the others that people leave in a file."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.files import headers
from reportgen.files.cells import Numbers
from reportgen.inputs.categories import MISSING_WORDS

_SUMMARY = re.compile(
    r"((grand |gran |sub)?total(s|es)?|sum|suma|media|promedio)( general| de .*| \(.*\))?:?"
    r"|(average|mean|overall|all):?",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"#|```")
# A suspected total is compared with so many rows above it, which show the range and mean of each column.
TAIL_ROWS = 500
# Each part's last rows are held back until it is known whether the file ends there.
HELD_ROWS = 2 * TAIL_ROWS


def texts(row: Any) -> list[str]:
    return ["" if cell is None or cell is pd.NA or cell != cell else str(cell).strip() for cell in row]


def data_rows(
    parts: Iterator[pd.DataFrame], labels: Sequence[str], skip: Callable[[int], None]
) -> Iterator[pd.DataFrame]:
    """Drops blank rows, repeats of the header, a row of units, and totals or notes below the table. `skip` is
    told how many were dropped, not counting the blank ones."""
    held, at_start = None, True
    for part in parts:
        part = _without_blanks_and_headers(part, skip)
        held = part if held is None else pd.concat([held, part], ignore_index=True) if len(part) else held
        if at_start and len(held) > 5:
            at_start = False
            units = _are_units(texts(held.iloc[0]), [texts(row) for _, row in held.iloc[1:6].iterrows()])
            summary = _SUMMARY.fullmatch(next(filter(None, texts(held.iloc[0]))))
            if units or (summary and _is_footer(held.iloc[:TAIL_ROWS].iloc[::-1], labels)):
                held = held.iloc[1:]
                skip(1)
        if len(held) > 2 * HELD_ROWS:
            yield held.iloc[:-HELD_ROWS].reset_index(drop=True)
            held = held.iloc[-HELD_ROWS:]
    assert held is not None
    for _ in range(TAIL_ROWS):
        if len(held) <= 2 or held.shape[1] < 2 or not _is_footer(held.iloc[-TAIL_ROWS:], labels):
            break
        held = held.iloc[:-1]
        skip(1)
    yield held.reset_index(drop=True)


def _without_blanks_and_headers(table: pd.DataFrame, skip: Callable[[int], None]) -> pd.DataFrame:
    candidates, filled = np.arange(len(table)), np.zeros(len(table), dtype=bool)
    for place, name in enumerate(texts(table.columns)):
        if not len(candidates):
            return table
        cells = table.iloc[:, place] if len(candidates) == len(table) else table.iloc[candidates, place]
        cells = cells.str.strip() if isinstance(cells.dtype, pd.ArrowDtype) else pd.Series(texts(cells))
        filled[candidates] |= (cells != "").to_numpy(dtype=bool)
        candidates = candidates[cells.isin(["", name, f"\ufeff{name}"]).to_numpy(dtype=bool)]
    skip(int(filled[candidates].sum()))
    return table.iloc[np.delete(np.arange(len(table)), candidates)] if len(candidates) else table


def _are_units(row: list[str], below: list[list[str]]) -> bool:
    """A row under the header, such as "kg" and "€", with no number where every row below has one."""
    numeric = [all(re.search(r"\d", each[place]) for each in below) for place in range(len(row))]
    units = [
        number and cell not in MISSING_WORDS and not re.search(r"\d", cell)
        for cell, number in zip(row, numeric, strict=True)
        if cell
    ]
    return bool(units) and all(units)


def _is_footer(tail: pd.DataFrame, labels: Sequence[str]) -> bool:
    """Whether the last row is a total or a note. "Total" and "media" can also be classes, so the rest of the
    row must show that it is not data: by gaps, or by numbers out of range or at their columns' means."""
    last = texts(tail.iloc[-1])
    filled = [place for place, text in enumerate(last) if text]
    text = last[filled[0]]
    is_note = len(filled) == 1 and (len(text.split()) > 2 or bool(_COMMENT.match(text)))
    asked = {headers.folded(name) for name in labels}
    places = [place for place, name in enumerate(tail.columns) if headers.folded(name) in asked]
    if not is_note and not _SUMMARY.fullmatch(text):
        if _COMMENT.match(text) and not all(last[place] for place in places):
            return True
        return len(places) == 2 and all(_ends_in_its_sum(texts(tail.iloc[:, place])) for place in places)
    above = [texts(column) for _, column in tail.iloc[:-1].items()]
    if is_note:
        return not any(len(cell.split()) > 2 for cell in above[filled[0]][:-5] or above[filled[0]][:1])
    if text in above[filled[0]][:-5]:
        return False
    at_the_mean = []
    for name, cell, column in zip(tail.columns, last, above, strict=True):
        is_number, values = _numbers([cell]) is not None, _numbers([*column, cell])
        if not cell:
            if all(column) and (headers.folded(name) in asked or len(filled) <= len(last) / 2):
                return True
        elif values is not None and values.notna().sum() > 2:
            others, value = values.iloc[:-1], values.iloc[-1]
            spread = others.max() - others.min()
            if not others.min() - spread <= value <= others.max() + spread or (
                value % 1 and not (others.dropna() % 1).any()
            ):
                return True
            at_the_mean.append(abs(value - others.mean()) <= 0.15 * others.std())
        elif is_number != (_numbers(column[:-5] or column[:1]) is not None):
            return True
    return bool(at_the_mean) and all(at_the_mean) and headers.folded(tail.columns[filled[0]]) not in asked


def _ends_in_its_sum(column: list[str]) -> bool:
    values = _numbers(column)
    if values is None or values.nunique() <= 10:
        return False
    last, others = values.iloc[-1], values.iloc[:-1]
    return bool(np.isclose(last, others.sum(), rtol=1e-4) and abs(last) > others.abs().max())


def _numbers(cells: list[str]) -> pd.Series | None:
    found = Numbers.of(pa.chunked_array([cells], pa.string()))
    return found.read(found.marks[0]) if found and any(cells) else None
