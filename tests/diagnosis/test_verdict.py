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
    assert "in all, before changing the model" in shown(near, "en")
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


def off_by(bias, require, rows=400):
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(1000, 300, rows), rng.normal(0, 20, rows)
    return reportgen.evaluate_predictions(truth, truth + bias + noise - noise.mean(), require=require)


@pytest.mark.parametrize("require", ["bias<=10", "bias>=-10"])
@pytest.mark.parametrize(
    ("bias", "verdict"),
    [(-100, "redesign"), (100, "redesign"), (-9.5, "inconclusive"), (9.5, "inconclusive"), (-3, "approve")],
)
def test_a_bound_on_bias_holds_on_both_sides(require, bias, verdict):
    report = off_by(bias, require)
    assert report.verdict == verdict
    assert "Bias within ±10" in shown(report, "en")


def test_a_bias_whose_interval_spans_the_whole_bound_is_no_sure_miss():
    check = off_by(0.5, "bias<=0.1").to_dict()["decision"]["requirements"][0]
    assert check["estimate"]["low"] < -0.1 and check["status"] == "missed_within_interval"


def test_two_ends_give_an_uneven_range_and_one_open_end_is_refused():
    assert [off_by(bias, ["bias>=0", "bias<=50"]).approved for bias in (-20, 20, 70)] == [False, True, False]
    with pytest.raises(reportgen.InputError, match="both ends"):
        off_by(20, "bias>=0")


@pytest.mark.parametrize(("rows", "verdict"), [(4, "inconclusive"), (29, "inconclusive"), (30, "approve")])
def test_few_rows_approve_nothing(rows, verdict):
    report = off_by(0, "mae<=200", rows)
    assert report.verdict == counts(rows // 2, 0, 0, rows - rows // 2, "accuracy>=0.1").verdict == verdict
    assert ("fewer than 30 test rows" in conclusions(report, "en")) == (rows < 30)
    assert off_by(0, "mae<=0.1", rows).verdict == "redesign"


def test_rows_with_no_weight_do_not_count_towards_approval():
    truth = np.arange(100) * 1.5
    report = reportgen.evaluate_predictions(
        truth, truth + 0.1, sample_weight=1 * (truth < 15), require="mae<=1"
    )
    assert (report.verdict, report.to_dict()["decision"]["rows_needed"]) == ("inconclusive", 120)


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({"require": ["precision>=0.5", "recall>=0.5"]}, "precision"),
        ({"require": ["roc_auc>=0.5", "recall[1]>=0.5"]}, "recall"),
        ({"require": "precision>=0.5", "objective": "fraud"}, "recall"),
        ({"require": "precision>=0.5", "objective": "fraud", "headline": "MCC"}, "mcc"),
    ],
)
def test_the_headline_is_chosen_or_follows_the_requirements(options, metric):
    assert counts(8, 5, 2, 85, **options).to_dict()["headline"]["metric"] == metric


def test_the_headline_can_be_of_one_class():
    matrix = {"matrix": [[50, 2, 1], [30, 10, 0], [0, 4, 30]], "classes": ["a", "b", "c"]}
    headline = reportgen.evaluate_counts(**matrix, require="recall[b]>=0.8").context("en")["cover"][
        "headline"
    ]
    assert (headline["name"], headline["value"]) == ("Recall for “b”", "0.250")
    with pytest.raises(reportgen.InputError, match="Did you mean 'accuracy'"):
        reportgen.evaluate_counts(**matrix, headline="acuracy")
