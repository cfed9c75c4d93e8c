"""Why a filter of toxic comments in Spanish does not ship: it catches insults, and misses sarcasm and
disguises.

python examples/toxic_comments.py    writes comentarios.html and comentarios.pdf

comentarios.csv was written for this example by a language model, and is model-labelled. It is not real
traffic.
"""

from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import reportgen

data = pd.read_csv(Path(__file__).with_name("comentarios.csv"))
# The training comments insult plainly. The test ones, like real traffic, also use sarcasm and disguised
# spelling.
train, test = (data[data.particion == part] for part in ("entrenamiento", "prueba"))
X_train, y_train, X_test, y_test = train.comentario, train.etiqueta, test.comentario, test.etiqueta
model = make_pipeline(
    TfidfVectorizer(token_pattern=r"\w{4,}"), LogisticRegression(class_weight="balanced")
).fit(X_train, y_train)

report = reportgen.evaluate(
    model,
    X_test,
    y_test,
    train=(X_train, y_train),
    positive="tóxico",
    objective="screening",
    require=["recall>=0.9", "precision>=0.85"],
    name="Filtro de comentarios tóxicos",
    version="0.1.0",
    dataset="comentarios.csv",
    notes=(
        "Los comentarios los escribió y etiquetó un modelo de lenguaje para este ejemplo; no son tráfico "
        "real."
    ),
)
report.save_all(["comentarios.html", "comentarios.pdf"])
print(report.context()["conclusions"])
