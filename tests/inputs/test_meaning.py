"""What other tools' scores and labels mean. Each case has scikit-learn's value, or a refusal."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics as sk
from support import conclusions, shown, values

from reportgen import InputError, evaluate
from reportgen import evaluate_predictions as in_memory
from reportgen.engines import sampling

rng = np.random.default_rng(7)
ROWS = 800
Y = (rng.random(ROWS) < 0.3).astype(int)
P = expit(rng.normal(size=ROWS) + 2.4 * Y - 1.4)
SAID = (P >= 0.5).astype(int)
BINARY = {
    "roc_auc": sk.roc_auc_score(Y, P),
    "log_loss": sk.log_loss(Y, P),
    "recall": sk.recall_score(Y, SAID),
}
NO_YES = np.array(["No", "Yes"])

CODE = rng.choice(3, ROWS, p=[0.5, 0.3, 0.2])
LOGITS = rng.normal(size=(ROWS, 3)) + 2 * np.eye(3)[CODE]
CHANCES, BEST = softmax(LOGITS, axis=1), LOGITS.argmax(axis=1)
MULTICLASS = {
    "roc_auc": sk.roc_auc_score(CODE, CHANCES, multi_class="ovr"),
    "log_loss": sk.log_loss(CODE, CHANCES),
    "accuracy": sk.accuracy_score(CODE, BEST),
}
LEVELS = np.array(["low", "mid", "high"])


@pytest.fixture(params=["memory", "duckdb"])
def report_of(request, monkeypatch):
    """Of named columns, so that every case also runs on an engine."""
    monkeypatch.setattr(sampling, "EVEN_ROWS", 300)

    def run(truth, predicted=None, scores=None, features=None, **options):
        scores = scores if isinstance(scores, dict) else {} if scores is None else {"score": scores}
        said = {} if predicted is None else {"said": predicted}
        data = pd.DataFrame({"truth": truth, **said, **scores, **(features or {})})
        data = duckdb.connect().from_df(data) if request.param == "duckdb" else data
        report = in_memory("truth", list(said), list(scores), data=data, **options)
        assert ("scale" in report.to_dict()["provenance"]) == (request.param == "duckdb")
        return report

    return run


def assert_gives(report, expected):
    assert {name: values(report)[name] for name in expected} == pytest.approx(expected, abs=2e-4)


def columns(names, scores=CHANCES):
    return dict(zip(names, scores.T, strict=True))


@pytest.mark.parametrize("cut", [0.5, 0.3, 0.8])
@pytest.mark.parametrize("scale", [1, 100])
def test_the_confidence_of_the_predicted_class(report_of, cut, scale):
    said = (cut <= P).astype(int)
    report = report_of(NO_YES[Y], NO_YES[said], {"prediction_score": scale * np.where(said, P, 1 - P)})
    assert_gives(report, BINARY | {"recall": sk.recall_score(Y, said)})
    assert "confidence in the predicted class" in shown(report, "en")


def test_a_confidence_with_another_threshold_or_with_one_answer(report_of):
    report = report_of(Y, SAID, np.maximum(P, 1 - P), threshold=0.2)
    assert_gives(report, BINARY | {"recall": sk.recall_score(Y, P >= 0.2)})
    assert_gives(report_of(Y, 0 * Y, 1 - P / 3), {"roc_auc": BINARY["roc_auc"]})


def test_a_confidence_alone_is_refused_and_one_of_three_classes_is_left_out(report_of):
    with pytest.raises(InputError, match="Pass the predictions too"):
        report_of(Y, None, {"confidence": np.maximum(P, 1 - P)})
    report = report_of(CODE, BEST, CHANCES.max(axis=1))
    assert values(report)["accuracy"] == pytest.approx(MULTICLASS["accuracy"])
    assert report.to_dict()["metrics"]["roc_auc"] == {"value": None, "reason": "confidence_only"}
    assert "only that of the predicted class" in shown(report, "en")


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["No", "Yes"], ".pred_No"),
        (["No", "Yes"], "No"),
        (["negative", "positive"], "negative_prob"),
        ([0, 1], "negative_prob"),
        ([0, 1], "p0"),
        (["No", "Yes"], "P (Churn=No)"),
        ([0, 1], "target_0_PREDICTION"),
        ([0, 1], "xgb_proba_0"),
        ([-1, 1], "prob_-1"),
        ([False, True], "P(False)"),
        (["N", "Y"], "probN"),
        (["no fraude", "fraude"], "prob_no_fraude"),
        (["non-toxic", "toxic"], "non_toxic_score"),
        (["ham", "spam"], "prob_not_spam"),
        (["<=50K", ">50K"], "prob_<=50K"),
    ],
)
def test_a_lone_score_named_after_the_other_class(report_of, labels, name):
    report = report_of(np.array(labels)[Y], None, {name: 1 - P})
    assert_gives(report, BINARY)
    assert "going by the name" in shown(report, "en")


@pytest.mark.parametrize(
    "name", ["score", "y_prob", "model_0", "no_show", "0", "prob_no_show", "fold_0_pred"]
)
def test_other_names_say_nothing(name):
    assert_gives(in_memory(Y, y_score=pd.Series(P, name=name)), BINARY)


def test_the_predictions_show_the_class_of_a_lone_score(report_of):
    assert_gives(report_of(Y, SAID, 1 - P), BINARY)
    report = report_of(Y, SAID, P, positive=0)
    assert_gives(report, {"roc_auc": BINARY["roc_auc"], "recall": sk.recall_score(Y, SAID, pos_label=0)})
    assert "read as that of “1”, as the predictions show" in shown(report, "en")
    assert_gives(report_of(Y, None, {"prob_1": P}, positive=0), {"roc_auc": BINARY["roc_auc"]})


def test_the_truth_picks_no_direction_and_page_one_says_reversed(report_of):
    report = report_of(Y, None, 1 - P, require="roc_auc>=0.7")
    assert_gives(report, {"roc_auc": 1 - BINARY["roc_auc"]})
    assert "probably reversed" in report.context("en")["cover"]["verdict"]["text"]
    assert "check which class each score" in conclusions(report, "en") and "invertid" in conclusions(report)
    assert "classes are probably reversed" in shown(report_of(Y, 1 - SAID), "en")
    assert "probably reversed" in shown(report_of(LEVELS[CODE], None, columns(["V1", "V2", "V3"])), "en")
    assert "probably reversed" in shown(
        report_of(CODE, None, columns(["V1", "V2", "V3"], CHANCES[:, [0, 2, 1]])), "en"
    )
    assert "reversed" not in shown(report_of(Y, None, np.random.default_rng(0).random(ROWS)), "en")


@pytest.mark.parametrize(
    ("truth", "predicted", "scores", "message"),
    [
        (
            Y,
            SAID,
            {"prob_1": 1 - P},
            "'prob_1' should be that of 1, and the predictions contradict it: it averages",
        ),
        (Y, SAID, {"prob_0": P, "prob_1": 1 - P}, "contradict"),
        (Y, SAID, {"prob_1": np.maximum(P, 1 - P)}, "contradict"),
        (Y, SAID, {"score": P[::-1]}, "nothing to do with the predictions"),
        (CODE, BEST, columns(["p0", "p2", "p1"]), r"contradict it: .* 100% if they were 0, 1, 2"),
        (CODE, BEST, columns(["p0", "p1", "p2"], CHANCES[::-1]), "nothing to do with the predictions"),
        (CODE, None, columns(LEVELS), "nothing says which"),
        (LEVELS[CODE], None, columns(["low", "medium", "high"]), "Name each column after one class"),
    ],
)
def test_a_contradiction_is_refused(report_of, truth, predicted, scores, message):
    with pytest.raises(InputError, match=message):
        report_of(truth, predicted, scores)


def test_predictions_from_other_thresholds_are_no_contradiction(report_of):
    assert_gives(report_of(Y, 1 * (P > 0.05), {"p0": 1 - P, "p1": P}), {"roc_auc": BINARY["roc_auc"]})
    tilted = (CHANCES * [1, 6, 20]).argmax(axis=1)
    assert_gives(report_of(CODE, tilted, columns(["V1", "V2", "V3"])), {"roc_auc": MULTICLASS["roc_auc"]})


@given(st.permutations(range(5)), st.integers(0, 99))
def test_unnamed_columns_in_any_order(order, seed):
    rng = np.random.default_rng(seed)
    truth = np.resize(np.arange(5), 150)
    scores, names = softmax(rng.normal(size=(150, 5)) + 2 * np.eye(5)[truth], axis=1), np.array(list("edcba"))
    report = in_memory(names[truth], names[scores.argmax(axis=1)], scores[:, order])
    assert values(report)["log_loss"] == pytest.approx(sk.log_loss(truth, scores))


def test_columns_in_another_order(report_of):
    report = report_of(LEVELS[CODE], LEVELS[BEST], columns(["0", "1", "2"]))
    assert_gives(report, MULTICLASS)
    assert "as those of “low”, “mid” and “high”, as the predictions show" in shown(report, "en")
    assert_gives(report_of(LEVELS[CODE], None, columns([f".pred_{name}" for name in LEVELS])), MULTICLASS)
    assert_gives(report_of(LEVELS[CODE], None, columns(["V1", "V2", "V3"]), class_names=LEVELS), MULTICLASS)
    assert_gives(report_of(Y, SAID, {"V1": P, "V2": 1 - P}), BINARY)


def test_a_predict_proba_frame_named_by_class(report_of):
    class Predictor:
        def predict_proba(self, X):
            return pd.DataFrame(softmax(X.to_numpy(), axis=1), columns=LEVELS)

    data = pd.DataFrame(LOGITS, columns=list("abc")).assign(y=LEVELS[CODE])
    for rows in (data, duckdb.connect().from_df(data)):
        assert_gives(evaluate(Predictor(), rows, "y"), MULTICLASS)


def test_named_columns_beside_a_truth_of_codes(report_of):
    report = report_of(
        CODE, None, columns([f"prediction_{name}" for name in ("setosa", "versicolor", "virginica")])
    )
    assert_gives(report, MULTICLASS)
    assert report.to_dict()["class_names"] == ["setosa", "versicolor", "virginica"]
    assert report_of(CODE, BEST, columns(LEVELS)).to_dict()["class_names"] == list(LEVELS)
    backwards = columns([f"prob_{name}" for name in LEVELS[::-1]], CHANCES[:, ::-1])
    assert_gives(report_of(CODE, None, backwards, class_names=LEVELS), MULTICLASS)


@pytest.mark.parametrize(
    "cell", [list, lambda row: f"[{row[0]},{row[1]}]", lambda row: f"[{row[0]} {row[1]}]"]
)
def test_a_vector_of_scores_in_each_cell(report_of, cell):
    assert_gives(report_of(Y, SAID, [cell(row) for row in np.column_stack([1 - P, P])]), BINARY)


def test_mllib_vectors():
    class DenseVector:
        def __init__(self, row):
            self.toArray = lambda: row

    stored = [{"type": 0, "size": 3, "indices": [2, 1, 0], "values": row[::-1]} for row in CHANCES[:9]]
    stored += [{"type": 1, "size": None, "indices": None, "values": row} for row in CHANCES[9:]]
    for cells in ([DenseVector(row) for row in CHANCES], pd.Series(stored)):
        assert_gives(in_memory(CODE, y_score=cells), MULTICLASS)
    with pytest.raises(InputError, match="as many numbers as the first"):
        in_memory([0, 1], y_score=["[0.5,0.5]", "[1]"])


def test_logits(report_of):
    margin = np.log(P / (1 - P))
    assert_gives(report_of(Y, None, {"V1": 0 * margin, "V2": margin}), BINARY)
    assert values(report_of(Y, None, {"V1": -margin, "V2": margin}))["log_loss"] is None
    assert_gives(report_of(CODE, None, columns(["logit_0", "logit_1", "logit_2"], LOGITS)), MULTICLASS)
    assert_gives(report_of(CODE, None, columns(["V1", "V2", "V3"], log_softmax(LOGITS, axis=1))), MULTICLASS)
    # These could as well be margins of each class against the rest.
    assert values(report_of(CODE, None, columns(["V1", "V2", "V3"], LOGITS)))["log_loss"] is None


IGNORED = np.arange(ROWS) % 9 == 0


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        (Y, SAID + 1, "holds 0, 1 and the predictions 1, 2"),
        (CODE + 1, BEST, "holds 1, 2, 3 and the predictions 0, 1, 2"),
        (np.arange(ROWS) % 10, np.arange(ROWS) % 10 + 1, "different starts"),
        (
            np.where(IGNORED, -100, Y),
            SAID,
            "holds -100, 0, 1 and the predictions 0, 1: -100 looks like a mark",
        ),
        (np.where(IGNORED, -1, Y), SAID, "-1 looks like a mark"),
        (np.where(IGNORED, -1, CODE), BEST, "-1 looks like a mark"),
        (LEVELS[CODE], np.array(["low", "medium", "high"])[BEST], "'mid' and 'medium' look like one class"),
        (np.array(["ham", "spam"])[Y], np.array(["not spam", "spam"])[SAID], "'ham' and 'not spam'"),
        (LEVELS[CODE], BEST, "no class is in both"),
    ],
)
def test_label_sets_that_barely_meet(report_of, truth, predicted, message):
    with pytest.raises(InputError, match=message):
        report_of(truth, predicted)


def test_classes_that_one_side_lacks_are_no_mismatch(report_of):
    assert_gives(report_of(CODE, np.maximum(BEST, 1)), {"accuracy": np.mean(np.maximum(BEST, 1) == CODE)})
    assert report_of(Y, SAID + 1, class_names=["a", "b", "c"]).to_dict()["classes"] == [0, 1, 2]
    with pytest.raises(InputError, match="-100"):
        report_of(np.where(IGNORED, -100, Y), None, P)


@pytest.mark.parametrize(
    ("affirmative", "negation"),
    [
        ("fraude", "no fraude"),
        ("Y", "N"),
        ("S", "N"),
        ("T", "F"),
        ("pos", "neg"),
        ("toxic", "non-toxic"),
        ("toxic", "nontoxic"),
        ("Churn", "NoChurn"),
        ("hateful", "not_hateful"),
        ("con diabetes", "sin diabetes"),
        ("survived", "did not survive"),
        ("fraude", "no"),
        ("tested_positive", "tested_negative"),
    ],
)
def test_a_rare_negation_is_not_the_positive_class(affirmative, negation):
    names = np.array([affirmative, negation])
    report = in_memory(names[Y], names[SAID], require="recall>=0.1")
    assert report.to_dict()["positive"] == affirmative
    assert values(report)["recall"] == sk.recall_score(Y, SAID, pos_label=0)


@pytest.mark.parametrize(
    "names", [["M", "F"], ["normal", "notable"], ["al día", "no pagó"], ["safe", "unsafe"]]
)
def test_other_names_go_by_rarity(names):
    assert in_memory(np.array(names)[Y], np.array(names)[SAID]).to_dict()["positive"] == names[1]


def test_codes_that_one_column_tells_apart(report_of, tmp_path):
    truth, predicted = np.resize(["1.1", "1.10", "1.2"], 600), np.resize(["1.1", "1.1", "1.2"], 600)
    pd.DataFrame({"y": truth, "p": predicted}).to_csv(tmp_path / "t.csv", index=False)
    for report in (report_of(truth, predicted), in_memory("y", "p", data=tmp_path / "t.csv")):
        assert report.to_dict()["classes"] == ["1.1", "1.10", "1.2"]
        assert values(report)["accuracy"] == pytest.approx(2 / 3)
    assert values(in_memory("y", "p", data=tmp_path / "t.csv", task="regression"))["mae"] == 0
    assert in_memory(["1", "1.0", "2", "2.0"], ["1", "1", "2", "2"]).to_dict()["classes"] == ["1", "2"]


def test_one_hot_labels():
    assert_gives(in_memory(np.eye(3)[CODE], np.eye(3, dtype=bool)[BEST], CHANCES), MULTICLASS)
    report = in_memory(
        pd.DataFrame(np.eye(3)[CODE], columns=[f"is_{name}" for name in LEVELS]), y_score=CHANCES
    )
    assert_gives(report, MULTICLASS)
    assert set(report.to_dict()["classes"]) == set(LEVELS)
    pair = LOGITS, np.eye(3)[CODE]
    assert_gives(
        evaluate(lambda X: softmax(X, axis=1), *pair, train=pair, require="accuracy>=0.99"), MULTICLASS
    )
    with pytest.raises(InputError, match="several labels per row"):
        in_memory(LOGITS > 0, y_score=CHANCES)


def test_tensors():
    torch = pytest.importorskip("torch", reason="the deep extra is not installed")
    for scores in (torch.tensor(CHANCES, requires_grad=True), torch.tensor(CHANCES).bfloat16()):
        expected = sk.accuracy_score(CODE, scores.detach().float().argmax(1))
        assert values(in_memory(torch.tensor(CODE), y_score=scores))["accuracy"] == pytest.approx(expected)
        assert values(in_memory(list(torch.tensor(CODE)), y_score=list(scores)))["accuracy"] == pytest.approx(
            expected
        )


def test_numpy_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    rounded = P.astype(bfloat16)
    assert_gives(in_memory(Y, y_score=rounded), {"roc_auc": sk.roc_auc_score(Y, rounded.astype(float))})


@pytest.mark.parametrize("names", [LEVELS, pd.Index(LEVELS), pd.Series(LEVELS), dict(enumerate(LEVELS))])
def test_class_names_join_codes_and_names(names):
    from sklearn.linear_model import LogisticRegression

    assert in_memory(CODE, BEST, class_names=names).to_dict()["class_names"] == list(LEVELS)
    assert_gives(in_memory(CODE, LEVELS[BEST], CHANCES, class_names=names), MULTICLASS)
    model = LogisticRegression().fit(LOGITS, CODE)
    report = evaluate(
        model, LOGITS, LEVELS[CODE], class_names=names, train=(LOGITS, CODE), require="recall[high]>=0.99"
    )
    assert_gives(report, {"log_loss": sk.log_loss(CODE, model.predict_proba(LOGITS))})
    found = report.to_dict()
    assert found["class_names"] == found["classes"] == sorted(LEVELS)
    recall = sk.recall_score(CODE, model.predict(LOGITS), average=None)[2]
    assert found["decision"]["requirements"][0]["estimate"]["value"] == pytest.approx(recall)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_no_weight_on_any_error(report_of, task):
    truth = {"binary": Y, "multiclass": CODE, "regression": 100 * P}[task]
    zone = np.random.default_rng(1).choice(["north", "south", "east"], ROWS)
    wrong = (zone == "east") & (np.arange(ROWS) % 2 == 0)
    predicted = np.where(wrong, 1 - np.minimum(truth, 1), truth)
    features = {"zone": zone, "x": LOGITS[:, 0], "w": 1.0 * ~wrong}
    report = report_of(truth, predicted, None, features, sample_weight="w", groups="zone")
    assert_gives(report, {"mae": 0} if task == "regression" else {"accuracy": 1})
    assert not report.to_dict()["segments"] and shown(report)


def test_an_order_of_their_own():
    def ordered(codes):
        return pd.Categorical.from_codes(codes, LEVELS, ordered=True)

    ages = np.random.default_rng(0).integers(1, 130, ROWS)
    bands = ["<5", "5-17", "18-64", "65-99", "100+"]
    groups = {
        "level": ordered(2 - CODE),
        "cut": pd.cut(ages, [0, 5, 18, 100, 200]),
        "typed": np.array(bands)[np.digitize(ages, [5, 18, 65, 100])],
        "age": ages,
    }
    found = in_memory(ordered(CODE), ordered(BEST), CHANCES[:, [2, 0, 1]], groups=groups).to_dict()
    assert found["classes"] == list(LEVELS) and found["confusion"] == sk.confusion_matrix(CODE, BEST).tolist()
    assert found["metrics"]["log_loss"]["value"] == pytest.approx(MULTICLASS["log_loss"])
    level, cut, typed, age = ([group["value"] for group in each["groups"]] for each in found["groups"])
    assert (level, cut, typed) == (list(LEVELS), ["(0, 5]", "(5, 18]", "(18, 100]", "(100, 200]"], bands)
    starts = [float(name.split()[0]) for name in age]
    assert len(starts) == 5 and starts == sorted(starts)


@pytest.mark.parametrize("mean", [0.5, 2, 8, 30])
@pytest.mark.parametrize("miss", ["near", "zero"])
def test_demand_is_never_taken_for_classes(report_of, mean, miss):
    rng = np.random.default_rng(0)
    demand = rng.poisson(mean, 3000) * (rng.random(3000) < 0.3)
    wrong = np.maximum(demand + rng.choice([-1, 1], 3000), 0) if miss == "near" else 0
    try:
        report = report_of(demand, np.where(rng.random(3000) < 0.15, wrong, demand))
    except InputError as error:
        assert 'task="regression"' in str(error) and (miss == "zero" or mean < 2)
    else:
        assert report.to_dict()["task"] == "regression"


def test_classes_with_a_common_zero_stay_classes(report_of):
    rng = np.random.default_rng(0)
    truth = rng.choice(10, 3000, p=[0.55] + [0.05] * 9)
    report = report_of(truth, np.where(rng.random(3000) < 0.2, rng.integers(10, size=3000), truth))
    assert report.to_dict()["task"] == "multiclass"


@pytest.mark.parametrize(
    ("used", "others"),
    [
        (
            (Y, SAID),
            {"s": P, "confidence": np.maximum(P, 1 - P), "pred_old": 1 * (P + LOGITS[:, 0] / 20 > 0.5)},
        ),
        (
            (Y, None, P),
            {"at_60": 1 * (P > 0.6), "band": np.array(["low", "mid", "high"])[np.digitize(P, [0.3, 0.7])]},
        ),
        ((CODE, BEST), columns(["prob_0", "prob_1", "prob_2"])),
        ((100 * P, 100 * P + LOGITS[:, 0]), {"yhat_upper": 100 * P + 30 * rng.random(ROWS)}),
    ],
)
def test_the_models_other_outputs_are_no_segment(report_of, used, others):
    features = {"x": LOGITS[::-1, 1], "credit_score": P + LOGITS[::-1, 2] / 3, **others}
    found = report_of(*used, features=features).to_dict()
    assert found["segment_search"]["left_out"] == list(others)


@pytest.mark.parametrize(("name", "shuffled"), [("modelo", True), ("wflow_id", False)])
def test_stacked_models_are_named_on_page_one(report_of, name, shuffled):
    rows = np.random.default_rng(0).permutation(2 * ROWS) if shuffled else np.arange(2 * ROWS)
    truth, score, model = np.tile(Y, 2)[rows], np.append(P, P**2)[rows], np.repeat(["lr", "rf"], ROWS)[rows]
    report = report_of(truth, None, score, {name: model}, require="roc_auc>=0.6")
    assert f"“{name}” seems to stack" in report.context("en")["cover"]["verdict"]["text"]
    assert "versioning" not in report.context("en")["cover"]["verdict"]["text"] + conclusions(report, "en")


def test_folds_and_even_categories_are_no_stack(report_of):
    truth = np.resize([0, 0, 1], 900)
    features = {
        "fold": np.repeat(list("abc"), 300),
        "model": np.random.default_rng(0).choice(["Golf", "Polo"], 900, p=[0.8, 0.2]),
    }
    assert "stacked_by" not in report_of(truth, np.roll(truth, 3), None, features).to_dict()


def test_a_score_that_stays_above_a_half_is_no_confidence(report_of):
    score, overridden = 0.5 + P / 2, np.where(np.arange(ROWS) < 3, 1 - SAID, SAID)
    assert_gives(report_of(Y, overridden, score), {"roc_auc": BINARY["roc_auc"]})
    by_group = 1 * (np.where(np.arange(ROWS) % 2, 0.3, 0.7) < P)
    assert_gives(report_of(Y, by_group, {"p_1": score}), {"roc_auc": BINARY["roc_auc"]})
    with pytest.raises(InputError, match="or the confidence"):
        report_of(Y, by_group, score)


def test_a_threshold_on_the_other_classs_points_is_refused(report_of):
    assert "Its sign is changed" in shown(report_of(Y, SAID, 850 - 500 * P), "en")
    with pytest.raises(InputError, match="Negate both"):
        report_of(Y, SAID, 850 - 500 * P, threshold=600)


def test_two_named_columns_beside_codes_need_the_predictions(report_of):
    scores = {"p_churn": P, "p_no_churn": 1 - P}
    with pytest.raises(InputError, match="nothing says which"):
        report_of(Y, None, scores)
    assert report_of(Y, SAID, scores).to_dict()["class_names"] == ["no_churn", "churn"]


def test_one_bad_cell_does_not_make_a_regression_classes():
    truth = (100 * P).astype(str)
    truth[700] = "<0.5"
    with pytest.raises(InputError, match=r"row 700 holds '<0.5'"):
        in_memory(truth, 100 * P + 1)
