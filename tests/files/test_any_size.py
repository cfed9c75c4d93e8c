"""A file gives the same report in memory and on DuckDB, and the right one."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from sklearn.linear_model import LogisticRegression, Ridge
from support import encoded, shown, values

import reportgen
from reportgen import InputError

ROWS = 400
rng = np.random.default_rng(0)
Y = rng.integers(2, size=ROWS)
SAID = np.where(rng.random(ROWS) < 0.2, 1 - Y, Y)
ACCURACY = np.mean(Y == SAID)


@contextmanager
def as_if_large():
    """With blocks so small that every file is cut up, inside cells and characters too."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "ingestion.tables.TEXT_BYTES": 0,
            "ingestion.tables.PARQUET_CELLS": 0,
            "files.delimited.BLOCK_BYTES": 1202,
            "files.delimited.OPENING_CHARACTERS": 1000,
            "files.parquet.PART_CELLS": 500,
        }.items():
            patch.setattr(f"reportgen.{name}", value)
        patch.setattr("reportgen.engines.sampling.fits_in_a_sample", lambda rows: False)
        yield


def without_rounding(value):
    if isinstance(value, dict):
        return {name: without_rounding(each) for name, each in value.items()}
    if isinstance(value, list):
        return [without_rounding(each) for each in value]
    return pytest.approx(value, rel=1e-8, abs=1e-12) if isinstance(value, float) else value


def exact_parts(report):
    """All that an engine promises to count on every row."""
    found = report.to_dict()
    names = (
        "task",
        "rows",
        "rows_without_truth",
        "rows_skipped",
        "classes",
        "positive",
        "confusion",
        "score_reading",
    )
    binned = ("roc_auc", "average_precision", "median_ae")
    return {name: found.get(name) for name in names} | {
        "metrics": {name: value for name, value in values(report).items() if name not in binned},
        "groups": [
            [(each["value"], each["rows"]) for each in part["groups"]] for part in found.get("groups", [])
        ],
        "worst": found.get("worst") if found["task"] == "regression" else None,
    }


def at_both_sizes(evaluate):
    """The report in memory, once DuckDB has given the same; or the refusal that both give."""
    try:
        small = evaluate()
    except InputError:
        with as_if_large(), pytest.raises(InputError):
            evaluate()
        raise
    with as_if_large():
        large = evaluate()
    assert "scale" in large.to_dict()["provenance"] and "scale" not in small.to_dict()["provenance"]
    assert exact_parts(large) == without_rounding(exact_parts(small))
    return small


def report_of(data, truth="y", predicted="p", **options):
    return at_both_sizes(lambda: reportgen.evaluate_predictions(truth, predicted, data=data, **options))


