import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import customers, real, text_of

import reportgen
from reportgen import compare, evaluate_predictions

X = customers(2000)[0]
TRUTH = np.random.default_rng(0).random(2000) < 0.5


def version(error_rate, seed, **options):
    return evaluate_predictions(
        TRUTH, TRUTH ^ (np.random.default_rng(seed).random(2000) < error_rate), **options
    )


def test_delong_on_asah():
    data = pd.read_csv(real("predictions/aSAH.csv"))
    old, new = (
        evaluate_predictions(data.outcome, y_score=data[marker], positive="Poor")
        for marker in ("s100b", "wfns")
    )
    found = compare(old, new).to_dict()
    assert (found["paired"], found["verdict"]) == (True, "better")
    assert found["metrics"]["roc_auc"]["p"] == pytest.approx(0.027176, abs=1e-6)


def test_mcnemar_and_the_rows_that_moved():
    old, new = version(0.2, 1), version(0.17, 2)
    was, now = (report.errors().error.sort_index() for report in (old, new))
    fixed, broken = int((was & ~now).sum()), int((~was & now).sum())
    found = compare(old, new).to_dict()
    assert (found["cases"]["fixed"], found["cases"]["broken"]) == (fixed, broken)
    assert found["metrics"]["accuracy"]["p"] == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)
    assert found["metrics"]["accuracy"]["difference"] == pytest.approx((fixed - broken) / 2000)


def test_the_bootstrap_agrees_with_a_paired_t_test():
    rng = np.random.default_rng(3)
    truth = rng.normal(size=400)
    old, new = truth + rng.normal(size=400), truth + rng.normal(0, 0.9, 400)
    found = compare(evaluate_predictions(truth, old), evaluate_predictions(truth, new)).to_dict()["metrics"]
    expected = stats.ttest_rel(abs(new - truth), abs(old - truth)).confidence_interval()
    assert (found["mae"]["low"], found["mae"]["high"]) == pytest.approx(expected, abs=0.006)
    assert found["max_error"]["p"] is None and found["median_ae"]["low"] < found["median_ae"]["high"]


def test_a_model_against_itself(reports):
    for report in reports.values():
        found = compare(report, report).to_dict()
        assert found["verdict"] == "no_clear_difference"
        assert all(change["p"] in (None, 1) for change in found["metrics"].values())


def test_what_counts_as_the_same_rows(tmp_path):
    def pairing(old, new):
        return compare(old, new).to_dict()["pairing"]

    keys, order = np.arange(2000), np.random.default_rng(3).permutation(2000)
    shuffled = evaluate_predictions(TRUTH[order], TRUTH[order], row_id=keys[order])
    assert pairing(version(0.1, 1, row_id=keys), shuffled) == "row_id"
    assert compare(version(0, 1, row_id=keys), shuffled).to_dict()["cases"]["broken"] == 0
    assert pairing(version(0.1, 1, row_id=keys), version(0.1, 2, row_id=keys + 5)) == "different_rows"
    assert pairing(version(0.1, 1, features=X), version(0.1, 2, features=X)) == "features"
    assert pairing(version(0.1, 1), version(0.1, 2)) == "truth"
    assert "on an assumption" in compare(version(0.1, 1), version(0.1, 2)).context("en")["conclusions"]
    assert pairing(version(0.1, 1), shuffled) == "different_rows"
    assert pairing(*[evaluate_predictions(np.sort(TRUTH), TRUTH)] * 2) == "sorted_truth"
    assert pairing(version(0.1, 1).save(tmp_path / "a.json"), version(0.1, 2)) == "no_rows"


def test_a_segment_that_got_worse_while_the_total_improved(tmp_path):
    weak = (X.age > 70).to_numpy()
    comparison = compare(version(0.25, 1, features=X), version(np.where(weak, 0.45, 0.08), 2, features=X))
    found = comparison.to_dict()
    assert found["verdict"] == "better"
    assert found["worse_segments"][0]["conditions"] == [{"column": "age", "op": ">", "value": 70}]
    assert "Where age > 70, the error rises" in text_of(
        comparison.save(tmp_path / "c.html", lang="en").read_text(encoding="utf-8")
    )


def test_a_class_that_got_worse():
    old, new = version(0.25, 1), version(np.where(TRUTH, 0.36, 0.02), 2)
    assert [each["of_class"] for each in compare(old, new).to_dict()["worse_classes"]] == [1]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: evaluate_predictions([1.5, 2.5], [1, 2]), "regression task"),
        (lambda: evaluate_predictions(["a", "b"], ["a", "b"]), "classes differ"),
        (lambda: version(0.1, 1, positive=False), "positive class differs"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, message):
    with pytest.raises(reportgen.InputError, match=message):
        compare(version(0.1, 1), other())


