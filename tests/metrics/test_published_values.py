import numpy as np
import pandas as pd
import pytest
from support import real, shown, values

import reportgen


def test_counts():
    report = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050)
    found = values(report)
    assert [round(found[name], 4) for name in ("accuracy", "precision", "recall", "f1")] == [
        0.9133,
        0.8696,
        0.7960,
        0.8312,
    ]
    assert report.to_dict()["metrics"]["roc_auc"] == {"value": None, "reason": "no_scores"}
    assert report.to_dict()["confusion"] == [[1050, 48], [82, 320]]
    assert "scores or probabilities are needed" in shown(report, "en")


def test_counts_equal_the_rows_that_they_count():
    rows = reportgen.evaluate_predictions(
        np.repeat([0, 0, 1, 1], [50, 7, 9, 30]), np.repeat([0, 1, 0, 1], [50, 7, 9, 30])
    )
    assert (
        reportgen.evaluate_counts(tp=30, fp=7, fn=9, tn=50).to_dict()["metrics"] == rows.to_dict()["metrics"]
    )


def test_a_matrix_keeps_its_meaning_when_the_positive_class_comes_first():
    report = reportgen.evaluate_counts(matrix=[[30, 9], [7, 150]], classes=["fraud", "ok"]).to_dict()
    assert (report["positive"], report["confusion"]) == ("fraud", [[150, 7], [9, 30]])


@pytest.mark.parametrize(("marker", "auc"), [("wfns", 0.823679), ("s100b", 0.731369), ("ndka", 0.611958)])
def test_asah_areas(marker, auc):
    data = pd.read_csv(real("predictions/aSAH.csv"))
    metrics = reportgen.evaluate_predictions(data.outcome, y_score=data[marker], positive="Poor").to_dict()[
        "metrics"
    ]
    assert metrics["roc_auc"]["value"] == pytest.approx(auc, abs=1e-6)
    assert metrics["recall"] == {"value": None, "reason": "no_threshold"}
    if marker == "ndka":
        assert (metrics["roc_auc"]["low"], metrics["roc_auc"]["high"]) == pytest.approx(
            (0.501245, 0.722671), abs=1e-6
        )


def test_sms():
    data = pd.read_csv(real("predictions/sms_results.csv"))
    report = reportgen.evaluate_predictions(data.actual_type, data.predict_type, data.prob_spam)
    assert report.to_dict()["confusion"] == [[1203, 4], [31, 152]]
    assert (values(report)["kappa"], values(report)["roc_auc"]) == pytest.approx((0.8825, 0.9836), abs=1e-4)
    knn = pd.read_csv(real("predictions/sms_results_knn.csv"))
    assert values(reportgen.evaluate_predictions(data.actual_type, y_score=knn.p_spam))[
        "roc_auc"
    ] == pytest.approx(0.8942, abs=1e-4)


@pytest.mark.parametrize(("name", "accuracy"), [("cifar10", 0.9294), ("imdb", 0.89576)])
def test_saved_probabilities(name, accuracy):
    truth, scores = (
        np.load(real(f"predictions/{name}_test_set_{part}.npy")) for part in ("original_labels", "pyx")
    )
    found = values(reportgen.evaluate_predictions(truth, y_score=scores))
    assert found["accuracy"] == pytest.approx(accuracy, abs=1e-9)
    assert found["log_loss"] > 0


@pytest.mark.parametrize(
    ("file", "flags", "expected"),
    [
        ("perspective_es_protests", ["--target", "coder_1", "--score", "TOXICITY"], {"roc_auc": 0.966702}),
        (
            "es_regresion_resultados_predicciones",
            ["--target", "Real", "--prediction", "Predicción"],
            {"mae": 2573.186, "r2": 0.876604},
        ),
        (
            "es_multiclase_resultados_predicciones",
            ["--target", "Etiqueta Real", "--prediction", "Predicción"],
            {"accuracy": 0.99025},
        ),
    ],
)
def test_files_as_their_authors_saved_them(cli, file, flags, expected):
    assert cli("evaluate", real(f"predictions/{file}.csv"), *flags, "-o", "r.json")[0] == 0
    report = reportgen.load("r.json")
    assert {name: values(report)[name] for name in expected} == pytest.approx(expected, rel=1e-6)
    assert "Diferencia" not in [
        c["column"] for segment in report.to_dict()["segments"] for c in segment["conditions"]
    ]
