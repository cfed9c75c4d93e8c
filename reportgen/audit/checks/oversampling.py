"""A class that was enlarged before the split, with copies or with SMOTE's points between its rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.audit.check import AuditCheck, Clear, Leak, passed
from reportgen.audit.neighbours import nearest
from reportgen.audit.pool import Pool
from reportgen.audit.retesting import Retest, Retester, Split

# Of a class's distinct test rows that have a copy in train. Enlarging it by half gives about this many.
COPIED_SHARE = 0.3
# Of a class's test rows that lie between two others.
SYNTHETIC_SHARE = 0.15
# A class must show either sign this many times as often as the class that shows it least.
ABOVE_CONTROL = 3.0
# Of each class, with fewer test rows than the first no share is sure, and more than the second add nothing.
FEWEST_ROWS, PROBED_ROWS = 15, 100
# SMOTE joins a row to one of its 5 nearest, so both ends of a line are mostly among so many of a point's own.
NEIGHBOURS = 16
# A line is told in the columns with most values, and searched for among so many rows of a class.
COLUMNS, SEARCHED_ROWS = 200, 30_000
# As a share of a column's spread: what a trip through float32 may lose.
PRECISION = 1e-5
# The smallest class over the largest, once a resampler has evened them out.
BALANCED = 0.95
# The least that people ask of one.
SMALLEST_RATIO = 0.09


def _stand_out(pool: Pool, shares: dict[int, float], least: float) -> list[int]:
    control = min(shares.values(), default=0)
    classes = [k for k, share in shares.items() if share >= max(least, ABOVE_CONTROL * control)]
    # Nobody enlarges a class beyond the largest, or leaves it rare.
    sizes = np.bincount(pool.truth)
    largest = np.delete(sizes, classes).max(initial=0)
    return [k for k in classes if SMALLEST_RATIO * largest <= sizes[k] <= largest / BALANCED]


def _test_rows_by_class(pool: Pool) -> dict[int, np.ndarray]:
    """Empty unless train and test mix their classes alike, as they do when resampled together."""
    if pool.training is None or not pool.sample.task.has_classes:
        return {}
    train, test = (
        np.bincount(pool.truth[rows], minlength=len(pool.sample.classes)) for rows in (pool.train, pool.test)
    )
    both = (train + test) / len(pool.truth)
    error = np.sqrt(both * (1 - both) * (1 / train.sum() + 1 / test.sum()))
    if (abs(train / train.sum() - test / test.sum()) > 4 * error + 0.01).any():
        return {}
    return {int(k): pool.test[pool.sample.truth == k] for k in np.flatnonzero(test >= FEWEST_ROWS)}


def _copied_classes(pool: Pool) -> list[int]:
    """Counted in distinct rows, so that one very common row does not pass for oversampling."""
    shares = {
        k: float(np.isin(np.unique(pool.keys[rows]), pool.keys[pool.train]).mean())
        for k, rows in _test_rows_by_class(pool).items()
    }
    return _stand_out(pool, shares, COPIED_SHARE) if shares else []


class Oversampling(AuditCheck):
    name = "oversampling"
    leaks = ("oversampled", "synthetic_rows")
    needs_train = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        if not pool.sample.task.has_classes:
            return
        sizes = np.bincount(pool.truth)
        balanced = bool(sizes[sizes > 0].min() >= BALANCED * sizes.max())
        otherwise = None if balanced else passed("no_oversampling")
        if classes := _copied_classes(pool):
            enlarged = np.isin(pool.truth, classes)
            group = pd.factorize(np.where(enlarged, pool.keys, np.arange(len(enlarged), dtype=np.uint64)))[0]
            real = ~pd.Series(group).duplicated().to_numpy()
            rows = retester.whole_groups(group)
            splits = [(train, test[real[test]]) for train, test in retester.folds(rows, group)]
            share = float(np.isin(pool.keys[pool.test][enlarged[pool.test]], pool.keys[pool.train]).mean())
            facts = {"classes": classes, "share": share}
            yield Leak(
                "oversampled",
                facts,
                retester.on_splits("resampled_after", rows, splits),
                balanced,
                if_harmless=otherwise,
            )
            return
        by_class = _test_rows_by_class(pool)
        lines = Lines.of(pool, balanced=balanced) if len(by_class) > 1 else None
        shares = {k: lines.share_between(rows, k) for k, rows in by_class.items()} if lines else {}
        if lines and (classes := _stand_out(pool, shares, SYNTHETIC_SHARE)):
            retest, share = _on_real_rows(pool, retester, lines, classes)
            yield Leak(
                "synthetic_rows",
                {"classes": classes, "share": share},
                retest,
                balanced,
                if_harmless=otherwise,
            )
        else:
            yield passed("no_oversampling")


class Lines:
    """Finds the rows that lie on the line between two others of their class."""

    def __init__(self, pool: Pool, points: np.ndarray, tolerance: np.ndarray, boolean: np.ndarray) -> None:
        self.pool, self.points, self.tolerance = pool, points, tolerance
        two_values = np.ptp(points, axis=0) < 1.5 * tolerance
        self.flags = two_values & boolean, two_values & ~boolean

    @classmethod
    def of(cls, pool: Pool, *, balanced: bool) -> "Lines | None":
        """SMOTE's points are cut back to whole numbers in a column of them, which chance can imitate. A
        table with nothing finer is searched only if its classes are evened out."""
        names = [
            name
            for name in pool.read("number", "category")
            if pool.kinds[name] == "number" or pool.sample.features.frame[name].dtype.kind == "b"
        ]
        if len(names) < 2:
            return None
        rows = pool.some(np.arange(len(pool.truth)), 5000)
        gaps = [np.diff(np.unique(np.nan_to_num(pool.numbers(name)[rows]))) for name in names]
        chosen = [
            place
            for place in np.argsort([-len(each) for each in gaps], kind="stable")[:COLUMNS]
            if len(gaps[place])
        ]
        if len(chosen) < 2:
            return None
        points = np.nan_to_num(np.column_stack([pool.numbers(names[place]) for place in chosen]))
        step, floor = (
            np.array([gaps[place].min() for place in chosen]),
            PRECISION * abs(points[rows]).mean(axis=0),
        )
        on_grid = np.array(
            [np.mean(abs(gaps[place] / gaps[place].min() % 1 - 0.5) > 0.49) > 0.9 for place in chosen]
        ) & (step > floor)
        if np.count_nonzero(~on_grid) < 2 and not balanced:
            return None
        boolean = np.array([pool.kinds[names[place]] == "category" for place in chosen])
        return cls(pool, points, np.where(on_grid, 0.999 * step, floor), boolean)

    def ends(self, rows: np.ndarray, among: np.ndarray, count: int = NEIGHBOURS) -> np.ndarray:
        """For each row, two of the rows `among` that it lies strictly between; -1 where there are none."""
        found = np.full((len(rows), 2), -1)
        among = among[np.unique(self.points[among], axis=0, return_index=True)[1]]
        if (count := min(count, len(among))) < 3 or not len(rows):
            return found
        pairs = np.array(np.triu_indices(count, 1))
        around = among[nearest(self.points[rows], self.points[among], count)[0]]
        for part in np.array_split(np.arange(len(rows)), 1 + len(rows) * count**2 // 500_000):
            offset = (self.points[around[part]] - self.points[rows[part], None]) / self.tolerance
            # Rows that differ in one column alone are always in line.
            apart = (abs(offset) >= 1).sum(axis=2) >= 2
            row, pair = np.nonzero(apart[:, pairs[0]] & apart[:, pairs[1]])
            # Each column allows a stretch of the line, and all must have a point of it in common.
            low, high = np.zeros(len(row)), np.ones(len(row))
            for column in np.moveaxis(offset, 2, 0):
                start = column[row, pairs[0][pair]]
                length = column[row, pairs[1][pair]] - start + 1e-12
                edges = (-1 - start) / length, (1 - start) / length
                low, high = np.maximum(low, np.minimum(*edges)), np.minimum(high, np.maximum(*edges))
                row, pair, low, high = (each[low < high] for each in (row, pair, low, high))
            # Between 0 and 1, a cast rounds up in every column of its type, or down in every one.
            for flags in self.flags:
                first, second = (offset[:, :, flags][row, side[pair]] for side in pairs)
                cast = ~np.maximum(first, second).any(axis=1) | ~np.minimum(first, second).any(axis=1)
                row, pair = row[cast], pair[cast]
            found[part[row]] = around[part[row][:, None], pairs.T[pair]]
        return found

    def share_between(self, rows: np.ndarray, k: int) -> float:
        among = self.pool.some(np.flatnonzero(self.pool.truth == k), SEARCHED_ROWS)
        return float((self.ends(self.pool.some(rows, PROBED_ROWS), among)[:, 0] >= 0).mean())

    def parents(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The synthetic rows of a class, and the two real rows that each came from, if they can be told."""
        real = every = self.pool.some(np.flatnonzero(self.pool.truth == k), SEARCHED_ROWS)
        # SMOTE between two equal rows gives a third.
        real = np.sort(real[np.unique(self.points[real], axis=0, return_index=True)[1]])
        # Synthetic points crowd out a row's real neighbours, so each pass finds some that the last could not.
        for count in (NEIGHBOURS, NEIGHBOURS, 3 * NEIGHBOURS):
            real = real[self.ends(real, real, count)[:, 0] < 0]
        synthetic = np.setdiff1d(every, real)
        return synthetic, self.ends(synthetic, real)


def _on_real_rows(
    pool: Pool, retester: Retester, lines: Lines, classes: list[int]
) -> tuple[Retest | None, float]:
    """With the share of those classes' test rows that are synthetic."""
    synthetic, parents = (np.concatenate(each) for each in zip(*map(lines.parents, classes), strict=True))
    share = float(np.isin(pool.test[np.isin(pool.sample.truth, classes)], synthetic).mean())
    every = np.arange(len(pool.truth))
    rows = pool.some(every, retester.most_rows)
    real = np.setdiff1d(every, synthetic)
    real = pool.some(real, len(real) * len(rows) // len(every))

    def resampled(train: np.ndarray, test: np.ndarray) -> Split:
        """With as many synthetic rows for each real one as before, none of them made from a held-out row."""
        usable = synthetic[~np.isin(parents, test).any(axis=1) & (parents[:, 0] >= 0)]
        wanted = len(synthetic) * len(train) // (len(every) - len(synthetic))
        return np.concatenate(
            [train, np.resize(pool.rng().permutation(usable), wanted if len(usable) else 0)]
        ), test

    splits = [resampled(*split) for split in retester.folds(real, every)]
    return retester.on_splits("resampled_after", rows, splits), share
