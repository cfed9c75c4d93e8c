"""Reads CSV and TSV into cells of text, a block at a time. Arrow is the only parser, at any size."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from reportgen import limits
from reportgen.errors import InputError
from reportgen.files import headers

SEPARATORS = ",;\t|"
# Large enough for Arrow's threads to share, and small enough that a file of any size takes little memory.
BLOCK_BYTES = 1 << 24
# Where the header is looked for: room for a title and the names of the widest table allowed.
OPENING_CHARACTERS = 1_000_000
# Room for a few texts of the longest allowed length.
ROW_BYTES = 1 << 23
# The cells of a row that is appended to each block. No real cell is this control character.
_SENTINEL = "\x1f"


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Pass one that holds a single table.")
    return archive.open(names[0])


COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": pa.input_stream,
}


def _decoded(path: Path, encoding: str | None) -> Iterator[str]:
    from bs4.dammit import UnicodeDammit

    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    with COMPRESSIONS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path) as file:
        while block := file.read(BLOCK_BYTES):
            # ASCII reads alike in either encoding, so the first block with anything else settles it.
            if decoder is None and not block.isascii():
                while not block[-1:].isascii() and len(block) < BLOCK_BYTES + 1000 and (more := file.read(2)):
                    block += more  # So as not to end inside a character.
                found = UnicodeDammit(block, user_encodings=["utf-8", "windows-1252"]).original_encoding
                decoder = codecs.getincrementaldecoder(found or "utf-8")()
            yield decoder.decode(block) if decoder else block.decode("ascii")


def _texts(path: Path, encoding: str | None) -> Iterator[str]:
    blocks = _decoded(path, encoding)
    first = next(blocks, "").removeprefix("\ufeff")
    if "\0" in first[:1000]:
        raise InputError(
            f"{path} holds NUL bytes, so it is not text or is UTF-16 with no byte-order mark. Name that with "
            'encoding="utf-16-le" (--encoding).'
        )
    return chain([first], blocks)


def read_text(path: Path, encoding: str | None) -> str:
    parts, size = [], 0
    for text in _texts(path, encoding):
        parts.append(text)
        limits.check(
            f"bytes in {path}", size := size + len(text), limits.TEXT_FILE_BYTES, "Save it as Parquet."
        )
    return "".join(parts)


def read(
    path: Path, named: Sequence[str], encoding: str | None, separator: str | None
) -> tuple[Iterator[pd.DataFrame], str]:
    """The table below the header, in parts, and its separator."""
    texts = _texts(path, encoding)
    first = next(texts)
    while len(first) < OPENING_CHARACTERS and (more := next(texts, None)) is not None:
        first += more
    lines = re.split(r"\r\n?|\n", first[:OPENING_CHARACTERS], maxsplit=headers.SEARCHED_ROWS)[
        : headers.SEARCHED_ROWS
    ]
    grids = {each: _grid(lines, each) for each in separator or SEPARATORS}
    separator, row = headers.find(grids, named, str(path))
    header = grids[separator][row]
    parts = _parts(chain([first], texts), separator, len(header), row + 1, path)
    return (part.to_pandas(types_mapper=pd.ArrowDtype).set_axis(header, axis=1) for part in parts), separator


def _grid(lines: list[str], separator: str) -> list[list[str]]:
    width = min(lines[0].count(separator) + 1, limits.COLUMNS)
    table, ragged_rows = _parsed(_strip_before_quotes("\n".join(lines) + "\n", separator), separator, width)

    def rows_of(part: pa.Table) -> list[list[str]]:
        return [list(row) for row in zip(*part.to_pydict().values(), strict=True)]

    rows = rows_of(table)
    for place, row in sorted(
        pair for places, part in ragged_rows for pair in zip(places, rows_of(part), strict=True)
    ):
        rows.insert(place, row)
    return rows


def _parts(texts: Iterator[str], separator: str, width: int, above: int, path: Path) -> Iterator[pa.Table]:
    """`above` is the number of rows before the first of data."""
    pending, rows_done = "", 0
    for text in chain(texts, [None]):
        pending += "\n" if text is None else text
        end = len(pending) if text is None else _end_of_rows(pending)
        if not end:
            limits.check(f"characters in a line of {path}", len(pending), ROW_BYTES)
            continue
        # The sentinel row is parsed as a row only if no quoted cell is still open.
        block = _strip_before_quotes(pending[:end], separator) + separator.join([_SENTINEL] * width) + "\n"
        table, ragged_rows = _parsed(block, separator, width)
        if not len(table) or table[0][-1].as_py() != _SENTINEL:
            if text is None or len(pending) > 2 * BLOCK_BYTES + ROW_BYTES:
                line = rows_done + len(table) + sum(len(places) for places, _ in ragged_rows)
                raise InputError(f"Cannot read line {line} of {path}: it opens a quote that is never closed.")
            continue
        table = _with_ragged_rows(table, ragged_rows, rows_done, above, separator, path)
        if '"' in block:
            _check_quotes(table, separator, rows_done, path)
        yield table[max(above - rows_done, 0) : len(table) - 1]
        pending, rows_done = pending[end:], rows_done + len(table) - 1


def _end_of_rows(text: str) -> int:
    """The last line's end that is likely to be outside quotes."""
    last = end = (text.rfind("\n") + 1) or (text.rfind("\r", 0, -1) + 1)
    quotes = text.count('"', 0, end) if '"' in text else 0
    while quotes % 2 and last - end < limits.TEXT_CHARACTERS:
        earlier = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
        quotes, end = quotes - text.count('"', earlier, end), earlier
    return end if end and not quotes % 2 and last - end < limits.TEXT_CHARACTERS else last


