"""Decides which task a test set poses, from the options, the model's library and the values themselves.

No other module that reads or checks the input looks at the `task` option.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.inputs.arrays import off_device
from reportgen.inputs.label_sets import IGNORE_MARKERS
from reportgen.inputs.labels import Classes
from reportgen.inputs.predictions import OutputMetadata, Predictions
from reportgen.inputs.scores import in_unit_range
from reportgen.options import Options
from reportgen.tasks import BINARY, MULTICLASS, REGRESSION
from reportgen.tasks.classification import Classification

# Up to this many distinct numbers are more often the codes of classes, or grades, than a quantity.
FEW_VALUES = 20
# A target that is 0 this often may be a count, whose many exact predictions do not make it a class.
MANY_ZEROS = 0.4
# Enough to see whether a column of text is nearly all numbers, without parsing the whole of it.
INSPECTED_ROWS = 5000


def options_imply_regression(options: Options) -> bool | None:
    """False where they imply a classification, and None where they do not say."""
    if options.task:
        return options.task == "regression"
    if options.unit or _named_metrics(options) & {metric.id for metric in REGRESSION.metrics()}:
        return True
    for_classes = (options.positive, options.class_names, options.objective, options.costs, options.threshold)
    return False if any(option is not None for option in for_classes) else None


def is_regression(
    truth: pd.Series,
    predictions: Predictions,
    options: Options,
    counts: np.ndarray | None = None,
    *,
    one_hot: bool = False,
) -> bool:
    """`counts` is how many rows each one stands for, and `one_hot` whether the truth came as such."""
    if (declared := _declared_regression(predictions, options)) is not None:
        return declared
    return not one_hot and _values_imply_regression(truth, predictions.predicted, options, counts)


def needs_all_rows(truth: pd.Series, predictions: Predictions, options: Options) -> bool:
    """Whether `is_regression` might say otherwise of the whole test set than of these rows of it."""
    if _declared_regression(predictions, options) is not None or options_imply_regression(options):
        return False
    if not (_holds_numbers(truth) and _holds_numbers(predictions.predicted)):
        return False
    fractions = any((column % 1).any() for column in (truth, predictions.predicted) if column is not None)
    return truth.nunique() <= FEW_VALUES or not fractions


def classification_of(classes: Classes, options: Options) -> Classification:
    binary = len(classes.values) == 2 and options.task != "multiclass"
    if not binary and (options.task == "binary" or options.positive is not None):
        raise InputError(
            f"A binary task, or a positive class, needs two classes, and there are {len(classes.values)}: "
            f"{listed(classes.values)}. Correct the labels, or require a metric of one class: "
            '"recall[CLASS]>=0.9".'
        )
    return BINARY if binary else MULTICLASS


def check_matrix(classes: int, options: Options) -> None:
    """The size of a confusion matrix decides its task, which the option may not contradict."""
    if options.task not in (None, "binary" if classes == 2 else "multiclass"):
        raise InputError(f"task is {options.task!r}, and the matrix has {classes} classes.")


def classifies_images(images: Any, y: Any, options: Options) -> bool:
    """Of a network's input that is shaped like images. An array of them with a quantity to predict is
    instead read as a table, with a column for each cell."""
    if not hasattr(images, "ndim"):
        if options.task == "regression":
            raise InputError(
                "A network of images must be a classifier. For a regression, pass its outputs to "
                "evaluate_predictions."
            )
        return True
    truth = np.asarray(off_device(y))
    return options.task != "regression" and not (truth.dtype.kind == "f" and (truth % 1 > 0).any())


def output_is_scores(output: np.ndarray, model: OutputMetadata, truth: pd.Series, options: Options) -> bool:
    """Whether a model's output scores classes, or is the prediction itself. The library says so where it can.
    A network's last layer, or a function, can give either, and then the truth tells which."""
    if options.task == "regression" or (model.regression and options.task is None):
        return False
    kind = model.score_kind
    if model.regression is False:
        return kind is not None or model.predicts_labels
    if output.dtype.kind != "f" or output.ndim == 2:
        return output.dtype.kind == "f"
    if kind is None and not (output % 1).any():
        return False
    if not _holds_numbers(truth) or options.task == "binary":
        return True
    if implied := options_imply_regression(options):
        return False
    if kind is None and model.guaranteed and implied is None and not in_unit_range(output):
        return False  # It was fitted with a regression loss, and its output is no probability.
    numbers = truth.to_numpy(dtype=float)
    if _has_two_codes(numbers) or (implied is False and kind is not None):
        return True
    if kind == "rank":
        raise InputError(
            "The model ranks rows, and the truth has more than two grades. Ranking metrics are not "
            'supported: give a truth of two classes, or pass task="regression".'
        )
    return kind == "probability" and not (numbers % 1).any()


def _declared_regression(predictions: Predictions, options: Options) -> bool | None:
    """What the option, the presence of scores or the model's library says; None where none of them does."""
    if options.task == "regression" and predictions.predicted is None:
        raise InputError("A regression's predictions go in y_pred (--prediction), not in y_score.")
    if options.task:
        return options.task == "regression"
    if predictions.scores is not None or predictions.predicted is None:
        return False
    # An output that could have been scores, and that `output_is_scores` found not to be, is a quantity.
    model = predictions.metadata
    could_be_scores = model.score_kind or (model.guaranteed and model.regression is None)
    return True if could_be_scores and not model.predicts_labels else model.regression


