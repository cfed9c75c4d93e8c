"""Mistakes that practitioners make, each beside an expert's repair, with a requirement halfway between them.

    setup = next(mistakes.setups("adult", seed=0, kinds=["unscaled neighbours"]))
    reportgen.evaluate(setup.model, *setup.data.test, train=setup.data.train, require=setup.require)

The "expert" is the textbook repair of one who knows what the mistake was; both are model-written. A mistaken
model is built from library classes alone, so that another process can unpickle it.
"""

import zlib
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import DATA, HELD_OUT, REGRESSIONS, TABLES, load
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, metrics, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

TEXTS = ("sms_spam", "toxic_en_davidson", "toxic_es_hatecheck")
UNTUNED = (*HELD_OUT, "sms_spam", "toxic_es_hatecheck")
# Rows for train, test and fresh. A smaller data set is split in the same proportions.
ROWS = np.array([5850, 3150, 4000])
LOSSES = ("log_loss", "brier", "mae", "rmse")
IMBALANCE = "threshold class_imbalance"
KINDS = {}


class Data(NamedTuple):
    """Three pairs of X and y. The report never sees `fresh`, which has every fault that `test` has."""

    train: tuple
    test: tuple
    fresh: tuple

    def rows(self, change, where="both"):
        sides = ("train", "test", "test")
        return Data(*(change(*p) if where in (s, "both") else p for s, p in zip(sides, self, strict=True)))

    def inputs(self, change, where="both"):
        return self.rows(lambda X, y: (change(X), y), where)

    def labels(self, change, where="both"):
        return self.rows(lambda X, y: (X, change(y)), where)


class Fit(NamedTuple):
    model: object
    data: Data


class Setup(NamedTuple):
    """One trial. `broken` and `expert` are the two models' values on the test set, by metric."""

    kind: str
    causes: set
    mendable: bool
    model: object
    data: Data
    bounds: dict
    broken: dict
    expert: dict
    positive: object

    @property
    def require(self):
        return [f"{name}{'<=' if name in LOSSES else '>='}{bound}" for name, bound in self.bounds.items()]

    def values(self, model, rows):
        return measure(self.bounds, model, rows, self.positive)

    def met_by(self, values):
        return all(gain(name, bound, values[name]) >= 0 for name, bound in self.bounds.items())


def gain(metric, before, after):
    return before - after if metric in LOSSES else after - before


def scorer(metric, model, rows, positive):
    """The metric as a function of which rows to keep. The model is asked once."""
    X, y = rows[0], np.asarray(rows[1])
    if metric in ("roc_auc", "log_loss", "brier"):
        classes = list(model.classes_)
        if not hasattr(model, "predict_proba"):
            said = model.decision_function(X) * (1 if classes[1] == positive else -1)
        else:
            said = np.asarray(model.predict_proba(X), float)
            said = said if positive is None else said[:, classes.index(positive)]
        y = pd.Index(classes).get_indexer(y) if positive is None else y == positive
    else:
        said = np.asarray(model.predict(X))
        if positive is not None:
            y, said = y == positive, said == positive
        elif metric not in ("mae", "rmse", "r2"):  # Codes are many times faster to score than names.
            y, said = np.split(pd.factorize(np.concatenate([y, said]))[0], 2)
    function = {
        "f1_macro": partial(metrics.f1_score, average="macro"),
        "log_loss": partial(metrics.log_loss, labels=range(said.shape[1] if said.ndim > 1 else 2)),
        "brier": metrics.brier_score_loss,
        "mae": metrics.mean_absolute_error,
        "rmse": metrics.root_mean_squared_error,
    }.get(metric) or getattr(metrics, f"{metric}_score")
    return lambda kept=slice(None): float(function(y[kept], said[kept]))


def measure(names, model, rows, positive):
    return {name: scorer(name, model, rows, positive)() for name in names}


