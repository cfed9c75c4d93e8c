"""Measures a set of changes: first without the test set's help, and then, for the chosen one, on it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.scorer import Score, Scorer, own_output
from reportgen.evaluation.evaluation import Evaluation
from reportgen.models.clones import Answers, class_codes
from reportgen.models.model import ModelError
from reportgen.repairs.adjustments import edited
from reportgen.repairs.bench import Bench, Fit, evaluation_like
from reportgen.repairs.goals import Goals, Progress
from reportgen.repairs.recipe import Change, Size
from reportgen.results.repairs import Basis

Changes = tuple[Change, ...]


@dataclass(frozen=True, eq=False)
class Attempt:
    changes: Changes
    basis: Basis
    before: Evaluation
    after: Evaluation
    progress: Progress
    sureness: float
    """The normal score of its gain."""
    adjust: dict[str, Any] = field(default_factory=dict)
    """The arguments of `Adjusted` that were tuned."""
    fitted_rows: int = 0
    fitted: Any = None
    """Where it was fitted on every training row."""

    @property
    def size(self) -> tuple[bool, int, Size]:
        """A new family is larger than any two other changes."""
        largest = max(change.size for change in self.changes)
        return largest is Size.FAMILY, len(self.changes), largest

    @property
    def is_new_family(self) -> bool:
        return self.size[0]

    @property
    def refits(self) -> Changes:
        return tuple(change for change in self.changes if change.refits)

    @property
    def gain(self) -> float:
        return self.progress.gain

    @cached_property
    def skills(self) -> tuple[Score, Score]:
        return skills(self.before, self.after)

    @cached_property
    def beats_chance(self) -> bool:
        """Flagging every row gains recall, and shows nothing."""
        chance = self.after.task.chance(self.after.totals)
        estimate = self.after.measure(chance.metric).estimate()
        return (
            estimate.value is not None
            and bool(chance.holds(estimate.value))
            and (not self.after.task.has_classes or chance.settled_by(estimate))
        )


def skills(before: Evaluation, after: Evaluation) -> tuple[Score, Score]:
    """How good each model is, however its errors are traded."""
    scorer = Scorer.of(before.sample)
    old, new = (
        scorer.score(each.sample.truth, own_output(each.sample, slice(None)), each.design)
        for each in (before, after)
    )
    return old, new


def column_edits(changes: Changes) -> dict[str, Any]:
    """The arguments of one `EditColumns` that makes them all."""
    merged: dict[str, Any] = {}
    for change in changes:
        for name, by_column in change.columns.items():
            merged[name] = merged[name] | by_column if name in merged else by_column
    return merged


class Attempts:
    def __init__(self, evidence: Evidence, goals: Goals, bench: Bench | None) -> None:
        self.evidence, self.goals, self.bench = evidence, goals, bench
        self.fits: dict[Changes, Fit | None] = {}
        self.control: Evaluation | None = None
        """The model as it is, on the held-out rows."""
        self.dilution = 1.0
        """How many times smaller a gain looks on the held-out rows, where some of their labels are wrong."""
        self._edited: dict[Changes, Evaluation | None] = {}

    def fit(self, changes: Changes) -> Fit | None:
        assert self.bench is not None
        if changes not in self.fits:
            self.fits[changes] = self.bench.fit(changes)
        return self.fits[changes]

    def own_answers(self, data: Any) -> Answers | None:
        """Those of the user's model, on other rows than the test's own."""
        model, sample = self.evidence.model, self.evidence.sample
        assert model is not None
        try:
            raw = model.raw(data)[0]
            output = model.output(sample, data, raw)
            if not sample.task.has_classes:
                return Answers(np.asarray_chkfinite(output[:, 0]), None, False)
            if sample.scores is None:
                return Answers(output.argmax(axis=1), None, False)
            predicted = output.argmax(axis=1)
            if sample.threshold is not None:
                predicted = (output[:, -1] >= sample.threshold).astype(int)
            elif model.adapter.predicts_labels:
                predicted = class_codes(sample, model.predict(data, raw))
            return Answers(predicted.clip(0), np.asarray_chkfinite(output), sample.probabilities)
        except (ModelError, ValueError):
            return None

    def _test_rows(self, changes: Changes) -> Any:
        """The model's test rows with the changes to the input; None if there are none."""
        edits, model = column_edits(changes), self.evidence.model
        return edited(model.data, **edits) if edits and model else None

    def _with_input(self, changes: Changes) -> Evaluation | None:
        edits = tuple(change for change in changes if change.columns)
        if not edits:
            return self.evidence.enriched
        if edits not in self._edited:
            answers = self.own_answers(self._test_rows(edits))
            self._edited[edits] = answers and evaluation_like(self.evidence.evaluation, answers)
        return self._edited[edits]

    def screen(self, changes: Changes) -> Attempt | None:
        """A refit is measured on held-out training rows, and any other change on the test set, across
        folds."""
        now = self.evidence.evaluation if column_edits(changes) else self.evidence.enriched
        if (base := self._with_input(changes)) is None:
            return None
        refits = tuple(change for change in changes if change.refits)
        if not refits:
            return self._measured(changes, now, base)
        if self.bench is None or (fit := self.fit(refits)) is None:
            return None
        after = self.bench.evaluation(fit.answers)
        carried = [(now, base)] if self.control else []
        attempt = self._measured(changes, self.control or now, after, *carried)
        return attempt and replace(attempt, basis="held_out", fitted_rows=len(self.bench.splits[0][0]))

    def judge(self, screened: Attempt) -> Attempt | None:
        """Refitted on the training rows, and measured once on the test set."""
        bench, now, changes = self.bench, self.evidence.evaluation, screened.changes
        if bench is None or not screened.refits:
            return screened
        rows = bench.final_rows
        done = bench.on_test(screened.refits, rows, np.arange(now.rows), self._test_rows(changes))
        attempt = done and self._measured(changes, now, evaluation_like(now, done[1]))
        if done is None or attempt is None:
            return None
        # The held-out rows and the test rows are two witnesses of the same gain.
        both = (
            (attempt.sureness + screened.sureness) / np.sqrt(2)
            if self.control and attempt.sureness > 0
            else 0
        )
        whole = done[0] if len(rows) == bench.training.rows else None
        return replace(
            attempt,
            sureness=max(attempt.sureness, min(both, 3 * attempt.sureness)),
            fitted_rows=len(rows),
            fitted=whole,
        )

    def _measured(
        self, changes: Changes, before: Evaluation, after: Evaluation, *carried: tuple[Evaluation, Evaluation]
    ) -> Attempt | None:
        adjust: dict[str, Any] = {}
        # `Output` decides on the model's own scores, so decisions are tuned before any recalibration.
        for change in sorted(changes, key=lambda change: change.sets != "decision"):
            if change.tune is not None:
                if (tuned := change.tune(after)) is None:
                    return None
                adjust, after = adjust | tuned[0], tuned[1]
        progress = self.goals.progress(
            (before, after), *carried, share=self.dilution if before is self.control else 1
        )
        return Attempt(
            changes,
            "cross_validated" if adjust else "test",
            before,
            after,
            progress,
            self.goals.sureness(before, after),
            adjust,
        )
