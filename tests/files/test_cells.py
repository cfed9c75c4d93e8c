import pyarrow as pa

from reportgen.files.cells import Numbers


def test_full_width_digits_are_numbers_and_superscripts_are_not():
    typed = "\uff11\uff13\uff0e\uff15"
    assert Numbers.of(pa.chunked_array([[typed, "2.25"]])).read(".").tolist() == [13.5, 2.25]
    assert Numbers.of(pa.chunked_array([["10²", "2.25"]])) is None
