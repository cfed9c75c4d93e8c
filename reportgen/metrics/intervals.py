"""95 % intervals. `docs/method.md` says which metric uses which, and how well each covers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from reportgen.metrics.tables import Cells, ClassCounts
from reportgen.resampling import RESAMPLES, SamplingDesign, Z
from reportgen.results.base import Estimate

Bounds = tuple[float, float]
# The Bayesian bootstrap takes fewer draws of a large matrix, to hold no more numbers than this.
POSTERIOR_NUMBERS, FEWEST_DRAWS = 8_000_000, 400


@dataclass(frozen=True)
class Statistic:
    """A metric's value, or the reason why it has none."""

    value: float | None
    bounds: Callable[[float], Bounds] | None = None
    """The interval for a test set that is so many times larger, and otherwise alike."""
    reason: str | None = None

    def estimate(self, size_factor: float = 1.0) -> Estimate:
        if self.value is None or self.bounds is None:
            return Estimate(self.value, reason=self.reason)
        low, high = self.bounds(size_factor)
        return Estimate(self.value, float(min(low, self.value)), float(max(high, self.value)))

    def mapped(self, function: Callable[[float], float]) -> "Statistic":
        """The same statistic through a monotonic function."""
        if self.value is None:
            return self
        bounds = self.bounds
        if bounds is None:
            return Statistic(function(self.value), reason=self.reason)

        def mapped_bounds(size_factor: float) -> Bounds:
            low, high = sorted(map(function, bounds(size_factor)))
            return low, high

        return Statistic(function(self.value), mapped_bounds)


def undefined(reason: str) -> Statistic:
    return Statistic(None, reason=reason)


def wilson(share: float, rows: float) -> Bounds:
    """With the Poisson bound of Brown, Cai and DasGupta for up to three events, where Wilson's is too
    tight."""

    def lower(part: float) -> float:
        events = part * rows
        plain = (events + Z * Z / 2 - Z * math.sqrt(events * (1 - part) + Z * Z / 4)) / (rows + Z * Z)
        poisson = np.interp(events, [0, 1, 2, 3, 4], [0, 0.0513, 0.355, 0.818, 4]) / rows if events < 4 else 1
        return max(0.0, min(plain, float(poisson)))

    return lower(share), 1 - lower(1 - share)


def proportion(
    hit: np.ndarray,
    miss: np.ndarray,
    copies: np.ndarray,
    design: SamplingDesign,
    at_risk: tuple[np.ndarray, np.ndarray] | None = None,
) -> Statistic:
    """hit / (hit + miss) over independent units, with Wilson's interval.

    Weights and clusters turn both sums into effective counts. Where few units hit or miss, their size is
    taken from `at_risk`, the units that could have: no false alarm seen among heavy rows proves little.
    """
    hits, misses = float(copies @ hit), float(copies @ miss)

    def typical(amount: np.ndarray, pool: np.ndarray) -> float:
        pool = pool if pool.any() else hit + miss
        prior = float(copies @ pool**2 / (copies @ pool))
        seen = float(copies @ (amount > 0))
        return (seen * float(copies @ amount**2 / (copies @ amount)) + prior) / (seen + 1) if seen else prior

    hit_pool, miss_pool = at_risk or (hit + miss, hit + miss)
    hit_size, miss_size = typical(hit, hit_pool), typical(miss, miss_pool)
    rows = hits / hit_size + misses / miss_size
    share = hits / hit_size / rows
    # A cluster that holds hits and misses together adds less variance than two apart.
    together = 2 * float(copies @ (hit * miss)) / (hit_size * misses + miss_size * hits)
    rows /= max(1 - together, 0.02) * design.small_sample_factor

    def weighted(part: float) -> float:
        return part * hit_size / (part * hit_size + (1 - part) * miss_size)

    ratio = Statistic(share, lambda size_factor: wilson(share, rows * size_factor)).mapped(weighted)
    return Statistic(hits / (hits + misses), ratio.bounds)


def share_of(chosen: np.ndarray, design: SamplingDesign) -> Statistic:
    """The weighted share of entries that are `chosen`."""
    if design.clustered:
        hit, miss = design.by_block(design.weight * chosen), design.by_block(design.weight * ~chosen)
        return proportion(hit, miss, np.ones(len(hit)), design)
    total = np.bincount(chosen, design.weight, 2)
    size = np.nan_to_num(np.bincount(chosen, design.weight_squared, 2) / total, nan=1.0)
    return proportion(size * [0, 1], size * [1, 0], total / size, design)


