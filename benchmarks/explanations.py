"""How near the sampled importances are to exact Shapley values, and how much faster than shap they come.

python benchmarks/explanations.py [accuracy] [speed]
"""

import itertools
import math
import sys
import time
import warnings

import numpy as np
import pandas as pd
from common import REGRESSIONS, load, print_table
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import reportgen
from reportgen import progress

COLUMNS = 7


def shares(importance):
    values = pd.Series({each["feature"]: each["value"] for each in importance})
    return values / values.sum()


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


def accuracy():
    rows = []
    for name in ("adult", "bank_marketing", "california_housing", "diamonds", "mammography", "telco_churn"):
        X, y = load(name)
        X = X.apply(
            lambda column: column.fillna(0) if column.dtype.kind in "fi" else pd.factorize(column)[0]
        ).to_numpy(float)
        X, X_test, y, y_test = train_test_split(X, y, train_size=4000, test_size=900, random_state=0)
        kind = (
            ensemble.GradientBoostingRegressor if name in REGRESSIONS else ensemble.GradientBoostingClassifier
        )
        kept = np.argsort(-kind(n_estimators=30, max_depth=4).fit(X, y).feature_importances_)[:COLUMNS]
        model, X_test = kind(n_estimators=30, max_depth=4, random_state=0).fit(X[:, kept], y), X_test[:, kept]
        predict = (
            model.predict if name in REGRESSIONS else lambda x, model=model: model.predict_proba(x)[:, 1]
        )
        exact = enumerated(predict, X_test)
        gaps = []
        for seed in range(10):
            ours = shares(
                reportgen.evaluate(model, X_test, y_test, seed=seed).to_dict()["explanation"]["importance"]
            )
            gaps.append(abs(ours.sort_index().to_numpy() - exact / exact.sum()).max())
        rows.append([name, f"{np.median(gaps):.3f}", f"{max(gaps):.3f}"])
    print_table(["data set", "largest gap in a share: median of 10 seeds", "worst seed"], rows)


def timed_evaluate(*arguments, **options):
    """The report, the seconds that explaining took, and the seconds in all."""
    began = {}
    progress.listener.set(lambda step: began.setdefault(step, time.perf_counter()))
    report = reportgen.evaluate(*arguments, **options)
    return report, began["searching"] - began["explaining"], time.perf_counter() - began["predicting"]


def speed():
    import shap

    X, X_test, y, y_test = train_test_split(*load("adult"), test_size=0.3, random_state=0)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (one_hot, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    model = make_pipeline(columns, ensemble.RandomForestClassifier(random_state=0)).fit(X, y)
    report, explaining, whole = timed_evaluate(model, X_test, y_test, train=(X, y), require="recall>=0.9")
    rows = report.shap_values().rows

    began = time.perf_counter()
    values = shap.TreeExplainer(model[-1]).shap_values(
        columns.transform(X_test.iloc[rows]), check_additivity=False
    )[:, :, 1]
    theirs = time.perf_counter() - began
    encoder = columns.named_transformers_["onehotencoder"]
    source = [
        name
        for name, levels in zip(encoder.feature_names_in_, encoder.categories_, strict=True)
        for _ in levels
    ]
    source += [name for name in X if name not in source]
    top = pd.DataFrame(values.T, index=source).groupby(level=0).sum().abs().mean(axis=1).nlargest(5)

    def slow(frame):
        time.sleep(len(frame) / 1000)
        return model.predict_proba(frame)

    print_table(
        ["measure", "value"],
        [
            [f"shap.TreeExplainer on the {len(rows)} explained rows", f"{theirs:.0f} s"],
            [
                "the explanation step, LIME included",
                f"{explaining:.2f} s, {theirs / explaining:.0f} times faster",
            ],
            [
                "the whole evaluate, against TreeExplainer on 200 rows",
                f"{whole:.2f} s, {theirs / len(rows) * 200 / whole:.0f} times faster",
            ],
            [
                "our five top features",
                ", ".join(shares(report.to_dict()["explanation"]["importance"]).index[:5]),
            ],
            ["TreeExplainer's", ", ".join(top.index)],
            [
                "explaining a model that takes 1 ms a row",
                f"{timed_evaluate(slow, X_test[:2000], y_test[:2000])[1]:.0f} s",
            ],
        ],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["accuracy", "speed"]:
        {"accuracy": accuracy, "speed": speed}[part]()