def hurt(metric, broken, expert, count, blocks=20):
    """Whether the gap is 3 paired standard errors (a jackknife over blocks of rows), and not trifling."""
    gap = gain(metric, broken(), expert())
    if gap < (0.02 * broken() if metric in LOSSES else 0.01):
        return False
    block = np.arange(count) * blocks // count
    gaps = [broken(block != each) - expert(block != each) for each in range(blocks)]
    return gap >= 3 * np.std(gaps) * np.sqrt(blocks - 1)


def take(values, rows):
    if isinstance(values, list):
        return [values[row] for row in rows]
    return values[rows] if isinstance(values, np.ndarray) else values.iloc[rows].reset_index(drop=True)


def fit(model, data):
    return Fit(clone(model).fit(*data.train), data)


class Bench:
    """One split of one data set, in the forms that people hold it in, and the parts of their models."""

    def __init__(self, name, seed):
        self.seed, self.text, self.regression = seed, name in TEXTS, name in REGRESSIONS
        if self.text:
            frame = pd.read_csv(DATA / f"{name}.csv.gz").drop_duplicates("text")
            X, y, groups = frame["text"].tolist(), frame["label"], frame.get("templ_id", frame.index)
        else:
            X, y = load(name)
            groups = X.index
        groups = pd.factorize(groups)[0]
        place = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
        part = np.searchsorted(ROWS.cumsum() * min(1, (groups.max() + 1) / ROWS.sum()), place, "right")
        order = np.argsort(place, kind="stable")
        self.data = Data(*((take(X, r), take(y, r)) for r in (order[part[order] == n] for n in range(3))))
        self.X, self.y = self.data.train
        self.binary = y.nunique() == 2
        self.positive = "hateful" if name == "toxic_es_hatecheck" else None
        if self.binary and not self.positive:
            self.positive = y.value_counts().idxmin()
        self.task = "regression" if self.regression else "binary" if self.binary else "multiclass"
        self.traits = {self.task, "text" if self.text else "table", "" if self.regression else "classes"}
        if not self.text and X.select_dtypes(exclude="number").shape[1]:
            self.traits.add("categories")
        self.plain = self.metric("roc_auc", "accuracy", "r2")
        self.healthy, self.arrays = cache(self.healthy), cache(self.arrays)

    def metric(self, binary, multiclass, regression=None):
        return {"binary": binary, "multiclass": multiclass, "regression": regression}[self.task]

    def estimator(self, family, **settings):
        rounds = 60 if self.regression or self.y.nunique() < 4 else 15
        classifier, regressor, usual = {
            "linear": (linear_model.LogisticRegression, linear_model.Ridge, {"max_iter": 200}),
            "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {}),
            "forest": (
                ensemble.RandomForestClassifier,
                ensemble.RandomForestRegressor,
                {"n_estimators": 30, "max_features": 0.3 if self.regression else "sqrt"},
            ),
            "boosting": (
                ensemble.HistGradientBoostingClassifier,
                ensemble.HistGradientBoostingRegressor,
                {"max_iter": rounds, "max_leaf_nodes": 12, "learning_rate": 0.15, "l2_regularization": 1},
            ),
            "lightgbm": (LGBMClassifier, LGBMRegressor, {"n_estimators": rounds, "n_jobs": 1, "verbose": -1}),
            "xgboost": (XGBClassifier, XGBRegressor, {"n_estimators": rounds, "n_jobs": 1}),
            "neighbours": (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor, {}),
            "kernel": (svm.SVC, svm.SVR, {}),
            "network": (
                neural_network.MLPClassifier,
                neural_network.MLPRegressor,
                {"hidden_layer_sizes": (32,), "max_iter": 25, "learning_rate_init": 0.005},
            ),
        }[family]
        if family == "linear" and self.text:
            usual |= {"C": 10}
        estimator = (regressor if self.regression else classifier)(**usual | settings)
        return estimator if family == "neighbours" else self.seeded(estimator)

    def seeded(self, estimator):
        return estimator.set_params(**{n: self.seed for n in estimator.get_params() if n == "random_state"})

    def columns(self, scale=True, encoder=None):
        if self.text:
            return TfidfVectorizer(min_df=2)
        numbers = make_pipeline(SimpleImputer(strategy="median"), *[StandardScaler()] * scale)
        return make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            remainder=encoder or OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )

    def pipeline(self, family, scale=True, **settings):
        return make_pipeline(self.columns(scale), self.estimator(family, **settings))

    def healthy(self, family):
        return fit(self.pipeline("lightgbm" if self.text and family == "boosting" else family), self.data)

    def arrays(self, scale=False):
        return self.data.inputs(self.columns(scale).fit(self.X).transform).labels(np.asarray)

    @cached_property
    def categories(self):
        """Frames with pandas' categories, as the boosters take them, and the classes as 0, 1, 2..."""
        types = {n: self.X[n].astype("category").dtype for n in self.X.select_dtypes(exclude="number")}
        return self.coded(
            self.data.inputs(
                lambda X: X.assign(
                    **{n: X[n].where(X[n].isin(t.categories)).astype(t) for n, t in types.items()}
                )
            )
        )

    def coded(self, data):
        if self.regression:
            return data
        classes = pd.Index(sorted(self.y.unique()))
        return data.labels(
            lambda y: np.asarray(y == self.positive, int) if self.binary else classes.get_indexer(y)
        )

    @cached_property
    def ranked(self):
        """The columns, from the one that says most about the target alone to the one that says least."""
        target = self.y if self.regression else pd.Series(pd.factorize(self.y)[0])
        coded = self.X.apply(
            lambda c: (
                c.fillna(c.median())
                if c.dtype.kind in "fi"
                else target.groupby(c.fillna("")).transform("mean")
            )
        )
        strength = np.nan_to_num((f_regression if self.regression else f_classif)(coded, target)[0])
        return list(self.X.columns[np.argsort(-strength)])

    def strongest(self, count, numeric=True):
        fits = (
            (lambda c: c.dtype.kind in "fi" and c.nunique() > 9) if numeric else lambda c: c.dtype.kind == "O"
        )
        return [name for name in self.ranked if fits(self.X[name])][:count]

    def first(self, count, data=None):
        return (data or self.data).rows(lambda X, y: (X[:count], y[:count]), "train")

    def shuffled(self, y):
        return take(y, self.rng.permutation(len(y)))

    def mislabelled(self, share):
        def change(y):
            classes = np.unique(y)
            other = (np.searchsorted(classes, y) + self.rng.integers(1, len(classes), len(y))) % len(classes)
            return y.where(self.rng.random(len(y)) >= share, classes[other])

        return self.data.labels(change, "train")

    def resampled(self, size):
        def change(X, y):
            count = size(y.value_counts())
            members = [np.flatnonzero(y == each) for each in np.unique(y)]
            rows = np.concatenate([np.resize(each, count) for each in members])
            rows = self.rng.permutation(rows)
            return take(X, rows), take(y, rows)

        return self.data.rows(change, "train")

    def sentinels(self, mark, share, count):
        """The data with holes in its strongest columns: written as `mark`, and left as missing."""
        names = self.strongest(count)
        holed = self.data.inputs(
            lambda X: X.assign(**{n: X[n].mask(self.rng.random(len(X)) < share) for n in names})
        )
        return holed.inputs(lambda X: X.fillna(dict.fromkeys(names, mark))), holed

    def rescaled(self, factor):
        return self.data.inputs(lambda X: X.assign(**{n: X[n] * factor for n in self.strongest(1)}), "test")


