"""How often the 95 % intervals hold the true value, in simulations where it is known.

python benchmarks/intervals.py [--runs 1000]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from statistics import NormalDist

import numpy as np
from common import print_table
from threadpoolctl import threadpool_limits

from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs import validation
from reportgen.inputs.rows import align, saved_predictions
from reportgen.isolation import quiet
from reportgen.options import Options

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)
POPULATION = 1_000_000


def binary(rng, level, rows, prevalence, weights=None, repeats=1, exactly=False):
    """Recall and precision are `level` for the decisions, and the AUC is `level` for the scores."""
    units = rows // repeats
    truth = np.arange(units) < round(units * prevalence) if exactly else rng.random(units) < prevalence
    predicted = rng.random(units) < np.where(truth, level, (1 - level) * prevalence / (1 - prevalence))
    gap = 2**0.5 * NormalDist().inv_cdf(level)
    score = 1 / (1 + np.exp(-(rng.normal(size=units) + gap * (truth - 0.5))))
    options = {}
    if weights == "uneven":
        options["sample_weight"] = rng.lognormal(0, 0.7, units)
    elif weights == "by_class":
        options["sample_weight"] = np.where(truth, 1.0, 10.0)
    if repeats > 1:
        options["cluster"] = np.repeat(np.arange(units), repeats)
        truth, predicted, score = (np.repeat(values, repeats) for values in (truth, predicted, score))
        score = (score + rng.normal(0, 0.003, rows)).clip(1e-4, 1 - 1e-4)
    return 1 * truth, 1 * predicted, score, options


def multiclass(rng, level, rows):
    shares = np.array([0.4, 0.25, 0.15, 0.12, 0.08])
    truth = rng.choice(5, rows, p=shares)
    predicted = np.where(rng.random(rows) < level, truth, (truth + rng.integers(1, 5, rows)) % 5)
    odds = np.exp(rng.normal(size=(rows, 5)) + 2**0.5 * NormalDist().inv_cdf(level) * np.eye(5)[truth])
    return truth, predicted, odds / odds.sum(axis=1, keepdims=True), {}


def regression(rng, level, rows, heavy=False, weights=False, repeats=1):
    """R² is `level`."""
    units = rows // repeats
    signal = rng.normal(size=units) * level**0.5
    noise = rng.laplace(size=units) / 2**0.5 if heavy else rng.normal(size=units)
    truth, predicted = 10 + signal + noise * (1 - level) ** 0.5, 10 + signal
    options = {"sample_weight": rng.lognormal(0, 0.7, units)} if weights else {}
    if repeats > 1:
        options["cluster"] = np.repeat(np.arange(units), repeats)
    return np.repeat(truth, repeats), np.repeat(predicted, repeats), None, options


SCENES = {
    "binary, 60 rows": (binary, 60, {"prevalence": 0.5}),
    "binary, 1,000 rows": (binary, 1000, {"prevalence": 0.3}),
    "about 20 positives in 1,000 rows": (binary, 1000, {"prevalence": 0.02}),
    "exactly 20 positives in 1,000 rows": (binary, 1000, {"prevalence": 0.02, "exactly": True}),
    "uneven weights, 400 rows": (binary, 400, {"prevalence": 0.3, "weights": "uneven"}),
    "uneven weights, 20 positives": (binary, 1000, {"prevalence": 0.02, "weights": "uneven"}),
    "negatives weighted 10 times": (binary, 400, {"prevalence": 0.5, "weights": "by_class"}),
    "100 clusters of 10 rows": (binary, 1000, {"prevalence": 0.3, "repeats": 10}),
    "5 classes, 300 rows": (multiclass, 300, {}),
    "regression, 50 rows": (regression, 50, {}),
    "regression, heavy tails, 300 rows": (regression, 300, {"heavy": True}),
    "regression, uneven weights, 300 rows": (regression, 300, {"weights": True}),
    "regression, 60 clusters of 10 rows": (regression, 600, {"repeats": 10}),
}


def measures(truth, predicted, score, options, seed=0):
    settings = Options.of(options)
    rows = align(("y", truth), ("features", None), settings)
    sample = validation.check(rows, saved_predictions(rows, predicted, score), settings)
    evaluation = Evaluation.of(sample, seed)
    return {each.id: evaluation.measure(each.id) for each in evaluation.reported if each.id != "max_error"}


def coverage(scene, level, runs):
    """By metric. The true values come from a million rows of the same simulation."""
    make, rows, settings = SCENES[scene]
    rng = np.random.default_rng([list(SCENES).index(scene), round(level * 100)])
    with quiet(), threadpool_limits(1):
        true = {
            name: each.value for name, each in measures(*make(rng, level, POPULATION, **settings)).items()
        }
        covered = {name: [] for name in true}
        for run in range(runs):
            for name, each in measures(*make(rng, level, rows, **settings), seed=run).items():
                if each.value is not None:
                    low, high = each.estimate().bounds
                    covered[name].append(low <= true[name] <= high)
    return {name: np.mean(hits) for name, hits in covered.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="scenes whose name holds this")
    parser.add_argument("--each", action="store_true", help="print every metric")
    given = parser.parse_args()
    rows = []
    with ProcessPoolExecutor() as pool:
        for scene in (name for name in SCENES if given.only in name):
            by_level = list(pool.map(coverage, [scene] * len(LEVELS), LEVELS, [given.runs] * len(LEVELS)))
            mean = {name: np.mean([level[name] for level in by_level]) for name in by_level[0]}
            least = {name: min(level[name] for level in by_level) for name in mean}
            if given.each:
                print(
                    scene,
                    *(f"{name} {mean[name]:.1%}/{least[name]:.1%}" for name in mean),
                    sep="; ",
                    flush=True,
                )
            worst = min(least, key=least.get)
            rows.append(
                [
                    scene,
                    f"{min(mean.values()):.1%} to {max(mean.values()):.1%}",
                    f"{least[worst]:.1%} ({worst})",
                ]
            )
    print_table(["simulation", "mean coverage, over the metrics", "lowest at any level"], rows)


if __name__ == "__main__":
    main()
