"""How near the sampled importances are to exact Shapley values, and how much faster than shap they come.

python benchmarks/explanations.py [accuracy] [lime] [speed]
"""

import itertools
import math
import sys
import time
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import shap
from common import REGRESSIONS, TABLES, load, print_table
from lime.lime_tabular import LimeTabularExplainer
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import reportgen
from reportgen import progress
from reportgen.explain import budget, summary

SEEDS = 20
FUNCTIONS = {
    "Friedman's first": (
        10,
        lambda x: 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5],
    ),
    "Ishigami's": (
        3,
        lambda x: (
            np.sin(np.pi * (2 * x[:, 0] - 1)) * (1 + 0.1 * (np.pi * (2 * x[:, 2] - 1)) ** 4)
            + 7 * np.sin(np.pi * (2 * x[:, 1] - 1)) ** 2
        ),
    ),
    "a product of three, and a rare jump": (
        8,
        lambda x: (2 * x[:, :3] - 1).prod(axis=1) + 2 * (x[:, 3] > 0.96) * x[:, 4] + x[:, 5] / 3,
    ),
}


def enumerated(predict, rows):
    """Mean absolute Shapley values from their definition: every coalition, every row against every row."""
    count, worth = rows.shape[1], {}
    for mask in itertools.product([False, True], repeat=count):
        mixed = np.where(mask, rows[:, None], rows[None]).reshape(-1, count)
        worth[mask] = predict(mixed).reshape(len(rows), -1).mean(axis=1)
    shapley = np.zeros(rows.shape)
    for mask, j in itertools.product(worth, range(count)):
        if not mask[j]:
            shapley[:, j] += (worth[(*mask[:j], True, *mask[j + 1 :])] - worth[mask]) / (
                count * math.comb(count - 1, sum(mask))
            )
    return abs(shapley).mean(axis=0)


def by_trees(forest, rows):
    """The same values, for a forest that is too slow to enumerate."""
    background = shap.maskers.Independent(rows, max_samples=len(rows))
    explainer = shap.TreeExplainer(forest, background, feature_perturbation="interventional")
    values = explainer.shap_values(rows, check_additivity=False)
    return abs(values).reshape(*rows.shape, -1).mean(axis=(0, 2))