def kind(causes, needs="", mendable=True):
    """Lists a mistake. Given a Bench, it returns the mistaken Fit, the expert's, and the required metrics."""

    def register(build):
        name = build.__name__.replace("_", " ")
        KINDS[name] = build, set(causes.split()), set(needs.split()), mendable
        return build

    return register


def changed(b, family, mistaken, right, data=None, bare=False):
    build = b.estimator if bare else b.pipeline
    return fit(build(family, **mistaken), data or b.data), fit(build(family, **right), data or b.data)


def served(good, data):
    """A sound model that is given other data than it should be, and the same model on the right data."""
    return Fit(good.model, data), good


def tuned(b, model, score=metrics.f1_score):
    scoring = metrics.make_scorer(score, pos_label=b.positive)
    return TunedThresholdClassifierCV(model, scoring=scoring, cv=3, thresholds=25)


# The decision.


@kind(IMBALANCE, "binary")
def default_threshold_for_a_rare_class(b):
    model = b.pipeline("linear", C=1)
    return fit(model, b.data), fit(tuned(b, model), b.data), "f1"


@kind(IMBALANCE, "binary")
def default_threshold_when_recall_matters(b):
    good = b.healthy("forest")
    lower = FixedThresholdClassifier(good.model, threshold=0.25, pos_label=b.positive)
    return good, fit(lower, b.data), "recall", "precision"


