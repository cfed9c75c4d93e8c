from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from support import conclusions, customers, encoded, page, values

from reportgen import InputError, evaluate, evaluate_predictions

FRAMES = {
    "index": lambda X: X.set_axis([f"row{i}" for i in range(len(X))]),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow_backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "category": lambda X: X.astype({"city": "category"}),
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
}
COLUMNS = [list, tuple, np.asarray, pl.Series, pa.array, pd.Categorical, lambda y: pd.DataFrame({"y": y})]


@pytest.mark.parametrize("kind", FRAMES)
def test_any_frame_gives_the_same_report(kind):
    X, y, _ = customers(300)
    model = encoded(LogisticRegression()).fit(X, y)
    expected = evaluate(model, X, y).to_dict()
    found = evaluate(model, FRAMES[kind](X), y.tolist()).to_dict()
    for part in ("confusion", "segments", "error_profiles", "provenance"):
        assert found[part] == expected[part]
    assert [each["value"] for each in found["explanation"]["importance"]] == pytest.approx(
        [each["value"] for each in expected["explanation"]["importance"]]
    )


@pytest.mark.parametrize("container", COLUMNS)
def test_any_column(container):
    assert values(evaluate_predictions(container(list("aabbc")), container(list("abbbc"))))["accuracy"] == 0.8


@pytest.mark.parametrize(
    "container", [np.asarray, lambda X: X.tolist(), sparse.csr_matrix, sparse.coo_array, pd.DataFrame]
)
def test_any_matrix(container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)) * (rng.random((200, 4)) < 0.6)
    y = X[:, 2] + rng.normal(0, 0.3, 200) > 0
    model = LogisticRegression().fit(X[:100], y[:100])
    report = evaluate(model, container(X[100:]), y[100:], train=(container(X[:100]), y[:100]))
    assert values(report)["accuracy"] == model.score(X[100:], y[100:])
    assert report.to_dict()["explanation"]["importance"][0]["feature"] in ("x2", "2")


def test_errors_come_worst_first_with_the_users_index():
    errors = evaluate_predictions(
        pd.Series([1, 1, 0, 0], index=list("abcd")), y_score=[0.9, 0.3, 0.95, 0.2]
    ).errors()
    assert errors.index.tolist() == list("cbda")
    assert errors.error.tolist() == [True, True, False, False]


LABELS = st.one_of(
    st.integers(-3, 3),
    st.booleans(),
    st.sampled_from(["a", "b", "sí", "no", "$", "<b>", "年", "x y"]),
    st.sampled_from([0.5, 2.0]),
)
CELLS = st.one_of(LABELS, st.none(), st.floats(), st.text(max_size=4), st.dates())


def report_or_input_error(data):
    rows = data.draw(st.integers(0, 8))

    def column(cells, alphabet=3):
        chosen = data.draw(st.lists(cells, min_size=1, max_size=alphabet))
        return data.draw(st.lists(st.sampled_from(chosen), min_size=rows, max_size=rows))

    truth = column(data.draw(st.sampled_from([LABELS, CELLS])))
    predicted = data.draw(st.sampled_from([data.draw(st.permutations(truth)), column(CELLS), None]))
    score = data.draw(
        st.sampled_from(
            [None, None, column(st.floats(0, 1), 5), column(st.floats()), np.full((rows, 3), 1 / 3)]
        )
    )
    options = data.draw(
        st.fixed_dictionaries(
            {},
            optional={
                "groups": st.just(column(CELLS)),
                "positive": LABELS,
                "sample_weight": st.just(column(st.floats(0, 9))),
            },
        )
    )
    try:
        report = evaluate_predictions(truth, predicted, score, {"x": column(CELLS)}, **options)
    except InputError:
        return False
    assert report.to_dict()["rows"] + report.to_dict().get("rows_without_truth", 0) == rows
    assert "<html" in page(report)
    return True


def test_any_input_ends_in_a_report_or_an_input_error():
    reported = []

    @settings(max_examples=200)
    @given(st.data())
    def draw(data):
        reported.append(report_or_input_error(data))

    draw()
    assert sum(reported) >= 20


@given(
    st.lists(
        st.text("abcñ$ ", min_size=1, max_size=3).filter(lambda s: s == " ".join(s.split())),
        min_size=2,
        max_size=5,
        unique=True,
    ),
    st.integers(0, 999),
)
def test_any_labels_give_the_right_accuracy(names, seed):
    truth, predicted = np.random.default_rng(seed).choice(names, (2, 30))
    assert values(evaluate_predictions(truth, predicted))["accuracy"] == pytest.approx(
        accuracy_score(truth, predicted)
    )


PIECES = st.sampled_from(
    ["recall", "mae", "[1]", "[", ">=", "<", "=", "0.5", ",", "1e999", "%", " ", "nan", "-", "9"]
)


@given(
    st.sampled_from(
        [
            ("recall", "recall"),
            ("F1", "f1"),
            ("sensibilidad", "recall"),
            ("recall[0]", "recall"),
            ("AUC", "roc_auc"),
        ]
    ),
    st.sampled_from([(">=", ">="), ("≥", ">="), (">", ">")]),
    st.integers(0, 1000),
    st.sampled_from(
        [lambda n: f"{n / 1000}", lambda n: f"{n / 1000}".replace(".", ","), lambda n: f"{n / 10} %"]
    ),
    st.sampled_from(["", " ", "  "]),
)
def test_a_requirement_is_read_however_it_is_written(metric, op, thousandths, written, space):
    text = space.join(["", metric[0], op[0], written(thousandths), ""])
    report = evaluate_predictions([0, 1, 1], y_score=[0.1, 0.9, 0.2], require=text)
    found = report.to_dict()["decision"]["requirements"][0]["requirement"]
    assert (found["metric"], found["op"], found["threshold"]) == (
        metric[1],
        op[1],
        pytest.approx(thousandths / 1000),
    )
    assert conclusions(report)


def test_a_mangled_requirement_is_read_or_refused():
    read = []

    @settings(max_examples=150)
    @given(st.integers(0, 3), st.lists(PIECES, max_size=2))
    def mangle(place, pieces):
        parts = ["recall", ">=", "0.5"]
        with suppress(InputError):
            report = evaluate_predictions(
                [0, 1, 1], [0, 1, 0], require="".join([*parts[:place], *pieces, *parts[place:]])
            )
            read.append(report.to_dict()["decision"]["requirements"][0]["requirement"]["threshold"])

    mangle()
    assert 5 < len(read) < 145 and all(0 <= threshold <= 1 for threshold in read)


def test_a_model_fitted_on_an_array_gets_an_array():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    X, y, _ = customers(200)
    X = X[["age", "noise"]]
    model = make_pipeline(FunctionTransformer(lambda x: x[:, :1]), LogisticRegression()).fit(X.to_numpy(), y)
    assert values(evaluate(model, X, y))["accuracy"] == model.score(X.to_numpy(), y)
