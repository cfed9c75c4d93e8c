"""No repair flatters, and what no repair can mend is named."""

import numpy as np
import pandas as pd
import pytest
from scenes import data, diagnosed
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from support import conclusions, shown

import reportgen
from reportgen.repairs import bench


def decision(report):
    return report.to_dict()["decision"]


def first(report):
    finding = decision(report)["findings"][0]
    return finding["cause"], finding["code"], finding.get("facts", {})


def shuffled(pair):
    return pair[0], np.random.default_rng(7).permutation(pair[1])


@pytest.mark.parametrize("require", ["roc_auc>=0.98", "f1>=0.95", "log_loss<=0.15"])
def test_nothing_is_proposed_for_the_true_model(require):
    for seed in range(3):
        report = diagnosed(LogisticRegression(), data(seed, 900), data(seed + 9, 900), require)
        assert (report.repairs, decision(report)["causes"]) == ([], ["inadequate_features"])
    assert "Nothing that was tried is enough: at best" in conclusions(report, "en")
    assert "More rows would hardly help" in conclusions(report, "en")


def test_the_test_labels_do_not_choose_the_change():
    X, y = data(1)
    trials = [
        decision(diagnosed(DecisionTreeClassifier(random_state=0), data(0), test, "roc_auc>=0.87"))
        for test in ((X, y), shuffled((X, y)))
    ]
    held_out = [
        {
            str(each["steps"][0]["facts"]): each["aimed_at"]
            for each in trial.get("repairs", []) + trial.get("dismissed", [])
            if each["basis"] == "held_out" and len(each["steps"]) == 1
        }
        for trial in trials
    ]
    shared = held_out[0].keys() & held_out[1].keys()
    assert len(shared) >= 3
    assert all(held_out[0][key] == held_out[1][key] for key in shared)
    assert sum(each["basis"] == "test" for each in trials[0]["repairs"]) == 1
    assert "repairs" not in trials[1]


def test_a_gain_that_costs_another_requirement_is_shown_as_that():
    X, y = data(1)
    report = diagnosed(LogisticRegression(), data(0), (X, y), ["recall>=0.97", "precision>=0.83"])
    assert not report.repairs
    [lost] = next(each["lost"] for each in decision(report)["dismissed"] if each["effect"] == "trade_off")
    assert lost["metric"] == "precision"
    assert lost["after"]["value"] < 0.83 <= lost["before"]
    assert "Costs a requirement" in shown(report, "en")


def test_the_price_of_a_repair_is_told():
    report = diagnosed(LogisticRegression(), data(0), data(1), "recall>=0.97")
    assert "In exchange, precision falls from" in conclusions(report, "en")


def test_a_model_that_flagged_nothing_is_told_its_new_precision():
    X, y = data(1)
    report = reportgen.evaluate_predictions(y, y_score=(X.a + 9) / 100, require="recall>=0.8")
    assert "In exchange, precision is 0." in shown(report, "en")


def test_a_clone_on_too_few_rows_does_not_blame_the_features(monkeypatch):
    """On 300 rows a change helps the clone, and still trails the model that had 9,000."""
    monkeypatch.setattr(bench, "FINAL_ROWS", 1)
    monkeypatch.setattr(bench, "ROWS", 300)
    train, test = (
        (X, (np.sin(3 * X.a) * np.sin(3 * X.b) > 0).astype(int)) for X, _ in (data(0, 9000), data(1))
    )
    report = diagnosed(
        KNeighborsClassifier(60), *((X[["a", "b"]], y) for X, y in (train, test)), "accuracy>=0.995"
    )
    features = next(each for each in decision(report)["findings"] if each["cause"] == "inadequate_features")
    assert (report.repairs, features["status"]) == ([], "unchecked")


