"""How often two equally good models are called different.

python benchmarks/comparisons.py [--runs 600]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import print_table
from threadpoolctl import threadpool_limits

import reportgen

# Rows, share of positives (None for a regression), and options.
SCENES = {
    "accuracy, 500 rows": (500, 0.5, {}),
    "macro F1, 10 % positives in 500 rows": (500, 0.1, {}),
    "recall, 3 % positives in 1,000 rows": (1000, 0.03, {"objective": "fraud"}),
    "ROC AUC, 200 rows": (200, 0.3, {}),
    "RMSE, heavy tails, 200 rows": (200, None, {}),
    "accuracy, 100 clusters of 10 rows": (100, 0.5, {"cluster": np.arange(1000) // 10}),
    "accuracy, other rows": (500, 0.5, {}),
}


def called_different(scene, run):
    rows, prevalence, options = SCENES[scene]
    rng, reports = np.random.default_rng([list(SCENES).index(scene), run]), []
    for version in range(2):
        if version == 0 or "other rows" in scene:
            truth = rng.normal(size=rows) if prevalence is None else 1 * (rng.random(rows) < prevalence)
            shared = rng.normal(0, 0.7, rows)
        output = (
            truth + shared + 0.5 * rng.standard_t(4, rows)
            if prevalence is None
            else 2 * truth + shared + rng.normal(0, 0.7, rows)
        )
        data = (
            (truth, None, output)
            if "AUC" in scene
            else (truth, output if prevalence is None else 1 * (output > 1))
        )
        with threadpool_limits(1):
            reports.append(
                reportgen.evaluate_predictions(
                    *(np.repeat(each, 10) if "cluster" in options else each for each in data), **options
                )
            )
    with threadpool_limits(1):
        return reportgen.compare(*reports).verdict != "no_clear_difference"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=600)
    runs = parser.parse_args().runs
    with ProcessPoolExecutor() as pool:
        rates = {
            scene: np.mean(list(pool.map(called_different, [scene] * runs, range(runs), chunksize=20)))
            for scene in SCENES
        }
    print_table(
        ["headline metric and data", "called different"],
        [[scene, f"{rate:.1%}"] for scene, rate in rates.items()],
    )
