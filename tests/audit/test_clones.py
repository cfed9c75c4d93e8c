"""A clone leaves no trace, and repeats."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scenes import data
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import reportgen

TRAIN, TEST = ((X.assign(refund=y * (50 + 9 * abs(X.d))), y) for X, y in (data(0, 400), data(1, 400)))


def scaled(last, **settings):
    return Pipeline([("scale", StandardScaler()), ("last", last)], **settings)


MODELS = {
    "unseeded forest": lambda: RandomForestClassifier(20).fit(*TRAIN),
    "cached pipeline": lambda: scaled(LogisticRegression(), memory="cache", verbose=True).fit(*TRAIN),
    "search in a pipeline": lambda: scaled(GridSearchCV(SVC(), {"C": [1, 2]}, cv=2, verbose=2)).fit(*TRAIN),
    "lightgbm": lambda: LGBMClassifier(n_estimators=20).fit(*TRAIN),
    "xgboost that stopped early": lambda: XGBClassifier(early_stopping_rounds=3).fit(*TRAIN, eval_set=[TEST]),
    "catboost": lambda: CatBoostClassifier(iterations=30).fit(*TRAIN),
}


def report_of(model, train=TRAIN, test=TEST, **options):
    return reportgen.evaluate(model, *test, train=train, require="roc_auc>=0.98", explain=False, **options)


def estimates(report):
    return [honest.estimate.value for each in report.results.decision.audit for honest in each.estimates]


@pytest.mark.parametrize("name", MODELS)
def test_no_file_no_log_and_the_same_report(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = MODELS[name]()
    before = (
        sorted((file, file.stat().st_mtime_ns) for file in tmp_path.rglob("*")),
        repr(model),
        model.predict(TEST[0]).tolist(),
    )
    capfd.readouterr()
    first, second = report_of(model), report_of(model)
    printed = "".join(capfd.readouterr())
    assert 0.8 < estimates(first)[0] < 0.96 and first.to_dict() == second.to_dict()
    assert before[0] == sorted((file, file.stat().st_mtime_ns) for file in tmp_path.rglob("*"))
    assert (repr(model), model.predict(TEST[0]).tolist()) == before[1:]
    assert not printed


def test_categories_and_own_labels_reach_the_clone():
    def spelled(X, y):
        return X.assign(kind=pd.Categorical(np.where(X.e > 0, "p", "q"))), y.map({0: "ok", 1: "fraud"})

    train, test = spelled(*TRAIN), spelled(*TEST)
    model = LGBMClassifier(n_estimators=20, class_weight={"ok": 1, "fraud": 2}, verbose=-1).fit(*train)
    assert 0.85 < estimates(report_of(model, train, test))[0] < 0.96
    model = CatBoostClassifier(30, cat_features=["kind"], silent=True, allow_writing_files=False).fit(*train)
    assert 0.85 < estimates(report_of(model, train, test))[0] < 0.96


class Counted(LogisticRegression):
    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        return super().fit(X, y)


def test_a_clean_model_costs_one_fit_and_none_without_refit():
    model = Counted().fit(*data(0))
    for refit, fits in ((False, 0), (True, 1)):
        Counted.fits = 0
        assert reportgen.evaluate(
            model, *data(1), train=data(0), require="roc_auc>=0.8", refit=refit
        ).approved
        assert Counted.fits == fits


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_is_not_refitted():
    report = report_of(MLPClassifier((4,), solver="lbfgs", random_state=0).fit(*TRAIN))
    assert report.verdict == "inconclusive" and not estimates(report)


def test_mlflow_autologs_none_of_a_reports_fits(tmp_path, monkeypatch):
    import mlflow.sklearn

    model, started = LogisticRegression().fit(*data(0, 400)), []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mlflow, "start_run", lambda *given, **named: started.append(given) or 1 / 0)
    mlflow.sklearn.autolog(silent=True)
    try:
        report_of(model, data(0, 400), data(1, 400))
        assert not started
        LogisticRegression().fit(*data(0, 400))
        assert started
    finally:
        mlflow.sklearn.autolog(disable=True)
