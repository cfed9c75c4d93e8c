"""Labels, however they are spelled, and the classes that they stand for."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.errors import InputError, listed, unknown
from reportgen.results.base import Label

_SAME_WORD = {"true": 1, "verdadero": 1, "false": 0, "falso": 0, "si": "sí"}
_POLARITY: dict[Hashable, bool] = {
    **dict.fromkeys((1, "yes", "sí", "positive", "positivo", "positiva", "pos"), True),
    **dict.fromkeys((0, -1, "no", "negative", "negativo", "negativa", "neg"), False),
}
# A letter means yes or no only beside its opposite: F is also female.
_INITIALS = (("y", "n"), ("s", "n"), ("p", "n"), ("t", "f"), ("v", "f"), ("+", "-"))
NEGATIONS = {"no", "not", "non", "sin", "without"}
_WORD = re.compile(r"(?<![^\W_])-?\d+(?:\.\d+)?|\d+|[^\W\d_]+|[<>=+]+")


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
        number = float(folded.removeprefix("label_"))  # LABEL_1 is how transformers writes class 1.
    except ValueError:
        return _SAME_WORD.get(folded, folded)
    return number if abs(number) < 2**53 and "_" not in folded.removeprefix("label_") else folded


def polarity(label: Label) -> bool | None:
    """True for a label that means yes, False for one that means no, and else None."""
    return _POLARITY.get(key(label))


def polarities(labels: Sequence[Label]) -> list[bool | None]:
    """Whether each label of one column means yes, no or neither."""
    keys = [key(label) for label in labels]
    yes = next((yes for yes, no in _INITIALS if set(keys) == {yes, no}), None)
    return [_POLARITY.get(each) if yes is None else each == yes for each in keys]


def words(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def sort_key(label: Label) -> tuple[bool, Any]:
    return (True, label or "") if label is None or isinstance(label, str) else (False, label)


@dataclass(frozen=True)
class Factorized:
    """A column of labels as its distinct values, most frequent first, and each row's place among them."""

    values: list[Label]
    codes: np.ndarray
    """-1 where the label is missing."""

    @classmethod
    def of(cls, name: str, column: pd.Series) -> "Factorized":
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
    """In report order: their own, or else sorted; but in binary the positive class is last."""
    spellings: dict[Label, Label]
    """Every spelling that was met, to its class."""
    positive_is_a_guess: bool = False
    """Whether neither an option, a convention nor its rarity chose the positive class."""
    names: dict[Label, str] = field(default_factory=dict)
    """To show for classes that are mere codes, where the data itself gives some."""

    @cached_property
    def _by_key(self) -> dict[Hashable, set[Label]]:
        found: dict[Hashable, set[Label]] = {}
        for spelling, value in self.spellings.items():
            found.setdefault(key(spelling), set()).add(value)
        return found

    def find(self, label: Any) -> int | None:
        label = plain(label)
        if label is None:
            return None
        if label in self.spellings:
            return self.values.index(self.spellings[label])
        matches = self._by_key.get(key(label), ())
        return self.values.index(next(iter(matches))) if len(matches) == 1 else None

    def code(self, label: Any, role: str = "class") -> int:
        found = self.find(label)
        if found is None:
            raise unknown(role, label, [value for value in self.values if value is not None])
        return found

    def encode(self, column: Factorized) -> np.ndarray:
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
        return replace(self, values=[self.values[1 - code], self.values[code]], positive_is_a_guess=guess)


def given_names(class_names: Any) -> dict[Label, Label]:
    """The option as a mapping from codes, which for a list are 0, 1, 2..."""
    if isinstance(class_names, Mapping):
        return {plain(code): plain(name) for code, name in class_names.items()}
    return dict(enumerate(map(plain, class_names))) if isinstance(class_names, list) else {}


def display_names(classes: Classes, given: Any) -> list[str | None] | None:
    values = classes.values
    if given is None:
        return [classes.names.get(value) for value in values] if classes.names else None
    if isinstance(given, Mapping):
        named = {classes.code(label, "class in class_names"): name for label, name in given.items()}
    else:
        named = _listed_names(classes, given)
    names = [str(named[code]) if code in named else None for code in range(len(values))]
    shown = [name or str(value) for name, value in zip(names, values, strict=True)]
    if len(set(shown)) < len(shown):
        raise InputError(f"class_names gives two classes the same name: {listed(shown)}.")
    return names


def _listed_names(classes: Classes, given: Any) -> dict[int, Any]:
    values, names = classes.values, given if isinstance(given, list) else []
    own = {code: name for name in names if (code := classes.find(name)) is not None}
    if len(own) == len(values) and not set(values) <= set(range(len(names))):
        return own
    if len(names) == len(values):
        return dict(zip(classes.in_sorted_order, names, strict=True))
    if set(values) <= set(range(len(names))):  # An encoder's list, with classes that this test set lacks.
        return {code: names[int(value or 0)] for code, value in enumerate(values)}
    raise InputError(
        f"class_names must be a mapping, or a list with one name for each of "
        f"{listed(values[code] for code in classes.in_sorted_order)}, in that order."
    )
