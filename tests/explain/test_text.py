import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import real, shown

import reportgen

rng = np.random.default_rng(0)
FILLER = ["hoy", "la", "reunión", "está", "mañana", "café", "niño", "tren", "luego", "😀"]
SPAM = rng.random(240) < 0.3
TEXTS = [
    " ".join(rng.permutation([*rng.choice(FILLER, 6), "¡Gratis!" if spam else "abrazo,"])) for spam in SPAM
]
LABELS = np.where(SPAM, "spam", "ham")


def pipeline():
    return make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    "container", [list, pd.Series, np.array, lambda texts: pd.DataFrame({"n": 1, "body": texts})]
)
def test_words_are_the_features(container):
    model = pipeline()
    explanation = reportgen.evaluate(model, container(TEXTS), LABELS).to_dict()["explanation"]
    assert [side["weights"][0]["feature"] for side in explanation["words"]] == ["abrazo", "gratis"]
    for case in explanation["cases"]:
        total = case["base"] + sum(each["value"] for each in case["contributions"])
        assert total == pytest.approx(model.predict_proba([TEXTS[case["row"]]])[0, 1])
        assert "".join(text for text, _ in case["text"]) == TEXTS[case["row"]]


def test_an_absent_term_stays_absent_for_xgboost():
    from xgboost import XGBClassifier

    model = make_pipeline(TfidfVectorizer(), XGBClassifier(n_estimators=10)).fit(TEXTS, SPAM.astype(int))
    for case in reportgen.evaluate(model, TEXTS, SPAM).to_dict()["explanation"]["cases"]:
        assert case["output"] == pytest.approx(model.predict_proba([TEXTS[case["row"]]])[0, 1], rel=1e-6)


def test_texts_with_little_in_them():
    report = reportgen.evaluate(
        pipeline(),
        ["", "¿?!", "gratis", "👩‍👩‍👧🇪🇸", *TEXTS],
        ["ham"] * 4 + list(LABELS),
        explain_rows=range(4),
    )
    cases = {case["row"]: case for case in report.to_dict()["explanation"]["cases"]}
    assert [cases[row].get("note") for row in range(4)] == ["no_players", "no_effect", None, "no_effect"]
    assert [each["feature"] for each in cases[3]["contributions"]] == ["👩‍👩‍👧", "🇪🇸"]
    assert "This input is empty" in shown(report, "en")


def test_a_text_column_among_others():
    frame = pd.DataFrame({"body": TEXTS, "hour": np.arange(240) % 24})
    model = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "body"), remainder="passthrough"),
        LogisticRegression(max_iter=500),
    ).fit(frame, LABELS)
    explanation = reportgen.evaluate(model, frame, LABELS).to_dict()["explanation"]
    assert [each["feature"] for each in explanation["importance"]] == ["body", "hour"]
    assert explanation["words"][1]["weights"][0]["feature"] == "gratis"
    case = explanation["cases"][0]
    assert case["output"] == pytest.approx(model.predict_proba(frame.iloc[[case["row"]]])[0, 1])


def test_real_spam_words():
    data = pd.read_csv(real("sms_spam.csv.gz"))
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(data.text[:4000], data.label[:4000])
    words = reportgen.evaluate(model, data.text[4000:], data.label[4000:]).to_dict()["explanation"]["words"]
    assert (
        len(
            {each["feature"] for each in words[1]["weights"]}
            & {"call", "free", "txt", "claim", "mobile", "stop", "reply", "text"}
        )
        >= 4
    )


def test_the_model_settles_what_is_text_and_what_is_a_long_category():
    from sklearn.preprocessing import OneHotEncoder

    answers = np.where(SPAM, "I have never bought anything like this", "I buy one of these every week")
    frame = pd.DataFrame({"body": np.where(SPAM, "gratis ya", "un abrazo"), "survey": answers})
    columns = make_column_transformer((TfidfVectorizer(), "body"), (OneHotEncoder(), ["survey"]))
    model = make_pipeline(columns, LogisticRegression()).fit(frame, LABELS)
    explanation = reportgen.evaluate(model, frame, LABELS).to_dict()["explanation"]
    assert {each["feature"] for each in explanation["words"][1]["weights"]} == {"gratis", "ya"}


def test_a_words_error_counts_the_permutations_when_every_text_is_explained():
    model = pipeline()
    runs = [
        pd.DataFrame(
            reportgen.evaluate(model, TEXTS, LABELS, seed=seed).to_dict()["explanation"]["importance"]
        )
        for seed in range(8)
    ]
    words = pd.concat(runs).query("value > 0").groupby("feature")
    # The margin also allows for bias, which the spread between seeds does not show.
    assert 1 < np.median(words.error.mean() / (1.96 * words.value.std())) < 2
