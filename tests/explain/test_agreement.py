"""The printed importances are the mean absolute values of `shap_values()`."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import reportgen


def printed(report):
    return {each["feature"]: each["value"] for each in report.to_dict()["explanation"]["importance"]}


def assert_columns_agree(report):
    explained = report.shap_values()
    means = np.atleast_3d(abs(explained.values)).mean(axis=(0, 2))
    assert printed(report) == pytest.approx(dict(zip(explained.feature_names, means, strict=True)), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("columns", "method"), [(6, "permutation"), (80, "tree")])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_tables(task, columns, method, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, columns)).astype(np.float32)
    signal = X[:, 0] * X[:, 1] + X[:, 2]
    y = {"binary": signal > 2, "multiclass": np.digitize(signal, [-1, 1]), "regression": signal}[task]
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    model = kind(5, max_depth=5, random_state=0).fit(X, y)
    report = reportgen.evaluate(model, X, y, sample_weight=rng.lognormal(size=1200) if weighted else None)
    assert report.to_dict()["explanation"]["method"] == method
    assert_columns_agree(report)


def test_sparse_rows():
    X = sparse.random(300, 40, density=0.1, format="csr", random_state=0)
    y = X[:, :5].toarray().sum(axis=1) > 0.3
    assert_columns_agree(reportgen.evaluate(LogisticRegression().fit(X, y), X, y))


@pytest.mark.parametrize("shares", [(0.92, 0.08), (0.5, 0.3, 0.2)])
def test_texts_count_an_absent_word_as_zero(shares):
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), 800, p=shares)
    filler = ["the", "train", "is", "late", "today", "again"]
    texts = pd.Series([" ".join([*rng.choice(filler, 4), ["hello", "free", "urgent"][k]]) for k in labels])
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    report = reportgen.evaluate(model, texts, labels)

    explained, means = report.shap_values(), Counter()
    for words, values in zip(explained.data, explained.values, strict=True):
        for word, value in zip(words, values, strict=True):
            means[word.strip()] += abs(value).mean() / len(explained.rows)
    assert printed(report) == pytest.approx(dict(means), rel=1e-9)
