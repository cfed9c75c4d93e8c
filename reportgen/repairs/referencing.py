"""Turns the fits of other families into the references that the diagnosis reads."""

from functools import cached_property

import numpy as np

from reportgen.diagnosis import noise
from reportgen.diagnosis.references import LearningCurve, ReferenceModel, References, Scored
from reportgen.diagnosis.scorer import Score, Scorer, own_output
from reportgen.models import families
from reportgen.models.clones import Answers
from reportgen.repairs.adjustments import softmax
from reportgen.repairs.bench import ROWS, Bench, Fit
from reportgen.repairs.recipe import Change

# More test rows would hardly sharpen a comparison.
TEST_ROWS = 8_000


class Referee:
    """Scores any model on the same test rows, and on the held-out rows, by the task's reference metric."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.sample, self.scorer = bench, bench.sample, Scorer.of(bench.sample)
        self.design = bench.evidence.evaluation.design.take(self.test_rows)

    @cached_property
    def test_rows(self) -> np.ndarray:
        """Where the metric is a ranking, it may as well keep every row of a rare class."""
        truth = self.sample.truth
        rows = np.random.default_rng(self.bench.options.seed).permutation(len(truth))
        if len(rows) > TEST_ROWS and self.scorer.metric == "roc_auc":
            rare = truth[rows] == np.bincount(truth).argmin()
            kept = rows[rare][: max(TEST_ROWS // 20, round(TEST_ROWS * rare.mean()))]
            rows = np.concatenate([kept, rows[~rare][: TEST_ROWS - len(kept)]])
        return np.sort(rows[:TEST_ROWS])

    def output(self, answers: Answers) -> np.ndarray:
        if answers.scores is None:
            return self.sample.task.as_outputs(answers.predicted, len(self.sample.classes))
        return answers.scores if answers.probabilities else softmax(answers.scores)

    def on_test(self, output: np.ndarray) -> Scored:
        truth = self.sample.truth[self.test_rows]
        return Scored(self.scorer.score(truth, output, self.design), truth, output)

    def on_train(self, answers: Answers, rows: np.ndarray) -> Scored:
        truth, output = self.bench.training.truth[rows], self.output(answers)
        return Scored(self.scorer.score(truth, output, self.bench.design(rows)), truth, output)

    def _tested(self, fit: Fit) -> Scored | None:
        answers = self.bench.test_answers(fit.model, self.test_rows)
        return answers and self.on_test(self.output(answers))

    def references(self, fits: dict[Change, Fit], own_on_train: Score | None) -> References | None:
        models = [
            ReferenceModel(
                change.facts["reference"],
                change.facts["family"],
                test,
                self.on_train(fit.answers, self.bench.held_out),
            )
            for change, fit in fits.items()
            if (test := self._tested(fit))
        ]
        model, own = self.bench.model, self.on_test(own_output(self.sample, self.test_rows))
        family = families.family_of(model.estimator) if model else None
        rows = len(self.bench.splits[0][0])
        if not models:
            return None
        references = References(self.scorer, family, own, own_on_train, models, rows)
        if not references.have_learnt:
            within = filter(None, map(self._within_test, fits))
            references.within_test = max(within, key=lambda each: each.score.value, default=None)
        return references

    def _within_test(self, change: Change) -> Scored | None:
        rows = np.random.default_rng(self.bench.options.seed).permutation(self.test_rows)
        fitted_on, others = rows[: len(rows) // 2][:ROWS], rows[len(rows) // 2 :]
        if (answers := self.bench.within_test(change, fitted_on, others)) is None:
            return None
        truth, output = self.sample.truth[others], self.output(answers)
        return Scored(self.scorer.score(truth, output), truth, output)

    def curve(
        self, references: References, control: Fit | None, fits: dict[Change, Fit]
    ) -> LearningCurve | None:
        """The clone against the model itself. With no clone, the best reference on half its rows and on
        all."""
        rows = self.bench.splits[0][0]
        if control is not None:
            fewer = self._tested(control)
            return fewer and LearningCurve(
                (len(rows), self.bench.training.rows), (fewer.score, references.own.score)
            )
        best = references.best
        change = next(change for change in fits if change.facts["reference"] == best.name)
        half = self.bench.on_test([change], rows[: len(rows) // 2], self.test_rows)
        return half and LearningCurve(
            (len(rows) // 2, len(rows)), (self.on_test(self.output(half[1])).score, best.test.score)
        )


def leave_out_outliers(bench: Bench, references: References) -> None:
    """Wrong targets that only train has would swamp the errors on the held-out rows."""
    best = references.best
    if noise.outlying_targets(best.held_out.truth, best.held_out.output[:, 0]) and not noise.outlying_targets(
        best.test.truth, best.test.output[:, 0]
    ):
        bench.trusted = np.flatnonzero(~noise.outlying_rows(best.held_out.truth, best.held_out.output[:, 0]))
