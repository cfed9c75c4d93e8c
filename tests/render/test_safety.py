import json
import logging
import os
import pickle
import random
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import customers, encoded, page, pdf_of, shown

import reportgen

MARKUP = "<script>x</script><img src=file:///etc/hostname> {{ 7*7 }} [a](http://a.example) | *b*"


def tags_of(html):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: found.add(tag)
    parser.feed(html)
    return found


def test_names_are_shown_literally_and_whole():
    rng = np.random.default_rng(0)
    names = ["<b>año</b>", "年齢", "w" * 200, "$x_1$"]
    X = pd.DataFrame(rng.normal(size=(200, 4)), columns=names)
    y = np.array(["$", "$$", "\\alpha"])[np.digitize(X.sum(axis=1), [-1, 1])]
    report = reportgen.evaluate(LogisticRegression().fit(X, y), X, y)
    in_figures = "".join(part.split("</svg>")[0] for part in page(report).split("<svg")[1:])
    # pypdf cannot read back a font that was asked for a glyph that the machine lacks.
    latin = X.rename(columns={"年齢": "age"})
    pdf = pdf_of(reportgen.evaluate(LogisticRegression().fit(latin, y), latin, y))
    in_pdf = "".join("".join(each.extract_text().split()) for each in pdf.pages)
    for name in (*names, "$$", "\\alpha"):
        assert name in shown(report)
        assert name in in_pdf or name == "年齢"
    for name in ("&lt;b&gt;año&lt;/b&gt;", "年齢", "$x_1$", ">$$<"):
        assert name in in_figures


def test_users_text_stays_text(tmp_path):
    import markdown

    report = reportgen.evaluate_predictions(
        [MARKUP, "ok"] * 30,
        ["ok", "ok", MARKUP] * 20,
        groups=pd.Series([MARKUP, "b", "c"] * 20, name=MARKUP),
        name=MARKUP,
        version=MARKUP,
        dataset=MARKUP,
        signoff={"by": MARKUP},
        notes=f"**bold** {MARKUP} ![i](file:///etc/hostname) [j](javascript:alert(1))",
    )
    html = page(report)
    assert not tags_of(html) & {"script", "img"}
    assert "<strong>bold</strong> &lt;script&gt;" in html and "javascript:" not in html
    assert MARKUP in shown(report)
    summary = markdown.markdown(
        report.save(tmp_path / "r.md").read_text(encoding="utf-8"), extensions=["tables"]
    )
    assert not tags_of(summary) & {"script", "img", "a", "em"}


def test_a_pdf_reads_no_file(reports, tmp_path):
    from PIL import Image

    from reportgen.render import pdf

    Image.new("RGB", (9, 9)).save(tmp_path / "a.png")
    assert b"/Image" not in pdf.from_html(
        f'<img src="{(tmp_path / "a.png").as_uri()}">', uncompressed_pdf=True
    ).replace(b"/ImageB /ImageC /ImageI", b"")


class Remote(LogisticRegression):
    def get_params(self, deep=True):
        return super().get_params() | {
            "api_key": "hunter",
            "cache": "/home/ana/cache",
            "endpoint": "https://a.example/x",
        }


def people(rows=200):
    rng = np.random.default_rng(0)
    first = ["Ana", "Luis", "Eva", "Juan", "Sara", "Iker", "Noa", "Hugo", "Lola", "Teo"]
    names = [f"{first[i % 10]} Zq{chr(97 + i // 10)}ez" for i in range(rows)]
    y = rng.random(rows) < 0.4
    frame = pd.DataFrame(
        {
            "titular": names,
            "contacto": [f"user{i}@corp.example" for i in range(rows)],
            "movil": 612_340_000 + np.arange(rows) * 7,
            "ref": [f"K-{rng.integers(16**6):06x}" for _ in range(rows)],
            "amount": rng.normal(size=rows) + y,
            "note": [
                f"soy {name}, llama al +34 655 44 33 {i:02} o a yo{i}@mail.example, cuenta ES91 2100 "
                "0418 4502 0005 1332"
                for i, name in enumerate(names)
            ],
        }
    )
    columns = make_column_transformer((TfidfVectorizer(), "note"), ("passthrough", ["amount"]))
    return make_pipeline(columns, Remote()), frame, y


