"""95 % intervals. `docs/method.md` says which metric uses which, and how well each covers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import cast

import numpy as np

from reportgen.metrics.tables import Entries, Tally, Totals
from reportgen.results.base import Estimate

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
RESAMPLES = 2000
Bounds = tuple[float, float]


@dataclass(frozen=True)
class Measure:
    value: float | None
    bounds: Callable[[float], Bounds] | None = None
    """The interval for a test set that is so many times larger, and otherwise alike."""
    reason: str | None = None

    def estimate(self, growth: float = 1.0) -> Estimate:
        if self.value is None or self.bounds is None:
            return Estimate(self.value, reason=self.reason)
        low, high = self.bounds(growth)
        return Estimate(self.value, float(min(low, self.value)), float(max(high, self.value)))

    def mapped(self, function: Callable[[float], float]) -> "Measure":
        """The same measure through a monotonic function."""
        if self.value is None:
            return self
        bounds = self.bounds
        if bounds is None:
            return Measure(function(self.value), reason=self.reason)

        def mapped_bounds(growth: float) -> Bounds:
            low, high = sorted(map(function, bounds(growth)))
            return low, high

        return Measure(function(self.value), mapped_bounds)


def undefined(reason: str) -> Measure:
    return Measure(None, reason=reason)


def wilson(share: float, rows: float) -> Bounds:
    """With the Poisson bound of Brown, Cai and DasGupta for up to three events, where Wilson's is too
    tight."""

    def lower(part: float) -> float:
        events = part * rows
        plain = (events + Z * Z / 2 - Z * math.sqrt(events * (1 - part) + Z * Z / 4)) / (rows + Z * Z)
        poisson = np.interp(events, [0, 1, 2, 3, 4], [0, 0.0513, 0.355, 0.818, 4]) / rows if events < 4 else 1
        return max(0.0, min(plain, float(poisson)))

    return lower(share), 1 - lower(1 - share)


def few_clusters_factor(entries: Entries) -> float:
    """How much a variance must grow for having been estimated from few clusters: (t / z) squared."""
    count = entries.unit_count
    return 1.0 if count is None else (1 + (Z * Z + 1) / (4 * max(count - 1, 1))) ** 2


def proportion(
    hit: np.ndarray,
    miss: np.ndarray,
    copies: np.ndarray,
    entries: Entries,
    pools: tuple[np.ndarray, np.ndarray] | None = None,
) -> Measure:
    """hit / (hit + miss) over independent units, with Wilson's interval.

    Weights and clusters turn both sums into effective counts. Where few units hit or miss, their size is
    taken from `pools`, the units that could have: no false alarm seen among heavy rows proves little.
    """
    hits, misses = float(copies @ hit), float(copies @ miss)

    def typical(amount: np.ndarray, pool: np.ndarray) -> float:
        pool = pool if pool.any() else hit + miss
        prior = float(copies @ pool**2 / (copies @ pool))
        seen = float(copies @ (amount > 0))
        return (seen * float(copies @ amount**2 / (copies @ amount)) + prior) / (seen + 1) if seen else prior

    hit_pool, miss_pool = pools or (hit + miss, hit + miss)
    hit_size, miss_size = typical(hit, hit_pool), typical(miss, miss_pool)
    rows = hits / hit_size + misses / miss_size
    share = hits / hit_size / rows
    # A cluster that holds hits and misses together adds less variance than two apart.
    together = 2 * float(copies @ (hit * miss)) / (hit_size * misses + miss_size * hits)
    rows /= max(1 - together, 0.02) * few_clusters_factor(entries)

    def weighted(part: float) -> float:
        return part * hit_size / (part * hit_size + (1 - part) * miss_size)

    ratio = Measure(share, lambda growth: wilson(share, rows * growth)).mapped(weighted)
    return Measure(hits / (hits + misses), ratio.bounds)


def share_of(chosen: np.ndarray, entries: Entries) -> Measure:
    """The weighted share of entries that are `chosen`."""
    if entries.clustered:
        hit, miss = entries.by_block(entries.weight * chosen), entries.by_block(entries.weight * ~chosen)
        return proportion(hit, miss, np.ones(len(hit)), entries)
    total = np.bincount(chosen, entries.weight, 2)
    size = np.nan_to_num(np.bincount(chosen, entries.weight_squared, 2) / total, nan=1.0)
    return proportion(size * [0, 1], size * [1, 0], total / size, entries)


def redrawn(formula: Callable[[Tally], np.ndarray], totals: Totals, least: float = 0.0) -> Measure:
    """A function of the confusion matrix, with the interval of a Bayesian bootstrap of its counts."""
    value = float(formula(totals.cells.tally))

    def bounds(growth: float) -> Bounds:
        key = ("tallies", growth)
        if key not in totals.memo:
            totals.memo[key] = _redraw(totals, growth)
        draws = formula(cast(Tally, totals.memo[key]))
        low, middle, high = np.nanquantile(draws, [0.025, 0.5, 0.975])
        # Averages over many small classes drift when redrawn: keep the spread, not the drift.
        drift = middle - value if totals.cells.classes > 2 else 0.0
        stretch = math.sqrt(few_clusters_factor(totals.cells.entries))
        low, high = (value + (end - drift - value) * stretch for end in (low, high))
        return max(least, low), min(1.0, high)

    return Measure(value, bounds)


def _redraw(totals: Totals, growth: float) -> Tally:
    """Each draw adds an imagined row, right in half the draws and wrong in the rest.

    For a proportion that is the mid-p interval. It keeps a perfect score from looking certain.
    """
    copies, unit = totals.cells.units
    rng = np.random.default_rng(totals.seed)
    count = int(np.clip(8_000_000 / len(copies), 400, 2 * RESAMPLES))
    drawn = unit.combined(rng.gamma(copies * growth, size=(count, len(copies))))
    classes = totals.cells.classes
    present = np.flatnonzero(totals.cells.tally.actual)
    size = (copies @ unit.actual**2) / (copies @ unit.actual)
    draw = np.arange(count)
    # With two classes each gets its row, since one of them may be all the uncertainty there is.
    for truth in [np.full(count, k) for k in present] if classes == 2 else [rng.choice(present, count)]:
        right = rng.random(count) < 0.5
        answer = np.where(right, truth, (truth + rng.integers(1, classes, count)) % classes)
        weight = rng.exponential(size[truth])
        drawn.hits[draw, truth] += weight * right
        drawn.actual[draw, truth] += weight
        drawn.predicted[draw, answer] += weight
    return drawn


def ratio_of_sums(
    top: np.ndarray, bottom: np.ndarray, totals: Totals, unseen: float, least: float = 0.0
) -> Measure:
    """A mean loss, with the interval of a studentised bootstrap over blocks.

    Where every loss is the same there is nothing to resample. The interval then allows for the share of
    rows that could have gone unseen, each with a loss of `unseen`.
    """
    entries = totals.cells.entries
    value = float(top.sum() / bottom.sum())
    top, bottom = entries.by_block(top), entries.by_block(bottom)
    blocks = len(top)
    if blocks < 2:
        return Measure(value, reason="one_unit")
    residual = top - value * bottom
    error = float(np.sqrt(residual @ residual) / bottom.sum())
    if error <= 1e-12 * abs(value):
        independent = entries.unit_count or totals.cells.rows

        def blind(growth: float) -> Bounds:
            reach = wilson(0.0, independent * growth)[1] * max(unseen, abs(value))
            return max(least, value - reach), value + reach

        return Measure(value, blind)

    if "blocks" not in totals.memo:
        picks = np.random.default_rng(totals.seed).integers(blocks, size=(RESAMPLES, blocks))
        picks += blocks * np.arange(RESAMPLES)[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size)
        totals.memo["blocks"] = counts.reshape(picks.shape).astype(float)
    terms = np.stack([residual, bottom, residual**2, residual * bottom, bottom**2], axis=1)
    gap, base, gap2, cross, base2 = (cast(np.ndarray, totals.memo["blocks"]) @ terms).T
    shift = gap / base
    t = gap / np.sqrt(np.maximum(gap2 - 2 * shift * cross + shift**2 * base2, 0))
    # A resample that misses the only few losses has no spread, and an unbounded t.
    below, above = np.quantile(np.nan_to_num(t).clip(-12, 12), [0.975, 0.025])

    def bounds(growth: float) -> Bounds:
        root = math.sqrt(growth)
        down, up = (max(Z + (reach - Z) / root, 1.0) * error / root for reach in (below, -above))
        return max(least, value - down), value + up

    return Measure(value, bounds)


def score_interval(value: float, variance_at: Callable[[np.ndarray], np.ndarray]) -> Bounds:
    """The true values from 0 to 1 that are within Z of their own standard errors from `value`."""
    inside, outside = np.array([value, value]), np.array([0.0, 1.0])
    for _ in range(40):
        middle = (inside + outside) / 2
        near = (middle - value) ** 2 <= Z * Z * variance_at(middle)
        inside, outside = np.where(near, middle, inside), np.where(near, outside, middle)
    return float(inside[0]), float(inside[1])


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates, with Newcombe's way of joining their intervals."""
    assert first.value is not None and second.value is not None
    gap = first.value - second.value
    down = math.hypot(first.value - first.bounds[0], second.bounds[1] - second.value)
    return Estimate(
        gap, gap - down, gap + math.hypot(first.bounds[1] - first.value, second.value - second.bounds[0])
    )


def variance_of(influence: np.ndarray, entries: Entries) -> float:
    """The variance of a statistic that each entry moves by `influence` times its weight."""
    if entries.clustered:
        return float((entries.by_block(influence * entries.weight) ** 2).sum()) * few_clusters_factor(entries)
    return float(entries.weight_squared @ influence**2)


def effective_rows(chosen: np.ndarray, entries: Entries) -> float:
    """Kish's effective size of the chosen entries, counting a cluster as one."""
    weight = entries.weight * chosen
    squares = (entries.by_block(weight) ** 2).sum() if entries.clustered else entries.weight_squared @ chosen
    return float(weight.sum() ** 2 / squares)
