"""One contract, over every kind of model: the contributions add up to the model's own output."""

import numpy as np
import pandas as pd
import pytest
from sklearn import calibration, compose, ensemble, linear_model, model_selection, neighbors, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import customers, encoded

import reportgen

X, CHURN, SPEND = customers(300)
# Constant in training, so that no model can use it.
TRAIN, TEST = X.assign(noise=0.0), X
TIER = pd.cut(SPEND, 3, labels=["low", "mid", "high"]).astype(str)
CODES = (CHURN == "leaves").astype(int)


def native(frame):
    return frame.astype({"city": "category"}).assign(income=frame.income.mask(frame.age % 7 == 0))


def logistic():
    return encoded(linear_model.LogisticRegression())


def forest():
    return encoded(ensemble.RandomForestClassifier(10, random_state=0))


def lightgbm(kind):
    import lightgbm

    return getattr(lightgbm, kind)(n_estimators=15, verbose=-1)


def xgboost(kind):
    import xgboost

    return getattr(xgboost, kind)(n_estimators=15, enable_categorical=True)


def catboost(kind, **settings):
    import catboost

    return getattr(catboost, kind)(iterations=15, verbose=0, allow_writing_files=False, **settings)


class Rule:
    def fit(self, *_):
        return self

    def predict(self, frame):
        return frame.age * np.where(frame.city == "Lugo", 2.5, 1.5)


MODELS = {
    "logistic": (logistic, CHURN, None),
    "forest": (forest, TIER, None),
    "margins": (lambda: encoded(svm.LinearSVC()), CHURN, None),
    "search": (
        lambda: model_selection.GridSearchCV(forest(), {"randomforestclassifier__max_depth": [2, 4]}, cv=2),
        CHURN,
        None,
    ),
    "calibration": (lambda: calibration.CalibratedClassifierCV(forest(), cv=2), CHURN, None),
    "threshold": (lambda: model_selection.TunedThresholdClassifierCV(logistic(), cv=2), CODES, None),
    "voting": (
        lambda: ensemble.VotingClassifier([("a", logistic()), ("b", forest())], voting="soft"),
        TIER,
        None,
    ),
    "log_target": (
        lambda: compose.TransformedTargetRegressor(
            encoded(linear_model.Ridge()), func=np.log, inverse_func=np.exp
        ),
        SPEND,
        None,
    ),
    "histogram": (lambda: ensemble.HistGradientBoostingRegressor(max_iter=15), SPEND, native),
    "lightgbm": (lambda: lightgbm("LGBMClassifier"), TIER, native),
    "xgboost": (lambda: xgboost("XGBClassifier"), CODES, native),
    "xgboost_regressor": (lambda: xgboost("XGBRegressor"), SPEND, native),
    "catboost": (lambda: catboost("CatBoostClassifier", cat_features=["city"]), TIER, native),
    "catboost_regressor": (lambda: catboost("CatBoostRegressor", cat_features=["city"]), SPEND, native),
    "object": (Rule, SPEND, None),
}


def own_output(model, row, case, scale):
    if scale == "target":
        return float(np.ravel(model.predict(row))[0])
    place = list(model.classes_).index(case["class"])
    if scale == "score":
        return float(model.decision_function(row)[0]) * (1 if place else -1)
    chance = model.predict_proba(row)[0].astype(float)
    return np.log(chance[place] / chance[1 - place]) if scale == "log_odds" else chance[place]


def assert_contract(model, frame, report, ignored="noise"):
    explanation = report.to_dict()["explanation"]
    assert len(explanation["cases"]) >= 2
    for case in explanation["cases"]:
        contributions = {each["feature"]: each["value"] for each in case["contributions"]}
        assert sorted(contributions) == sorted(frame.columns)
        own = own_output(model, frame.iloc[[case["row"]]], case, explanation["scale"])
        assert case["base"] + sum(contributions.values()) == pytest.approx(own, rel=1e-6, abs=1e-9)
        assert case["output"] == pytest.approx(own, rel=1e-6, abs=1e-9)
        assert contributions[ignored] == 0
    assert {each["feature"]: each["value"] for each in explanation["importance"]}[ignored] == 0
    return explanation


@pytest.mark.parametrize("name", MODELS)
def test_contributions_add_up(name):
    make, y, prepare = MODELS[name]
    train, test = (prepare(TRAIN), prepare(TEST)) if prepare else (TRAIN, TEST)
    model = make().fit(train, y)
    explanation = assert_contract(model, test, reportgen.evaluate(model, test, y))
    assert explanation["importance"][0]["feature"] == "age"


WIDE = {
    "linear": (
        lambda: make_pipeline(StandardScaler(), linear_model.LogisticRegression()),
        "binary",
        "linear",
    ),
    "ridge": (linear_model.Ridge, "regression", "linear"),
    "forest": (lambda: ensemble.RandomForestClassifier(10, random_state=0), "multiclass", "tree"),
    "boosting": (lambda: ensemble.GradientBoostingClassifier(n_estimators=15), "binary", "tree"),
    "lightgbm": (lambda: lightgbm("LGBMRegressor"), "regression", "tree"),
    "xgboost": (lambda: xgboost("XGBClassifier"), "codes", None),
    "catboost": (lambda: catboost("CatBoostClassifier"), "binary", None),
    "softmax": (linear_model.LogisticRegression, "multiclass", "permutation"),
    "neighbours": (
        lambda: make_pipeline(
            compose.make_column_transformer(("drop", ["noise"]), remainder="passthrough"),
            neighbors.KNeighborsRegressor(),
        ),
        "regression",
        "permutation",
    ),
}


@pytest.mark.parametrize("name", WIDE)
def test_wide_tables_use_shaps_exact_explainers_where_their_sums_match(name):
    make, task, method = WIDE[name]
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("c").assign(noise=rng.normal(size=200))
    signal = frame.c7 + rng.normal(0, 0.5, 200)
    y = {
        "regression": signal,
        "codes": 1 * (signal > 0),
        "binary": np.where(signal > 0.5, "fraud", "ok"),
        "multiclass": np.digitize(signal, [-0.5, 0.5]),
    }[task]
    model = make().fit(frame.assign(noise=0.0), y)
    explanation = assert_contract(model, frame, reportgen.evaluate(model, frame, y))
    assert explanation["importance"][0]["feature"] == "c7"
    assert method in (None, explanation["method"])


def test_a_plain_function_of_probabilities():
    def chance(frame):
        return 1 / (1 + np.exp((70 - frame.age) / 10))

    explanation = reportgen.evaluate(chance, X, CODES).to_dict()["explanation"]
    for case in explanation["cases"]:
        assert case["output"] == pytest.approx(chance(X)[case["row"]])
    assert [each["feature"] for each in explanation["importance"] if each["value"]] == ["age"]


def test_boosters_without_their_wrappers():
    import lightgbm
    import xgboost

    frame = X[["age", "income"]]
    light = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(frame, CODES), 10)
    extreme = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(frame, CODES), 10)
    for booster, chance in ((light, light.predict(frame)), (extreme, extreme.inplace_predict(frame))):
        case = reportgen.evaluate(booster, X, CODES).to_dict()["explanation"]["cases"][0]
        assert case["output"] == pytest.approx(chance[case["row"]])
