"""How often the segment search raises a false alarm, and how often it finds a planted slice.

python benchmarks/segments.py [--runs 100]
"""

import argparse
import operator
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
from common import HELD_OUT, TABLES, load, print_table
from threadpoolctl import threadpool_limits

import reportgen

ROWS = 3000
OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "==": operator.eq}
features_of = cache(lambda name: load(name)[0])


def rows_of(segment, frame):
    inside = np.ones(len(frame), dtype=bool)
    for condition in segment["conditions"]:
        column, op, value = frame[condition["column"]], condition["op"], condition["value"]
        met = (
            column.isna()
            if op == "missing"
            else column.isin(value)
            if op == "in"
            else OPERATORS[op](column, value)
        )
        inside &= met.to_numpy()
    return inside


def planted_slice(frame, rng):
    """Two random conditions, each of which narrows the other, that hold a tenth of the rows together."""

    def condition():
        column = frame[rng.choice(frame.columns)]
        if column.dtype.kind not in "fi":
            return (column == column.iloc[rng.integers(len(column))]).to_numpy()
        cut = column.quantile(rng.uniform(0.15, 0.85))
        return (column > cut if rng.random() < 0.5 else column <= cut).to_numpy()

    while True:
        first, second = condition(), condition()
        both = first & second
        if 0.09 <= both.mean() <= 0.11 and min(first.mean(), second.mean()) >= 0.18:
            return both


def trial(name, scene, run):
    rng = np.random.default_rng([list(TABLES).index(name), run])
    repeats = 10 if scene == "clusters" else 1
    source = features_of(name)
    frame = source.sample(ROWS // repeats, replace=len(source) < ROWS // repeats, random_state=rng)
    weak = planted_slice(frame, rng) if scene == "slice" else np.zeros(len(frame), dtype=bool)
    wrong = np.repeat(rng.random(len(frame)) < np.where(weak, 0.25, 0.1), repeats)
    truth = np.repeat(rng.random(len(frame)) < 0.4, repeats)
    frame = frame.iloc[np.repeat(np.arange(len(frame)), repeats)].reset_index(drop=True)
    options = {"cluster": np.arange(ROWS) // repeats} if repeats > 1 else {}
    predicted = truth ^ wrong
    if scene == "regression":
        truth = rng.normal(100, 20, ROWS)
        predicted = truth + 5 * rng.standard_t(3, ROWS)
    with threadpool_limits(1):
        segments = reportgen.evaluate_predictions(
            truth, predicted, features=frame, seed=run, **options
        ).to_dict()["segments"]
    if scene != "slice" or not segments:
        return bool(segments)
    found = rows_of(segments[0], frame)
    return (found & weak).sum() / (found | weak).sum() >= 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="per data set and scene")
    parser.add_argument(
        "--held-out", action="store_true", help="use the data sets that no setting was tuned on"
    )
    given = parser.parse_args()
    names = [name for name in TABLES if (name in HELD_OUT) == given.held_out]
    scenes = {
        "random": "false alarm: errors at random",
        "regression": "false alarm: heavy-tailed regression errors",
        "clusters": "false alarm: ten copies of each patient",
        "slice": "planted slice is the first segment",
    }
    rows = []
    with ProcessPoolExecutor() as pool:
        for scene, title in scenes.items():
            runs = given.runs
            rates = [
                np.mean(list(pool.map(trial, [name] * runs, [scene] * runs, range(runs), chunksize=5)))
                for name in names
            ]
            rows.append([title, f"{np.mean(rates):.1%}", *(f"{rate:.0%}" for rate in rates)])
    print_table(["", "all", *names], rows)


if __name__ == "__main__":
    main()
