import io
import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from support import page

import reportgen
from reportgen.publish import integrity
from reportgen.render.formats import Renderer
from reportgen.results import codec

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def quick_pdf(monkeypatch):
    """For tests of the folder, not of the PDF in it."""
    monkeypatch.setattr(Renderer, "archival_pdf", lambda self: b"%PDF")


def counted(tp=30, version="1", name="m"):
    return reportgen.evaluate_counts(tp=tp, fp=5, fn=9, tn=80, name=name, version=version)


def snapshot(root):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in root.rglob("*") if file.is_file()}


def test_a_version_links_to_its_index_and_its_pdf_and_has_its_own_title(quick_pdf, tmp_path):
    titles = set()
    for version in ("1", "2"):
        folder = counted(version=version).archive(tmp_path)
        html = (folder / "report.html").read_text(encoding="utf-8")
        links = {(folder / link).resolve() for link in re.findall(r'href="([^#"]+)"', html)}
        assert links == {folder / "report.pdf", folder.parent / "index.html"}
        titles.add(re.search(r"<title>(.*)</title>", html)[1])
    assert titles == {"Informe de evaluación: m · 1", "Informe de evaluación: m · 2"}


def test_a_version_holds_everything_and_no_features(reports, tmp_path):
    folder = reports["binary"].archive(tmp_path)
    assert folder == tmp_path / "bajas" / "1.2"
    assert sorted(file.name for file in folder.iterdir()) == [
        "manifest.json",
        "predictions.parquet",
        "report.html",
        "report.json",
        "report.pdf",
    ]
    assert all(
        re.fullmatch(r"row|truth|predicted|(score|segment|group)_\d", name)
        for name in pd.read_parquet(folder / "predictions.parquet")
    )
    pdf = PdfReader(io.BytesIO((folder / "report.pdf").read_bytes()))
    assert json.loads(pdf.attachments["report.json"][0]) == reports["binary"].to_dict()
    assert re.search(rb'part(="|>)3', pdf.xmp_metadata.stream.get_data())
    assert reportgen.compare(folder, reports["binary"]).to_dict()["pairing"] == "features"


def test_a_version_is_never_overwritten(tmp_path, quick_pdf, monkeypatch):
    counted().archive(tmp_path)
    before = snapshot(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    counted().archive(tmp_path)
    with pytest.raises(reportgen.InputError, match="different results"):
        counted(tp=31).archive(tmp_path)
    with pytest.raises(reportgen.InputError, match="archived version"):
        counted(tp=31).save(tmp_path / "m" / "1" / "report.json")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["..", "../out", "/tmp/out", "a\\b", ".hidden", "", None, "index.html", "link"]
)
def test_names_cannot_leave_the_root(tmp_path, name):
    (tmp_path / "root").mkdir()
    (tmp_path / "root" / "link").symlink_to(tmp_path)
    with pytest.raises(reportgen.InputError):
        counted(name=name).archive(tmp_path / "root")
    assert [file.name for file in tmp_path.iterdir()] == ["root"]


def test_the_index_is_in_natural_order(tmp_path, quick_pdf):
    for tp, version in enumerate(("1.10", "2.0", "1.9", "2.0rc1", "1 #b&c"), 30):
        counted(tp, version).archive(tmp_path)
    assert integrity.indexed(tmp_path / "m") == ["1 #b&c", "1.9", "1.10", "2.0rc1", "2.0"]
    assert "<svg" in (tmp_path / "m" / "index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(file.read_bytes() + b" "), Path.unlink])
@pytest.mark.parametrize(
    "name",
    [
        "1/report.html",
        "1/report.pdf",
        "1/report.json",
        "1/predictions.parquet",
        "1/manifest.json",
        "index.html",
    ],
)
def test_verify_names_the_file(cli, quick_pdf, name, damage):
    reportgen.evaluate_predictions([0, 1, 1], [0, 1, 0], name="m", version="1").archive("root")
    assert [cli("verify", folder)[0] for folder in ("root", "root/m", "root/m/1")] == [0, 0, 0]
    damage(Path("root/m", name))
    status, output = cli("verify", "root")
    assert status == 1 and str(Path("m", name)) in output


# Forked writers die at the n-th thing that they do to the disk, with no chance to clean up.
KILLER = """
import os, signal, sys, reportgen
from pathlib import Path
from reportgen.publish import integrity
from reportgen.render.formats import Renderer
Renderer.archival_pdf = lambda self: b"%PDF"
def report(version, tp=30):
    return reportgen.evaluate_counts(tp=tp, fp=5, fn=9, tn=80, name="m", version=version)
def fork(work):
    if (pid := os.fork()) == 0:
        try:
            work()
        except reportgen.InputError:
            os._exit(2)
        os._exit(0)
    return pid
def status(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
base = Path(sys.argv[1])
report("0").archive(base / "warm"); report("1").archive(base / "warm")
"""
KILL = """
def doomed(root, step):
    steps = iter(range(step, -1, -1))
    def hook(event, arguments):
        on_disk = event in ("open", "os.mkdir", "os.rename", "os.remove") and str(root) in str(arguments[0])
        if on_disk and not next(steps):
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)
    report("1").archive(root)
for step in range(100):
    root = base / str(step)
    root.mkdir()
    ended = status(fork(lambda: doomed(root, step)))
    assert integrity.verify(root)[1] == [], step
    report("1").archive(root)
    assert integrity.verify(root) == (1, []) and integrity.indexed(root / "m") == ["1"], step
    if ended == 0:
        break
print(step)
"""
RACE = """
for run in range(4):
    root = base / str(run)
    jobs = [report("1"), report("1", tp=31), report("2"), report("3")]
    ended = [status(pid) for pid in [fork(lambda: job.archive(root)) for job in jobs]]
    assert sorted(ended[:2]) == [0, 2] and ended[2:] == [0, 0], ended
    assert reportgen.load(root / "m" / "1").to_dict() == jobs[ended.index(0)].to_dict()
    assert integrity.verify(root) == (3, []) and integrity.indexed(root / "m") == ["1", "2", "3"]
"""
needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


@needs_fork
def test_a_killed_write_leaves_an_archive_that_verifies(tmp_path):
    assert 15 < int(subprocess.check_output([sys.executable, "-c", KILLER + KILL, tmp_path])) < 99


@needs_fork
def test_racing_writers(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLER + RACE, tmp_path]).returncode == 0


def test_the_published_schema_is_current_and_true(reports):
    published = json.loads((Path(__file__).parents[2] / "docs" / "report.schema.json").read_text())
    assert published == codec.schema()
    for report in (*reports.values(), counted()):
        jsonschema.validate(report.to_dict(), published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(counted().to_dict() | {"task": "ranking"}, published)


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression", "text"])
def test_format_1_reports_open_whole(name):
    file = FIXTURES / "format-1" / f"{name}.json"
    report = reportgen.load(file)
    assert report.to_dict() == json.loads(file.read_bytes())
    assert "Conclusiones de evaluación" in page(report)


def test_a_format_1_archive_opens_and_pairs():
    root = FIXTURES / "format-1" / "archive"
    assert integrity.verify(root) == (1, [])
    truth = np.random.default_rng(0).random(80) < 0.4
    today = reportgen.evaluate_predictions(truth[::-1], truth[::-1], row_id=np.arange(80)[::-1])
    compared = reportgen.compare(root / "model" / "1.0", today).to_dict()
    assert (compared["pairing"], compared["verdict"]) == ("row_id", "better")
