"""Gives each column of a file its type, and each category one spelling: for a model, the one it was trained
on.

All cells are looked at first and converted afterwards, so the result is the same however the file is cut up.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError, listed
from reportgen.files import cells, dates, parquet
from reportgen.files.cells import Numbers
from reportgen.files.dates import Dates
from reportgen.files.read_plan import ReadPlan
from reportgen.inputs import label_sets, task
from reportgen.inputs.categories import MISSING_WORDS, Categories, as_categorical, recoded
from reportgen.inputs.labels import key, plain, words

# A column with more spellings than this is free text or a key, and counting them would cost memory.
MOST_CATEGORIES = 5000
# Enough for an adapter to tell which columns its model's categories belong to.
FIRST_ROWS = 1000
Parts = Callable[[], Iterator[pd.DataFrame]]


@dataclass
class ColumnProfile:
    """What a column's cells have shown so far."""

    marks: str
    """The decimal marks with which they are all numbers."""
    orders: tuple[str, ...]
    """The orders in which they are all dates."""
    is_label: bool
    """The spellings of labels are counted even while they are numbers, as 1.1 and 1.10 may be two classes."""
    ambiguous_number: str | None = None
    ambiguous_date: str | None = None
    spellings: Counter[Any] | None = field(default_factory=Counter)
    """None past `MOST_CATEGORIES`."""
    needs_recount: bool = False
    """Whether it turned out to be text after earlier parts had been taken for numbers, and not counted."""
    parts: int = 0
    parsed_numbers: Numbers | None = None
    parsed_dates: Dates | None = None
    """The parsed cells, while the column has come in a single part. They are then not parsed twice."""

    def update(self, column: pd.Series, text: pa.ChunkedArray | None) -> None:
        self.parts, self.parsed_numbers, self.parsed_dates = self.parts + 1, None, None
        if text is not None and self.marks:
            numbers = Numbers.of(text)
            self.marks = "".join(mark for mark in self.marks if numbers and mark in numbers.marks)
            self.ambiguous_number = self.ambiguous_number or (numbers.ambiguous() if numbers else None)
            self.parsed_numbers = numbers if self.parts == 1 else None
            self.needs_recount = not self.marks and self.parts > 1
        if self.spellings is not None and (self.is_label or not self.marks):
            self._count(column)
        if text is not None and self.orders and not self.marks:
            self._update_dates(text)

    def _count(self, column: pd.Series) -> None:
        assert self.spellings is not None
        few = column.head(4 * MOST_CATEGORIES).nunique() <= MOST_CATEGORIES
        if few:
            counts = column.value_counts()
            self.spellings.update(counts[counts > 0].head(MOST_CATEGORIES + 1).to_dict())
        if not few or len(self.spellings) > MOST_CATEGORIES:
            self.spellings = None

    def _update_dates(self, text: pa.ChunkedArray) -> None:
        found = Dates.of(text)
        self.orders = tuple(order for order in self.orders if order in found.timestamps)
        self.ambiguous_date = self.ambiguous_date or found.ambiguous()
        self.parsed_dates = found if self.parts == 1 else None


