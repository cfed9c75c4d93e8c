"""The thresholds and the errors, as a reader meets them."""

import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.metrics import confusion_matrix, precision_recall_curve
from support import page

import reportgen
from reportgen.render.figures import canvas, fit
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import Language
from reportgen.render.sections import cases, classification, errors, thresholds
from reportgen.results.explanation import Weight
from reportgen.segments.conditions import ConditionSpace


def formatter(report):
    return ReportFormatter(report.results, Language("en"))


def points_of(truth, score, **options):
    report = reportgen.evaluate_predictions(truth, y_score=score, **options)
    return thresholds.section(formatter(report), report.results.curves.threshold)["points"]


def test_each_operating_point_is_what_its_printed_threshold_gives():
    rng = np.random.default_rng(0)
    score = rng.beta(0.8, 1.8, 900)
    truth = rng.random(900) < 0.85 * score
    table = points_of(truth, score, require="recall>=0.77", costs={"fp": 1, "fn": 4})
    assert "Recall ≥\u00a00.77" in [row["name"] for row in table["rows"]]
    precisions, recalls, cuts = precision_recall_curve(truth, score)
    for row in table["rows"]:
        cut, recall, precision, missed, alarms, cost = map(float, row["cells"])
        _, fp, fn, tp = confusion_matrix(truth, score >= cut).ravel()
        assert (missed, alarms) == (fn, fp)
        expected = tp / (tp + fn), tp / (tp + fp), (fp + 4 * fn) / 900
        assert (recall, precision, cost) == pytest.approx(expected, abs=6e-4)
        if row["name"] != "Now":
            target = float(row["name"].split()[-1])
            if row["name"].startswith("Recall"):
                assert expected[0] == pytest.approx(recalls[recalls >= target].min())
            else:
                assert expected[1] >= target and expected[0] == pytest.approx(
                    recalls[precisions >= target].max()
                )
    best = precisions[:-1][cuts <= np.sort(score)[-10]].max()
    [beyond] = table["out_of_reach"]
    assert "is out of reach" in beyond and f"the best gives {best:.3f}" in beyond


def test_flagging_every_row_reaches_no_recall():
    truth, score = np.repeat([1, 1, 0, 0], [60, 40, 10, 90]), np.repeat([1.0, 0, 1, 0], [60, 40, 10, 90])
    table = points_of(truth, score)
    assert [row["name"] for row in table["rows"] if "Recall" in row["name"]] == ["Recall ≥\u00a00.5"]
    assert table["out_of_reach"][0].startswith("A recall of 0.8 is out of reach")


def test_the_worst_class_by_rate_is_everywhere_and_a_cut_matrix_adds_up():
    matrix = 2 * np.ones((26, 26), int) + 500 * np.eye(26, dtype=int)
    matrix[25] = [9, *[0] * 24, 3]
    fmt = formatter(reportgen.evaluate_counts(matrix=matrix, classes=list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
    shown = classification.section(fmt)["matrix"]
    assert shown["columns"][-2:] == ["Z", "others"]
    for row in shown["rows"]:
        total = sum(int(cell["count"]) for cell in row["cells"] if cell["count"] != "·")
        assert total == matrix[ord(row["name"]) - ord("A")].sum()
    assert errors.section(fmt)["by_class"]["rows"][0]["name"] == "Z"


def test_errors_that_tie_are_not_called_the_worst():
    def told(score):
        report = reportgen.evaluate_predictions(np.arange(len(score)) >= 576, y_score=score)
        return errors.section(formatter(report))["worst"]["text"]

    score = np.ones(700)
    assert told(score) == (
        "576 errors are tied at a score of 1.000. "
        "None of them is worse than another: these are just the first 20."
    )
    score[5:] = 0.9
    assert "571 errors are tied at a score of 0.900" in told(score)
    assert "tied" not in told(np.linspace(0.6, 1, 700))


@pytest.fixture(scope="module")
def ironic():
    """Of 14 insults, 6 are missed. Five of those are ironic, and so is one that is found."""
    jobs = ["trabajo", "discurso", "plan", "libro", "partido"]
    texts = [f"Sí, claro, qué gran {job}, Bartolo Echenique" for job in jobs] + [
        "no vales para esto",
        "vaya tonto",
    ]
    texts += [f"eres un tonto y lo diré {k} veces" for k in range(7)]
    texts += [f"gracias por el libro, ya llevo {k} páginas" for k in range(30)]
    truth = np.arange(44) < 14
    return reportgen.evaluate_predictions(
        truth, truth & (np.arange(44) >= 6), None, pd.DataFrame({"text": texts})
    )


def test_a_few_errors_can_be_read_with_what_they_seem_to_share(ironic):
    [profile] = errors.section(formatter(ironic))["profiles"]
    assert profile["header"] == "Unconfirmed trait" and "may be chance" in profile["hinted"]
    assert {"rule": "the text has signs that often go with irony", "errors": "83%", "hits": "12%"} in profile[
        "rows"
    ]
    assert len(profile["examples"]) == 6 and "qué gran plan" in page(ironic)


def test_those_errors_pass_the_privacy_gate(ironic):
    assert "echenique" not in str(ironic.to_dict()).lower()
    [profile] = ironic.results.without_rows().error_profiles
    assert (profile.hints, profile.examples) == ([], [])


@pytest.mark.parametrize(
    ("pushes", "named"),
    [
        ({"age": 0.2, "city": -0.15, "income": -0.1}, "wrongly, was “city”"),
        (
            {**{f"x{k}": 0.02 for k in range(9)}, "noise": -0.01},
            "too little to overcome the base value. What",
        ),
        ({"age": 0.2}, "Nothing in this row pushes towards the error"),
    ],
)
def test_a_caption_names_what_led_the_model_astray(reports, pushes, named):
    [missed] = (each for each in reports["binary"].results.explanation.cases if each.kind == "false_negative")
    weights = [Weight(*each) for each in pushes.items()]
    case = cases.case(formatter(reports["binary"]), replace(missed, contributions=weights, lime_fit=None))
    assert named in case["caption"] and "“age”" not in case["caption"]
    assert set(re.findall(r"was “(\w+)”", case["caption"])) <= {step["name"] for step in case["steps"]}


def test_the_worst_cases_link_to_their_explanations(reports):
    report = reports["regression"]
    row, html = report.results.worst[0].row, page(report)
    assert f'<a href="#row-{row}">{row}</a>' in html and f'<figure class="case" id="row-{row}">' in html


def test_residuals_have_the_sign_of_the_bias(monkeypatch):
    truth = np.arange(100.0)
    report, drawn = reportgen.evaluate_predictions(truth, truth + 5), []
    monkeypatch.setattr(canvas.Canvas, "dots", lambda self, x, y, **style: drawn.extend(y))
    assert "Predicted minus real" in fit.residuals(formatter(report), report.results.fit)
    assert set(drawn) == {report.results.metrics["bias"].value} == {5}


def test_no_rule_lists_nearly_every_category():
    housing = pd.DataFrame({"housing": np.repeat(["no", "yes", "unknown"], [450, 520, 30])})
    [family] = ConditionSpace(housing, {"housing": "category"}, lambda name: None).families(5)
    assert [each.value for each, _ in family if each.op == "in"] == [["no", "unknown"], ["unknown", "yes"]]