def _strip_before_quotes(text: str, separator: str) -> str:
    """Without the spaces that people type between a separator and an opening quote."""
    if '"' not in text or not any(f'{separator}{" " * spaces}"' in text for spaces in (1, 2)):
        return text
    mark = re.escape(separator)
    return re.sub(rf'(?<={mark}) +(?="(?:"")*[^"\r\n{mark}])', "", text)


RaggedRows = list[tuple[list[int], pa.Table]]
"""The rows of each other width, with their places among all rows."""


def _parsed(text: str, separator: str, width: int) -> tuple[pa.Table, RaggedRows]:
    ragged: dict[int, list[Any]] = defaultdict(list)

    def keep(row: Any) -> str:
        ragged[row.actual_columns].append(row)
        return "skip"

    def parse(text: str, width: int, handler: Any = None) -> pa.Table:
        names = [str(place) for place in range(width)]
        return csv.read_csv(
            pa.py_buffer(text.encode()),
            # Only a single thread can tell a row's number.
            csv.ReadOptions(column_names=names, block_size=ROW_BYTES, use_threads=handler is None),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    try:
        return parse(text, width), []
    except pa.ArrowInvalid:
        table = parse(text, width, keep)
    return table, [
        ([row.number - 1 for row in rows], parse("".join(row.text + "\n" for row in rows), cells))
        for cells, rows in ragged.items()
    ]


def _with_ragged_rows(
    table: pa.Table, ragged_rows: RaggedRows, before: int, above: int, separator: str, path: Path
) -> pa.Table:
    """Spreadsheets drop empty cells at the end of a row, or add some; and a note has one cell alone."""
    width, parts = table.num_columns, [table]
    for places, part in ragged_rows:
        for column in part.columns[width:]:
            filled = pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()
            if lines := [before + place + 1 for place in np.array(places)[filled] if before + place >= above]:
                raise InputError(
                    f"Cannot read line {lines[0]} of {path}: it has {part.num_columns} cells and the header "
                    f"has {width}; put quotes around any cell that holds {separator!r}."
                )
        blank = [pa.array([""] * len(part))] * (width - part.num_columns)
        parts.append(pa.table([*part.columns[:width], *blank], table.column_names))
    if not ragged_rows:
        return table
    whole, ragged = pa.concat_tables(parts), np.concatenate([places for places, _ in ragged_rows])
    return whole.take(np.argsort(np.concatenate([np.delete(np.arange(len(whole)), ragged), ragged])))


def _check_quotes(table: pa.Table, separator: str, before: int, path: Path) -> None:
    """A file written without quoting can have a text that starts with a quote, which then swallows rows up to
    the next one. Prose has a space after its commas, and hardly any tab."""
    mark, width = f"\\x{{{ord(separator):x}}}", table.num_columns
    row = rf"\n[^{mark}\n]*(?:{mark}[^{mark}\n ][^{mark}\n]*|{mark}){{{min(width, 100) - 1}}}"
    swallowed = rf"{row}\r?\n" if separator == "\t" else rf"(?:{row}){{3}}\r?\n"
    for column in table.columns if 1 < width <= 100 else ():
        has_lines = pc.any(pc.match_substring(column, "\n")).as_py()
        if has_lines and (place := pc.index(pc.match_substring_regex(column, swallowed), True).as_py()) >= 0:
            raise InputError(
                f"Cannot read line {before + place + 1} of {path}: it opens a quote that takes in the rows "
                'below. Save the file with quotes around its texts, and each " inside them doubled.'
            )
