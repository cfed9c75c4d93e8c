"""Explanations against known answers."""

import itertools
import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model
from support import customers, encoded, shown, values

import reportgen


def explanation_of(*arguments, **options):
    return reportgen.evaluate(*arguments, **options).to_dict()["explanation"]


def weights(entries):
    return {each["feature"]: each["value"] for each in entries}


def enumerated(predict, X, background):
    """Shapley values from their definition."""
    count = X.shape[1]
    worth = {}
    for mask in itertools.product([False, True], repeat=count):
        mixed = np.where(mask, X[:, None], background[None])
        worth[mask] = predict(mixed.reshape(-1, count)).reshape(len(X), -1).mean(axis=1)
    shapley = np.zeros(X.shape)
    for mask, j in itertools.product(worth, range(count)):
        if not mask[j]:
            gain = worth[(*mask[:j], True, *mask[j + 1 :])] - worth[mask]
            shapley[:, j] += gain / (count * math.comb(count - 1, sum(mask)))
    return shapley


@pytest.mark.parametrize("seed", range(3))
def test_importance_shares_match_enumeration(seed):
    X = np.random.default_rng(seed).normal(size=(400, 6))

    def model(x):
        return 2 * x[:, 0] * x[:, 1] + np.exp(x[:, 2] / 2) + 3 * (x[:, 3] > 1) + x[:, 0] + 0.3 * x[:, 4]

    exact = abs(enumerated(model, X, X)).mean(axis=0)
    ours = weights(explanation_of(model, X, model(X))["importance"])
    shares = np.array([ours[f"x{j}"] for j in range(6)]) / sum(ours.values())
    assert shares == pytest.approx(exact / exact.sum(), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_shares_hold_for_a_rare_event(seed):
    X = np.random.default_rng(seed).random((1500, 6))

    def model(x):
        return (x[:, :3] > [0.9, 0.7, 0.5]).prod(axis=1) + x[:, 3] / 50

    exact = abs(enumerated(model, X[:, :4], X[:, :4])).mean(axis=0)
    ours = weights(explanation_of(model, X, model(X), task="regression")["importance"])
    shares = np.array([ours[f"x{j}"] for j in range(4)]) / sum(ours.values())
    assert shares == pytest.approx(exact / exact.sum(), abs=0.04)


def test_a_lime_weight_is_the_effect_of_being_in_the_rows_quartile():
    X = np.random.default_rng(0).lognormal(0, [1.5, 0.5], (800, 2))

    def terms(x):
        return (x > [6, 1.4]) * [1, 0.65]

    def model(x):
        return terms(x).sum(axis=1)

    top = np.quantile(X, 0.75, axis=0) < X
    exact = {f"x{j}": terms(X)[top[:, j], j].mean() - terms(X)[~top[:, j], j].mean() for j in range(2)}
    row = int(top.all(axis=1).argmax())
    cases = explanation_of(model, X, model(X), task="regression", explain_rows=[row])["cases"]
    ours = next(weights(case["lime"]) for case in cases if case["row"] == row)
    assert ours == pytest.approx(exact, abs=0.08)


def test_columns_are_not_grouped_by_prefix():
    X, y, _ = customers()
    X = X[["city"]].assign(city_size=np.where(X.age > 60, "large", "small"))
    explanation = explanation_of(encoded(linear_model.LogisticRegression()).fit(X, y), X, y)
    assert list(weights(explanation["importance"])) == ["city_size", "city"]


def test_native_categories_in_histogram_boosting():
    X = pd.DataFrame({"kind": np.arange(1000) % 5})
    y = X.kind**2.0
    model = ensemble.HistGradientBoostingRegressor(categorical_features=["kind"]).fit(X, y)
    cases = {case["row"]: case for case in explanation_of(model, X, y, explain_rows=range(5))["cases"]}
    assert cases[0]["base"] == pytest.approx(6, abs=0.1)
    assert [cases[row]["contributions"][0]["value"] for row in range(5)] == pytest.approx(
        [-6, -5, -2, 3, 10], abs=0.1
    )


def test_an_unbounded_forest_on_mostly_zeros():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 100)) * (rng.random((1000, 100)) < 0.05)
    y = X.sum(axis=1) + rng.normal(size=1000)
    model = ensemble.ExtraTreesRegressor(8, random_state=0).fit(X, y)
    for case in explanation_of(model, X, y)["cases"]:
        assert case["base"] + sum(weights(case["contributions"]).values()) == pytest.approx(
            model.predict(X[[case["row"]]])[0], rel=1e-6
        )


