"""Models whose outputs or columns are easy to get wrong, beyond what the contract covers."""

import numpy as np
import pandas as pd
import pytest
import zoo
from scipy.special import softmax
from sklearn import metrics as sk
from support import shown, values
from zoo import AMOUNT, ANSWER, COUNT, FLAG, GRADE, NUMBERS, ODD, SPREAD, WORDS

from reportgen import InputError, evaluate


@pytest.mark.parametrize(
    ("names", "options", "anomaly"),
    [
        ([1, -1], {}, -1),
        ([1, -1], {"positive": 1}, -1),
        ([-1, 1], {"positive": 1}, 1),
        ([0, 1], {"positive": 0}, 1),
        ([1, 0], {"positive": 0}, 0),
        (["normal", "attack"], {}, "attack"),
    ],
)
def test_which_class_is_the_anomaly(names, options, anomaly):
    case = zoo.CASES["outliers-IsolationForest"]()
    report = evaluate(case.model, SPREAD, np.array(names)[ODD], **options)
    assert values(report)["roc_auc"] == pytest.approx(sk.roc_auc_score(ODD, case.scores))
    assert values(report)["accuracy"] == np.mean(case.labels == ODD)
    assert f"its anomalies are taken to be “{anomaly}”" in shown(report, "en")


def test_pair_scores_give_no_auc_and_say_why():
    case = zoo.CASES["scikit-stack_of_pairs"]()
    report = evaluate(case.model, case.X, case.y)
    assert report.to_dict()["metrics"]["roc_auc"] == {"value": None, "reason": "pairwise"}
    assert "puntúa pares de clases" in shown(report)


def test_a_booster_and_a_truth_of_names():
    case = zoo.CASES["lightgbm-binary"]()
    auc = pytest.approx(sk.roc_auc_score(FLAG, case.chances))

    def found(names, **options):
        return values(evaluate(case.model, case.X, np.array(names)[FLAG], explain=False, **options))[
            "roc_auc"
        ]

    assert found(["ham", "spam"]) == auc and found(["N", "Y"]) == auc and found([0, 1], positive=0) == auc
    assert found(["ok", "bad"], positive="bad") == auc
    assert found(["ok", "bad"], class_names=["ok", "bad"], positive="ok") == auc
    # An encoder would have made "no fraude" class 1, and a person "fraude".
    with pytest.raises(InputError, match="positive="):
        found(["no fraude", "fraude"])


def test_grades_for_a_ranker_are_refused():
    case = zoo.CASES["xgboost-rank:ndcg"]()
    with pytest.raises(InputError, match="Ranking metrics are not supported"):
        evaluate(case.model, case.X, GRADE)


def test_a_function_that_gives_margins_or_two_logits():
    margin = 3 * NUMBERS.a.to_numpy()
    report = evaluate(lambda X: 3 * X.a, NUMBERS, FLAG)
    assert (values(report)["roc_auc"], values(report)["accuracy"]) == (
        pytest.approx(sk.roc_auc_score(FLAG, margin)),
        None,
    )
    report = evaluate(lambda X: np.column_stack([X.c, 3 * X.a]), NUMBERS, FLAG)
    expected = sk.log_loss(FLAG, softmax(np.column_stack([NUMBERS.c, margin]), axis=1))
    assert values(report)["log_loss"] == pytest.approx(expected)


def test_statsmodels_arrays_and_what_it_cannot_do():
    import statsmodels.api as sm

    design = sm.add_constant(NUMBERS)
    for fitted_on in (design, design.to_numpy()):
        model = sm.OLS(AMOUNT, fitted_on).fit()
        for X in (design, NUMBERS, design.to_numpy(), NUMBERS.to_numpy()):
            rmse = values(evaluate(model, X, AMOUNT, explain=False))["rmse"]
            assert rmse == pytest.approx(sk.root_mean_squared_error(AMOUNT, model.predict(fitted_on)))
    with pytest.raises(InputError, match="exposure"):
        evaluate(sm.Poisson(COUNT, design, exposure=1 + NUMBERS.c).fit(disp=0), NUMBERS, COUNT)
    with pytest.raises(InputError, match="fit"):
        evaluate(sm.OLS(AMOUNT, design), NUMBERS, AMOUNT)


@pytest.mark.parametrize(
    ("trained", "saved"),
    [
        (["13/01/2024", "14/02/2024"],) * 2,
        (["TRUE", "FALSE"],) * 2,
        (["5%", "10%"],) * 2,
        (["007", "7"],) * 2,
        ([True, False], ["TRUE", "FALSE"]),
        ([1, 2], ["1.0", "2.0"]),
        (["Private", "nan"], [" PRIVATE", ""]),
    ],
)
def test_catboost_gets_cells_as_in_training(tmp_path, trained, saved):
    from catboost import CatBoostClassifier

    rows = NUMBERS[["c"]].assign(batch=[trained[flag] for flag in FLAG])
    model = CatBoostClassifier(10, cat_features=["batch"], verbose=0, allow_writing_files=False).fit(
        rows, FLAG
    )
    rows.assign(batch=np.array(saved)[FLAG], y=FLAG).to_csv(tmp_path / "t.csv", index=False)
    expected = sk.log_loss(FLAG, model.predict_proba(rows))
    assert values(evaluate(model, tmp_path / "t.csv", "y", explain=False))["log_loss"] == pytest.approx(
        expected
    )