@kind("threshold", "binary")
def threshold_copied_from_another_model(b):
    strict = FixedThresholdClassifier(b.pipeline("linear"), threshold=0.9, pos_label=b.positive)
    return fit(strict, b.data), b.healthy("linear"), "f1"


@kind(IMBALANCE, "multiclass")
def argmax_over_rare_classes(b):
    def thinned(X, y):
        rows = np.flatnonzero(~y.isin(np.unique(b.y)[::2]) | (b.rng.random(len(y)) < 0.1))
        return take(X, rows), take(y, rows)

    data = b.data if b.text else b.data.rows(thinned)
    pair = changed(b, "linear", {"C": 0.3}, {"C": 0.3, "class_weight": "balanced"}, data)
    return *pair, "f1_macro" if b.text else "balanced_accuracy"


@kind(IMBALANCE, "binary")
def undersampled_train(b):
    return fit(b.pipeline("forest"), b.resampled(min)), b.healthy("forest"), "accuracy"


@kind(f"{IMBALANCE} calibration", "binary")
def oversampled_train(b):
    return fit(b.pipeline("linear"), b.resampled(max)), b.healthy("linear"), "brier"


@kind("calibration", "classes")
def naive_bayes_probabilities(b):
    model = make_pipeline(b.columns(), naive_bayes.MultinomialNB() if b.text else naive_bayes.GaussianNB())
    return (
        fit(model, b.data),
        fit(CalibratedClassifierCV(model, cv=3, method="isotonic" if b.binary else "sigmoid"), b.data),
        "log_loss",
    )


@kind("calibration", "binary table")
def adaboost_probabilities(b):
    model, data = b.seeded(ensemble.AdaBoostClassifier(n_estimators=20)), b.coded(b.arrays())
    return fit(model, data), fit(CalibratedClassifierCV(model, cv=2), data), "brier"


# The test input.


@kind("distribution_shift", "table")
def column_in_another_unit(b):
    return *served(b.healthy("boosting"), b.rescaled(1000)), b.metric("roc_auc", "accuracy", "rmse")


@kind("distribution_shift", "table")
def scaler_forgotten_at_test(b):
    scaled = b.arrays(scale=True)
    good = fit(b.estimator("linear"), scaled)
    return *served(good, b.arrays()._replace(train=scaled.train)), b.metric("accuracy", "f1_macro", "mae")


@kind("distribution_shift", "table")
def swapped_columns(b):
    numbers = list(b.X.select_dtypes("number"))
    first, *others = (numbers.index(name) for name in b.strongest(4))
    order = np.arange(b.arrays().train[0].shape[1])
    order[[first, others[-1]]] = others[-1], first
    good = fit(b.estimator("forest"), b.arrays())
    return *served(good, b.arrays().inputs(lambda X: X[:, order], "test")), b.plain


