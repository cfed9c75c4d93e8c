"""Finds a table's header by the columns that the user named, and matches names however they are spelled."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from reportgen.errors import InputError, listed, unknown

# Titles and notes above a header take a few lines, never so many.
SEARCHED_ROWS = 100
_ACCENTS = re.compile("[\u0300-\u036f]")


def folded(name: Any) -> str:
    letters = unicodedata.normalize("NFKD", str(name).replace("_", " ").replace("\ufeff", "")).casefold()
    return " ".join(_ACCENTS.sub("", letters).split())


def find(grids: Mapping[str, Sequence[Sequence[Any]]], named: Sequence[str], file: str) -> tuple[str, int]:
    """Of several ways to read a file (separators, or sheets), the one with the named columns in a row, and
    that row's number."""
    wanted = {folded(name) for name in named}

    def matches(row: Sequence[Any]) -> tuple[int, int]:
        names = {folded(cell) for cell in row if cell is not None} - {""}
        return len(wanted & names), len(names)

    candidates = [(matches(row), way, place) for way, grid in grids.items() for place, row in enumerate(grid)]
    if not any(filled for (_, filled), _, _ in candidates):
        raise InputError(f"{file} is empty.")
    if not any(found for (found, _), _, _ in candidates):
        # No row has any: take the first full one, so that the error can suggest the nearest name.
        widest = max(filled for (_, filled), _, _ in candidates)
        candidates = [candidate for candidate in candidates if candidate[0][1] > widest / 2]
        return min(candidates, key=lambda candidate: candidate[2])[1:]
    return max(
        candidates,
        key=lambda candidate: (candidate[0][0], candidate[0][1] > 1, -candidate[2], candidate[0][1]),
    )[1:]


def match(name: str, columns: Iterable[str]) -> str | None:
    columns = list(columns)
    matches = [name] if name in columns else [column for column in columns if folded(column) == folded(name)]
    if len(matches) > 1:
        raise InputError(f"The column {name!r} could be any of {listed(matches)}. Spell it exactly.")
    return matches[0] if matches else None


def require(name: str, columns: Iterable[str], file: str) -> str:
    columns = list(columns)
    found = match(name, columns)
    if found is None:
        raise InputError(f"In {file}: {unknown('column', name, columns)}")
    return found


def as_asked(names: list[str], required: Sequence[str], wanted: Sequence[str], file: str) -> list[str]:
    """The columns, each under the name by which the user or the model asks for it."""
    asked = {require(name, names, file): name for name in required}
    spare = set(names) - set(wanted)
    for name in set(wanted) - set(names):
        if (found := match(name, spare)) is not None:
            asked.setdefault(found, name)
    return [asked.get(name, name) for name in names]
