"""The tables of the metrics section: the baseline, the headline and the classes."""

import math
from collections.abc import Sequence

import numpy as np

from reportgen.metrics import decisions, losses, ranking
from reportgen.metrics.formulas import measure
from reportgen.metrics.tables import Tally, Totals
from reportgen.results.base import Estimate, Task
from reportgen.results.catalogue import PER_CLASS
from reportgen.results.decision import Requirement
from reportgen.results.performance import ClassResult, Headline

# Classes count as balanced while the largest is at most this many times the smallest (60 to 40).
BALANCED_RATIO = 1.5
_BY_OBJECTIVE = {"fraud": "recall", "screening": "recall", "spam": "precision", "recommendation": "f1"}


def class_shares(totals: Totals) -> np.ndarray:
    weight = totals.cells.per_class(totals.cells.entries.weight)
    return weight / weight.sum()


def headline(
    task: Task,
    totals: Totals,
    chosen: tuple[str, int | None] | None,
    objective: str | None,
    required: Sequence[Requirement],
) -> Headline:
    def named(metric: str, of_class: int | None, why: str) -> Headline:
        is_positive = task == "binary" and of_class == 1
        return Headline(metric, why, None if is_positive else of_class)

    if chosen:
        return named(*chosen, "chosen")
    if objective and totals.cells.predicted is not None:
        return Headline(_BY_OBJECTIVE[objective] + ("_macro" if task == "multiclass" else ""), objective)
    for each in required:
        if measure(each.metric, totals, each.of_class).value is not None:
            return named(each.metric, each.of_class, "required")
    if task == "regression":
        return Headline("rmse", "regression")
    if totals.cells.predicted is None:
        return Headline("roc_auc", "scores_only")
    shares = class_shares(totals)
    if shares.max() <= BALANCED_RATIO * shares[shares > 0].min() + 1e-12:
        return Headline("accuracy", "balanced")
    return Headline("f1_macro", "imbalanced")


def per_class(totals: Totals) -> list[ClassResult]:
    rows = totals.cells.per_class(totals.cells.entries.rows)

    def result(k: int) -> ClassResult:
        estimates = {name: measure(name, totals, k).estimate() for name in PER_CLASS}
        scored = k in totals.rankings and totals.rankings[k].has_both
        auc = ranking.auc(totals.rankings[k]) if scored else None
        return ClassResult(int(rows[k]), roc_auc=auc, **estimates)

    return [result(k) for k in range(totals.cells.classes)]


def majority_baseline(metrics: tuple[str, ...], totals: Totals) -> dict[str, Estimate]:
    """Always the majority class, with each class's share as its probability."""
    shares = class_shares(totals)
    answer = np.arange(len(shares)) == shares.argmax()
    tally = Tally(shares * answer, shares, answer.astype(float))
    mixed = shares.max() < 1
    of_scores = {
        "roc_auc": 0.5 if mixed else math.nan,
        "average_precision": shares[-1] if mixed else math.nan,
        "log_loss": shares @ losses.probability_terms(shares, None)["log_loss"],
        "brier": shares[0] * shares[-1],
    }

    def baseline(metric: str) -> Estimate:
        value = (
            of_scores[metric] if metric in of_scores else decisions.value_of(metric, tally, 1, totals.costs)
        )
        if np.isnan(value):
            return Estimate(None, reason="constant_prediction" if mixed else "one_class")
        return Estimate(float(value))

    return {metric: baseline(metric) for metric in metrics}
