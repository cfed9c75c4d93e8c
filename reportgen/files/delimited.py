"""Reads CSV and TSV into cells of text."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from reportgen import limits
from reportgen.errors import InputError
from reportgen.files import headers

SEPARATORS = ",;\t|"
OPENING_CHARACTERS = 1_000_000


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


def read_text(path: Path, encoding: str | None) -> str:
    from bs4.dammit import UnicodeDammit

    unpacked = io.BytesIO()
    with COMPRESSIONS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path) as file:
        while unpacked.write(file.read(1 << 22)):
            limits.check(f"bytes in {path}", unpacked.tell(), limits.TEXT_FILE_BYTES, "Save it as Parquet.")
    content = unpacked.getvalue()
    if encoding:
        return content.decode(encoding).removeprefix("\ufeff")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:1000]:
        raise InputError(
            f"{path} is not text, or is UTF-16 with no byte-order mark. Name it with --encoding utf-16-le."
        )
    return text


def read(
    path: Path, named: Sequence[str], encoding: str | None, separator: str | None
) -> tuple[pd.DataFrame, str]:
    """The table below the header, and its separator."""
    text = read_text(path, encoding)
    opening = text[:OPENING_CHARACTERS]
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.TEXT_CHARACTERS))
    grids = {
        each: list(islice(_reader(io.StringIO(opening, newline=""), each), headers.SEARCHED_ROWS))
        for each in separator or SEPARATORS
    }
    separator, row = headers.find(grids, named, str(path))
    lines = io.StringIO(opening, newline="")
    header = list(islice(_reader(lines, separator), row + 1))[-1]
    text = text[lines.tell() :]
    try:
        cells = _rectangle(text, separator, len(header))
    except pa.ArrowInvalid:
        cells = _ragged(text, separator, len(header), path, opening.count("\n", 0, lines.tell()))
    return cells.set_axis(header, axis=1), separator


def _reader(lines: io.StringIO, separator: str, strict: bool = False) -> Any:
    return csv.reader(iter(lines.readline, ""), delimiter=separator, skipinitialspace=True, strict=strict)


def _rectangle(body: str, separator: str, width: int) -> pd.DataFrame:
    """Arrow's parser is many times faster, and takes only rows of one width with tidy quotes."""
    quoted = '"' in body
    if quoted and (f'{separator} "' in body or body.count('"') % 2):
        raise pa.ArrowInvalid
    names = [str(place) for place in range(width)]
    table = arrow_csv.read_csv(
        pa.py_buffer(body.encode()),
        arrow_csv.ReadOptions(column_names=names, block_size=1 << 22),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def _ragged(body: str, separator: str, width: int, path: Path, lines_above: int) -> pd.DataFrame:
    rows, reader = [], _reader(io.StringIO(body, newline=""), separator, strict=bool(body.count('"') % 2))
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise csv.Error(
                    f"it has {len(row)} cells and the header has {width}; put quotes around any cell "
                    f"that holds {separator!r}"
                )
            # Spreadsheets drop empty cells at the end of a row. A note below the table has one cell alone.
            rows.append(row[:width] + [""] * (width - len(row)))
    except csv.Error as error:
        raise InputError(f"Cannot read line {lines_above + reader.line_num} of {path}: {error}.") from error
    return pd.DataFrame(rows, columns=range(width), dtype=pd.ArrowDtype(pa.string()))
