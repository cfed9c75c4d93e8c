"""Each kind of change mends the mistake that it is for, and its code is the model that was measured."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scenes import data
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier
from support import conclusions, shown

import reportgen
from reportgen.render.language import catalogue

MISTAKES = {}


def mistake(cause, *changes):
    """The function gives a model, its training pair, a way to draw test pairs, and a requirement."""

    def register(build):
        MISTAKES[build.__name__] = build, cause, set(changes)
        return build

    return register


def rare(seed, rows=3000):
    X, _ = data(seed, rows)
    return X, (2 * (X.a + X.b) + np.random.default_rng(seed + 99).logistic(size=rows) > 4.5).astype(int)


def amounts(seed, target=lambda signal: 50 + 10 * signal):
    X, _ = data(seed, 1200)
    return X.drop(columns="f"), target(X.a + X.b + X.f / 3)


def towns(seed, names=("León", "Lugo", "Ávila", "Soria", "Teruel")):
    X, _ = data(seed)
    town = np.random.default_rng(seed).choice(5, len(X), p=[0.4, 0.27, 0.18, 0.1, 0.05])
    y = np.array([3, -3, 3, -3, -3])[town] + X.a + X.f > 0
    return X[["a"]].assign(town=np.array(names)[town]), y.astype(int)


def by_town(encoder):
    return make_pipeline(
        make_column_transformer((encoder, ["town"]), remainder="passthrough"), LogisticRegression()
    )


def changed(change, draw=data):
    return lambda seed: (change((pair := draw(seed))[0]), pair[1])


@mistake("threshold", "threshold")
def default_threshold():
    return LogisticRegression(), rare(0), rare, "recall>=0.8"


@mistake("class_imbalance", "per_class")
def rare_third_class():
    def draw(seed):
        X, y = rare(seed)
        return X, np.where(y, "odd", np.where(X.c > 0, "high", "low"))

    return LogisticRegression(), draw(0), draw, "recall[odd]>=0.8"


@mistake("threshold", "per_class")
def demanding_common_class():
    def draw(seed):
        X, _ = data(seed)
        return X.drop(columns="f"), np.array(["low", "odd", "high"])[
            np.digitize(X.a + X.f / 3, [-0.45, 0.45])
        ]

    return LogisticRegression(), draw(0), draw, "recall[odd]>=0.85"


@mistake("class_imbalance", "prior")
def undersampled():
    X, y = rare(0, 9000)
    kept = (y == 1) | (X.index % 10 == 0)
    return LogisticRegression(), (X[kept], y[kept]), rare, "log_loss<=0.22"


@mistake("class_imbalance", "settings")
def no_class_weights_and_no_scores():
    class Votes(LogisticRegression):
        predict_proba = decision_function = property()

        def predict(self, X):
            return (np.asarray(X) @ self.coef_[0] + self.intercept_ > 0).astype(int)

    return Votes(), rare(0), rare, "recall>=0.75"


@mistake("calibration", "calibration")
def overconfident():
    draw = changed(lambda X: pd.concat([X.add_suffix(str(k)) for k in range(6)], axis=1))
    return GaussianNB(), draw(0), draw, "log_loss<=0.45"


@mistake("calibration", "offset")
def biased():
    return LinearRegression(), amounts(0), lambda seed: amounts(seed, lambda s: 53 + 10 * s), "bias<=1"


@mistake("distribution_shift", "units")
def another_unit():
    return LogisticRegression(), data(0), changed(lambda X: X.assign(a=X.a * 1000)), "roc_auc>=0.9"


@mistake("distribution_shift", "swapped")
def swapped_columns_of_one_distribution():
    return LogisticRegression(), data(0), changed(lambda X: X.assign(a=X.c, c=X.a)), "roc_auc>=0.9"


@mistake("distribution_shift", "spelling")
def capitals():
    draw = changed(lambda X: X.assign(town=X.town.str.upper() + " "), towns)
    return by_town(OneHotEncoder(handle_unknown="ignore")), towns(0), draw, "accuracy>=0.9"


@mistake("distribution_shift", "recoded")
def abbreviations():
    def draw(seed):
        return towns(seed, ("LE", "LU", "AV", "SO", "TE"))

    return by_town(OneHotEncoder(handle_unknown="ignore")), towns(0), draw, "accuracy>=0.9"


@mistake("data_quality", "test_sentinels")
def sentinel_in_test():
    draw = changed(lambda X: X.assign(a=X.a.mask(X.f > 0.6, -999)))
    return LogisticRegression(), data(0), draw, "roc_auc>=0.88"


@mistake("data_quality", "target_scale")
def logarithm_left_undone():
    def draw(seed):
        return amounts(seed, lambda s: np.exp(5 + s / 3))

    X, y = draw(0)
    return LinearRegression().fit(X, np.log1p(y)), (X, y), draw, "r2>=0.8"


@mistake("data_quality", "retrain")
def rows_sorted_without_their_labels():
    X, y = data(0)
    X, y = X.set_axis(X.index + 1), y.set_axis(y.index + 1)
    return DecisionTreeClassifier(max_depth=5, random_state=0), (X.sort_values("f"), y), data, "roc_auc>=0.8"


@mistake("data_quality", "scaling")
def unscaled_neighbours():
    draw = changed(lambda X: X.assign(f=X.f * 1000))
    return KNeighborsClassifier(15), draw(0), draw, "roc_auc>=0.85"


@mistake("data_quality", "scaling")
def unscaled_components():
    draw = changed(lambda X: X.assign(e=X.e * 90, f=X.f * 99, d=X.a + X.b - X.c))
    return make_pipeline(PCA(2), DecisionTreeClassifier(max_depth=3)), draw(0), draw, "roc_auc>=0.8"


@mistake("data_quality", "sentinels")
def sentinel():
    draw = changed(lambda X: X.assign(a=X.a.mask(X.f > 1.3, -999)))
    return make_pipeline(StandardScaler(), LogisticRegression()), draw(0), draw, "roc_auc>=0.91"


@mistake("data_quality", "codes")
def codes_as_numbers():
    def draw(seed):
        return towns(seed, (0, 1, 2, 3, 4))

    return make_pipeline(StandardScaler(), LogisticRegression()), draw(0), draw, "accuracy>=0.9"


@mistake("data_quality", "one_hot")
def ordinal_encoder():
    return by_town(OrdinalEncoder()), towns(0), towns, "accuracy>=0.9"


@mistake("data_quality", "log_target")
def skewed_target():
    def draw(seed):
        return amounts(seed, lambda s: np.exp(5 + s / 1.5))

    return LinearRegression(), draw(0), draw, "mae<=70"


@mistake("data_quality", "scaled_target")
def unscaled_target():
    def draw(seed):
        return amounts(seed, lambda s: 9000 + 2000 * s)

    return SVR(), draw(0), draw, "r2>=0.8"


def _reviews(seed, spell=lambda word, rng: word, negated=0.5):
    rng = np.random.default_rng(seed)
    good, flipped = rng.random((2, 800)) < [[0.5], [negated]]
    texts = [
        f"{'not' if flip else 'very'} {spell('excellent' if up else 'horrible', rng)} "
        + " ".join(map(str, rng.integers(10, 999, 4)))
        for up, flip in zip(good, flipped, strict=True)
    ]
    return texts, (good ^ flipped).astype(int)


@mistake("data_quality", "word_pairs")
def single_words():
    return make_pipeline(CountVectorizer(), LogisticRegression()), _reviews(0), _reviews, "accuracy>=0.9"


@mistake("data_quality", "characters")
def misspelt_words():
    def draw(seed):
        return _reviews(seed, lambda word, rng: word + "".join(rng.choice(list("qwzyk"), 6)), negated=0)

    return make_pipeline(CountVectorizer(), LogisticRegression()), draw(0), draw, "accuracy>=0.9"


@mistake("data_quality", "doubtful_labels")
def wrong_training_labels():
    X, y = data(0, sharpness=9)
    y = y ^ (np.random.default_rng(5).random(len(y)) < 0.2)
    return KNeighborsClassifier(1), (X, y), lambda seed: data(seed, sharpness=9), "accuracy>=0.76"


@mistake("overfitting", "settings")
def unpruned_tree():
    return DecisionTreeClassifier(), data(0), data, "roc_auc>=0.85"


@mistake("underfitting", "settings")
def stump():
    return (
        DecisionTreeClassifier(max_depth=1),
        data(0, ring=True),
        lambda seed: data(seed, ring=True),
        "roc_auc>=0.8",
    )


@mistake("wrong_paradigm", "family")
def line_through_a_ring():
    return LogisticRegression(), data(0, ring=True), lambda seed: data(seed, ring=True), "roc_auc>=0.85"


@mistake("data_quality", "scaling", "settings")
def unscaled_and_one_neighbour():
    draw = changed(lambda X: X.assign(f=X.f * 1000))
    return KNeighborsClassifier(1), draw(0), draw, "roc_auc>=0.88"


@cache
def made(name):
    model, train, draw, require = MISTAKES[name][0]()
    model = model if hasattr(model, "n_features_in_") else model.fit(*train)
    return (
        model,
        train,
        draw,
        require,
        reportgen.evaluate(model, *draw(1), train=train, require=require, explain=False),
    )


def meets(require, model, X, y):
    """By scikit-learn's own metrics."""
    name, bound = require.replace("<", ">").split(">=")
    if name == "recall[odd]":
        return np.mean(model.predict(X)[y == "odd"] == "odd") >= float(bound)
    if name == "bias":
        return abs(np.mean(model.predict(X) - y)) <= float(bound)
    if name in ("roc_auc", "log_loss"):
        value = getattr(metrics, {"roc_auc": "roc_auc_score"}.get(name, name))(
            y, model.predict_proba(X)[:, 1]
        )
    else:
        value = getattr(metrics, {"mae": "mean_absolute_error"}.get(name, f"{name}_score"))(
            y, model.predict(X)
        )
    return value >= float(bound) if ">=" in require else value <= float(bound)


