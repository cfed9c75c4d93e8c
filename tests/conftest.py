import os

# Tests run in parallel processes, where threads would only fight for the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Programs that tests start must import the installed package, not the working folder.
os.environ["PYTHONSAFEPATH"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("KERAS_BACKEND", "torch")

import pytest
from hypothesis import HealthCheck, settings
from support import customers, encoded

import reportgen
from reportgen.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
    database=None,
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reports():
    """One full report per task."""
    import pandas as pd
    from sklearn.linear_model import LinearRegression, LogisticRegression

    (X, churn, spend), (X_test, churn_test, spend_test) = customers(900), customers(600, seed=1)
    tiers = [
        pd.cut(values, [0, 95, 115, 999], labels=["low", "mid", "high"]).astype(str)
        for values in (spend, spend_test)
    ]
    tasks = {
        "binary": (
            LogisticRegression(),
            churn,
            churn_test,
            {"require": ["recall>=0.9", "precision>=0.4"], "costs": {"fp": 1, "fn": 5}},
        ),
        "multiclass": (LogisticRegression(), *tiers, {"require": ["accuracy>=0.6", "recall[low]>=0.5"]}),
        "regression": (LinearRegression(), spend, spend_test, {"require": "mae<=2", "unit": "€"}),
    }
    return {
        task: reportgen.evaluate(
            encoded(estimator).fit(X, y),
            X_test,
            y_test,
            train=(X, y),
            groups="city",
            name="bajas",
            version="1.2",
            **options,
        )
        for task, (estimator, y, y_test, options) in tasks.items()
    }


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run
