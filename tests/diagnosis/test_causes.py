import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from support import conclusions, real

import reportgen


def data(seed, rows=2000, ring=False, sharpness=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=list("abcdef"))
    signal = X.a**2 + X.b**2 - 1.4 if ring else X.a + X.b - X.c
    return X, (sharpness * signal + rng.logistic(size=rows) > 0).astype(int)


def diagnosed(model, train, test, require="roc_auc>=0.99"):
    return reportgen.evaluate(model.fit(*train), *test, train=train, require=require, explain=False)


def causes(*arguments):
    return diagnosed(*arguments).to_dict()["decision"]["causes"]


def finding(report, cause):
    return next(each for each in report.to_dict()["decision"]["findings"] if each["cause"] == cause)


def flipped(pair, seed):
    return pair[0], pair[1] ^ (np.random.default_rng(seed).random(len(pair[1])) < 0.15)


def test_overfitting_names_the_knob():
    report = diagnosed(DecisionTreeClassifier(random_state=0), data(0), data(1))
    assert report.to_dict()["decision"]["causes"][0] == "overfitting"
    assert "lowering max_depth (now None)" in conclusions(report, "en")


def test_a_forest_that_scores_one_on_train_and_matches_the_references_is_not_the_problem():
    report = diagnosed(
        RandomForestClassifier(60, random_state=0),
        data(0, ring=True, sharpness=0.7),
        data(1, ring=True, sharpness=0.7),
    )
    assert finding(report, "overfitting")["code"] == "no_gain"


def test_underfitting():
    report = diagnosed(DecisionTreeClassifier(max_depth=1), data(0), data(1))
    assert report.to_dict()["decision"]["causes"] == ["underfitting"]
    assert "subir max_depth (ahora 1)" in conclusions(report)


def test_a_line_through_a_ring():
    assert causes(LogisticRegression(), data(0, ring=True), data(1, ring=True)) == ["wrong_paradigm"]


def test_a_task_framed_wrongly():
    X = data(0)[0]
    codes = X.to_numpy().argmax(axis=1)
    assert (
        causes(LinearRegression(), (X[:1000], codes[:1000]), (X[1000:], codes[1000:]), "r2>=0.9")[0]
        == "wrong_paradigm"
    )
    amounts = (2 * X.a + X.b).round().clip(-5, 5).astype(int)
    report = diagnosed(
        LogisticRegression(),
        (X[["a"]][:1000], amounts[:1000]),
        (X[["a"]][1000:], amounts[1000:]),
        "accuracy>=0.9",
    )
    assert finding(report, "wrong_paradigm")["code"] == "quantities"


def test_inadequate_features():
    weak = [(X[list("adef")], y) for X, y in (data(0), data(1))]
    assert causes(LogisticRegression(), *weak) == ["inadequate_features"]


def test_wrong_labels():
    report = diagnosed(
        LogisticRegression(), flipped(data(0, sharpness=5), 2), flipped(data(1, sharpness=5), 3)
    )
    assert report.to_dict()["decision"]["causes"] == ["data_quality"]
    assert finding(report, "data_quality")["facts"]["share"] == pytest.approx(0.15, abs=0.04)


def test_errors_that_follow_missing_values():
    holed = [(X.assign(a=X.a.mask(X.d > 0.4), b=X.b.mask(X.d > 0.4)), y) for X, y in (data(0), data(1))]
    report = diagnosed(RandomForestClassifier(30, min_samples_leaf=5, random_state=0), *holed)
    assert sorted(finding(report, "data_quality")["facts"]["columns"]) == ["a", "b"]


def test_wild_targets():
    pairs = [(X, (10 + X.a + X.b / 4).where(np.arange(2000) % 60 > 0, 99)) for X, _ in (data(0), data(1))]
    report = diagnosed(LinearRegression(), *[(X.drop(columns="b"), y) for X, y in pairs], "r2>=0.8")
    assert finding(report, "data_quality")["facts"]["rows"] == 34


def test_a_shift_names_its_column_and_a_harmless_one_is_not_blamed():
    X, y = data(1)
    report = diagnosed(LogisticRegression(), data(0), (X.assign(a=X.a * 8 + 5), y))
    assert report.to_dict()["decision"]["causes"][0] == "distribution_shift"
    assert finding(report, "distribution_shift")["facts"]["columns"] == ["a"]
    report = diagnosed(LogisticRegression(), data(0), (X.assign(f=X.f + 1), y))
    assert finding(report, "distribution_shift")["code"] == "harmless"


def test_copied_rows_block_approval():
    (X, y), test = data(0), data(1)
    assert diagnosed(LogisticRegression(), (X, y), test, "roc_auc>=0.8").approved
    report = diagnosed(
        LogisticRegression(),
        (pd.concat([X, test[0][:200]]), pd.concat([y, test[1][:200]])),
        test,
        "roc_auc>=0.8",
    )
    assert (report.approved, report.to_dict()["decision"]["causes"]) == (False, ["leakage"])
    assert finding(report, "leakage")["facts"]["copied"] == 200


def test_a_giveaway_column_is_named_on_page_one():
    pairs = [(X.assign(refund=y * (50 + 9 * abs(X.d))), y) for X, y in (data(0), data(1))]
    report = diagnosed(LogisticRegression(), *pairs, "roc_auc>=0.9")
    assert "“refund”" in report.context("en")["cover"]["highlights"][0]


@pytest.mark.parametrize("seed", range(4))
def test_natural_duplicates_are_not_leakage(seed):
    frame = pd.read_csv(real("mammography.csv.gz"))
    X, X_test, y, y_test = train_test_split(
        frame.drop(columns="calcification"), frame.calcification, random_state=seed
    )
    report = diagnosed(LogisticRegression(), (X, y), (X_test, y_test), "roc_auc>=0.7")
    assert (report.approved, report.to_dict()["decision"]["causes"]) == (True, [])


def test_a_misplaced_threshold():
    X, y = data(1)
    score = LogisticRegression().fit(*data(0)).predict_proba(X)[:, 1]
    report = reportgen.evaluate_predictions(y, y_score=score**6, require=["recall>=0.8", "precision>=0.8"])
    assert report.to_dict()["decision"]["causes"] == ["threshold"]
    assert finding(report, "overfitting")["code"] == "needs_train"


def test_the_users_model_is_never_fitted():
    model = LogisticRegression().fit(*data(0))
    model.fit = None
    assert reportgen.evaluate(model, *data(1), train=data(0), require="roc_auc>=0.99").to_dict()["decision"][
        "references"
    ]


def test_a_column_that_the_model_never_reads_is_no_leak():
    X, y = data(1)
    assert causes(LogisticRegression(), data(0), (X.assign(label=y), y), "roc_auc>=0.8") == []
