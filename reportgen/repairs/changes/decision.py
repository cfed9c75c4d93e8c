"""Changes to what the model answers: thresholds, the prior, calibration, and the scale of a quantity."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reportgen.diagnosis.evidence import Evidence
from reportgen.evaluation import threshold as thresholds
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.sample import Sample
from reportgen.metrics.tables import ClassCounts
from reportgen.models import estimators
from reportgen.models.clones import Answers
from reportgen.repairs.adjustments import Output, softmax, transformed
from reportgen.repairs.bench import evaluation_like
from reportgen.repairs.case import IMBALANCED
from reportgen.repairs.goals import Goals
from reportgen.repairs.recipe import Change, Size, Tuner, significant

# More rows than this would hardly change a few settings.
ROWS = 20_000
# The classes whose threshold is tuned one by one, after all have moved with their shares.
TUNED_CLASSES = 4
_LOSSES = ("log_loss", "brier")

Fitter = Callable[[Evaluation, np.ndarray], dict[str, Any]]
"""The arguments of `Output` that suit some rows of an evaluation."""


def _cross_validated(fit: Fitter, *, probabilities: bool = False) -> Tuner:
    def tune(evaluation: Evaluation) -> tuple[dict[str, Any], Evaluation] | None:
        sample, design = evaluation.sample, evaluation.design
        if sample.task.has_classes and (
            sample.scores is None or (probabilities and not sample.probabilities)
        ):
            return None
        strata = sample.truth if sample.task.has_classes else np.zeros(sample.rows, dtype=int)
        fold, some = (
            design.folds(thresholds.FOLDS, strata),
            np.random.default_rng(design.seed).permutation(sample.rows)[:ROWS],
        )
        if len(np.unique(fold)) < thresholds.FOLDS or sample.predicted is None:
            return None
        predicted, scores = sample.predicted.copy(), None if sample.scores is None else sample.scores.copy()
        for k in range(thresholds.FOLDS):
            output, rows = Output(**fit(evaluation, some[fold[some] != k])), fold == k
            own = None if scores is None else scores[rows]
            predicted[rows] = output.predicted(predicted[rows], own, sample.probabilities)
            if scores is not None and own is not None:
                scores[rows] = output.scores(own)
        return fit(evaluation, some), evaluation_like(
            evaluation, Answers(predicted, scores, sample.probabilities)
        )

    return tune


def _parts(evaluation: Evaluation, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The truth, the probabilities and the weights."""
    sample = evaluation.sample
    assert sample.scores is not None
    scores = sample.scores[rows]
    return (
        sample.truth[rows],
        scores if sample.probabilities else softmax(scores),
        evaluation.design.weight[rows],
    )


def threshold(evidence: Evidence, goals: Goals) -> Iterator[Change]:
    def tune(evaluation: Evaluation) -> tuple[dict[str, Any], Evaluation] | None:
        found = thresholds.choose(evaluation, goals.requirements)
        return found and ({"threshold": found.threshold}, found.evaluation)

    if evidence.sample.task.has_positive and goals.is_about_decisions:
        yield Change("threshold", "threshold", Size.DECISION, tune=tune, sets="decision")


def prior(evidence: Evidence, goals: Goals) -> Iterator[Change]:
    """Only for a model that learnt other shares of the classes than the test's."""

    def fit(evaluation: Evaluation, rows: np.ndarray) -> dict[str, Any]:
        truth, chances, weight = _parts(evaluation, rows)
        shares, factors = np.bincount(truth, weight, chances.shape[1]) + 0.5, np.ones(chances.shape[1])
        for _ in range(30):
            factors = (factors * shares / (weight @ Output(prior=list(factors)).scores(chances) + 0.5)).clip(
                1e-9
            )
        return {"prior": [significant(each, 3) for each in factors / factors.max()]}

    sample, model = evidence.sample, evidence.model
    rebalanced = evidence.resampling is not None or (model is not None and rebalances(model.estimator))
    if sample.task.has_classes and rebalanced and (goals.is_about_decisions or goals.aims_at(*_LOSSES)):
        yield Change(
            "prior",
            "class_imbalance",
            Size.PRIOR,
            tune=_cross_validated(fit, probabilities=True),
            sets="decision",
        )


def rebalances(model: Any) -> bool:
    steps = (
        [step for layer in estimators.layers(model) for _, step in vars(layer).get("steps", ())]
        if hasattr(model, "get_params")
        else []
    )
    return bool(weights_in(estimators.parameters(model))) or any(
        hasattr(step, "fit_resample") for step in steps
    )


