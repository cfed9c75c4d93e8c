"""The product replaces only what it made, and what it publishes is valid where it is going."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import ModelCard
from ruamel.yaml import YAML

import reportgen
from reportgen import InputError
from reportgen.publish import integrity
from reportgen.render.formats import Renderer

COUNTS = ["counts", "--tp", 30, "--fp", 5, "--fn", 9, "--tn", 80, "--name", "m", "--version", 1]
Y = np.random.default_rng(0).random(300) < 0.5


@pytest.fixture
def quick_pdf(monkeypatch):
    monkeypatch.setattr(Renderer, "archival_pdf", lambda self: b"%PDF")


def counted(tp=30, name="m", version="1", **options):
    return reportgen.evaluate_counts(tp=tp, fp=5, fn=9, tn=80, name=name, version=version, **options)


def files():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def test_a_users_pdf_and_index_stay(cli):
    Path("m").mkdir()
    Path("m/index.html").write_text("mine")
    Path("evaluation.pdf").write_bytes(b"%PDF mine")
    before = files()
    for write in (lambda: counted().archive("."), counted().update_model_card):
        with pytest.raises(InputError, match="not made by reportgen"):
            write()
    assert files() == before
    Path("evaluation.pdf").unlink()
    counted().update_model_card()
    first = Path("evaluation.pdf").read_bytes()
    counted(tp=31).update_model_card()
    assert Path("evaluation.pdf").read_bytes() != first


def test_no_input_and_no_archived_file_is_written_over(cli, quick_pdf):
    pd.DataFrame({"y": Y, "p": Y}).to_json("c.json", orient="records")
    counted().archive("a")
    counted().save("saved.json")
    Path("link.json").symlink_to("a/m/1/report.json")
    before = files()
    evaluate = ["evaluate", "c*.json", "--target", "y", "--prediction", "p"]
    for output in ("c.json", "a/m/1/report.html", "a/m/1/manifest.json", "a/m/index.html", "link.json"):
        assert cli(*evaluate, "-o", output)[0] == 2
    assert cli(*COUNTS, "--archive", "b", "-o", "b/m/1/report.html")[0] == 2
    for report, path in (
        (reportgen.evaluate_predictions("y", "p", data="c.json"), "c.json"),
        (reportgen.compare("saved.json", counted()), "saved.json"),
    ):
        with pytest.raises(InputError, match="one of the inputs"):
            report.save(path)
    assert files() == before


def test_the_archive_and_the_files_are_written_together_or_not_at_all(cli, quick_pdf):
    Path("file").write_text("")
    assert cli(*COUNTS, "--archive", "a", "-o", "file/r.html")[0] == 2
    assert list(files()) == [Path("file")]
    counted(tp=1).archive("a")
    before = files()
    assert cli(*COUNTS, "--archive", "a", "-o", "r.html")[0] == 2
    assert files() == before


def test_an_archive_cloned_on_windows(tmp_path, quick_pdf):
    folder = counted().archive(tmp_path)
    for file in (*tmp_path.rglob("*.html"), *tmp_path.rglob("*.json")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert integrity.verify(tmp_path) == (1, []) and reportgen.load(folder).to_dict() == counted().to_dict()
    for name in ("nul.txt", "COM1.0"):
        with pytest.raises(InputError, match="cannot name a folder"):
            counted(version=name).archive(tmp_path)


def test_markers_in_a_code_block_and_an_indented_header(tmp_path):
    example = "```md\n<!-- reportgen:start -->\nexample\n<!-- reportgen:end -->\n```\n"
    (card := tmp_path / "README.md").write_text(f"---\n  license: mit\n  tags:\n    - a\n---\n{example}")
    for tp in (30, 31):
        counted(tp, dataset="Validación-2024 a/b/c").update_model_card(card)
    data = ModelCard.load(card).data
    assert example in card.read_text("utf-8") and card.read_text("utf-8").count("reportgen:start") == 2
    assert (data.license, data.tags, data.eval_results[0].dataset_type) == (
        "mit",
        ["a"],
        "Validacion-2024-a-b-c",
    )
    assert re.fullmatch(r"[a-z]+:\S+", data.eval_results[0].source_url)


def keyed(version, order):
    wrong = np.random.default_rng(version).random(300) < 0.2
    return reportgen.evaluate_predictions(
        Y[order], (Y ^ wrong)[order], row_id=order + 1, name="m", version=version
    )


def test_the_archive_keeps_no_key_and_versions_still_pair(tmp_path, quick_pdf):
    old, new = keyed(1, np.arange(300)), keyed(2, np.random.default_rng(0).permutation(300))
    expected, folders = reportgen.compare(old, new).to_dict(), [each.archive(tmp_path) for each in (old, new)]
    stored = pd.read_parquet(folders[0] / "predictions.parquet")
    assert sorted(stored.place) == list(range(300)) and stored.key_set.nunique() == 1 and "key" not in stored
    # Someone who guesses every key, and not every truth, gets another order.
    guessed = reportgen.evaluate_predictions(
        np.append(~Y[0], Y[1:]), Y, row_id=np.arange(1, 301), name="g", version=1
    )
    assert (
        pd.read_parquet(guessed.archive(tmp_path) / "predictions.parquet").place == stored.place
    ).mean() < 0.05
    assert expected["pairing"] == "row_id"
    assert reportgen.compare(*folders).to_dict() == reportgen.compare(folders[0], new).to_dict() == expected
    assert reportgen.compare(folders[0], guessed).to_dict()["pairing"] == "different_rows"

    # As format 1 was first written: with a hash of each key.
    hashes = b"".join(hashlib.blake2b(str(key).encode(), digest_size=8).digest() for key in range(1, 301))
    earlier = stored.drop(columns=["place", "key_set"]).assign(key=np.frombuffer(hashes, "<u8"))
    rows = type(old._rows).from_parquet(earlier.to_parquet(), old.results)
    assert reportgen.compare(reportgen.Report(old.results, rows), folders[1]).to_dict() == expected


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_example_job_finds_the_previous_version_and_pushes_behind_main(cli, quick_pdf):
    job = YAML().load(Path(__file__).parents[2] / "examples" / "github-actions.yml")["jobs"]["evaluate"]
    steps = {step.get("name"): step.get("run") for step in job["steps"]}

    def run(script, version="v2.0"):
        script = f'reportgen() {{ echo "$@"; }}\n{script}'
        environment = os.environ | {"VERSION": version, "BRANCH": "main"}
        return subprocess.run(
            ["bash", "-ec", script], env=environment, check=True, capture_output=True, text=True
        ).stdout

    commit = "-c user.name=a -c user.email=a@example.com commit -q --allow-empty -m"
    run(f"git init -q --bare -b main origin && git clone -q origin other && git -C other {commit} one")
    run("git -C other push -q origin HEAD:main && git clone -q origin published")
    run(f"git -C other {commit} two && git -C other push -q origin HEAD:main")
    for version in ("v1.9", "v2.0rc1", "v2.0", "v2.1"):
        counted(name="fraude", version=version).archive("published/informes")
    assert "fraude/v2.0rc1 published/informes/fraude/v2.0 " in run(steps["Compare with the previous version"])
    assert "fraude/v2.0 published" in run(steps["Compare with the previous version"], "v2.1")
    assert run(steps["Compare with the previous version"], "v1.9") == ""
    run(f"cd published && touch README.md evaluation.pdf\n{steps['Keep the archive and the card']}")
    assert run("git -C origin log --format=%s main").split("\n")[:2] == ["Evaluate v2.0", "two"]


@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not installed")
@pytest.mark.parametrize("content", ["pictures", "emoji"])
def test_an_archived_pdf_is_valid(tmp_path, content):
    if content == "pictures":
        torch = pytest.importorskip("torch", reason="the deep extra is not installed")
        model = torch.nn.Sequential(
            torch.nn.Conv2d(1, 2, 3), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
        )
        report = reportgen.evaluate(model, torch.rand(300, 1, 8, 8), 1 * Y, name="m", version=1)
    else:
        texts = pd.Series([f"qué día tan bueno 🙄 🫠 🇦🇷 {k}" for k in range(300)])
        report = reportgen.evaluate_predictions(
            Y, Y[::-1], features=texts, name="m", version=1, dataset="年 🚀"
        )
    checked = subprocess.run(
        ["verapdf", "-f", "3b", report.archive(tmp_path) / "report.pdf"], capture_output=True, text=True
    )
    assert 'isCompliant="true"' in checked.stdout, re.findall(r"<errorMessage>(.*?)<", checked.stdout)[:3]