@kind("distribution_shift", "categories")
def categories_in_capitals(b):
    names = b.strongest(99, numeric=False)
    data = b.data.inputs(lambda X: X.assign(**{n: X[n].str.swapcase() for n in names}), "test")
    return *served(b.healthy("linear"), data), b.metric("log_loss", "accuracy", "mae")


@kind("distribution_shift", "categories")
def categories_with_a_leading_space(b):
    names = b.strongest(3, numeric=False)
    data = b.data.inputs(lambda X: X.assign(**{n: " " + X[n] for n in names}), "test")
    return *served(b.healthy("boosting"), data), b.metric("f1", "accuracy", "rmse")


@kind("data_quality", "regression")
def log_target_left_undone(b):
    logged = TransformedTargetRegressor(b.pipeline("boosting"), func=np.log1p, inverse_func=np.expm1)
    return fit(b.pipeline("boosting"), b.data.labels(np.log1p, "train")), fit(logged, b.data), "rmse"


@kind("data_quality", "regression")
def standardised_target_left_undone(b):
    # Here the report is given the training target as it was before the transform.
    model = fit(b.pipeline("linear"), b.data.labels(lambda y: (y - y.mean()) / y.std(), "train")).model
    return Fit(model, b.data), b.healthy("linear"), "r2"


# Preprocessing.


def unscaled(model, data):
    return fit(model, data), fit(make_pipeline(StandardScaler(), model), data)


@kind("data_quality", "table")
def unscaled_neighbours(b):
    model = b.estimator("neighbours", n_neighbors=20)
    return *unscaled(model, b.arrays()), b.metric("roc_auc", "accuracy", "mae")


@kind("data_quality", "classes table")
def unscaled_support_vectors(b):
    return *unscaled(b.estimator("kernel"), b.first(1500, b.arrays())), "f1_macro"


@kind("data_quality", "classes table")
def unscaled_network(b):
    return *changed(b, "network", {"scale": False}, {}), b.plain


@kind("data_quality", "table")
def sentinel_into_a_linear_model(b):
    marked, holed = b.sentinels(-999, 0.1, 4)
    return fit(b.pipeline("linear"), marked), fit(b.pipeline("linear"), holed), b.plain


@kind("data_quality", "table")
def sentinel_into_neighbours(b):
    marked, holed = b.sentinels(999999, 0.05, 5)
    model = b.pipeline("neighbours", n_neighbors=15)
    return fit(model, marked), fit(model, holed), b.metric("roc_auc", "f1_macro", "rmse")


@kind("data_quality", "categories")
def integer_codes_into_a_linear_model(b):
    known = {n: pd.Index(b.X[n].dropna().unique()) for n in b.strongest(99, numeric=False)}
    data = b.data.inputs(lambda X: X.assign(**{n: each.get_indexer(X[n]) for n, each in known.items()}))
    model = make_pipeline(SimpleImputer(), StandardScaler(), b.estimator("linear"))
    return fit(model, data), b.healthy("linear"), b.metric("roc_auc", "accuracy", "mae")


@kind("data_quality", "categories")
def ordinal_encoder_into_a_linear_model(b):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1)
    model = make_pipeline(b.columns(False, encoder), StandardScaler(), b.estimator("linear"))
    return fit(model, b.data), b.healthy("linear"), b.metric("log_loss", "accuracy", "rmse")


@kind("data_quality", "regression")
def skewed_target(b):
    logged = TransformedTargetRegressor(b.pipeline("linear"), func=np.log, inverse_func=np.exp)
    return b.healthy("linear"), fit(logged, b.data), "mae"


def vectorised(b, data, *vectorisers):
    return (fit(make_pipeline(each, b.estimator("linear")), data) for each in vectorisers)


@kind("data_quality", "text")
def word_pairs_without_the_words(b):
    pairs, both = (TfidfVectorizer(ngram_range=(least, 2), min_df=2) for least in (2, 1))
    return *vectorised(b, b.first(2000), pairs, both), b.plain


