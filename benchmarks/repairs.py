"""Makes real mistakes on real data sets, and counts how often the report names each and mends it.

python benchmarks/repairs.py [--held-out] [--seeds 1] [--kinds unscaled sentinel] [--data adult] [--misses]

The mistakes are in mistakes.py. Every value is measured here with scikit-learn, never read from the report.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, product, repeat
from pathlib import Path
from types import SimpleNamespace

import mistakes
from common import print_table
from threadpoolctl import threadpool_limits

import reportgen

# The fresh process. It imports nothing of the benchmark, and leaves each repair's answers on the test rows.
RUN_CODES = """
import pickle, sys
from pathlib import Path

for job in Path(sys.argv[1]).glob("*.job"):
    try:
        code, scope, X_test = pickle.loads(job.read_bytes())
        exec(code, scope)
        repaired = scope["repaired"]
        methods = [m for m in ("predict", "predict_proba", "decision_function") if hasattr(repaired, m)][:2]
        result = {m: getattr(repaired, m)(X_test) for m in methods}, getattr(repaired, "classes_", None)
    except Exception as error:
        result = repr(error)
    job.with_suffix(".out").write_bytes(pickle.dumps(result))
"""


def judged(setup, model, rows):
    """Whether the model meets the requirements on these rows, and its values or what went wrong."""
    try:
        values = setup.values(model, rows)
    except Exception as error:  # noqa: BLE001
        return False, repr(error)
    return setup.met_by(values), shown(values)


def shown(values):
    return " ".join(f"{value:.5g}" for value in values.values())


def replayed(setup, path):
    result = pickle.loads(path.read_bytes()) if path.exists() else "the process died"
    if isinstance(result, str):
        return False, result
    answers, classes = result
    model = SimpleNamespace(
        # A repair need not list its classes: its probabilities are then in the order of the model's.
        classes_=getattr(setup.model, "classes_", None) if classes is None else classes,
        **{method: lambda X, said=said: said for method, said in answers.items()},
    )
    return judged(setup, model, setup.data.test)


def tried(setup, job):
    """What the report says of one setup. The code of its first repair is left in the file `job`."""
    X_train, y_train = setup.data.train
    trial = SimpleNamespace(causes=[], claims=[], first="no repair", code=(False, "none"))
    start = time.perf_counter()
    try:
        report = reportgen.evaluate(
            setup.model, *setup.data.test, train=(X_train, y_train), require=setup.require, explain=False
        )
    except Exception as error:  # noqa: BLE001
        trial.seconds, trial.first, trial.failed = time.perf_counter() - start, f"raised {error!r}", True
        return trial
    trial.seconds, trial.failed = time.perf_counter() - start, False
    trial.causes = report.to_dict()["decision"]["causes"]
    trial.claims = [
        (each.cause, *judged(setup, each.model, setup.data.fresh)) for each in report.repairs if each.meets
    ]
    if report.repairs:
        best = report.repairs[0]
        trial.first = f"{best.cause} meets={best.meets} {judged(setup, best.model, setup.data.test)[1]}"
        if setup.mendable:
            scope = {"model": setup.model, "X_train": X_train, "y_train": y_train}
            job.write_bytes(pickle.dumps((best.code, scope, setup.data.test[0])))
    return trial


def outcomes(name, seed, kinds):
    warnings.simplefilter("ignore")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        setups = [*mistakes.setups(name, seed, kinds), *mistakes.impossible(name, seed, kinds)]
        jobs = [Path(folder, f"{number}.job") for number in range(len(setups))]
        trials = list(map(tried, setups, jobs))
        command = [sys.executable, "-W", "ignore", "-c", RUN_CODES, folder]
        subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        for setup, job, trial in zip(setups, jobs, trials, strict=True):
            if job.exists():
                trial.code = replayed(setup, job.with_suffix(".out"))
            trial.kind, trial.mendable, trial.healthy = setup.kind, setup.mendable, not setup.causes
            trial.right = not setup.causes.isdisjoint(trial.causes[:1])
            trial.line = (
                f"{name}, {setup.kind}, seed {seed}: {' '.join(setup.require)}; "
                f"broken {shown(setup.broken)}, expert {shown(setup.expert)}; said {trial.causes}; "
                f"first repair {trial.first}; {trial.seconds:.1f} s"
            )
    return trials


def faults(trial):
    if trial.failed:
        yield "error"
    if trial.healthy and trial.claims:
        yield "said to meet the impossible"
    if not trial.healthy and not trial.right:
        yield "cause"
    if trial.mendable and not trial.code[0]:
        yield f"code: {trial.code[1]}"
    yield from (f"fresh rows, {cause}: {values}" for cause, met, values in trial.claims if not met)


def print_results(trials):
    rows = []
    for kind in mistakes.KINDS:
        if some := [trial for trial in trials if trial.kind == kind]:
            mended = sum(trial.code[0] for trial in some) if some[0].mendable else "cannot be mended"
            rows.append([kind, len(some), sum(trial.right for trial in some), mended])
    print_table(["mistake", "trials", "cause right", "code meets"], rows)
    totals = {
        "the first cause is right": [t.right for t in trials if not t.healthy],
        "the first repair's code meets the requirement": [t.code[0] for t in trials if t.mendable],
        "a repair said to meet it does on fresh rows": [met for t in trials for _, met, _ in t.claims],
        "an impossible requirement is said to be met": [bool(t.claims) for t in trials if t.healthy],
        "the report raises an error": [t.failed for t in trials],
    }
    print_table(
        ["", "of", "times", "share"],
        [[what, len(v), sum(v), f"{sum(v) / len(v):.1%}" if v else ""] for what, v in totals.items()],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--held-out", action="store_true", help="use the data sets that nothing was tuned on")
    parser.add_argument("--kinds", nargs="+", default=(), help='parts of the names of mistakes, or "healthy"')
    every = [*mistakes.names(False), *mistakes.names(True)]
    parser.add_argument("--data", nargs="+", choices=every, metavar="NAME", help="use these data sets")
    parser.add_argument("--misses", action="store_true", help="list each wrong trial")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    jobs = product(given.data or mistakes.names(given.held_out), seeds)
    trials = []
    with ProcessPoolExecutor() as pool:
        for trial in chain.from_iterable(pool.map(outcomes, *zip(*jobs, strict=True), repeat(given.kinds))):
            trials.append(trial)
            if given.misses and (wrong := list(faults(trial))):
                print(f"{trial.line} [{'; '.join(wrong)}]", flush=True)
    print_results(trials)


if __name__ == "__main__":
    main()
