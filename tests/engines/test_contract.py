"""One contract: the same results in memory, on DuckDB and on Spark."""

import os
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import encoded, shown, values

import reportgen
from reportgen.engines import sampling, sources
from reportgen.ingestion import tables

ODD = 'a.b"; DROP `x` --'


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    for name, rows in (("EVEN_ROWS", 3000), ("ERROR_ROWS", 1000), ("RARE_ROWS", 1000)):
        monkeypatch.setattr(sampling, name, rows)
    monkeypatch.setattr(tables, "PARQUET_CELLS", 0)
    monkeypatch.setattr(tables, "TEXT_BYTES", 0)


@pytest.fixture(scope="module")
def spark():
    sql = pytest.importorskip("pyspark.sql", reason="the spark extra is not installed")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.host": "127.0.0.1",
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["parquet", "csv", "relation", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request, tmp_path):
    def put(frame):
        folder = tmp_path / f"it's [{len(list(tmp_path.iterdir()))}]"
        folder.mkdir()
        for part, rows in enumerate((frame[:7000], frame[7000:])):
            rows.to_csv(folder / f"{part}.csv", index=False) if request.param == "csv" else rows.to_parquet(
                folder / f"{part}.parquet", index=False
            )
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(
                str(folder).replace("[", "\\[").replace("]", "\\]")
            )
        return duckdb.connect().from_df(frame) if request.param == "relation" else folder

    return put


def table(task, rows=20_000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            ODD: rng.choice(["it's", "web", None], rows),
            "x": rng.normal(size=rows),
            "w": rng.lognormal(0, 0.5, rows),
        }
    )
    frame.loc[::11, "x"] = np.nan
    noise = np.where((frame.age > 60) & (frame[ODD] == "it's"), 5, 1)
    if task == "regression":
        frame["y"] = rng.normal(50, 10, rows).round() * (np.arange(rows) % 500 > 0)
        frame["p"] = frame.y + noise * rng.normal(size=rows)
        named = {"y_pred": "p"}
    else:
        classes = ["ok", "fraud"] if task == "binary" else ["a", "b", "c"]
        code = rng.choice(len(classes), rows, p=[0.9, 0.1] if task == "binary" else [0.6, 0.3, 0.1])
        odds = np.exp(3 * np.eye(len(classes))[code] + noise[:, None] * rng.normal(size=(rows, len(classes))))
        chances = pd.DataFrame(
            odds / odds.sum(axis=1, keepdims=True), columns=[f"prob_{name}" for name in classes]
        )
        frame = frame.assign(
            y=np.array(classes)[code], **(chances[["prob_ok"]] if task == "binary" else chances)
        )
        named = {"y_score": list(frame.filter(like="prob_"))}
    frame.loc[::97, "y"] = None
    return frame, named


def test_the_same_errors_are_tied(engine):
    frame = pd.DataFrame({"y": np.arange(8000) % 2, "score": np.where(np.arange(8000) % 7, 0.6, 0.9)})
    reports = [
        reportgen.evaluate_predictions("y", y_score="score", data=data) for data in (frame, engine(frame))
    ]
    assert [report.results.worst[-1].tied for report in reports] == [572, 572]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_same_results(engine, task, weight):
    frame, named = table(task)
    reports = [
        reportgen.evaluate_predictions("y", **named, data=data, groups=[ODD], sample_weight=weight)
        for data in (frame, engine(frame))
    ]
    expected, found = (report.to_dict() for report in reports)
    scale = found["provenance"]["scale"]
    assert scale["sample_rows"] < 6000 and "summarised the rows" in shown(reports[1], "en")
    for part in ("task", "rows", "rows_without_truth", "classes", "positive", "confusion", "headline"):
        assert found[part] == expected[part], part
    binned = {
        "roc_auc": {"abs": scale.get("auc_error_bound", 0) + 1e-12},
        "average_precision": {"abs": 1e-3},
        "median_ae": {"rel": 2e-4},
    }
    assert scale.get("auc_error_bound", 0) < 1e-4
    for name, metric in expected["metrics"].items():
        assert found["metrics"][name]["value"] == pytest.approx(
            metric["value"], **binned.get(name, {"rel": 1e-9})
        ), name
        if "low" in metric:
            assert (
                0.75
                < (found["metrics"][name]["high"] - found["metrics"][name]["low"])
                / (metric["high"] - metric["low"])
                < 1.4
            ), name
        trivial = expected["baseline"][name]["value"] or 0
        assert (found["baseline"][name]["value"] or 0) == pytest.approx(
            trivial, rel=2e-4 if name == "median_ae" else 1e-9
        ), name

    def by_group(document):
        return {
            (group["value"], group["rows"], name): metric["value"]
            for group in document["groups"][0]["groups"]
            for name, metric in group["metrics"].items()
        }

    assert by_group(found) == pytest.approx(by_group(expected))
    for part in ("conditions", "rows"):
        assert found["segments"][0][part] == expected["segments"][0][part]
    assert found["segments"][0]["error"]["value"] == pytest.approx(expected["segments"][0]["error"]["value"])
    unnumbered = {"row": None} if scale["engine"] == "spark" else {}
    assert found["worst"] == [case | unnumbered for case in expected["worst"]]