@pytest.fixture
def csv(tmp_path):
    def write(*lines):
        (tmp_path / "t.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / "t.csv"

    return write


def labelled(names=(0, 1), form="{y},{p}"):
    return [form.format(y=names[y], p=names[p], k=k) for k, (y, p) in enumerate(zip(Y, SAID, strict=True))]


def test_decimals_after_many_whole_numbers(csv):
    report = report_of(
        csv("y,p", *["0,0"] * 1200, *(f"{k % 9}.1,{k % 9}.4" for k in range(2800))), require="mae<=0.1"
    )
    assert (values(report)["mae"], report.verdict) == (pytest.approx(0.21), "redesign")
    assert (
        report_of(csv("y,p", *["0,0"] * 6000, *(f"{k}.1,{k}.4" for k in range(50)))).to_dict()["task"]
        == "regression"
    )


def test_rows_that_are_no_data_are_counted(csv):
    rows = labelled()
    report = report_of(
        csv(
            "A title",
            "y,p",
            *rows[:200],
            "NA,1",
            "y,p",
            "",
            ",",
            *rows[200:],
            "Total,212",
            "Made by the team",
        )
    )
    found = report.to_dict()
    assert (found["rows"], found["rows_without_truth"], found["rows_skipped"], found["classes"]) == (
        ROWS,
        1,
        3,
        [0, 1],
    )
    assert (
        "400 (and 1 row left out for having no truth and 3 rows left out as a header, total or note)"
        in shown(report, "en")
    )


@pytest.mark.parametrize(
    ("header", "form", "last", "kept"),
    [
        ("y,p", "{y},{p}", "media,baja", True),
        ("y,p", "{y},{p}", "total,total", True),
        ("y,p", "{y},{p}", "#tag,alta", True),
        ("y,p,x", "{y},{p},{k}", "media,alta,200", True),
        ("zone,y,p", "north,{y},{p}", "media,alta,baja", True),
        ("zone,y,p", "north,{k},{k}.5", "media,3,3.5", True),
        ("y,p", "{y},{p}", "Total,", False),
        ("y,p", "{y},{p}", "Total,400", False),
        ("y,p", "{y},{p}", "# end", False),
        ("zone,y,p", "north,{k},{k}.5", "Total,79800,80000", False),
        ("zone,y,p", "north,{k},{k}.5", "Media,199.5,200", False),
        ("id,y,p", "{k},{y},{p}", "TOTAL,,", False),
        ("zone,y,p", "north,{k},{k}.5", ",79800,80000", False),
        ("zone,y,p", "north,{k},{k}.5", "All,79800,80000", False),
        ("zone,y,p", "north,{k},{k}.5", "Media Markt,5000,1000", True),
    ],
)
def test_a_last_row_is_dropped_only_if_it_is_no_data(csv, header, form, last, kept):
    found = report_of(csv(header, *labelled(("alta", "baja"), form), last)).to_dict()
    assert (found["rows"], found.get("rows_skipped", 0)) == (ROWS + kept, 1 - kept)


def test_decimal_commas(csv):
    lines = (f"{k},5;1.{k:03},25" for k in range(ROWS))
    assert values(report_of(csv("y;p", *lines)))["mae"] == 999.75


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_names_that_duckdb_would_confuse(tmp_path, suffix):
    table = pd.DataFrame(
        {"Y": 1 - Y, "y": Y, "p": SAID, "file_row_number": 7, "file_index": 1, "position": 3}
    )
    getattr(table, f"to_{suffix}")(file := tmp_path / f"t.{suffix}", index=False)
    assert values(report_of(file))["accuracy"] == ACCURACY
    assert values(report_of(file, "Y"))["accuracy"] == pytest.approx(1 - ACCURACY)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_folders(tmp_path, suffix):
    def save(folder, rows, **more):
        (tmp_path / folder).mkdir(parents=True)
        getattr(pd.DataFrame({"p": SAID[rows], **more}), f"to_{suffix}")(
            tmp_path / folder / f"part.{suffix}", index=False
        )

    save("t/a=0.1/y=0", Y == 0, a="x")
    save("t/a=0.2/y=1", Y == 1, a="z")
    save("t/a=0.2/y=__HIVE_DEFAULT_PARTITION__", slice(5), a="z")
    for hidden in (".ipynb_checkpoints", "_temporary/0", "_delta_log"):
        save(f"t/a=0.1/y=0/{hidden}", slice(None), a="x")
    for data in (tmp_path / "t", tmp_path / f"t/**/*.{suffix}"):
        report = report_of(data, groups="a")
        found = report.to_dict()
        assert (found["rows"], found["rows_without_truth"], found["classes"]) == (ROWS, 5, [0, 1])
        assert values(report)["accuracy"] == ACCURACY
        assert {group["value"] for group in found["groups"][0]["groups"]} == {"x", "z"}
    (tmp_path / "t/_delta_log").mkdir()
    (tmp_path / "t/_delta_log/1.json").write_text('{"remove":{"path":"a=0.1/y=0/part.parquet"}}')
    with pytest.raises(InputError, match="Delta table"):
        report_of(tmp_path / "t")


def test_parquet_keeps_its_types_and_loses_its_index(tmp_path):
    levels = pd.Categorical.from_codes(Y + SAID, ["low", "mid", "high"], ordered=True)
    table = pd.DataFrame(
        {"y": levels, "p": levels[::-1], "code": "007"}, index=pd.Index(rng.permutation(ROWS), name="key")
    )
    table.to_parquet(tmp_path / "t.parquet")
    report = report_of(tmp_path / "t.parquet", groups="code")
    assert report.to_dict()["classes"] == ["low", "mid", "high"] and "key" not in report.errors()
    assert report_of(tmp_path / "t.parquet", row_id="key").errors().row_id.nunique() == ROWS
    words = np.array(["No", "Yes", "NA"])
    parquet.write_table(
        pa.table({"y": words[np.append(Y, 2)], "p": words[np.append(SAID, 0)]}), tmp_path / "na.parquet"
    )
    assert report_of(tmp_path / "na.parquet").to_dict()["rows_without_truth"] == 1


@pytest.mark.parametrize("last", ["399", ""])
def test_a_row_id_that_names_no_one_row(csv, last):
    with pytest.raises(InputError, match="row_id"):
        report_of(csv("id,y,p", *labelled(form="{k},{y},{p}"), f"{last},1,1"), row_id="id")


def test_an_open_ended_date(csv):
    ends = np.where((Y != SAID) | (np.arange(ROWS) % 9 == 0), "31/12/9999", "13/03/2024")
    path = csv("y,p,ends", *(f"{row},{end}" for row, end in zip(labelled(), ends, strict=True)))
    segment = report_of(path).to_dict()["segments"][0]
    with as_if_large():
        large = reportgen.evaluate_predictions("y", "p", data=path)
    assert segment["rows"] == large.to_dict()["segments"][0]["rows"] == np.sum(ends == "31/12/9999")
    assert shown(large)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["y,p,text", *labelled(form="{y},{p},fine"), '1,1,"never closed', "0,0,fine"],
            "line 402 .* never closed",
        ),
        (
            [
                "y\tp\ttext",
                '1\t1\t"he said',
                "0\t0\tfine",
                '1\t0\t"she said',
                *labelled(form="{y}\t{p}\tfine"),
            ],
            "line 2 .* rows below",
        ),
        (["y,p", *labelled(), "1,1,1", "0,0"], "line 402 .* 3 cells"),
    ],
)
def test_a_row_is_never_lost_to_a_stray_quote_or_cell(csv, lines, message):
    with pytest.raises(InputError, match=message):
        report_of(csv(*lines))


