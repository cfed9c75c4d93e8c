"""The API can be discovered: in `help()`, in an editor, and through examples that run."""

import doctest
import inspect
import pydoc
import re
import subprocess
import sys
from importlib import import_module
from typing import Any

import numpy as np
import pytest

import reportgen
from reportgen.cli import parser
from reportgen.options import AllOptions, CommonOptions, declared

ENTRY_POINTS = {"evaluate": AllOptions, "evaluate_predictions": AllOptions, "evaluate_counts": CommonOptions}


@pytest.mark.parametrize("module", ["reportgen", "reportgen.api", "reportgen.report"])
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS).failed == 0


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_help_shows_each_option_with_its_type_default_and_meaning(name):
    function = getattr(reportgen, name)
    parameters = inspect.signature(function).parameters
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    for option, (kind, declaration) in declared(ENTRY_POINTS[name]).items():
        shown = parameters[option]
        assert (shown.kind, shown.annotation, shown.default) == (
            shown.KEYWORD_ONLY,
            kind,
            declaration.default,
        )
        meaning = re.search(
            rf"^ +{option} : .+, default {declaration.default}\n +(.+)\.$", text, re.MULTILINE
        )
        assert meaning[1].lower() == declaration.help.lower()
    assert not any(
        each.annotation in (Any, each.empty) or each.kind == each.VAR_KEYWORD for each in parameters.values()
    )
    assert "seed : int, default 0" in text
    assert "task : Literal['binary', 'multiclass', 'regression'] | None, default None" in text
    assert doctest.DocTestParser().get_examples(function.__doc__)


def test_counts_advertise_no_option_that_needs_rows():
    shown = set(inspect.signature(reportgen.evaluate_counts).parameters)
    assert {"require", "costs"} <= shown
    assert not shown & {"threshold", "groups", "sample_weight", "cluster", "explain", "cases", "sheet"}
    with pytest.raises(reportgen.InputError, match="groups needs rows"):
        reportgen.evaluate_counts(tp=1, fp=2, fn=3, tn=4, groups="sex")


def test_every_option_is_a_flag():
    _, commands = parser.parse(["demo"])
    assert set(declared(AllOptions)) <= set(commands["evaluate"].flags)
    assert commands["evaluate"].flags["dates"].choices == ("dmy", "mdy")


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(reportgen.InputError, match=r"Unknown option 'requires'\. Did you mean 'require'"):
        reportgen.evaluate_predictions([0, 1], [0, 1], requires="recall>=0.5")


def test_an_option_may_be_a_numpy_value():
    y = np.array([0, 1, 1])
    assert reportgen.evaluate_predictions(y, y, positive=y[0]).to_dict()["positive"] == 0


def test_help_on_the_package_lists_the_entry_points():
    program = "import reportgen; help(reportgen)"
    text = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program], encoding="utf-8")
    for name in (*ENTRY_POINTS, "load", "compare"):
        assert f"\n    {name}(" in text.partition("\nFUNCTIONS")[2]


SCRIPT = """\
from pathlib import Path

import numpy as np
import reportgen

y, costs = np.array([0, 1]), {"fp": 1, "fn": 5}
reportgen.evaluate(len, y[:, None], y, train=(y[:, None], [0, 1]), require=["recall>=0.5"], costs=costs)
reportgen.evaluate(model="m.joblib", X=Path("test.csv"), y="y", groups=["sex"], positive=y[1], seed=3)
reportgen.evaluate_predictions("y", y_score=["a", "b"], data="t.csv", class_names={0: "no"}).save("r.pdf")
reportgen.evaluate(len, y, y, requires="recall>=0.5")  # call-arg
reportgen.evaluate(len, y, y, threshold="high")  # arg-type
reportgen.evaluate_predictions(y, y, task="regresion")  # arg-type
reportgen.evaluate_predictions(y, 0.5)  # arg-type
reportgen.evaluate_counts(tp=1, fp=2, fn=3, tn=4, groups="sex")  # call-arg
reportgen.evalute(len, y, y)  # attr-defined
"""


def test_a_type_checker_finds_the_mistakes_in_a_script(tmp_path):
    pytest.importorskip("mypy", reason="the lint extra is not installed")
    (tmp_path / "script.py").write_text(SCRIPT)
    # Following the libraries that reportgen imports would take a minute, and the options need none of them.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\nignore_missing_imports = True\n"
        "[mypy-reportgen,reportgen.api,reportgen.options,reportgen.report,reportgen.results.base,numpy.*]\n"
        "follow_imports = silent\n"
    )
    output = subprocess.run(
        [sys.executable, "-m", "mypy", "script.py"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    found = re.findall(r"^script\.py:(\d+): error: .*\[([\w-]+)\]$", output, re.MULTILINE)
    lines = enumerate(SCRIPT.splitlines(), 1)
    assert found == [(str(number), line.partition("# ")[2]) for number, line in lines if "# " in line], output