def test_three_by_three_by_three():
    X = np.array([[1.0, 5, 0], [2, 3, 1], [0, 4, 2]])
    explanation = explanation_of(lambda x: 0.05 + 0.85 * np.eye(3)[x[:, 2].astype(int)], X, list("abc"))
    assert [name for name, value in weights(explanation["importance"]).items() if value] == ["x2"]


def test_being_missing_is_the_reason():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("wxz"))
    X.loc[::3, "x"] = np.nan
    explanation = explanation_of(
        ensemble.HistGradientBoostingClassifier(max_iter=20).fit(X, X.x.isna()), X, X.x.isna()
    )
    for case in explanation["cases"]:
        assert case["contributions"][0]["feature"] == case["lime"][0]["feature"] == "x"


PROGRAM = """
import json, sys, numpy as np, reportgen
X = np.random.default_rng(0).normal(size=(80, 5))
model = lambda x: x.prod(axis=1)
report = reportgen.evaluate(model, X, X[:, 0], explain_rows=json.loads(sys.argv[1]))
cases = report.to_dict()["explanation"]["cases"]
print(json.dumps({case["row"]: case for case in cases if case["row"] in (3, 7)}))
"""


def test_a_row_gets_the_same_values_in_any_order_and_process():
    runs = [
        json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM, rows]))
        for rows in ("[3, 7]", "[7, 11, 3]")
    ]
    assert len(runs[0]) == 2
    assert runs[0] == runs[1]


def test_the_budget_is_counted_in_rows():
    X = np.random.default_rng(0).normal(size=(500, 60))
    asked = []

    def model(x):
        asked.append(len(x))
        return x[:, 0]

    reportgen.evaluate(model, X, X[:, 0])
    assert sum(asked) < 55_000
    assert len(asked) < 12


def test_a_failing_explanation_harms_nothing_else():
    X, _, y = customers()

    def fussy(frame):
        if len(frame.merge(X)) < len(frame):
            raise KeyError("a row that I have not seen")
        return frame.age * 1.5

    report = reportgen.evaluate(fussy, X, y)
    assert values(report) == values(reportgen.evaluate_predictions(y, X.age * 1.5))
    assert "the model failed (KeyError)" in shown(report, "en")
    rng = np.random.default_rng(0)
    assert explanation_of(lambda frame: rng.random(len(frame)), X, y)["reason"] == "not_repeatable"
    assert "need to query the model" in shown(reportgen.evaluate_predictions(y, y), "en")


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_shaps_own_plots_work(reports, task):
    import matplotlib
    import shap

    matplotlib.use("agg")
    explained = reports[task].shap_values()
    assert isinstance(explained, shap.Explanation)
    assert list(explained.feature_names) == ["age", "income", "city", "noise"]
    explained = explained[:, :, 0] if task == "multiclass" else explained
    for plot, part in (
        (shap.plots.bar, explained),
        (shap.plots.beeswarm, explained),
        (shap.plots.waterfall, explained[0]),
    ):
        assert plot(part, show=False) is not None
        matplotlib.pyplot.close("all")


@pytest.mark.parametrize("usual", [0.0, 999.0, np.nan])
def test_lime_sees_a_column_that_is_nearly_always_the_same(usual):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    X[:, 1] = np.where(np.arange(500) < 10, rng.uniform(1, 9, 500), usual)

    def model(x):
        return 5.0 * ((x[:, 1] >= 1) & (x[:, 1] <= 9)) + x[:, 0] / 2

    for case in explanation_of(model, X, model(X), explain_rows=[0, 99])["cases"]:
        assert case["lime"][0]["feature"] == "x1"
        assert case["lime"][0]["value"] * (1 if case["row"] < 10 else -1) > 2


def test_the_model_is_shown_only_values_that_the_data_holds():
    X = np.random.default_rng(0).choice([0, 1, 2, 5, 90, np.nan], (300, 3))
    seen = set()

    def model(x):
        seen.update(np.nan_to_num(x).ravel().tolist())
        return np.nansum(x, axis=1)

    assert explanation_of(model, X, model(X), task="regression")["cases"][0]["lime"]
    assert seen == {0, 1, 2, 5, 90}