def test_the_command_gates_on_worse(cli):
    version(0.1, 1).save("good.json")
    version(0.3, 2).save("bad.json")
    assert cli("compare", "good.json", "bad.json", "-o", "c.md", "-o", "c.pdf")[0] == 0
    assert cli("compare", "good.json", "bad.json", "--fail-if-worse", "-o", "c.json")[0] == 1
    assert cli("compare", "bad.json", "good.json", "--fail-if-worse", "-o", "c.json")[0] == 0


def test_a_version_with_no_name_goes_by_its_whole_date():
    old, new = version(0.2, 1), version(0.2, 2)
    date = dict(old.context("es")["cover"]["facts"])["Fecha"]
    assert all(text.startswith(date) for _, text in compare(old, new).context("es")["comparison"]["facts"])


def test_the_gate_follows_the_required_metric(cli):
    rng = np.random.default_rng(1)
    sharp = 1 / (1 + np.exp(1.5 - 3 * TRUTH - rng.normal(size=2000)))
    blurred = (sharp >= 0.5) / 2 + rng.random(2000) / 2.01
    for name, score in (("1", sharp), ("2", blurred)):
        evaluate_predictions(TRUTH, y_score=score, require="roc_auc>=0.8", name="m", version=name).archive(
            "a"
        )
    assert cli("compare", "a/m/1", "a/m/2", "--fail-if-worse")[0] == 1
    found = compare("a/m/1", "a/m/2").to_dict()
    assert (found["headline"], found["metrics"]["accuracy"]["difference"]) == ("roc_auc", 0)


def test_the_gate_follows_a_required_class():
    truth = np.random.default_rng(0).choice(["a", "b", "c"], 2000, p=[0.6, 0.35, 0.05])
    row = np.arange(2000)
    old = np.where((truth == "b") & (row % 4 == 0), "a", truth)
    new = np.where((truth == "c") & (row % 3 == 0), "a", truth)
    comparison = compare(
        *(evaluate_predictions(truth, each, require="recall[c]>=0.3") for each in (old, new))
    )
    found = comparison.to_dict()
    assert (found["headline"], found["verdict"]) == ("recall[c]", "worse")
    assert found["metrics"]["accuracy"]["outcome"] == "better"
    assert found["metrics"]["recall[c]"]["new"] == pytest.approx(np.mean(new[truth == "c"] == "c"))
    assert "recall for “c” goes from 1" in comparison.context("en")["comparison"]["verdict"]["text"]


@pytest.mark.parametrize(("false_alarms", "verdict"), [(100, "better"), (400, "worse")])
def test_a_lost_requirement_is_worse_whatever_the_headline_does(false_alarms, verdict):
    old, new = (
        reportgen.evaluate_counts(
            tp=tp, fn=1000 - tp, fp=fp, tn=2000, require=["recall>=0.6", "precision>=0.8"]
        )
        for tp, fp in ((700, 50), (900, false_alarms))
    )
    comparison = compare(old, new)
    text = " ".join(comparison.context("en")["comparison"]["conclusions"])
    assert comparison.verdict == verdict
    assert ("misses a requirement that the old one met" in text) == (verdict == "worse")
    assert ("new version is better" in text) == (verdict == "better")


def test_a_required_metric_with_no_test_leaves_the_verdict_to_another():
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(0, 10, 500), rng.normal(size=500)
    old, new = (evaluate_predictions(truth, truth + size * noise, require="max_error<=99") for size in (1, 2))
    assert compare(old, new).verdict == "worse"


@pytest.mark.parametrize(
    ("old", "new", "verdict"), [(2, -100, "worse"), (-100, 2, "better"), (5, -5, "no_clear_difference")]
)
def test_a_bias_that_changes_sides_is_judged_by_its_size(old, new, verdict):
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(500, 100, 600), rng.normal(0, 20, 600)
    reports = (
        evaluate_predictions(truth, truth + noise - noise.mean() + each, require="bias<=200")
        for each in (old, new)
    )
    assert compare(*reports).verdict == verdict


def test_a_requirement_is_also_lost_by_the_paired_test_or_by_having_no_value():
    score = np.where(TRUTH, 0.2 + 0.8 * np.cumsum(TRUTH) / TRUTH.sum(), 0.1)
    old, new, none = (
        evaluate_predictions(
            TRUTH,
            score > cut,
            require=["specificity>=0.5", "recall>=0.62", "precision>=0.5"][: 2 + (cut != 0.52)],
        )
        for cut in (0.5, 0.52, 2)
    )
    assert [each.to_dict()["decision"]["requirements"][1]["status"] for each in (old, new)] == [
        "unsettled",
        "missed_within_interval",
    ]
    assert compare(old, new).verdict == "worse"
    assert {
        "requirement": {"metric": "precision", "op": ">=", "threshold": 0.5},
        "old": 1,
        "new": None,
    } in compare(old, none).to_dict()["lost_requirements"]
