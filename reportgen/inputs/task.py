"""Tells a regression from a classification."""

import re

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.options import Options
from reportgen.results.catalogue import BY_TASK

FEW_VALUES = 20


def is_regression(truth: pd.Series, predicted: pd.Series | None, has_scores: bool, options: Options) -> bool:
    """For predictions that came with no word from a model on what they are."""
    if options.task:
        return options.task == "regression"
    if has_scores or predicted is None or not (holds_numbers(truth) and holds_numbers(predicted)):
        return False
    real, answer = (pd.to_numeric(column).to_numpy(float, na_value=np.nan) for column in (truth, predicted))
    known = np.isfinite(real) & np.isfinite(answer)
    real, answer = real[known], answer[known]
    asked = {match[0] for text in options.require if (match := re.match(r"\w+", str(text).strip().lower()))}
    if options.unit or asked & set(BY_TASK["regression"]):
        return True
    if looks_like_probabilities(real, answer):
        raise InputError(
            "The truth has two values and the predictions look like probabilities. Pass them as y_score "
            '(--score), or set task="regression".'
        )
    if options.positive is not None or options.class_names or options.objective or options.costs:
        return False
    if (answer % 1).any() or (real % 1).any():
        # Half-star ratings are classes only if the model answers in them too.
        few = len(np.union1d(real, answer)) <= min(FEW_VALUES, len(real) / 10)
        return not (few and np.isin(answer, real).all() and asked)
    return not asked and not _look_like_codes(real, answer)


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float", "decimal")
    return column.dtype.kind in "fiu"


def looks_like_probabilities(truth: np.ndarray, answer: np.ndarray) -> bool:
    two_codes = len(np.unique(truth)) <= 2 and np.isin(truth, (-1, 0, 1, 2)).all()
    return bool(two_codes and (answer % 1).any() and answer.min() >= 0 and answer.max() <= 1.001)


def _look_like_codes(truth: np.ndarray, answer: np.ndarray) -> bool:
    values = np.union1d(truth, answer)
    if len(values) <= FEW_VALUES:
        return bool(len(values) <= 2 or np.ptp(values) <= FEW_VALUES or np.isin(answer, truth).mean() >= 0.5)
    wrong = truth != answer
    if len(values) > len(truth) / 3 and np.ptp(values) > 2 * len(values):
        return False
    if wrong.mean() <= 0.5:
        return True
    # A wrong quantity is still near the truth; a wrong class is anywhere.
    return bool(
        wrong.mean() < 1 - 3 / len(values) and not np.corrcoef(truth[wrong], answer[wrong])[0, 1] > 0.3
    )