def weights_in(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that weight the classes, each with the value that would not."""
    neutral = {
        "class_weight": None,
        "scale_pos_weight": 1,
        "is_unbalance": False,
        "auto_class_weights": "None",
    }
    return {name: off for name, off in neutral.items() if settings.get(name) not in (None, off)}


def per_class(evidence: Evidence, goals: Goals) -> Iterator[Change]:
    movable = thresholds.movable(goals.requirements)
    named = [each.of_class for each in movable if each.of_class is not None]

    def fit(evaluation: Evaluation, rows: np.ndarray) -> dict[str, Any]:
        truth, chances, weight = _parts(evaluation, rows)
        classes = chances.shape[1]
        actual = np.bincount(truth, weight, classes)

        def counts(candidates: np.ndarray) -> ClassCounts:
            chosen = [(chances / each).argmax(axis=1) for each in candidates]
            hits = np.array([np.bincount(truth, weight * (each == truth), classes) for each in chosen])
            predicted = np.array([np.bincount(each, weight, classes) for each in chosen])
            return ClassCounts(hits, np.tile(actual, (len(chosen), 1)), predicted)

        def best(candidates: np.ndarray) -> np.ndarray:
            return candidates[thresholds.best(counts(candidates), evaluation, movable, closeness=1.0)]

        cuts = best((actual + 1) ** np.arange(-1, 1.3, 0.125)[:, None])
        off = abs(np.log((counts(cuts[None]).predicted[0] + 1) / (actual + 1)))
        for k in list(dict.fromkeys([*named, *np.argsort(-off, kind="stable").tolist()]))[:TUNED_CLASSES]:
            cuts = best(
                cuts
                * 2.0 ** np.outer([-6, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 6], np.arange(classes) == k)
            )
        return {"thresholds": [significant(each, 3) for each in cuts / cuts.sum()]}

    if not evidence.sample.task.averages_classes or not goals.is_about_decisions:
        return
    shares = evidence.evaluation.totals.cells.class_shares
    aimed = [each.of_class for each in goals.missed if each.of_class is not None]
    rarest = shares[aimed if aimed else shares > 0].min()
    imbalanced = shares.max() > IMBALANCED * rarest or evidence.resampling is not None
    # The likeliest class is already the one that gives most accuracy, unless the model learnt other shares.
    beyond_accuracy = evidence.resampling is not None or any(
        each.metric != "accuracy" for each in thresholds.movable(goals.missed)
    )
    if (imbalanced or named) and beyond_accuracy:
        yield Change(
            "per_class",
            "class_imbalance" if imbalanced else "threshold",
            Size.DECISION,
            tune=_cross_validated(fit),
            sets="decision",
        )


def recalibration(evidence: Evidence, goals: Goals) -> Iterator[Change]:
    def fit(evaluation: Evaluation, rows: np.ndarray) -> dict[str, Any]:
        from scipy.optimize import minimize

        truth, chances, weight = _parts(evaluation, rows)
        is_class, weight = truth[:, None] == np.arange(chances.shape[1]), weight / weight.sum()

        def loss(settings: np.ndarray, logs: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = softmax(settings[0] * logs + settings[1:])
            errors = weight[:, None] * (fitted - is_class)
            return -weight @ np.log(fitted[is_class] + 1e-15), np.append(
                (errors * logs).sum(), errors.sum(axis=0)
            )

        start = np.append(1.0, np.zeros(chances.shape[1]))
        # The floor keeps a probability of 0, as a tree gives, from ruling the fit.
        fits = {
            floor: minimize(
                loss, start, (np.log(chances + floor),), "L-BFGS-B", jac=True, options={"maxiter": 40}
            )
            for floor in (1e-12, 1e-4, 1e-2)
        }
        floor = min(fits, key=lambda floor: fits[floor].fun)
        power, *offsets = (round(float(each), 3) for each in fits[floor].x)
        return {"calibration": {"power": power, "floor": floor, "offsets": offsets}}

    if goals.aims_at(*_LOSSES):
        yield Change(
            "calibration", "calibration", Size.DECISION, tune=_cross_validated(fit, probabilities=True)
        )


def target(evidence: Evidence, goals: Goals) -> Iterator[Change]:
    def fit(evaluation: Evaluation, rows: np.ndarray) -> dict[str, Any]:
        truth, predicted = _quantities(evaluation.sample, rows)
        slope, intercept = np.polyfit(predicted, truth, 1)
        line = {"times": significant(slope), "plus": significant(intercept, 6)}
        plain: list[dict[str, Any]] = [{"function": name} for name in ("expm1", "exp", "exp10", "square")]
        plain.append({"times": 10.0 ** np.round(np.log10(abs(truth).mean() / abs(predicted).mean()))})

        def error(how: dict[str, Any]) -> float:
            return float(np.nan_to_num(abs(transformed(predicted, how) - truth).mean(), nan=np.inf))

        # A line fits nearly anything, so it must be clearly better than a usual transform.
        usual = min(plain, key=error)
        return {"target": line if error(line) < 0.8 * error(usual) else usual}

    def offset(evaluation: Evaluation, rows: np.ndarray) -> dict[str, Any]:
        truth, predicted = _quantities(evaluation.sample, rows)
        return {
            "target": {
                "plus": significant(np.average(truth - predicted, weights=evaluation.design.weight[rows]))
            }
        }

    sample = evidence.sample
    if sample.task.has_classes:
        return
    truth, predicted = _quantities(sample, np.arange(sample.rows))
    apart = abs(np.median(predicted) - np.median(truth)) > np.ptp(np.quantile(truth, [0.25, 0.75])) / 3
    rescaled = not 1 / 3 < predicted.std() / truth.std() < 3
    worse_than_the_mean = (evidence.evaluation.measure("r2").value or 0) < 0
    # Shifted columns also move the predictions, but seldom to another scale.
    if worse_than_the_mean and apart and np.ptp(predicted) and (rescaled or not evidence.shifted):
        yield Change("target_scale", "data_quality", Size.INPUT, tune=_cross_validated(fit))
    elif goals.aims_at("bias"):
        yield Change("offset", "calibration", Size.DECISION, tune=_cross_validated(offset))


def _quantities(sample: Sample, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    assert sample.predicted is not None
    return sample.truth[rows], sample.predicted[rows]
