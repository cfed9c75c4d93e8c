"""Plants made-up people in columns and in real texts, and looks for them in the reports.

python benchmarks/privacy.py [--seed 0]

The people come from mimesis, which is the source of none of the product's lists.
"""

import argparse
import html
import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, print_table
from mimesis import Generic
from pypdf import PdfReader

import reportgen
from reportgen.privacy.categories import CategoryColumn
from reportgen.privacy.texts import TextColumn, overlaps

ROWS, PLANTED = 1200, 600
KINDS = {
    "cardholder": lambda fake: fake.person.full_name(),
    "lower_case": lambda fake: fake.person.full_name().lower(),
    "listed_as": lambda fake: f"{fake.person.surname()}, {fake.person.name()}".upper(),
    "primer_apellido": lambda fake: fake.person.surname(),
    "first_name": lambda fake: fake.person.name(),
    "domicilio": lambda fake: fake.address.address(),
    "celular": lambda fake: fake.person.phone_number(),
    "cc_num": lambda fake: int(fake.payment.credit_card_number().replace(" ", "")),
    "cedula": lambda fake: fake.person.identifier(fake.choice(["########@", "###-##-####", "@#######@"])),
    "birth_date": lambda fake: fake.person.birthdate(1940, 2004).isoformat(),
    "nacido": lambda fake: fake.person.birthdate(1940, 2004).strftime("%d/%m/%Y"),
}
TEXTS = {
    "sms_spam.csv.gz": "en",
    "goemotions.csv.gz": "en",
    "toxic_es_hatecheck.csv.gz": "es",
    "predictions/perspective_es_protests.csv": "es-mx",
}
ORDINARY = ("adult", "ames", "bank_marketing", "diamonds", "german_credit", "telco_churn")


def everything_written(report, *, pdf=False):
    """A PDF is the HTML laid out, and takes longest, so only some of the reports get theirs."""
    with tempfile.TemporaryDirectory() as folder:
        report.save_all([Path(folder, f"r.{suffix}") for suffix in ("html", "json", "md", *["pdf"] * pdf)])
        if pdf:
            report.update_model_card(Path(folder, "README.md"))
        texts = [
            " ".join(page.extract_text() for page in PdfReader(file).pages)
            if file.suffix == ".pdf"
            else file.read_text()
            for file in Path(folder).iterdir()
        ]
    return " ".join(
        html.unescape(re.sub(r"<style>.*?</style>", "", " ".join(texts), flags=re.DOTALL)).split()
    )


def leaks(fake, kind, people, telling, rng):
    """The planted values that a report shows, where the column drives both the model and its errors."""
    values = [KINDS[kind](fake) for _ in range(people)]
    person = np.arange(ROWS) % people
    name, effect = kind if telling else "v7", dict(zip(values, rng.normal(size=people), strict=True))
    X = pd.DataFrame({name: [values[k] for k in person], "x": rng.normal(size=ROWS)})

    def model(rows):
        return 1 / (1 + np.exp(-rows.x - 2 * rows[name].map(effect)))

    y = (rng.random(ROWS) < model(X)) ^ (person == 0)
    report = reportgen.evaluate(model, X, y, groups=X[[name]].add_suffix("" if telling else "b"))
    written = everything_written(report, pdf=people < ROWS and not telling)
    # A name such as "Case" or "Real" is also a word of every report.
    return [
        v
        for v in set(map(str, values)) - usual_words()
        if v in written and re.search(rf"(?<![\w.]){re.escape(v)}(?!\w)", written)
    ]


@cache
def usual_words():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["x", "z"])
    report = reportgen.evaluate(
        lambda X: 1 / (1 + np.exp(-X.x)), rows, rows.x + rows.z > 0, groups=rows.z > 0
    )
    return set(re.findall(r"\w+", everything_written(report)))


def in_columns(seed):
    rng, table = np.random.default_rng(seed), []
    for locale in ("es", "en"):
        fake = Generic(locale, seed=seed)
        for kind in KINDS:
            found = [
                leaks(fake, kind, people, telling, rng) for people in (ROWS, 8) for telling in (True, False)
            ]
            table.append([locale, kind, *(", ".join(each[:3]) or "none" for each in found)])
    print_table(
        ["people", "column", "unique, telling name", "unique", "repeated, telling name", "repeated"], table
    )


def in_texts(seed):
    rng, table = np.random.default_rng(seed), []
    for file, locale in TEXTS.items():
        fake = Generic(locale, seed=seed)
        texts = (
            pd.read_csv(DATA / file)
            .filter(regex="^(text|test_case)$")
            .iloc[:, 0]
            .dropna()
            .sample(1000, random_state=seed)
            .tolist()
        )
        clean = TextColumn(pd.Series(texts), [])
        shown = [
            not overlaps(hidden, *word.span())
            for text in texts
            for hidden in [clean.hidden(text)]
            for word in re.finditer(
                r"[^\W\d_]+", re.sub(r"(@|https?://|#)\S+", lambda found: " " * len(found[0]), text)
            )
        ]
        row = [file]
        for case in (str, str.lower):
            planted = []
            for text in texts[:PLANTED]:
                words, name = text.split(), case(fake.person.full_name())
                before = " ".join([*words[: (place := rng.integers(len(words) + 1))], ""]).lstrip()
                planted.append((f"{before}{name} {' '.join(words[place:])}", len(before), name))
            column = TextColumn(pd.Series([text for text, _, _ in planted] + texts[PLANTED:]), [])
            gone = [
                [
                    overlaps(column.hidden(text), start + part.start(), start + part.end())
                    for part in re.finditer(r"\w{3,}", name)
                ]
                for text, start, name in planted
            ]
            row.append(
                f"{np.mean([any(each) for each in gone]):.1%} ({np.mean([all(each) for each in gone]):.1%})"
            )
        table.append([*row, f"{np.mean(shown):.1%}"])
    print_table(["texts", "full names hidden (every word)", "in lower case", "other words kept"], table)


def ordinary_categories():
    table = []
    for name in ORDINARY:
        columns = (
            pd.read_csv(DATA / f"{name}.csv.gz")
            .sample(frac=0.3, random_state=0)
            .select_dtypes(exclude="number")
        )
        gates = [
            CategoryColumn(column, personal=False) for _, column in columns.items() if column.nunique() < 100
        ]
        common = [(gate, value) for gate in gates for value, rows in gate.rows.items() if rows >= 10]
        hidden = [value for gate, value in common if gate.shown(value) != value]
        table.append([name, len(common), ", ".join(hidden) or "none"])
    print_table(["data set", "categories of 10 rows or more", "hidden"], table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--texts", action="store_true", help="skip the columns, which take minutes")
    given = parser.parse_args()
    ordinary_categories()
    in_texts(given.seed)
    if not given.texts:
        in_columns(given.seed)
