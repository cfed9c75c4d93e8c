"""What a few quick models show of the data. The repairs fit them, and the checks read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.diagnosis import noise
from reportgen.diagnosis.scorer import Score, Scorer, separation, signal

# Train is "far above" test when it lacks at most this share of what test lacks of a perfect score.
FAR_ABOVE = 0.4
# Training labels are worse than the test's when they cost a reference this share of what it lacks.
NOISIER = 0.25
# Chance passes this normal score once in about 700.
SURE_Z = 3.0
# With so many rows, a correlation of 0.2 is seen.
TELLING_ROWS = 250


class Scored(NamedTuple):
    """A model on some rows."""

    score: Score
    truth: np.ndarray
    output: np.ndarray

    @property
    def signal(self) -> float:
        return signal(self.truth, self.output)

    @property
    def beats_chance(self) -> bool:
        return self.signal > SURE_Z


@dataclass(frozen=True)
class ReferenceModel:
    name: str
    family: str
    test: Scored
    held_out: Scored
    """On training rows that it was not fitted on."""


class LearningCurve(NamedTuple):
    """One model's score on the test rows, when fitted on fewer rows and on more."""

    rows: tuple[int, int]
    scores: tuple[Score, Score]


@dataclass
class References:
    """The user's model ("own") and the reference models, scored on the same test rows."""

    scorer: Scorer
    family: str | None
    own: Scored
    own_on_train: Score | None
    models: list[ReferenceModel]
    train_rows: int
    within_test: Scored | None = None
    """Only where nothing is learnt from train: a reference that is fitted on half of the test rows."""
    refitted: bool = False
    """Whether changes were tried on a clone of the model too."""
    curve: LearningCurve | None = None
    """Only where no repair meets the requirements."""

    @property
    def best(self) -> ReferenceModel:
        return max(self.models, key=lambda reference: reference.test.score.value)

    @property
    def is_outdone(self) -> bool:
        return self.best.test.score.beats(self.own.score) and self.best.held_out.beats_chance

    @property
    def have_learnt(self) -> bool:
        return any(each.held_out.beats_chance for each in self.models)

    @property
    def are_enough(self) -> bool:
        """Whether the held-out rows are so many that to learn nothing from them means something."""
        _, truth, output = self.best.held_out
        outside_the_largest = len(truth) - (0 if output.shape[1] == 1 else int(np.bincount(truth).max()))
        return len(truth) >= TELLING_ROWS and outside_the_largest >= TELLING_ROWS / 10

    @property
    def memorises(self) -> bool:
        train = self.own_on_train
        return (
            train is not None
            and train.value > max(self.best.test.score.value, self.best.held_out.score.value)
            and train.beats(self.own.score, material=FAR_ABOVE)
        )

    @cached_property
    def on_each_set(self) -> tuple[Score, Score]:
        """The best reference on the test rows and on the held-out ones. Wrong labels change the shares of the
        classes, which would hide them from accuracy, so classes are compared by ROC AUC."""
        test, held_out = self.best.test, self.best.held_out
        if test.output.shape[1] == 1:
            return test.score, held_out.score
        shared = np.intersect1d(test.truth, held_out.truth)
        return separation(*test[1:], shared), separation(*held_out[1:], shared)

    @property
    def noisier_train(self) -> bool:
        test, held_out = self.on_each_set
        gap = test.minus(held_out)
        # Two looks at this same gap, one for each sign, call for a stricter test.
        sure = bool(gap.bounds[0] > (gap.value or 0) / 3)
        return sure and test.beats(held_out, material=NOISIER) and self.have_learnt

    @property
    def dilution(self) -> float:
        """Of classes: how many times nearer to chance wrong training labels leave the held-out rows."""
        test, held_out = (each.value - 0.5 for each in self.on_each_set)
        return float(np.clip(test / held_out, 1, 3)) if self.noisier_train and held_out > 0 else 1.0

    @property
    def doubtful_train(self) -> bool:
        """Whether some of the training labels seem wrong."""
        _, truth, output = self.best.held_out
        if output.shape[1] == 1:
            return self.noisier_train or noise.outlying_targets(truth, output[:, 0]) is not None
        return self.noisier_train or noise.label_noise_rate(truth, output) is not None
