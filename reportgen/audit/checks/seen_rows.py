"""A model that was fitted on the test rows too. It does as well on them as on its training rows, where a
clone that has not seen them does far worse."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from reportgen.audit.check import AuditCheck, Clear, Leak, passed, unchecked
from reportgen.audit.pool import Pool
from reportgen.audit.retesting import ROWS, Answers, Retest, Retester
from reportgen.diagnosis.scorer import own_output
from reportgen.inputs.arrays import take
from reportgen.models import estimators
from reportgen.models.model import ModelError
from reportgen.results.decision import FEWEST_ROWS

# The rows of a first, quick clone, and the most that a second one gets if the first leaves a doubt.
QUICK_ROWS, MOST_ROWS = 8000, 60_000
SURE_Z = 3.0
# A clone's loss must be this many times the model's for the difference to be worth a finding.
WORSE = 1.08
# Of the clone's gap between train and test: the most that the model may keep, and the least that it must
# have closed. More training rows alone close up to about half.
KEPT_GAP, CLOSED_GAP = 0.35, 0.6
# Of its lead over a clone, how far the model may trail one that was fitted on the test rows too.
SHORT_OF_SEEN = 0.25
# Of the trivial model's loss. A model that memorises its rows comes under it, whatever the task.
NEAR_PERFECT = 0.17
# With no training set to tell, it may have been this many times the test set.
UNKNOWN_TRAIN = 10
_SCORINGS = {
    "neg_mean_absolute_error": "mae",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
}


class Loss(NamedTuple):
    mean: float
    variance: float
    """Of that mean."""

    def exceeds(self, other: "Loss") -> bool:
        return self.mean - other.mean > SURE_Z * (self.variance + other.variance) ** 0.5


def _row_losses(pool: Pool, rows: np.ndarray, output: np.ndarray) -> np.ndarray:
    """The squared error, of the prediction or of the probabilities."""
    sample, truth = pool.sample, pool.truth[rows]
    if sample.task.has_classes and not sample.probabilities:
        output = sample.task.as_outputs(output.argmax(axis=1), len(sample.classes))
    return ((output - sample.task.as_outputs(truth, len(sample.classes))) ** 2).sum(axis=1)


def _mean(pool: Pool, rows: np.ndarray, losses: np.ndarray) -> Loss:
    """With the test set's mix of classes, since train may have been resampled."""
    weight = np.ones(len(rows))
    if pool.sample.task.has_classes:
        truth, count = pool.truth[rows], len(pool.sample.classes)
        weight = (
            np.bincount(pool.sample.truth, minlength=count) / np.bincount(truth, minlength=count).clip(1)
        )[truth]
    weight = weight / weight.sum()
    mean = float(weight @ losses)
    return Loss(mean, float(weight**2 @ (losses - mean) ** 2))


def _clone_losses(pool: Pool, answers: Answers) -> np.ndarray:
    sample = pool.sample
    output = (
        sample.task.as_outputs(answers.predicted, len(sample.classes))
        if answers.scores is None
        else answers.scores
    )
    return _row_losses(pool, answers.rows, output)


class SeenTestRows(AuditCheck):
    name = "seen_test_rows"
    leaks = ("seen_test_rows", "too_perfect")
    needs_features = False

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        if pool.sample.rows < FEWEST_ROWS:
            yield unchecked("few_rows")
        elif pool.training is None or retester.lacks:
            yield _without_train(pool, retester)
        else:
            yield _against_train(pool, retester)


def _own_losses(pool: Pool, test: np.ndarray) -> np.ndarray:
    return _row_losses(pool, test, own_output(pool.sample, test - len(pool.train)))


def _is_near_perfect(pool: Pool, test: np.ndarray) -> bool:
    truths = pool.sample.task.as_outputs(pool.truth[test], len(pool.sample.classes))
    return bool(_own_losses(pool, test).mean() <= NEAR_PERFECT * truths.var(axis=0).sum())