@pytest.mark.parametrize(("centre", "spread"), [(-14, 0.3), (16, 0.01), (0, 1e-4)])
def test_crowded_scores_stay_within_the_bound(engine, centre, spread):
    rng = np.random.default_rng(0)
    y = rng.random(30_000) < 0.2
    frame = pd.DataFrame(
        {"y": 1 * y, "s": 1 / (1 + np.exp(-centre - spread * (y + rng.normal(size=30_000))))}
    )
    found = reportgen.evaluate_predictions("y", y_score="s", data=engine(frame)).to_dict()
    assert (
        abs(found["metrics"]["roc_auc"]["value"] - roc_auc_score(y, frame.s))
        <= found["provenance"]["scale"]["auc_error_bound"] + 1e-12
        < 1e-4
    )


def test_a_model_predicts_in_batches_and_explains_a_sample(engine, monkeypatch):
    monkeypatch.setattr(sources, "BATCH_ROWS", 4096)
    frame = table("binary")[0].dropna(subset="y").fillna({"x": 0, ODD: "none"})
    frame["x"] -= 3 * frame.pop("prob_ok")
    model = encoded(LogisticRegression()).fit(frame[["age", ODD, "x"]], frame.y)
    report = reportgen.evaluate(model, engine(frame), "y")
    expected = reportgen.evaluate(model, frame, "y")
    assert report.to_dict()["confusion"] == expected.to_dict()["confusion"]
    assert values(report)["log_loss"] == pytest.approx(values(expected)["log_loss"])
    assert report.to_dict()["explanation"]["importance"][0]["feature"] == "x"


def test_bad_rows_are_refused(engine):
    frame, named = table("regression")
    frame.loc[15_000, "p"] = np.nan
    with pytest.raises(reportgen.InputError, match="'p' is missing"):
        reportgen.evaluate_predictions("y", **named, data=engine(frame))
    with pytest.raises(reportgen.InputError, match="Did you mean 'age'"):
        reportgen.evaluate_predictions("y", "agee", data=engine(frame))


def test_the_command_takes_a_pattern_and_repeats_itself(cli):
    frame, _ = table("regression")
    for part in (0, 1):
        frame[part::2].to_parquet(f"part{part}.parquet")
    for name in ("a.json", "b.json"):
        assert (
            cli(
                "evaluate", "part*.parquet", "--target", "y", "--prediction", "p", "--groups", "x", "-o", name
            )[0]
            == 0
        )
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    assert [group["value"] for group in reportgen.load("a.json").to_dict()["groups"][0]["groups"]].count(
        None
    ) == 1


@pytest.mark.spark
def test_passes_and_collected_rows_do_not_grow_on_spark(spark, monkeypatch):
    from pyspark.sql import functions

    collect, collected = sources.Source.collect, []
    monkeypatch.setattr(
        sources.Source, "collect", lambda *arguments: collected.append(collect(*arguments)) or collected[-1]
    )
    costs = []
    for rows in (400_000, 4_000_000):
        frame = spark.range(rows).select(
            functions.rand(1).alias("s"), functions.rand(2).alias("u"), (functions.col("id") % 7).alias("g")
        )
        frame = frame.select((frame.u < frame.s).alias("y"), (0.05 + 0.9 * frame.s).alias("s"), "g")
        spark.sparkContext.setJobGroup(str(rows), "")
        collected.clear()
        assert (
            reportgen.evaluate_predictions("y", y_score="s", groups="g", data=frame).to_dict()["rows"] == rows
        )
        jobs = len(spark.sparkContext.statusTracker().getJobIdsForGroup(str(rows)))
        costs.append((len(collected), jobs, sum(map(len, collected))))
    assert costs[0][:2] == costs[1][:2] and costs[1][0] == 8
    assert costs[1][2] < 1.1 * costs[0][2] < 100_000


@pytest.mark.spark
def test_what_mllib_writes(spark):
    from pyspark.ml.linalg import Vectors

    frame, _ = table("binary", 4000)
    frame = frame.dropna(subset="y")
    fraud, chance = 1.0 * (frame.y == "fraud"), 1 - frame.prob_ok
    rows = [
        (y, float(p > 0.5), Vectors.dense(1 - p, p), k)
        for k, (y, p) in enumerate(zip(fraud, chance, strict=True))
    ]
    data = spark.createDataFrame(rows, ["label", "prediction", "probability", "key"])
    report = reportgen.evaluate_predictions("label", "prediction", "probability", data=data, row_id="key")
    assert values(report)["roc_auc"] == pytest.approx(roc_auc_score(fraud, chance), abs=1e-4)
    assert not any("row_id" in case for case in report.to_dict()["worst"])
    with pytest.raises(reportgen.InputError, match="row_id must name one row"):
        reportgen.evaluate_predictions(
            "label", "prediction", data=data.union(data), features=[], row_id="key"
        )
