import pandas as pd
import pytest
import scenes
from scenes import data, diagnosed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from support import conclusions, real

import reportgen


def causes(report):
    return report.to_dict()["decision"]["causes"]


def finding(report, cause):
    return next(each for each in report.to_dict()["decision"]["findings"] if each["cause"] == cause)


def test_overfitting_names_the_hyperparameter():
    report = scenes.unlimited_tree()
    assert causes(report)[0] == "overfitting"
    assert "retrain with min_samples_leaf=" in conclusions(report, "en")


def test_a_forest_that_scores_one_on_train_and_matches_the_references_is_not_the_problem():
    report = scenes.forest_on_noisy_classes()
    assert finding(report, "overfitting")["code"] == "in_vain"


def test_underfitting():
    report = scenes.stump()
    assert causes(report)[0] == "underfitting"
    assert "max_depth=" in conclusions(report)


def test_a_line_through_a_ring():
    assert causes(scenes.line_through_a_ring()) == ["wrong_paradigm"]


def test_a_task_framed_wrongly():
    assert causes(scenes.regression_on_class_codes())[0] == "wrong_paradigm"


def test_inadequate_features():
    assert causes(scenes.weak_features()) == ["inadequate_features"]


def test_wrong_labels():
    report = scenes.wrong_labels()
    assert causes(report) == ["data_quality"]
    assert finding(report, "data_quality")["facts"]["share"] == pytest.approx(0.15, abs=0.04)


def test_errors_that_follow_missing_values():
    report = scenes.missing_values()
    assert sorted(finding(report, "data_quality")["facts"]["columns"]) == ["a", "b"]


def test_outlying_targets():
    report = scenes.outlying_targets()
    assert finding(report, "data_quality")["facts"]["rows"] == 34


def test_a_shift_names_its_column_and_a_harmless_one_is_not_blamed():
    report = scenes.changed_unit()
    assert causes(report)[0] == "distribution_shift"
    assert report.to_dict()["decision"]["repairs"][0]["steps"][0]["facts"]["columns"] == ["a"]
    report = scenes.shift_in_a_useless_column()
    assert finding(report, "distribution_shift")["code"] == "harmless"


@pytest.mark.parametrize("seed", range(4))
def test_natural_duplicates_are_not_leakage(seed):
    frame = pd.read_csv(real("mammography.csv.gz"))
    X, X_test, y, y_test = train_test_split(
        frame.drop(columns="calcification"), frame.calcification, random_state=seed
    )
    report = diagnosed(LogisticRegression(), (X, y), (X_test, y_test), "roc_auc>=0.7")
    assert (report.approved, causes(report)) == (True, [])


def test_a_misplaced_threshold():
    report = scenes.misplaced_threshold()
    assert causes(report) == ["threshold"]
    assert finding(report, "overfitting")["code"] == "needs_train"


def test_the_users_model_is_never_fitted():
    model = LogisticRegression().fit(*data(0))
    model.fit = None
    assert reportgen.evaluate(model, *data(1), train=data(0), require="roc_auc>=0.99").to_dict()["decision"][
        "references"
    ]


def test_a_column_that_the_model_never_reads_is_no_leak():
    X, y = data(1)
    assert causes(diagnosed(LogisticRegression(), data(0), (X.assign(label=y), y), "roc_auc>=0.8")) == []
