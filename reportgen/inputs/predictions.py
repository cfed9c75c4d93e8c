"""Unchecked predictions and scores, with what is known of their meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.results.base import Label

ScoreKind = Literal["probability", "logit", "margin", "rank", "anomaly"]
"""A logit becomes a probability through the sigmoid or the softmax. A margin is positive from 0 and has no
such link. A rank only orders the rows. An anomaly score is an outlier detector's margin."""


class OutputMetadata:
    """What a model's library says of its output. Each adapter overrides these defaults, which are those of
    saved predictions."""

    from_model = False
    score_kind: ScoreKind | None = None
    """With None the output may be labels, quantities or scores, and the truth has to tell."""
    regression: bool | None = None
    classes: list[Label] | None = None
    """The model's own list, in the order of its columns of scores."""
    classes_are_codes = False
    """Whether the model knows its classes only as 0, 1, 2..., so that a single score is that of 1."""
    guaranteed = False
    """Whether the library guarantees what the scores mean, so that the predictions need not confirm it."""
    predicts_labels = False
    """Whether the model predicts classes as well as giving scores."""
    unusable_scores: str | None = None
    """Why scores that the model does give are left out."""
    thresholds: Sequence[float] = ()
    """Decision thresholds that the model carries."""
    synonyms: Mapping[Label, Label] = {}
    """Other ways in which the truth may name the model's classes."""


class Examples(NamedTuple):
    truth: pd.Series
    predicted: pd.Series | None
    scores: np.ndarray


@dataclass
class Predictions:
    """One row for each test row that has a truth; from an engine, one for each group of such rows."""

    predicted: pd.Series | None = None
    scores: pd.DataFrame | None = None
    metadata: OutputMetadata = field(default_factory=OutputMetadata)
    examples: Examples | None = None
    """Some single rows, where `scores` holds the means of groups."""
    span: tuple[float, float] | None = None
    """The lowest and highest score of any single row, where `scores` holds the means of groups."""
