"""A category replaced by its mean target, where the mean included the test rows' own targets."""

from collections.abc import Iterator

import numpy as np

from reportgen.audit.check import AuditCheck, Clear, Leak, passed
from reportgen.audit.pool import Pool
from reportgen.audit.retesting import Retester
from reportgen.inputs.arrays import is_sparse
from reportgen.inputs.columns import INSPECTED_ROWS, as_floats

# With fewer values, a column can match its means by chance, and each mean hides any one row.
FEWEST_LEVELS = 10
# In a category of this many rows, one row's own target moves the mean too little to matter.
LARGE_CATEGORY = 25
# Of the variance of the means, that a smoothed encoding leaves unexplained.
SMOOTHING = 0.02
# Of the test rows, whose value tells their own target exactly: the categories of a row or two.
SMALLEST_SHARE = 0.02


class TargetEncoding(AuditCheck):
    name = "target_encoding"
    leaks = ("target_encoding",)
    by_column = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        task = pool.sample.task
        if task.averages_classes and len(pool.sample.classes) > FEWEST_LEVELS:
            return
        targets = [pool.truth == k for k in np.unique(pool.truth)] if task.has_classes else []
        targets = [each.astype(float) for each in (*targets, pool.truth)][: 2 if task.has_positive else None]
        encoded = {
            name: target
            for name in pool.read("number")
            if _could_be_means(pool, name)
            for target in targets
            if _equals_its_means(pool, name, target) or _tells_single_rows(pool, name, target)
        }
        for names in self.by_acceptance(pool, list(encoded)):
            retest = None
            if not retester.lacks and not is_sparse(pool.data):
                mended = {name: _large_categories_only(pool, name, encoded[name]) for name in names}
                retest = retester.on_data("reencoded", pool.data.assign(**mended))
            small = any(
                _in_small_categories(pool, name, encoded[name]).mean() >= SMALLEST_SHARE for name in names
            )
            if retest is None and not small:
                retest = retester.on_sample("as_tested", pool.sample)
            yield Leak("target_encoding", {"columns": names}, retest, small, names)
        if not encoded:
            yield passed("no_encoding" if pool.training else "no_encoding_in_test")


def _could_be_means(pool: Pool, name: str) -> bool:
    first = as_floats(pool.sample.features.frame[name].head(INSPECTED_ROWS), "number")
    if not (first % 1 > 0).any() or not FEWEST_LEVELS <= len(np.unique(first)) < len(first):
        return False
    return not np.isnan(pool.numbers(name)).any()


def _unexplained(values: np.ndarray, level: np.ndarray, target: np.ndarray) -> float:
    """The share of the variance of each level's mean target that its value misses, allowing for a change of
    scale and for smoothing, which pulls a small category towards the overall mean."""
    size = np.bincount(level)
    seen = size > 0
    value, mean = (np.bincount(level, each)[seen] / size[seen] for each in (values, target))
    size, value = size[seen], (value - values.mean()) / (values.std() or 1)
    terms = np.column_stack([np.ones(len(size)), value, value / size]) * size[:, None] ** 0.5
    centred = (mean - target.mean()) * size**0.5
    residual = centred - terms @ np.linalg.lstsq(terms, centred, rcond=None)[0]
    return float(residual @ residual / (centred @ centred or np.nan))


def _equals_its_means(pool: Pool, name: str, target: np.ndarray) -> bool:
    """An encoding that was made on train alone matches train's means, and not those of both sets."""
    if pool.training is None:
        return False
    values, level, train = pool.numbers(name), pool.codes(name), pool.train
    means = np.unique(np.bincount(level, target) / np.bincount(level))
    if len(means) < FEWEST_LEVELS / 2 or np.corrcoef(values, target)[0, 1] <= 0:
        return False
    both = _unexplained(values, level, target)
    return both < SMOOTHING and both < _unexplained(values[train], level[train], target[train]) / 4


def _tells_single_rows(pool: Pool, name: str, target: np.ndarray) -> bool:
    values = pool.numbers(name)
    in_range = target.min() - 1e-6 <= values.min() and values.max() <= target.max() + 1e-6
    if not in_range or abs(values.mean() - target.mean()) > 0.1 * target.std():
        return False
    test, enough = pool.test, max(FEWEST_LEVELS, SMALLEST_SHARE * len(pool.test))
    if not pool.sample.task.has_classes:
        exact = np.isclose(values[test], target[test], rtol=1e-6)
        # A last value that often repeats is exact too, but on values that are as round as the target's.
        fresh = ~np.isin(values[test].astype(np.float32), target.astype(np.float32))
        return bool(exact.sum() >= enough and fresh.mean() > 0.2)
    # The highest value is held by rows of the rarer class alone, and far too many for chance.
    rare = target if target.mean() < 0.5 else 1 - target
    level = pool.codes(name)
    size, hits = np.bincount(level), np.bincount(level, rare)
    pure = (size == hits) & (size * np.log(rare.mean()) < np.log(1e-6))
    return bool(
        pure[level[test]].sum() >= enough / 2
        and len(np.unique(level[test][rare[test] == 0])) >= FEWEST_LEVELS / 2
    )


def _in_small_categories(pool: Pool, name: str, target: np.ndarray) -> np.ndarray:
    level = pool.codes(name)
    size = np.bincount(level)
    small = size < LARGE_CATEGORY
    if pool.sample.task.has_classes:
        # Small categories share their value with others, as all those with 1 positive in 2 do.
        multiples = (np.bincount(level, target) / size)[:, None] * np.arange(1, LARGE_CATEGORY // 2)
        small |= np.isclose(multiples, multiples.round(), atol=1e-9).any(axis=1)
    return small[level]


def _large_categories_only(pool: Pool, name: str, target: np.ndarray) -> np.ndarray:
    values = pool.numbers(name)
    return np.where(_in_small_categories(pool, name, target), values.mean(), values)
