import json
import re
import string
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import conclusions, page, pdf_of, shown, text_of

import reportgen
from reportgen.render.language import Language, available, catalogue

TASKS = ["binary", "multiclass", "regression"]


@pytest.mark.parametrize("lang", ["es", "en"])
@pytest.mark.parametrize("task", TASKS)
def test_the_json_alone_gives_the_same_html(reports, task, lang, tmp_path):
    reports[task].save(tmp_path / "r.json")
    direct = reports[task].save(tmp_path / "a.html", lang=lang).read_bytes()
    assert reportgen.load(tmp_path / "r.json").save(tmp_path / "b.html", lang=lang).read_bytes() == direct


@pytest.mark.parametrize("task", TASKS)
def test_the_html_stands_alone(reports, task):
    html = page(reports[task])
    assert len(html.encode()) < 1_000_000
    assert "<script" not in html and "default-src 'none'" in html
    assert all(url.startswith(("data:", "#")) for url in re.findall(r"url\((.{1,9})", html))
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href|src)="([^"]*)"', html)) <= {f"#{name}" for name in ids}
    assert html.count("<svg") == len(re.findall(r'role="img" aria-label="[^"]', html)) >= 4
    assert html.count("<figure") == len(re.findall(r"<figcaption>\S", html))


@pytest.mark.parametrize("task", TASKS)
def test_the_pdf(reports, task):
    pdf = pdf_of(reports[task])
    first = " ".join(pdf.pages[0].extract_text().split())
    assert [round(float(side)) for side in pdf.pages[0].mediabox[2:]] == [595, 842]
    for expected in (
        "bajas",
        "1.2",
        "600",
        "Veredicto",
        "Conclusiones de evaluación",
        f"1 / {len(pdf.pages)}",
    ):
        assert expected in first
    assert "Contenido" in pdf.pages[1].extract_text()[:40]
    assert "Método y procedencia" in str(pdf.outline)
    assert not any(each.images for each in pdf.pages)


def test_page_one_is_one_page_whatever_it_is_given():
    names = ["palabra " * 40 + str(k) for k in range(4)]
    rng = np.random.default_rng(0)
    truth, group = rng.choice(names, (2, 900))
    predicted = np.where((group == names[0]) & (rng.random(900) < 0.7), names[1], truth)
    require = [
        f"{metric}[{name}]>={0.5 + k / 8}"
        for k, name in enumerate(names)
        for metric in ("recall", "precision", "f1")
    ]
    long = "Nombre largo " * 30
    report = reportgen.evaluate_predictions(
        truth,
        predicted,
        groups=pd.Series(group, name=long),
        require=require,
        name=long,
        version=long,
        dataset=long,
        signoff={"by": long, "decision": long, "action": long},
    )
    assert "Contenido" in pdf_of(report).pages[1].extract_text()[:40]
    for lang in ("es", "en"):
        assert (
            len(
                text_of(
                    re.search(r'id="conclusions">(.*?)</section>', page(report, lang), re.DOTALL)[1]
                ).split()
            )
            <= 200
        )


def numbers_in(value):
    if isinstance(value, dict | list):
        return [
            n for each in (value.values() if isinstance(value, dict) else value) for n in numbers_in(each)
        ]
    return [value] if isinstance(value, int | float) else []


@pytest.mark.parametrize("task", TASKS)
def test_every_number_in_the_conclusions_is_in_the_json(reports, task):
    document = reports[task].to_dict()
    results = reports[task].results
    importance = np.array([each.value for each in results.explanation.importance])
    # And those that follow from it: shares of the importance and of the rows, and counts or ratios of errors.
    derived = [
        *importance.cumsum() / importance.sum(),
        *(each.rows / results.rows for each in results.segments),
    ]
    if results.fit:
        derived += [each.mae.value / results.metrics["mae"].value for each in results.fit.ranges]
    else:
        missed = np.sum(results.confusion, axis=1) - np.diag(results.confusion)
        derived += [*missed, missed.sum()]
    stored = numbers_in(
        {key: value for key, value in document.items() if key not in ("curves", "explanation")}
    )
    known = np.array(stored + derived)
    written = re.findall(r"(?<![\w.])(−?[\d,]*\d(?:\.(\d+))?)(%?)", conclusions(reports[task], "en"))
    assert len(written) > 8
    for number, decimals, percent in written:
        value = float(number.replace(",", "").replace("−", "-"))
        assert abs(known * (100 if percent else 1) - value).min() <= 0.5001 * 10 ** -len(decimals), number