def test_the_flags_of_an_ambiguous_file_are_options(tmp_path):
    text = "y:p:día\n" + "".join(f"{k}.200:{k}.300:01/02/2024\n" for k in range(1, 50))
    (file := tmp_path / "t.csv").write_bytes(text.encode("utf-16-le"))
    options = {"encoding": "utf-16-le", "separator": ":", "decimal": ".", "dates": "mdy"}
    assert values(report_of(file, **options))["mae"] == pytest.approx(0.1)
    assert values(report_of(file, **options | {"decimal": ","}))["mae"] == 100
    assert set(report_of(file, **options).errors()["día"]) == {"2024-01-02"}
    for name in ("encoding", "decimal", "dates"):
        with pytest.raises(InputError, match=f"{name}="):
            report_of(file, **options | {name: None})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name, said in (("old", 1 - SAID), ("new", SAID)):
            pd.DataFrame({"y": Y, "p": said}).to_excel(book, sheet_name=name, index=False)
    assert (
        values(reportgen.evaluate_predictions("y", "p", data=tmp_path / "t.xlsx", sheet="new"))["accuracy"]
        == ACCURACY
    )


def test_a_reader_that_leaves_early_changes_no_exit_status(tmp_path):
    arguments = ["counts", "--matrix", "50,2;30,40", "--require", "recall>=0.99", "-o", tmp_path / "r.json"]
    command = subprocess.Popen(
        [sys.executable, "-m", "reportgen", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    command.stdout.close()
    assert (command.stderr.read(), command.wait()) == (b"", 1)


LABELS = [
    ("0", "1"),
    ("No", "Sí"),
    ("FALSE", "TRUE"),
    ("NA", "EU"),
    ("1.1", "1.10"),
    ("media", "total"),
    ("07", "7"),
]
CATEGORIES = [
    ("10", "20", "30"),
    ("007", "7", "x"),
    ("True", "False"),
    ("León", 'el "Ávila", sur', "a\nb"),
    ("13/01/2024", "5%"),
]


@st.composite
def awkward_tables(draw):
    """A frame, and a way of saving it that people use."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(60, 250))
    kinds = draw(st.sampled_from(CATEGORIES))
    late = np.arange(rows) > draw(st.sampled_from([0, rows - 15]))
    frame = pd.DataFrame(
        {
            "kind": np.where(late, rng.choice(kinds, rows), kinds[0]),
            "x": np.where(late, rng.normal(0, 3000, rows).round(2), rng.integers(9, size=rows)),
            "note": np.where(
                late & (rng.random(rows) < 0.5), "año", draw(st.sampled_from(["", "12", "2024-01-31"]))
            ),
        }
    )
    names = draw(st.sampled_from([*LABELS, None]))
    if names is None:
        frame["y"] = frame.x + (frame.kind == kinds[0]) + late * rng.normal(size=rows).round(2)
        frame["p"] = frame.y + np.where(late, rng.normal(size=rows).round(2), 0)
    else:
        frame["y"], frame["p"] = (np.array(names)[rng.permutation(rows) % 2] for _ in range(2))
    style = {
        "separator": st.sampled_from(";\t,|"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "suffix": st.sampled_from(["csv", "csv", "csv", "csv.gz", "parquet"]),
        "files": st.integers(1, 3),
        **dict.fromkeys(["comma", "title", "again", "total", "upper"], st.booleans()),
    }
    return frame, draw(st.fixed_dictionaries(style))


def save(frame, style, folder):
    import gzip

    separator, newline = style["separator"], style["newline"]
    frame = frame.rename(columns=str.upper) if style["upper"] else frame
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), style["files"])):
        file, part = folder / f"{number}.{style['suffix']}", frame.iloc[rows]
        if style["suffix"] == "parquet":
            part.to_parquet(file)
            continue
        written = {"sep": separator, "index": False, "lineterminator": newline, "float_format": "%.10g"}
        written["decimal"] = "," if style["comma"] else "."
        text = f"Results of the test{newline}{newline}" * style["title"] + part[:10].to_csv(**written)
        text += (
            newline
            + part[10:].to_csv(header=style["again"], **written)
            + f"Total{separator}{newline}" * style["total"]
        )
        content = text.encode(style["encoding"])
        file.write_bytes(gzip.compress(content) if file.suffix == ".gz" else content)


@pytest.mark.slow
@settings(max_examples=40)
@given(awkward_tables(), st.booleans())
def test_awkward_tables(table, with_a_model):
    frame, style = table
    regression = frame.y.dtype.kind == "f"
    options = {"explain": False, "task": "regression" if regression else None}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr("reportgen.files.row_filter.HELD_ROWS", 20)
        save(frame, style, Path(folder))
        if with_a_model:
            model = encoded(Ridge() if regression else LogisticRegression()).fit(
                frame[["kind", "x"]], frame.y
            )
            predicted = model.predict(frame[["kind", "x"]])
            report = at_both_sizes(lambda: reportgen.evaluate(model, folder, "y", groups="note", **options))
        else:
            predicted, report = frame.p, report_of(folder, groups=["kind", "note"], **options)
    assert report.to_dict()["rows"] == len(frame)
    if regression:
        assert values(report)["mae"] == pytest.approx(abs(predicted - frame.y).mean())
    else:
        assert values(report)["accuracy"] == pytest.approx(np.mean(predicted == frame.y))
