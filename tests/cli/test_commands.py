import os
import subprocess
import sys
import tomllib
from pathlib import Path

import joblib
import pytest
from sklearn.linear_model import LogisticRegression
from support import customers, encoded, values

import reportgen

COUNTS = ["counts", "--tp", 320, "--fp", 48, "--fn", 82, "--tn", 1050]


@pytest.fixture
def saved(cli):
    X, y, _ = customers()
    model = encoded(LogisticRegression()).fit(X, y)
    joblib.dump(model, "model.joblib")
    X.assign(churn=y).to_csv("test.csv", index=False)
    return model, X, y


def written():
    return sorted(file.name for file in Path().iterdir())


def test_demo(cli):
    status, output = cli("demo")
    assert (status, written()) == (0, ["informe.html", "informe.pdf"])
    assert "Veredicto" in output and output.rstrip().endswith("informe.pdf")


@pytest.mark.parametrize(
    ("require", "status"), [([], 0), (["recall>=0.7"], 0), (["recall>=0.78"], 1), (["recall>=0.9"], 1)]
)
def test_the_exit_status_is_the_gate(cli, require, status):
    assert (
        cli(*COUNTS, *(part for each in require for part in ("--require", each)), "-o", "r.json")[0] == status
    )
    assert cli("render", "r.json", "--lang", "en", "-o", "r.html")[0] == 0


def test_the_command_gives_what_python_gives(cli, saved):
    flags = [
        "--groups",
        "city",
        "--costs",
        "fp=1,fn=5",
        "--class-names",
        "leaves=Baja",
        "--signoff",
        "by=Ana, QA",
        "--explain-rows",
        42,
        "--name",
        "m",
    ]
    assert (
        cli("evaluate", "test.csv", "--target", "churn", "--model", "model.joblib", *flags, "-o", "r.json")[0]
        == 0
    )
    options = {
        "groups": "city",
        "costs": {"fp": 1, "fn": 5},
        "class_names": {"leaves": "Baja"},
        "signoff": {"by": "Ana, QA"},
    }
    assert (
        reportgen.load("r.json").to_dict()
        == reportgen.evaluate(*saved, explain_rows=[42], name="m", **options).to_dict()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test.csv", "--target", "chrun", "--model", "model.joblib"], "Did you mean 'churn'"),
        (["test.csv", "--target", "churn"], "--model"),
        (["test.csv", "--target", "churn", "--model", "test.csv"], "joblib, pickle or skops"),
        (["nothing.csv", "--target", "churn", "--score", "age"], "nothing.csv"),
        (
            ["test.csv", "--target", "churn", "--model", "model.joblib", "-o", "a.html", "-o", "b.docx"],
            "b.docx",
        ),
        (["test.csv", "--target", "churn", "--model", "model.joblib", "--lang", "fr"], "'en', 'es'"),
        (
            ["test.csv", "--target", "churn", "--model", "model.joblib", "--requier", "x"],
            "Did you mean '--require'",
        ),
        (["test.csv", "--target", "churn", "--model", "model.joblib", "--explain-rows", 600], "0 to 599"),
    ],
)
def test_bad_input_is_one_message_and_no_file(cli, saved, arguments, message):
    status, output = cli("evaluate", *arguments)
    assert (status, len(output.splitlines()), written()) == (2, 1, ["model.joblib", "test.csv"])
    assert message in output


def test_an_input_is_never_overwritten(cli):
    cli(*COUNTS, "-o", "r.json")
    status, output = cli("render", "r.json", "-o", "./r.json")
    assert status == 2 and "one of the inputs" in output


def test_a_bug_has_its_own_status(cli, monkeypatch):
    monkeypatch.setattr("reportgen.pipeline.of_counts", None)
    assert cli(*COUNTS)[0] == 3


def test_project_options(cli, saved):
    Path("pyproject.toml").write_text(
        '[tool.reportgen]\ntarget = "churn"\nmodel = "model.joblib"\nrequire = '
        '["recall>=0.99"]\nname = "a"\ncosts = {fp = 1, fn = 2}\nexplain = false\n'
    )
    assert cli("evaluate", "test.csv", "--name", "b", "-o", "r.json")[0] == 1
    found = reportgen.load("r.json").to_dict()
    assert (found["name"], found["costs"], found["explanation"]["reason"]) == (
        "b",
        {"fp": 1, "fn": 2},
        "not_asked",
    )
    Path("other.toml").write_text('requires = ["recall>=0.5"]')
    assert "Did you mean 'require'" in cli(*COUNTS, "--config", "other.toml")[1]


def test_skops_needs_trust_for_unknown_types(cli, saved):
    from skops import io

    io.dump(saved[0], "model.skops")
    command = [
        "evaluate",
        "test.csv",
        "--target",
        "churn",
        "--model",
        "model.skops",
        "--no-explain",
        "-o",
        "r.json",
    ]
    status, output = cli(*command)
    assert status == 2 and "--trust" in output
    assert cli(*command, "--trust")[0] == 0
    assert values(reportgen.load("r.json"))["accuracy"] == pytest.approx(saved[0].score(*saved[1:]))


def test_a_model_from_another_library_or_version(cli, saved):
    import pickle

    import sklearn

    command = ["evaluate", "test.csv", "--target", "churn", "--model", "m.pkl"]
    Path("m.pkl").write_bytes(b"cabsent_library\nModel\n.")
    assert "needs the module 'absent_library'" in cli(*command)[1]
    older = "0." + "1" * (len(sklearn.__version__) - 2)
    Path("m.pkl").write_bytes(pickle.dumps(saved[0]).replace(sklearn.__version__.encode(), older.encode()))
    assert f"scikit-learn=={older}" in cli(*command)[1]


def test_without_pango_a_pdf_is_refused_first_and_html_works(tmp_path):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library pango')")
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path),
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "reportgen", *map(str, arguments)],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    refused = run("evaluate", "not-even-read.csv", "--target", "y", "--score", "s", "-o", "r.pdf")
    assert refused.returncode == 2 and "Pango" in refused.stderr and "install" in refused.stderr
    assert run(*COUNTS, "--name", "年", "-o", "r.html").returncode == 0


def test_the_terminal_gets_no_control_codes(cli):
    output = cli(
        *COUNTS, "--classes", "ok", "\x1b[2Jbad", "--require", "recall[\x1b[2Jbad]>=0.99", "-o", "r.json"
    )[1]
    assert "[2Jbad" in output and "\x1b" not in output


def test_help_loads_no_heavy_library():
    program = "import sys, reportgen.cli.main; print({'numpy', 'pandas', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_every_package_is_listed_for_the_wheel():
    root = Path(__file__).parents[2]
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [".".join(file.parent.relative_to(root).parts) for file in root.glob("reportgen/**/__init__.py")]
    assert sorted(listed) == sorted([*found, "reportgen.templates"])


def test_a_hugging_face_model_names_the_extra(cli, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "reportgen[deep]" in cli("evaluate", "test.csv", "--target", "churn", "--model", "owner/model")[1]
