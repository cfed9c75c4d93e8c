"""A column whose cells each hold a row of scores, as Spark writes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError


def holds_vectors(column: pd.Series) -> bool:
    first = next(iter(column.head(100).dropna()), None)
    if isinstance(first, str):
        return first.lstrip().startswith("[")
    return isinstance(first, list | tuple | np.ndarray | Mapping) or hasattr(first, "toArray")


def expand(scores: pd.DataFrame) -> pd.DataFrame:
    """One column per class, where a lone column holds them all."""
    if scores.shape[1] != 1 or not holds_vectors(scores.iloc[:, 0]):
        return scores
    cells = scores.iloc[:, 0].reset_index(drop=True).dropna()
    try:
        rows = np.array([_entries(cell) for cell in cells.tolist()], dtype=float).reshape(len(cells), -1)
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(
            f"Each cell of the scores must hold as many numbers as the first, {cells.iloc[0]!r:.80}: {error}"
        ) from error
    return pd.DataFrame(rows, cells.index).reindex(range(len(scores))).set_axis(scores.index)


def _entries(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip().strip("[]").replace(",", " ").split()
    if not isinstance(cell, Mapping):
        return cell.toArray() if hasattr(cell, "toArray") else cell
    # An MLlib vector, as Parquet keeps it.
    if cell.get("indices") is None:
        return cell["values"]
    dense = np.zeros(int(cell["size"]))
    dense[np.asarray(cell["indices"], dtype=int)] = cell["values"]
    return dense
