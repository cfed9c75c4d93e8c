"""Reads a table from any supported file, with the same result however it was saved."""

import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from reportgen import limits
from reportgen.errors import InputError, describe, listed, unknown
from reportgen.files import delimited, headers, tidying
from reportgen.files.cells import MISSING_WORDS

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_SUMMARY = re.compile(r"(total(es)?|suma?|media|promedio|average|mean)\b|#|```", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """What the user said of a file, and what the model expects of it."""

    named: Sequence[str]
    """Columns that the file must have."""
    labels: Sequence[str] = ()
    """Those of them that hold the truth and the predictions."""
    model_columns: Sequence[str] | None = None
    """None without a model; empty where the model does not say which columns it reads."""
    categories: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None


def read(files: Sequence[Path], reading: Reading) -> pd.DataFrame:
    """One table from all the files. Named columns, and the model's, come back under the names that they
    were asked by."""
    parts = [_untidy(file, reading) for file in files]
    table = parts[0][0] if len(parts) == 1 else pd.concat([table for table, _ in parts], ignore_index=True)
    if table.empty:
        raise InputError(f"{files[0]} has a header and no rows.")
    table, parts = tidying.tidy(table, reading, parts[0][1], typed=kind_of(files[0]) == ".parquet"), []
    pa.default_memory_pool().release_unused()  # The cells as text took more room than the table does.
    return table


def _untidy(path: Path, reading: Reading) -> tuple[pd.DataFrame, str | None]:
    try:
        table, separator = _cells(path, reading)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (
        ValueError,
        LookupError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        raise InputError(f"Cannot read {path}. {describe(error)}") from error
    limits.check(f"columns in {path}", table.shape[1], limits.COLUMNS)
    return _named(table if kind_of(path) == ".parquet" else _body(table), path, reading), separator


def kind_of(path: Path) -> str:
    suffix = (path.with_suffix("") if path.suffix.lower() in delimited.COMPRESSIONS else path).suffix.lower()
    return {".pq": ".parquet", ".ndjson": ".jsonl"}.get(suffix, suffix)


def _cells(path: Path, reading: Reading) -> tuple[pd.DataFrame, str | None]:
    kind = kind_of(path)
    if kind == ".parquet":
        # Spark and Hive keep a column in the names of folders: region=north/.
        folders = takewhile(lambda name: "=" in name, (folder.name for folder in path.parents))
        table = pd.read_parquet(path, partitioning=None).reset_index(drop=True)
        return table.assign(
            **{
                name: unquote(value)
                for name, _, value in (each.partition("=") for each in folders)
                if name not in table
            }
        ), None
    if kind in SPREADSHEETS:
        return _sheet(path, reading), None
    if kind in (".jsonl", ".json"):
        text = delimited.read_text(path, reading.encoding).strip()
        exactly: dict[str, Any] = {
            "dtype": False,
            "convert_dates": False,
            "convert_axes": False,
            "precise_float": True,
        }
        return pd.read_json(io.StringIO(text), lines=not text.startswith("["), **exactly).reset_index(
            drop=True
        ), ","
    return delimited.read(path, reading.named, reading.encoding, reading.separator)


def _sheet(path: Path, reading: Reading) -> pd.DataFrame:
    import python_calamine

    try:
        with path.open("rb") as file:
            workbook = python_calamine.load_workbook(file)
        if reading.sheet is not None and reading.sheet not in workbook.sheet_names:
            raise unknown("sheet", reading.sheet, workbook.sheet_names)
        sheets = {
            name: workbook.get_sheet_by_name(name).to_python()
            for name in ([reading.sheet] if reading.sheet else workbook.sheet_names)
        }
    except python_calamine.CalamineError as error:
        raise InputError(f"Cannot read {path} as a spreadsheet: {error}.") from error
    tops = {name: rows[: headers.SEARCHED_ROWS] for name, rows in sheets.items()}
    wanted = {headers.folded(name) for name in reading.named}
    holding = [
        name
        for name, rows in tops.items()
        if any(wanted <= {headers.folded(cell) for cell in row} for row in rows)
    ]
    if len(holding) > 1:
        raise InputError(
            f"The sheets {listed(holding)} of {path} all have those columns. Choose one with --sheet."
        )
    name, row = headers.find(tops, reading.named, str(path))
    header = [
        int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in sheets[name][row]
    ]
    return pd.DataFrame(sheets[name][row + 1 :], columns=header, dtype=object)


def _texts(row: Sequence[Any]) -> list[str]:
    return ["" if cell is None or cell is pd.NA or cell != cell else str(cell).strip() for cell in row]


def _body(table: pd.DataFrame) -> pd.DataFrame:
    """Without blank rows, repeats of the header, a row of units, and a total or a note below the last row."""
    header = _texts(list(table.columns))
    suspects = table
    for place, name in enumerate(header):
        if suspects.empty:
            break
        cells = suspects.iloc[:, place]
        cells = (
            cells.str.strip()
            if isinstance(cells.dtype, pd.ArrowDtype)
            else pd.Series(_texts(list(cells)), index=cells.index)
        )
        suspects = suspects[cells.isin(["", name]).to_numpy(dtype=bool)]
    table = table.drop(index=suspects.index) if len(suspects) else table

    if len(table) > 5 and _are_units(
        _texts(list(table.iloc[0])), [_texts(list(row)) for _, row in table.iloc[1:6].iterrows()]
    ):
        table = table.iloc[1:]
    while len(table) > 2 and table.shape[1] > 1:
        filled = [(place, text) for place, text in enumerate(_texts(list(table.iloc[-1]))) if text]
        place, text = filled[0]
        is_note = len(filled) == 1 and len(text.split()) > 2
        if not (is_note or (_SUMMARY.match(text) and len(text.split()) < 3)):
            break
        above = _texts(list(table.iloc[-200:-1, place]))
        if any(
            cell[:4].casefold() == text[:4].casefold() or (is_note and len(cell.split()) > 2)
            for cell in above
        ):
            break
        table = table.iloc[:-1]
    return table.reset_index(drop=True)


def _are_units(row: list[str], below: list[list[str]]) -> bool:
    """A row under the header, such as "kg" and "€", with no number where every row below has one."""
    numeric = [all(re.search(r"\d", each[place]) for each in below) for place in range(len(row))]
    units = [
        number and cell not in MISSING_WORDS and not re.search(r"\d", cell)
        for cell, number in zip(row, numeric, strict=True)
        if cell
    ]
    return bool(units) and all(units)


def _named(table: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    names = _texts(list(table.columns))
    used = [place for place, name in enumerate(names) if name or any(_texts(list(table.iloc[:1000, place])))]
    names = [names[place] or f"Unnamed: {place}" for place in used]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"{path} has more than one column named {listed(repeated)}. Rename or remove the extra ones."
        )
    asked = {headers.require(name, names, str(path)): name for name in reading.named}
    present = set(names)
    for name in (name for name in reading.model_columns or () if name not in present):
        if (found := headers.match(name, present - set(reading.model_columns or ()))) is not None:
            asked.setdefault(found, name)
    return table.iloc[:, used].set_axis([asked.get(name, name) for name in names], axis=1)
