"""A report is safe to forward by default. Every name and number here is made up."""

import json

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import page, real, shown

import reportgen
from reportgen import evaluate, evaluate_predictions
from reportgen.caching import cached_on_disk
from reportgen.privacy.categories import CategoryColumn
from reportgen.privacy.texts import TextColumn

ROWS = 600
rng = np.random.default_rng(0)
Y = rng.random(ROWS) < 0.4
PERSON = np.arange(ROWS) % 6
WRONG = (rng.random(ROWS) < 0.05) | ((PERSON == 0) & (rng.random(ROWS) < 0.8))
PEOPLE = {
    "names": [
        "Ximena Olabarria",
        "Bartolo Echenique",
        "Casilda Urrutikoetxea",
        "John Smith",
        "Rosa Blanco",
        "Wei Zhang",
    ],
    "lower_case": [
        "ximena olabarria",
        "pedro ruiz",
        "mary baker",
        "john smith",
        "rosa blanco",
        "ana maría pérez",
    ],
    "surnames": ["García", "Olabarria", "Hernández", "Quiroga", "Moreno", "Ibáñez"],
    "addresses": [f"Calle Olmo {k}, 3ºB" for k in (4, 17, 23)] + [f"{k} Elm Street" for k in (48, 221, 9)],
    "unlisted_streets": [
        *("Senda de la Unión, 246", "Corredera Alta 512", "Bajada del Puente, 37"),
        *("1187 Ocean Hollow", "48 Mill Crescent", "733 Green Bend"),
    ],
    "phones": [f"612 345 6{k}7" for k in range(6)],
    "phones_like_dates": [f"+34 917 1{k} 11 72" for k in range(6)],
    "surnames_that_are_words": ["Rey", "Mora", "Molina", "Guerrero", "Castillo", "Iglesias"],
    "unlisted_given_names": [
        f"{name} ortega" for name in ("gorka", "xavion", "eneko", "gita", "elin", "dede")
    ],
    "round_cards": [4_000_123_412_340_000 + 7_000 * k for k in range(6)],
    "cards": [4_000_123_412_340_003 + 1_111 * k for k in range(6)],
    "ids": [f"4821937{k}Z" for k in range(6)],
    "birthdays": [f"19{50 + 7 * k}-03-1{k}" for k in range(6)],
    "typed_birthdays": [f"1{k}/03/19{50 + 7 * k}" for k in range(6)],
}


def everything(report):
    return (shown(report) + json.dumps(report.to_dict(), ensure_ascii=False)).lower()


@pytest.mark.slow
@pytest.mark.parametrize("kind", PEOPLE)
@pytest.mark.parametrize("engine", [False, True])
def test_a_personal_column_under_a_meaningless_name(kind, engine, monkeypatch):
    import duckdb

    monkeypatch.setattr("reportgen.engines.sampling.fits_in_a_sample", lambda rows: False)
    people = PEOPLE[kind]
    data = pd.DataFrame({"v7": np.array(people)[PERSON], "x": np.where(Y ^ WRONG, 1.0, -1), "y": Y})
    data["v8"] = data.v7

    def model(rows):
        return 1 / (1 + np.exp(-4 * rows.x - (rows.v7.astype(str) == str(people[1]))))

    report = evaluate(model, duckdb.connect().from_df(data) if engine else data, "y", groups="v8")
    assert not [each for each in people if str(each).lower() in everything(report)]
    # What is hidden still counts.
    assert any(segment["rows"] <= 200 for segment in report.to_dict()["segments"])
    assert [group["rows"] for group in report.to_dict()["groups"][0]["groups"]] == [100] * 6
    assert "valor 1" in shown(report) and "value 1" in shown(report, "en")


@pytest.mark.parametrize("name", ["adult", "bank_marketing", "diamonds", "telco_churn", "german_credit"])
def test_ordinary_categories_are_shown(name):
    for _, column in pd.read_csv(real(f"{name}.csv.gz")).select_dtypes(exclude="number").items():
        gate = CategoryColumn(column, personal=False)
        assert all(gate.shown(value) == value for value, rows in gate.rows.items() if rows >= 10)


@pytest.mark.parametrize(
    "values",
    [
        ["White", "Black", "Brown", "Green"],
        ["Rojo", "Blanco", "Verde"],
        ["Baker", "Cook", "Farmer", "Teacher", "Nurse"],
        ["León", "Lugo", "Santa Cruz de Tenerife", "San Francisco"],
        ["Jordan", "Chad", "Georgia", "Sierra Leone"],
        ["April", "May", "June"],
        ["Credit card", "Mailed check", "iPhone 15 Pro"],
        ["12 Months Plan", "24 Months Plan", "Memory Card 128", "Memory Card 256", "Summer Sale 2023"],
        ["18-25", "10000-20000", "(0.5, 12.25]", "2024-03"],
    ],
)
def test_words_that_are_also_names_are_shown_as_categories(values):
    gate = CategoryColumn(pd.Series(values * 20), personal=False)
    assert [gate.shown(value) for value in values] == values


FILLER = [f"el pedido de la semana {k} no ha llegado y nadie me contesta" for k in range(30)]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("soy ximena olabarria y mi pedido no llega", "soy ••• y mi pedido no llega"),
        ("Habla con Rosa Blanco de la tienda", "Habla con ••• de la tienda"),
        ("es para pedro botella y su equipo", "es para ••• y su equipo"),
        ("Tel.612 345 678", "•••"),
        ("Ana,612 345 678", "•••,•••"),
        ("vivo en la calle del olmo 14, segundo", "vivo en la calle •••, segundo"),
        ("nací el 12/03/1985 en casa", "nací el ••• en casa"),
        ("la rosa ha llegado seca", "la rosa ha llegado seca"),
        ("la rosa de la caja ha llegado seca", "la rosa de la caja ha llegado seca"),
        ("es para rosa de la torre y su equipo", "es para ••• de la ••• y su equipo"),
        ("soy pérez, rosa, contesta hoy", "soy •••, •••, contesta hoy"),
    ],
)
def test_a_text_stays_readable(text, masked):
    assert TextColumn(pd.Series([text, *FILLER]), []).masked(text) == masked


