"""The difference between two models, with its interval and p-value."""

import math
from statistics import NormalDist

import numpy as np

from reportgen.metrics.intervals import difference
from reportgen.resampling import SamplingDesign, Z
from reportgen.results.base import Estimate
from reportgen.results.comparison import Change


def _two_sided_p(z: float) -> float:
    return 2 * NormalDist().cdf(-max(z, 0))


def z_test(values: tuple[float, float], error: float, test: str, continuity: float = 0.0) -> Change:
    """`continuity` is the correction for a metric that moves in jumps."""
    old, new = values
    gap, reach = new - old, Z * error + continuity
    beyond = abs(gap) - continuity - 1e-12 * abs(old)
    p = _two_sided_p(beyond / error) if error else 0.0 if beyond > 0 else 1.0
    return Change(old, new, gap, gap - reach, gap + reach, p, test)


def from_bootstrap(
    values: tuple[float, float], draws: np.ndarray, design: SamplingDesign, continuity: float = 0.0
) -> Change:
    """`draws` are the difference in each of the design's paired resamples."""
    blocks = len(design.blocks)
    correction = design.of_blocks.small_sample_factor * blocks / max(blocks - 1, 1)
    return z_test(values, float(np.nanstd(draws)) * math.sqrt(correction), "bootstrap", continuity)


def untested(old: float | None, new: float | None) -> Change:
    return Change(old, new, None if old is None or new is None else new - old, None, None, None)


def unpaired(old: Estimate, new: Estimate) -> Change:
    if old.low is None or new.low is None:
        return untested(old.value, new.value)
    gap = difference(new, old)
    assert gap.value is not None
    low, high = gap.bounds
    towards_zero = high - gap.value if gap.value < 0 else gap.value - low
    p = _two_sided_p(Z * abs(gap.value) / towards_zero) if towards_zero else 0.0 if gap.value else 1.0
    return Change(old.value, new.value, gap.value, low, high, p, "independent")


def of_losses(old: np.ndarray, new: np.ndarray, design: SamplingDesign, *, zero_one: bool) -> Change:
    """The mean loss of the same rows. For a loss of 0 or 1, McNemar's exact test where that applies."""
    weight = design.weight / design.weight.sum()
    before, after, rows = float(weight @ old), float(weight @ new), len(old)
    if zero_one and design.is_simple:
        rose, fell = int((new > old).sum()), int((new < old).sum())
        # Agresti and Min's interval: half a row more in each cell.
        centre = (rose - fell) / (rows + 2)
        reach = Z * math.sqrt(rose + fell + 1 - (rose - fell) ** 2 / (rows + 2)) / (rows + 2)
        low, high = max(centre - reach, -1), min(centre + reach, 1)
        return Change(before, after, after - before, low, high, _sign_test(rose, fell), "mcnemar")
    variance = design.variance((new - old - (after - before)) / design.weight.sum())
    continuity = float(weight @ weight) / 2 if zero_one else 0.0
    return z_test((before, after), math.sqrt(variance * rows / max(rows - 1, 1)), "paired", continuity)


def _sign_test(first: int, second: int) -> float:
    total, fewer = first + second, min(first, second)
    counts = np.arange(1, fewer + 1)
    log_ways = np.append(0, np.cumsum(np.log((total - counts + 1) / counts)))
    return min(1.0, 2 * float(np.exp(log_ways - total * math.log(2)).sum()))
