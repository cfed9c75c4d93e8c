"""Settles the classes, their order and the positive one."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.errors import InputError, listed, unknown
from reportgen.results.base import Label

_SAME_WORD = {"true": 1, "verdadero": 1, "false": 0, "falso": 0, "si": "sí"}
_POLARITY: dict[Hashable, bool] = {
    **dict.fromkeys((1, "yes", "sí", "positive", "positivo"), True),
    **dict.fromkeys((0, -1, "no", "negative", "negativo"), False),
}
RARE_SHARE = 0.4


def plain(value: Any) -> Label:
    """A cell as the simplest Python value; None where it is missing or blank."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, Real):
        number = float(value)
        if not math.isfinite(number):
            return None if math.isnan(number) else str(number)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None or value is pd.NA or value is pd.NaT else str(value)


def key(label: Label) -> Hashable:
    """What two spellings of one class share: 1, "1.0" and True; "Sí" and "si "."""
    if not isinstance(label, str):
        return label
    folded = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    folded = folded[:-1] if folded.endswith(".") and folded[-3:-1].isalpha() else folded
    try:
        number = float(folded)
    except ValueError:
        return _SAME_WORD.get(folded, folded)
    return number if abs(number) < 2**53 and "_" not in folded else folded


def polarity(label: Label) -> bool | None:
    return _POLARITY.get(key(label))


def sort_key(label: Label) -> tuple[bool, Any]:
    return (True, label or "") if label is None or isinstance(label, str) else (False, label)


