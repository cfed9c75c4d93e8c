"""Tells wrong labels from hard rows, and outlying targets from large errors."""

from statistics import NormalDist

import numpy as np

from reportgen.metrics.intervals import wilson

# Of the score, finest at its ends, where wrong labels show.
BINS = 40
# Real data sets have about this share of doubtful labels without being at fault.
SMALLEST_NOISE = 0.04
# Of all errors, that the noise must account for.
SMALLEST_SHARE = 0.38
# Twice this log likelihood ratio is a chi-squared score that chance passes once in about 700.
SURE = 4.5
# With fewer, most bins hold a row or two.
FEWEST_ROWS = 100


def label_noise_rate(truth: np.ndarray, output: np.ndarray) -> float | None:
    """The share of labels that contradict even the surest predictions, if there is one.

    With weak features, errors keep thinning out as confidence grows. Wrong labels are spread evenly, so
    the error rate levels off. This fits a logistic curve on the rank of the score, with and without a floor.
    """
    binary = output.shape[1] == 2
    score = output[:, 1] if binary else -output.max(axis=1)
    event = truth == 1 if binary else output.argmax(axis=1) != truth
    if len(truth) < FEWEST_ROWS or len(np.unique(score)) < BINS:
        return None
    edges = np.array([NormalDist().cdf(z) for z in np.linspace(-2.6, 2.6, BINS - 1)])
    position = np.searchsorted(np.quantile(score, edges), score)
    rows, events = np.bincount(position, minlength=BINS), np.bincount(position, event, BINS)
    z = np.array(
        [
            NormalDist().inv_cdf(share)
            for share in ((np.cumsum(rows) - rows / 2) / len(truth)).clip(1e-6, 1 - 1e-6)
        ]
    )

    floor = np.array([0, 0.01, 0.02, 0.03, *np.arange(0.04, 0.42, 0.015)])[:, None, None, None]
    slope = np.geomspace(0.1, 20, 20)[:, None, None]
    centre = np.concatenate([-np.geomspace(30, 3.2, 10), np.linspace(-3, 3, 61), np.geomspace(3.2, 30, 10)])[
        :, None
    ]
    curve = (0.5 + np.tanh(slope * (z - centre) / 2) / 2).astype(np.float32)
    floor = floor.astype(np.float32)
    chance = (floor + (1 - (2 if binary else 1) * floor) * curve).clip(1e-6, 1 - 1e-6)
    fit = (np.log(chance) @ np.float32(events) + np.log(1 - chance) @ np.float32(rows - events)).max(
        axis=(1, 2)
    )
    level = round(float(floor.ravel()[fit.argmax()]), 3)
    errors = np.minimum(events, rows - events).sum() if binary else events.sum()
    if level < max(SMALLEST_NOISE, SMALLEST_SHARE * errors / len(truth)) or fit.max() - fit[0] < SURE:
        return None
    # Flipped labels leave the other end sure too. A flat end beside a weak one is a rare event's base rate.
    top = np.argsort(-score, kind="stable")[: max(20, len(truth) // 100)]
    sure_too = event[top].mean() > 0.5 and wilson(float(event[top].mean()), len(top))[1] >= 1 - 2 * level
    return level if not binary or sure_too else None


def outlying_rows(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Whether each target lies far outside the errors of rows with a like prediction."""
    residual = truth - predicted
    outlying = np.zeros(len(truth), dtype=bool)
    for part in np.array_split(np.argsort(predicted, kind="stable"), max(1, min(8, len(truth) // 60))):
        distance = abs(residual[part] - np.median(residual[part]))
        # The 80th percentile of a normal's absolute value is 1.28 standard deviations.
        outlying[part] = distance > 5.5 * np.quantile(distance, 0.8) / 1.28
    return outlying & (abs(residual) > np.ptp(np.quantile(truth, [0.16, 0.84])) / 2)


def outlying_targets(truth: np.ndarray, predicted: np.ndarray) -> tuple[int, float] | None:
    """How many targets are outlying, and their share of the squared error, if both are large."""
    if len(truth) < FEWEST_ROWS // 2:
        return None
    residual, outlying = truth - predicted, outlying_rows(truth, predicted)
    share = float(residual[outlying] @ residual[outlying] / (residual @ residual or 1))
    return (
        (int(outlying.sum()), share) if outlying.sum() >= max(3, len(truth) / 400) and share >= 0.4 else None
    )