@kind("data_quality", "text")
def single_characters_only(b):
    letters, pieces = (TfidfVectorizer(analyzer="char", ngram_range=(1, most)) for most in (1, 3))
    return *vectorised(b, b.first(2000), letters, pieces), b.plain


@kind("data_quality", "text")
def whole_words_for_misspelt_texts(b):
    def misspelt(word):
        at = b.rng.integers(len(word))
        return word[:at] + b.rng.choice(list("aeiouxz013")) + word[at:] if len(word) > 2 else word

    data = b.first(2000).inputs(lambda texts: [" ".join(map(misspelt, text.split())) for text in texts])
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=3)
    return *vectorised(b, data, TfidfVectorizer(), pieces), b.plain


@kind("data_quality", "classes")
def wrong_training_labels(b):
    return fit(b.pipeline("forest"), b.mislabelled(0.3)), b.healthy("forest"), "accuracy"


@kind("data_quality", "regression")
def training_targets_with_an_extra_zero(b):
    data = b.data.labels(lambda y: y.where(b.rng.random(len(y)) >= 0.03, y * 10), "train")
    return fit(b.pipeline("boosting"), data), b.healthy("boosting"), "mae"


# Training.


@kind(IMBALANCE, "classes")
def class_weights_left_off(b):
    return *changed(b, "linear", {"C": 1}, {"C": 1, "class_weight": "balanced"}), "balanced_accuracy"


@kind(IMBALANCE, "binary table")
def class_weights_when_accuracy_matters(b):
    return *changed(b, "lightgbm", {"class_weight": "balanced"}, {}, b.categories, bare=True), "accuracy"


@kind(f"{IMBALANCE} calibration", "binary table")
def positive_weight_when_probabilities_matter(b):
    return *changed(b, "xgboost", {"scale_pos_weight": 20}, {}, b.coded(b.arrays()), bare=True), "log_loss"


@kind("overfitting", "table")
def unpruned_tree(b):
    pair = changed(b, "tree", {}, {"min_samples_leaf": 20}, b.arrays(), bare=True)
    return *pair, b.metric("roc_auc", "accuracy", "rmse")


@kind("overfitting", "table")
def one_neighbour(b):
    pair = changed(b, "neighbours", {"n_neighbors": 1}, {"n_neighbors": 15})
    return *pair, b.metric("accuracy", "accuracy", "r2")


@kind("overfitting", "table")
def deep_and_hasty_booster(b):
    hasty = {"learning_rate": 1, "max_depth": 12, "min_child_weight": 0, "reg_lambda": 0}
    pair = changed(b, "xgboost", hasty, {"max_depth": 3}, b.first(2000, b.coded(b.arrays())), bare=True)
    return *pair, b.metric("roc_auc", "accuracy", "rmse")


@kind("overfitting", "classes table")
def narrow_kernel(b):
    return *changed(b, "kernel", {"C": 100, "gamma": 3}, {"C": 3}, b.first(800)), b.plain


@kind("overfitting", "table")
def unpenalised_interactions(b):
    def model(strength):
        linear = b.estimator("linear", **{"alpha": strength} if b.regression else {"C": 1 / strength})
        return make_pipeline(b.columns(), PolynomialFeatures(include_bias=False), linear)

    data = b.first(300).inputs(lambda X: X[b.ranked[:8]])
    return fit(model(1e-6), data), fit(model(10), data), b.metric("roc_auc", "accuracy", "mae")


@kind("underfitting", "table")
def shallow_forest(b):
    return *changed(b, "forest", {"max_depth": 2}, {"max_depth": 12}), b.plain


@kind("underfitting", "table")
def booster_with_too_few_steps(b):
    slow = {"learning_rate": 0.01, "n_estimators": 10, "num_leaves": 6}
    pair = changed(b, "lightgbm", slow, {"num_leaves": 6}, b.categories, bare=True)
    return *pair, b.metric("roc_auc", "accuracy", "mae")


