"""Every feature as a whole process, from Python and the command line, at a usual size and at ten times that.

python benchmarks/features.py [NAME...]
"""

import shutil
import sys

import joblib
import numpy as np
import pandas as pd
from common import DATA, load, print_table
from peers import WORK, measure
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

COMMAND = [sys.executable, "-m", "reportgen"]
PYTHON = """
import sys, joblib, pandas as pd, reportgen
name, test = sys.argv[1], pd.read_csv(sys.argv[2])
train = pd.read_csv(f"{name}_train.csv")
split = lambda table: (table.drop(columns="target"), table.target)
reportgen.evaluate(joblib.load(f"{name}.joblib"), *split(test), train=split(train)).save("python.html")
"""


def tables():
    """Name, rows and a model. Each test set has 3,000 rows, or those rows drawn ten times over."""
    rng = np.random.default_rng(0)
    yield (
        "text",
        pd.read_csv(DATA / "toxic_en_davidson.csv.gz").rename(columns={"label": "target"}),
        make_pipeline(TfidfVectorizer(), LogisticRegression()),
    )
    X, y = load("letter")
    yield "26_classes", X.assign(target=y), RandomForestClassifier(50, random_state=0)
    wide = pd.DataFrame(rng.normal(size=(9000, 300)).round(3)).add_prefix("x")
    yield (
        "300_columns",
        wide.assign(target=wide.x0 * wide.x1 + wide.x2 + rng.normal(size=9000)),
        HistGradientBoostingRegressor(random_state=0),
    )
    truth = rng.integers(200, size=9000)
    yield (
        "200_classes",
        pd.DataFrame(
            {
                "target": truth,
                "predicted": np.where(rng.random(9000) < 0.7, truth, truth[::-1]),
                "x": rng.random(9000),
            }
        ),
        None,
    )


def jobs():
    """Name, and its command for each size."""
    for name, table, model in tables():
        table = table.sample(frac=1, random_state=0)
        train = table[3000:9000]
        train.to_csv(WORK / f"{name}_train.csv", index=False)
        tests = [f"{name}_{times}.csv" for times in (1, 10)]
        for file, rows in zip(
            tests, (table[:3000], table[:3000].sample(30_000, replace=True, random_state=0)), strict=True
        ):
            rows.to_csv(WORK / file, index=False)
        source = ["--prediction", "predicted"]
        if model is not None:
            joblib.dump(
                model.fit(train.text if name == "text" else train.drop(columns="target"), train.target),
                WORK / f"{name}.joblib",
            )
            source = ["--model", f"{name}.joblib", "--train", f"{name}_train.csv"]
            yield f"{name}, Python, HTML", [[sys.executable, "-c", PYTHON, name, file] for file in tests]
        evaluate = [[*COMMAND, "evaluate", file, "--target", "target", *source] for file in tests]
        yield f"{name}, HTML", [[*command, "-o", "r.html"] for command in evaluate]
        if name == "26_classes":
            shutil.rmtree(WORK / "archive", ignore_errors=True)
            versions = ["archive/m/1", "archive/m/10"]
            for suffix in ("json", "pdf"):
                yield f"{name}, {suffix.upper()}", [[*command, "-o", f"r.{suffix}"] for command in evaluate]
            yield (
                f"{name}, archive",
                [
                    [*command, "--archive", "archive", "--name", "m", "--version", times]
                    for command, times in zip(evaluate, (1, 10), strict=True)
                ],
            )
            yield (
                "render",
                [[*COMMAND, "render", f"{folder}/report.json", "-o", "r.html"] for folder in versions],
            )
            yield "compare", [[*COMMAND, "compare", folder, folder, "-o", "c.html"] for folder in versions]
            yield "card", [[*COMMAND, "card", folder, "archive/README.md"] for folder in versions]
            yield "verify", [[*COMMAND, "verify", folder] for folder in versions]
    yield (
        "counts",
        [
            [
                *COMMAND,
                "counts",
                *(
                    f"--{cell}={times * rows}"
                    for cell, rows in (("tp", 320), ("fp", 48), ("fn", 82), ("tn", 1050))
                ),
                "-o",
                "r.html",
            ]
            for times in (1, 10)
        ],
    )


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    chosen = (
        (name, commands)
        for name, commands in jobs()
        if not sys.argv[1:] or any(part in name for part in sys.argv[1:])
    )
    rows = [
        [name, *("{:.1f} s, {:.0f} MB".format(*measure(command)) for command in commands)]
        for name, commands in chosen
    ]
    print_table(["job", "3,000 rows", "30,000 rows"], rows)
