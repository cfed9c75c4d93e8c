"""`reportgen demo`: the main job, on real data that needs no download."""

import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reportgen.api import evaluate
from reportgen.render.language import Language
from reportgen.report import Report


def report(t: Language) -> Report:
    data = load_breast_cancer()
    columns = [
        f"{measure} ({statistic})"
        for statistic in t("demo.statistics").split(",")
        for measure in t("demo.measures").split(",")
    ]
    X = pd.DataFrame(data.data, columns=columns)
    y = pd.Series(t("demo.classes").split(",")).take(data.target).reset_index(drop=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
    return evaluate(
        model,
        X_test,
        y_test,
        train=(X_train, y_train),
        objective="screening",
        require=["recall>=0.85", "precision>=0.8"],
        name=t("demo.name"),
        version="1.0.0",
        dataset=t("demo.dataset"),
        notes=t("demo.notes"),
    )
