"""What the benchmarks share: the real data sets, and a way to print a table."""

import os
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("REPORTGEN_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
# Name: target, and the columns that are no features.
TABLES = {
    "adult": ("income", ["split"]),
    "ames": ("price", ["Order", "PID"]),
    "bank_marketing": ("y", ["duration"]),
    "california_housing": ("median_house_value", []),
    "diamonds": ("price", []),
    "dry_bean": ("Class", []),
    "german_credit": ("credit_risk", []),
    "letter": ("letter", []),
    "mammography": ("calcification", []),
    "mnist_5k": ("label", []),
    "telco_churn": ("Churn", ["customerID"]),
}
REGRESSIONS = ("ames", "california_housing", "diamonds")
# No rule or setting is tuned on these: one or more of each task, and over a third of the data sets.
HELD_OUT = ("diamonds", "letter", "mnist_5k", "telco_churn")


def load(name):
    target, unused = TABLES[name]
    frame = pd.read_csv(DATA / f"{name}.csv.gz", na_values=[" "]).drop(columns=unused)
    X = frame.drop(columns=target)
    if name == "mnist_5k":  # As a table: the mean of each of 25 squares in the middle of the image.
        squares = X.to_numpy().reshape(-1, 28, 28)[:, 4:24, 4:24].reshape(-1, 5, 4, 5, 4).mean(axis=(2, 4))
        X = pd.DataFrame(squares.reshape(-1, 25)).add_prefix("square_")
    return X, frame[target]


def print_table(header, rows):
    for line in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, line)) + " |")
    print(flush=True)
