"""Checks a confusion matrix that was typed in."""

from typing import Any

import numpy as np

from reportgen import limits
from reportgen.errors import InputError, listed
from reportgen.inputs import labels, positive, task
from reportgen.inputs.labels import Classes
from reportgen.options import Options, RowOptions, declared
from reportgen.results.base import Label

# Floats hold whole numbers exactly up to 9e15.
LARGEST_COUNT = 1e15


def check(cells: dict[str, Any], matrix: Any, names: Any, options: Options) -> tuple[np.ndarray, Classes]:
    """The matrix in report order, and its classes. `cells` holds tp, fp, fn and tn."""
    for name in declared(RowOptions):
        if np.size(getattr(options, name)) and getattr(options, name) is not None:
            raise InputError(f"{name} needs rows, and a confusion matrix has none. Use evaluate_predictions.")
    absent = [name for name, count in cells.items() if count is None]
    if (matrix is None and absent) or (matrix is not None and len(absent) < len(cells)):
        raise InputError("Give all of tp, fp, fn and tn, or else matrix, whose rows are the truth.")
    counts = _counts([[cells["tn"], cells["fp"]], [cells["fn"], cells["tp"]]] if matrix is None else matrix)

    given: list[Label] = list(range(len(counts))) if names is None else [labels.plain(name) for name in names]
    if len(set(given) - {None}) != len(given) or len(given) != len(counts):
        raise InputError(f"classes must be {len(counts)} different names, one per row, not {listed(given)}.")
    task.check_matrix(len(counts), options)
    if names is None and matrix is None and options.positive is not None:
        given = [None, labels.plain(options.positive)]
    classes = Classes(given, {label: label for label in given if label is not None})
    if len(counts) > 2:
        return counts, classes
    if matrix is None:
        # tp is the positive class whatever its name, so `positive` only says which name that is.
        return counts, classes.with_positive(
            1 if options.positive is None else classes.code(options.positive)
        )
    ordered = Classes(sorted(given, key=labels.sort_key), classes.spellings)
    rows = counts.sum(axis=1)[[given.index(label) for label in ordered.values]]
    classes = positive.choose(ordered, rows, options.positive)
    order = [given.index(label) for label in classes.values]
    return counts[np.ix_(order, order)], classes


def _counts(matrix: Any) -> np.ndarray:
    try:
        counts = np.array(matrix, dtype=float)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"The counts must be numbers, in rows of equal length: {error}.") from error
    if counts.ndim != 2 or counts.shape[0] != counts.shape[1] or len(counts) < 2:
        raise InputError(f"matrix must be square, with two classes or more, and its shape is {counts.shape}.")
    limits.check("classes", len(counts), limits.CLASSES)
    bad = counts[~((counts >= 0) & (counts < LARGEST_COUNT) & (counts % 1 == 0))]
    if len(bad):
        raise InputError(f"Counts are whole numbers from 0, not {listed(bad.tolist(), most=3)}.")
    if not counts.any():
        raise InputError("Every count is 0, so there is nothing to evaluate.")
    return counts.astype(np.int64)