@dataclass
class ColumnTypes:
    plan: ReadPlan
    typed: bool
    """Whether the format stores types. They are then kept, except in labels and a model's categories."""
    rows: int = 0
    names: dict[str, None] = field(default_factory=dict)
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    categories: dict[str, Categories] = field(default_factory=dict)
    dtypes: dict[str, pd.CategoricalDtype] = field(default_factory=dict)
    mark: str = "."
    value_of: dict[str, dict[Any, Any]] = field(default_factory=dict)
    """For each column of few spellings, the value of each."""

    @classmethod
    def of(cls, parts: Parts, plan: ReadPlan, *, typed: bool) -> "ColumnTypes":
        types = cls(plan, typed)
        types._profile(parts(), ())
        if recounted := [name for name, column in types.columns.items() if column.needs_recount]:
            types = cls(plan, typed)
            types._profile(parts(), recounted)
        return types

    def _profile(self, parts: Iterator[pd.DataFrame], known_text: Sequence[str]) -> None:
        plan, order = self.plan, self.plan.options.dates
        with ThreadPoolExecutor(pa.cpu_count()) as threads:  # Arrow parses without the interpreter's lock.
            for part in (part.infer_objects() for part in parts if len(part)):
                if not self.rows:
                    self.categories = dict(plan.categories(part.head(FIRST_ROWS)))
                    self.dtypes = _categorical_dtypes(part, self.categories)
                self.rows, self.names = self.rows + len(part), self.names | dict.fromkeys(part)
                jobs = []
                for name, column in part.items():
                    text, trained = self._as_text(column), self.categories.get(name)
                    label = name in plan.labels and column.dtype.kind in "OU"
                    if text is None and trained is None and not label:
                        continue
                    is_text = text is None or name in known_text or (trained is not None and trained.are_text)
                    orders = () if text is None or label or trained else (order,) if order else dates.ORDERS
                    profile = self.columns.setdefault(
                        name, ColumnProfile("" if is_text else ".,", orders, label)
                    )
                    jobs.append(threads.submit(profile.update, column, text))
                for job in jobs:
                    job.result()

    def _as_text(self, column: pd.Series) -> pa.ChunkedArray | None:
        """The cells that are text. Spreadsheets and JSON mix them with cells that have a type."""
        if self.typed:
            return None
        if isinstance(column.dtype, pd.ArrowDtype | pd.StringDtype):
            text = pa.array(column)
            return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
        if column.dtype.kind not in "OM" or any(isinstance(cell, list | dict) for cell in column):
            return None
        texts = [None if type(cell) in (int, float) or pd.isna(cell) else str(cell) for cell in column]
        return pa.chunked_array([pa.array(texts, pa.string())])

    def resolved(self, separator: str | None) -> "ColumnTypes":
        if self._labels_are_codes():
            for name in set(self.plan.labels) & set(self.columns):
                self.columns[name].marks = ""
        self.mark = self._decimal_mark(separator)
        for name, column in self.columns.items():
            if not column.marks and column.spellings is not None:
                self.value_of[name] = self._values_by_spelling(name, column.spellings)
            # Those who write a decimal comma put the day first.
            if not column.marks and len(column.orders) == 2 and column.ambiguous_date and self.mark != ",":
                raise InputError(
                    f"In the column {name!r}, {column.ambiguous_date} could be day first or month first. Say "
                    'which with dates="dmy" or dates="mdy" (--dates).'
                )
        return self

    def _labels_are_codes(self) -> bool:
        """Whether numbers such as 1.1 and 1.10 stand in one column of labels, as two classes."""
        sides = [self.columns[name].spellings for name in self.plan.labels if name in self.columns]
        if (
            not sides
            or any(side is None for side in sides)
            or task.options_imply_regression(self.plan.options)
        ):
            return False
        truth, predicted = sides[0] or Counter(), sides[-1] or Counter()
        same_number: dict[Any, list[Any]] = {}
        for place, side in enumerate((truth, predicted)):
            for text in side:
                same_number.setdefault((place, key(plain(text))), []).append(text)
        reused = sum(rows for text, rows in predicted.items() if text in truth) >= 0.9 * predicted.total()
        # A model that says nothing of classes may well predict a quantity.
        as_classes = len(sides) == 2 or self.plan.model_columns is None
        distinct_codes = [texts for texts in same_number.values() if label_sets.are_distinct_codes(texts)]
        if not (as_classes and reused and distinct_codes and len(truth) <= self.rows / 2):
            return False
        # Sections run up to 1.9 and go on with 1.10, whereas 19.50 may as well be a price.
        sections = all(
            re.fullmatch(r"0\d+|.*\.[12]0", max(texts, key=len).strip()) for texts in distinct_codes
        )
        if not sections and len(sides) == 2 and task.options_imply_regression(self.plan.options) is None:
            raise InputError(
                f"The labels hold {listed(distinct_codes[0])}, which could be one number or two classes. Say "
                'which with task="regression" or task="multiclass" (--task).'
            )
        return True

    def _decimal_mark(self, separator: str | None) -> str:
        """The file's other numbers decide for a column such as 1.234, which reads both ways."""
        shown = {column.marks for column in self.columns.values() if len(column.marks) == 1}
        if (given := self.plan.options.decimal) or len(shown) == 1:
            return given or shown.pop()
        for name, column in self.columns.items():
            example = column.ambiguous_number if len(column.marks) == 2 else None
            if example and not (separator in (",", "|") and "," not in example):
                raise InputError(
                    f"In the column {name!r}, {example} could be thousands or decimals, and nothing in the "
                    'file says which. Name the decimal mark with decimal="," or decimal="." (--decimal).'
                )
        return "."

    def _values_by_spelling(self, name: str, spellings: Counter[Any]) -> dict[Any, Any]:
        if name in self.categories:
            return dict(zip(spellings, self.categories[name].spell_column(list(spellings)), strict=True))
        labels = self.plan.labels
        # In a column of labels, NA is a class where the predictions use it too, or a score is named for it.
        predictions = self.columns.get(labels[-1]) if name in labels and len(labels) > 1 else None
        used = (predictions.spellings or ()) if predictions and not predictions.marks else ()
        scored = {word for column in self.plan.named for word in words(column)} if name in labels else set()
        marks = (*MISSING_WORDS, *(cells.MISSING_LABELS if name in labels else ()))
        missing = ["", *(word for word in marks if word not in used and word.lower() not in scored)]
        texts = {cell: "" if (label := plain(cell)) is None else str(label) for cell in spellings}
        rows = {text: spellings[cell] for cell, text in texts.items() if text.strip() not in missing}
        values: list[Any] | None = cells.booleans(list(rows))
        if values is None:
            values = _one_spelling(rows, for_model=self.plan.reaches_the_model(name))
        by_text = dict(zip(rows, values, strict=True))
        return {cell: by_text.get(text) for cell, text in texts.items()}

    @property
    def respells(self) -> bool:
        """Whether converting a typed table would change any cell."""
        unlisted = any(name in self.columns and name not in self.value_of for name in self.categories)
        return unlisted or any(
            cell != value for values in self.value_of.values() for cell, value in values.items()
        )

    @property
    def wanted(self) -> list[str]:
        return [name for name in self.names if name in self.plan.named or not self.plan.only_named]

    def convert(self, part: pd.DataFrame) -> pd.DataFrame:
        wanted = [name for name in self.wanted if name in part]
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            converted = threads.map(self._converted, wanted, (part[name].infer_objects() for name in wanted))
            return pd.DataFrame(dict(zip(wanted, converted, strict=True)), copy=False)

    def _converted(self, name: str, column: pd.Series) -> pd.Series:
        if (profile := self.columns.get(name)) is None:
            return column
        text = self._as_text(column) if profile.marks or name not in self.value_of or profile.orders else None
        if profile.marks and text is not None:
            numbers = profile.parsed_numbers or Numbers.of(text, checked=True)
            assert numbers is not None
            column = _with_typed_cells(
                column, numbers.read(self.mark if self.mark in profile.marks else profile.marks)
            )
        if name in self.categories:
            return self.categories[name].respelled(column, self.value_of.get(name))
        if profile.marks or (text is None and name not in self.value_of):
            return column
        if text is not None and profile.orders:
            return _as_pandas((profile.parsed_dates or Dates.of(text)).read(profile.orders[0]))
        if name in self.value_of:
            codes, distinct = pd.factorize(column)
            return recoded(codes, [self.value_of[name][cell] for cell in distinct.tolist()])
        assert text is not None
        if column.dtype == object:
            text = pa.chunked_array(
                [[None if pd.isna(cell) else str(plain(cell) or "") for cell in column]], pa.string()
            )
        present = cells.without_missing(text)
        return _as_pandas(
            pc.if_else(present.is_valid(), text, None) if self.plan.reaches_the_model(name) else present
        )

    def with_dtypes(self, table: pd.DataFrame) -> pd.DataFrame:
        """Engines, and joining parts, lose a Categorical."""
        cast = {
            name: as_categorical(table[name], dtype)
            for name, dtype in self.dtypes.items()
            if name in table
            and (
                name in self.categories
                or not dtype.ordered
                or table[name].dropna().isin(dtype.categories).all()
            )
        }
        return table.assign(**cast) if cast else table


