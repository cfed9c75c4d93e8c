"""The pieces that every part of the results shares."""

from typing import Literal

import msgspec

TaskName = Literal["binary", "multiclass", "regression"]
Direction = Literal["higher", "lower", "zero"]
"""Where a metric's better values lie."""
Unit = Literal["score", "percent", "target", "target_squared", "loss"]
"""A metric's unit: a score up to 1, a percentage, the target's unit or its square, or none."""
Label = bool | int | float | str | None
"""A class or a cell as the user wrote it. As a class, None is "the class that the data never shows"."""

MASK = "•••"
"""What stands for a hidden part of a text."""
FEWEST_SHARING = 10
"""The rows that must share a value, or make up a group, for it to single out nobody."""


def stand_in(number: int) -> str:
    """For a hidden category. A report shows it as "value 3"."""
    return f"{MASK} {number}"


def stand_in_number(value: Label) -> str | None:
    number = value.removeprefix(f"{MASK} ") if isinstance(value, str) and value.startswith(MASK) else ""
    return number if number.isdigit() else None


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """A field left at its default is left out of the JSON, so new fields need no migration."""


class Estimate(Record, frozen=True):
    """A value and its 95 % interval, or the reason why there is no value."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        """The interval; the value itself where there is none."""
        assert self.value is not None
        if self.low is None or self.high is None:
            return self.value, self.value
        return self.low, self.high
