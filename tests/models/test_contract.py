"""One contract for every adapter: the report's numbers are those of the library's own predictions, from the
object and from its saved file, in Python and on the command line."""

import json
from pathlib import Path

import pytest
import zoo
from support import values

import reportgen


def assert_as_the_library(report, case):
    for name, expected in case.expected().items():
        assert values(report).get(name) == (expected and pytest.approx(expected, rel=2e-4, abs=1e-6)), name


@pytest.mark.parametrize("name", zoo.CASES)
def test_the_librarys_own_predictions(cli, name):
    case = zoo.CASES[name]()
    options = {"explain": False, **case.options}
    report = reportgen.evaluate(case.model, case.X, case.y, **options)
    assert_as_the_library(report, case)

    # A model that knows its columns finds them in any order, and among others.
    table = case.X.assign(target=case.y)
    (table.iloc[:, ::-1].assign(unused=1) if case.named else table).to_csv("test.csv", index=False)
    flags = [part for option, value in case.options.items() for part in (f"--{option}", value)]
    assert case.savers
    for file, save in case.savers.items():
        save(file)
        assert_as_the_library(reportgen.evaluate(file, case.X, case.y, **options), case)
        command = ["evaluate", "test.csv", "--target", "target", "--model", file, "--no-explain", *flags]
        status, output = cli(*command, "-o", "r.json")
        assert status == 0, output
        assert_as_the_library(reportgen.load("r.json"), case)


@pytest.mark.parametrize("name", zoo.EXPLAINED)
def test_explanations_and_diagnosis_use_the_same_outputs(name):
    case = zoo.CASES[name]()
    require = "mae<=0.001" if case.quantity is not None else "roc_auc>=0.9999"
    arguments = {"train": (case.X, case.y), "require": require, **case.options}
    found = reportgen.evaluate(case.model, case.X, case.y, **arguments).to_dict()
    assert found["explanation"]["importance"][0]["value"] > 0 and found["explanation"]["cases"]
    for each in found["explanation"]["cases"]:
        assert each["base"] + sum(part["value"] for part in each["contributions"]) == pytest.approx(
            each["output"], abs=1e-4
        )
    again = reportgen.evaluate(case.model, case.X, case.y, **arguments).to_dict()
    assert json.dumps(again) == json.dumps(found)


@pytest.mark.parametrize("name", zoo.EXPLAINED)
def test_the_same_on_duckdb(name, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.engines.sampling.EVEN_ROWS", 100)
    monkeypatch.setattr("reportgen.ingestion.tables.TEXT_BYTES", 0)
    case = zoo.CASES[name]()
    case.X.assign(target=case.y).to_csv(tmp_path / "test.csv", index=False)
    report = reportgen.evaluate(case.model, tmp_path / "test.csv", "target", explain=False, **case.options)
    assert report.to_dict()["provenance"]["scale"]
    assert_as_the_library(report, case)


@pytest.mark.parametrize(
    ("file", "content", "module", "command"),
    [
        ("m.txt", b"tree\nversion=v4", "lightgbm", "pip install lightgbm"),
        ("m.json", b'{"learner": {}}', "xgboost", "pip install xgboost"),
        ("m.cbm", b"CBM1", "catboost", "pip install catboost"),
        ("m.onnx", b"", "onnxruntime", 'pip install "reportgen[onnx]"'),
        ("m.keras", b"", "keras", "pip install keras"),
        ("m.pt", b"", "torch", 'pip install "reportgen[deep]"'),
        ("MLmodel", b"", "mlflow", 'pip install "reportgen[mlflow]"'),
        ("m.pkl", b"cstatsmodels\nModel\n.", "statsmodels", "pip install statsmodels"),
    ],
)
def test_a_missing_library_and_a_broken_file(cli, monkeypatch, file, content, module, command):
    import sys

    Path(file).write_bytes(content)
    Path("test.csv").write_text("y,a\n0,1\n1,2\n")
    arguments = ["evaluate", "test.csv", "--target", "y", "--model", file]
    assert cli(*arguments)[0] == 2
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "reportgen.models.pytorch", raising=False)
    status, output = cli(*arguments)
    assert status == 2 and command in output
