"""One score per task on which any two models can be compared, row by row."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.inputs.sample import Sample
from reportgen.metrics import ranking
from reportgen.metrics.tables import POSITIVE, Ranking
from reportgen.resampling import SamplingDesign, Z
from reportgen.results.base import Estimate

# A gain counts when it is beyond chance, and removes this share of what the weaker score lacks of 1.
MATERIAL = 0.12
# Near a perfect score that share is too little to be worth a change of model.
SMALLEST_GAIN = 0.004


@dataclass(frozen=True)
class Score:
    value: float
    influence: np.ndarray
    """How much each row moves it, which gives its variance."""
    design: SamplingDesign

    def minus(self, other: "Score") -> Estimate:
        """Paired where both were taken on the same rows."""
        if self.design is other.design:
            variance = self.design.variance(self.influence - other.influence)
        else:
            variance = self.design.variance(self.influence) + other.design.variance(other.influence)
        gap, reach = self.value - other.value, Z * math.sqrt(variance)
        return Estimate(gap, gap - reach, gap + reach)

    def beats(self, other: "Score", material: float = MATERIAL) -> bool:
        enough = max(SMALLEST_GAIN, material * (1 - other.value))
        return self.minus(other).bounds[0] > 0 and self.value - other.value >= enough


@dataclass(frozen=True)
class Scorer:
    """Measures the task's `reference_metric`: ROC AUC, accuracy or R²."""

    metric: str
    variance: float
    """Of the test set's target, so that R² on any rows is on one scale."""

    @classmethod
    def of(cls, sample: Sample) -> "Scorer":
        return cls(
            sample.task.reference_metric(sample), float(np.cov(sample.truth, aweights=sample.weight, ddof=0))
        )

    def score(self, truth: np.ndarray, output: np.ndarray, design: SamplingDesign | None = None) -> Score:
        """`output` has a column per class, or the one column of a regression."""
        design = design or SamplingDesign.of_counts(np.ones(len(truth)))
        if self.metric == "roc_auc":
            ranked = Ranking(design, output[:, POSITIVE], truth == POSITIVE)
            if not ranked.has_both:
                return Score(0.5, np.ones(len(truth)), design)
            return Score(ranking.auc(ranked), ranking.auc_influence(ranked), design)
        merit = (
            1 - (output[:, 0] - truth) ** 2 / self.variance
            if self.metric == "r2"
            else output.argmax(axis=1) == truth
        )
        value = float(np.average(merit, weights=design.weight))
        return Score(value, (merit - value) / design.weight.sum(), design)

    def chance(self, truth: np.ndarray) -> Score:
        """Of the best constant answer."""
        constant = truth.mean(keepdims=True) if self.metric == "r2" else np.bincount(truth, minlength=2)
        return self.score(truth, np.tile(constant, (len(truth), 1)))


def signal(truth: np.ndarray, output: np.ndarray) -> float:
    """The normal score with which an output follows the truth, whatever its scale or the classes' shares."""
    if output.shape[1] == 1:
        agreement = pd.Series(truth).rank().corr(pd.Series(output[:, 0]).rank())
        return float(np.nan_to_num(agreement)) * math.sqrt(len(truth))
    is_class = truth[:, None] == np.arange(output.shape[1])
    agreements = ((is_class - is_class.mean(axis=0)) * (output - output.mean(axis=0))).sum(axis=1)
    return float(np.nan_to_num(agreements.mean() * math.sqrt(len(truth)) / agreements.std()))


def separation(truth: np.ndarray, output: np.ndarray, classes: np.ndarray) -> Score:
    """The mean ROC AUC of those classes, each against the rest."""
    design, scorer = SamplingDesign.of_counts(np.ones(len(truth))), Scorer("roc_auc", 1.0)
    each = [scorer.score((truth == k).astype(int), output[:, [k, k]], design) for k in classes]
    return Score(
        float(np.mean([score.value for score in each])),
        np.mean([score.influence for score in each], axis=0),
        design,
    )


def own_output(sample: Sample, rows: np.ndarray | slice) -> np.ndarray:
    """The user's model on some test rows, in the form that a scorer scores."""
    if sample.scores is not None:
        return sample.scores[rows]
    assert sample.predicted is not None
    return sample.task.as_outputs(sample.predicted[rows], len(sample.classes))