def test_a_forwarded_report_holds_nothing_private():
    model, frame, y = people()
    model[-1].get_params = LogisticRegression().get_params
    model.fit(frame, y)
    del model[-1].get_params
    report = reportgen.evaluate(model, frame, y, row_id="ref")
    everything = (
        (page(report) + json.dumps(report.to_dict(), ensure_ascii=False)).split("</style>")[1].lower()
    )
    assert "llama al ••• o a •••, cuenta •••" in everything
    for secret in (
        "zq",
        "@corp",
        "@mail",
        "61234",
        "655 44",
        "0418 45",
        "k-",
        "hunter",
        "/home/",
        "a.example",
    ):
        assert secret not in everything, secret


def test_cases_false_leaves_out_every_row():
    X, y, spend = customers()
    for model, target in (
        (lambda frame: frame.income / 200, spend),
        (encoded(LogisticRegression()).fit(X, y), y),
    ):
        report = reportgen.evaluate(model, X, target, cases=False)
        document = report.to_dict()
        assert document["explanation"]["importance"] and not document["explanation"]["cases"]
        assert (
            not {"worst"} & set(document)
            and "effects" not in document["explanation"]
            and "truth" not in document.get("fit", {})
        )
        assert "cases=False" in shown(report)


def test_a_failed_write_leaves_the_earlier_file(reports, tmp_path, monkeypatch):
    target = tmp_path / "r.json"
    target.write_text("earlier")
    for failure, raised in (
        (OSError(28, "No space left on device"), reportgen.InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ):

        def fail(_, failure=failure):
            raise failure

        monkeypatch.setattr(os, "fsync", fail)
        with pytest.raises(raised):
            reports["binary"].save(target)
        assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.json", "earlier")]


def test_the_callers_world_is_as_it_was():
    import matplotlib

    X, y, _ = customers(200)
    fitted = encoded(LogisticRegression()).fit(X, y)

    def messy(frame):
        np.random.random(), random.random()
        answer = fitted.predict(frame)
        frame["age"] = 0
        return answer

    def world():
        root = logging.getLogger()
        return (
            pickle.dumps((X, y, fitted, np.random.get_state(), random.getstate())),
            list(warnings.filters),
            dict(dict.items(matplotlib.rcParams)),
            root.level,
            list(root.handlers),
        )

    plain = page(reportgen.evaluate(messy, X, y, train=(X[:99], y[:99])))
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True, "font.size": 30}):
        before = world()
        assert page(reportgen.evaluate(messy, X, y, train=(X[:99], y[:99]))) == plain
        assert world() == before


def test_threads_do_not_mix():
    def make(seed):
        rng = np.random.default_rng(seed)
        return page(
            reportgen.evaluate_predictions(rng.random(200) < 0.5, y_score=rng.random(200), name=f"m{seed}"),
            ["es", "en"][seed % 2],
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(make, range(4))) == [make(seed) for seed in range(4)]


PROGRAM = """
import sys, reportgen
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
texts = [f"w{i % 7} w{i % 11} w{i % 5} w{i % 3}" for i in range(300)]
y = [i % 7 < 2 or i % 13 == 0 for i in range(300)]
model = make_pipeline(TfidfVectorizer(stop_words="english"), RandomForestClassifier(5, random_state=0))
model.fit(texts[:150], y[:150])
reportgen.evaluate(model, texts[150:], y[150:], train=(texts[:150], y[:150])).save_all(sys.argv[1:])
"""


@pytest.mark.slow
def test_the_same_input_gives_the_same_bytes_in_any_locale(tmp_path):
    for run, extra in (
        ("a", {"PYTHONHASHSEED": "1"}),
        ("b", {"PYTHONHASHSEED": "2", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}),
    ):
        files = [tmp_path / f"{run}.{suffix}" for suffix in ("json", "html")]
        subprocess.run(
            [sys.executable, "-c", PROGRAM, *files],
            env=os.environ | extra | {"SOURCE_DATE_EPOCH": "86400"},
            check=True,
        )
    for suffix in ("json", "html"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    assert reportgen.load(tmp_path / "a.json").to_dict()["date"] == "1970-01-02"
