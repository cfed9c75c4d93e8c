"""What a repair is for, and how near a change comes to it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.diagnosis.scorer import MATERIAL
from reportgen.evaluation import threshold
from reportgen.evaluation.evaluation import Evaluation
from reportgen.metrics.catalogue import METRICS
from reportgen.resampling import Z
from reportgen.results.base import Estimate
from reportgen.results.decision import Decision, Requirement

# The least standard error that a score is given. That of a model which finds nothing is nearly 0.
SMALLEST_ERROR = 0.002
# The most that an error is given, as a share of what the requirement allows.
LARGEST_ERROR = 0.1
# A gain is worth naming when it removes this share of what the model lacks of a perfect score, or a
# `MATERIAL` share and covers this part of the way to the requirement.
LARGE, PART_OF_THE_WAY = 0.25, 1 / 3


class Progress(NamedTuple):
    """From one evaluation to another, carried over to the model's values on the test set."""

    gain: float
    """On the aims, in standard errors of the test set."""
    margin: float
    """By which the tightest requirement would be met, in the same unit."""
    closed: float
    """The share of the way to the missed requirements."""
    removed: float
    """The share of what the model lacks of a perfect score."""
    lost: list[Requirement]
    """Those that are met now and would not be, or that would be missed by clearly more."""


@dataclass(frozen=True)
class Goals:
    now: Evaluation
    decision: Decision

    @cached_property
    def requirements(self) -> list[Requirement]:
        return [
            each.requirement
            for each in self.decision.requirements
            if each.estimate.value is not None or each.requirement.metric == "precision"
        ]

    @cached_property
    def missed(self) -> list[Requirement]:
        met = {
            each.requirement
            for each in self.decision.requirements
            if each.estimate.value is not None and not each.missed
        }
        return [each for each in self.requirements if each not in met]

    @cached_property
    def aims(self) -> list[Requirement]:
        """With nothing missed, a perfect score on the metric that models are compared on."""
        return self.missed or [Requirement(self.now.task.reference_metric(self.now.sample), ">=", 1.0)]

    def aims_at(self, *metrics: str) -> bool:
        return any(each.metric in metrics for each in self.missed)

    @property
    def is_about_decisions(self) -> bool:
        return bool(threshold.movable(self.missed))

    @cached_property
    def _errors(self) -> dict[Requirement, float]:
        def error(required: Requirement) -> float:
            metric, now = METRICS[required.metric], _standard_error(required, self.now)
            if metric.unit == "score" and math.isfinite(metric.least):
                return max(now, SMALLEST_ERROR)
            # The errors of a model that is far off say nothing of those of one that is near the requirement.
            size = abs(_perfect(required)) or now or 1.0
            return float(np.clip(now, SMALLEST_ERROR * size, LARGEST_ERROR * size))

        return {each: error(each) for each in (*self.requirements, *self.aims)}

    def _counted(self, required: Requirement, evaluation: Evaluation) -> float:
        """An error has no upper limit, and how far beyond the trivial model's it lies is mere chance."""
        metric, margin = METRICS[required.metric], margin_of(required, evaluation)
        trivial = None if math.isfinite(metric.most - metric.least) else self.now.baseline[metric.id].value
        if trivial is None or metric.better == "zero":
            return margin
        return max(margin, min(required.margin(trivial), -Z * self._errors[required]))

    def progress(self, *steps: tuple[Evaluation, Evaluation], share: float = 1.0) -> Progress:
        """Of that `share` of the steps, each from one evaluation to another."""
        errors = self._errors
        now = {each: self._counted(each, self.now) for each in errors}
        moved = {
            each: share
            * sum(self._counted(each, after) - self._counted(each, before) for before, after in steps)
            for each in errors
        }
        gain = sum(moved[each] / errors[each] for each in self.aims)
        margins = [(now[each] + moved[each]) / errors[each] for each in self.requirements]
        allowed = {
            each: now[each] - Z * errors[each] if each in self.missed else 0 for each in self.requirements
        }
        return Progress(
            gain,
            min(margins) if self.missed else -math.inf,
            gain / (sum(-now[each] / errors[each] for each in self.aims) or 1e-9),
            float(np.mean([_removed(each, now[each], moved[each]) for each in self.aims])),
            [each for each in self.requirements if now[each] + moved[each] < allowed[each]],
        )

    @property
    def needed(self) -> float:
        """The share of what the model lacks that the furthest aim asks it to remove."""
        return max(_removed(each, now := self._counted(each, self.now), -now) for each in self.aims)

    @property
    def is_near(self) -> bool:
        """Whether a slight gain would do, which takes more rows to see."""
        return bool(self.missed) and self.needed < LARGE

    def is_worthwhile(self, progress: Progress, leniency: float = 1.0) -> bool:
        closed, removed = progress.closed * leniency, progress.removed * leniency
        if not self.missed:
            return removed >= MATERIAL and progress.gain * leniency >= 2
        return closed >= 1 / 2 or removed >= LARGE or (removed >= MATERIAL and closed >= PART_OF_THE_WAY)

    def sureness(self, before: Evaluation, after: Evaluation) -> float:
        """The normal score of the surest gain on an aim. Paired where the rows are the same."""

        def score(required: Requirement) -> float:
            gain = margin_of(required, after) - margin_of(required, before)
            values = [each.measure(required.metric, required.of_class).value for each in (before, after)]
            if not gain > 0:
                return 0.0
            # A few huge errors leave the difference unsure, and the model no less surely bad.
            error = 2 * max(_standard_error(required, after), self._errors[required] / 2)
            paired = before.design is after.design and METRICS[required.metric].better != "zero"
            if paired and None not in values:
                old, new = (Estimate(value, value, value) for value in values)
                test = after.change_from(before, required.metric, (old, new), required.of_class)
                if test.low is not None and test.high is not None:
                    error = min(error, (test.high - test.low) / (2 * Z))
            return gain / max(error, 1e-12)

        return max(map(score, self.aims))


def margin_of(required: Requirement, evaluation: Evaluation) -> float:
    """A score that cannot be computed, such as the precision of finding nothing, counts as 0."""
    value, metric = evaluation.measure(required.metric, required.of_class).value, METRICS[required.metric]
    if value is None:
        return required.margin(0.0) if metric.better == "higher" else -1e12
    return float(required.margin(value))


def _standard_error(required: Requirement, evaluation: Evaluation) -> float:
    estimate = evaluation.measure(required.metric, required.of_class).estimate()
    low, high = estimate.bounds if estimate.value is not None else (0.0, 0.0)
    return (high - low) / (2 * Z)


def _perfect(required: Requirement) -> float:
    """The margin of a perfect model."""
    metric = METRICS[required.metric]
    return float(required.margin(metric.most if metric.better == "higher" else 0.0))


def _removed(required: Requirement, now: float, moved: float) -> float:
    """The errors of a regression are squared, to be on R²'s scale."""
    metric = METRICS[required.metric]
    lacks = _perfect(required) - now
    left = max(1 - moved / lacks, 0.0) if lacks > 0 else 1.0
    return 1 - min(left, 1e6) ** (2 if metric.unit in ("target", "percent") else 1)
