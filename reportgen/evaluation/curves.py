"""ROC, precision-recall and calibration curves, thinned to what a figure can show."""

import numpy as np

from reportgen.evaluation.evaluation import Evaluation
from reportgen.metrics import ranking as ranking_metrics
from reportgen.metrics.intervals import share_of
from reportgen.metrics.tables import Ranking
from reportgen.results.performance import Calibration, CalibrationBin, Curve, Curves, ThresholdStudy
from reportgen.tasks.classification import Classification

# About one point for each half millimetre of a printed curve.
POINTS = 160
# As many lines as one figure can tell apart.
MOST_CLASSES = 6
# Tenths of probability, the usual reliability diagram.
CALIBRATION_BINS = 10
# With fewer rows, a bin's interval covers half the scale.
FEWEST_IN_BIN = 15


def curves(whole: Evaluation, sampled: Evaluation, threshold: ThresholdStudy | None) -> Curves:
    """The calibration of several classes needs whole rows, so it comes from the `sampled` ones."""
    task, totals, sample = whole.task, whole.totals, sampled.sample
    assert isinstance(task, Classification)
    if sample.scores is None:
        return Curves(reason=sample.lacks_scores, calibration_reason=sample.lacks_scores)
    ranked = {k: ranking for k, ranking in totals.rankings.items() if ranking.has_both}
    weakest = sorted(ranked, key=lambda k: ranking_metrics.auc(ranked[k]))[:MOST_CLASSES]
    return Curves(
        roc=[_roc(ranked[k], k) for k in weakest],
        precision_recall=[_precision_recall(ranked[k], k) for k in weakest],
        calibration=_calibration(task.calibration_events(totals, sample, sampled.design))
        if sample.probabilities
        else None,
        threshold=threshold,
        reason=None if ranked else "one_class",
        calibration_reason=None if sample.probabilities else "not_probabilities",
    )


def _roc(ranking: Ranking, k: int) -> Curve:
    true, false = (np.append(flagged / flagged[0], 0)[::-1] for flagged in ranking.flagged)
    return _thinned(false, true, true + false, k)


def _precision_recall(ranking: Ranking, k: int) -> Curve:
    true, false = (flagged[::-1] for flagged in ranking.flagged)
    kept = true + false > 0
    recall, precision = (true / true[-1])[kept], (true / (true + false))[kept]
    recall, precision = np.append(0, recall), np.append(precision[0], precision)
    return _thinned(recall, precision, recall + np.cumsum(abs(np.diff(precision, prepend=precision[0]))), k)


def _thinned(x: np.ndarray, y: np.ndarray, travelled: np.ndarray, k: int) -> Curve:
    """Points spread evenly along the curve, and the corner before each."""
    if len(x) > POINTS:
        marks = np.searchsorted(travelled, np.linspace(0, travelled[-1], POINTS // 2)).clip(max=len(x) - 1)
        kept = np.unique(np.concatenate([marks, (marks - 1).clip(0), [len(x) - 1]]))
        x, y = x[kept], y[kept]
    return Curve(x.round(4).tolist(), y.round(4).tolist(), k)


def _merged(rows: np.ndarray) -> np.ndarray:
    """Each bin's place once those with too few rows to show anything have joined the next."""
    places, place, held = [], 0, 0.0
    for size in rows:
        if held >= min(FEWEST_IN_BIN, rows.sum() / 5):
            place, held = place + 1, 0.0
        places.append(place)
        held += size
    return np.array(places)


def _calibration(ranking: Ranking) -> Calibration:
    probability, design = ranking.score.clip(0, 1), ranking.design
    count = CALIBRATION_BINS if design.rows.sum() >= 500 else CALIBRATION_BINS // 2
    position = np.minimum(probability * count, count - 1).astype(int)
    position = _merged(np.bincount(position, design.rows, count))[position]
    weight = np.bincount(position, design.weight, count)
    bins, gap, surprise = [], 0.0, 0.0
    for index in np.flatnonzero(weight):
        inside = np.flatnonzero(position == index)
        part = design.take(inside)
        predicted = float(np.average(probability[inside], weights=part.weight))
        observed = share_of(ranking.positive[inside], part)
        assert observed.value is not None
        bins.append(CalibrationBin(int(part.rows.sum()), predicted, observed.estimate()))
        gap += abs(observed.value - predicted) * weight[index] / weight.sum()
        # At half the rows an interval is as wide as ten looks at the data call for.
        low, high = observed.estimate(size_factor=0.5).bounds
        surprise = max(surprise, low - predicted, predicted - high)
    return Calibration(bins, gap, beyond_chance=bool(surprise > 1e-9))
