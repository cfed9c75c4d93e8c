"""Every kind of model and of container gets its repairs, at a bounded cost."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import data
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import shown

import reportgen
from reportgen.repairs import bench
from reportgen.repairs.recipe import literal

(X, Y), (X_TEST, Y_TEST) = data(0, 1200), data(1, 1200)


def evaluate(model, require, train=(X, Y), test=(X_TEST, Y_TEST), **options):
    return reportgen.evaluate(model, *test, train=train, require=require, explain=False, **options)


def run(repair, model, X_train=X, y_train=Y):
    scope = {"model": model, "X_train": X_train, "y_train": y_train}
    exec(repair.code, scope)
    return scope["repaired"]


def stump():
    return DecisionTreeClassifier(max_depth=1)


def booster(library, name, **settings):
    return lambda: getattr(pytest.importorskip(library), name)(**settings)


WEAK = {
    "search": lambda: GridSearchCV(stump(), {"min_samples_leaf": [1, 2]}, cv=2),
    "search in a pipeline": lambda: make_pipeline(
        StandardScaler(), GridSearchCV(stump(), {"min_samples_leaf": [1]}, cv=2)
    ),
    "odd step names": lambda: Pipeline([("a b", StandardScaler()), ("x');", stump())]),
    "calibrated": lambda: CalibratedClassifierCV(stump(), cv=2, ensemble=False),
    "lightgbm": booster("lightgbm", "LGBMClassifier", n_estimators=2, num_leaves=2, verbose=-1, n_jobs=1),
    "xgboost": booster("xgboost", "XGBClassifier", n_estimators=2, max_depth=1),
    "catboost": booster(
        "catboost", "CatBoostClassifier", iterations=2, depth=1, verbose=0, allow_writing_files=False
    ),
}


@pytest.mark.parametrize("name", WEAK)
def test_a_weak_model_gets_its_own_knobs(name, capfd):
    model = WEAK[name]().fit(X, Y)
    before = model.predict_proba(X_TEST), repr(model.get_params())
    best = evaluate(model, "roc_auc>=0.83").repairs[0]
    assert (best.cause, best.meets, capfd.readouterr().out) == ("underfitting", True, "")
    assert "set_params" in best.code
    assert np.allclose(run(best, model).predict_proba(X_TEST), best.model.predict_proba(X_TEST))
    assert np.array_equal(model.predict_proba(X_TEST), before[0])
    assert repr(model.get_params()) == before[1]


CONTAINERS = {
    "array": lambda X: X.to_numpy(),
    "sparse": lambda X: sparse.csr_matrix(X.to_numpy()),
    "polars": lambda X: pytest.importorskip("polars").from_pandas(X),
    "numbered columns": lambda X: X.set_axis(range(6), axis=1),
}


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize("require", ["roc_auc>=0.85", "recall>=0.9"])
def test_the_model_takes_the_rows_as_they_were_passed(name, require):
    train, test = CONTAINERS[name](X), CONTAINERS[name](X_TEST)
    model = (stump() if "auc" in require else LogisticRegression()).fit(train, Y)
    best = evaluate(model, require, (train, Y), (test, Y_TEST)).repairs[0]
    assert best.meets
    assert np.array_equal(run(best, model, train).predict(test), best.model.predict(test))


def test_columns_that_the_model_never_read_stay_out_of_its_repair():
    train, test = (
        part.assign(label=y, shop=part.index % 400 + start)
        for part, y, start in ((X, Y, 0), (X_TEST, Y_TEST, 400))
    )
    model = stump().fit(X, Y)
    best = evaluate(model, "roc_auc>=0.85", (train, Y), (test, Y_TEST), cluster="shop").repairs[0]
    for repaired in (best.model, run(best, model, train)):
        assert 0.85 < roc_auc_score(Y_TEST, repaired.predict_proba(test)[:, 1]) < 0.95


def _native():
    xgboost = pytest.importorskip("xgboost")
    return xgboost.train({"objective": "binary:logitraw"}, xgboost.DMatrix(X, Y), 10)


UNCLONED = {
    "function": lambda: lambda X: 1 / (1 + np.exp(X.c - X.a - X.b)).to_numpy(),
    "margins": lambda: LinearSVC().fit(X, Y),
    "native booster": _native,
}


@pytest.mark.parametrize(
    ("name", "positive"), [("function", 1), ("margins", 0), ("margins", 1), ("native booster", 0)]
)
def test_any_model_gets_a_threshold_for_either_class(name, positive):
    model = UNCLONED[name]()
    best = evaluate(model, "recall>=0.95", train=None, positive=positive).repairs[0]
    assert (best.cause, best.meets) == ("threshold", True)
    for repaired in (best.model, run(best, model, None, None)):
        assert 0.95 <= recall_score(Y_TEST, repaired.predict(X_TEST), pos_label=positive) < 1


def test_saved_scores_get_a_threshold_without_scikit_learn():
    score = UNCLONED["function"]()(X_TEST)
    best = reportgen.evaluate_predictions(Y_TEST, y_score=score, require="recall>=0.95").repairs[0]
    assert recall_score(Y_TEST, best.model.predict(score)) >= 0.95
    program = """
