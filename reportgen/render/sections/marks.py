"""Positions for the marks that the templates draw with CSS: bars, and intervals on a track."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from reportgen.results.base import Estimate


def place(value: float, start: float, end: float) -> float:
    """As a percentage of the way from `start` to `end`."""
    return round(min(max((value - start) / (end - start), 0), 1) * 100, 1) if end > start else 50.0


def bar(first: float, second: float, start: float, end: float) -> dict[str, Any]:
    left, right = sorted(place(value, start, end) for value in (first, second))
    return {"left": left, "width": round(right - left, 1), "negative": second < first}


def interval(
    estimate: Estimate, start: float, end: float, mark: float | None = None
) -> dict[str, Any] | None:
    if estimate.value is None:
        return None
    return {
        **bar(*estimate.bounds, start, end),
        "value": place(estimate.value, start, end),
        "mark": None if mark is None else place(mark, start, end),
    }


def around(estimate: Estimate, mark: float) -> dict[str, Any] | None:
    """On a track that just holds the interval and the mark."""
    if estimate.value is None:
        return None
    low, high = min(estimate.bounds[0], mark), max(estimate.bounds[1], mark)
    return interval(estimate, low - (high - low) / 5, high + (high - low) / 5, mark)


def shade(value: float, largest: float, steps: Sequence[float]) -> int:
    """How many of the rising `steps`, as shares of `largest`, the value exceeds."""
    return bisect_left([step * largest for step in steps], value)
