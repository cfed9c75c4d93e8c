"""Reads a table from any supported files, with the same result however it was saved and however large it
is."""

import io
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from reportgen import limits
from reportgen.errors import InputError, describe, listed, unknown
from reportgen.files import body, delimited, headers, listing, parquet
from reportgen.files.column_types import ColumnTypes, Parts
from reportgen.files.reading import Reading

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_BROKEN = (
    ValueError,
    LookupError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


@dataclass
class Table:
    files: Sequence[Path]
    reading: Reading
    separator: str | None = None
    skipped: int = 0
    """The rows that were no data, as of the last pass."""

    def __post_init__(self) -> None:
        self.typed = listing.kind_of(self.files[0]) == ".parquet"
        needed = [*self.reading.named, *(self.reading.model_columns or ())]
        self.partitions = listing.partitions(self.files, needed)

    def whole(self) -> pd.DataFrame:
        cells = self._joined()
        types = self.types(partial(iter, [cells]))
        table = types.with_dtypes(types.convert(cells))
        del cells, types
        pa.default_memory_pool().release_unused()  # The cells as text took more room than the table does.
        return table

    def _joined(self) -> pd.DataFrame:
        parts, size = [], 0
        for part in self.parts():
            parts.append(part)
            if not self.typed:
                size += sum(column.array.nbytes for _, column in part.items())
                limits.check(f"bytes in {self.files[0]}", size, limits.TEXT_FILE_BYTES, "Save it as Parquet.")
        return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)

    def types(self, parts: Parts, like: ColumnTypes | None = None) -> ColumnTypes:
        """From all the cells that calling `parts` gives. `like` has seen more columns than those."""
        reading = (
            self.reading if like is None else replace(self.reading, categories=lambda _: like.categories)
        )
        types = ColumnTypes.of(parts, reading, typed=self.typed)
        if not types.rows:
            raise InputError(f"{self.files[0]} has a header and no rows.")
        return types.settled(self.separator)

    def parts(self, only: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
        """The cells, still as text unless the format has types. Named columns, and the model's, come under
        the names that they were asked by. Of Parquet, `only` picks the columns."""
        self.skipped = 0
        for number, path in enumerate(self.files):
            try:
                yield from self._parts_of(path, self.partitions.iloc[[number]], only)
            except InputError:
                raise
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
            except UnicodeDecodeError as error:
                raise InputError(
                    f"Cannot read {path} as {error.encoding}. Name its encoding with encoding= (--encoding)."
                ) from error
            except _BROKEN as error:
                raise InputError(f"Cannot read {path}. {describe(error)}") from error

    def _parts_of(
        self, path: Path, folders: pd.DataFrame, only: Collection[str] | None
    ) -> Iterator[pd.DataFrame]:
        def skip(rows: int) -> None:
            self.skipped += rows

        def named(parts: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            used = None
            for part in parts:
                limits.check(f"columns in {path}", part.shape[1], limits.COLUMNS)
                used = used or _used_columns(part, path)
                yield part.iloc[:, list(used)].set_axis(list(used.values()), axis=1)

        parts = parquet.parts(path, self.reading.named, only) if self.typed else self._cells(path)
        if not self.typed:
            parts = body.data_rows(parts, self.reading.labels, skip)
        for part in named(parts):
            # A column in the file wins over a folder of its name.
            part = part.assign(
                **{str(name): each.iloc[0] for name, each in folders.items() if name not in part}
            )
            required = self.reading.named if only is None else ()
            names = headers.as_asked(
                list(part), required, [*self.reading.named, *(self.reading.model_columns or ())], str(path)
            )
            yield part.set_axis(names, axis=1)

    def _cells(self, path: Path) -> Iterator[pd.DataFrame]:
        kind, options = listing.kind_of(path), self.reading.options
        if kind in SPREADSHEETS:
            return iter([_sheet(path, self.reading)])
        if kind in (".jsonl", ".json"):
            text, self.separator = delimited.read_text(path, options.encoding).strip(), ","
            exactly: dict[str, Any] = {
                "dtype": False,
                "convert_dates": False,
                "convert_axes": False,
                "precise_float": True,
            }
            return iter(
                [
                    pd.read_json(io.StringIO(text), lines=not text.startswith("["), **exactly).reset_index(
                        drop=True
                    )
                ]
            )
        parts, self.separator = delimited.read(path, self.reading.named, options.encoding, options.separator)
        return parts


def _sheet(path: Path, reading: Reading) -> pd.DataFrame:
    import python_calamine

    chosen = reading.options.sheet
    try:
        with path.open("rb") as file:
            workbook = python_calamine.load_workbook(file)
        if chosen is not None and chosen not in workbook.sheet_names:
            raise unknown("sheet", chosen, workbook.sheet_names)
        sheets = {
            name: workbook.get_sheet_by_name(name).to_python()
            for name in ([chosen] if chosen else workbook.sheet_names)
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
            f"The sheets {listed(holding)} of {path} all have those columns. Choose one with sheet= "
            f"(--sheet)."
        )
    name, row = headers.find(tops, reading.named, str(path))
    header = [
        int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in sheets[name][row]
    ]
    return pd.DataFrame(sheets[name][row + 1 :], columns=header, dtype=object)


def _used_columns(first: pd.DataFrame, path: Path) -> dict[int, str]:
    """By place. One with neither a name nor a cell is a spreadsheet's margin."""
    used = {
        place: name or f"Unnamed: {place}"
        for place, name in enumerate(body.texts(first.columns))
        if name or any(body.texts(first.iloc[:1000, place]))
    }
    if repeated := [name for name, times in Counter(used.values()).items() if times > 1]:
        raise InputError(
            f"{path} has more than one column named {listed(repeated)}. Rename or remove the extra ones."
        )
    return used
