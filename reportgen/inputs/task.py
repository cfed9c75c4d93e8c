"""Tells a regression from a classification."""

import re

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.label_sets import IGNORE_MARKERS
from reportgen.options import Options
from reportgen.results.catalogue import BY_TASK

FEW_VALUES = 20
# A target that is 0 this often may be a count, whose many exact answers do not make it a class.
MANY_ZEROS = 0.4


def is_asked(options: Options) -> bool | None:
    """Whether the options call for a regression; None where they do not say."""
    if options.task:
        return options.task == "regression"
    if options.unit or _named_metrics(options) & set(BY_TASK["regression"]):
        return True
    of_classes = (options.positive, options.class_names, options.objective, options.costs, options.threshold)
    return False if any(option is not None for option in of_classes) else None


def _named_metrics(options: Options) -> set[str]:
    texts = [*options.require, options.headline or ""]
    return {match[0] for text in texts if (match := re.match(r"\w+", str(text).strip().lower()))}


def is_regression(
    truth: pd.Series,
    predicted: pd.Series | None,
    has_scores: bool,
    options: Options,
    times: np.ndarray | None = None,
) -> bool:
    """For predictions that came with no word from a model on what they are. `times` is how many rows each
    stands for."""
    if options.task:
        return options.task == "regression"
    if has_scores or predicted is None:
        return False
    if not (holds_numbers(truth) and holds_numbers(predicted)):
        return _are_spoiled_quantities(truth, predicted)
    if (asked := is_asked(options)) is True:
        return True
    real, answer = (pd.to_numeric(column).to_numpy(float, na_value=np.nan) for column in (truth, predicted))
    known = np.isfinite(real) & np.isfinite(answer)
    real, answer, times = real[known], answer[known], (np.ones(len(known)) if times is None else times)[known]
    fractions = (answer % 1).any()
    if fractions and has_two_codes(real):
        raise InputError(
            "The truth has two values and the predictions look like scores or probabilities. Pass them as "
            'y_score (--score), or set task="regression".'
        )
    if asked is False or not len(real):
        return False
    of_classes = bool(_named_metrics(options))
    if fractions or (real % 1).any():
        # Half-star ratings are classes only if the model answers in them too.
        few = of_classes and len(np.union1d(real, answer)) <= min(FEW_VALUES, times.sum() / 10)
        return not (few and np.isin(answer, real).all())
    return not of_classes and (not _look_like_codes(real, answer, times) or _are_counts(real, answer, times))


def _are_spoiled_quantities(truth: pd.Series, predicted: pd.Series) -> bool:
    """Numbers that one bad cell has made text. As a regression they are refused, and the cell is named."""
    sides = [column.head(5000).dropna().astype(str).str.replace(",", ".") for column in (truth, predicted)]
    real, answer = (pd.to_numeric(side, errors="coerce") for side in sides)
    numeric = min(real.notna().mean(), answer.notna().mean()) >= 0.8
    return bool(numeric and answer.nunique() > FEW_VALUES and answer.isin(real).mean() < 0.5)


def shows_in_any_rows(truth: pd.Series, predicted: pd.Series, has_scores: bool, options: Options) -> bool:
    """Whether `is_regression` is sure to say of all rows what it says of these."""
    if (
        options.task
        or is_asked(options)
        or has_scores
        or not (holds_numbers(truth) and holds_numbers(predicted))
    ):
        return True
    return truth.nunique() > FEW_VALUES and bool((truth % 1).any() or (predicted % 1).any())


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float", "decimal")
    return column.dtype.kind in "fiu"


def has_two_codes(truth: np.ndarray) -> bool:
    values = np.unique(truth[~np.isin(truth, IGNORE_MARKERS)])
    return 0 < len(values) <= 2 and bool(np.isin(values, (-1, 0, 1, 2)).all())


def _look_like_codes(truth: np.ndarray, answer: np.ndarray, times: np.ndarray) -> bool:
    values = np.union1d(truth, answer)
    if len(values) <= FEW_VALUES:
        reused = np.average(np.isin(answer, truth), weights=times)
        return bool(len(values) <= 2 or np.ptp(values) <= FEW_VALUES or reused >= 0.5)
    if len(values) > times.sum() / 3 and np.ptp(values) > 2 * len(values):
        return False
    wrong = np.average(truth != answer, weights=times)
    return bool(wrong <= 0.5 or (wrong < 1 - 3 / len(values) and not _stays_near(truth, answer, times)))


def _stays_near(truth: np.ndarray, answer: np.ndarray, times: np.ndarray) -> bool:
    """A wrong quantity is still near the truth; a wrong class is anywhere."""
    wrong = truth != answer
    if not wrong.any():
        return False
    spread = np.cov(truth[wrong], answer[wrong], aweights=times[wrong], ddof=0)
    miss = np.average(abs(truth - answer)[wrong], weights=times[wrong])
    return bool(miss <= 1.5 or spread[0, 1] > 0.3 * np.sqrt(spread[0, 0] * spread[1, 1]))


def _are_counts(truth: np.ndarray, answer: np.ndarray, times: np.ndarray) -> bool:
    """Demand or claims: mostly zeros. Where classes with a common class 0 would look the same, it asks."""
    values, place = np.unique(truth, return_inverse=True)
    shares = np.bincount(place, times) / times.sum()
    if values[0] != 0 or shares[0] < MANY_ZEROS or len(values) < 4:
        return False
    thins_out = shares[-1] < min(0.01, shares[1:].max() / 3)
    signs = [thins_out, _stays_near(truth, answer, times), len(values) > 6]
    # Codes would hardly leave most numbers unused, as packs of six do.
    spaced = values[-1] > 2 * len(values) and values[-1] not in IGNORE_MARKERS
    if not all(signs) and (sum(signs) == 2 or spaced):
        raise InputError(
            f"The truth is mostly 0, with {len(values)} whole numbers up to {values[-1]:g}: they could be "
            f"counts "
            'or classes. Say which with task="regression" or task="multiclass" (--task).'
        )
    return all(signs)
