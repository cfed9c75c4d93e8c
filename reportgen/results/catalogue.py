"""Which metrics exist, and how to read each. `metrics/formulas.py` computes them."""

import math
from typing import Literal, NamedTuple

from reportgen.results.base import Task


class Kind(NamedTuple):
    better: Literal["higher", "lower", "zero"] = "higher"
    scale: Literal["score", "percent", "target", "target_squared", "loss"] = "score"
    least: float = 0.0
    most: float = 1.0


_SIGNED = Kind(least=-1.0)
_LOSS = Kind("lower", "loss", most=math.inf)
_ERROR = Kind("lower", "target", most=math.inf)

KINDS: dict[str, Kind] = {
    "accuracy": Kind(),
    "balanced_accuracy": Kind(),
    "precision": Kind(),
    "recall": Kind(),
    "specificity": Kind(),
    "f1": Kind(),
    "precision_macro": Kind(),
    "recall_macro": Kind(),
    "f1_macro": Kind(),
    "f1_weighted": Kind(),
    "mcc": _SIGNED,
    "kappa": _SIGNED,
    "roc_auc": Kind(),
    "average_precision": Kind(),
    "log_loss": _LOSS,
    "brier": Kind("lower"),
    "expected_cost": _LOSS,
    "mae": _ERROR,
    "mse": Kind("lower", "target_squared", most=math.inf),
    "rmse": _ERROR,
    "r2": Kind(least=-math.inf),
    "mape": Kind("lower", "percent", most=math.inf),
    "median_ae": _ERROR,
    "max_error": _ERROR,
    "bias": Kind("zero", "target", -math.inf, math.inf),
}

_COMMON = ("accuracy", "balanced_accuracy")
BY_TASK: dict[Task, tuple[str, ...]] = {
    "binary": (
        *_COMMON,
        *("precision", "recall", "specificity", "f1", "f1_macro", "mcc", "kappa"),
        *("roc_auc", "average_precision", "log_loss", "brier"),
    ),
    "multiclass": (
        *_COMMON,
        *("precision_macro", "recall_macro", "f1_macro", "f1_weighted", "mcc", "kappa"),
        *("roc_auc", "log_loss"),
    ),
    "regression": ("mae", "mse", "rmse", "r2", "mape", "median_ae", "max_error", "bias"),
}
PER_CLASS = ("precision", "recall", "specificity", "f1")
"""The metrics that a requirement can ask of one class: `recall[spam]>=0.9`."""


def metrics_of(task: Task, *, costs: bool) -> tuple[str, ...]:
    return BY_TASK[task] + (("expected_cost",) if costs else ())
