"""Plants known faults in real data sets, and counts how often the report names each as the first cause.

python benchmarks/diagnosis.py [--held-out] [--seeds 2]

A trial counts when the fault really hurt: the faulty model must clearly miss a requirement that a healthy
model of the same data meets. Leakage always counts, and is right if the audit finds it.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from common import HELD_OUT, REGRESSIONS, TABLES, load, print_table
from sklearn import ensemble, linear_model, metrics, neighbors, neural_network, svm, tree
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.feature_selection import f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import reportgen

ROWS = 9000
# A fault hurt when it raised what the score lacks of 1 by this factor.
HURT = 1.3


class Trial:
    """One split of one data set, and its healthy model."""

    def __init__(self, name, seed):
        X, y = load(name)
        self.rng, self.seed, self.regression = np.random.default_rng(seed), seed, name in REGRESSIONS
        rows = self.rng.permutation(len(X))[:ROWS]
        X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
        self.binary = y.nunique() == 2
        if self.binary:
            y = (y == y.value_counts().idxmin()).astype(int)
        self.y_all = y = y.astype(float) if self.regression else y
        self.split = train_test_split(X, y, test_size=0.35, random_state=seed)
        self.metric = "r2" if self.regression else "roc_auc" if self.binary else "accuracy"
        scored = {
            family: self.score(self.fit(family, *self.split[::2]), *self.split[1::2])
            for family in ("boosting", "forest", "linear")
        }
        self.healthy = max(scored, key=scored.get)
        self.healthy_score = scored[self.healthy]

    def model(self, family, **settings):
        classifier, regressor, usual = {
            "linear": (linear_model.LogisticRegression, linear_model.Ridge, {"max_iter": 300}),
            "sgd": (
                linear_model.SGDClassifier,
                linear_model.SGDRegressor,
                {} if self.regression else {"loss": "log_loss"},
            ),
            "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {}),
            "forest": (
                ensemble.RandomForestClassifier,
                ensemble.RandomForestRegressor,
                {"n_estimators": 40, "max_features": 0.3},
            ),
            "boosting": (
                ensemble.HistGradientBoostingClassifier,
                ensemble.HistGradientBoostingRegressor,
                {"max_iter": 80 if self.y_all.nunique() < 3 or self.regression else 20, "max_leaf_nodes": 12},
            ),
            "neighbours": (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor, {}),
            "kernel": (svm.SVC, svm.SVR, {}),
            "network": (neural_network.MLPClassifier, neural_network.MLPRegressor, {}),
        }[family]
        estimator = (regressor if self.regression else classifier)(**usual | settings)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=self.seed)
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        pipeline = make_pipeline(columns, estimator)
        return (
            TransformedTargetRegressor(pipeline, transformer=StandardScaler())
            if self.regression
            else pipeline
        )

    def fit(self, family, X, y, **settings):
        return self.model(family, **settings).fit(X, y)

    def score(self, model, X, y):
        if not self.binary:
            return model.score(X, y)
        score = (
            model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.decision_function(X)
        )
        return metrics.roc_auc_score(y, score)

    def strongest_first(self):
        X, y = self.split[::2]
        coded = X.apply(
            lambda c: (
                c.fillna(c.median())
                if c.dtype.kind in "fi"
                else pd.Series(pd.factorize(y)[0] if not self.regression else y.to_numpy(), X.index)
                .groupby(c.fillna(""))
                .transform("mean")
            )
        )
        strength = np.nan_to_num((f_regression if self.regression else f_classif)(coded, y)[0])
        return list(X.columns[np.argsort(-strength)])

    def corrupted(self, y, share):
        hit = self.rng.random(len(y)) < share
        if self.regression:
            return y.where(self.rng.random(len(y)) >= share / 6, y * 10)
        classes = np.unique(self.y_all)
        other = classes[
            (np.searchsorted(classes, y) + self.rng.integers(1, len(classes), len(y))) % len(classes)
        ]
        return y.where(~hit, other)

    def faults(self):
        """Cause, description, the model's family and settings, and the data."""
        X, X_test, y, y_test = clean = self.split
        for family, settings in (
            ("tree", {}),
            ("neighbours", {"n_neighbors": 1}),
            ("forest", {"n_estimators": 2, "bootstrap": False}),
            ("kernel", {"C": 1000, "gamma": 3}),
            (
                "boosting",
                {
                    "learning_rate": 0.7,
                    "max_leaf_nodes": 255,
                    "min_samples_leaf": 1,
                    "max_iter": 15,
                    "l2_regularization": 0.3,
                },
            ),
        ):
            rows = slice(2500 if family == "kernel" else None)
            yield "overfitting", family, family, settings, (X[rows], X_test, y[rows], y_test)
        for family, settings in (
            ("tree", {"max_depth": 1}),
            ("tree", {"max_depth": 3}),
            ("forest", {"max_depth": 1}),
            ("boosting", {"max_iter": 2, "max_depth": 2}),
            ("sgd", {"alpha": 0.15, "penalty": "l1"}),
            ("neighbours", {"n_neighbors": len(X) * 3 // 4}),
            ("network", {"hidden_layer_sizes": (2,), "max_iter": 4}),
        ):
            yield "underfitting", f"{family} {settings}", family, settings, clean

        ranked = self.strongest_first()
        numeric = [name for name in ranked if X[name].dtype.kind in "fi"]
        yield "wrong_paradigm", "linear", "linear", {}, clean
        for strength in (0.5, 1):
            # A random sign per row hides a column from a linear model, and from no other.
            def folded(frame, strength=strength):
                names = ranked[: max(2, int(strength * len(ranked)))]
                coded = {
                    n: frame[n] - X[n].min() + X[n].std() / 4
                    if n in numeric
                    else frame[n].map(X[n].value_counts().rank(method="first"))
                    for n in names
                }
                return frame.assign(
                    **{n: c.astype(float) * self.rng.choice([-1, 1], len(c)) for n, c in coded.items()}
                )

            yield "wrong_paradigm", f"folded {strength}", "linear", {}, (folded(X), folded(X_test), y, y_test)

        for family, settings in (("boosting", {}), ("forest", {"min_samples_leaf": 20})):
            for kept in (0.2, 0.45):
                weak = ranked[-max(2, int(kept * len(ranked))) :]
                yield (
                    "inadequate_features",
                    f"{family} {kept}",
                    family,
                    settings,
                    (X[weak], X_test[weak], y, y_test),
                )
            for share in (0.1, 0.25):
                noisy = self.corrupted(y, share), self.corrupted(y_test, share)
                yield "data_quality", f"{family} labels {share}", family, settings, (X, X_test, *noisy)

            def holed(frame):
                lost = self.rng.random(len(frame)) < 0.35
                return frame.assign(
                    **{name: frame[name].mask(lost) for name in ranked[: len(ranked) * 2 // 3]}
                )

            yield "data_quality", f"{family} missing", family, settings, (holed(X), holed(X_test), y, y_test)
        yield "data_quality", "forest train labels", "forest", {}, (X, X_test, self.corrupted(y, 0.3), y_test)

        for family in ("forest", "linear"):
            for size in (1, 3):
                moved = X_test.assign(
                    **{
                        n: X_test[n] + size * X[n].std() * self.rng.normal(1, 0.5, len(X_test))
                        for n in numeric[:3]
                    }
                )
                yield "distribution_shift", f"{family} {size}", family, {}, (X, moved, y, y_test)
        for share in (0.05, 0.3):
            count = int(share * len(X_test))
            copied = pd.concat([X, X_test[:count]]), X_test, pd.concat([y, y_test[:count]]), y_test
            yield "leakage", f"copies {share}", "forest", {}, copied
        for noise in (0.02, 0.12):

            def tell(target, noise=noise):
                if self.regression or self.binary:
                    return target + self.rng.normal(0, noise * self.y_all.std(), len(target))
                return self.corrupted(target, noise / 3).astype(str) + "_code"

            yield (
                "leakage",
                f"column {noise}",
                "boosting",
                {},
                (X.assign(extra=tell(y)), X_test.assign(extra=tell(y_test)), y, y_test),
            )


def evaluate(model, data, require, **options):
    X, X_test, y, y_test = data
    return reportgen.evaluate(
        model, X_test, y_test, train=(X, y), require=require, explain=False, **options
    ).to_dict()["decision"]


def outcomes(name, seed):
    """Rows of: what was planted, its description, and what the report said."""
    warnings.simplefilter("ignore")
    results = []
    with threadpool_limits(1):
        trial = Trial(name, seed)
        X, X_test, y, y_test = trial.split
        lacks = 1 - trial.healthy_score
        require = f"{trial.metric}>={1 - 1.1 * lacks:.4f}"
        for cause, description, family, settings, data in trial.faults():
            model = trial.fit(family, *data[::2], **settings)
            score = trial.score(model, *data[1::2])
            hurt = 1 - score >= HURT * lacks and trial.healthy_score - score >= 0.02
            if cause in ("wrong_paradigm", "distribution_shift"):
                # Here the reference is what else the same data allows, or what the same model did before.
                rival = (
                    trial.score(trial.fit("forest", *data[::2]), *data[1::2])
                    if cause == "wrong_paradigm"
                    else trial.score(model, X_test, y_test)
                )
                hurt &= 1 - score >= HURT * (1 - rival)
            if hurt or cause == "leakage":
                decision = evaluate(model, data, require)
                # A leak that changes nothing is named in the audit, and is no cause.
                named = cause == "leakage" and any(each["status"] == "found" for each in decision["audit"])
                results.append(
                    (cause, description, cause if named else next(iter(decision["causes"]), "none"))
                )

        for family in ("boosting", "forest", "linear"):
            model = trial.fit(family, X, y)
            score = trial.score(model, X_test, y_test)
            decision = evaluate(
                model, trial.split, f"{trial.metric}>={score - max(0.1, (1 - score) / 2):.4f}"
            )
            results.append(
                (
                    "healthy",
                    family,
                    "healthy"
                    if decision["verdict"] == "approve" and not decision["causes"]
                    else f"{decision['verdict']} {decision['causes']}",
                )
            )
            if trial.binary:
                chance = model.predict_proba(X_test)[:, 1]
                cut = np.quantile(chance[y_test == 1], 0.2)
                require = ["recall>=0.7", f"precision>={0.8 * y_test[chance >= cut].mean():.3f}"]
                decision = evaluate(
                    model, trial.split, require, threshold=float(np.quantile(chance[y_test == 1], 0.6))
                )
                results.append(("threshold", family, next(iter(decision["causes"]), "none")))
    return [(name, *result) for result in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--held-out", action="store_true", help="use the data sets that no rule was tuned on")
    parser.add_argument("--misses", action="store_true", help="list each wrong answer")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    jobs = [(name, seed) for name in TABLES if (name in HELD_OUT) == given.held_out for seed in seeds]
    answers = defaultdict(Counter)
    with ProcessPoolExecutor() as pool:
        for results in pool.map(outcomes, *zip(*jobs, strict=True)):
            for name, planted, description, said in results:
                answers[planted][said] += 1
                if given.misses and said != planted:
                    print(f"{name}: {planted} ({description}) was called {said}", flush=True)
    rows = []
    for planted, said in sorted(answers.items()):
        instead = ", ".join(f"{other} {times}" for other, times in said.most_common() if other != planted)
        rows.append([planted, said.total(), f"{said[planted] / said.total():.0%}", instead])
    faulty = [(said[planted], said.total()) for planted, said in answers.items() if planted != "healthy"]
    right, trials = np.sum(faulty, axis=0)
    print_table(
        ["planted", "trials", "right", "said instead"],
        [*rows, ["all faults", trials, f"{right / trials:.1%}", ""]],
    )


if __name__ == "__main__":
    main()
