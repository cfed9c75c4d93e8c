"""Inputs that have broken other evaluation tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from support import customers, encoded, shown, values

import reportgen
from reportgen import InputError, evaluate, evaluate_predictions

IS_POSITIVE = [True, True, False, False, False]
SCORE = [0.9, 0.4, 0.7, 0.6, 0.1]
F = {
    "accuracy": 0.4,
    "precision": 1 / 3,
    "recall": 0.5,
    "roc_auc": 2 / 3,
    "average_precision": 0.75,
    "log_loss": 0.649,
}


def spelled(positive, negative, flags=IS_POSITIVE):
    return [positive if flag else negative for flag in flags]


def assert_f(report):
    assert {name: values(report)[name] for name in F} == pytest.approx(F, abs=1e-3)


FLAGGED = [score >= 0.5 for score in SCORE]


@pytest.mark.parametrize("dtype", [object, "string", "category", "string[pyarrow]"])
@pytest.mark.parametrize("names", [("fraud", "ok"), ("sí", "no"), (True, False), (1, -1)])
def test_any_spelling_of_two_classes(names, dtype):
    dtype = dtype if isinstance(names[0], str) or dtype == "category" else None
    report = evaluate_predictions(
        pd.Series(spelled(*names), dtype=dtype), pd.Series(spelled(*names, FLAGGED), dtype=dtype), SCORE
    )
    assert_f(report)
    assert report.to_dict()["classes"] == [names[1], names[0]]
    assert report.to_dict()["curves"]["roc"][0]["y"][1] == 0.5


@pytest.mark.parametrize(
    "truth",
    [IS_POSITIVE, spelled("Sí", "No"), spelled("1", "0"), spelled(1.0, 0.0), ["Sí", "si ", "NO", "no", "No"]],
)
def test_truth_and_predictions_spelled_differently(truth):
    report = evaluate_predictions(truth, spelled(1, 0, FLAGGED), SCORE)
    assert_f(report)
    assert len(report.to_dict()["classes"]) == 2


def test_a_lone_score_is_placed_by_its_name_or_not_at_all():
    truth = spelled("fraud", "ok")
    assert_f(evaluate_predictions(truth, y_score=pd.Series(SCORE, name="prob_fraud")))
    assert_f(evaluate_predictions(truth, y_score=1 - pd.Series(SCORE, name="p_ok")))
    assert_f(evaluate_predictions(truth, spelled("fraud", "ok", FLAGGED), 1 - np.array(SCORE)))
    assert_f(evaluate_predictions(truth, y_score=SCORE, positive="fraud"))
    with pytest.raises(InputError, match="positive"):
        evaluate_predictions(truth, y_score=SCORE)


def test_a_backwards_score_is_not_turned_round():
    assert values(evaluate_predictions([0, 0, 1, 1], y_score=[0.9, 0.8, 0.2, 0.1]))["roc_auc"] == 0


def test_a_requirement_on_a_guessed_positive_class_is_refused():
    pets = ["cat", "dog"] * 5
    assert evaluate_predictions(pets, pets, require="accuracy>=0.5").to_dict()["positive"] == "dog"
    with pytest.raises(InputError, match="positive"):
        evaluate_predictions(pets, pets, require="recall>=0.5")


@pytest.mark.parametrize("names", [["dog", "cat"], ["prob_dog", "prob_cat"], ["P(dog)", "P(cat)"]])
def test_score_columns_are_matched_by_name(names):
    scores = pd.DataFrame([[0.8, 0.2], [0.3, 0.7]], columns=names)
    assert values(evaluate_predictions(["dog", "cat"], y_score=scores))["log_loss"] == pytest.approx(
        0.290, abs=1e-3
    )


def test_a_class_that_the_truth_lacks():
    report = evaluate_predictions(list("aabb"), list("acbb"))
    found = report.to_dict()
    assert np.shape(found["confusion"]) == (3, 3)
    assert (values(report)["accuracy"], values(report)["recall_macro"]) == (0.75, 0.75)
    assert found["per_class"][2]["recall"] == {"value": None, "reason": "class_absent"}


def test_a_class_that_is_never_predicted():
    report = evaluate_predictions(list("abcc"), list("abba"))
    assert values(report)["accuracy"] == 0.5
    assert report.to_dict()["per_class"][2]["precision"] == {"value": None, "reason": "never_predicted"}
    assert "never predicts “c”" in shown(report, "en")


@pytest.mark.parametrize(("label", "score"), [(1, 0.9), (0, 0.1), ("ok", 0.1)])
def test_one_class_alone(label, score):
    report = evaluate_predictions([label] * 200, [label] * 200, [score] * 200, require="accuracy>=0.5")
    assert report.to_dict()["metrics"]["roc_auc"] == {"value": None, "reason": "one_class"}
    assert not report.approved
    assert "una sola clase" in shown(report)


def test_a_decision_function_gives_a_roc_and_no_probabilities():
    from sklearn.metrics import roc_auc_score

    X, y, _ = customers()
    model = encoded(LinearSVC()).fit(X, y)
    report = evaluate(model, X, y, explain=False)
    assert values(report)["roc_auc"] == pytest.approx(
        roc_auc_score(y == "leaves", -model.decision_function(X))
    )
    assert report.to_dict()["metrics"]["log_loss"]["reason"] == "not_probabilities"
    assert "no calibration curve or log loss: the scores are not probabilities" in shown(report, "en")


def test_rows_are_never_misaligned():
    truth = pd.Series([0, 0, 1, 1])
    with pytest.raises(InputError, match="index"):
        evaluate_predictions(truth, pd.Series([1, 1, 0, 0], index=[3, 2, 1, 0]))
    with pytest.raises(InputError, match="index"):
        evaluate_predictions(truth.set_axis(list("abcd")), truth.set_axis(list("wxyz")))
    with pytest.raises(InputError, match="3 rows"):
        evaluate_predictions(truth, [0, 1, 1])
    assert (
        values(evaluate_predictions(truth.set_axis(list("abcd")), truth[::-1].set_axis(list("dcba"))))[
            "accuracy"
        ]
        == 1
    )
    assert values(evaluate_predictions(truth.set_axis([7, 2, 9, 4]), truth))["accuracy"] == 1


def test_columns_reach_the_model_by_name():
    from lightgbm import LGBMClassifier

    X, y, _ = customers()
    X = X[["age", "income"]].rename(columns={"income": "yearly income"})
    model = LGBMClassifier(n_estimators=10, verbose=-1).fit(X, y)
    shuffled = X[["yearly income", "age"]].assign(extra="never seen")
    assert values(evaluate(model, shuffled, y, explain=False)) == values(evaluate(model, X, y, explain=False))
    with pytest.raises(InputError, match="'age'"):
        evaluate(model, shuffled.drop(columns="age"), y)


def test_groups_and_keys_never_reach_the_model():
    X, y, _ = customers()
    seen = set()

    def model(frame):
        seen.update(frame.columns)
        return np.where(frame.age > 60, "leaves", "stays")

    evaluate(
        model,
        X.assign(key=range(600), w=1.0),
        y,
        groups=["city"],
        row_id="key",
        sample_weight="w",
        cluster="noise",
    )
    assert seen == {"age", "income"}


def test_a_missing_group_is_a_group():
    report = evaluate_predictions([0, 1] * 30, [0, 1, 1] * 20, groups=["a"] * 30 + ["b"] * 20 + [np.nan] * 10)
    found = [(group["value"], group["rows"]) for group in report.to_dict()["groups"][0]["groups"]]
    assert found == [("a", 30), ("b", 20), (None, 10)]
    assert "(missing)" in shown(report, "en")


def test_mape_leaves_out_a_zero_truth():
    report = evaluate_predictions([0, 100, 200], [1, 110, 180])
    assert (values(report)["mae"], values(report)["mape"]) == pytest.approx((31 / 3, 10))
    assert "1 row left out" in shown(report, "en")


class Echo(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def test_classes_come_from_predict():
    X, y = np.array(SCORE)[:, None], spelled(1, 0)
    report = evaluate(FixedThresholdClassifier(Echo(), threshold=0.3).fit(X, y), X, y)
    assert (values(report)["recall"], values(report)["accuracy"]) == (1, pytest.approx(0.6))
    assert "Umbral 0,3" in shown(report)


def test_probabilities_a_hair_over_one():
    assert values(evaluate_predictions([0, 1, 1], y_score=[0.1, 1.00001, 0.8]))["brier"] == pytest.approx(
        0.05 / 3
    )


def test_rows_with_no_truth_are_counted_on_page_one():
    report = evaluate_predictions(["a", None, "b", " ", "b"], list("aabba"))
    assert (report.to_dict()["rows"], report.errors().row.tolist()) == (3, [4, 0, 2])
    assert ("Test rows", "3 (and 2 rows left out for having no truth)") in report.context("en")["cover"][
        "facts"
    ]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [0, None]), {}, "missing in 1 of 2 rows"),
        (
            ([1.5, 2.5, 1e100], [1.0, 2.0, 3.0]),
            {"task": "regression"},
            r"beyond the limit of ±1e\+60 in 1 of 3 rows",
        ),
        (([0, 1], [0.2, 0.9]), {}, "y_score"),
        ((["cat", "dog"], [0, 1]), {}, "no class is in both"),
        (([], []), {}, "no rows"),
        (([0, 1],), {}, "y_pred, y_score or both"),
        (([0, 1], [0, 1]), {"require": "recal>=0.8"}, "Did you mean 'recall'"),
        (([0, 1], [0, 1]), {"require": "recall>=85"}, "write 0.85"),
        (([0, 1], [0, 1]), {"require": "recall<=0.8"}, "wrong way"),
        (([0.5, 1], [0, 1.5]), {"require": "mae<=20,000"}, "thousands or decimals"),
        ((["spam", "ham"], ["spam", "ham"]), {"require": "recall[spma]>=0.8"}, "Did you mean 'spam'"),
        (([0, 1], [0, 1]), {"requires": "recall>=0.8"}, "Did you mean 'require'"),
        (([0, 1], [0, 1], None, {"sex": [1, 2]}), {"groups": "sexo"}, "Did you mean 'sex'"),
        (([0, 1], [0, 1]), {"sample_weight": [1, -1]}, "negative"),
        (([0, 1], [0, 1]), {"threshold": 0.4}, "needs scores"),
        ((np.arange(50_000) + 0.5, np.arange(50_000) + 0.5), {"task": "multiclass"}, "limit is 2,000"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        evaluate_predictions(*arguments, **options)
    assert issubclass(reportgen.InputError, ValueError)