def _against_train(pool: Pool, retester: Retester) -> Leak | Clear:
    assert pool.model is not None and pool.training is not None
    test, quick = (
        pool.some(pool.test, retester.most_rows),
        pool.some(pool.train, min(QUICK_ROWS, retester.most_rows)),
    )
    try:
        output = pool.model.output(pool.sample, take(pool.training.data, quick))
    except ModelError:
        return unchecked("needs_clone")
    own = _own_losses(pool, test)
    on_train, on_test = _mean(pool, quick, _row_losses(pool, quick, output)), _mean(pool, test, own)
    # Later rows can be harder even when they were seen, so a near-perfect model is refitted anyway.
    if on_test.exceeds(on_train) and not _is_near_perfect(pool, test):
        return passed("worse_than_on_train")
    larger = pool.some(pool.train, retester.most_rows * MOST_ROWS // ROWS)
    for rows in [quick, larger] if len(larger) > len(quick) else [quick]:
        if (answers := retester.fit(rows, pool.some(rows, QUICK_ROWS), test)) is None:
            return unchecked("needs_clone")
        fitted, unseen = (_mean(pool, each.rows, _clone_losses(pool, each)) for each in answers)
        gap, behind = unseen.mean - fitted.mean, _mean(pool, test, _clone_losses(pool, answers[1]) - own)
        worse = behind.exceeds(Loss(0, 0)) and unseen.mean > WORSE * on_test.mean
        if (
            not worse
            or on_test.mean - on_train.mean
            > KEPT_GAP * gap + 2 * (on_test.variance + on_train.variance) ** 0.5
        ):
            return passed("like_a_clone")
    if not unseen.exceeds(fitted) or behind.mean < CLOSED_GAP * gap:
        return passed("like_a_clone")
    # A model that learnt from more rows than `train` holds leads too, but less than one that saw the test.
    both = retester.fit(np.concatenate([rows, test]), test) if len(rows) == len(pool.train) else None
    if both and on_test.mean - _clone_losses(pool, both[0]).mean() > SHORT_OF_SEEN * behind.mean:
        return passed("like_a_clone")
    assert answers is not None
    return Leak("seen_test_rows", {}, Retest("clone", retester.evaluation(answers[1:])), True)


def _without_train(pool: Pool, retester: Retester) -> Leak | Clear:
    """Only a score that is all but perfect can be challenged, by the model's own search or by a clone that
    is cross-validated on the test rows."""
    lacks, test = retester.lacks or "needs_train", pool.some(pool.test, QUICK_ROWS // 2)
    if pool.model is None or not _is_near_perfect(pool, test):
        return unchecked(lacks)
    facts = _against_its_search(pool)
    splits = retester.folds(test, np.arange(len(pool.truth)))
    (train, held_out), own = splits[0], _own_losses(pool, test).mean()
    if (answers := retester.fit(train, train, held_out)) is None:
        return Leak("too_perfect", facts, None, True) if facts else unchecked(lacks)
    fitted, unseen = (_clone_losses(pool, each).mean() for each in answers)
    if not facts:
        if (
            own > min(1.5 * fitted + 1e-9, unseen / 4)
            or (fewer := retester.fit(pool.some(train, len(train) // 4), held_out)) is None
        ):
            return unchecked(lacks)
        # The learning curve, carried on to the size that the real training set may have had.
        slope = min(0.0, np.log(unseen / _clone_losses(pool, fewer[0]).mean()) / np.log(4))
        reachable = unseen * (UNKNOWN_TRAIN * pool.sample.rows / len(train)) ** slope
        errors = (
            np.count_nonzero(answers[1].predicted != pool.truth[held_out]) * reachable / unseen * len(splits)
        )
        own_errors = np.count_nonzero(pool.sample.loss()) if pool.sample.task.has_classes else 0
        if own > reachable / 2 or errors < 10 * (1 + own_errors):
            return unchecked(lacks)
    others = [retester.fit(*split) for split in splits[1:]]
    parts = [answers[1], *(each[0] for each in others if each)]
    retest = Retest("cross_validated", retester.evaluation(parts), quarter=retester.on_a_quarter(splits))
    return Leak("too_perfect" if facts else "seen_test_rows", facts, retest, True)


def _against_its_search(pool: Pool) -> dict[str, Any]:
    """Its score in the search's own terms, if that is far beyond what the search's folds reached."""
    assert pool.model is not None
    model, evaluation = pool.model.estimator, pool.evidence.evaluation
    search = next(
        (
            each
            for each in estimators.layers(model)
            if hasattr(each, "best_score_") and hasattr(each, "cv_results_")
        ),
        None,
    )
    if search is None:
        return {}
    scoring = search.scoring or ("accuracy" if evaluation.task.has_classes else "r2")
    name = _SCORINGS.get(scoring, scoring) if isinstance(scoring, str) else None
    if (
        name not in [metric.id for metric in evaluation.reported]
        or (tested := evaluation.measure(name).estimate()).value is None
    ):
        return {}
    higher = not scoring.startswith("neg_")
    validated = abs(float(search.best_score_))
    lacking, at_most = (
        (1 - search.best_score_, 1 - tested.bounds[0]) if higher else (validated, tested.bounds[1])
    )
    far = at_most < lacking * (0.5 if name in ("mae", "rmse") else 0.25)
    return (
        {
            "measure": name,
            "tested": tested.value,
            "validated": float(search.best_score_) if higher else validated,
        }
        if far
        else {}
    )
