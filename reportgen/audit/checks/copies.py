"""Test rows that are copies of training rows, exactly or nearly."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.audit.check import AuditCheck, Clear, Leak, passed, unchecked
from reportgen.audit.checks.oversampling import Oversampling
from reportgen.audit.neighbours import NEIGHBOUR, Neighbours, components
from reportgen.audit.pool import Pool
from reportgen.audit.retesting import Retester
from reportgen.diagnosis.evidence import combined
from reportgen.inputs.arrays import is_sparse
from reportgen.results.decision import FEWEST_ROWS

# Fewer copies than this share of the test rows cannot move a metric by more than a point.
SMALLEST_EXCESS = 0.01
# Chance passes it once in 4,000 tests. It is strict because a finding blocks approval.
SURE_Z = 3.5
# A row that the test set itself holds this often is a common pattern, not a copy.
COMMON_ROW = 4
# Real data sets repeat up to about this share of their rows, and twice as many nearly, with no one at fault.
NATURAL_SHARE = 0.1
# Of one class's rows. Spam that is sent from templates stays under it.
NEAR_IN_A_CLASS = 0.65
# A twin whose target differs this much less than an unrelated neighbour's is the same observation.
SAME_TARGET = 0.25
# Of rows with the same features, the share that has the same target if they are copies.
SAME_OBSERVATION = 0.98
# The test rows that show whether there are near copies; those that are measured if so; and the rows searched.
PROBED_ROWS, MEASURED_ROWS, SEARCHED_ROWS = 400, 5000, 50_000


def _exceeds(copied: int, rows: int, twins: int, among: int) -> bool:
    """With no leak, a test row has a twin in train as often as a training row has."""
    rows, among = max(rows, 1), max(among, 1)
    pooled = (copied + twins) / (rows + among)
    # Twins come in pairs, which doubles their variance.
    error = math.sqrt(pooled * (1 - pooled) * (1 / rows + 2 / among))
    excess = copied / rows - twins / among
    return copied >= 3 and excess > SURE_Z * error and excess >= SMALLEST_EXCESS


def repeated(keys: np.ndarray) -> np.ndarray:
    return pd.Series(keys).duplicated(keep=False).to_numpy()


def _implied_share(test: np.ndarray, train_rows: int) -> float:
    """Of test rows with a twin in train, from those with one among themselves. A larger set offers more
    twins, but ever fewer new ones."""
    times = min(train_rows / len(test), 3) if len(test) else 0
    return 1 - (1 - repeated(test).sum() / max(len(test), 1)) ** times


def coinciding(keys: np.ndarray, pool: Pool) -> float:
    """The share of rows that would have a twin for want of columns to tell them apart."""
    if pool.read("text") or (pool.model is not None and is_sparse(pool.model.data)):
        return 0.0
    return float(repeated(combined(pool.rng().permuted(keys, axis=1))).mean())


class CopiedRows(AuditCheck):
    name = "copied_rows"
    leaks = ("copied_rows", "duplicated_rows", "near_copies")
    needs_train = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        train, test = pool.keys[pool.train], pool.keys[pool.test]
        distinct, times = np.unique(test, return_counts=True)
        common, copied = distinct[times >= COMMON_ROW], np.isin(test, train)
        rare, rare_train = ~np.isin(test, common), train[~np.isin(train, common)]
        facts = {
            "copied": int(copied.sum()),
            "share": float(copied.mean()),
            "natural": float(repeated(train).mean()),
        }
        # Augmenting train dilutes its twins, so those within the test set count too.
        twins = max(repeated(rare_train).sum(), len(rare_train) * _implied_share(test[rare], len(rare_train)))
        certain = _exceeds(int((copied & rare).sum()), int(rare.sum()), int(twins), len(rare_train))
        natural = passed("natural", **facts)
        if not certain and Oversampling.name in pool.found:
            yield unchecked("oversampled")
        elif certain or _are_duplicates(pool, float(np.isin(distinct, train).mean())):
            leaked = copied & rare if certain else copied
            retest = retester.on_rows("without_copies", ~leaked)
            retest = retest or retester.on_new_groups("copies_together", pd.factorize(pool.keys)[0])
            code, otherwise = ("copied_rows", None) if certain else ("duplicated_rows", natural)
            yield Leak(code, facts, retest, certain, if_harmless=otherwise)
        elif leak := _near_copies(pool, retester, copied):
            yield leak if leak.certain else leak._replace(if_harmless=natural)
        else:
            yield natural


def _are_duplicates(pool: Pool, share: float) -> bool:
    """Rows that were repeated before the split are as common within train as across it. Unlike rows that
    coincide, they are too detailed to meet by chance, and always have the same target."""
    if share < NATURAL_SHARE:
        return False
    train, test = pool.evidence.row_keys
    alike = np.isin(test, train).sum()
    agree = np.isin(pool.keys[pool.test], pool.keys[pool.train]).sum() >= SAME_OBSERVATION * alike
    return bool(agree and coinciding(np.hstack(pool.evidence.column_keys), pool) < share / 3)


def _near_copies(pool: Pool, retester: Retester, copied: np.ndarray) -> Leak | None:
    neighbours, train = Neighbours(pool), pool.some(pool.train, SEARCHED_ROWS)
    if min(len(train), len(pool.test)) < max(FEWEST_ROWS, 2 * NEIGHBOUR) or neighbours.vectors is None:
        return None
    probed = pool.some(pool.test, PROBED_ROWS)
    twin, tenth, near = neighbours.of(probed, train)
    if near.mean() < NATURAL_SHARE / 2:
        return None
    of_text = is_sparse(neighbours.vectors)
    apart, far = (pool.disagreement(probed[near], other[near]) for other in (twin, tenth))
    if of_text:
        far = pool.disagreement(probed[near], pool.rng().choice(train, near.sum()))
    if apart.mean() > SAME_TARGET * far.mean() or np.count_nonzero(far > apart) < 5:
        return None
    in_train = neighbours.of(pool.some(train, 2 * PROBED_ROWS), train).is_near
    certain = _exceeds(int(near.sum()), len(near), int(in_train.sum()), len(in_train))
    # Exact copies have been judged already.
    fresh = near & ~copied[probed - len(pool.train)]
    if not (
        certain or fresh.mean() >= NATURAL_SHARE * (2 if of_text else 1) or _fill_a_class(pool, probed, near)
    ):
        return None

    measured = pool.some(pool.test, MEASURED_ROWS)
    share = float(near.mean())
    neighbours.loosen()
    near = neighbours.of(measured, train).is_near
    retest = retester.on_rows("without_copies", ~near, measured - len(pool.train))
    if retest is None and not retester.lacks:
        rows = pool.some(np.arange(len(pool.truth)), retester.most_rows)
        group = components(len(pool.truth), *neighbours.pairs(rows))
        retest = retester.on_splits("copies_together", rows, retester.folds(rows, group), group)
    return Leak("near_copies", {"share": share}, retest, certain)


def _fill_a_class(pool: Pool, rows: np.ndarray, near: np.ndarray) -> bool:
    if not pool.sample.task.has_classes:
        return False
    size = np.bincount(pool.truth[rows])
    return bool(
        ((size >= FEWEST_ROWS) & (np.bincount(pool.truth[rows], near) >= NEAR_IN_A_CLASS * size)).any()
    )
