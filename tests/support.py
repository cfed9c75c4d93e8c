"""Data and helpers that tests share."""

import html
import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

DATA = Path(os.environ.get("REPORTGEN_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def real(name):
    if not (DATA / name).exists():
        pytest.skip(f"the real data set {name} is not beside the checkout")
    return DATA / name


def values(report):
    return {name: metric["value"] for name, metric in report.to_dict()["metrics"].items()}


def page(report, lang="es"):
    from reportgen.render.formats import Renderer

    return Renderer(report.results, lang).html


def text_of(document):
    body = re.sub(r"<style>.*?</style>", "", document, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def shown(report, lang="es"):
    return text_of(page(report, lang))


def conclusions(report, lang="es"):
    from reportgen.render import context
    from reportgen.render.language import Language

    return " ".join(context.summary(report.results, Language(lang))["conclusions"].split())


def cover_of(report, lang="en"):
    from reportgen.render.formatter import ReportFormatter
    from reportgen.render.language import Language
    from reportgen.render.sections import cover

    return cover.section(ReportFormatter(report.results, Language(lang)))


def pdf_of(report, lang="es"):
    from reportgen.render.formats import Renderer

    return PdfReader(io.BytesIO(Renderer(report.results, lang).content(".pdf")))


def customers(rows=600, seed=0):
    """Features, a churn label and a spend. `noise` plays no part in either."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "income": rng.lognormal(10, 0.5, rows).round(2),
            "city": rng.choice(["León", "Lugo", "Ávila"], rows),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    signal = (X.age - 50) / 10 + np.log(X.income / 22000) + 1.5 * (X.city == "Lugo")
    churn = pd.Series(np.where(signal + rng.logistic(size=rows) > 2, "leaves", "stays"))
    return X, churn, 100 + 10 * signal + rng.normal(0, 5, rows)


def encoded(estimator):
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (one_hot, make_column_selector(dtype_exclude="number")), remainder=StandardScaler()
    )
    return make_pipeline(columns, estimator)
