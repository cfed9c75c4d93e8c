import numpy as np
import pytest
from support import conclusions, shown

import reportgen


def counts(tp, fp, fn, tn, require=None, **options):
    return reportgen.evaluate_counts(tp=tp, fp=fp, fn=fn, tn=tn, require=require, **options)


@pytest.mark.parametrize(
    ("cells", "require", "verdict"),
    [
        ((320, 48, 82, 1050), "recall>=0.7", "approve"),
        ((320, 48, 82, 1050), "recall>=0.78", "inconclusive"),
        ((320, 48, 82, 1050), "recall>=0.8", "redesign"),
        ((320, 48, 82, 1050), ["recall>=0.7", "precision>=0.95"], "redesign"),
        ((320, 48, 82, 1050), ["recall>=0.7", "roc_auc>=0.5"], "inconclusive"),
        ((320, 48, 82, 1050), None, "no_requirements"),
        ((17, 1, 3, 100), "recall>=0.85", "inconclusive"),
        ((17, 1, 3, 100), "recall>0.85", "redesign"),
        ((400, 1100, 0, 0), "recall>=0.85", "redesign"),
        ((399, 1097, 1, 3), "recall>=0.85", "inconclusive"),
        ((0, 0, 10, 990), None, "redesign"),
        ((10, 60, 90, 40), None, "redesign"),
        ((0, 0, 0, 500), "accuracy>=0.5", "inconclusive"),
    ],
)
def test_verdicts(cells, require, verdict):
    report = counts(*cells, require)
    assert (report.to_dict()["decision"]["verdict"], report.approved) == (verdict, verdict == "approve")


def test_the_rows_that_would_settle_it_do():
    needed = counts(90, 10, 10, 90, "recall>=0.87").to_dict()["decision"]["rows_needed"]
    times = -(-needed // 20)
    assert counts(9 * times, times, times, 9 * times, "recall>=0.87").approved
    times = int(0.85 * times)
    assert not counts(9 * times, times, times, 9 * times, "recall>=0.87").approved


def test_a_miss_within_the_interval_asks_for_rows_first():
    near, far = counts(320, 48, 82, 1050, "recall>=0.81"), counts(320, 48, 82, 1050, "recall>=0.95")
    assert "gather more test rows before any redesign" in shown(near, "en")
    assert "enlarge the test set" in conclusions(near, "en")
    assert "before any redesign, since" not in conclusions(far, "en")


def test_a_detector_that_finds_nothing_is_called_useless():
    report = counts(0, 0, 10, 990, classes=["ok", "fraude"])
    assert "inútil" in conclusions(report)
    assert "useless" in conclusions(report, "en")


def test_a_negative_r2_is_explained():
    truth = np.linspace(0, 1, 50)
    report = reportgen.evaluate_predictions(truth, truth[::-1])
    assert report.verdict == "redesign"
    assert "peor que predecir siempre la media" in conclusions(report)


@pytest.mark.parametrize(
    ("cells", "objective", "metric"),
    [
        ((40, 5, 10, 45), None, "accuracy"),
        ((8, 5, 2, 85), None, "f1_macro"),
        ((8, 5, 2, 85), "fraud", "recall"),
        ((8, 5, 2, 85), "spam", "precision"),
        ((8, 5, 2, 85), "recommendation", "f1"),
    ],
)
def test_the_headline_follows_objective_and_balance(cells, objective, metric):
    assert counts(*cells, objective=objective).to_dict()["headline"]["metric"] == metric


def test_a_signoff_is_printed_and_alters_nothing():
    report = counts(
        320,
        48,
        82,
        1050,
        "recall>=0.95",
        signoff={"by": "Ana Ruiz", "decision": "approve", "action": "vigilar"},
    )
    assert report.verdict == "redesign"
    assert "Responsable: Ana Ruiz" in shown(report)
