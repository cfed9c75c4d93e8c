"""Results to JSON and back."""

import json
from typing import Any

import msgspec

from reportgen.errors import InputError
from reportgen.results.report import FORMAT, Results


class _Versioned(msgspec.Struct):
    format: int


def encode(record: msgspec.Struct) -> bytes:
    try:
        return msgspec.json.encode(record, enc_hook=lambda numpy_value: numpy_value.tolist()) + b"\n"
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text {error.object[:60]!r} is not valid Unicode: it was decoded wrongly."
        ) from error


def check_format(written_as: int, name: str) -> None:
    if written_as > FORMAT:
        raise InputError(
            f"{name} has format {written_as}, and this release reads up to {FORMAT}. Upgrade reportgen."
        )


def decode(document: bytes, name: str = "The report") -> Results:
    try:
        check_format(msgspec.json.decode(document, type=_Versioned).format, name)
        return msgspec.json.decode(document, type=Results)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{name} is not a report's JSON: {error}.") from error


def rounded(results: Results, digits: int) -> Results:
    document = json.loads(encode(results), parse_float=lambda text: float(f"{float(text):.{digits}g}"))
    return decode(msgspec.json.encode(document))


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Results)}
