"""Any container of rows, as pandas, with the rows of all of them matched."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.errors import InputError, listed
from reportgen.inputs import score_names
from reportgen.results.base import Label


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")


def off_device(value: Any) -> Any:
    """A PyTorch tensor as an array, and anything else as it is."""
    if not _is_tensor(value):
        return value
    tensor = value.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def flattened(X: Any) -> Any:
    """Off its device, with each cell of a sequence or a picture as a column of its own."""
    X = off_device(X)
    return X.reshape(len(X), -1) if getattr(X, "ndim", 0) > 2 else X


def fullest_columns(matrix: Any, count: int) -> np.ndarray:
    """Of a sparse matrix, the fullest first."""
    return np.argsort(-np.bincount(matrix.tocsr().indices, minlength=matrix.shape[1]), kind="stable")[:count]


def take(data: Any, rows: np.ndarray) -> Any:
    return data.iloc[rows].reset_index(drop=True) if isinstance(data, pd.DataFrame) else data[rows]


def as_pandas(name: str, value: Any) -> pd.Series | pd.DataFrame:
    if isinstance(value, pd.Series | pd.DataFrame):
        return value
    if hasattr(value, "to_pandas"):
        return value.to_pandas()
    value = value.toarray() if is_sparse(value) else off_device(value)
    if (
        isinstance(value, str | bytes | set | frozenset)
        or not hasattr(value, "__len__")
        or _is_scalar_array(value)
    ):
        raise InputError(
            f"{name} must hold one entry per row (a list, an array or a frame), not {type(value).__name__}."
        )
    try:
        if isinstance(value, Mapping):
            return pd.DataFrame(dict(value))
        if isinstance(value, list | tuple):
            value = [off_device(each)[()] for each in value] if value and _is_tensor(value[0]) else value
            nested = len(value) > 0 and isinstance(value[0], list | tuple | np.ndarray | Mapping)
            if nested and not isinstance(value[0], Mapping) and len({len(row) for row in value}) > 1:
                raise ValueError("its rows have different lengths")
            return pd.DataFrame(list(value)) if nested else pd.Series(list(value))
        if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
            return pd.Series(value).reset_index(drop=True)
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.name in ("float16", "bfloat16") else array
        return pd.Series(array) if array.ndim == 1 and array.dtype.names is None else pd.DataFrame(array)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not a column or a table: {error}.") from error


def _is_scalar_array(value: Any) -> bool:
    return getattr(value, "shape", None) == ()


def as_column(name: str, value: Any) -> pd.Series:
    data = as_pandas(name, value)
    if isinstance(data, pd.Series):
        return data
    if data.shape[1] != 1:
        raise InputError(
            f"{name} must be one column, and has {data.shape[1]}. Pass one label or number per row; "
            "probabilities go in y_score."
        )
    return data.iloc[:, 0]


def as_labels(name: str, value: Any) -> tuple[pd.Series, list[Label] | None]:
    """One column, also from a one-hot table; and then the classes that its columns name."""
    data = as_pandas(name, value)
    if isinstance(data, pd.Series) or data.shape[1] < 2 or not data.isin([0, 1]).all(axis=None):
        return as_column(name, data), None
    cells = data.to_numpy(dtype=np.int8)
    if (unclear := np.flatnonzero(cells.sum(axis=1) != 1)).size:
        raise InputError(
            f"{name} has {data.shape[1]} columns of 0 and 1, and row {unclear[0]} has no single 1. Each row "
            "must be of one class: several labels per row are not supported."
        )
    names: list[Label] = list(range(data.shape[1]))
    if list(data.columns) != names:
        names = list(score_names.trimmed(list(data.columns)))
    return pd.Series(np.array(names)[cells.argmax(axis=1)], index=data.index), names


def as_table(name: str, value: Any) -> pd.DataFrame:
    """With the columns named by text: x0, x1... where they had no names."""
    data = as_pandas(name, value)
    if isinstance(data, pd.Series):
        return data.to_frame(name if data.name is None else str(data.name))
    limits.check(f"columns in {name}", data.shape[1], limits.COLUMNS)
    unnamed = isinstance(data.columns, pd.RangeIndex) and not isinstance(value, pd.DataFrame)
    names = pd.Index([f"x{column}" if unnamed else str(column) for column in data.columns])
    if names.has_duplicates:
        raise InputError(
            f"{name} repeats the column {listed(names[names.duplicated()].unique())}. Rename or drop it."
        )
    return data.set_axis(names, axis=1)


def as_numbers(name: str, column: pd.Series) -> np.ndarray:
    """Floats, with NaN for a missing value."""
    if column.dtype.kind in "mMc":
        raise InputError(f"{name} must hold real numbers, and holds {column.dtype}. Convert it first.")
    if column.dtype.kind not in "fiub":
        cells = column.astype(object).map(
            lambda cell: (cell.strip() or None) if isinstance(cell, str) else cell
        )
        column = pd.to_numeric(cells, errors="coerce")
        bad = np.flatnonzero(column.isna() & cells.notna())
        if len(bad):
            raise InputError(f"{name} must hold numbers, and row {bad[0]} holds {cells.iloc[bad[0]]!r}.")
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_finite(name: str, column: pd.Series, position: np.ndarray) -> np.ndarray:
    values = as_numbers(name, column)
    require_all(name, np.isfinite(values), position, "missing or infinite")
    require_all(name, abs(values) < limits.NUMBER, position, f"beyond the limit of ±{limits.NUMBER:g}")
    return values


def require_all(name: str, usable: np.ndarray, position: np.ndarray, fault: str = "missing") -> None:
    if not usable.all():
        bad = position[~usable]
        raise InputError(
            f"{name} is {fault} in {len(bad):,} of {len(usable):,} rows (positions "
            f"{listed(bad[:5].tolist())}). Fill in or remove those rows: dropping them unseen would "
            "flatter the model."
        )


class Aligner:
    """Matches every other input to the rows of the truth."""

    def __init__(self, name: str, rows: int) -> None:
        self.name, self.rows = name, rows
        self.indexes: dict[str, pd.Index] = {}

    @property
    def index(self) -> pd.Index:
        """The user's own index, where any input had one."""
        own = (index for index in self.indexes.values() if not _is_default(index))
        return next(own, pd.RangeIndex(self.rows))

    def order(self, name: str, given: Any, rows: int) -> np.ndarray | slice:
        """The positions in `given` of the truth's rows."""
        if rows != self.rows:
            raise InputError(
                f"{name} has {rows:,} rows and {self.name} has {self.rows:,}. They must be the same rows."
            )
        if not isinstance(given, pd.Series | pd.DataFrame):
            return slice(None)
        index = given.index
        for other_name, other in self.indexes.items():
            if index.equals(other):
                continue
            same_rows = index.is_unique and other.is_unique and (index.get_indexer(other) >= 0).all()
            has_default = _is_default(index) or _is_default(other)
            if same_rows and not has_default:
                return np.asarray(index.get_indexer(other))
            # A default index (0, 1, 2...) matches other labels by position. Beside the same numbers in
            # another order it could mean either position or label.
            if same_rows or not has_default:
                raise InputError(
                    f"The index of {name} ({listed(index[:3].tolist())}...) differs from the index of "
                    f"{other_name} ({listed(other[:3].tolist())}...), so their rows may not match. Align "
                    "them with .loc or .reindex, or pass .to_numpy() if they are already in the same order."
                )
        self.indexes[name] = index
        return slice(None)

    def aligned(self, name: str, given: Any, data: Any) -> Any:
        """`data`, the pandas form of `given`, in the truth's order and indexed by position."""
        return data.iloc[self.order(name, given, len(data))].reset_index(drop=True)


def _is_default(index: pd.Index) -> bool:
    return bool(index.equals(pd.RangeIndex(len(index))))