@pytest.fixture(scope="module")
def complaints():
    """Texts in which one person's name both drives the model and marks its errors."""
    words = np.random.default_rng(1).choice(
        ["pedido", "tarde", "factura", "gracias", "caja", "roto", "ayer"], (ROWS, 4)
    )
    texts = [
        " ".join(row) + " de la tienda" + " dice bartolo echenique" * int(k == 0)
        for row, k in zip(words, PERSON, strict=True)
    ]
    y = (words == "roto").any(axis=1) | (PERSON == 0)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=50)).fit(texts, y)
    return model, texts, y ^ WRONG


def test_a_name_reaches_no_word_segment_or_card(complaints, tmp_path):
    report = evaluate(*complaints, explain_rows=[0])
    found = report.to_dict()["explanation"]
    assert "echenique" not in everything(report) and "bartolo" not in everything(report)
    assert "roto" in [each["feature"] for each in found["importance"]]
    assert "•••" not in json.dumps(
        [found["importance"], found["words"], [case["contributions"] for case in found["cases"]]],
        ensure_ascii=False,
    )
    for case in found["cases"]:
        assert case["base"] + sum(each["value"] for each in case["contributions"]) == pytest.approx(
            case["output"]
        )
    assert "••• stands for names" in shown(report, "en")
    assert report.errors().text.str.contains("echenique").any()


def test_raw_rows_are_for_the_author_and_never_reach_the_card(complaints, tmp_path):
    report = evaluate(*complaints, cases=True)
    assert "bartolo echenique" in shown(report)
    assert page(report, "en").index("do not forward") < page(report, "en").index("<h1")
    reportgen.load(report.save(tmp_path / "r.json")).update_model_card(tmp_path / "README.md")
    pdf = " ".join(each.extract_text() for each in PdfReader(tmp_path / "evaluation.pdf").pages)
    public = (
        pdf + (tmp_path / "README.md").read_text("utf-8") + report.save(tmp_path / "r.md").read_text("utf-8")
    )
    assert "echenique" not in public and "reenviarse" not in public and "roto" in public


def test_a_rows_numbers_and_dates_are_coarse():
    features = pd.DataFrame(
        {"pay": 52_345.67 + 1000 * rng.normal(0, 20, ROWS), "latitude": rng.normal(40.4168, 0.3, ROWS)}
    )
    features["born"] = pd.Timestamp("1960-03-14") + pd.to_timedelta(20 * np.arange(ROWS), "D")
    for case in evaluate_predictions(Y, Y ^ WRONG, features=features).to_dict()["worst"]:
        pay, latitude, born = features.iloc[case["row"]]
        assert case["values"] == {
            "pay": float(f"{pay:.2g}"),
            "latitude": round(latitude, 2),
            "born": str(born.year),
        }


@pytest.mark.parametrize(
    ("small", "text"),
    [(["islander"], "Not shown: 1 row"), (["islander"] * 9 + ["nomad"] * 4, "2 small groups 13")],
)
def test_small_groups_are_pooled(small, text):
    report = evaluate_predictions(
        Y, Y ^ WRONG, groups=np.append(np.resize(["north", "south"], ROWS - len(small)), small)
    )
    breakdown = report.to_dict()["groups"][0]
    assert [group["value"] for group in breakdown["groups"]] == ["north", "south"]
    assert (breakdown["pool"]["rows"], bool(breakdown["pool"]["metrics"])) == (len(small), len(small) >= 10)
    assert text in shown(report, "en") and "islander" not in everything(report)


def test_ranges_of_a_numeric_group_are_shown():
    report = evaluate_predictions(Y, Y ^ WRONG, groups={"income": rng.lognormal(12, 1, ROWS)})
    ends = [
        float(end) for group in report.to_dict()["groups"][0]["groups"] for end in group["value"].split(" – ")
    ]
    assert len(ends) == 10 and ends == sorted(ends)


def test_a_comparison_names_nobody():
    features = {"v7": np.array(PEOPLE["names"])[PERSON]}
    old, new = (
        evaluate_predictions(Y, Y ^ wrong, features=features) for wrong in (rng.random(ROWS) < 0.1, WRONG)
    )
    found = reportgen.compare(old, new).to_dict()
    assert found["worse_segments"] and "Olabarria" not in json.dumps(found)


def test_a_date_does_not_clear_what_stands_beside_it():
    private = ["Ana García 2024-03-01", "2024-03-02 ana@corp.example", "Calle Olmo 4, 2024-03-03"]
    ordinary = ["2024-03-01", "2024-03-02 10:00:00", "batch 2024-03-03"]
    gate = CategoryColumn(pd.Series((private + ordinary) * 20), personal=False)
    assert [value for value in private + ordinary if gate.shown(value) == value] == ordinary


def test_a_word_list_is_built_once_and_again_if_its_copy_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    built = []

    def words(language):
        built.append(language)
        return {language}

    def in_a_new_run(language):
        return cached_on_disk("babel")(words)(language)

    assert [in_a_new_run(code) for code in ("es", "en", "es")] == [{"es"}, {"en"}, {"es"}]
    for file in tmp_path.rglob("*.pickle"):
        file.write_bytes(file.read_bytes()[:5])
    assert in_a_new_run("es") == {"es"} and built == ["es", "en", "es"]
