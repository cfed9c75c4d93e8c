"""One score per task on which any two models can be compared, row by row."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.metrics import ranking
from reportgen.metrics.intervals import Z, variance_of
from reportgen.metrics.tables import Entries, Ranking
from reportgen.results.base import Estimate

# A gain counts when it is beyond chance, and removes this share of what the weaker score lacks of 1.
MATERIAL = 0.12
SMALLEST_GAIN = 0.004


@dataclass(frozen=True)
class Score:
    value: float
    influence: np.ndarray
    entries: Entries

    def minus(self, other: "Score") -> Estimate:
        """Paired where both were taken on the same rows."""
        if self.entries is other.entries:
            variance = variance_of(self.influence - other.influence, self.entries)
        else:
            variance = variance_of(self.influence, self.entries) + variance_of(other.influence, other.entries)
        gap, reach = self.value - other.value, Z * math.sqrt(variance)
        return Estimate(gap, gap - reach, gap + reach)

    def beats(self, other: "Score", material: float = MATERIAL) -> bool:
        enough = max(SMALLEST_GAIN, material * (1 - other.value))
        return self.minus(other).bounds[0] > 0 and self.value - other.value >= enough


@dataclass(frozen=True)
class Yardstick:
    """ROC AUC where there are binary scores, so that no threshold clouds it; else accuracy, or R²."""

    metric: str
    variance: float = 1.0
    """Of the test set's target, so that R² on any rows is on one scale."""

    @classmethod
    def of(cls, sample: Sample) -> "Yardstick":
        if sample.task == "regression":
            return cls("r2", float(np.cov(sample.truth, aweights=sample.weight, ddof=0)))
        return cls("roc_auc" if sample.task == "binary" and sample.scores is not None else "accuracy")

    def score(self, truth: np.ndarray, output: np.ndarray, entries: Entries | None = None) -> Score:
        """`output` has a column per class, or the one column of a regression."""
        if entries is None:
            ones = np.ones(len(truth))
            entries = Entries(ones, ones, ones, np.arange(len(truth)), clustered=False)
        if self.metric == "roc_auc":
            ranked = Ranking(entries, output[:, 1], truth == 1)
            if not ranked.has_both:
                return Score(0.5, np.ones(len(truth)), entries)
            return Score(ranking.auc(ranked), ranking.auc_influence(ranked), entries)
        merit = (
            1 - (output[:, 0] - truth) ** 2 / self.variance
            if self.metric == "r2"
            else output.argmax(axis=1) == truth
        )
        value = float(np.average(merit, weights=entries.weight))
        return Score(value, (merit - value) / entries.weight.sum(), entries)


def own_output(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """The user's model on some test rows, in the form that a yardstick scores."""
    if sample.scores is not None:
        return sample.scores[rows]
    assert sample.predicted is not None
    answers = sample.predicted[rows, None]
    return answers if sample.task == "regression" else 1.0 * (answers == np.arange(len(sample.classes)))
