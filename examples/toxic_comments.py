"""Why a filter of toxic comments in Spanish does not ship: it catches insults, and misses sarcasm and disguises.

python examples/toxic_comments.py    writes comentarios.html and comentarios.pdf

comentarios.csv was written for this example by a language model, and is model-labelled. It is not real traffic.
"""

from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import reportgen

data = pd.read_csv(Path(__file__).with_name("comentarios.csv"))
X_train, X_test, y_train, y_test = train_test_split(
    data.comentario, data.etiqueta, test_size=0.5, stratify=data.etiqueta, random_state=0
)
model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X_train, y_train)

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
    notes="Los comentarios los escribió y etiquetó un modelo de lenguaje para este ejemplo; no son tráfico real.",
)
report.save_all(["comentarios.html", "comentarios.pdf"])
print(report.context()["conclusions"])
