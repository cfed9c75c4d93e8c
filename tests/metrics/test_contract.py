"""What must hold of every metric in the catalogue: its value, baseline, interval and paired difference."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.columns import Features
from reportgen.inputs.labels import Classes
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import ScoreLayout
from reportgen.isolation import quiet
from reportgen.metrics.catalogue import METRICS
from reportgen.render.language import available, catalogue
from reportgen.tasks import TASKS

COSTS = {"fp": 1.0, "fn": 4.0}
CASES = [(task, id) for id, metric in METRICS.items() for task in {*metric.tasks, *metric.groups}]
CASES.sort()
RUNS, ROWS = 100, 300
NO_INTERVAL = {"max_error"}


def of_classes(function, **settings):
    return lambda y, predicted, _, w: function(y, predicted, sample_weight=w, **settings)


def of_scores(function, **settings):
    return lambda y, _, scores, w: function(
        y, scores[:, 1] if scores.shape[1] == 2 else scores, sample_weight=w, **settings
    )


def mean_of(loss):
    return lambda y, predicted, _, w: np.average(loss(y, predicted), weights=w)


def error_quantile(share):
    return lambda y, p, _, w: np.quantile(abs(y - p), share, weights=w, method="inverted_cdf")


# Each metric as scikit-learn or NumPy gives it. A new metric needs its line here.
OUTSIDE_TRUTH = {
    "accuracy": of_classes(sk.accuracy_score),
    "balanced_accuracy": of_classes(sk.balanced_accuracy_score),
    "precision": of_classes(sk.precision_score, zero_division=np.nan),
    "selection_rate": mean_of(lambda y, p: p),
    "recall": of_classes(sk.recall_score),
    "false_positive_rate": lambda y, p, _, w: np.average(p[y == 0], weights=w[y == 0]),
    "specificity": of_classes(sk.recall_score, pos_label=0),
    "f1": of_classes(sk.f1_score),
    "precision_macro": of_classes(sk.precision_score, average="macro", zero_division=0),
    "recall_macro": of_classes(sk.recall_score, average="macro"),
    "f1_macro": of_classes(sk.f1_score, average="macro"),
    "f1_weighted": of_classes(sk.f1_score, average="weighted"),
    "mcc": of_classes(sk.matthews_corrcoef),
    "kappa": of_classes(sk.cohen_kappa_score),
    "roc_auc": of_scores(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": of_scores(sk.average_precision_score),
    "log_loss": of_scores(sk.log_loss),
    "brier": of_scores(sk.brier_score_loss),
    "expected_cost": mean_of(lambda y, p: COSTS["fp"] * (p > y) + COSTS["fn"] * (p < y)),
    "mae": of_classes(sk.mean_absolute_error),
    "mse": of_classes(sk.mean_squared_error),
    "rmse": of_classes(sk.root_mean_squared_error),
    "r2": of_classes(sk.r2_score),
    "mape": mean_of(lambda y, p: 100 * abs(p / y - 1)),
    "median_ae": error_quantile(0.5),
    "max_error": lambda y, p, _, w: sk.max_error(y, p),
    "bias": mean_of(lambda y, p: p - y),
}


def truths(task, rng, rows):
    if not TASKS[task].has_classes:
        return 20 + 3 * rng.normal(size=rows)
    shares = [0.65, 0.35] if TASKS[task].has_positive else [0.5, 0.3, 0.2]
    return rng.choice(len(shares), rows, p=shares)


def model(task, truth, rng, *, weak=False, weight=None):
    """A sample of a model's answers. Two calls give two equally good models."""
    rows = np.arange(len(truth))
    rest = rows, pd.Index(rows), Features()
    if not TASKS[task].has_classes:
        predicted = truth + rng.normal(*((1.5, 2) if weak else (0.2, 1)), len(truth))
        return Sample(TASKS[task], truth, predicted, *rest, weight=weight)
    count = truth.max() + 1
    odds = np.exp(rng.normal(size=(len(truth), count)) + (0.2 if weak else 1.6) * np.eye(count)[truth])
    return Sample(
        TASKS[task],
        truth,
        odds.argmax(axis=1),
        *rest,
        labels=Classes(list(range(count)), {}),
        scores=odds / odds.sum(axis=1, keepdims=True),
        layout=ScoreLayout(list(range(count)), count, True),
        weight=weight,
    )


def evaluated(sample, seed=0):
    return Evaluation.of(sample, seed, COSTS if sample.task.has_positive else None)


