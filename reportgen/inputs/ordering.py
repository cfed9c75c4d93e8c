"""The order of labels that have one of their own: an ordered Categorical's, or that of ranges."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from reportgen.inputs.labels import key, plain
from reportgen.results.base import Label

_NUMBER = re.compile(r"((?<![\w)])-)?(\d+(?:\.\d+)?|inf\b)\s?(k\b)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d)(,(?=\d{3}\b)|\.(?=\d00\b))")
_SPAN = re.compile(r"[\dfk€%]\s*(-|–|—|,|\bto\b|\ba\b)\s*[-$€]?(\d|inf)", re.IGNORECASE)
_BELOW = re.compile(r"[<≤]|\b(less|under|below|up to|menos|menor|hasta)", re.IGNORECASE)


def own_order(labels: Sequence[Label], dtype: Any) -> list[Label] | None:
    """None where they have none. What is not one of them, such as a missing value, goes last."""
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        places = {key(plain(level)): place for place, level in enumerate(dtype.categories)}
        return sorted(labels, key=lambda label: places.get(key(label), len(places)))
    texts = {label: _THOUSANDS.sub("", label) for label in labels if isinstance(label, str)}
    starts = {label: start for label, text in texts.items() if (start := _start(text))}
    # One label with no number may be "unknown".
    if not any(_SPAN.search(text) for text in texts.values()) or len(starts) < max(len(texts) - 1, 2):
        return None
    ranges: list[Label] = [*sorted(starts, key=lambda label: (starts[label], label))]
    return ranges + [label for label in labels if label not in starts]


def _start(text: str) -> tuple[float, bool] | None:
    """Its first number, and whether the range lies above it."""
    if (number := _NUMBER.search(text)) is None:
        return None
    sign, digits, thousands = number.groups("")
    return float(sign + digits) * (1000 if thousands else 1), not _BELOW.search(text)
