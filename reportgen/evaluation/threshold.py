"""Metrics against the decision threshold, and the threshold to move to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen.evaluation import operating_points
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


class Validated(NamedTuple):
    threshold: float
    evaluation: Evaluation
    """Each row is decided by a threshold that was chosen without it."""


def study(evaluation: Evaluation, requirements: Sequence[Requirement]) -> ThresholdStudy | None:
    if (sweep := _Sweep.of(evaluation)) is None:
        return None
    costs, thresholds = evaluation.totals.costs, sweep.candidates.tolist()
    drawn = (*DRAWN, "expected_cost") if costs else DRAWN
    lines = {name: _values(name, _counts(sweep.weights.sum(axis=0)), costs).round(4) for name in drawn}
    series = {name: [None if np.isnan(v) else float(v) for v in line] for name, line in lines.items()}
    points = operating_points.of(evaluation.totals.rankings[POSITIVE], requirements)
    plain, moved = ThresholdStudy(thresholds, series, points=points), movable(requirements)
    if not costs and all(map(evaluation.meets, moved)):
        return replace(plain, reason="already_met" if moved else "no_goal")
    if (found := sweep.choose(moved)) is None:
        return replace(plain, reason="few_rows")
    threshold, validated = found
    if not _improves(validated, evaluation, moved):
        return replace(plain, reason="no_gain")
    shown = (*drawn, "balanced_accuracy", *(each.metric for each in moved if each.of_class is None))
    metrics = {name: validated.measure(name).estimate() for name in shown}
    meets = all(map(validated.meets, requirements)) and metrics["balanced_accuracy"].bounds[0] > 0.5
    goal = "requirements" if moved else "cost"
    return replace(plain, choice=ThresholdChoice(threshold, goal, metrics, bool(requirements and meets)))


def choose(evaluation: Evaluation, requirements: Sequence[Requirement]) -> Validated | None:
    sweep = _Sweep.of(evaluation)
    return sweep.choose(movable(requirements)) if sweep else None


def movable(requirements: Sequence[Requirement]) -> list[Requirement]:
    """Those that depend on how the scores are turned into classes."""
    return [each for each in requirements if isinstance(METRICS[each.metric], OfConfusion)]


def _improves(new: Evaluation, now: Evaluation, requirements: Sequence[Requirement]) -> bool:
    """Whether it comes nearer to the requirements or, where they are met either way, costs less."""

    def standing(evaluation: Evaluation) -> tuple[float, float]:
        values = [(each, evaluation.measure(each.metric, each.of_class).value) for each in requirements]
        margins = [
            -np.inf if value is None else each.margin(value) / standard_error(each, now)
            for each, value in values
        ]
        cost = evaluation.measure("expected_cost").value if now.totals.costs else 0.0
        return min([0.0, *margins]), -np.inf if cost is None else -cost

    return standing(new) > standing(now)


class _Sweep(NamedTuple):
    evaluation: Evaluation
    candidates: np.ndarray
    fold: np.ndarray
    weights: np.ndarray
    """For each fold, the weight of each class between one candidate and the next."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> "_Sweep | None":
        sample, design = evaluation.sample, evaluation.design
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
        return cls(
            evaluation, candidates, fold, np.bincount(cell, design.weight, int(np.prod(shape))).reshape(shape)
        )

    def choose(self, requirements: Sequence[Requirement]) -> Validated | None:
        """None where a class has too few rows to validate the choice."""
        if np.count_nonzero(self.weights.sum(axis=1), axis=0).min() < FOLDS:
            return None

        def chosen(weights: np.ndarray) -> float:
            return float(self.candidates[best(_counts(weights), self.evaluation, requirements)])

        overall = self.weights.sum(axis=0)
        without_fold = np.array([chosen(overall - held_out) for held_out in self.weights])
        predicted = (self.evaluation.totals.rankings[POSITIVE].score >= without_fold[self.fold]).astype(int)
        return Validated(chosen(overall), self.evaluation.with_classes(predicted))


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
    return np.unique(operating_points.shortest_between(marks[:-1], np.append(marks[2:], marks[-1])))


def _counts(weights: np.ndarray) -> ClassCounts:
    """One confusion matrix per candidate, from the weight of each class between candidates."""
    passed = np.cumsum(weights, axis=0)[:-1]
    flagged = np.cumsum(weights[::-1], axis=0)[::-1][1:]
    hits = np.stack([passed[:, 0], flagged[:, 1]], axis=1)
    return ClassCounts(hits, passed + flagged, np.stack([passed.sum(axis=1), flagged.sum(axis=1)], axis=1))


def best(
    counts: ClassCounts, now: Evaluation, requirements: Sequence[Requirement], closeness: float = 0.75
) -> int:
    """Of the confusion matrices that leave the requirements most margin: the cheapest, or the best
    balanced."""
    costs, margin = now.totals.costs, np.full(len(counts.hits), WANTED_MARGIN)
    for required in requirements:
        own = required.margin(_values(required.metric, counts, costs, required.of_class))
        margin = np.minimum(margin, np.nan_to_num(own / standard_error(required, now), nan=-np.inf))
    # Flagging every row meets any recall, and helps nobody.
    balance = _values("balanced_accuracy", counts)
    if requirements:
        chance = 1 / np.count_nonzero(counts.actual[0])
        useful = balance > chance + (balance.max() - chance) / 4
        margin = np.where(useful, margin, np.minimum(margin, 0) - 1e-9)
    merit = -_values("expected_cost", counts, costs) if costs else balance
    # Chasing the last bit of margin would follow the noise.
    merit = np.where(
        margin >= (closeness * margin.max() if margin.max() > 0 else margin.max()), merit, -np.inf
    )
    tied = np.flatnonzero(merit >= merit.max() - 1e-12)
    return int(tied[len(tied) // 2])


def standard_error(required: Requirement, evaluation: Evaluation) -> float:
    now = evaluation.measure(required.metric, required.of_class).estimate()
    if now.value is None or now.low == now.high or required.metric == "recall":
        # Recall has the same rows at any threshold, so its error at the required value is known.
        k = POSITIVE if required.of_class is None else required.of_class
        rows = evaluation.totals.cells.per_class(evaluation.design.rows)[k]
        low, high = wilson(min(max(required.threshold, 0.0), 1.0), rows)
    else:
        low, high = now.bounds
    return max(high - low, 1e-9) / (2 * Z)
