"""A hundred million rows of Parquet against DuckDB's own time to read them once.

python benchmarks/scale.py [--rows 100000000]    needs 4 GB of disk
"""

import argparse
import sys
import time

import duckdb
from common import print_table
from peers import WORK, measure


def write(rows):
    """Truth, score and 8 features, with one weak segment."""
    file = WORK / f"scale_{rows}.parquet"
    if not file.exists():
        numbers = ", ".join(f"round(2 * random() + 2 * random() - 2, 4) AS x{i}" for i in range(6))
        features = (
            f"SELECT {numbers}, ['north', 'south', 'east', 'west'][1 + (hash(range) % 4)::INT] AS region, "
            f"(random() * 70)::INT + 18 AS age FROM range({rows})"
        )
        noise = "ln(1 / random() - 1) * CASE WHEN x2 > 1 AND region = 'south' THEN 4 ELSE 1 END"
        rows = (
            f"SELECT *, (2 * x0 + x1 - 3 + {noise} > 0)::INT AS target, 1 / (1 + exp(3 - 2 * x0 - x1)) AS "
            f"score FROM ({features})"
        )
        duckdb.sql(rows).write_parquet(str(file))
    return file


def read_once(file):
    relation = duckdb.read_parquet(str(file))
    every_column = ", ".join(
        f"sum(length({name}))" if name == "region" else f"sum({name})" for name in relation.columns
    )
    began = time.perf_counter()
    relation.aggregate(every_column).fetchall()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    most = parser.parse_args().rows
    WORK.mkdir(exist_ok=True)
    table, small = [], None
    for rows in (10_000, most // 10, most):
        file = write(rows)
        reading = min(read_once(file) for _ in range(3))
        command = [
            sys.executable,
            "-m",
            "reportgen",
            "evaluate",
            file,
            "--target",
            "target",
            "--score",
            "score",
            "-o",
            "scale.html",
        ]
        seconds, megabytes = min(measure(command) for _ in range(2))
        small = small or seconds
        table.append(
            [
                f"{rows:,}",
                f"{seconds:.1f} s",
                f"{megabytes:.0f} MB",
                f"{reading:.2f} s",
                f"{(seconds - small) / reading:.1f}",
            ]
        )
    print_table(["rows", "report", "memory", "DuckDB reads it once", "reads beyond the small report"], table)


if __name__ == "__main__":
    main()
