"""Small simulated projects, each with one known fault or with none."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import reportgen


def data(seed, rows=2000, ring=False, sharpness=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=list("abcdef"))
    signal = X.a**2 + X.b**2 - 1.4 if ring else X.a + X.b - X.c
    return X, (sharpness * signal + rng.logistic(size=rows) > 0).astype(int)


def diagnosed(model, train, test, require="roc_auc>=0.99", **options):
    return reportgen.evaluate(
        model.fit(*train), *test, train=train, require=require, explain=False, **options
    )


def flipped(pair, seed, share=0.15):
    return pair[0], pair[1] ^ (np.random.default_rng(seed).random(len(pair[1])) < share)


def linear(change=lambda X, y: (X, y), require="roc_auc>=0.99", **settings):
    """A logistic regression, with the same change made to train and to test."""
    return diagnosed(LogisticRegression(), *(change(*data(seed, **settings)) for seed in (0, 1)), require)


def unlimited_tree():
    return diagnosed(DecisionTreeClassifier(random_state=0), data(0), data(1))


def stump():
    return diagnosed(DecisionTreeClassifier(max_depth=1), data(0), data(1))


def forest_on_noisy_classes():
    pairs = [data(seed, ring=True, sharpness=0.7) for seed in (0, 1)]
    return diagnosed(RandomForestClassifier(60, random_state=0), *pairs)


def unrefitted():
    forest = RandomForestClassifier(60, random_state=0)
    return diagnosed(forest, *(data(seed, ring=True, sharpness=0.7) for seed in (0, 1)), refit=False)


def unrefitted_tree():
    return diagnosed(
        DecisionTreeClassifier(random_state=0), *(data(seed, sharpness=0) for seed in (0, 1)), refit=False
    )


def tree_and_threshold():
    return diagnosed(
        DecisionTreeClassifier(min_samples_leaf=4, random_state=0), data(0), data(1), "log_loss<=0.9"
    )


def unit_and_unlimited_tree():
    X, y = data(1)
    return diagnosed(
        DecisionTreeClassifier(random_state=0), data(0), (X.assign(a=X.a * 100), y), "roc_auc>=0.85"
    )


def blind_image_network():
    """Bright pictures against dark ones, for a network that was never trained."""
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 400)
    images = torch.tensor(rng.normal(y[:, None, None, None], 3, (400, 1, 8, 8)), dtype=torch.float32)
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.Flatten(), torch.nn.Linear(72, 2))
    return reportgen.evaluate(
        network, images[200:], y[200:], train=(images[:200], y[:200]), require="roc_auc>=0.99", explain=False
    )


def exchanged_classes():
    X, y = data(1)
    return diagnosed(LogisticRegression(), data(0), (X, 1 - y))


def shuffled_test_labels():
    return diagnosed(LogisticRegression(), data(0), (data(1)[0], data(2)[1]))


def shuffled_labels():
    return linear(lambda X, y: (X, y.to_numpy()[::-1]))


def useless_features():
    return linear(lambda X, y: (X[list("def")], y))


def line_through_a_ring():
    return linear(ring=True)


def weak_features():
    return linear(lambda X, y: (X[list("adef")], y))


def rule_of_thumb():
    def rule(X):
        return 1 / (1 + np.exp(-X.a.to_numpy()))

    return reportgen.evaluate(rule, *data(1), train=data(0), require="roc_auc>=0.99", explain=False)


def regression_on_class_codes():
    pairs = [(X, X.to_numpy().argmax(axis=1)) for X, _ in (data(0), data(1))]
    return diagnosed(LinearRegression(), *pairs, "r2>=0.9")


def classes_that_are_amounts():
    return linear(lambda X, _: (X[["a"]], (2 * X.a + X.b).round().clip(-5, 5).astype(int)), "accuracy>=0.9")


def wrong_labels():
    return diagnosed(LogisticRegression(), flipped(data(0, sharpness=5), 2), flipped(data(1, sharpness=5), 3))


def harder_training_rows():
    return diagnosed(LogisticRegression(), data(0, sharpness=1.1), data(1))


def harder_test_rows():
    return diagnosed(LogisticRegression(), data(0), data(1, sharpness=0.7))


def rows_labelled_twice():
    X, y = data(0)
    return diagnosed(LogisticRegression(), (pd.concat([X, X[:200]]), pd.concat([y, 1 - y[:200]])), data(1))


def missing_values():
    holed = [(X.assign(a=X.a.mask(X.d > 0.4), b=X.b.mask(X.d > 0.4)), y) for X, y in (data(0), data(1))]
    return diagnosed(RandomForestClassifier(30, min_samples_leaf=5, random_state=0), *holed)


def outlying_targets():
    pairs = [
        (X.drop(columns="b"), (10 + X.a + X.b / 4).where(np.arange(2000) % 60 > 0, 99))
        for X, _ in (data(0), data(1))
    ]
    return diagnosed(LinearRegression(), *pairs, "r2>=0.8")


def shifted(**columns):
    X, y = data(1)
    return diagnosed(LogisticRegression(), data(0), (X.assign(**columns), y))


def changed_unit():
    return shifted(a=lambda X: X.a * 8 + 5)


def broken_column():
    X, y = data(1)
    X = X.assign(a=X.f * 3)
    score = LogisticRegression().fit(*data(0)).predict_proba(X)[:, 1]
    return reportgen.evaluate_predictions(y, None, score, X, train=data(0), require="roc_auc>=0.99")


def shift_in_a_useless_column():
    return shifted(f=lambda X: X.f + 1)


def copied_rows(require="roc_auc>=0.95"):
    (X, y), test = data(0), data(1)
    train = pd.concat([X, test[0][:1400]]), pd.concat([y, test[1][:1400]])
    return diagnosed(RandomForestClassifier(20, random_state=0), train, test, require)


def harmless_copies():
    (X, y), test = data(0), data(1)
    train = pd.concat([X, test[0][:200]]), pd.concat([y, test[1][:200]])
    return diagnosed(LogisticRegression(), train, test, "roc_auc>=0.8")


def saved_scores(require, power=1):
    X, y = data(1)
    score = LogisticRegression().fit(*data(0)).predict_proba(X)[:, 1]
    return reportgen.evaluate_predictions(y, y_score=score**power, require=require)


def misplaced_threshold():
    return saved_scores(["recall>=0.8", "precision>=0.8"], power=6)


def no_requirements():
    return linear(require=[])


def saved_classes():
    X, y = data(1)
    return reportgen.evaluate_predictions(y, (X.a > 0).astype(int), require="accuracy>=0.9")


def _opinions(seed, ironic):
    rng = np.random.default_rng(seed)
    good, flipped = rng.random((2, 400)) < [[0.5], [ironic]]
    texts = [f"{'great' if up else 'awful'} " + " ".join(map(str, rng.integers(10, 400, 6))) for up in good]
    return texts, (good ^ flipped).astype(int)


def irony_in_test_alone():
    return diagnosed(
        make_pipeline(CountVectorizer(), LogisticRegression()), _opinions(0, 0.02), _opinions(1, 0.3)
    )


def _wide(seed, rows, columns, noise):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X.sum(axis=1) / columns**0.5 + rng.normal(0, noise, rows)


def few_rows_for_the_columns():
    return diagnosed(RidgeCV(), _wide(0, 120, 50, 0.5), _wide(1, 2000, 50, 0.5), "r2>=0.78")


def expert_formula():
    """It knows an interaction that no quick reference learns."""

    def formula(X):
        return np.sin(9 * X.a * X.b).to_numpy()

    train, test = ((X, formula(X) + X.f / 3) for X in (data(0)[0], data(1)[0]))
    train, test = ((X.drop(columns="f"), y) for X, y in (train, test))
    return reportgen.evaluate(formula, *test, train=train, require="r2>=0.95", explain=False)
