"""A file as people really save it gives the same report as the clean one."""

import gzip
import lzma
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import customers, encoded, values

import reportgen
from reportgen.models import registry

X, CHURN, SPEND = customers(120)
CLEAN = X.assign(
    alta=pd.date_range("2024-01-01", periods=120, freq="3D").strftime("%Y-%m-%d"),
    socio=np.where(CHURN == "leaves", "Sí", "No"),
    real=(SPEND * 31).round(2),
    predicción=(3100 + (X.age - 50) * 31.5).round(2),
)
FLAGS = ["--target", "real", "--prediction", "predicción", "--groups", "socio"]


def euros(column):
    return column.map("{:,.2f} €".format).str.translate(str.maketrans(",.", ".,"))


def spanish_excel(frame):
    spelled = frame.assign(
        real=euros(frame.real),
        predicción=euros(frame.predicción),
        alta=pd.to_datetime(frame.alta).dt.strftime("%d/%m/%Y"),
    )
    spelled.loc[::7, "socio"] = spelled.socio[::7].replace({"Sí": "si", "No": "NO "})
    spelled.loc[::9, "city"] = " " + spelled.city[::9]
    lines = (
        spelled.rename(columns={"real": " Real ", "predicción": "PREDICCION"})
        .to_csv(sep=";", decimal=",", index=False)
        .splitlines()
    )
    return "\r\n".join(
        [
            "Resultados de 2024, real y predicción;;;",
            "",
            *lines[:50],
            ";;;;;;;",
            "",
            *lines[50:],
            "Total;;;;;;1;2",
            "",
        ]
    )


def excel_with_title(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Notas"]]).to_excel(book, sheet_name="Portada", header=False, index=False)
        CLEAN.assign(alta=pd.to_datetime(CLEAN.alta)).to_excel(
            book, sheet_name="Datos", startrow=2, startcol=1, index=False
        )


WRITERS = {
    "tabs.tsv": lambda path: CLEAN.to_csv(path, sep="\t", index=False),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.to_csv(index=False).encode())),
    "packed.csv.xz": lambda path: path.write_bytes(lzma.compress(CLEAN.to_csv(index=False).encode())),
    "packed.csv.zip": lambda path: CLEAN.to_csv(path, index=False),
    "columns.parquet": CLEAN.to_parquet,
    "lines.jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True),
    "book.xlsx": excel_with_title,
    **{
        f"{name}.csv": lambda path, name=name: path.write_bytes(spanish_excel(CLEAN).encode(name))
        for name in ("utf-8-sig", "cp1252", "utf-16")
    },
}


def report_of(cli, file, *flags):
    status, output = cli("evaluate", file, *flags, "-o", "r.json")
    assert status == 0, output
    return reportgen.load("r.json")


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_report_from_any_file(cli, name):
    CLEAN.to_csv("clean.csv", index=False)
    WRITERS[name](Path(name))
    expected = reportgen.evaluate_predictions(
        CLEAN.real, CLEAN.predicción, features=CLEAN.iloc[:, :6], groups="socio"
    ).to_dict()
    assert report_of(cli, "clean.csv", *FLAGS).to_dict() == expected
    total = {"rows_skipped": 1} if name.startswith(("utf", "cp")) else {}
    assert report_of(cli, name, *FLAGS).to_dict() == expected | total


