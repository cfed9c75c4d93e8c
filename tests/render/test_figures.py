import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from support import page

import reportgen

SVG = "{http://www.w3.org/2000/svg}"
ODD = "<b>&../x"


def texts(path):
    return [each.text for each in ElementTree.parse(path).iter(f"{SVG}text")]


def test_every_figure_of_the_page_is_a_file(reports, tmp_path):
    report = reports["binary"]
    paths = {path.stem: path for path in report.save_figures(tmp_path / "new", format="svg", lang="en")}
    assert sorted(paths.values()) == sorted((tmp_path / "new").iterdir())
    assert len(paths) == page(report).count("<figure")
    assert {str(count) for row in report.results.confusion for count in row} <= set(
        texts(paths["confusion-matrix"])
    )
    assert "False-positive rate" in texts(paths["roc-curve"])

    bars = [
        float(each.get("width"))
        for each in ElementTree.parse(paths["importance-shap"]).findall(f"{SVG}rect")[1:]
    ]
    importance = [each.value for each in report.results.explanation.importance]
    assert np.divide(bars, bars[0]) == pytest.approx(np.divide(importance, importance[0]), abs=0.01)


def test_a_png_holds_the_figure_and_little_else(tmp_path):
    [path, *_] = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050).save_figures(tmp_path)
    pixels = np.asarray(Image.open(io.BytesIO(path.read_bytes())))
    assert path.name == "matriz-de-confusion.png" and pixels.shape[1] > 1000 > pixels.shape[0]
    assert 0.1 < (abs(pixels.astype(int) - (0x1F, 0x5C, 0x99)).max(axis=2) < 3).mean() < 0.5
    assert (pixels[-5:] == 255).all() and (pixels[:, -5:] == 255).all()


def test_users_text_stays_text_in_a_figure(tmp_path):
    report = reportgen.evaluate_counts(tp=3, fp=4, fn=8, tn=10, classes=["ok", ODD])
    assert ODD in texts(report.save_figures(tmp_path, format="svg")[0])


def test_a_bad_format_or_folder_is_refused(tmp_path):
    report = reportgen.evaluate_counts(tp=3, fp=4, fn=8, tn=10)
    with pytest.raises(reportgen.InputError, match="png"):
        report.save_figures(tmp_path, format="jpg")
    with pytest.raises(reportgen.InputError, match="not a folder"):
        report.save_figures(report.save(tmp_path / "r.json"))


def test_the_command_writes_them(cli, tmp_path):
    assert cli("counts", "--matrix", "5,2;1,9", "-o", "r.json")[0] == 0
    status, printed = cli("render", "r.json", "--figures", "out", "--figure-format", "svg", "--lang", "en")
    assert status == 0 and "Next step: " in printed and "Saved to out" in printed
    assert "Confusion matrix" in texts(tmp_path / "out" / "confusion-matrix.svg")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["out", "r.json"]
