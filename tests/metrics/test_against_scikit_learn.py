import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from support import values

import reportgen

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
cases = given(
    seed=st.integers(0, 10**6), rows=st.integers(6, 120), weights=st.sampled_from([None, "real", "whole"])
)


def weights_of(kind, rng, rows):
    return {None: None, "real": rng.lognormal(size=rows), "whole": rng.integers(1, 4, rows)}[kind]


def assert_same(ours, theirs):
    assert set(ours) == set(theirs)
    for name, expected in theirs.items():
        assert ours[name] == (None if expected is None else pytest.approx(expected, abs=1e-9, rel=1e-9)), name


def shared(y, p, w):
    present = {"labels": np.unique(y), "sample_weight": w, "zero_division": 0}
    return {
        "accuracy": sk.accuracy_score(y, p, sample_weight=w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, p, sample_weight=w),
        "f1_macro": sk.f1_score(y, p, average="macro", **present),
        "mcc": sk.matthews_corrcoef(y, p, sample_weight=w) if len(set(p)) > 1 else None,
        "kappa": sk.cohen_kappa_score(y, p, sample_weight=w),
    }, present


@cases
def test_binary(seed, rows, weights):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 1, rng.random(rows - 2) < rng.random()].astype(int)
    score = rng.random(rows).round(rng.integers(1, 6))
    p, w = (rng.random(rows) < rng.random()).astype(int), weights_of(weights, rng, rows)
    expected = shared(y, p, w)[0] | {
        "precision": sk.precision_score(y, p, sample_weight=w) if p.any() else None,
        "recall": sk.recall_score(y, p, sample_weight=w),
        "specificity": sk.recall_score(y, p, pos_label=0, sample_weight=w),
        "f1": sk.f1_score(y, p, sample_weight=w),
        "roc_auc": sk.roc_auc_score(y, score, sample_weight=w),
        "average_precision": sk.average_precision_score(y, score, sample_weight=w),
        "log_loss": sk.log_loss(y, score, sample_weight=w),
        "brier": sk.brier_score_loss(y, score, sample_weight=w),
    }
    assert_same(values(reportgen.evaluate_predictions(y, p, score, sample_weight=w)), expected)


@cases
def test_multiclass(seed, rows, weights):
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, 7)
    y = np.r_[np.arange(classes), rng.integers(classes, size=rows - classes)].astype(int)
    score, p, w = (
        rng.dirichlet(np.ones(classes), rows),
        rng.integers(classes, size=rows),
        weights_of(weights, rng, rows),
    )
    expected, present = shared(y, p, w)
    expected |= {
        "precision_macro": sk.precision_score(y, p, average="macro", **present),
        "recall_macro": sk.recall_score(y, p, average="macro", **present),
        "f1_weighted": sk.f1_score(y, p, average="weighted", **present),
        "roc_auc": sk.roc_auc_score(y, score, multi_class="ovr", sample_weight=w),
        "log_loss": sk.log_loss(y, score, sample_weight=w),
    }
    assert_same(values(reportgen.evaluate_predictions(y, p, score, sample_weight=w)), expected)


@cases
def test_regression(seed, rows, weights):
    rng = np.random.default_rng(seed)
    y = rng.normal(rng.choice([0, 1e6]), 10.0 ** rng.integers(-2, 5), rows)
    p, w = y + rng.standard_t(3, rows) * y.std(), weights_of(weights, rng, rows)
    expected = {
        "mae": sk.mean_absolute_error(y, p, sample_weight=w),
        "mse": sk.mean_squared_error(y, p, sample_weight=w),
        "rmse": sk.root_mean_squared_error(y, p, sample_weight=w),
        "r2": sk.r2_score(y, p, sample_weight=w),
        "mape": 100 * sk.mean_absolute_percentage_error(y, p, sample_weight=w),
        "median_ae": sk.median_absolute_error(y, p, sample_weight=w),
        "max_error": sk.max_error(y, p),
        "bias": np.average(p - y, weights=w),
    }
    assert_same(values(reportgen.evaluate_predictions(y, p, sample_weight=w)), expected)


def test_the_baseline_is_a_dummy_model():
    rng = np.random.default_rng(0)
    y = (rng.random(300) < 0.2).astype(int)
    baseline = reportgen.evaluate_predictions(y, y_score=rng.random(300)).to_dict()["baseline"]
    dummy = values(reportgen.evaluate_predictions(y, np.zeros(300, int), np.full(300, y.mean())))
    assert_same({name: each["value"] for name, each in baseline.items()}, dummy)

    target = rng.normal(size=50)
    baseline = reportgen.evaluate_predictions(target, target + 1).to_dict()["baseline"]
    assert baseline["rmse"]["value"] == pytest.approx(target.std())
    assert baseline["r2"]["value"] == pytest.approx(0, abs=1e-12)
