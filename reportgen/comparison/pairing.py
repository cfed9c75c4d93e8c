"""Decides whether two reports saw the same test rows."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.inputs.labels import key
from reportgen.results.report import Results
from reportgen.tasks import TASKS

PAIRED = ("row_id", "features", "truth")


def class_order(old: Results, new: Results) -> np.ndarray:
    """For each of the old report's classes, its place among the new one's. Refuses what cannot be
    compared."""
    if old.task != new.task:
        raise InputError(f"The old report is of a {old.task} task and the new one of a {new.task} task.")
    if old.unit and new.unit and old.unit != new.unit:
        raise InputError(f"The old report's errors are in {old.unit!r} and the new one's in {new.unit!r}.")
    before: list[Hashable] = list(old.classes or [])
    after: list[Hashable] = list(new.classes or [])
    if set(before) != set(after):
        before, after = ([key(label) for label in each] for each in (old.classes or [], new.classes or []))
    if set(before) != set(after) or len(before) != len(after):
        raise InputError(
            f"The classes differ: {listed(old.classes or [])} in the old report, "
            f"{listed(new.classes or [])} in the new."
        )
    if TASKS[old.task].has_positive and before != after:
        raise InputError(
            f"The positive class differs: {old.positive!r} in the old report, {new.positive!r} in the "
            "new. Give both the same positive=."
        )
    return np.array([after.index(label) for label in before], dtype=int)


def in_class_order(table: pd.DataFrame, order: np.ndarray) -> pd.DataFrame:
    if not len(order):
        return table
    recoded = {name: order[table[name].to_numpy()] for name in ("truth", "predicted") if name in table}
    return table.assign(**recoded).rename(
        columns={f"score_{k}": f"score_{place}" for k, place in enumerate(order)}
    )


def pair(old: pd.DataFrame, new: pd.DataFrame, same_features: bool) -> tuple[str, pd.DataFrame]:
    """What the pairing rests on, or why there is none; and the old rows in the order of the new."""
    if len(old) != len(new):
        return "different_rows", old
    basis = "features" if same_features else "truth"
    if (name := next((name for name in ("key", "place") if name in old and name in new), None)) is not None:
        places = pd.Index(old[name]).get_indexer(new[name])
        if (places < 0).any() or (name == "place" and old["key_set"].iloc[0] != new["key_set"].iloc[0]):
            return "different_rows", old
        basis, old = "row_id", old.iloc[places].reset_index(drop=True)
    truth = new["truth"].to_numpy()
    if not np.allclose(old["truth"], truth, rtol=1e-9, atol=0):
        return "different_rows" if basis == "truth" else "different_truth", old
    if not np.allclose(old.get("weight", 1.0), new.get("weight", 1.0)):
        return "different_weights", old
    # Any two test sets with the same class counts look alike once they are sorted.
    steps = np.diff(truth)
    in_runs = truth.dtype.kind == "i" and np.count_nonzero(steps) < len(np.unique(truth))
    if basis == "truth" and (in_runs or (steps >= 0).all() or (steps <= 0).all()):
        return "sorted_truth", old
    return basis, old
