"""Metrics against the decision threshold, and the threshold to move to."""

from collections.abc import Sequence

import numpy as np

from reportgen.evaluation.evaluation import Evaluation
from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.confusion import OfConfusion
from reportgen.metrics.intervals import wilson
from reportgen.metrics.tables import POSITIVE, ClassCounts
from reportgen.resampling import Z
from reportgen.results.decision import Requirement
from reportgen.results.performance import ThresholdChoice, ThresholdStudy

# Each choice then sees four fifths of the rows, nearly as many as the final one.
FOLDS = 5
# Quantiles of each class's scores: neighbouring candidates differ by under 1 % of its rows.
CANDIDATES = 150
DRAWN = ("precision", "recall", "f1")
# The standard errors of margin that a threshold should leave each requirement, where there is that much.
WANTED_MARGIN = 3.3


def study(evaluation: Evaluation, requirements: Sequence[Requirement]) -> ThresholdStudy | None:
    sample, design, costs = evaluation.sample, evaluation.design, evaluation.totals.costs
    if not evaluation.task.has_positive or sample.scores is None:
        return None
    ranking = evaluation.totals.rankings[POSITIVE]
    if not ranking.has_both:
        return None
    candidates = _candidates(ranking.score, ranking.positive, sample.probabilities)
    fold = design.folds(FOLDS, sample.truth)
    level = np.searchsorted(candidates, ranking.levels, side="right")[ranking.level]
    shape = (FOLDS, len(candidates) + 1, 2)
    cell = np.ravel_multi_index((fold, level, sample.truth), shape)
    weights = np.bincount(cell, design.weight, int(np.prod(shape))).reshape(shape)
    overall = _counts(weights.sum(axis=0))

    drawn = (*DRAWN, "expected_cost") if costs else DRAWN
    lines = {name: _values(name, overall, costs).round(4) for name in drawn}
    series = {name: [None if np.isnan(v) else float(v) for v in line] for name, line in lines.items()}
    movable = [each for each in requirements if isinstance(METRICS[each.metric], OfConfusion)]
    if not costs and all(map(evaluation.meets, movable)):
        return ThresholdStudy(candidates.tolist(), series, reason="already_met" if movable else "no_goal")
    if np.count_nonzero(weights.sum(axis=1), axis=0).min() < FOLDS:
        return ThresholdStudy(candidates.tolist(), series, reason="few_rows")

    def choose(counts: ClassCounts) -> float:
        return float(candidates[_best(counts, evaluation, movable)])

    without_fold = np.array([choose(_counts(weights.sum(axis=0) - held_out)) for held_out in weights])
    validated = evaluation.with_classes((ranking.score >= without_fold[fold]).astype(int))
    shown = (*drawn, "balanced_accuracy", *(each.metric for each in movable if each.of_class is None))
    metrics = {name: validated.measure(name).estimate() for name in shown}
    meets = all(map(validated.meets, requirements)) and metrics["balanced_accuracy"].bounds[0] > 0.5
    goal = "requirements" if movable else "cost"
    choice = ThresholdChoice(choose(overall), goal, metrics, bool(requirements and meets))
    return ThresholdStudy(candidates.tolist(), series, choice)


def _values(
    name: str, counts: ClassCounts, costs: dict[str, float] | None = None, of_class: int | None = None
) -> np.ndarray:
    metric = METRICS[name]
    assert isinstance(metric, OfConfusion)
    return metric.values(counts, of_class, costs)


def _candidates(score: np.ndarray, positive: np.ndarray, probabilities: bool) -> np.ndarray:
    """Short numbers that split the scores of both classes finely, whatever their balance."""
    shares = np.linspace(0, 1, CANDIDATES)
    sides = [np.sort(score[side]) for side in (positive, ~positive)]
    marks = np.concatenate([side[(shares * (len(side) - 1)).astype(int)] for side in sides])
    marks = np.unique(np.concatenate([marks, np.linspace(0, 1, 51)]) if probabilities else marks)
    if len(marks) == 1:
        return marks
    # The shortest decimal between each mark and the next but one.
    below, above = marks[:-1], np.append(marks[2:], marks[-1])
    short = above.copy()
    for digits in range(12, -7, -1):
        rounded = ((below + above) / 2).round(digits)
        short = np.where((below < rounded) & (rounded <= above), rounded, short)
    return np.unique(short)


def _counts(weights: np.ndarray) -> ClassCounts:
    """One confusion matrix per candidate, from the weight of each class between candidates."""
    passed = np.cumsum(weights, axis=0)[:-1]
    flagged = np.cumsum(weights[::-1], axis=0)[::-1][1:]
    hits = np.stack([passed[:, 0], flagged[:, 1]], axis=1)
    return ClassCounts(hits, passed + flagged, np.stack([passed.sum(axis=1), flagged.sum(axis=1)], axis=1))


def _best(counts: ClassCounts, now: Evaluation, requirements: Sequence[Requirement]) -> int:
    """Of the thresholds that leave the requirements most margin: the cheapest, or the best balanced."""
    costs, margin = now.totals.costs, np.full(len(counts.hits), WANTED_MARGIN)
    for required in requirements:
        own = required.margin(_values(required.metric, counts, costs, required.of_class))
        margin = np.minimum(margin, np.nan_to_num(own / _standard_error(required, now), nan=-np.inf))
    # Flagging every row meets any recall, and helps nobody.
    balance = _values("balanced_accuracy", counts)
    if requirements:
        useful = balance > 0.5 + (balance.max() - 0.5) / 4
        margin = np.where(useful, margin, np.minimum(margin, 0) - 1e-9)
    merit = -_values("expected_cost", counts, costs) if costs else balance
    # Chasing the last bit of margin would follow the noise.
    merit = np.where(margin >= (0.75 * margin.max() if margin.max() > 0 else margin.max()), merit, -np.inf)
    best = np.flatnonzero(merit >= merit.max() - 1e-12)
    return int(best[len(best) // 2])


def _standard_error(required: Requirement, evaluation: Evaluation) -> float:
    now = evaluation.measure(required.metric, required.of_class).estimate()
    if now.value is None or required.metric == "recall":
        # Recall has the same rows at any threshold, so its error at the required value is known.
        k = POSITIVE if required.of_class is None else required.of_class
        rows = evaluation.totals.cells.per_class(evaluation.design.rows)[k]
        low, high = wilson(min(max(required.threshold, 0.0), 1.0), rows)
    else:
        low, high = now.bounds
    return max(high - low, 1e-9) / (2 * Z)
