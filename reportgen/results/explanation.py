"""Why the model predicts what it does."""

from itertools import accumulate

import msgspec
from msgspec import field

from reportgen.results.base import Label, Record

MANY_TEXTS = 50
"""From this many explained texts, a word is listed only if three hold it, so it singles out no row."""
OTHER_WORDS = "…"
"""Stands for all the words of a text that are not listed."""
NAMED_TIES = 3
"""The most features sharing a place that a sentence lists by name."""


class Weight(Record, frozen=True):
    feature: str
    value: float


class Importance(Record, frozen=True):
    feature: str
    value: float
    error: float = 0.0
    """Half the width of the 95 % interval that comes from sampling rows and permutations."""


class ClassWeights(Record, frozen=True):
    of_class: int
    """A position in `classes`."""
    weights: list[Weight]


class Effect(Record, frozen=True):
    """One feature's value and contribution, row by row."""

    feature: str
    values: list[Label]
    """Empty for a column whose values must not be shown."""
    contributions: list[float]
    numeric: bool


class Span(Record, frozen=True, array_like=True):
    text: str
    weight: float


class Case(Record, frozen=True):
    row: int | None
    kind: str
    label: Label = msgspec.field(name="class")
    """The class whose output is explained."""
    truth: Label
    predicted: Label
    base: float | None
    """None for an image, whose map is no sum."""
    output: float
    contributions: list[Weight]
    lime: list[Weight]
    lime_fit: float | None = None
    """The weighted R² of LIME's linear model."""
    values: dict[str, Label] = {}
    text: list[Span] = []
    words: list[Weight] = []
    """The words of a text column among others; their sum is that column's contribution."""
    note: str | None = None
    attention: list[Weight] = []
    """A transformer's words in reading order, each with its share of the attention."""
    picture: bytes | None = None
    grad_cam: list[list[float]] = []
    """From 0 to 1, for the predicted class."""
    grad_cam_truth: list[list[float]] = []
    """For the true class, where that is another."""


class Explanation(Record, frozen=True):
    method: str | None
    scale: str | None
    importance: list[Importance]
    cases: list[Case]
    reason: str | None = None
    """Why there is no explanation."""
    detail: str | None = None
    features_are: str = field(name="players", default="columns")
    """What the features are: "columns" or "words"."""
    rows: int = 0
    background_rows: int = 0
    evaluations: int = 0
    of_class: int | None = None
    """The class that `effects` describe, as a position in `classes`."""
    effects: list[Effect] = []
    per_class: list[ClassWeights] = []
    words: list[ClassWeights] = []
    """The words that push towards each class."""
    layer: str | None = None
    """The one that Grad-CAM read."""

    def places(self) -> list[list[Importance]]:
        """The ranking, in groups of tied features. A group ends where no margin in it overlaps one below."""
        tops = (item.value + item.error for item in reversed(self.importance))
        highest_from_here = reversed(list(accumulate(tops, max)))
        places: list[list[Importance]] = []
        lowest_so_far = float("inf")
        for item, highest in zip(self.importance, highest_from_here, strict=True):
            if highest < lowest_so_far:
                places.append([])
            places[-1].append(item)
            lowest_so_far = min(lowest_so_far, item.value - item.error)
        return places

    @classmethod
    def missing(cls, reason: str, detail: str | None = None) -> "Explanation":
        return cls(None, None, [], [], reason, detail)
