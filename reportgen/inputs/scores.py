"""Turns the user's columns of scores into one score per class, on arrays and on an engine's columns alike."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.inputs.labels import words
from reportgen.inputs.predictions import Predictions

# Saved probabilities are rounded, and float32 ones overshoot 1.
OVERSHOOT = 1e-3
# Probabilities of several classes, each rounded to two decimals, can add up to this far from 1.
SUM_TOLERANCE = 0.03
# The exponential of a larger logit overflows.
LARGEST_LOGIT = 700.0

Link = Literal["softmax", "difference", "confidence"]


@dataclass(frozen=True)
class ScoreLayout:
    columns: list[int]
    """The class of each of the user's columns."""
    classes: int
    probabilities: bool
    link: Link | None = None
    """The softmax of logits; the difference of two margins; or the confidence in the predicted class."""
    top: float = 1.0
    """The score of a certain row, which is 100 for a confidence in percent."""

    @property
    def is_negated(self) -> bool:
        """Whether the positive class's score is the user's own with its sign changed."""
        return self.columns == [0] and self.classes == 2 and not self.probabilities

    def complement(self, score: Any) -> Any:
        """Of two classes, the other's score."""
        return (1 if self.probabilities else 0) - score

    def by_class(self, raw: list[Any], least: float, predicted: Any = None) -> list[Any]:
        """The user's columns in report order. A class with no column gets `least`, the lowest score."""
        if self.link == "confidence":
            confidence = raw[0] / self.top
            raw = [predicted * confidence + (1 - predicted) * (1 - confidence)]
        elif self.link == "difference":
            raw = [raw[0] - raw[1], raw[1] - raw[0]]
        elif self.link == "softmax":
            odds = [math.e ** column.clip(-LARGEST_LOGIT, LARGEST_LOGIT) for column in raw]
            total = sum(odds) if len(odds) > 1 else 1 + odds[0]
            raw = [each / total for each in odds]
        if self.classes == 2 and len(raw) == 1:
            other = self.complement(raw[0])
            return [other, raw[0]] if self.columns == [1] else [raw[0], other]
        scored = dict(zip(self.columns, raw, strict=True))
        return [scored.get(k, 0.0 if self.probabilities else least) for k in range(self.classes)]

    def arrange(self, raw: np.ndarray, predicted: np.ndarray | None = None) -> np.ndarray:
        columns = self.by_class(list(raw.reshape(len(raw), -1).T), raw.min(), predicted)
        return np.stack(np.broadcast_arrays(*columns)).T


def in_unit_range(raw: np.ndarray) -> bool:
    return bool(raw.min() >= -OVERSHOOT and raw.max() <= 1 + OVERSHOOT)


def confidence_top(raw: np.ndarray) -> float:
    return 1.0 if in_unit_range(raw) else 100.0


def _add_up_to_one(raw: np.ndarray) -> bool:
    return bool(abs(raw.sum(axis=1) - 1).max() <= SUM_TOLERANCE)


def layout_of(raw: np.ndarray, predictions: Predictions, columns: list[int], classes: int) -> ScoreLayout:
    span, kind = np.array(predictions.span or (raw.min(), raw.max())), predictions.metadata.score_kind
    single, bounded = raw.shape[1] == 1, in_unit_range(span) and kind in (None, "probability", "logit")
    bounded = bounded and not (kind == "logit" and predictions.metadata.guaranteed)
    if bounded and (single or _add_up_to_one(raw)):
        return ScoreLayout(columns, classes, True)
    if kind == "logit" or (kind is None and not bounded and _look_like_logits(raw, span, predictions)):
        return ScoreLayout(columns, classes, True, "softmax")
    return ScoreLayout(columns, classes, False, None if single or bounded or classes > 2 else "difference")


def _look_like_logits(raw: np.ndarray, span: np.ndarray, predictions: Predictions) -> bool:
    """One column, or three and more, could as well be a decision function's, so they need a further sign."""
    assert predictions.scores is not None
    if all({"logit", "logits"} & set(words(str(name))) for name in predictions.scores):
        return True
    if raw.shape[1] == 2:
        # Spark and ONNX write one margin as two, with opposite signs, and its link could be any.
        return bool(
            span[0] < 0
            and (predictions.metadata.from_model or not np.allclose(raw.sum(axis=1), 0, atol=1e-6))
        )
    rows = raw if predictions.examples is None else predictions.examples.scores
    return bool(
        raw.shape[1] > 2 and span[1] <= OVERSHOOT and _add_up_to_one(np.exp(rows))
    )  # Log probabilities.


def threshold_behind(score: np.ndarray, predicted: np.ndarray, candidates: list[float]) -> float | None:
    """The first candidate that gives these very predictions."""
    flagged = predicted == 1
    for threshold in candidates:
        if not ((score > threshold) & ~flagged).any() and not ((score < threshold) & flagged).any():
            return threshold
    return None