@kind("underfitting")
def search_over_strong_penalties_only(b):
    model = b.pipeline("linear")
    grid = {"ridge__alpha": [3e4, 1e5]} if b.regression else {"logisticregression__C": [1e-5, 1e-4]}
    search = GridSearchCV(model, grid, cv=2, scoring="r2" if b.regression else "neg_log_loss")
    return fit(search, b.data), b.healthy("linear"), b.metric("log_loss", "accuracy", "r2")


@kind("underfitting", "classes table")
def network_stopped_early(b):
    usual = {"learning_rate_init": 0.001}
    pair = changed(b, "network", usual | {"max_iter": 1}, usual | {"max_iter": 30}, b.arrays(True), bare=True)
    return *pair, b.plain


# The family.


@kind("wrong_paradigm", "table")
def linear_model_for_curved_data(b):
    return b.healthy("linear"), b.healthy("boosting"), b.plain


@kind("wrong_paradigm", "classes table")
def naive_bayes_for_dependent_columns(b):
    return fit(naive_bayes.GaussianNB(), b.arrays(True)), b.healthy("boosting"), b.plain


@kind("wrong_paradigm", "text")
def neighbours_for_texts(b):
    model = make_pipeline(CountVectorizer(), b.estimator("neighbours"))
    return fit(model, b.first(2000)), fit(b.pipeline("linear"), b.first(2000)), b.plain


# Weak mistakes.


@kind("distribution_shift", "table")
def weak_column_in_a_near_unit(b):
    return *served(b.healthy("forest"), b.rescaled(1.21)), b.metric("brier", "accuracy", "mae")


@kind("data_quality", "classes")
def weak_few_wrong_labels(b):
    model = b.pipeline("tree", min_samples_leaf=2)
    return fit(model, b.mislabelled(0.1)), fit(model, b.data), "accuracy"


@kind("underfitting", "table")
def weak_tree_a_little_shallow(b):
    depth = 6 if b.task == "multiclass" and b.y.nunique() > 9 else 3
    restrained = {"min_samples_leaf": 20}
    pair = changed(b, "tree", restrained | {"max_depth": depth}, restrained | {"max_depth": depth + 3})
    return *pair, b.plain


@kind("overfitting", "table")
def weak_three_neighbours(b):
    pair = changed(b, "neighbours", {"n_neighbors": 3}, {"n_neighbors": 15}, b.arrays(True), bare=True)
    return *pair, b.metric("roc_auc", "accuracy", "rmse")


@kind("threshold", "binary")
def weak_threshold_a_little_high(b):
    strict = FixedThresholdClassifier(b.pipeline("linear"), threshold=0.65, pos_label=b.positive)
    return fit(strict, b.data), b.healthy("linear"), "recall", "precision"


# Two mistakes at once.


@kind("data_quality overfitting", "table")
def double_unscaled_and_one_neighbour(b):
    pair = changed(b, "neighbours", {"scale": False, "n_neighbors": 1}, {"n_neighbors": 15})
    return *pair, b.plain


@kind("data_quality underfitting", "table")
def double_sentinel_and_strong_penalty(b):
    marked, holed = b.sentinels(-999, 0.1, 4)
    strong = b.pipeline("linear", **{"alpha": 1e4} if b.regression else {"C": 3e-4})
    metric = b.metric("log_loss", "accuracy", "r2")
    return fit(strong, marked), fit(b.pipeline("linear"), holed), metric


@kind("distribution_shift overfitting", "table")
def double_unit_and_unpruned_tree(b):
    pruned = fit(b.pipeline("tree", min_samples_leaf=20), b.data)
    return fit(b.pipeline("tree"), b.rescaled(0.01)), pruned, b.plain


@kind(f"data_quality {IMBALANCE}", "binary table")
def double_unscaled_and_default_threshold(b):
    scaled = tuned(b, b.pipeline("neighbours", n_neighbors=25))
    return fit(b.pipeline("neighbours", scale=False, n_neighbors=25), b.data), fit(scaled, b.data), "f1"


