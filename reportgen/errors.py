"""The one error that bad input raises, and the pieces its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


def listed(values: Iterable[object], most: int = 8) -> str:
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest valid ones."""
    options = list(valid)
    by_spelling = {str(option).casefold(): option for option in options}
    nearest = [by_spelling[match] for match in get_close_matches(str(name).casefold(), by_spelling)]
    hint = f" Did you mean {listed(nearest)}?" if nearest else ""
    choices = f" Valid: {listed(options, most=20)}." if options else " There are none to choose from."
    return InputError(f"Unknown {kind} {name!r}.{hint}{choices}")


def describe(error: BaseException) -> str:
    """Another library's exception, short enough to quote."""
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line[:300]}"
