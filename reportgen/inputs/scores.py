"""Settles which class each column of scores belongs to."""

import re
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.errors import InputError, listed
from reportgen.inputs.labels import Classes, conventional_positive, plain

# Saved probabilities are rounded, and float32 ones overshoot 1.
OVERSHOOT = 1e-3
SUM_TOLERANCE = 0.03
_PREFIX = r"(?:p|pr|prob|proba|probability|probabilidad|score|puntuaci[oó]n)(?:[\W_]+(?:class|clase|of|de))?"


@dataclass(frozen=True)
class ScoreLayout:
    columns: list[int]
    """The class of each of the user's columns."""
    classes: int
    probabilities: bool
    logits: bool = False

    def by_class(self, raw: list[Any], least: float) -> list[Any]:
        """The user's columns in report order, as arrays or as an engine's. A class with none scores the
        `least`."""
        if self.classes == 2 and len(raw) == 1:
            other = int(self.probabilities) - raw[0]
            return [other, raw[0]] if self.columns == [1] else [raw[0], other]
        if self.classes == 2 and self.logits:
            raw = [raw[0] - raw[1], raw[1] - raw[0]]
        scored = dict(zip(self.columns, raw, strict=True))
        return [scored.get(k, 0.0 if self.probabilities else least) for k in range(self.classes)]

    def arrange(self, raw: np.ndarray) -> np.ndarray:
        columns = self.by_class(list(raw.reshape(len(raw), -1).T), raw.min())
        return np.stack(np.broadcast_arrays(*columns)).T


def layout_of(raw: np.ndarray, columns: list[int], classes: int, *, margins: bool) -> ScoreLayout:
    """`margins` are a decision function's, which are no probabilities even when they lie from 0 to 1."""
    in_range = not margins and raw.min() >= -OVERSHOOT and raw.max() <= 1 + OVERSHOOT
    lone = raw.shape[1] == 1
    sums_to_one = lone or abs(raw.sum(axis=1) - 1).max() <= SUM_TOLERANCE
    return ScoreLayout(columns, classes, bool(in_range and sums_to_one), logits=not in_range and not lone)


def with_scored_classes(classes: Classes, scores: pd.DataFrame) -> Classes:
    """Adds the classes that only the columns of scores show."""
    count = scores.shape[1]
    limits.check("columns in y_score", count, limits.CLASSES)
    if count <= max(len(classes.values), 1):
        return classes
    if not isinstance(scores.columns, pd.RangeIndex):
        return classes.extended(plain(name) for name in _class_names(classes, scores))
    if all(isinstance(value, int) and 0 <= value < count for value in classes.values):
        return classes.extended(range(count))
    return classes


def _class_names(classes: Classes, scores: pd.DataFrame) -> list[object]:
    names = list(scores.columns)
    if any(classes.find(name) is not None for name in names):
        return names
    texts = [str(name) for name in names]
    start = re.match(r"(.*[\W_])?", commonprefix(texts), re.DOTALL)
    end = re.match(r"(.*[\W_])?", commonprefix([text[::-1] for text in texts]), re.DOTALL)
    assert start and end
    trimmed: list[object] = [text[start.end() : len(text) - end.end()] for text in texts]
    if any(classes.find(name) is not None for name in trimmed):
        return trimmed
    return [re.sub(f"^{_PREFIX}", "", text, flags=re.IGNORECASE) for text in texts]


def columns_of(classes: Classes, scores: pd.DataFrame) -> list[int]:
    """The class of each of several columns: by name, or in sorted order where they have no names."""
    if scores.shape[1] != len(classes.values):
        raise InputError(
            f"y_score has {scores.shape[1]} columns ({listed(scores.columns)}) for the {len(classes.values)} "
            f"classes {listed(classes.values)}. Pass one column per class, named after it."
        )
    if isinstance(scores.columns, pd.RangeIndex):
        if None in classes.values:
            raise InputError(
                "The data shows one class alone, so name the columns of y_score after the classes."
            )
        return classes.in_sorted_order
    columns = [
        classes.code(name, "class in the columns of y_score") for name in _class_names(classes, scores)
    ]
    if len(set(columns)) < len(columns):
        raise InputError(f"Two columns of y_score name the same class: {listed(scores.columns)}.")
    return columns


def class_of_lone(
    classes: Classes, name: object, score: np.ndarray, predicted: np.ndarray | None, positive_given: bool
) -> int:
    """The class that a lone column scores. The truth is never consulted: that would flatter the model."""
    if len(classes.values) > 2:
        raise InputError(
            f"y_score is one column, and there are {len(classes.values)} classes ({listed(classes.values)}). "
            "Pass one column per class, or leave the scores out."
        )
    conventional = conventional_positive(classes) is not None
    named = _named_class(classes, name, strict=conventional) if isinstance(name, str) else None
    if named is not None:
        return named
    if positive_given or conventional:
        return 1
    agreeing = None if predicted is None else _agreeing_class(score, predicted)
    if agreeing is None:
        raise InputError(
            f"y_score is one column, and nothing says whether it scores {classes.values[0]!r} or "
            f"{classes.values[1]!r}. Name that class with positive= (--positive)."
        )
    return agreeing


def _named_class(classes: Classes, name: str, *, strict: bool) -> int | None:
    """With classes such as 0 or "no", only a name like prob_0 counts: model_0 and no_show say nothing."""
    if strict:
        match = re.fullmatch(rf"{_PREFIX}[\W_]*?(-?[^\W_]+)\)?", name, re.IGNORECASE)
        return classes.find(match[1]) if match else None
    if (exact := classes.find(name)) is not None:
        return exact

    def words(text: str) -> str:
        return f" {' '.join(re.findall(r'[^_ .:()-]+', text.casefold()))} "

    said = words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    spelled = [words(str(value)) for value in classes.values]
    found = [code for code in (0, 1) if spelled[code] in said]
    if len(found) == 2:
        found = [code for code in found if spelled[code] not in spelled[1 - code]]
    if len(found) != 1:
        return None
    negated = any(f" {negation}{spelled[found[0]]}" in said for negation in ("no", "not", "non"))
    return 1 - found[0] if negated else found[0]


def _agreeing_class(score: np.ndarray, predicted: np.ndarray) -> int | None:
    if predicted.min() == predicted.max():
        high = score >= 0.5
        if score.min() < 0 or score.max() > 1 + OVERSHOOT or high.min() != high.max():
            return None
        return int(predicted[0]) if high[0] else 1 - int(predicted[0])
    ranks = pd.Series(score).rank().to_numpy()
    second = predicted == 1
    above = (ranks[second].mean() - (second.sum() + 1) / 2) / (~second).sum()
    return int(above > 0.5) if abs(above - 0.5) >= 0.4 else None


def threshold_behind(score: np.ndarray, predicted: np.ndarray, candidates: list[float]) -> float | None:
    """The first candidate that gives these very predictions."""
    flagged = predicted == 1
    for threshold in candidates:
        if not ((score > threshold) & ~flagged).any() and not ((score < threshold) & flagged).any():
            return threshold
    return None