@pytest.mark.parametrize(
    ("content", "flag", "mae"),
    [
        ("y;p\n1.200;1.300\n2.500;2.400\n", ["--decimal", ","], 100),
        ('y,p\n"1,200","1,300"\n"2,500","2,400"\n', ["--decimal", "."], 100),
        ("y,p,d\n1.5,2.5,01/02/2024\n3.5,2.5,03/04/2024\n", ["--dates", "dmy"], 1),
    ],
)
def test_what_is_ambiguous_is_asked(cli, content, flag, mae):
    Path("a.csv").write_text(content)
    flags = ["--target", "y", "--prediction", "p", "--task", "regression"]
    status, output = cli("evaluate", "a.csv", *flags)
    assert status == 2 and flag[0] in output
    assert values(report_of(cli, "a.csv", *flags, *flag))["mae"] == mae


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("y,p\n", "no rows"),
        ("y,p\n1,2\n1,2,3\n", "line 3"),
        ("y,p,p\n1,2,3\n", "more than one column"),
        ('y,p\n"a,b\nc,d\n', "line"),
    ],
)
def test_a_broken_file_is_named(cli, content, message):
    Path("a.csv").write_text(content)
    status, output = cli("evaluate", "a.csv", "--target", "y", "--prediction", "p")
    assert status == 2 and message in output


def test_na_can_be_a_class(cli):
    Path("a.csv").write_text("y,p\nNA,NA\nEU,NA\nEU,EU\n,EU\n")
    assert report_of(cli, "a.csv", "--target", "y", "--prediction", "p").to_dict()["confusion"] == [
        [1, 1],
        [0, 1],
    ]


def native_lightgbm(frame, y):
    from lightgbm import LGBMRegressor

    frame = frame.astype(dict.fromkeys(frame.columns[1:], "category"))
    model = LGBMRegressor(n_estimators=20, min_child_samples=3, min_data_per_group=3, verbose=-1).fit(
        frame, y
    )
    return model, model.predict(frame)


def native_xgboost(frame, y):
    from xgboost import XGBRegressor

    frame = frame.astype(dict.fromkeys(frame.columns[1:], "category"))
    model = XGBRegressor(n_estimators=20, enable_categorical=True).fit(frame, y)
    return model, model.predict(frame)


def one_hot(frame, y):
    model = encoded(Ridge()).fit(frame, y)
    return model, model.predict(frame)


@pytest.mark.parametrize("fit", [one_hot, native_lightgbm, native_xgboost])
def test_the_model_sees_categories_as_it_was_trained(cli, fit):
    rng = np.random.default_rng(0)
    levels = {
        "code": ["007", "07", "7"],
        "floor": ["1", "2"],
        "work": [" Private", " State"],
        "region": ["NA", "None", "EU"],
        "member": ["Sí", "No"],
    }
    frame = pd.DataFrame({"age": X.age, **{name: rng.choice(known, 120) for name, known in levels.items()}})
    y = sum(pd.factorize(frame[name])[0] * 10.5 for name in levels)
    model, predicted = fit(frame, y)
    joblib.dump(model, "m.joblib")
    saved = frame.assign(
        y=y, work=frame.work.str.strip().str.upper(), member=frame.member.replace("Sí", "si ")
    )
    if fit is native_xgboost and not registry.adapt(model).categories(frame)["member"].known:
        saved["member"] = frame.member  # This release cannot say how it spells accented levels.
    saved.rename(columns=str.title).to_csv("a.csv", sep=";", decimal=",", index=False)
    report = report_of(cli, "a.csv", "--target", "y", "--model", "m.joblib", "--no-explain")
    assert values(report)["mae"] == pytest.approx(abs(predicted - y).mean())


def test_spellings_units_and_month_names(cli):
    import unicodedata

    CLEAN.to_csv("clean.csv", index=False)
    typed = CLEAN.assign(
        city=[unicodedata.normalize("NFD", name) for name in CLEAN.city],
        alta=pd.to_datetime(CLEAN.alta).dt.strftime("%b %d, %Y"),
    )
    header, *lines = typed.to_csv(index=False).splitlines()
    Path("typed.csv").write_text("\n".join([header, "años,€,,,,,€,€", *lines]), encoding="utf-8")
    expected = report_of(cli, "clean.csv", *FLAGS).to_dict()
    assert report_of(cli, "typed.csv", *FLAGS).to_dict() == expected | {"rows_skipped": 1}
