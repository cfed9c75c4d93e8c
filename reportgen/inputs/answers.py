"""What a model answered, with all that is known of what its answers mean."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.results.base import Label

Meaning = Literal["probability", "logit", "margin", "rank", "anomaly"]
"""Of scores. A logit becomes a probability through the sigmoid or the softmax. A margin is positive from 0
and has no such link. A rank only orders the rows. An anomaly score is an outlier detector's margin."""


class Examples(NamedTuple):
    truth: pd.Series
    predicted: pd.Series | None
    scores: np.ndarray


@dataclass
class Answers:
    """For the rows that have a truth."""

    predicted: pd.Series | None = None
    scores: pd.DataFrame | None = None
    regression: bool | None = None
    meaning: Meaning | None = None
    classes: list[Label] | None = None
    """The model's own list, which is also the order of its scores."""
    from_model: bool = False
    numbered: bool = False
    """Whether the model knows its classes only as 0, 1, 2..., so that a lone score is that of 1."""
    vouched: bool = False
    """Whether a library says what the scores mean, which its predictions then need not confirm."""
    synonyms: dict[Label, Label] = field(default_factory=dict)
    """Other ways in which a truth may name the model's classes."""
    thresholds: list[float] = field(default_factory=list)
    unusable_scores: str | None = None
    """Why scores that the model does give are left out."""
    examples: Examples | None = None
    span: tuple[float, float] | None = None
    """Single rows, and the least and greatest score, where the rows above are an engine's averages."""