def _categorical_dtypes(
    part: pd.DataFrame, categories: dict[str, Categories]
) -> dict[str, pd.CategoricalDtype]:
    own = {
        str(name): dtype if dtype.ordered else pd.CategoricalDtype()
        for name, dtype in part.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and name not in categories
    }
    return own | {name: each.dtype for name, each in categories.items() if each.dtype is not None}


def _as_pandas(text: pa.Array | pa.ChunkedArray) -> pd.Series:
    return parquet.to_pandas(pa.table({"cells": text}))["cells"]


def _with_typed_cells(column: pd.Series, numbers: pd.Series) -> pd.Series:
    if column.dtype != object:
        return numbers
    return numbers.fillna(
        column.map(lambda cell: cell if type(cell) in (int, float) else np.nan).astype(float)
    )


def _one_spelling(rows: dict[str, int], *, for_model: bool) -> list[str]:
    """For each spelling, the commonest one of the same category. A model may tell spellings apart, so for one
    only stray spaces and sí/si/SI are merged."""

    def category(text: str) -> Any:
        same = key(text)
        yes_or_no = same in ("sí", "no", "yes")
        return (
            same
            if yes_or_no or (not for_model and isinstance(same, str) and len(same) > 1)
            else unicodedata.normalize("NFC", text.strip())
        )

    commonest = {
        category(text): text
        for text in sorted(rows, key=lambda text: (rows[text], text == text.strip(), text))
    }
    return [
        commonest[category(text)]
        if for_model
        else unicodedata.normalize("NFC", commonest[category(text)].strip())
        for text in rows
    ]