def test_each_language_writes_numbers_its_own_way(reports):
    spanish, english = (page(reports["regression"], lang) for lang in ("es", "en"))
    mae = reports["regression"].to_dict()["metrics"]["mae"]["value"]
    assert f"{mae:.3f} €".replace(".", ",") in text_of(spanish)
    assert f"{mae:.3f} €" in text_of(english)
    assert ">0,25</text>" in page(reports["binary"]) and ">0.25</text>" in page(reports["binary"], "en")


def test_rounding_never_lies():
    t = Language("en")
    assert [t.score(x) for x in (0.99996, 0.00002, 1, 0.5)] == ["0.99996", "0.00002", "1.000", "0.500"]
    assert t.score(0.84996, apart_from=[0.85]) == "0.84996"
    assert [t.percent(x) for x in (0.99996, 0.00001, 0.25)] == ["99.996%", "0.001%", "25%"]
    assert Language("es").listing(["edad", "ingresos"]) == "edad e ingresos"


@pytest.mark.parametrize("lang", available())
def test_every_language_has_every_sentence(lang):
    def slots(code):
        parse = string.Formatter().parse
        return {
            key: {slot[1] for slot in parse(text)} - {None}
            for key, text in catalogue(code).items()
            if not key.startswith("euphony")
        }

    assert slots(lang) == slots("en")


def test_any_block_can_be_overridden(reports, tmp_path):
    (tmp_path / "report.html").write_text(
        '{% extends "base.html" %}{% block footer %}<p>ACME {{ results.rows }}</p>{% endblock %}{% '
        "block errors %}{% endblock %}"
    )
    (tmp_path / "sections").mkdir()
    (tmp_path / "sections" / "method.html").write_text("<p>Our method</p>")
    html = reports["binary"].save(tmp_path / "out.html", templates=tmp_path).read_text(encoding="utf-8")
    assert (
        "ACME 600" in html and "Our method" in html and 'id="errors"' not in html and 'id="decision"' in html
    )
    (tmp_path / "report.html").write_text("{% if %}")
    with pytest.raises(reportgen.InputError, match="line 1"):
        reports["binary"].save(tmp_path / "out.html", templates=tmp_path)


def test_a_notebook_shows_the_report(reports):
    assert "Conclusiones de evaluación" in reports["binary"]._repr_html_()


def test_many_classes_and_levels_are_cut_with_a_count():
    rng = np.random.default_rng(0)
    truth = rng.integers(60, size=6000)
    report = reportgen.evaluate_predictions(
        truth,
        np.where(rng.random(6000) < 0.7, truth, truth[::-1]),
        groups=[f"g{i % 5000}" for i in range(6000)],
    )
    assert "the JSON has 46 more" in shown(report, "en")
    assert "5,000 small groups" in shown(report, "en")


def test_markdown_summary(reports, tmp_path):
    import markdown

    summary = reports["binary"].save(tmp_path / "r.md", lang="en").read_text(encoding="utf-8")
    assert conclusions(reports["binary"], "en") in text_of(markdown.markdown(summary))


def test_a_newer_format_is_refused(reports, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(reports["binary"].to_dict() | {"format": 2}))
    with pytest.raises(reportgen.InputError, match="format 2"):
        reportgen.load(tmp_path / "r.json")


def test_predictions_and_rendering_import_no_modelling_library(tmp_path):
    program = (
        "import sys, reportgen; reportgen.evaluate_predictions([0, 1, 1], y_score=[.2, .7, "
        ".4]).save(sys.argv[1]);"
        "print({'sklearn', 'shap', 'scipy', 'weasyprint', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program, tmp_path / "r.html"], text=True).strip()
        == "set()"
    )


@pytest.mark.parametrize(
    "edit",
    [{"metrics": {}}, {"classes": ["one"]}, {"date": "yesterday"}, {"task": "regression"}, {"rows": "many"}],
)
def test_an_edited_json_is_refused(reports, tmp_path, edit):
    (tmp_path / "r.json").write_text(json.dumps(reports["binary"].to_dict() | edit))
    with pytest.raises(reportgen.InputError, match="not a report's JSON"):
        reportgen.load(tmp_path / "r.json")
