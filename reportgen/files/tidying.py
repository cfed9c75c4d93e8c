"""Gives each column of a file its type, and each category one spelling: for a model, the one it was
trained on."""

import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.files import cells
from reportgen.files.cells import MISSING_WORDS, Numbers
from reportgen.inputs.labels import key, plain

if TYPE_CHECKING:
    from reportgen.files.tables import Reading

MOST_CATEGORIES = 5000
_PANDAS_MISSING = (*MISSING_WORDS, "None")


def tidy(table: pd.DataFrame, reading: "Reading", separator: str | None, *, typed: bool) -> pd.DataFrame:
    """A `typed` file keeps its types."""
    columns = {name: column.infer_objects() for name, column in table.items()}
    texts = (
        {}
        if typed
        else {name: text for name, column in columns.items() if (text := _as_text(column)) is not None}
    )
    wordy = {
        name
        for name, known in reading.categories.items()
        if not len(known) or any(isinstance(value, str) for value in known)
    }
    with ThreadPoolExecutor(pa.cpu_count()) as threads:  # Arrow parses without the interpreter's lock.
        parsed = {name: threads.submit(Numbers.of, text) for name, text in texts.items() if name not in wordy}
    numbers = {name: found for name, job in parsed.items() if (found := job.result())}
    mark = cells.decimal_mark(numbers, reading.decimal, separator)
    usual_dates = "dmy" if mark == "," else None

    # In a label column, NA is a class where the predictions use it too.
    answers = (
        set(columns[reading.labels[1]].unique())
        if len(reading.labels) > 1 and reading.labels[1] not in numbers
        else set()
    )
    for name, column in columns.items():
        if name in numbers:
            column = _with_typed_cells(column, numbers[name].read(mark))
        if name in reading.categories:
            column = as_trained(column, reading.categories[name])
        elif name not in numbers and (
            name in texts or (name in reading.labels and column.dtype.kind in "OU")
        ):
            missing = [word for word in MISSING_WORDS if name not in reading.labels or word not in answers]
            column = _words(name, column, reading, usual_dates, missing)
        columns[name] = column
    return pd.DataFrame(columns, copy=False)


def _as_text(column: pd.Series) -> pa.ChunkedArray | None:
    """The cells that are text. Spreadsheets and JSON mix them with cells that have a type."""
    if isinstance(column.dtype, pd.ArrowDtype | pd.StringDtype):
        text = pa.array(column)
        return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
    if column.dtype != object and column.dtype.kind != "M":
        return None
    if any(isinstance(cell, list | dict) for cell in column):
        return None
    typed = (int, float)
    return pa.chunked_array(
        [
            pa.array(
                [None if type(cell) in typed or pd.isna(cell) else str(cell) for cell in column], pa.string()
            )
        ]
    )


def _with_typed_cells(column: pd.Series, numbers: pd.Series) -> pd.Series:
    if column.dtype != object:
        return numbers
    return numbers.fillna(
        column.map(lambda cell: cell if type(cell) in (int, float) else np.nan).astype(float)
    )


def _recoded(codes: np.ndarray, values: Sequence[Any]) -> pd.Series:
    """A value of None, or a code of -1, is missing."""
    distinct = pd.Series(
        [np.nan if value is None else value for value in values] + [np.nan] * bool((codes < 0).any())
    )
    return pd.Series(distinct.array.take(codes), dtype=distinct.dtype, copy=False)


def as_trained(column: pd.Series, known: Sequence[Any]) -> pd.Series:
    if not len(known):  # A category for the model, whose levels could not be read.
        text = column.astype(object).where(column.notna() & (column != ""))
        return text.astype("category")
    exact = {plain(value): value for value in known if plain(value) is not None}
    alike = {key(label): value for label, value in exact.items()}
    unambiguous = len(alike) == len(exact)
    blank = next((value for value in known if isinstance(value, str) and not value.strip()), None)
    wordy = any(isinstance(value, str) for value in known)

    def trained(cell: Any) -> Any:
        label = plain(cell)
        for spelling in (label, label.strip()) if isinstance(label, str) else (label,):
            if spelling in exact:
                return exact[spelling]
        if label is None or label in _PANDAS_MISSING:
            return blank if label is None else None
        unseen = str(label).strip() if wordy else label
        return alike.get(key(label), unseen) if unambiguous else unseen

    codes, distinct = pd.factorize(column)
    recoded = _recoded(codes, [trained(cell) for cell in distinct])
    recoded = recoded.astype(object) if wordy and recoded.isna().all() else recoded
    return (
        pd.Series(pd.Categorical(recoded, dtype=known.dtype))
        if isinstance(known, pd.Categorical)
        else recoded
    )


def _words(
    name: str, column: pd.Series, reading: "Reading", usual_dates: str | None, missing: list[str]
) -> pd.Series:
    codes, distinct = pd.factorize(column)
    spelled = ["" if (label := plain(cell)) is None else str(label) for cell in distinct.tolist()]
    present = [text for text in spelled if text.strip() not in ("", *missing)]
    values: Sequence[Any] | None = cells.booleans(present)
    if values is None and name not in reading.labels:
        values = cells.iso_dates(name, present, reading.dates, usual_dates)
    if values is None:
        rows = dict(
            zip(spelled, np.bincount(codes + 1, minlength=len(spelled) + 1)[1:].tolist(), strict=True)
        )
        for_model = (
            reading.model_columns is not None
            and name not in reading.labels
            and (name in reading.model_columns or not reading.model_columns)
        )
        values = _one_spelling(present, rows, for_model=for_model)
    by_spelling = dict(zip(present, values, strict=True))
    return _recoded(codes, [by_spelling.get(text) for text in spelled])


def _one_spelling(texts: list[str], rows: dict[str, int], *, for_model: bool) -> list[str]:
    """The commonest. Where a model may tell spellings apart, only stray spaces and sí/si/SI count as one."""
    if len(texts) > MOST_CATEGORIES:
        return texts if for_model else [text.strip() for text in texts]

    def kin(text: str) -> Any:
        same = key(text)
        yes_or_no = same in ("sí", "no", "yes")
        return (
            same
            if yes_or_no or (not for_model and isinstance(same, str) and len(same) > 1)
            else unicodedata.normalize("NFC", text.strip())
        )

    commonest = {
        kin(text): text for text in sorted(texts, key=lambda text: (rows[text], text == text.strip(), text))
    }
    return [
        commonest[kin(text)] if for_model else unicodedata.normalize("NFC", commonest[kin(text)].strip())
        for text in texts
    ]
