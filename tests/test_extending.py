"""The recipes of docs/architecture.md: each new thing is one definition and its words."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import conclusions, shown, text_of

import reportgen
from reportgen.diagnosis.check import RULED_OUT, Check, Rank, Stage, found
from reportgen.diagnosis.checks import CHECKS
from reportgen.metrics.catalogue import BINARY, METRICS, REGRESSION, error_size
from reportgen.metrics.losses import MeanLoss
from reportgen.metrics.metric import Rescaled
from reportgen.metrics.quantiles import ErrorQuantile
from reportgen.metrics.row_losses import RowLoss
from reportgen.render import language
from reportgen.render.sections.catalogue import SECTIONS, Section

GINI = Rescaled("toy_gini", METRICS["roc_auc"], 2, -1, least=-1, tasks=BINARY, groups=BINARY, gaps=BINARY)
P90 = ErrorQuantile("toy_p90", 0.9, groups=REGRESSION, **error_size())
SHORTFALL = MeanLoss(
    "toy_shortfall",
    RowLoss("shortfall", lambda rows: rows.xp.clip(rows.truth - rows.predicted, 0.0, 1e300)),
    power=1,
    groups=REGRESSION,
    **error_size(),
)


@pytest.fixture
def words(monkeypatch):
    def add(sentences):
        for code in language.available():
            for key, text in sentences.items():
                monkeypatch.setitem(language.catalogue(code), key, text)

    return add


@pytest.fixture
def add_metric(monkeypatch, words):
    def add(metric):
        monkeypatch.setitem(METRICS, metric.id, metric)
        words({f"metric.{metric.id}.{form}": "Toy" for form in ("name", "the", "a", "meaning")})

    return add


def table(seed=0, noise=1.0, rows=800):
    """Every seed has the same truths."""
    fixed, rng = np.random.default_rng(99), np.random.default_rng(seed)
    y, amount = fixed.integers(0, 2, rows), fixed.normal(50, 10, rows)
    error = rng.normal(0, noise, rows)
    score = 1 / (1 + np.exp(-(2 * y - 1 + error)))
    region = fixed.choice(["north", "south"], rows)
    return pd.DataFrame({"y": y, "score": score, "amount": amount, "guess": amount + error, "region": region})


def report_of(metric, data, **options):
    columns = ("y", None, "score") if metric is GINI else ("amount", "guess")
    return reportgen.evaluate_predictions(*columns, data=data, features=[], groups="region", **options)


TOYS = [
    (GINI, "toy_gini>=0.5", lambda rows: 2 * roc_auc_score(rows.y, rows.score) - 1),
    (
        P90,
        "toy_p90<=2.5",
        lambda rows: np.quantile(abs(rows.amount - rows.guess), 0.9, method="averaged_inverted_cdf"),
    ),
    (SHORTFALL, "toy_shortfall<=0.6", lambda rows: (rows.amount - rows.guess).clip(lower=0).mean()),
]


@pytest.mark.parametrize(("metric", "requirement", "expected"), TOYS, ids=[toy[0].id for toy in TOYS])
def test_a_new_metric_is_everywhere(add_metric, metric, requirement, expected):
    add_metric(metric)
    data = table()
    report = report_of(metric, data, require=requirement)
    document = report.to_dict()
    assert report.metrics.loc[metric.id, "value"] == pytest.approx(expected(data))
    assert document["metrics"][metric.id]["low"] < expected(data) < document["metrics"][metric.id]["high"]
    assert document["baseline"][metric.id]["value"] is not None
    assert (report.verdict, document["headline"]["metric"]) == ("approve", metric.id)
    for group in document["groups"][0]["groups"]:
        rows = data[data.region == group["value"]]
        assert group["metrics"][metric.id]["value"] == pytest.approx(expected(rows))
    assert f"Toy Toy {report.context('en')['cover']['headline']['value']}" in shown(report, "en")

    worse = report_of(metric, table(1, noise=3), require=requirement)
    comparison = reportgen.compare(report, worse)
    assert (worse.verdict, comparison.verdict) == ("redesign", "worse")
    assert comparison.to_dict()["metrics"][metric.id]["p"] < 0.001
    assert "Toy" in comparison.context("en")["conclusions"]


@pytest.mark.slow
def test_a_new_quantile_has_its_own_paired_test(add_metric):
    add_metric(P90)
    reports = [report_of(P90, table(seed, rows=400), headline=P90.id) for seed in range(40)]
    verdicts = [reportgen.compare(*pair).verdict for pair in zip(reports[::2], reports[1::2], strict=True)]
    assert verdicts.count("no_clear_difference") >= 17


def test_a_release_that_lacks_a_metric_still_shows_it(add_metric, monkeypatch, tmp_path):
    add_metric(P90)
    reports = [
        report_of(P90, table(noise=noise), require="toy_p90<=2.5", unit="€", name="m", version=str(noise))
        for noise in (1, 3)
    ]
    files = [report.save(tmp_path / f"{place}.json") for place, report in enumerate(reports)]
    conclusion = conclusions(reports[0], "en")
    monkeypatch.undo()

    assert conclusions(reportgen.load(files[0]), "en") == conclusion
    assert "Toy ≤ 2,5 €" in shown(reportgen.load(files[0]))
    assert reportgen.compare(*files).to_dict()["metrics"][P90.id]["outcome"] == "worse"

    files[0].write_text(json.dumps(json.loads(files[0].read_text()) | {"metric_info": {}}))
    with pytest.raises(reportgen.InputError, match="toy_p90"):
        reportgen.load(files[0])


class PerfectScore(Check):
    cause = "toy"
    stage = Stage.AUDIT
    outcomes = {"perfect": found(Rank.INVALID_TEST, "invalidates"), "imperfect": RULED_OUT}

    def run(self, evidence):
        errors = int(np.count_nonzero(evidence.sample.loss()))
        return [self.finding("imperfect" if errors else "perfect", errors=errors)]


@pytest.fixture
def registered():
    before = list(CHECKS), list(SECTIONS)
    yield
    CHECKS[:], SECTIONS[:] = before


def test_a_new_check_is_everywhere(registered, words):
    CHECKS.append(PerfectScore())
    words(
        {
            **{f"cause.toy.{form}": "Too good" for form in ("name", "the", "remedy")},
            "finding.toy.perfect.evidence": "It makes {errors:number} errors.",
            "finding.toy.perfect.short": "it never errs",
            "finding.toy.perfect.action": "look for the answer among the features",
            "finding.toy.imperfect.evidence": "It does err, {errors:number} times.",
        }
    )
    y = table().y
    fair = reportgen.evaluate_predictions(y, y.mask(y.index < 9, 1 - y), require="accuracy>=0.9")
    assert fair.approved and "It does err, 9 times." in shown(fair, "en")

    report = reportgen.evaluate_predictions(y, y, require="accuracy>=0.9")
    assert (report.verdict, report.to_dict()["decision"]["causes"]) == ("inconclusive", ["toy"])
    assert "it never errs" in report.context("en")["cover"]["verdict"]["text"]
    assert "It makes 0 errors." in conclusions(report, "en")
    assert "look for the answer among the features" in conclusions(report, "en")
    assert reportgen.compare(fair, report).to_dict()["new"]["verdict"] == "inconclusive"


def test_a_new_section_has_its_place_and_its_block(registered, words, tmp_path):
    SECTIONS.insert(1, Section("toy", lambda fmt: {"rows": fmt.t.number(fmt.results.rows)}))
    words({"section.toy": "Toy section"})
    (tmp_path / "sections").mkdir()
    (tmp_path / "sections" / "toy.html").write_text('<section id="toy">{{ toy.rows }} toy rows</section>')
    (tmp_path / "report.html").write_text(
        '{% extends "base.html" %}{% block toy %}{{ super() }}!{% endblock %}'
    )
    report = reportgen.evaluate_counts(tp=5, fp=4, fn=3, tn=9)
    page = report.save(tmp_path / "r.html", templates=tmp_path).read_text()
    assert "Toy section" in text_of(page) and "21 toy rows</section>!" in page
    assert page.index('id="metrics"') < page.index('id="toy"') < page.index('id="classification"')