@cache
def weighted(task):
    rng = np.random.default_rng(0)
    weight = rng.lognormal(0, 0.5, 501)
    return evaluated(model(task, truths(task, rng, 501), rng, weight=weight / weight.mean()))


@cache
def population(task):
    rng = np.random.default_rng(1)
    return evaluated(model(task, truths(task, rng, 200_000), rng))


@cache
def rivals(task, weak=False):
    """Pairs of models on the same rows, in many test sets."""
    rng = np.random.default_rng(2)
    sets = [truths(task, rng, ROWS) for _ in range(5 if weak else RUNS)]
    return [
        (evaluated(model(task, y, rng, weak=weak), run), evaluated(model(task, y, rng), run))
        for run, y in enumerate(sets)
    ]


def change(old, new, metric):
    return new.change_from(old, metric, (old.measure(metric).estimate(), new.measure(metric).estimate()))


@pytest.fixture(autouse=True, scope="module")
def _as_in_a_report():
    with quiet():
        yield
    for kept in (weighted, population, rivals):
        kept.cache_clear()


@pytest.mark.parametrize("metric", METRICS)
def test_it_has_its_words(metric):
    for code in available():
        assert all(catalogue(code)[f"metric.{metric}.{form}"] for form in ("name", "the", "a", "meaning"))


@pytest.mark.parametrize(("task", "metric"), CASES)
def test_value(task, metric):
    evaluation = weighted(task)
    sample = evaluation.sample
    expected = OUTSIDE_TRUTH[metric](sample.truth, sample.predicted, sample.scores, sample.weight)
    assert evaluation.measure(metric).value == pytest.approx(expected, rel=1e-9)
    assert METRICS[metric].least <= expected <= METRICS[metric].most


@pytest.mark.parametrize(("task", "metric"), [(task, id) for task, id in CASES if task in METRICS[id].tasks])
def test_baseline(task, metric):
    evaluation = weighted(task)
    y, weight = evaluation.sample.truth, evaluation.sample.weight
    constant, scores = np.average(y, weights=weight), None
    if evaluation.task.has_classes:
        shares = np.bincount(y, weight) / weight.sum()
        constant, scores = shares.argmax(), np.tile(shares, (len(y), 1))
    expected = OUTSIDE_TRUTH[metric](y, np.full(len(y), constant), scores, weight)
    if metric == "expected_cost":
        expected = min(OUTSIDE_TRUTH[metric](y, np.full(len(y), k), scores, weight) for k in (0, 1))
    baseline = evaluation.baseline[metric]
    if baseline.value is None:
        # scikit-learn gives 0 for a correlation with a constant.
        assert baseline.reason and (np.isnan(expected) or (metric, expected) == ("mcc", 0))
    else:
        assert baseline.value == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("task", "metric"), CASES)
def test_interval(task, metric):
    estimates = [new.measure(metric).estimate() for _, new in rivals(task)]
    if metric in NO_INTERVAL:
        assert all(each.low is None for each in estimates)
        return
    true = population(task).measure(metric).value
    # At a true coverage of 95 %, fewer than 87 in 100 happen once in 2,000 times.
    assert sum(each.low <= true <= each.high for each in estimates) >= 0.87 * RUNS
    width = np.mean([each.high - each.low for each in estimates])
    assert width < 1.4 * 2 * 1.96 * np.std([each.value for each in estimates])


@pytest.mark.slow
@pytest.mark.parametrize(("task", "metric"), CASES)
def test_equal_models_are_rarely_called_different(task, metric):
    changes = [change(*pair, metric) for pair in rivals(task)]
    assert all(each.difference == pytest.approx(each.new - each.old) for each in changes)
    if metric in NO_INTERVAL:
        assert all(each.p is None for each in changes)
        return
    assert sum(each.p < 0.05 for each in changes) <= 0.13 * RUNS
    width = np.mean([each.high - each.low for each in changes])
    assert width < 1.4 * 2 * 1.96 * np.std([each.difference for each in changes])


@pytest.mark.parametrize(("task", "metric"), [(task, id) for task, id in CASES if task in METRICS[id].tasks])
def test_a_far_better_model_moves_it_the_declared_way(task, metric):
    for each in (change(*pair, metric) for pair in rivals(task, weak=True)):
        assert each.new > each.old if METRICS[metric].better == "higher" else abs(each.new) < abs(each.old)
        assert metric in NO_INTERVAL or each.p < 0.05
