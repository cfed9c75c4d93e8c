"""Joins the truth's labels and the model's into one set of classes, or refuses where they do not meet."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen.errors import InputError, listed
from reportgen.inputs.labels import Classes, Factorized, key, polarities, polarity, sort_key
from reportgen.results.base import Label

# What training code writes for "no label".
IGNORE_MARKERS = (-9999, -999, -100, -99, 99, 255, 999, 9999)
# What a model predicts for a class that it does not know.
_CATCH_ALL = ("other", "others", "unknown", "otro", "otra", "otros", "desconocido")
# Fewer rows of a label that only one side uses may be a rare class.
COMMON_ROWS = 5


def union(
    truth: Sequence[Label], predicted: Sequence[Label], synonyms: Mapping[Label, Label], *, declared: bool
) -> Classes:
    """The classes of both sides. `declared` says that `predicted` is the model's own list. A synonym on
    either side stands for the label that it maps to."""
    by_key = {key(synonym): label for synonym, label in synonyms.items()}
    meant = {label: by_key.get(key(label), label) for label in (*truth, *predicted)}
    sides = [list(dict.fromkeys(meant[label] for label in side)) for side in (truth, predicted)]
    by_polarity = all(_are_yes_and_no(side) for side in sides)
    grouped: dict[Hashable, tuple[list[Label], list[Label]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate(sides):
        for label, meaning in zip(side, polarities(side), strict=True):
            grouped[meaning if by_polarity else key(label)][number].append(label)

    spellings: dict[Label, Label] = {}
    for name, (in_truth, in_predictions) in grouped.items():
        many_true, many_predicted = len(in_truth) > 1, len(in_predictions) > 1
        letter = isinstance(name, str) and len(name) == 1 and (many_true or many_predicted)
        neutral = not by_polarity and polarity(in_truth[0] if in_truth else in_predictions[0]) is None
        told_apart = (declared and many_predicted) or (neutral and ((many_true and many_predicted) or letter))
        told_apart = told_apart or are_distinct_codes(in_truth) or are_distinct_codes(in_predictions)
        as_declared = (
            declared and in_predictions and in_truth and type(in_predictions[0]) is type(in_truth[0])
        )
        shown = (in_predictions if as_declared or not in_truth else in_truth)[0]
        for label in (*in_truth, *in_predictions):
            spellings[label] = label if told_apart else shown.strip() if isinstance(shown, str) else shown
    classes = Classes(sorted(set(spellings.values()), key=sort_key), spellings)
    return with_synonyms(classes, {**synonyms, **meant})


def with_synonyms(classes: Classes, synonyms: Mapping[Label, Label]) -> Classes:
    found = {synonym: classes.find(label) for synonym, label in synonyms.items()}
    known = {synonym: classes.values[code] for synonym, code in found.items() if code is not None}
    return replace(classes, spellings=known | classes.spellings)


def _are_yes_and_no(labels: Sequence[Label]) -> bool:
    meanings = dict(zip(map(key, labels), polarities(labels), strict=True)).values()
    return None not in meanings and len(set(meanings)) == len(meanings)


def are_distinct_codes(spellings: Sequence[Label]) -> bool:
    """For spellings of one number in one column: "1.1" and "1.10" are two codes, as are "7" and "07", but
    "1" and "1.0" are not."""
    texts = {text.strip() for text in spellings if isinstance(text, str) and text.strip()[:1].isdigit()}
    if len(texts) < 2 or isinstance(number := key(min(texts)), str):
        return False
    whole = isinstance(number, float) and number.is_integer()
    return not whole or len({text.partition(".")[0] for text in texts}) > 1


def check(
    classes: Classes,
    truth: Factorized,
    predicted: Factorized | None,
    predicted_labels: Sequence[Label],
    counts: np.ndarray | None,
) -> None:
    """`predicted_labels` are those that the model uses, and `counts` how many rows each stands for."""
    true_codes, predicted_codes = (
        {classes.code(label) for label in side} for side in (truth.values, predicted_labels)
    )
    if not predicted_codes or true_codes <= predicted_codes:
        return
    fault = None
    if not true_codes & predicted_codes and len(true_codes | predicted_codes) > 2:
        fault = "no class is in both"
    elif marker := _ignore_marker(classes, true_codes - predicted_codes):
        fault = (
            f"{marker:g} looks like a mark for rows to ignore. Remove those rows, or leave their truth blank"
        )
    elif predicted_codes - true_codes and predicted is not None:
        count = len(classes.values)
        pairs = classes.encode(truth) * count + classes.encode(predicted)
        fault = _mismatch(
            classes, true_codes, predicted_codes, np.bincount(pairs, counts, count**2).reshape(count, count)
        )
    elif predicted_codes - true_codes and _shift(classes, true_codes, predicted_codes):
        fault = "they are numbered from different starts"
    if fault:
        shown = [listed(_in_order(side), 12) for side in (truth.values, predicted_labels)]
        advice = (
            ""
            if not true_codes & predicted_codes
            else " If they really are all classes, name each in class_names."
        )
        raise InputError(
            f"The truth holds {shown[0]} and the predictions {shown[1]}: {fault}. Give both the same labels; "
            f"for a model fitted on codes, list the names in the codes' order in class_names.{advice}"
        )


def _in_order(labels: Sequence[Label]) -> list[Label]:
    return sorted(set(labels), key=sort_key)


def _ignore_marker(classes: Classes, never_predicted: set[int]) -> float | None:
    numbers = [number for number in map(key, classes.values) if isinstance(number, int | float)]
    for marker in (key(classes.values[code]) for code in sorted(never_predicted)):
        others = sorted(number for number in numbers if number != marker)
        if not isinstance(marker, int | float):
            continue
        isolated = marker in IGNORE_MARKERS and all(
            abs(marker - number) > len(others) + 10 for number in others
        )
        unlabelled = marker == -1 and len(others) > 1 and others == list(range(len(others)))
        if isolated or unlabelled:
            return marker
    return None


def _shift(classes: Classes, true_codes: set[int], predicted_codes: set[int]) -> int:
    """1 or -1 where the model's numbers are the truth's, moved by that much."""
    sides = [{key(classes.values[code]) for code in side} for side in (true_codes, predicted_codes)]
    numbers = [{number for number in side if isinstance(number, int | float)} for side in sides]
    if numbers != sides:
        return 0
    return next((step for step in (1, -1) if {number - step for number in numbers[1]} <= numbers[0]), 0)


def _mismatch(
    classes: Classes, true_codes: set[int], predicted_codes: set[int], confusion: np.ndarray
) -> str | None:
    """The fault, if any, where the truth and the predictions each have labels that the other lacks."""
    step = _shift(classes, true_codes, predicted_codes)
    if step and (
        len(true_codes) == len(predicted_codes) == 2 or np.trace(confusion, step) > np.trace(confusion)
    ):
        return "they are numbered from different starts"
    never_predicted = sorted(true_codes - predicted_codes)
    never_true = [
        code for code in sorted(predicted_codes - true_codes) if key(classes.values[code]) not in _CATCH_ALL
    ]
    if not never_true:
        return None
    common = min(COMMON_ROWS, max(confusion.sum() / 5, 2))
    for code in never_predicted:
        alias = never_true[int(confusion[code, never_true].argmax())]
        if confusion[code, alias] >= max(common, confusion[code].sum() / 2):
            return (
                f"{classes.values[code]!r} and {classes.values[alias]!r} look like one class under two names"
            )
    both_common = (
        min(confusion[never_predicted].sum(axis=1).max(), confusion[:, never_true].sum(axis=0).max())
        >= common
    )
    return (
        "they share too few classes"
        if both_common and 2 * len(true_codes & predicted_codes) <= len(true_codes | predicted_codes)
        else None
    )