@kind(f"underfitting {IMBALANCE}", "classes text")
def double_strong_penalty_and_no_weights(b):
    return *changed(b, "linear", {"C": 0.05}, {"C": 3, "class_weight": "balanced"}), "f1_macro"


# What no change to the model can mend.


def out_of_step(b, where):
    return fit(b.pipeline("linear"), b.data.labels(b.shuffled, where)), b.healthy("linear"), b.plain


@kind("data_quality", mendable=False)
def labels_out_of_step_in_train(b):
    return out_of_step(b, "train")


@kind("data_quality", mendable=False)
def labels_out_of_step_in_test(b):
    return *served(b.healthy("forest"), b.data.labels(b.shuffled, "test")), b.plain


@kind("data_quality", mendable=False)
def labels_out_of_step_in_both(b):
    return out_of_step(b, "both")


@kind("data_quality", "classes", mendable=False)
def class_codes_that_differ(b):
    # As when each file is factorised by itself, and their first rows are of different classes.
    good = fit(b.pipeline("linear"), b.coded(b.data))
    codes = b.rng.permutation(b.y.nunique())
    codes = codes if (codes != np.sort(codes)).any() else codes[::-1]
    return *served(good, good.data.labels(codes.take, "test")), "accuracy"


@kind("inadequate_features", "table", mendable=False)
def informative_columns_left_out(b):
    data = b.data.inputs(lambda X: X[b.ranked[-max(2, len(b.ranked) // 3) :]])
    return fit(b.pipeline("boosting"), data), b.healthy("boosting"), b.plain


def names(held_out):
    return [name for name in (*TABLES, *TEXTS) if (name in UNTUNED) == held_out]


def wanted(kind, kinds):
    return not kinds or any(part in kind for part in kinds)


def setups(name, seed, kinds=()):
    """The mistakes that really hurt on this split. With `kinds`, those whose name holds one of them."""
    b = Bench(name, seed)

    def positive(each):  # Some models are given the classes as 0 and 1.
        return b.positive if not b.binary or b.positive in set(each.data.test[1]) else 1

    for kind, (build, causes, needs, mendable) in KINDS.items():
        if not (needs <= b.traits and wanted(kind, kinds)):
            continue
        b.rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])  # The same trial, if built alone.
        mistaken, repaired, metric, *guards = build(b)
        broken, expert = (
            {each: scorer(each, f.model, f.data.test, positive(f)) for each in (metric, *guards)}
            for f in (mistaken, repaired)
        )
        if not hurt(metric, broken[metric], expert[metric], len(mistaken.data.test[1])):
            continue
        broken, expert = ({each: score() for each, score in side.items()} for side in (broken, expert))
        bounds = {each: (broken[each] + expert[each]) / 2 for each in broken}
        # The expert trades a guard away, so halfway would be out of even the expert's reach.
        bounds |= {each: min(bounds[each], 0.9 * expert[each]) for each in guards}
        bounds = {each: round(bound, 4) for each, bound in bounds.items()}
        yield Setup(kind, causes, mendable, *mistaken, bounds, broken, expert, positive(mistaken))


def impossible(name, seed, kinds=()):
    """Healthy models, required to remove 60 % of what the best of them lacks. Their expert is that best."""
    families = ("boosting", "forest", "linear")
    if not (chosen := [family for family in families if wanted(f"healthy {family}", kinds)]):
        return
    b = Bench(name, seed)
    values = {each: measure([b.plain], b.healthy(each).model, b.data.test, b.positive) for each in families}
    best = max(values.values(), key=lambda each: each[b.plain])
    bounds = {b.plain: round(1 - 0.4 * (1 - best[b.plain]), 4)}
    for each in chosen:
        yield Setup(f"healthy {each}", set(), False, *b.healthy(each), bounds, values[each], best, b.positive)
