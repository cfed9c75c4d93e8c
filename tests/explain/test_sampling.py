"""What sampling promises of a table's values, and what it says of its own error."""

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from support import shown

import reportgen
from reportgen.results.explanation import Explanation, Importance


def importance_of(model, X, **options):
    found = reportgen.evaluate(model, X, model(X), task="regression", **options).to_dict()["explanation"]
    return pd.DataFrame(found["importance"]).set_index("feature").sort_index()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(2, 150), st.integers(1, 6), st.integers(0, 99), st.sampled_from([0, 0.5]))
def test_an_additive_model_is_explained_exactly(rows, columns, seed, spread):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (rows, columns)).astype(float)
    weight = rng.lognormal(0, spread, rows) if spread else None
    slopes = rng.normal(size=columns)

    def model(x):
        return x**2 @ slopes

    report = reportgen.evaluate(model, X, model(X), task="regression", sample_weight=weight, seed=seed)
    exact = slopes * (X**2 - np.average(X**2, axis=0, weights=weight))
    values, explanation = report.shap_values(), report.to_dict()["explanation"]
    assert values.values == pytest.approx(exact[values.rows], abs=1e-9)
    for each in explanation["importance"]:
        mean = np.average(abs(exact[:, int(each["feature"][1:])]), weights=weight)
        assert each["value"] == pytest.approx(mean, abs=each.get("error", 0) + 1e-9)
        assert each.get("error", 0) <= mean / 100 + 1e-9
    for case in explanation["cases"]:
        for each in case["contributions"]:
            assert each["value"] == pytest.approx(exact[case["row"], int(each["feature"][1:])], abs=1e-9)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(2, 1500), st.integers(3, 40), st.integers(0, 99))
def test_every_row_adds_up_from_one_base(rows, columns, seed):
    X = np.random.default_rng(seed).normal(size=(rows, columns))

    def model(x):
        return np.exp(x[:, 0] * x[:, 1]).clip(max=50) + x[:, :-1].max(axis=1)

    report = reportgen.evaluate(model, X, model(X), task="regression", seed=seed)
    values = report.shap_values()
    assert values.base_values + values.values.sum(axis=1) == pytest.approx(model(X[values.rows]))
    assert not values.values[:, -1].any()
    assert (
        len({*values.base_values, *(case["base"] for case in report.to_dict()["explanation"]["cases"])}) == 1
    )


def test_noise_does_not_inflate_columns_that_only_interact():
    X = np.random.default_rng(0).normal(size=(2000, 10))
    X -= X.mean(axis=0)
    # For a product of two, half of the Shapley value comes from joining first and half from joining last.
    products = X[:, 0:8:2] * X[:, 1:8:2]
    exact = abs(np.column_stack([(products - products.mean(axis=0)).repeat(2, axis=1) / 2, X[:, 8:]])).mean(0)

    def model(x):
        return (x[:, 0:8:2] * x[:, 1:8:2]).sum(axis=1) + x[:, 8:].sum(axis=1)

    runs = [importance_of(model, X, seed=seed) for seed in range(6)]
    assert np.mean([run.value[:8] / exact[:8] for run in runs]) == pytest.approx(1, abs=0.04)
    assert np.mean([abs(run.value - exact) <= run.error for run in runs]) >= 0.9
    assert max(run.error.max() for run in runs) < 0.12


def test_the_error_counts_the_permutations_when_every_row_is_explained():
    X = np.random.default_rng(0).normal(size=(200, 8))
    errors = importance_of(lambda x: x[:, :3].prod(axis=1) + x[:, 3], X).error
    assert (errors[:3] > 1e-3).all()
    assert (errors[3:] < 1e-9).all()


@pytest.mark.parametrize(("second", "tied"), [(1.0, True), (0.6, False)])
def test_a_tie_is_not_told_as_a_winner(second, tied):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=list("abc"))
    X /= X.abs().mean()

    def model(frame):
        return frame.a + second * frame.b + 0.2 * frame.c

    text = shown(reportgen.evaluate(model, X, model(X) + np.random.default_rng(1).normal(size=3000)), "en")
    assert ("may be in another order" in text) == tied
    assert ("moves the output most" in text) != tied


@pytest.mark.parametrize(
    ("errors", "places"),
    [
        ((0.4, 0.4, 0.4), ["a", "b", "c"]),
        ((0.6, 0.6, 0.1), ["ab", "c"]),
        ((0.1, 0.1, 2.5), ["abc"]),
        ((2.5, 0.1, 0.1), ["abc"]),
    ],
)
def test_features_whose_margins_overlap_are_tied(errors, places):
    explanation = Explanation("permutation", "target", list(map(Importance, "abc", (5, 4, 3), errors)), [])
    assert ["".join(item.feature for item in place) for place in explanation.places()] == places


def test_an_exact_explainer_keeps_the_surest_rows_and_shares_its_scale_with_lime():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40)) + 3
    y = X[:, 0] + rng.normal(0, 0.3, 300) > 3
    model = LogisticRegression(max_iter=1000).fit(X, y)
    X[:5, 0], y[:5] = np.arange(14, 19), True  # Their probabilities round to 1.
    X[10, 0] = 4.5
    found = reportgen.evaluate(model, X, y, explain_rows=[10]).to_dict()["explanation"]
    assert (found["method"], found["scale"], found["rows"]) == ("linear", "log_odds", 300)
    exact = model.coef_[0] * (X - X.mean(axis=0))
    for each in found["importance"]:
        assert each["value"] == pytest.approx(abs(exact[:, int(each["feature"][1:])]).mean())
    top = X[:, 0] > np.quantile(X[:, 0], 0.75)
    case = next(case for case in found["cases"] if case["row"] == 10)
    contrast = exact[top, 0].mean() - exact[~top, 0].mean()
    assert case["lime"][0] == {"feature": "x0", "value": pytest.approx(contrast, rel=0.35)}


def test_the_few_rows_that_hold_the_weight_meet_each_other():
    X = np.random.default_rng(0).normal(size=(900, 3))
    weight = np.where(np.arange(900) < 10, 1, 1e-9)
    a, b, c = X[:10].T
    exact = [(a - a.mean()) * b + a * b.mean() - a @ b / 10, (b - b.mean()) * a + b * a.mean() - a @ b / 10]
    found = importance_of(lambda x: x[:, 0] * x[:, 1] + x[:, 2], X, sample_weight=weight)
    assert list(found.value) == pytest.approx(
        [*abs(np.array(exact)).mean(1) / 2, abs(c - c.mean()).mean()], rel=0.05
    )


def test_an_exact_explainers_error_counts_its_few_background_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 80)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] * (X[:, 3] > 0) + X[:, 4]
    model = RandomForestRegressor(5, max_depth=6, random_state=0).fit(X, y)
    every_row = shap.maskers.Independent(X, max_samples=len(X))
    exact = abs(shap.TreeExplainer(model, every_row).shap_values(X, check_additivity=False)).mean(axis=0)
    held = []
    for seed in range(5):
        found = reportgen.evaluate(model, X, y, seed=seed).to_dict()["explanation"]
        assert (found["method"], found["rows"]) == ("tree", 300)
        top = found["importance"][:10]
        held += [abs(each["value"] - exact[int(each["feature"][1:])]) <= each["error"] for each in top]
        assert top[0]["error"] < top[0]["value"] / 4
    assert np.mean(held) >= 0.85
