"""Every metric, in the order in which a report lists them. Its words are in each locale, under `metric`."""

from math import inf
from typing import Any

import numpy as np

from reportgen.metrics import confusion, row_losses
from reportgen.metrics.confusion import Accuracy, ConfusionMetric, ExpectedCost, Proportion
from reportgen.metrics.losses import MeanLoss, RootMeanLoss, constant_truth, zero_truth
from reportgen.metrics.metric import Metric, Rescaled
from reportgen.metrics.quantiles import ErrorQuantile, MaximumError
from reportgen.metrics.ranking import AveragePrecision, RocAuc
from reportgen.results.base import Direction, Unit
from reportgen.results.performance import MetricInfo
from reportgen.results.report import Results

BINARY, MULTICLASS, REGRESSION = ("binary",), ("multiclass",), ("regression",)
CLASSIFICATION = BINARY + MULTICLASS

_OF_A_CLASS: dict[str, Any] = {"tasks": BINARY, "per_class": True, "uses_positive": True}
_LOSS: dict[str, Any] = {"better": "lower", "unit": "loss", "most": inf}


def error_size(unit: Unit = "target", better: Direction = "lower") -> dict[str, Any]:
    return {"tasks": REGRESSION, "better": better, "unit": unit, "most": inf}


_ROC_AUC = RocAuc("roc_auc", tasks=CLASSIFICATION, aliases=("auc", "auc_roc"))
_SPECIFICITY = Proportion(
    "specificity", confusion.specificity, "one_class", aliases=("especificidad",), **_OF_A_CLASS
)


_ALL = (
    Accuracy(
        "accuracy",
        confusion.accuracy,
        "no_rows",
        tasks=CLASSIFICATION,
        groups=CLASSIFICATION,
        gaps=MULTICLASS,
        aliases=("exactitud",),
    ),
    ConfusionMetric("balanced_accuracy", confusion.recall_macro, tasks=CLASSIFICATION),
    Proportion(
        "precision",
        confusion.precision,
        "never_predicted",
        at_risk=lambda own, total: (own, total - own),
        groups=BINARY,
        aliases=("precisión",),
        **_OF_A_CLASS,
    ),
    Proportion("selection_rate", confusion.selection, "no_rows", groups=BINARY, gaps=BINARY),
    Proportion(
        "recall",
        confusion.recall,
        "class_absent",
        groups=BINARY,
        gaps=BINARY,
        aliases=("sensitivity", "sensibilidad"),
        **_OF_A_CLASS,
    ),
    Rescaled("false_positive_rate", _SPECIFICITY, -1, 1, better="lower", groups=BINARY, gaps=BINARY),
    _SPECIFICITY,
    # F1 is a rising function of a true proportion, Jaccard's index, so it inherits that one's interval.
    Proportion(
        "f1",
        confusion.jaccard,
        "class_absent",
        transform=lambda share: 2 * share / (1 + share),
        at_risk=lambda own, total: (own, total),
        **_OF_A_CLASS,
    ),
    ConfusionMetric("precision_macro", confusion.precision_macro, tasks=MULTICLASS),
    ConfusionMetric("recall_macro", confusion.recall_macro, tasks=MULTICLASS),
    ConfusionMetric("f1_macro", confusion.f1_macro, tasks=CLASSIFICATION, groups=MULTICLASS),
    ConfusionMetric("f1_weighted", confusion.f1_weighted, tasks=MULTICLASS),
    ConfusionMetric("mcc", confusion.mcc, tasks=CLASSIFICATION, least=-1.0),
    ConfusionMetric("kappa", confusion.kappa, tasks=CLASSIFICATION, least=-1.0),
    _ROC_AUC,
    AveragePrecision("average_precision", tasks=BINARY, uses_positive=True),
    MeanLoss("log_loss", row_losses.LOG_LOSS, tasks=CLASSIFICATION, digits=3, **_LOSS),
    MeanLoss(
        "brier",
        row_losses.BRIER,
        transform=lambda score: np.minimum(score, 1.0),
        tasks=BINARY,
        better="lower",
    ),
    ExpectedCost("expected_cost", tasks=BINARY, **_LOSS),
    MeanLoss("mae", row_losses.ABSOLUTE, power=1, groups=REGRESSION, gaps=REGRESSION, **error_size()),
    MeanLoss("mse", row_losses.SQUARED, power=2, **error_size("target_squared")),
    RootMeanLoss("rmse", row_losses.SQUARED, power=2, **error_size()),
    MeanLoss(
        "r2",
        row_losses.SQUARED,
        over=row_losses.DEVIATION,
        transform=lambda unexplained: 1 - unexplained,
        undefined_by=constant_truth,
        tasks=REGRESSION,
        least=-inf,
        aliases=("r²",),
    ),
    MeanLoss(
        "mape",
        row_losses.RELATIVE,
        over=row_losses.NONZERO,
        transform=lambda share: 100 * share,
        undefined_by=zero_truth,
        digits=3,
        **error_size("percent"),
    ),
    ErrorQuantile("median_ae", 0.5, **error_size()),
    MaximumError("max_error", **error_size()),
    MeanLoss(
        "bias",
        row_losses.ERROR,
        power=1,
        groups=REGRESSION,
        least=-inf,
        trivial=0.0,
        **error_size(better="zero"),
    ),
)
METRICS: dict[str, Metric] = {metric.id: metric for metric in _ALL}


def describe(metric: str, results: Results) -> Metric | MetricInfo:
    """Its direction, unit and digits. The report's JSON has them for a metric that this release lacks."""
    return METRICS.get(metric) or results.metric_info[metric]
