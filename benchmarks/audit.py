"""Builds the mistakes that inflate a score as people make them, each beside its honest twin, and counts how
many the audit stops and how many honest setups it accuses.

python benchmarks/audit.py [--held-out] [--seeds 0 1] [--only SMOTE] [--each]

It needs imbalanced-learn, which no extra installs because it holds scikit-learn back.

A leak counts when a requirement halfway between its score and its twin's would be met, interval and all.
The twin is then evaluated against that requirement, and against one that it meets.
"""

import argparse
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import pandas as pd
from common import print_table
from leaks import DATA_SETS, HELD_OUT, HONEST, MISTAKES, load
from threadpoolctl import threadpool_limits

import reportgen


class Result(NamedTuple):
    data: str
    mistake: str
    is_leak: bool
    right: bool
    estimate_holds: bool | None
    detail: str


def evaluate(setup, require):
    options = {"train": setup.train, "explain": False, **setup.options}
    return reportgen.evaluate(setup.model, *setup.test, require=require, **options).results


def measured(setup, metric):
    model, (X, y) = setup.model, setup.test
    scores = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    X = pd.DataFrame(X)
    cluster = X[setup.options["cluster"]] if "cluster" in setup.options else None
    return reportgen.evaluate_predictions(
        y, model.predict(setup.test[0]), scores, cluster=cluster
    ).results.metrics[metric]


def findings(decision):
    return " ".join(
        f"{each.code}{'!' if each.blocks else ''}{each.facts.get('columns', '')}"
        + "".join(f"={honest.estimate.value or 0:.3f}" for honest in each.estimates)
        for each in decision.audit
        if each.status == "found"
    )


def honest_result(name, kind, setup, metric, thresholds):
    decisions = [evaluate(setup, f"{metric}>={threshold:.4f}").decision for threshold in thresholds]
    accused = any("leakage" in each.causes for each in decisions)
    return Result(name, kind, False, not accused, None, f"{thresholds[0]:.3f} {findings(decisions[0])}")


def just_met(estimate):
    return estimate.low - (estimate.high - estimate.low) / 4


def trial(name, kind, seed):
    warnings.simplefilter("ignore")
    data = load(name, seed)
    with threadpool_limits(1):
        if kind in HONEST:
            if (setup := HONEST[kind](data)) is None:
                return []
            return [honest_result(name, kind, setup, data.metric, [just_met(measured(setup, data.metric))])]
        make, checks = MISTAKES[kind]
        if (pair := make(data)) is None:
            return []
        leaky, twin = pair
        metric = leaky.metric or data.metric
        inflated, true = measured(leaky, metric), measured(twin, metric)
        # Stacked rows inflate no value. They settle a requirement that the rows alone would leave open.
        between = (
            (inflated.low + true.low) / 2
            if kind == "stacked test rows"
            else (inflated.value + true.value) / 2
        )
        results = [honest_result(name, f"twin of {kind}", twin, metric, [just_met(true), between])]
        if inflated.low <= between + 1e-4:
            return results
        began = time.perf_counter()
        decision = evaluate(leaky, f"{metric}>={between:.4f}").decision
        named = [each for each in decision.audit if each.blocks and each.check in checks]
        estimate = named[0].estimates[0].estimate if named and named[0].estimates else None
        holds = estimate and estimate.value is not None and estimate.low <= true.value <= estimate.high
        seconds = time.perf_counter() - began
        detail = f"{inflated.value:.3f} for {true.value:.3f}: {findings(decision)}, {seconds:.1f} s"
        stopped = decision.verdict == "inconclusive" and "leakage" in decision.causes
        return [*results, Result(name, kind, True, bool(stopped and named), holds, detail)]


def share(values):
    return f"{sum(values)} of {len(values)}" if values else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="the data sets that no rule was tuned on")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--only", nargs="+", default=[""], help="mistakes whose name holds one of these")
    parser.add_argument("--each", action="store_true", help="print every trial, and not only the wrong ones")
    given = parser.parse_args()
    names = [name for name in DATA_SETS if (name in HELD_OUT) == given.held_out]
    kinds = [kind for kind in (*MISTAKES, *HONEST) if any(part in kind for part in given.only)]
    jobs = [(name, kind, seed) for kind in kinds for name in names for seed in given.seeds]
    by_kind = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for results in pool.map(trial, *zip(*jobs, strict=True)):
            for each in results:
                by_kind[each.mistake.removeprefix("twin of ")].append(each)
                if given.each or not each.right or each.estimate_holds is False:
                    verdict = "WRONG" if not each.right else "off" if each.estimate_holds is False else "ok"
                    print(verdict, each.mistake, each.data, each.detail, sep=" | ", flush=True)
    by_kind["all"] = [each for results in by_kind.values() for each in results]
    rows = [
        [
            kind,
            share([each.right for each in results if each.is_leak]),
            share([bool(each.estimate_holds) for each in results if each.estimate_holds is not None]),
            share([not each.right for each in results if not each.is_leak]),
        ]
        for kind, results in by_kind.items()
    ]
    print_table(
        ["setup", "leaks stopped and named", "estimate holds the twin's score", "honest setups accused"], rows
    )


if __name__ == "__main__":
    main()
