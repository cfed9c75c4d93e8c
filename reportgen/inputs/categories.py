"""The categories that a model was trained on, and how a cell is spelled to be one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.labels import key, plain

# What R, pandas, databases and spreadsheets write for a missing value.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "#N/D", "<NA>", "NaN", "nan", "NULL", "null")


def recoded(codes: np.ndarray, values: Sequence[Any]) -> pd.Series:
    """The value of each code. A value of None, or a code of -1, is missing."""
    # -1 takes the last value. A NaN is put there only if needed, since it would turn integers into floats.
    last = [np.nan] if (codes < 0).any() else []
    distinct = pd.Series([np.nan if value is None else value for value in values] + last)
    return pd.Series(distinct.array.take(codes), dtype=distinct.dtype, copy=False)


@dataclass
class Categories:
    known: Sequence[Any]
    """Empty where the model does not tell them, and a cell then stays as it is written."""
    categorical: bool = False
    """Whether the model wants that dtype."""
    ordered: bool = False

    @cached_property
    def are_text(self) -> bool:
        return not len(self.known) or any(isinstance(value, str) for value in self.known)

    @property
    def dtype(self) -> pd.CategoricalDtype | None:
        known = self.known if len(self.known) else None
        return pd.CategoricalDtype(known, self.ordered) if self.categorical else None

    def spell(self, cells: list[Any]) -> list[Any]:
        """Each distinct cell as in training, and None for a missing one."""
        exact = {plain(value): value for value in self.known if plain(value) is not None}
        alike = {key(label): value for label, value in exact.items()}
        blank = next((value for value in self.known if isinstance(value, str) and not value.strip()), None)

        def trained(cell: Any) -> Any:
            label = plain(cell)
            for spelling in (label, label.strip()) if isinstance(label, str) else (label,):
                if spelling in exact:
                    return exact[spelling]
            if label is None or not exact:
                return blank if label is None else label
            if label in (*MISSING_WORDS, "None"):
                return None
            unseen = str(label).strip() if self.are_text else label
            return alike.get(key(label), unseen) if len(alike) == len(exact) else unseen

        return [trained(cell) for cell in cells]

    def spell_column(self, cells: list[Any]) -> list[Any]:
        """The same, where these are all the distinct cells of the column."""
        return self.spell(cells)

    def respelled(self, column: pd.Series, spelled: Mapping[Any, Any] | None = None) -> pd.Series:
        """`spelled` has the value of every cell, where that is worked out already."""
        codes, distinct = pd.factorize(column)
        cells = distinct.tolist()
        values = self.spell(cells) if spelled is None else [spelled[cell] for cell in cells]
        result = recoded(codes, values).set_axis(column.index)
        return result.astype(object) if self.are_text and result.isna().all() else result


def as_categorical(column: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series:
    """A value that is none of its categories is missing."""
    return (column if dtype.categories is None else column.where(column.isin(dtype.categories))).astype(dtype)
