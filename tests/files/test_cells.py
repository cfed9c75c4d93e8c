from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.files.cells import Numbers
from reportgen.files.dates import Dates


def test_full_width_digits_are_numbers_and_superscripts_are_not():
    typed = "\uff11\uff13\uff0e\uff15"
    assert Numbers.of(pa.chunked_array([[typed, "2.25"]])).read(".").tolist() == [13.5, 2.25]
    assert Numbers.of(pa.chunked_array([["10²", "2.25"]])) is None


CELLS = [
    "0",
    "12",
    "-3",
    "+4",
    "007",
    "0x1A",
    "1.5",
    "0.25",
    "1.234",
    "1,5",
    "1e3",
    "nan",
    "inf",
    "NA",
    "",
    " 5",
    "9" * 20,
]


@given(st.sampled_from(["7", "1.5"]), st.lists(st.sampled_from(CELLS), max_size=3))
def test_a_long_column_is_read_as_a_short_one(usual, odd):
    short, long = (Numbers.of(pa.chunked_array([[usual] * times + odd])) for times in (1, 600))
    assert (short and short.marks) == (long and long.marks)
    if short:
        assert short.read(short.marks[0]).equals(long.read(long.marks[0])[599:].reset_index(drop=True))


@given(
    st.lists(st.datetimes(datetime(1000, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S",
            "%d/%m/%Y %H:%M",
            "%m-%d-%Y %I:%M %p",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y/%m/%d",
            "%d.%m.%Y",
        ]
    ),
)
def test_dates_are_read_as_python_reads_them(moments, form):
    texts = [moment.strftime(form) for moment in moments]
    expected = [str(datetime.strptime(text, form)).removesuffix(" 00:00:00") for text in texts]
    order = "mdy" if form.startswith("%m") else "dmy"
    assert Dates.of(pa.chunked_array([[*texts, "NA"]])).read(order).to_pylist() == [*expected, None]


@pytest.mark.parametrize(
    "text", ["1.2.10", "31/02/2024", "2024-13-01", "1 2 2024", "1/2-2024", "3 foo 2024", "1/1/2024 25:00"]
)
def test_what_is_no_date(text):
    assert not Dates.of(pa.chunked_array([[text]])).timestamps
