"""Which files a path stands for, and the columns that their folders' names hold."""

import glob
import os
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TypeGuard
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError
from reportgen.files import delimited, headers
from reportgen.files.cells import Numbers

# The formats that can be read in parts, and so the ones that are looked for in a folder.
STREAMED = (".parquet", ".csv", ".tsv")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_path(data: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(data, str | os.PathLike)


def kind_of(path: Path) -> str:
    suffix = (path.with_suffix("") if path.suffix.lower() in delimited.COMPRESSIONS else path).suffix.lower()
    return {".pq": ".parquet", ".ndjson": ".jsonl"}.get(suffix, suffix)


def files_of(given: str | os.PathLike[str]) -> list[Path]:
    """A file, the tables under a folder, or what a pattern matches."""
    path = Path(given).expanduser()
    if path.is_dir():
        _refuse_delta_history(path)
        found = [file for file in path.rglob("*") if kind_of(file) in STREAMED and file.is_file()]
    else:
        found = [path] if path.exists() else [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    # Hidden names are skipped, but not those that the path spells out, nor files that a pattern matches.
    found_names = {
        file: set((file if path.is_dir() else file.parent).parts) - set(path.parts) for file in found
    }
    found = [file for file in found if not any(map(_is_hidden, found_names[file]))]
    if not found:
        raise InputError(
            f"Cannot read {given}: there is no such file, and no Parquet or CSV file matches it."
        )
    if len({kind_of(file) == ".parquet" for file in found}) > 1:
        raise InputError(
            f"{given} mixes Parquet with other files. Name one kind with a pattern, such as *.parquet."
        )
    return sorted(found)


def _is_hidden(name: str) -> bool:
    """As Spark has it: checkpoints, logs and unfinished output, but not a partition by `_year`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _refuse_delta_history(folder: Path) -> None:
    for log in folder.glob("_delta_log/*.json"):
        if b'"remove":' in log.read_bytes():
            raise InputError(
                f"{folder} is a Delta table whose folder still holds rows that were deleted or replaced. "
                f"Pass it as a Spark frame or a DuckDB relation, or save its current rows as Parquet."
            )


def partitions(files: Sequence[Path], needed: Collection[str]) -> pd.DataFrame:
    """Spark and Hive keep a column in the names of folders: region=north/. One row per file. A folder that
    all files share is a column only if it is `needed`."""

    def of(file: Path) -> dict[str, str | None]:
        folders = list(takewhile(lambda name: "=" in name, (folder.name for folder in file.parents)))
        pairs = (folder.partition("=") for folder in reversed(folders))
        return {unquote(name): None if value == _HIVE_NULL else unquote(value) for name, _, value in pairs}

    columns, wanted = {}, {headers.folded(name) for name in needed}
    for name, column in pd.DataFrame([of(file) for file in files]).items():
        if column.nunique(dropna=False) > 1 or headers.folded(name) in wanted:
            numbers = Numbers.of(pa.chunked_array([pa.array(column, pa.string(), from_pandas=True)]))
            columns[name] = numbers.read(".") if numbers and "." in numbers.marks else column
    return pd.DataFrame(columns, index=range(len(files)))