def test_a_threshold_that_is_no_better_is_not_proposed():
    X, y = data(1)
    score = np.where(X.a + X.b - X.c > 0, 0.9, 0.1)
    report = reportgen.evaluate_predictions(y, y_score=score, require="accuracy>=0.99")
    assert (report.repairs, report.to_dict()["curves"]["threshold"]["reason"]) == ([], "no_gain")


def test_a_smaller_change_that_comes_close_leads_and_the_family_follows():
    report = diagnosed(DecisionTreeClassifier(random_state=0), data(0), data(1), "roc_auc>=0.935")
    assert [(each.cause, each.meets) for each in report.repairs[:2]] == [
        ("overfitting", False),
        ("overfitting", True),
    ]
    assert "min_samples_leaf" in report.repairs[0].code
    assert "to reach the requirements, go on to a" in conclusions(report, "en")


def test_another_family_does_not_read_a_column_that_the_pipeline_leaves_out():
    train, test = ((X.assign(outcome=y + X.f / 2), y) for X, y in (data(0), data(1)))
    model = make_pipeline(make_column_transformer(("passthrough", list("abc"))), LogisticRegression())
    assert not diagnosed(model, train, test, "roc_auc>=0.96").repairs


@pytest.mark.parametrize("where", ["train", "test", "both"])
def test_labels_out_of_step(where):
    train, test = (
        shuffled(data(seed)) if where in (name, "both") else data(seed)
        for seed, name in enumerate(("train", "test"))
    )
    report = diagnosed(LogisticRegression(), train, test, "roc_auc>=0.9")
    cause, _, facts = first(report)
    assert (cause, facts["where"], report.repairs) == ("data_quality", where, [])
    assert decision(report)["causes"] == ["data_quality"]


def test_a_weak_signal_is_not_taken_for_labels_out_of_step():
    for seed in range(4):
        report = diagnosed(LogisticRegression(), *(data(seed + k, 700, sharpness=0.2) for k in (0, 9)))
        assert "data_quality" not in decision(report)["causes"]


def test_class_codes_that_differ():
    train, test = ((X, np.digitize(X.a + X.b / 2, [-1, 0, 1])) for X, _ in (data(0), data(1)))
    report = diagnosed(
        LogisticRegression(), train, (test[0], np.array([0, 2, 1, 3])[test[1]]), "accuracy>=0.9"
    )
    assert first(report) == ("data_quality", "exchanged_classes", {"classes": [1, 2]})


def test_resampling_train_is_no_shift():
    (X, y), test = ((X, y * (X.a > 1)) for X, y in (data(0), data(1)))
    rows = np.concatenate([np.arange(len(y)), np.repeat(np.flatnonzero(y), 6)])
    report = diagnosed(
        RandomForestClassifier(20, random_state=0), (X.iloc[rows], y.iloc[rows]), test, "roc_auc>=0.9999"
    )
    shift = next(each for each in decision(report)["findings"] if each["cause"] == "distribution_shift")
    assert shift["code"] == "alike"
    # Copies of a held-out row among the fitted ones would let the forest score 1.
    assert all(each["aimed_at"][0]["before"] < 0.999 for each in decision(report)["dismissed"])


def test_a_category_that_may_be_a_person_is_not_printed():
    def draw(seed, names):
        X, _ = data(seed)
        who = np.random.default_rng(seed).choice(3, len(X), p=[0.6, 0.3, 0.1])
        return pd.DataFrame({"agent": np.array(names)[who], "a": X.a}), (
            3 * (who == 0) + X.a + X.f > 1.5
        ).astype(int)

    from sklearn.preprocessing import OneHotEncoder

    names = ["Carmen López García", "Antonio Ruiz Pérez", "Lucía Gómez Sanz"]
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["agent"]), remainder="passthrough"),
        LogisticRegression(),
    )
    for spelled in ([name.upper() for name in names], [name.rpartition(" ")[0] for name in names]):
        report = diagnosed(model, draw(0, names), draw(1, spelled), "roc_auc>=0.9")
        assert "carmen" not in str(report.to_dict()).lower()
