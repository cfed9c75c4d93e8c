"""How near the importances are to their long-run values, how often the ± holds them, and what they cost.

python benchmarks/explanations.py [accuracy] [speed]
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import shap
from common import DATA, REGRESSIONS, TABLES, load, print_table
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import reportgen
from reportgen import progress
from reportgen.explain.tokens import Tokens

SEEDS = 10
MEDIAN_AIM, WORST_AIM = 0.02, 0.04
# Coverage is counted on the features that a report prints.
PRINTED = 10
# Antithetic pairs for each text in the long run, against the one or two that a report affords.
TEXT_PAIRS = 32
# TreeExplainer takes up to a second a row, so it is timed on a few and scaled up.
TIMED_ROWS = 20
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


def long_run_of_table(predict, X):
    """Mean absolute Shapley values, with every row against every other in a random order and its reverse."""
    rng, (count, width) = np.random.default_rng(0), X.shape
    total = np.zeros((count, width, predict(X).size // count))
    for offset in range(1, count // 2 + 1):
        other = np.roll(X, offset, axis=0)
        rank = rng.random(X.shape).argsort(axis=1)
        steps = np.arange(width + 1)[:, None, None]
        contributions = 0
        for order in (rank, width - 1 - rank):
            outputs = predict(np.where(order < steps, X, other).reshape(-1, width))
            changes = np.diff(outputs.reshape(width + 1, count, -1), axis=0)
            contributions += changes[order, np.arange(count)[:, None]] / 2
        total += contributions
        if 2 * offset < count:  # The other row's contributions against this one are the opposite.
            total -= np.roll(contributions, -offset, axis=0)
    return pd.Series(abs(total / count).mean(axis=(0, 2))).add_prefix("x")


def long_run_of_texts(model, texts):
    """Each word's mean absolute Shapley value over all the texts, counting 0 where it is absent."""
    rng, total = np.random.default_rng(0), Counter()
    for tokens in map(Tokens.of, texts):
        width = len(tokens.words)
        rank = rng.random((TEXT_PAIRS, width)).argsort(axis=1)
        rank = np.vstack([rank, width - 1 - rank])
        masks = rank[:, None] < np.arange(width + 1)[:, None]
        outputs = model.predict_proba(tokens.masked(masks.reshape(-1, width)))[:, 1]
        values = np.take_along_axis(np.diff(outputs.reshape(len(rank), -1)), rank, axis=1).mean(axis=0)
        total.update(dict(zip(tokens.words, abs(values), strict=True)))
    return pd.Series(total) / len(texts)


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


def output_of(model):
    return getattr(model, "predict_proba", None) or model.predict


def problems():
    """A name, a model, and its test set."""
    for name in TABLES:
        kind = ensemble.RandomForestRegressor if name in REGRESSIONS else ensemble.RandomForestClassifier
        rows = 1000 if name in ("letter", "mnist_5k") else 1500
        yield f"forest, {name}", *fitted(name, kind(10, random_state=0), 10, rows)
    for name in ("adult", "bank_marketing", "california_housing", "diamonds", "mammography", "telco_churn"):
        regression = name in REGRESSIONS
        kind = ensemble.GradientBoostingRegressor if regression else ensemble.GradientBoostingClassifier
        yield f"boosting, {name}", *fitted(name, kind(n_estimators=30, max_depth=4, random_state=0), 7, 1200)
    yield "wide forest, ames", *fitted("ames", ensemble.RandomForestRegressor(10, random_state=0), 60, 400)
    for name, (columns, function) in FUNCTIONS.items():
        X = np.random.default_rng(0).random((1000, columns))
        yield f"function, {name}", function, X, function(X)


def spam():
    data = pd.read_csv(DATA / "sms_spam.csv.gz")
    train, test = data[:4000], data[4000:]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(train.text, train.label)
    return model, test.text, test.label


def measured(model, X, y, truth):
    """For each seed: the largest gap in a share, the coverage, and the rows given to the model."""
    runs = []
    for seed in range(SEEDS):
        explanation = reportgen.evaluate(model, X, y, seed=seed).to_dict()["explanation"]
        ours = pd.DataFrame(explanation["importance"], columns=["feature", "value", "error"])
        ours = ours.set_index("feature").fillna(0)
        true = truth[ours.index]
        covered = abs(ours.value - true) <= ours.error + 1e-6 * true.sum()
        runs.append(
            {
                "gap": abs(ours.value / ours.value.sum() - true / true.sum()).max(),
                "coverage": covered[true > 1e-9][:PRINTED].mean(),
                "predictions": explanation["evaluations"],
            }
        )
    return pd.DataFrame(runs)


def figures(runs):
    if runs is None:
        return [""] * 3
    return [f"{runs.gap.median():.3f}", f"{runs.gap.max():.3f}", f"{runs.coverage.mean():.0%}"]


def accuracy():
    results = {}
    for name, model, X, y in problems():
        truth = long_run_of_table(model if callable(model) else output_of(model), X)
        # A function hides which library it calls, and so gets the smaller budget.
        hidden = None if callable(model) else measured(output_of(model), X, y, truth)
        results[name] = X.shape[1], measured(model, X, y, truth), hidden
    model, texts, labels = spam()
    results["words, sms_spam"] = "", measured(model, texts, labels, long_run_of_texts(model, texts)), None

    header = ["median gap", "worst gap", "within the ±"]
    print_table(
        ["model and data", "columns", *header, f"as a function: {header[0]}", *header[1:]],
        [[name, width, *figures(own), *figures(hidden)] for name, (width, own, hidden) in results.items()],
    )
    every = pd.concat(runs for _, *both in results.values() for runs in both if runs is not None)
    print_table(
        ["", *header, "most predictions"],
        [
            [f"all {len(every)} runs", *figures(every), f"{every.predictions.max():,}"],
            ["aim", MEDIAN_AIM, WORST_AIM, "95%", ""],
        ],
    )


def cost(encoder):
    X, X_test, y, y_test = train_test_split(*load("adult"), test_size=0.3, random_state=0)
    columns = make_column_transformer(
        (encoder, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    model = make_pipeline(columns, ensemble.RandomForestClassifier(random_state=0)).fit(X, y)
    began = {}
    progress.listener.set(lambda step: began.setdefault(step, time.process_time()))
    explanation = reportgen.evaluate(model, X_test, y_test).to_dict()["explanation"]
    ours = began["searching"] - began["explaining"]

    explainer, rows = shap.TreeExplainer(model[-1]), columns.transform(X_test[:TIMED_ROWS])
    start = time.process_time()
    explainer.shap_values(rows, check_additivity=False)
    theirs = (time.process_time() - start) / TIMED_ROWS * explanation["rows"]
    return [explanation["rows"], f"{explanation['evaluations']:,}", f"{theirs / ours:.0f} times"]


def speed():
    encoders = {
        "one-hot": OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        "ordinal": OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
        ),
    }
    print_table(
        ["encoding", "rows explained", "predictions", "`TreeExplainer`'s CPU time over ours"],
        [[name, *cost(encoder)] for name, encoder in encoders.items()],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["accuracy", "speed"]:
        {"accuracy": accuracy, "speed": speed}[part]()