def _named_metrics(options: Options) -> set[str]:
    texts = [*options.require, options.headline or ""]
    return {match[0] for text in texts if (match := re.match(r"\w+", str(text).strip().lower()))}


def _values_imply_regression(
    y_true: pd.Series, y_pred: pd.Series, options: Options, counts: np.ndarray | None
) -> bool:
    if not (_holds_numbers(y_true) and _holds_numbers(y_pred)):
        return _are_numbers_with_typos(y_true, y_pred)
    if implied := options_imply_regression(options):
        return True
    truth, predicted = (pd.to_numeric(each).to_numpy(float, na_value=np.nan) for each in (y_true, y_pred))
    known = np.isfinite(truth) & np.isfinite(predicted)
    counts = (np.ones(len(known)) if counts is None else counts)[known]
    truth, predicted = truth[known], predicted[known]
    fractions = (predicted % 1).any()
    if fractions and _has_two_codes(truth):
        raise InputError(
            "The truth has two values and the predictions look like scores or probabilities. Pass them as "
            'y_score (--score), or set task="regression".'
        )
    if implied is False or not len(truth):
        return False
    asks_for_class_metrics = bool(_named_metrics(options))
    if fractions or (truth % 1).any():
        # Half-star ratings are classes only if the model predicts them too, with ten rows for each.
        most = min(FEW_VALUES, counts.sum() / 10)
        few = asks_for_class_metrics and len(np.union1d(truth, predicted)) <= most
        return not (few and np.isin(predicted, truth).all())
    return not asks_for_class_metrics and (
        not _look_like_codes(truth, predicted, counts) or _are_count_data(truth, predicted, counts)
    )


def _are_numbers_with_typos(y_true: pd.Series, y_pred: pd.Series) -> bool:
    """Quantities that a bad cell has turned into text. As a regression they are refused, and the message
    names that cell."""
    texts = (
        each.head(INSPECTED_ROWS).dropna().astype(str).str.replace(",", ".") for each in (y_true, y_pred)
    )
    truth, predicted = (pd.to_numeric(each, errors="coerce") for each in texts)
    numeric = min(truth.notna().mean(), predicted.notna().mean()) >= 0.8
    return bool(numeric and predicted.nunique() > FEW_VALUES and predicted.isin(truth).mean() < 0.5)


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float", "decimal")
    return column.dtype.kind in "fiu"


def _has_two_codes(truth: np.ndarray) -> bool:
    """As two classes are usually coded: 0 and 1, -1 and 1, or 1 and 2."""
    values = np.unique(truth[~np.isin(truth, IGNORE_MARKERS)])
    return 0 < len(values) <= 2 and bool(np.isin(values, (-1, 0, 1, 2)).all())


def _look_like_codes(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> bool:
    """Of whole numbers."""
    values = np.union1d(truth, predicted)
    if len(values) <= FEW_VALUES:
        reused = np.average(np.isin(predicted, truth), weights=counts)
        return bool(len(values) <= 2 or np.ptp(values) <= FEW_VALUES or reused >= 0.5)
    # Codes repeat, and leave few numbers unused.
    if len(values) > counts.sum() / 3 and np.ptp(values) > 2 * len(values):
        return False
    # A classifier is exactly right in most rows, or at least three times as often as a random guess.
    wrong = np.average(truth != predicted, weights=counts)
    return bool(wrong <= 0.5 or (wrong < 1 - 3 / len(values) and not _errs_nearby(truth, predicted, counts)))


def _errs_nearby(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> bool:
    """A wrong quantity is still next to the truth, or correlated with it; a wrong class is anywhere."""
    wrong = truth != predicted
    if not wrong.any():
        return False
    covariance = np.cov(truth[wrong], predicted[wrong], aweights=counts[wrong], ddof=0)
    mean_error = np.average(abs(truth - predicted)[wrong], weights=counts[wrong])
    return bool(mean_error <= 1.5 or covariance[0, 1] > 0.3 * np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _are_count_data(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> bool:
    """Demand or claims, which are mostly zeros. Raises where classes with a common class 0 would look the
    same."""
    values, place = np.unique(truth, return_inverse=True)
    shares = np.bincount(place, counts) / counts.sum()
    if values[0] != 0 or shares[0] < MANY_ZEROS or len(values) < 4:
        return False
    has_thin_tail = shares[-1] < min(0.01, shares[1:].max() / 3)
    signs = [has_thin_tail, _errs_nearby(truth, predicted, counts), len(values) > 6]
    # Codes would hardly leave most numbers unused, as goods sold in packs of six do.
    spaced = values[-1] > 2 * len(values) and values[-1] not in IGNORE_MARKERS
    if not all(signs) and (np.count_nonzero(signs) == 2 or spaced):
        raise InputError(
            f"The truth is mostly 0, with {len(values)} whole numbers up to {values[-1]:g}: they could be "
            'counts or classes. Say which with task="regression" or task="multiclass" (--task).'
        )
    return all(signs)