def fitted(name, model, columns, rows):
    """The model on its most useful columns, and a test set."""
    X, y = load(name)
    X = X.apply(lambda column: column.fillna(0) if column.dtype.kind in "fi" else pd.factorize(column)[0])
    X, X_test, y, y_test = train_test_split(
        X.to_numpy(np.float32), y, test_size=min(rows, len(X) // 2), random_state=0
    )
    X, y = X[:4000], y[:4000]
    kept = np.argsort(-model.fit(X, y).feature_importances_)[:columns]
    return model.fit(X[:, kept], y), X_test[:, kept], y_test


def problems():
    """A name, a model, its test set, and its exact importances."""
    for name in TABLES:
        kind = ensemble.RandomForestRegressor if name in REGRESSIONS else ensemble.RandomForestClassifier
        # The exact values take one pass a class.
        model, X, y = fitted(
            name, kind(10, random_state=0), 10, 1000 if name in ("letter", "mnist_5k") else 1500
        )
        yield f"forest, {name}", model, X, y, by_trees(model, X)
    for name in ("adult", "bank_marketing", "california_housing", "diamonds", "mammography", "telco_churn"):
        regression = name in REGRESSIONS
        kind = ensemble.GradientBoostingRegressor if regression else ensemble.GradientBoostingClassifier
        model, X, y = fitted(name, kind(n_estimators=30, max_depth=4, random_state=0), 7, 1200)
        predict = model.predict if regression else lambda x, model=model: model.predict_proba(x)[:, 1]
        yield f"boosting, {name}", model, X, y, enumerated(predict, X)
    for name, (columns, function) in FUNCTIONS.items():
        X = np.random.default_rng(0).random((1000, columns))
        yield f"function, {name}", function, X, function(X), enumerated(function, X)


def accuracy():
    def measured(model, X, y, exact):
        gaps, held = [], []
        for seed in range(SEEDS):
            found = reportgen.evaluate(model, X, y, seed=seed).to_dict()["explanation"]["importance"]
            ours = pd.DataFrame(found).set_index("feature").sort_index()
            gaps.append(abs(ours.value / ours.value.sum() - exact / exact.sum()).max())
            held += list((abs(ours.value - exact) <= ours.error + 1e-9 * exact.sum())[exact > 1e-9])
        over = sum(gap > 0.02 for gap in gaps)
        return [
            f"{np.median(gaps):.3f}",
            f"{max(gaps):.3f}" + f" ({over} over)" * bool(over),
            f"{np.mean(held):.0%}",
        ]

    rows = []
    for name, model, X, y, exact in problems():
        # A function hides which library it calls, and so gets the smaller budget.
        function = getattr(model, "predict_proba", None) or getattr(model, "predict", None)
        hidden = measured(function, X, y, exact) if function else [""] * 3
        rows.append([name, X.shape[1], *measured(model, X, y, exact), *hidden])
    figures = ["median seed", "worst seed", "within the ±"]
    print_table(["model and data", "columns", *figures, f"as a function: {figures[0]}", *figures[1:]], rows)


def lime():
    cases = []
    for name in TABLES:
        regression = name in REGRESSIONS
        kind = ensemble.RandomForestRegressor if regression else ensemble.RandomForestClassifier
        model, X, y = fitted(name, kind(20, random_state=0), 10, 1000)
        oracle = LimeTabularExplainer(X, mode="regression", random_state=0)
        for case in reportgen.evaluate(model, X, y, explain_rows=range(100)).to_dict()["explanation"][
            "cases"
        ]:
            place = None if regression else list(model.classes_).index(case["class"])

            def output(x, model=model, place=place):
                return model.predict(x) if place is None else model.predict_proba(x)[:, place]

            first, second = oracle.explain_instance(X[case["row"]], output).local_exp[1][:2]
            cases.append([name, abs(first[1] / second[1]), case["lime"][0]["feature"] == f"x{first[0]}"])
    cases = pd.DataFrame(cases, columns=["name", "lead", "agree"])
    clear = cases[cases.lead > 1.5]
    rows = [
        [name, f"{sum(part.agree)} of {len(part)}"] for name, part in (*clear.groupby("name"), ("all", clear))
    ]
    print_table(["data set", "agree where its top weight is over 1.5 times its next"], rows)


def timed_evaluate(*arguments, **options):
    """The report, the seconds that explaining took, and the seconds in all."""
    began = {}
    progress.listener.set(lambda step: began.setdefault(step, time.perf_counter()))
    report = reportgen.evaluate(*arguments, **options)
    return report, began["searching"] - began["explaining"], time.perf_counter() - began["predicting"]


def against_tree_explainer(encoder):
    X, X_test, y, y_test = train_test_split(*load("adult"), test_size=0.3, random_state=0)
    columns = make_column_transformer(
        (encoder, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    model = make_pipeline(columns, ensemble.RandomForestClassifier(random_state=0)).fit(X, y)
    # shap_values() gives only an even sample of the explained rows, so they are read on their way.
    with mock.patch.object(summary, "of", wraps=summary.of) as summarised:
        report, explaining, whole = timed_evaluate(model, X_test, y_test, train=(X, y), require="recall>=0.9")
    explained = summarised.call_args.args[0]
    rows, weights = explained.rows, explained.weights

    began = time.perf_counter()
    values = shap.TreeExplainer(model[-1]).shap_values(
        columns.transform(X_test.iloc[rows]), check_additivity=False
    )[:, :, 1]
    theirs = time.perf_counter() - began
    encoder = columns.transformers_[0][1]
    widths = [len(levels) if isinstance(encoder, OneHotEncoder) else 1 for levels in encoder.categories_]
    source = list(encoder.feature_names_in_.repeat(widths))
    source += [name for name in X if name not in source]
    sizes = pd.DataFrame(values.T, index=source).groupby(level=0).sum().abs().T

    def slow(frame):
        time.sleep(len(frame) / 1000)
        return model.predict_proba(frame)

    def top(sizes):
        return ", ".join(f"{name} {value:.4f}" for name, value in sizes.nlargest(6).items())

    def ours(report):
        return top(pd.DataFrame(report.to_dict()["explanation"]["importance"]).set_index("feature").value)

    plan = budget.plan
    with mock.patch.object(budget, "plan", lambda *given: plan(*given)._replace(donors=len(rows) // 2)):
        unhurried = reportgen.evaluate(model, X_test, y_test)
    return {
        "TreeExplainer on the same rows": f"{theirs:.0f} s for {len(rows)} rows",
        "the explanation step, LIME included": f"{explaining:.2f} s, {theirs / explaining:.0f} times faster",
        "all of evaluate, against 200 rows": f"{whole:.2f} s, {theirs / len(rows) * 200 / whole:.0f} times",
        "a model that takes 1 ms a row": f"{timed_evaluate(slow, X_test[:2000], y_test[:2000])[1]:.0f} s",
        "our top six": ours(report),
        "ours, with every row against every other": ours(unhurried),
        "TreeExplainer's": top(weights @ sizes),
        "TreeExplainer's, on every other row": top(weights[::2] @ sizes[::2] / weights[::2].sum()),
        "TreeExplainer's, on the rest": top(weights[1::2] @ sizes[1::2] / weights[1::2].sum()),
    }


def speed():
    for encoder in (
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ):
        print_table([type(encoder).__name__, ""], against_tree_explainer(encoder).items())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["accuracy", "lime", "speed"]:
        {"accuracy": accuracy, "lime": lime, "speed": speed}[part]()
