"""Where few walks leave a narrow table's values noisy, a mimic of the model steadies them."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.explain import mimic


def product_values(factors):
    """Exact Shapley values of the product of three columns, each row against all."""
    values = np.zeros(factors.shape)
    for j in range(3):
        a, b, c = np.roll(factors, -j, axis=1).T
        x, z = np.s_[:, None], np.s_[None, :]
        others = (b[x] * c[x] + b[z] * c[z]) / 3 + (b[x] * c[z] + b[z] * c[x]) / 6
        values[:, j] = ((a[x] - a[z]) * others).mean(axis=1)
    return values


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 900
    return pd.DataFrame(
        {
            "shop": rng.choice(list("abcdef"), rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 360, rows), "D"),
            "gap": np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
            "added": rng.normal(size=rows),
            "unused": rng.normal(size=rows),
        }
    )


def factors(frame):
    columns = frame.shop.isin(list("ade")) - 0.5, frame.day.dt.day_of_year / 360 - 0.5, frame.gap.fillna(-0.8)
    return np.column_stack(columns)


def risk(frame):
    return 0.5 + factors(frame).prod(axis=1) + frame.added.to_numpy() / 100


@pytest.mark.parametrize(("task", "unit"), [("regression", 1e30), ("binary", 1)])
def test_the_values_come_much_nearer_to_the_exact_ones(table, task, unit, monkeypatch):
    exact = unit * np.column_stack([product_values(factors(table)), (table.added - table.added.mean()) / 100])
    truth = unit * risk(table) if task == "regression" else risk(table) > 0.5

    def explained():
        return reportgen.evaluate(lambda frame: unit * risk(frame), table, truth, task=task).shap_values()

    steadied = explained()
    monkeypatch.setattr(mimic, "TOLERATED", np.inf)
    plain = explained()

    def error(found):
        return abs(found.values[:, :3] - exact[found.rows, :3]).mean()

    assert error(steadied) < error(plain) / 2
    assert steadied.base_values + steadied.values.sum(axis=1) == pytest.approx(
        unit * risk(table)[steadied.rows]
    )
    assert steadied.values[:, 3] == pytest.approx(plain.values[:, 3])
    assert not steadied.values[:, 4].any()


@pytest.mark.parametrize("seed", range(3))
def test_shares_hold_for_a_rare_event(seed):
    X = np.random.default_rng(seed).random((1500, 6))

    def signs(x):
        return 1.0 * (x[:, :3] > [0.9, 0.7, 0.5])

    def model(x):
        return signs(x).prod(axis=1) + x[:, 3] / 50

    exact = abs(np.column_stack([product_values(signs(X)), (X[:, 3] - X[:, 3].mean()) / 50])).mean(axis=0)
    found = reportgen.evaluate(model, X, model(X), task="regression").to_dict()["explanation"]["importance"]
    ours = pd.DataFrame(found).set_index("feature").value.sort_index()[:4]
    assert list(ours / ours.sum()) == pytest.approx(exact / exact.sum(), abs=0.02)