def test_lightgbm_tells_ordered_numbers_from_plain_ones(tmp_path):
    import lightgbm

    rows = pd.DataFrame(
        {
            "visits": GRADE[::-1] + 1,
            "stars": pd.Categorical(GRADE + 1, [3, 2, 1], ordered=True),
            "code": COUNT % 3,
        }
    )
    data = lightgbm.Dataset(rows, AMOUNT, categorical_feature=["code"])
    model = lightgbm.train({"verbose": -1}, data, 10)
    (tmp_path / "m.txt").write_bytes(model.model_to_string().replace("\n", "\r\n").encode())
    rows.assign(y=AMOUNT).to_csv(tmp_path / "t.csv", index=False)
    report = evaluate(tmp_path / "m.txt", tmp_path / "t.csv", "y", explain=False)
    assert values(report)["rmse"] == pytest.approx(sk.root_mean_squared_error(AMOUNT, model.predict(rows)))


@pytest.mark.parametrize("name", ["lightgbm-binary", "xgboost-binary:logistic"])
def test_a_booster_takes_plain_words_for_its_categories(name):
    case = zoo.CASES[name]()
    report = evaluate(case.model, WORDS, ANSWER, explain=False)
    assert values(report)["log_loss"] == pytest.approx(case.expected()["log_loss"])


def test_a_model_whose_scores_contradict_its_classes():
    class Backwards:
        classes_ = np.array(["Yes", "No"])

        def predict(self, X):
            return np.where(X.c > 0.5, "Yes", "No")

        def predict_proba(self, X):
            return np.column_stack([1 - X.c, X.c])

    with pytest.raises(InputError, match="contradict"):
        evaluate(Backwards(), NUMBERS, ANSWER)


@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbm_gives_no_levels_to_a_number_before_a_category(tmp_path, ordered):
    from lightgbm import LGBMRegressor

    rows = pd.DataFrame(
        {"flag": FLAG[::-1], "baths": GRADE[::-1], "grade": pd.Categorical(GRADE + 1, ordered=ordered)}
    )
    rows["member"] = pd.array(np.where(ODD, None, ANSWER == "Yes"), "boolean")
    model = LGBMRegressor(n_estimators=10, verbose=-1).fit(rows, AMOUNT)
    rows.assign(y=AMOUNT).to_csv(tmp_path / "t.csv", index=False)
    expected = pytest.approx(sk.root_mean_squared_error(AMOUNT, model.predict(rows)))
    for data in ((rows, AMOUNT), (tmp_path / "t.csv", "y")):
        assert values(evaluate(model, *data, explain=False))["rmse"] == expected


@pytest.mark.parametrize("family", ["NegativeBinomial", "ZeroInflatedPoisson"])
def test_statsmodels_parameters_that_are_no_columns(family):
    import statsmodels.api as sm

    for design in (sm.add_constant(NUMBERS), sm.add_constant(NUMBERS.to_numpy())):
        model = getattr(sm, family)(COUNT, design).fit(disp=0)
        expected = pytest.approx(sk.root_mean_squared_error(COUNT, model.predict(design)))
        for X in (design, NUMBERS):
            assert values(evaluate(model, X, COUNT, explain=False))["rmse"] == expected


def test_weights_do_not_make_squared_error_an_objective_of_ones_own():
    from xgboost import XGBRegressor

    model = XGBRegressor(n_estimators=30).fit(NUMBERS, FLAG, sample_weight=0.5 + NUMBERS.c)
    assert evaluate(model.get_booster(), NUMBERS, FLAG, explain=False).to_dict()["task"] == "regression"


@pytest.mark.parametrize("name", ["probability", "confidence"])
def test_a_table_of_label_and_score(name):
    def model(X):
        return pd.DataFrame(
            {name: np.maximum(X.c, 1 - X.c) if name == "confidence" else X.c, "label": 1 * (X.c > 0.5)}
        )

    assert values(evaluate(model, NUMBERS, FLAG))["roc_auc"] == pytest.approx(
        sk.roc_auc_score(FLAG, NUMBERS.c), abs=1e-3
    )


def test_a_model_that_is_not_fitted():
    from catboost import CatBoostRegressor
    from xgboost import XGBClassifier

    for model in (XGBClassifier(), CatBoostRegressor()):
        with pytest.raises(InputError, match="fitted"):
            evaluate(model, NUMBERS, FLAG)


def test_anomalies_that_are_most_of_the_test_set():
    case, rows = zoo.CASES["outliers-IsolationForest"](), (ODD == 1) | (np.arange(len(ODD)) < 15)
    report = evaluate(case.model, SPREAD[rows], np.where(ODD, "DDoS", "BENIGN")[rows], explain=False)
    assert values(report)["roc_auc"] == pytest.approx(sk.roc_auc_score(ODD[rows], case.scores[rows]))