@pytest.mark.parametrize("name", MISTAKES)
def test_the_smallest_change_that_works_is_recommended(name):
    _, cause, changes = MISTAKES[name]
    model, train, draw, require, report = made(name)
    best, decision = report.repairs[0], report.to_dict()["decision"]
    assert {step["change"] for step in decision["repairs"][0]["steps"]} == changes
    assert (best.cause, decision["causes"][0], best.meets) == (cause, cause, True)

    X, y = draw(2)
    scope = {"model": model, "X_train": train[0], "y_train": train[1]}
    exec(best.code, scope)
    assert meets(require, scope["repaired"], X, y)
    assert not meets(require, model, X, y)
    assert np.array_equal(scope["repaired"].predict(X), best.model.predict(X))


@pytest.mark.parametrize("name", MISTAKES)
def test_it_is_told_in_each_language(name):
    report = made(name)[-1]
    for lang, evaluate in (("es", "evaluar"), ("en", "evaluate")):
        assert " ".join(report.repairs[0].code.split()) in shown(report, lang)
        assert evaluate in conclusions(report, lang).rpartition(":")[2]


@pytest.mark.parametrize(
    "name", ["default_threshold", "capitals", "sentinel", "logarithm_left_undone", "single_words"]
)
def test_the_repaired_model_can_be_saved_and_evaluated(name):
    *_, draw, require, report = made(name)
    repaired = pickle.loads(pickle.dumps(report.repairs[0].model))
    assert reportgen.evaluate(repaired, *draw(3), require=require).verdict != "redesign"


def test_no_change_lacks_a_mistake():
    worded = {key.rpartition(".")[2] for key in catalogue("en") if key.startswith("repair.change.")}
    assert worded - {"unknown"} == {change for _, _, changes in MISTAKES.values() for change in changes}


def test_the_sentence_gives_the_change_and_its_measured_result():
    model, _, draw, _, report = made("unpruned_tree")
    X, y = draw(1)
    before, after = (
        metrics.roc_auc_score(y, each.predict_proba(X)[:, 1]) for each in (model, report.repairs[0].model)
    )
    leaf = report.repairs[0].model.min_samples_leaf
    told = f"With min_samples_leaf={leaf}, ROC AUC goes from {before:.3f} to {after:.3f}"
    assert f"{told} and meets the requirement." in conclusions(report, "en")
    assert "needs its own evaluation" in shown(report, "en")
