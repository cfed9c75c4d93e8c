"""Measures the model again without a leak: on fewer of the test rows, or through clones on another split."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.audit.pool import Pool, constant
from reportgen.diagnosis.scorer import Scorer, own_output
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.arrays import is_sparse, take
from reportgen.inputs.columns import Features
from reportgen.inputs.sample import Sample
from reportgen.models import clones, families
from reportgen.models.model import ModelError
from reportgen.results.decision import FEWEST_ROWS

# The most that a clone is fitted on, so that a model that takes hours to train costs seconds.
ROWS, CELLS = 25_000, 1_500_000
# The test rows that are left must be this share of them, or their interval would say too little.
SMALLEST_REST = 0.25
# The rows on which a column is shuffled. They give its share of the skill within a few points.
SHUFFLED_ROWS = 1500

Split = tuple[np.ndarray, np.ndarray]
"""The rows of the pool to fit on, and those to measure on."""


class Retest(NamedTuple):
    basis: str
    honest: Evaluation
    control: Evaluation | None = None
    """A clone under the user's own split. The leak is the gap between the two, so a smaller training set,
    which costs both alike, is not taken for one. None where `honest` is to be set against the test itself."""
    folds: int = 1
    """How many test sets `honest` pools. Folds share their training rows, so they steady its value but must
    not narrow its interval."""
    quarter: Evaluation | None = None
    """Where `honest` had far fewer rows to learn from than the model: the same with a quarter of them, which
    shows what four times more would gain."""


class Answers(NamedTuple):
    rows: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray | None


class Retester:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.set_aside: list[str] = []
        """Columns that were harmless on their own. Later retests do without them too, since one leak can hide
        behind another."""

    @cached_property
    def _clone(self) -> Any | None:
        pool, model = self.pool, self.pool.model
        if model is None or not pool.options.refit or pool.sample.features.input == "image":
            return None
        # A network's fits are slow, and differ too much from one another to measure a leak by.
        if families.family_of(model.estimator) == "networks":
            return None
        return clones.clone(model.estimator, pool.options.seed, classifier=pool.sample.task.has_classes)

    @property
    def lacks(self) -> str | None:
        """Why no clone can be fitted."""
        if self._clone is not None:
            return None
        return (
            "needs_model"
            if self.pool.model is None
            else "needs_clone"
            if self.pool.options.refit
            else "needs_refit"
        )

    @property
    def most_rows(self) -> int:
        return int(np.clip(CELLS // max(len(self.pool.kinds), 1), ROWS // 10, ROWS))

    def fit(self, train: np.ndarray, *tests: np.ndarray, data: Any = None) -> list[Answers] | None:
        """A clone's answers for each of `tests`; None if there is no clone, or it fails."""
        pool, model = self.pool, self.pool.model
        if self._clone is None or model is None:
            return None
        data, truth = pool.data if data is None else data, pool.truth[train]
        try:
            fitted = copy.deepcopy(self._clone)
            fitted.fit(model.feed(take(data, train)), self._own_labels(truth))
            return [self._answers(fitted, model.feed(take(data, rows)), rows) for rows in tests]
        except Exception:  # noqa: BLE001  The user's own classes may raise anything.
            return None

    def _own_labels(self, truth: np.ndarray) -> np.ndarray:
        """Spelled as the model spells them, which its `class_weight` relies on."""
        if not self.pool.sample.task.has_classes:
            return truth
        assert self.pool.model is not None
        own = np.asarray(self.pool.model.estimator.classes_)
        place = np.zeros(len(self.pool.sample.classes), dtype=int)
        place[clones.class_codes(self.pool.sample, own)] = np.arange(len(own))
        return own[place[truth]]

    def _answers(self, fitted: Any, given: Any, rows: np.ndarray) -> Answers:
        sample = self.pool.sample
        predicted, scores, _ = clones.answers(fitted, given, sample, self.pool.options.threshold)
        return Answers(rows, predicted, None if sample.scores is None else scores)

    def evaluation(self, parts: Sequence[Answers], cluster: np.ndarray | None = None) -> Evaluation:
        """`cluster` is for each row of the pool."""
        pool, rows = self.pool, np.concatenate([part.rows for part in parts])
        scores = [part.scores for part in parts if part.scores is not None]
        in_test, given = rows - len(pool.train), pool.sample
        weight, units = None, None if cluster is None else cluster[rows]
        if in_test.min() >= 0:
            weight = None if given.weight is None else given.weight[in_test]
            units = given.cluster[in_test] if units is None and given.cluster is not None else units
        sample = Sample(
            given.task,
            pool.truth[rows],
            np.concatenate([part.predicted for part in parts]),
            rows,
            pd.Index(rows),
            Features(),
            labels=given.labels,
            scores=np.concatenate(scores) if scores else None,
            layout=given.layout,
            weight=weight,
            cluster=None if units is None else pd.factorize(units)[0],
        )
        return Evaluation.of(sample, pool.options.seed, pool.options.costs)

    def _over(
        self, splits: Iterable[Split], data: Any = None, cluster: np.ndarray | None = None
    ) -> Evaluation | None:
        parts = []
        for train, test in splits:
            if (answers := self.fit(train, test, data=data)) is None:
                return None
            parts += answers
        return self.evaluation(parts, cluster)

    def _as_given(self, rows: np.ndarray) -> list[Split]:
        """The user's own split of those rows. With no training set, folds of the test rows stand for it."""
        in_test = rows >= len(self.pool.train)
        return (
            self.folds(rows, np.arange(len(self.pool.truth)))
            if in_test.all()
            else [(rows[~in_test], rows[in_test])]
        )

    def _without(self, names: Sequence[str], data: Any = None) -> Any:
        data = self.pool.data if data is None else data
        return constant(data, names) if names else data

    def on_rows(self, basis: str, kept: np.ndarray, among: np.ndarray | None = None) -> Retest | None:
        """The model's own answers, on the test rows that are `kept`, of all or `among` some. None if too few
        are, of any class."""
        pool, among = self.pool, np.arange(len(kept)) if among is None else among
        rest = pool.sample.take(among[kept])
        enough = rest.rows >= max(FEWEST_ROWS, SMALLEST_REST * len(kept))
        if enough and pool.sample.task.has_classes:
            before = np.bincount(pool.sample.truth[among])
            common = before >= FEWEST_ROWS
            enough = bool(
                (np.bincount(rest.truth, minlength=len(before)) >= SMALLEST_REST / 2 * before)[common].all()
            )
        return self.on_sample(basis, rest) if enough and not self.set_aside else None

    def on_sample(self, basis: str, rest: Sample) -> Retest:
        if rest.cluster is not None:
            rest = replace(rest, cluster=pd.factorize(rest.cluster)[0])
        return Retest(basis, Evaluation.of(rest, self.pool.options.seed, self.pool.options.costs))

    def whole_groups(self, group: np.ndarray) -> np.ndarray:
        """A capped sample of the pool. Thinning each group would thin the leak too."""
        sizes = np.bincount(group)
        order = self.pool.rng().permutation(len(sizes))
        count = max(
            np.searchsorted(np.cumsum(sizes[order]), self.most_rows, side="right"), min(len(sizes), 20)
        )
        return self.pool.some(np.flatnonzero(np.isin(group, order[:count])), self.most_rows)

    def folds(self, rows: np.ndarray, group: np.ndarray) -> list[Split]:
        """With no group on both sides, and about the share of the rows that the user trained on."""
        pool = self.pool
        count = int(np.clip(round(len(pool.truth) / len(pool.test)), 3, 5))
        _, first, place = np.unique(group[rows], return_index=True, return_inverse=True)
        order = pool.rng().permutation(len(first))
        if pool.sample.task.has_classes:
            order = order[np.argsort(pool.truth[rows[first]][order], kind="stable")]
        fold = (np.argsort(order) % count)[place]
        return [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]

    def on_splits(
        self, basis: str, rows: np.ndarray, splits: Sequence[Split], cluster: np.ndarray | None = None
    ) -> Retest | None:
        """Clones on other `splits` of some `rows` of the pool."""
        if self.lacks or (honest := self._over(splits, self._without(self.set_aside), cluster)) is None:
            return None
        control = self._over(self._as_given(rows))
        return Retest(basis, honest, control, len(splits)) if control else None

    def on_new_groups(self, basis: str, group: np.ndarray) -> Retest | None:
        rows = self.whole_groups(group)
        return self.on_splits(basis, rows, self.folds(rows, group), group)

    def without_columns(self, names: Sequence[str]) -> Retest | None:
        if self.lacks or is_sparse(self.pool.data):
            return None
        return self.on_data("without_columns", self._without(names))

    def on_data(self, basis: str, data: pd.DataFrame) -> Retest | None:
        """Clones on the user's own split, with some of the values changed."""
        splits = self._as_given(self.pool.some(np.arange(len(self.pool.truth)), self.most_rows))
        data = self._without(self.set_aside, data)
        if (honest := self._over(splits, data)) is None or (control := self._over(splits)) is None:
            return None
        if self.pool.training is None:
            return Retest(basis, honest, control, quarter=self.on_a_quarter(splits, data))
        return Retest(basis, honest, control)

    def on_a_quarter(self, splits: Sequence[Split], data: Any = None) -> Evaluation | None:
        return self._over([(self.pool.some(train, len(train) // 4), test) for train, test in splits], data)

    def skill_lost(self, *sets: Sequence[str]) -> list[float] | None:
        """For each set of columns, the share of the model's lead over chance that shuffling them costs."""
        pool, sample, model = self.pool, self.pool.sample, self.pool.model
        if model is None or not isinstance(model.data, pd.DataFrame) or not sets:
            return None
        rows = pool.some(np.arange(sample.rows), SHUFFLED_ROWS)
        # A few rows are shuffled several times, so that the share does not rest on one draw.
        rows = np.tile(rows, min(10, SHUFFLED_ROWS // len(rows)))
        data, other, truth = take(model.data, rows), pool.rng().permutation(len(rows)), sample.truth[rows]
        shuffled = [data.assign(**dict(take(data[list(names)], other).items())) for names in sets]
        try:
            outputs = np.split(model.output(sample, pd.concat(shuffled, ignore_index=True)), len(sets))
        except ModelError:
            return None
        scorer, own = Scorer.of(sample), own_output(sample, rows)
        score, chance = scorer.score(truth, own), scorer.chance(truth)
        if not score.beats(chance):
            return [0.0] * len(sets)
        lost = np.array([score.value - scorer.score(truth, output).value for output in outputs])
        return np.nan_to_num(lost / (score.value - chance.value)).clip(0, 1).tolist()