import sys, numpy as np, reportgen
score = np.linspace(0, 1, 500)
y = np.random.default_rng(0).random(500) < score
assert reportgen.evaluate_predictions(y, y_score=score, require="recall>=0.9").repairs
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_model_that_cannot_be_cloned_gets_the_references():
    def rule(X):
        return 1 / (1 + np.exp(-X.a.to_numpy()))

    report = evaluate(rule, "roc_auc>=0.9")
    assert roc_auc_score(Y_TEST, run(report.repairs[0], rule).predict_proba(X_TEST)[:, 1]) >= 0.9
    assert "Reference models" in shown(report, "en")


def test_the_users_threshold_stays_with_a_refitted_model():
    model = stump().fit(X, Y)
    repaired = evaluate(model, "roc_auc>=0.85", threshold=0.2).repairs[0].model
    assert np.array_equal(repaired.predict(X_TEST), repaired.predict_proba(X_TEST)[:, 1] >= 0.2)


class Counted(DecisionTreeClassifier):
    fits = []

    def fit(self, X, y):
        Counted.fits.append(len(y))
        return super().fit(X, y)


def test_the_budget_is_in_rows_and_fits(monkeypatch):
    monkeypatch.setattr(bench, "FINAL_ROWS", 8000)
    train = data(0, 40_000)
    model = Counted(max_depth=1).fit(*train)
    Counted.fits.clear()
    assert not any(
        "set_params" in each.code for each in evaluate(model, "roc_auc>=0.85", train, refit=False).repairs
    )
    assert not Counted.fits

    report = evaluate(model, "roc_auc>=0.85", train)
    assert max(Counted.fits) <= 25_000
    assert sum(Counted.fits) < 3 * 40_000
    assert "fitted on 8,000 of them" in shown(report, "en")
    assert report.repairs[0].model.tree_.n_node_samples[0] == 40_000
    assert report.to_dict() == evaluate(model, "roc_auc>=0.85", train).to_dict()


def test_a_stored_report_has_the_code_and_never_runs_it(tmp_path):
    report = evaluate(stump().fit(X, Y), "roc_auc>=0.85")
    for stored in (reportgen.load(report.save(tmp_path / "r.json")), pickle.loads(pickle.dumps(report))):
        assert (stored.repairs[0].code, stored.repairs[0].meets) == (report.repairs[0].code, True)
        with pytest.raises(reportgen.InputError, match="code"):
            stored.repairs[0].model  # noqa: B018


def test_a_columns_name_stays_text():
    name = "a\"]); import os; os._exit(9) #'\\\n<script>{0}"
    train, test = X.rename(columns={"a": name}), X_TEST.assign(a=X_TEST.a * 1000).rename(columns={"a": name})
    model = LogisticRegression().fit(train, Y)
    report = evaluate(model, "roc_auc>=0.9", (train, Y), (test, Y_TEST))
    assert roc_auc_score(Y_TEST, run(report.repairs[0], model, train).predict_proba(test)[:, 1]) >= 0.9
    assert "<script>" not in report._renderer("en").html


_PLAIN = st.none() | st.booleans() | st.integers(-(2**50), 2**50) | st.floats(allow_nan=False) | st.text()


@given(
    st.recursive(
        _PLAIN,
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
        max_leaves=12,
    )
)
def test_any_value_is_written_as_itself(value):
    assert eval(literal(value)) == value


def test_an_approved_model_has_no_repairs():
    assert evaluate(LogisticRegression().fit(X, Y), "roc_auc>=0.8").repairs == []
