"""Times reportgen and its peers side by side: whole processes, from start to the saved HTML.

python benchmarks/peers.py [--repeats 3] [--peers evidently deepchecks explainerdashboard]

Each peer is installed once, in its own Python 3.11 environment under benchmarks/.work, with uv. Models are
fitted and pickled beforehand in each tool's own environment. Only ratios from one run mean anything.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from common import load, print_table

HERE = Path(__file__).resolve().parent
WORK = Path(os.environ.get("REPORTGEN_WORK", HERE / ".work"))
PEERS = {
    "evidently": ["evidently==0.7.23", "pandas<3"],
    "deepchecks": [
        "deepchecks==0.19.1",
        "scikit-learn<1.4",  # Its weak segments raise for a regressor on later ones.
        "numpy<2",
        "pandas<2.3",
        "setuptools<80",
        "category-encoders<2.7",
        "plotly<6",
    ],
    "explainerdashboard": ["explainerdashboard==0.5.8"],
}
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
    **dict.fromkeys(
        ("DO_NOT_TRACK", "EVIDENTLY_DISABLE_TELEMETRY", "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY"), "1"
    ),
    "DISABLE_LATEST_VERSION_CHECK": "true",
}
# Each requirement is out of reach, so the full report has a failure to diagnose.
REQUIREMENTS = {"forest": "roc_auc>=0.97", "boosting": "mae<=20000"}
# Our job, the workload, the peer, and how many times faster we mean to be.
TARGETS = [
    *[("full", workload, "evidently", 1) for workload in REQUIREMENTS],
    ("full", "forest", "deepchecks", 10),
    ("full", "boosting", "deepchecks", 4),
    ("full", "forest", "explainerdashboard", 4),
    *[("metrics", workload, "evidently", 2) for workload in REQUIREMENTS],
    *[("full, from Python", workload, "evidently", 1) for workload in REQUIREMENTS],
    *[("metrics, from Python", workload, "evidently", 2) for workload in REQUIREMENTS],
    ("predictions", "predictions", "evidently", 4),
]


def write_data():
    for workload, name in (("forest", "adult"), ("boosting", "california_housing")):
        X, y = load(name)
        table = X.assign(target=y if workload == "boosting" else 1 * (y == ">50K")).sample(
            frac=1, random_state=0
        )
        table[: len(table) * 7 // 10].to_csv(WORK / f"{workload}_train.csv", index=False)
        table[len(table) * 7 // 10 :].to_csv(WORK / f"{workload}_test.csv", index=False)
    rng, rows = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame(rng.normal(size=(rows, 6)).round(4)).add_prefix("x")
    table = table.assign(
        region=rng.choice(["north", "south", "east", "west"], rows),
        channel=rng.choice(["web", "app", "shop"], rows),
    )
    odds = 1.5 * table.x0 + table.x1 - 1.5
    table["target"] = 1 * (
        odds + rng.logistic(size=rows) * np.where((table.x2 > 1) & (table.channel == "app"), 4, 1) > 0
    )
    table.assign(score=(1 / (1 + np.exp(-odds))).round(6)).to_csv(WORK / "predictions_test.csv", index=False)


def python_of(tool):
    if tool == "reportgen":
        return sys.executable
    folder = WORK / tool
    if not (folder / "installed").exists():
        subprocess.run(
            ["uv", "venv", "-q", "--clear", "-p", shutil.which("python3.11") or "3.11", folder], check=True
        )
        subprocess.run(
            ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", folder, *PEERS[tool]], check=True
        )
        (folder / "installed").touch()
    return folder / "bin" / "python"


# A child's peak memory starts from its parent's, so a small process in between does the measuring.
STOPWATCH = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss / 1024)
"""


def measure(command):
    """Seconds, and peak megabytes."""
    run = subprocess.run(
        [sys.executable, "-c", STOPWATCH, *map(str, command)],
        cwd=WORK,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    status, seconds, megabytes = map(float, run.stdout.split())
    if status not in ((0, 1) if "--require" in command else (0,)):
        sys.exit(f"{command} failed:\n{run.stderr[-3000:]}")
    return seconds, megabytes


def ours(job, workload, suffix="html"):
    if job.endswith("Python"):
        return [
            sys.executable,
            HERE / "peer_jobs.py",
            job.partition(",")[0],
            REQUIREMENTS[workload],
            workload,
        ]
    command = [
        sys.executable,
        "-m",
        "reportgen",
        "evaluate",
        f"{workload}_test.csv",
        "--target",
        "target",
        "-o",
        f"reportgen.{suffix}",
    ]
    if job == "predictions":
        return [*command, "--score", "score"]
    command += ["--model", f"reportgen_{workload}.joblib", "--require", REQUIREMENTS[workload]]
    return [*command, "--train", f"{workload}_train.csv"] if job == "full" else [*command, "--no-explain"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="a peer that takes over 20 s runs once")
    parser.add_argument("--peers", nargs="+", choices=list(PEERS), default=list(PEERS))
    given = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    if not (WORK / "predictions_test.csv").exists():
        write_data()
    targets = [target for target in TARGETS if target[2] in given.peers]
    commands = {"help": [sys.executable, "-m", "reportgen", "--help"], "pdf": ours("full", "forest", "pdf")}
    for job, workload, peer, _ in targets:
        for tool in ("reportgen", peer):
            if workload != "predictions" and not (WORK / f"{tool}_{workload}.joblib").exists():
                measure([python_of(tool), HERE / "peer_jobs.py", "fit", tool, workload])
        commands[job, workload] = ours(job, workload)
        commands[peer, workload] = [python_of(peer), HERE / "peer_jobs.py", "run", peer, workload]

    measure(commands["pdf"])  # Compiles our bytecode, and fills the font caches.
    runs = {name: [] for name in commands}
    for _ in range(given.repeats):
        for name, command in commands.items():
            if not runs[name] or runs[name][0][0] < 20:
                runs[name].append(measure(command))
    seconds, memory = (
        {name: median(run[part] for run in each) for name, each in runs.items()} for part in (0, 1)
    )

    def cell(key):
        return f"{seconds[key]:.2f} s, {memory[key]:.0f} MB"

    rows = [
        [
            job,
            workload,
            peer,
            cell((job, workload)),
            cell((peer, workload)),
            f"{seconds[peer, workload] / seconds[job, workload]:.2f}",
            goal,
        ]
        for job, workload, peer, goal in targets
    ]
    print_table(["our job", "workload", "peer", "reportgen", "the peer", "times faster", "target"], rows)
    print(
        f"--help: {seconds['help']:.2f} s. A PDF adds "
        f"{seconds['pdf'] - seconds['full', 'forest']:.2f} s to the forest's full report."
    )


if __name__ == "__main__":
    main()
