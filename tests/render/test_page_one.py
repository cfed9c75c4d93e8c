"""Page one says the thing that matters, once."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from support import cover_of

import reportgen
from reportgen.render.language import Language
from reportgen.results.decision import Finding
from reportgen.results.segments import Condition, Segment

STORED = sorted((Path(__file__).parents[1] / "fixtures" / "format-1").glob("*.json"))
TWEETS = {"matrix": [[6, 4, 90], [1, 340, 59], [3, 97, 1400]], "classes": ["hate", "neither", "offensive"]}


def scored(rows=3000, **options):
    rng = np.random.default_rng(0)
    score = rng.beta(0.8, 1.8, rows)
    return reportgen.evaluate_predictions(rng.random(rows) < score, y_score=score, **options)


def leaking(report):
    leak = Finding(
        "leakage", "found", "copied_rows", {"copied": 9, "share": 0.3, "natural": 0}, "invalidates"
    )
    decision = replace(
        report.results.decision, verdict="inconclusive", findings=[leak], blocked_by_leakage=True
    )
    return reportgen.Report(replace(report.results, decision=decision))


@pytest.fixture(scope="module")
def varied(reports):
    counts = {"tp": 320, "fp": 48, "fn": 82, "tn": 1050}
    return [
        *reports.values(),
        *map(reportgen.load, STORED),
        *(
            reportgen.evaluate_counts(**counts, require=f"recall>={least}")
            for least in (0.7, 0.79, 0.81, 0.9)
        ),
        leaking(reportgen.evaluate_counts(**counts, require="recall>=0.7")),
        reportgen.evaluate_counts(**TWEETS),
        reportgen.evaluate_counts(tp=0, fp=0, fn=10, tn=990),
        reportgen.evaluate_counts(tp=5, fp=0, fn=0, tn=9, require="recall>=0.1"),
        reportgen.evaluate_counts(tp=0, fp=4, fn=0, tn=90, require="recall>=0.5"),
        reportgen.evaluate_counts(tp=5, fp=90, fn=95, tn=10, require="recall>=0.5"),
    ]


@pytest.mark.parametrize("lang", ["es", "en"])
def test_nothing_is_said_twice(varied, lang):
    for report in varied:
        cover = cover_of(report, lang)
        argument, verdict = " ".join(cover["conclusions"]), cover["verdict"]
        others = " ".join([verdict["text"], cover["audit"], cover["questions"], *cover["highlights"]])
        sentences = re.split(r"(?<=[.?]) ", f"{argument} {others}".strip())
        assert len(sentences) == len(set(sentences)), sentences
        assert verdict["step"] and verdict["step"] not in argument
        assert 30 < len(argument.split()) <= 196 and len(cover["highlights"]) <= 3


@pytest.mark.parametrize("require", [None, "f1_macro>=0.7", "recall[hate]>=0.5", "accuracy>=0.5"])
def test_the_class_that_is_missed_comes_first(require):
    cover = cover_of(reportgen.evaluate_counts(**TWEETS, require=require))
    assert cover["highlights"][0] == (
        "It misses more than 9 of every 10 cases of “hate” (94 of 100), "
        "and takes most of those for “offensive”."
    )
    assert "“hate”, with a recall of 0.060 and 94 of the model's 254 errors." in cover["conclusions"][1]


def test_what_decides_the_verdict_goes_before_what_is_larger():
    def first(require):
        return cover_of(reportgen.evaluate_counts(tp=200, fp=50, fn=200, tn=950, require=require))[
            "highlights"
        ][0]

    assert first("recall>=0.9") == "It misses 5 of every 10 cases of “positive” (200 of 400)."
    assert (
        first("precision>=0.9") == "When it answers “positive”, it is wrong 1 of every 5 times (50 of 250)."
    )
    assert (
        first("specificity>=0.99")
        == "It takes 1 of every 20 cases of “negative” for “positive” (50 of 1,000)."
    )


def test_no_class_is_blamed_for_a_small_part_of_the_errors():
    matrix = 3 * np.ones((12, 12), int) + np.diag([5, *[60] * 11])
    matrix[1, 2] += 2
    cover = cover_of(reportgen.evaluate_counts(matrix=matrix, require="accuracy>=0.9"))
    assert "“0”" in cover["highlights"][0] and "“1”" not in str(cover["highlights"] + cover["conclusions"])


def test_a_class_is_not_called_the_weakest_where_a_smaller_one_is_worse():
    cover = cover_of(reportgen.evaluate_counts(matrix=[[1, 2, 0], [0, 40, 10], [0, 1, 90]]))
    assert cover["conclusions"][1].startswith("Of the classes with 10 rows or more, the weakest is “1”")


def test_a_plain_rate_is_true_and_near():
    t = Language("en")
    for share in np.linspace(0.001, 0.999, 999):
        side, part, whole = re.fullmatch(
            r"(more than |nearly |)(\d+) of every ([\d,]+)", t.ratio(share)
        ).groups()
        off = share - int(part) / int(whole.replace(",", ""))
        assert {"more than ": 0 < off < 0.0501, "nearly ": -0.0501 < off < 0, "": abs(off) < 0.0051}[side], (
            share
        )


@pytest.mark.parametrize(
    ("slope", "way", "told"), [(0.6, "too little", "underestimates"), (1.4, "too much", "overestimates")]
)
def test_a_regression_says_which_way_it_errs(slope, way, told):
    truth = np.random.default_rng(0).lognormal(3, 0.7, 500)
    predicted = truth.mean() + slope * (truth - truth.mean())
    cover = cover_of(reportgen.evaluate_predictions(truth, predicted, require="mae<=1"))
    assert (
        f"to {truth.max():.1f}" in cover["highlights"][0]
        and f"there it predicts {way}" in cover["highlights"][0]
    )
    assert told in cover["conclusions"][1]


@pytest.mark.parametrize("explained", [True, False])
def test_a_segment_that_is_explained_away_is_left_out(explained):
    results = reportgen.evaluate_counts(tp=90, fp=10, fn=10, tn=890).results
    error, rest = (replace(results.metrics["recall"], value=value) for value in (0.4, 0.01))
    segment = Segment([Condition("age", ">", 60)], 30, error, rest, 0.6, 0.5, 0.1, explained)
    cover = cover_of(reportgen.Report(replace(results, segments=[segment])))
    assert [("age\u00a0>" in " ".join(cover[part])) for part in ("highlights", "conclusions")] == [
        not explained
    ] * 2


def test_a_gap_names_the_groups_that_are_surely_apart():
    sizes = {"north": (400, 0.9), "south": (400, 0.5), "isles": (12, 1.0)}
    group = np.repeat(list(sizes), [2 * rows for rows, _ in sizes.values()])
    found = np.concatenate([np.arange(rows) < share * rows for rows, share in sizes.values()])
    truth = np.tile([1, 0], len(found))
    report = reportgen.evaluate_predictions(
        truth, truth * found.repeat(2), groups=pd.Series(group, name="zone")
    )
    cover = cover_of(report)
    assert "it finds 90% of the cases of “1” in “north”, and 50% in “south”" in cover["highlights"][0]
    assert "unevenly on the groups of “zone”" in cover["conclusions"][1]


def test_the_large_figure_is_the_required_metric_and_the_trivial_model_is_its_own():
    counts = {"tp": 8, "fp": 5, "fn": 2, "tn": 85}
    headline = cover_of(reportgen.evaluate_counts(**counts, require="recall>=0.7"))["headline"]
    assert (headline["name"], headline["value"], headline["notes"]) == ("Recall", "0.800", [])
    report = scored(300)
    trivial, auc = cover_of(report)["headline"]["notes"]
    assert trivial == f"Trivial model: {report.results.baseline['f1_macro'].value:.3f}" and auc.startswith(
        "ROC"
    )


def test_a_failed_model_shows_its_repair_before_and_after():
    report = scored(require="recall>=0.7")
    [moved], cover = report.results.decision.repairs[0].aimed_at, cover_of(report)
    [repair] = cover["repairs"]
    assert repair["change"].startswith("a threshold of") and "repair" in cover["verdict"]["step"]
    shown = repair["metrics"][0]
    assert (shown["before"], shown["after"]) == (f"{moved.before:.3f}", f"{moved.after.value:.3f}")


def test_an_approval_owns_its_errors_and_says_what_was_audited():
    cover = cover_of(scored(require="roc_auc>=0.7"))
    assert cover["verdict"]["code"] == "approve" and cover["highlights"][0].startswith("It misses")
    assert "are acceptable" in cover["verdict"]["step"] and "if those errors" in cover["conclusions"][-1]
    assert cover["audit"].startswith("None of its 9 checks")
    audited = cover_of(scored(require="roc_auc>=0.7", features=pd.DataFrame({"x": np.arange(3000) % 50})))
    assert re.search(r"No sign of leakage in \d check.*Not checked .*copies across", audited["audit"])
    assert cover["questions"].count("?") == 2


def test_costs_are_set_against_the_cheapest_answer_and_a_cheaper_threshold_is_the_next_step():
    report = scored(require="roc_auc>=0.7", costs={"fp": 1, "fn": 5})
    negatives = report.results.per_class[0].rows / 3000
    assert report.results.baseline["expected_cost"].value == pytest.approx(negatives)
    cover = cover_of(report)
    assert cover["highlights"][0].startswith("Its errors cost more than always answering “True”")
    assert (
        cover["verdict"]["step"].startswith("move the threshold") and "falls from" in cover["conclusions"][-1]
    )


def test_a_cheaper_threshold_is_told_where_something_else_comes_first():
    cover = cover_of(scored(require="log_loss<=0.2", costs={"fp": 1, "fn": 5}))
    assert "threshold" not in cover["verdict"]["step"]
    assert any(text.startswith("With a threshold of") for text in cover["highlights"])


def test_nothing_is_met_under_a_leak():
    cover = cover_of(leaking(reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050, require="recall>=0.7")))
    assert {row["label"] for row in (*cover["requirements"], cover["chance"])} == {"Not to be trusted"}
    assert not cover["highlights"] and "On paper" in cover["conclusions"][0]
    assert str(cover).count("are also in training") == str(cover).count("split training and test again") == 1


def test_the_conclusions_name_what_drives_the_model(reports):
    assert "“age”" in cover_of(reports["regression"])["conclusions"][1]
    texts = reportgen.load(next(file for file in STORED if file.stem == "text"))
    word = max(texts.results.explanation.words[1].weights, key=lambda each: each.value).feature
    assert f"Words such as “{word}”" in cover_of(texts)["conclusions"][1]
