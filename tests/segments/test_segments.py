import numpy as np
import pandas as pd
import pytest
from support import customers, shown

import reportgen

X = customers(3000)[0].assign(
    day=pd.date_range("2024-01-01", periods=3000, freq="6h"),
    sensor=lambda frame: frame.noise.shift(1).mask(np.arange(3000) % 9 == 0),
    shop=np.random.default_rng(5).choice(list("ABCDEFGHIJKL"), 3000),
)


def with_errors(rate, features=X, seed=0, **options):
    rng = np.random.default_rng(seed)
    truth = rng.random(len(features)) < 0.4
    return reportgen.evaluate_predictions(
        truth, truth ^ (rng.random(len(features)) < rate), features=features, **options
    )


def rule(report):
    return [(c["column"], c["op"], c["value"]) for c in report.to_dict()["segments"][0]["conditions"]]


@pytest.mark.parametrize(
    ("weak", "expected"),
    [
        ((X.age > 60) & (X.city == "Lugo"), [("age", ">", 60), ("city", "==", "Lugo")]),
        (X.sensor.isna(), [("sensor", "missing", None)]),
        (X.day >= "2025-09-01", [("day", ">=", "2025-09-01")]),
        (X.shop.isin(["B", "F", "K"]), [("shop", "in", ["B", "F", "K"])]),
        (
            (X.age > 60) & (X.city == "Lugo") & (X.noise > 0),
            [("age", ">", 60), ("city", "==", "Lugo"), ("noise", ">", 0)],
        ),
    ],
)
def test_a_planted_slice_is_found_once(weak, expected):
    report = with_errors(np.where(weak, 0.6, 0.08))
    assert rule(report) == expected
    (segment,) = report.to_dict()["segments"]
    assert segment["rows"] == weak.sum()
    assert segment["error"]["low"] < 0.6 < segment["error"]["high"]
    assert segment["error_share"] == pytest.approx(
        report.errors().error[weak].sum() / report.errors().error.sum()
    )


@pytest.mark.slow
def test_random_errors_raise_few_alarms():
    reports = [with_errors(0.1, X[:1000], seed) for seed in range(40)]
    assert sum(bool(report.to_dict()["segments"]) for report in reports) <= 3
    assert "a tenth of them would usually be found at" in shown(reports[0], "en")


def test_copies_of_a_patient_are_not_evidence():
    patient = np.arange(2000) // 10
    alarms = {}
    for cluster in (None, patient):
        alarms[cluster is None] = 0
        for seed in range(12):
            truth, wrong = (np.random.default_rng(seed).random((2, 200)) < [[0.4], [0.15]])[:, patient]
            report = reportgen.evaluate_predictions(
                truth, truth ^ wrong, features=X.iloc[patient].reset_index(drop=True), cluster=cluster
            )
            alarms[cluster is None] += bool(report.to_dict()["segments"])
    assert alarms[True] >= 10
    assert alarms[False] <= 1


def test_regression_and_groups():
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 10, 3000)
    report = reportgen.evaluate_predictions(
        truth, truth + rng.normal(size=3000) * np.where(X.city == "León", 3, 1), groups=X.city
    )
    assert rule(report) == [("city", "==", "León")]
    (gap,) = report.to_dict()["groups"][0]["gaps"]
    assert gap["highest"] == "León"
    assert gap["difference"]["low"] < 2 * (2 / np.pi) ** 0.5 < gap["difference"]["high"]


def test_identifiers_and_restatements_are_no_segments():
    rng = np.random.default_rng(0)
    truth = rng.normal(100, 10, 1000)
    predicted = truth + rng.normal(size=1000) * np.linspace(1, 9, 1000)
    features = {
        "customer_id": np.arange(1000),
        "difference": truth - predicted,
        "size": abs(truth - predicted),
        "copy": truth * 1.21,
        "x": rng.random(1000),
    }
    found = reportgen.evaluate_predictions(truth, predicted, features=features).to_dict()
    assert (found["segments"], found["segment_search"]["left_out"]) == ([], ["difference", "size", "copy"])
    wrong = rng.random(1000) < 0.1
    found = reportgen.evaluate_predictions(
        truth > 100, (truth > 100) ^ wrong, features={"correct": ~wrong, "x": features["x"]}
    )
    assert found.to_dict()["segments"] == []


def test_prevalence_alone_can_explain_a_segment():
    rng = np.random.default_rng(0)
    truth = rng.random(3000) < np.where(X.city == "Lugo", 0.6, 0.1)
    wrong = rng.random(3000) < np.where(truth, 0.4, 0.02)
    segment = reportgen.evaluate_predictions(truth, truth ^ wrong, features=X).to_dict()["segments"][0]
    assert segment["explained_by_target"]
    assert (segment["level"], segment["rest_level"]) == pytest.approx((0.6, 0.1), abs=0.04)
    assert not with_errors(np.where(X.city == "Lugo", 0.4, 0.1)).to_dict()["segments"][0][
        "explained_by_target"
    ]


def test_what_missed_texts_share():
    rng = np.random.default_rng(0)
    truth, sly = rng.random((2, 600)) < [[0.5], [0.3]]
    words = ["uno", "dos", "tres", "sol", "mar", "pan", "luz", "sal"]
    texts = [" ".join(rng.choice(words, 6)) + (" vaya genio 🙄" if each else " el día") for each in sly]
    report = reportgen.evaluate_predictions(truth, truth & ~(sly & (rng.random(600) < 0.8)), features=texts)
    missed = report.to_dict()["error_profiles"][0]
    sure = [t["condition"] for t in missed["traits"] if t["among_errors"] == 1 and t["among_hits"] < 0.2]
    assert len(sure) == 2 and sure[1]["word"] in ("vaya", "genio", "vaya genio")


def test_group_gaps():
    from sklearn.metrics import recall_score

    rng = np.random.default_rng(0)
    truth = rng.random(3000) < 0.4
    predicted = truth & (rng.random(3000) < np.where(X.city == "Ávila", 0.6, 0.9))
    breakdown = reportgen.evaluate_predictions(truth, predicted, features=X, groups="city").to_dict()[
        "groups"
    ][0]
    for group in breakdown["groups"]:
        rows = X.city == group["value"]
        assert group["metrics"]["recall"]["value"] == pytest.approx(
            recall_score(truth[rows], predicted[rows])
        )
        assert group["metrics"]["selection_rate"]["value"] == pytest.approx(predicted[rows].mean())
    gaps = {gap["metric"]: gap for gap in breakdown["gaps"]}
    assert gaps["recall"]["lowest"] == "Ávila"
    assert gaps["false_positive_rate"]["difference"]["low"] < 0 < gaps["recall"]["difference"]["low"]
