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
    "telco_churn": ("Churn", ["customerID"]),
}
REGRESSIONS = ("ames", "california_housing", "diamonds")
# No rule or setting is tuned on these: one or more of each task, and over a third of the data sets.
HELD_OUT = ("bank_marketing", "diamonds", "letter", "telco_churn")


def load(name):
    target, unused = TABLES[name]
    frame = pd.read_csv(DATA / f"{name}.csv.gz", na_values=[" "]).drop(columns=unused)
    return frame.drop(columns=target), frame[target]


def print_table(header, rows):
    for line in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, line)) + " |")
    print(flush=True)