def bayesian_bootstrap(
    formula: Callable[[ClassCounts], np.ndarray], cells: Cells, limits: Bounds
) -> Statistic:
    """A function of the confusion matrix, with the interval of a Bayesian bootstrap of its counts."""
    value = float(formula(cells.counts))

    def bounds(size_factor: float) -> Bounds:
        if size_factor not in cells.posterior:
            cells.posterior[size_factor] = _posterior(cells, size_factor)
        low, middle, high = np.nanquantile(formula(cells.posterior[size_factor]), [0.025, 0.5, 0.975])
        # The bootstrap of an average over many small classes is biased: keep its spread, not its bias.
        bias = middle - value if cells.classes > 2 else 0.0
        stretch = math.sqrt(cells.design.small_sample_factor)
        low, high = (value + (end - bias - value) * stretch for end in (low, high))
        return max(limits[0], low), min(limits[1], high)

    return Statistic(value, bounds)


def _posterior(cells: Cells, size_factor: float) -> ClassCounts:
    """Each draw adds a prior row, right in half the draws and wrong in the rest.

    For a proportion that is the mid-p interval. It keeps a perfect score from looking certain.
    """
    (copies, unit), classes = cells.units, cells.classes
    rng = np.random.default_rng(cells.design.seed)
    count = int(np.clip(POSTERIOR_NUMBERS / len(copies), FEWEST_DRAWS, 2 * RESAMPLES))
    drawn = unit.combined(rng.gamma(copies * size_factor, size=(count, len(copies))))
    present = np.flatnonzero(cells.counts.actual)
    size = (copies @ unit.actual**2) / (copies @ unit.actual)
    draw = np.arange(count)
    # With two classes each gets its row, since one of them may be all the uncertainty there is.
    for truth in [np.full(count, k) for k in present] if classes == 2 else [rng.choice(present, count)]:
        right = rng.random(count) < 0.5
        answer = np.where(right, truth, (truth + rng.integers(1, classes, count)) % classes)
        weight = rng.exponential(size[truth])
        drawn.hits[draw, truth] += np.where(right, weight, 0)
        drawn.actual[draw, truth] += weight
        drawn.predicted[draw, answer] += weight
    return drawn


def ratio_of_sums(
    top: np.ndarray, bottom: np.ndarray, design: SamplingDesign, unseen: float, least: float = 0.0
) -> Statistic:
    """A mean loss, with the interval of a studentised bootstrap over blocks.

    Where every loss is the same there is nothing to resample. The interval then allows for the share of
    rows that could have gone unseen, each with a loss of `unseen`.
    """
    value = float(top.sum() / bottom.sum())
    top, bottom = design.by_block(top), design.by_block(bottom)
    if len(top) < 2:
        return Statistic(value, reason="one_unit")
    residual = top - value * bottom
    error = float(np.sqrt(residual @ residual) / bottom.sum())

    def without_variance(size_factor: float) -> Bounds:
        reach = wilson(0.0, design.independent_units * size_factor)[1] * max(unseen, abs(value))
        return max(least, value - reach), value + reach

    @cache
    def t_quantiles() -> np.ndarray:
        terms = np.stack([residual, bottom, residual**2, residual * bottom, bottom**2], axis=1)
        gap, base, gap2, cross, base2 = (design.bootstrap @ terms).T
        shift = gap / base
        t = gap / np.sqrt(np.maximum(gap2 - 2 * shift * cross + shift**2 * base2, 0))
        # A resample that misses the only few losses has no spread, and an unbounded t.
        return np.quantile(np.nan_to_num(t).clip(-12, 12), [0.975, 0.025])

    def bounds(size_factor: float) -> Bounds:
        root, (below, above) = math.sqrt(size_factor), t_quantiles()
        down, up = (max(Z + (reach - Z) / root, 1.0) * error / root for reach in (below, -above))
        return max(least, value - down), value + up

    return Statistic(value, without_variance if error <= 1e-12 * abs(value) else bounds)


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
