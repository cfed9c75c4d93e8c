"""Sizes past which input is refused. Each is well above real use."""

from reportgen.errors import InputError

CLASSES = 2_000
COLUMNS = 20_000
NUMBER = 1e60
TEXT_CHARACTERS = 1_000_000
NAME_CHARACTERS = 5_000
NOTES_CHARACTERS = 100_000
EXPLAINED_ROWS = 100
REQUIREMENTS = 100
JSON_BYTES = 100_000_000
TEXT_FILE_BYTES = 2_000_000_000


def check(what: str, size: int, limit: int, advice: str = "") -> None:
    if size > limit:
        raise InputError(f"Too many {what}: {size:,}, and the limit is {limit:,}. {advice}".strip())
