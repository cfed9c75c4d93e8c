import pytest
from huggingface_hub import ModelCard
from pypdf import PdfReader
from support import values

import reportgen

BEFORE = """---
# Mine
license:   mit
tags: [a, 'b']
model-index:
  - name: mine
    results:
      - task: {type: other}  # kept
        dataset: {name: theirs, type: theirs}
        metrics:
          - {type: bleu, value: 0.5}

# About language
language: no
---
# Título

Text  with --- and trailing spaces.\x20\x20
"""


def counted(tp=30, **options):
    return reportgen.evaluate_counts(tp=tp, fp=5, fn=9, tn=80, **options)


def test_a_new_card_parses_and_its_pdf_has_no_rows(reports, tmp_path):
    card = reports["binary"].update_model_card(tmp_path / "README.md")
    assert {each.metric_type: each.metric_value for each in ModelCard.load(card).data.eval_results} == values(
        reports["binary"]
    )
    assert "Conclusiones de evaluación" in card.read_text(
        encoding="utf-8"
    ) and "(evaluation.pdf)" in card.read_text(encoding="utf-8")
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "evaluation.pdf").pages)
    assert "omite las filas individuales" in text and "Casos explicados" not in text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_all_else_stays_and_a_second_run_changes_nothing(cli, tmp_path, newline):
    card = tmp_path / "README.md"
    card.write_bytes(BEFORE.replace("\n", newline).encode())
    counted().update_model_card(card)
    card.write_bytes(card.read_bytes() + b"After.")
    counted(tp=40, dataset="no: [x] #\n---", name="<!-- reportgen:end -->").save("r.json")
    assert cli("card", "r.json", card)[0] == 0
    written = card.read_bytes(), (tmp_path / "evaluation.pdf").read_bytes()
    lines = iter(written[0].decode().split(newline))
    assert all(line in lines for line in [*BEFORE.splitlines(), "After."])
    results = ModelCard.load(card).data.eval_results
    assert [each.metric_value for each in results if each.metric_type in ("bleu", "recall")] == [0.5, 40 / 49]
    assert results[-1].dataset_name == "no: [x] #\n---"
    assert cli("card", "r.json", card)[0] == 0
    assert (card.read_bytes(), (tmp_path / "evaluation.pdf").read_bytes()) == written


@pytest.mark.parametrize(
    "text", ["---\na: [\n---\n", "---\n- a list\n---\n", "<!-- reportgen:start -->\nmine\n"]
)
def test_a_card_that_cannot_be_read_is_left_alone(tmp_path, text):
    (tmp_path / "README.md").write_text(text)
    with pytest.raises(reportgen.InputError):
        counted().update_model_card(tmp_path / "README.md")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("README.md", text)]


def test_mlflow(tmp_path, monkeypatch):
    import mlflow

    monkeypatch.chdir(tmp_path)
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path / 'runs.db'}")
    report = reportgen.evaluate_counts(
        matrix=[[50, 2, 1], [3, 40, 0], [0, 4, 30]],
        classes=["<=50K", ">50K", "año (€)"],
        require="accuracy>=0.5",
    )
    with pytest.raises(reportgen.InputError, match="no active"):
        report.log_to_mlflow()
    with mlflow.start_run() as run:
        report.log_to_mlflow()
    logged = mlflow.get_run(run.info.run_id).data
    assert logged.tags["reportgen.verdict"] == "approve"
    assert logged.metrics["accuracy"] == values(report)["accuracy"]
    assert [logged.metrics[f"class/{key}/recall"] for key in ("50K__0", "50K__1", "ano")] == [
        50 / 53,
        40 / 43,
        30 / 34,
    ]
    assert len(mlflow.MlflowClient().list_artifacts(run.info.run_id, "reportgen")) == 3
