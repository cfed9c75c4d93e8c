"""Fits a few quick reference models on a capped sample. The user's model is only ever asked to predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.diagnosis import families
from reportgen.diagnosis.encoding import Encoded, encode
from reportgen.diagnosis.scorer import Score, Scorer, own_output
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.arrays import take
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.models.model import Model

# The caps keep all the fits to about a second. A wide table gets fewer rows, to stay within CELLS.
TRAIN_ROWS, TEST_ROWS, CELLS = 8_000, 10_000, 600_000
# The user's model may be slow, and this many rows show a gap between train and test that is worth naming.
OWN_TRAIN_ROWS = 3_000
# Each half of train must leave a reference twenty rows to learn from.
FEWEST_ROWS = 40


@dataclass(frozen=True)
class ReferenceModel:
    name: str
    family: str
    score: Score
    output: np.ndarray
    """On the compared test rows."""


@dataclass(frozen=True)
class HalfFit:
    """A reference fitted on half of the training rows: a point on its learning curve, and a held-out view
    of train."""

    whole: ReferenceModel
    on_test: Score
    on_train: Score
    train_truth: np.ndarray
    train_output: np.ndarray


@dataclass(frozen=True)
class References:
    """The user's model ("own") and the reference models, scored on the same test rows."""

    scorer: Scorer
    family: str | None
    own: Score
    own_on_train: Score | None
    models: list[ReferenceModel]
    halves: dict[str, HalfFit]
    """For "linear" and "trees"."""
    train_rows: int
    test_rows: np.ndarray

    @property
    def best(self) -> ReferenceModel:
        return max(self.models, key=lambda reference: reference.score.value)

    @property
    def best_half(self) -> HalfFit:
        return max(self.halves.values(), key=lambda half: half.whole.score.value)


def fit(evaluation: Evaluation, training: Training, model: Model | None) -> References | None:
    """None where the rows are too few, or too alike, to compare models on."""
    sample, seed = evaluation.sample, evaluation.design.seed
    rng = np.random.default_rng(seed)
    kinds = {name: sample.features.kinds[name] for name in training.frame.columns}
    train = _capped(training.truth, sample, int(np.clip(CELLS // len(kinds), 1500, TRAIN_ROWS)), rng)
    test = np.sort(_capped(sample.truth, sample, TEST_ROWS, rng))
    truth, half = training.truth[train], len(train) // 2
    varied = all(np.ptp(part) for part in (truth[:half], truth[half:], sample.truth[test]) if len(part))
    if min(len(train), len(test)) < FEWEST_ROWS or not varied:
        return None
    encoded = encode(training.frame.iloc[train], sample.features.frame.iloc[test], kinds)
    if encoded is None:
        return None

    scorer, design = Scorer.of(sample), evaluation.design.take(test)
    family = families.family_of(model.estimator) if model else None
    classes = len(sample.classes)
    chosen = families.references(classes, len(train), family, encoded.has_text, seed % 2**32)

    def on_test(output: np.ndarray) -> Score:
        return scorer.score(sample.truth[test], output, design)

    references = []
    for name, (its_family, estimator) in chosen.items():
        output = _learn(estimator, its_family, encoded, truth, classes, len(train))
        references.append(ReferenceModel(name, its_family, on_test(output), output))
    halves = {}
    for its_family in ("linear", "trees"):
        whole = max(
            (each for each in references if each.family == its_family), key=lambda each: each.score.value
        )
        held_out, output = np.split(
            _learn(chosen[whole.name][1], its_family, encoded, truth, classes, half), [len(train) - half]
        )
        halves[its_family] = HalfFit(
            whole, on_test(output), scorer.score(truth[half:], held_out), truth[half:], held_out
        )

    own_on_train = None
    if model is not None:
        seen = train[:OWN_TRAIN_ROWS]
        own_on_train = scorer.score(training.truth[seen], model.output(sample, take(training.data, seen)))
    return References(
        scorer,
        family,
        on_test(own_output(sample, test)),
        own_on_train,
        references,
        halves,
        len(train),
        test,
    )


def _capped(truth: np.ndarray, sample: Sample, most: int, rng: np.random.Generator) -> np.ndarray:
    """A shuffled sample. Where the scorer is a ranking, it may as well keep every row of a rare class."""
    rows = rng.permutation(len(truth))
    if len(rows) > most and Scorer.of(sample).metric == "roc_auc":
        rare = truth[rows] == np.bincount(truth).argmin()
        kept = rows[rare][: max(most // 20, round(most * rare.mean()))]
        rows = rng.permutation(np.concatenate([kept, rows[~rare][: most - len(kept)]]))
    return rows[:most]


def _learn(
    estimator: Any, family: str, encoded: Encoded, truth: np.ndarray, classes: int, rows: int
) -> np.ndarray:
    """Fits on the first `rows` rows, and answers for the rest."""
    table = encoded.for_trees if family == "trees" else encoded.standardised
    if not classes:
        centre, scale = truth.mean(), truth.std()
        return (
            centre
            + scale
            * estimator.fit(table[:rows], (truth[:rows] - centre) / scale).predict(table[rows:])[:, None]
        )
    estimator.fit(table[:rows], truth[:rows])
    output = np.zeros((table.shape[0] - rows, classes))
    output[:, estimator.classes_] = estimator.predict_proba(table[rows:])
    return output
