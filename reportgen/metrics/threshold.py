"""Metrics against the decision threshold, and the threshold to move to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.metrics import decisions
from reportgen.metrics.formulas import measure
from reportgen.metrics.intervals import Z, wilson
from reportgen.metrics.tables import Tally, Totals
from reportgen.results.decision import Requirement
from reportgen.results.performance import ThresholdChoice, ThresholdStudy

FOLDS = 5
CANDIDATES = 150
DRAWN = ("precision", "recall", "f1")
# Standard errors of room that a threshold should leave each requirement, where there is that much.
WANTED_ROOM = 3.3


def study(sample: Sample, totals: Totals, requirements: Sequence[Requirement]) -> ThresholdStudy | None:
    if sample.task != "binary" or sample.scores is None or not totals.rankings[1].has_both:
        return None
    score, entries = sample.scores[:, 1], totals.cells.entries
    candidates = _candidates(score, sample.truth == 1, sample.probabilities)
    fold, ranking = _folds(sample, entries.block), totals.rankings[1]
    level = np.searchsorted(candidates, ranking.levels, side="right")[ranking.level]
    shape = (FOLDS, len(candidates) + 1, 2)
    cell = np.ravel_multi_index((fold, level, sample.truth), shape)
    counts = np.bincount(cell, entries.weight, int(np.prod(shape))).reshape(shape)
    overall = _tallies(counts.sum(axis=0))

    drawn = DRAWN + (("expected_cost",) if totals.costs else ())
    lines = {name: decisions.value_of(name, overall, 1, totals.costs).round(4) for name in drawn}
    series = {name: [None if np.isnan(v) else float(v) for v in line] for name, line in lines.items()}
    movable = [required for required in requirements if required.metric in decisions.METRICS]
    if not movable and not totals.costs:
        return ThresholdStudy(candidates.tolist(), series, reason="no_goal")
    now = [measure(required.metric, totals, required.of_class).value for required in movable]
    if not totals.costs and all(
        value is not None and r.holds(value) for r, value in zip(movable, now, strict=True)
    ):
        return ThresholdStudy(candidates.tolist(), series, reason="already_met")
    if np.count_nonzero(counts.sum(axis=1), axis=0).min() < FOLDS:
        return ThresholdStudy(candidates.tolist(), series, reason="few_rows")

    def choose(tallies: Tally) -> float:
        return float(candidates[_best(tallies, totals, movable)])

    without_fold = np.array([choose(_tallies(counts.sum(axis=0) - held_out)) for held_out in counts])
    judged = replace(totals, cells=replace(totals.cells, predicted=(score >= without_fold[fold]).astype(int)))
    shown = (*drawn, "balanced_accuracy", *(r.metric for r in movable if r.of_class is None))
    metrics = {name: measure(name, judged).estimate() for name in shown}
    values = [measure(required.metric, judged, required.of_class).value for required in requirements]
    meets = all(value is not None and r.holds(value) for r, value in zip(requirements, values, strict=True))
    beats_chance = metrics["balanced_accuracy"].bounds[0] > 0.5
    goal = "requirements" if movable else "cost"
    choice = ThresholdChoice(choose(overall), goal, metrics, bool(requirements and meets and beats_chance))
    return ThresholdStudy(candidates.tolist(), series, choice)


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


def _folds(sample: Sample, block: np.ndarray) -> np.ndarray:
    if sample.cluster is not None:
        return block % FOLDS
    fold = np.empty(sample.rows, dtype=int)
    fold[np.argsort((sample.truth * (block.max() + 1) + block).astype(np.int16), kind="stable")] = (
        np.arange(sample.rows) % FOLDS
    )
    return fold


def _tallies(counts: np.ndarray) -> Tally:
    """One confusion matrix per candidate, from the weight of each class between candidates."""
    passed = np.cumsum(counts, axis=0)[:-1]
    flagged = np.cumsum(counts[::-1], axis=0)[::-1][1:]
    hits = np.stack([passed[:, 0], flagged[:, 1]], axis=1)
    return Tally(hits, passed + flagged, np.stack([passed.sum(axis=1), flagged.sum(axis=1)], axis=1))


def _best(tallies: Tally, totals: Totals, requirements: Sequence[Requirement]) -> int:
    """Of the thresholds that leave the requirements most room: the cheapest, or the best balanced."""
    room = np.full(len(tallies.hits), WANTED_ROOM)
    for required in requirements:
        of_class = 1 if required.of_class is None else required.of_class
        margin = required.margin(decisions.value_of(required.metric, tallies, of_class, totals.costs))
        room = np.minimum(room, np.nan_to_num(margin / _standard_error(required, totals), nan=-np.inf))
    # Flagging every row meets any recall, and helps nobody.
    balance = decisions.value_of("balanced_accuracy", tallies)
    if requirements:
        room = np.where(balance > 0.5 + (balance.max() - 0.5) / 4, room, np.minimum(room, 0) - 1e-9)
    merit = -decisions.value_of("expected_cost", tallies, 1, totals.costs) if totals.costs else balance
    # Chasing the last bit of room would follow the noise.
    merit = np.where(room >= (0.75 * room.max() if room.max() > 0 else room.max()), merit, -np.inf)
    best = np.flatnonzero(merit >= merit.max() - 1e-12)
    return int(best[len(best) // 2])


def _standard_error(required: Requirement, totals: Totals) -> float:
    now = measure(required.metric, totals, required.of_class).estimate()
    if now.value is None or required.metric == "recall":
        rows = totals.cells.per_class(totals.cells.entries.rows)[0 if required.of_class == 0 else 1]
        low, high = wilson(min(max(required.threshold, 0.0), 1.0), rows)
    else:
        low, high = now.bounds
    return max(high - low, 1e-9) / (2 * Z)