@dataclass(frozen=True)
class Coded:
    """A column of labels as its distinct values, most frequent first, and each row's place among them."""

    values: list[Label]
    codes: np.ndarray
    """-1 where the label is missing."""

    @classmethod
    def of(cls, name: str, column: pd.Series) -> "Coded":
        try:
            codes, distinct = pd.factorize(column)
        except (TypeError, NotImplementedError) as error:
            raise InputError(f"{name} must hold one label per row: {error}.") from error
        limits.check(
            f"distinct values in {name} for a classification",
            len(distinct),
            limits.CLASSES,
            'If the target is a quantity, pass it as numbers, with task="regression".',
        )
        labels = [plain(value) for value in distinct]
        limits.check(
            f"characters in a label of {name}",
            max((len(str(label)) for label in labels), default=0),
            limits.NAME_CHARACTERS,
        )
        frequent = np.argsort(-np.bincount(codes + 1, minlength=len(labels) + 1)[1:], kind="stable")
        kept = [int(place) for place in frequent if labels[place] is not None]
        renumbered = np.full(len(labels) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        return cls([labels[place] for place in kept], renumbered[codes])


@dataclass(frozen=True)
class Classes:
    values: list[Label]
    """In report order: sorted, but for binary, where the positive class is last."""
    spellings: dict[Label, Label]
    """Every spelling that was met, to its class."""
    positive_is_a_guess: bool = False

    def find(self, label: Any) -> int | None:
        label = plain(label)
        if label is None:
            return None
        if label in self.spellings:
            return self.values.index(self.spellings[label])
        matches = {value for spelling, value in self.spellings.items() if key(spelling) == key(label)}
        return self.values.index(matches.pop()) if len(matches) == 1 else None

    def code(self, label: Any, role: str = "class") -> int:
        found = self.find(label)
        if found is None:
            raise unknown(role, label, [value for value in self.values if value is not None])
        return found

    def encode(self, column: Coded) -> np.ndarray:
        """-1 for a missing label, or one that is no class."""
        found = [self.find(value) for value in column.values]
        return np.array([-1 if code is None else code for code in [*found, None]])[column.codes]

    @property
    def in_sorted_order(self) -> list[int]:
        return sorted(range(len(self.values)), key=lambda code: sort_key(self.values[code]))

    def extended(self, labels: Iterable[Label]) -> "Classes":
        new = {label: label for label in labels if self.find(label) is None}
        return Classes(sorted([*self.values, *new], key=sort_key), {**self.spellings, **new})

    def with_positive(self, code: int, *, guess: bool = False) -> "Classes":
        return Classes([self.values[1 - code], self.values[code]], self.spellings, guess)


def unite(truth: Sequence[Label], answers: Sequence[Label], *, declared: bool = False) -> Classes:
    """The classes of the truth and of the model's answers. `declared` answers are the model's own list."""
    sides = (truth, answers)
    by_polarity = all(_are_yes_and_no(side) for side in sides)
    grouped: dict[Hashable, tuple[list[Label], list[Label]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate(sides):
        for label in dict.fromkeys(side):
            grouped[polarity(label) if by_polarity else key(label)][number].append(label)

    spellings: dict[Label, Label] = {}
    for name, (in_truth, in_answers) in grouped.items():
        several = len(in_truth) > 1, len(in_answers) > 1
        letter = isinstance(name, str) and len(name) == 1 and any(several)
        told_apart = (declared and several[1]) or (name not in _POLARITY and (all(several) or letter))
        own = (
            in_answers
            if declared and in_answers and in_truth and type(in_answers[0]) is type(in_truth[0])
            else in_truth
        )
        shown = (own or in_answers)[0]
        for label in (*in_truth, *in_answers):
            spellings[label] = label if told_apart else shown.strip() if isinstance(shown, str) else shown

    true_classes, answered = ({spellings[label] for label in side} for side in sides)
    if answered and not true_classes & answered and len(true_classes | answered) > 2:
        raise InputError(
            f"The truth holds {listed(truth)} and the predictions {listed(answers)}: no class is in both. "
            "Give both the same labels (for a model fitted on codes, use the encoder's inverse_transform)."
        )
    return Classes(sorted(true_classes | answered, key=sort_key), spellings)


def _are_yes_and_no(labels: Sequence[Label]) -> bool:
    meanings = [_POLARITY.get(name) for name in {key(label) for label in labels}]
    return None not in meanings and len(set(meanings)) == len(meanings)


def completed(classes: Classes, positive: Any) -> Classes:
    """A test set that shows one class alone is still binary."""
    only = classes.values[0]
    if positive is not None and classes.find(positive) is None:
        return classes.extended([plain(positive)])
    if isinstance(only, int) and only in (0, 1):
        return classes.extended([type(only)(1 - only)])
    return Classes([only, None], classes.spellings)


def conventional_positive(classes: Classes) -> int | None:
    first, second = classes.values
    meanings = polarity(first), polarity(second)
    numbers = [key(first), key(second)]
    if isinstance(numbers[0], Real) and isinstance(numbers[1], Real):
        return int(float(numbers[1]) > float(numbers[0]))
    if meanings.count(True) == 1:
        return meanings.index(True)
    return 1 if meanings[0] is False and second is None else None


def settle_positive(classes: Classes, rows: np.ndarray, positive: Any) -> Classes:
    """`rows` is how often each of the two sorted classes is the truth."""
    if positive is not None:
        return classes.with_positive(classes.code(positive, "positive class"))
    if (code := conventional_positive(classes)) is not None:
        return classes.with_positive(code)
    if rows.min() <= RARE_SHARE * rows.sum() + 1e-9:
        return classes.with_positive(int(rows.argmin()))
    return classes.with_positive(1, guess=True)


def display_names(classes: Classes, given: Any) -> list[str | None] | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        named = {classes.code(label, "class in class_names"): name for label, name in given.items()}
    elif isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(classes.values):
        raise InputError(
            f"class_names must be a mapping, or a list with one name for each of "
            f"{listed(classes.values[code] for code in classes.in_sorted_order)}, in that order."
        )
    else:
        named = dict(zip(classes.in_sorted_order, given, strict=True))
    names = [str(named[code]) if code in named else None for code in range(len(classes.values))]
    shown = [name or str(value) for name, value in zip(names, classes.values, strict=True)]
    if len(set(shown)) < len(shown):
        raise InputError(f"class_names gives two classes the same name: {listed(shown)}.")
    return names
