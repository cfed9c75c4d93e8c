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
from reportgen.files import delimited, headers, parquet, paths, row_filter
from reportgen.files.column_types import ColumnTypes, Parts
from reportgen.files.read_plan import ReadPlan

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
# What the decompressors and parsers raise for a damaged file.
_PARSE_ERRORS = (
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
    plan: ReadPlan
    separator: str | None = None
    skipped: int = 0
    """How many repeated headers, units, totals and notes the last pass left out."""

    def __post_init__(self) -> None:
        self.typed = paths.kind_of(self.files[0]) == ".parquet"
        needed = [*self.plan.named, *(self.plan.model_columns or ())]
        self.partitions = paths.partitions(self.files, needed)

    def to_frame(self) -> pd.DataFrame:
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
        """Inferred from all the cells that `parts()` gives. Where those are only some of the columns, `like`
        has the model's categories, which were found from all of them."""
        plan = self.plan if like is None else replace(self.plan, categories=lambda _: like.categories)
        types = ColumnTypes.of(parts, plan, typed=self.typed)
        if not types.rows:
            raise InputError(f"{self.files[0]} has a header and no rows.")
        return types.resolved(self.separator)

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
            except _PARSE_ERRORS as error:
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

        parts = parquet.parts(path, self.plan.named, only) if self.typed else self._cells(path)
        if not self.typed:
            parts = row_filter.data_rows(parts, self.plan.labels, skip)
        for part in named(parts):
            # A column in the file wins over a folder of its name.
            part = part.assign(
                **{str(name): each.iloc[0] for name, each in folders.items() if name not in part}
            )
            required = self.plan.named if only is None else ()
            names = headers.as_asked(
                list(part), required, [*self.plan.named, *(self.plan.model_columns or ())], str(path)
            )
            yield part.set_axis(names, axis=1)

    def _cells(self, path: Path) -> Iterator[pd.DataFrame]:
        kind, options = paths.kind_of(path), self.plan.options
        if kind in SPREADSHEETS:
            return iter([_sheet(path, self.plan)])
        if kind in (".jsonl", ".json"):
            text, self.separator = delimited.read_text(path, options.encoding).strip(), ","
            as_written: dict[str, Any] = {
                "dtype": False,
                "convert_dates": False,
                "convert_axes": False,
                "precise_float": True,
            }
            return iter(
                [
                    pd.read_json(io.StringIO(text), lines=not text.startswith("["), **as_written).reset_index(
                        drop=True
                    )
                ]
            )
        parts, self.separator = delimited.read(path, self.plan.named, options.encoding, options.separator)
        return parts


def _sheet(path: Path, plan: ReadPlan) -> pd.DataFrame:
    import python_calamine

    chosen = plan.options.sheet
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
    wanted = {headers.folded(name) for name in plan.named}
    matching = [
        name
        for name, rows in tops.items()
        if any(wanted <= {headers.folded(cell) for cell in row} for row in rows)
    ]
    if len(matching) > 1:
        raise InputError(
            f"The sheets {listed(matching)} of {path} all have those columns. Choose one with sheet= "
            f"(--sheet)."
        )
    name, row = headers.find(tops, plan.named, str(path))
    header = [
        int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in sheets[name][row]
    ]
    return pd.DataFrame(sheets[name][row + 1 :], columns=header, dtype=object)


def _used_columns(first: pd.DataFrame, path: Path) -> dict[int, str]:
    """Their names by position. A column with neither a name nor a value is a spreadsheet's margin."""
    used = {
        place: name or f"Unnamed: {place}"
        for place, name in enumerate(row_filter.texts(first.columns))
        if name or any(row_filter.texts(first.iloc[:1000, place]))
    }
    if repeated := [name for name, count in Counter(used.values()).items() if count > 1]:
        raise InputError(
            f"{path} has more than one column named {listed(repeated)}. Rename or remove the extra ones."
        )
    return used
