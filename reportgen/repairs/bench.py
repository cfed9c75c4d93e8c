"""Fits the code of a change on some of the training rows, and measures it on the others."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis.evidence import Evidence
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.arrays import is_sparse, take
from reportgen.inputs.columns import Features, as_floats
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import ScoreLayout
from reportgen.inputs.training import Training
from reportgen.models import clones
from reportgen.models.clones import Answers
from reportgen.options import Options
from reportgen.repairs import recipe
from reportgen.repairs.anatomy import Anatomy
from reportgen.repairs.recipe import Change
from reportgen.resampling import SamplingDesign

# The rows that each change is fitted on. Texts need more, since most words are rare; wide tables get fewer.
ROWS, TEXT_ROWS, CELLS = 3_000, 6_000, 600_000
# ...or as many more as hold this many of the rarest class.
RARE_ROWS = 60
# The held-out rows. Where a third of train has too few, or too few outside the largest class, more thirds
# take their turn.
HELD_OUT, FEWEST_HELD_OUT = 5_000, 1_000
# The most that the chosen change is fitted on, for the test. Kernel methods cost the square of their rows.
FINAL_ROWS, FINAL_CELLS, KERNEL_ROWS = 40_000, 4_000_000, 10_000
# A fit and its held-out rows each need about twenty.
FEWEST_ROWS = 40
# Those that show what each step of a pipeline receives.
INSPECTED_ROWS = 500


@dataclass(frozen=True)
class Fit:
    """A change, on the held-out rows."""

    answers: Answers
    model: Any
    """That of the first split."""


def with_answers(sample: Sample, answers: Answers) -> Sample:
    count = len(sample.classes)
    layout = None if answers.scores is None else ScoreLayout(list(range(count)), count, answers.probabilities)
    return replace(
        sample, predicted=answers.predicted, scores=answers.scores, layout=layout, score_reading=None
    )


def evaluation_like(other: Evaluation, answers: Answers) -> Evaluation:
    """Other answers for the same rows. They share the design, and so the draws of each paired test."""
    sample = with_answers(other.sample, answers)
    return Evaluation(sample.task, sample.task.totals(sample, other.design, other.totals.costs), sample)


class Bench:
    def __init__(self, evidence: Evidence, training: Training, options: Options, *, finely: bool) -> None:
        """`finely` spends more rows of a large training set."""
        self.evidence, self.training, self.options, self.finely = evidence, training, options, finely
        self.sample, self.model = evidence.sample, evidence.model
        self.anatomy = self._anatomy()
        self._designs: dict[bytes, SamplingDesign] = {}

    def _anatomy(self) -> Anatomy | None:
        model, seed = self.model, self.options.seed
        if model is None or not self.options.refit or self.sample.features.input == "image":
            return None
        clone = clones.clone(model.estimator, seed, classifier=self.sample.task.has_classes)
        rows = take(self.training.data, self._shuffled[:INSPECTED_ROWS])
        return None if clone is None else Anatomy(model.estimator, clone, model.feed(rows), seed)

    @cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(self.options.seed).permutation(self.training.rows)

    @cached_property
    def weight(self) -> float:
        return self.anatomy.weight(len(self.sample.classes)) if self.anatomy else 1.0

    @property
    def _width(self) -> int:
        return max(1, self.training.frame.shape[1])

    @cached_property
    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows to fit on and those to hold out. Empty where they are too few, or too alike."""
        truth, order = self.training.truth, self._shuffled
        if min(len(truth), self.sample.rows) < FEWEST_ROWS:
            return []
        words = self.sample.features.input == "text" or is_sparse(self.training.data)
        most = TEXT_ROWS if words else np.clip(CELLS // self._width, ROWS // 2, ROWS)
        if self.finely:
            most = np.clip(len(truth) // 5, most, 4 * most)
        most = max(ROWS // 3, int(most / self.weight))
        thirds = 3 * FEWEST_HELD_OUT / len(truth)
        if self.sample.task.has_classes:
            # Among many classes, the rarest alone settles little.
            counts = np.bincount(truth)
            rarest = np.quantile(counts[counts > 0], 0.25, method="lower")
            most = int(np.clip(RARE_ROWS * len(truth) / rarest, most, 3 * most))
            thirds = max(thirds, 3 * RARE_ROWS * 2 / (len(truth) - counts.max() or 1))
        fold = self._folds()[order]
        turns = 1 if self._time is not None else min(3, math.ceil(thirds))
        splits = [
            (order[fold != k][:most], order[fold == k][: max(HELD_OUT, 2 * most * self.finely, most)])
            for k in range(turns)
        ]
        varied = all(len(rows) and np.ptp(truth[rows]) for split in splits for rows in split)
        return splits if varied and np.ptp(self.sample.truth) else []

    @cached_property
    def _time(self) -> np.ndarray | None:
        name = self.options.time
        if name is None or (name not in self.training.frame and name not in self.training.unread):
            return None
        return as_floats(self.training.column(name), self.sample.features.kinds[name])

    def _folds(self) -> np.ndarray:
        """Thirds, of which the first is the latest where there is a time. A cluster stays in one, and so do
        the copies of a row, which oversampling makes."""
        training, cluster = self.training, self.options.cluster
        if self._time is not None:
            return 2 - 3 * np.argsort(np.argsort(self._time, kind="stable")) // training.rows
        named = isinstance(cluster, str) and (cluster in training.frame or cluster in training.unread)
        keys = training.column(cluster) if named else self.evidence.row_keys[0]
        group = pd.factorize(keys, use_na_sentinel=False)[0]
        # A few columns of few values make copies of most rows by themselves.
        if not named and np.bincount(group).max() > training.rows / 20:
            group = np.arange(training.rows)
        first = np.unique(group, return_index=True)[1]
        strata = training.truth[first] if self.sample.task.has_classes else np.zeros(len(first), dtype=int)
        return SamplingDesign.of_rows(len(first), self.options.seed).folds(3, strata)[group]

    @cached_property
    def held_out(self) -> np.ndarray:
        return np.concatenate([rows for _, rows in self.splits])

    @cached_property
    def trusted(self) -> np.ndarray:
        """The places in `held_out` that changes are measured on."""
        return np.arange(len(self.held_out))

    @cached_property
    def final_rows(self) -> np.ndarray:
        most = min(
            FINAL_ROWS, FINAL_CELLS // self._width if not is_sparse(self.training.data) else FINAL_ROWS
        )
        if self.anatomy and self.anatomy.family == "kernels":
            most = min(most, KERNEL_ROWS)
        return np.sort(self._shuffled[: max(int(most / self.weight), len(self.splits[0][0]))])

    @property
    def _described(self) -> bool:
        """Whether the references read the table that describes the rows, and not the model's own input."""
        return self.anatomy is None and not (self.model and is_sparse(self.model.data))

    def training_rows(self, rows: np.ndarray) -> Any:
        if self._described:
            return self._as_described(take(self.training.frame, rows))
        assert self.model is not None
        return self.model.feed(take(self.training.data, rows))

    def test_rows(self, rows: np.ndarray, data: Any = None) -> Any:
        """`data` stands for the model's test rows."""
        if self._described:
            frame = self.sample.features.frame if data is None else data
            return self._as_described(take(frame[list(self.training.frame)], rows))
        assert self.model is not None
        return self.model.feed(take(self.model.data if data is None else data, rows))

    def _as_described(self, frame: pd.DataFrame) -> Any:
        kinds = self.sample.features.kinds
        if frame.shape[1] == 1 and kinds[frame.columns[0]] == "text" and not self.training.named:
            return frame.iloc[:, 0]
        return frame if self.training.named and self.sample.features.input != "image" else frame.to_numpy()

    def fitted(self, changes: Sequence[Change], rows: np.ndarray) -> Any:
        """Raises whatever the user's own classes do."""
        return self._run(changes, self.training_rows(rows), self.training.target[rows])

    def _run(self, changes: Sequence[Change], X: Any, y: np.ndarray) -> Any:
        clone = copy.deepcopy(self.anatomy.clone) if self.anatomy else None
        return recipe.run(recipe.script(recipe.fitting(changes)), repaired=clone, X_train=X, y_train=y)

    def within_test(self, change: Change, fitted_on: np.ndarray, others: np.ndarray) -> Answers | None:
        y = np.array([self.sample.label(each) for each in self.sample.truth[fitted_on]])
        try:
            return self.test_answers(self._run([change], self.test_rows(fitted_on), y), others)
        except Exception:  # noqa: BLE001  The user's own classes may raise anything.
            return None

    def answers(self, fitted: Any, rows: Any) -> Answers:
        return clones.answers(fitted, rows, self.sample, self.options.threshold)

    def fit(self, changes: Sequence[Change]) -> Fit | None:
        """None if it fails."""
        try:
            models = [self.fitted(changes, rows) for rows, _ in self.splits]
            parts = [
                self.answers(model, self.training_rows(rows))
                for model, (_, rows) in zip(models, self.splits, strict=True)
            ]
        except Exception:  # noqa: BLE001  The user's own classes may raise anything.
            return None
        scored = [part.scores for part in parts if part.scores is not None]
        scores = np.concatenate(scored) if scored else None
        predicted = np.concatenate([part.predicted for part in parts])
        return Fit(Answers(predicted, scores, parts[0].probabilities), models[0])

    def test_answers(self, fitted: Any, rows: np.ndarray, data: Any = None) -> Answers | None:
        try:
            return self.answers(fitted, self.test_rows(rows, data))
        except Exception:  # noqa: BLE001  The user's own classes may raise anything.
            return None

    def on_test(
        self, changes: Sequence[Change], train: np.ndarray, test: np.ndarray, data: Any = None
    ) -> tuple[Any, Answers] | None:
        try:
            fitted = self.fitted(changes, train)
        except Exception:  # noqa: BLE001  The user's own classes may raise anything.
            return None
        answers = self.test_answers(fitted, test, data)
        return answers and (fitted, answers)

    def design(self, rows: np.ndarray) -> SamplingDesign:
        """Of some training rows. Where train was resampled, they are weighted back to the test's classes."""
        if (key := rows.tobytes()) not in self._designs:
            factors = self.evidence.resampling
            weight = None if factors is None else factors[self.training.truth[rows]]
            self._designs[key] = SamplingDesign.of_rows(
                len(rows), self.options.seed, None if weight is None else weight / weight.mean()
            )
        return self._designs[key]

    def evaluation(self, answers: Answers) -> Evaluation:
        """Of answers for the held-out rows."""
        kept = self.trusted
        rows, given = self.held_out[kept], self.sample
        design = self.design(rows)
        weight = None if design.is_simple else design.weight
        sample = Sample(
            given.task,
            self.training.truth[rows],
            None,
            rows,
            pd.Index(rows),
            Features(),
            given.labels,
            weight=weight,
        )
        scores = None if answers.scores is None else answers.scores[kept]
        sample = with_answers(sample, Answers(answers.predicted[kept], scores, answers.probabilities))
        return Evaluation(given.task, given.task.totals(sample, design, self.options.costs), sample)
