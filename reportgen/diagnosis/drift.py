"""The columns whose distribution differs between training and test."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

from reportgen.inputs.columns import ColumnKind, as_floats
from reportgen.segments.conditions import MOST_COLUMNS, levels_of
from reportgen.segments.text import Texts, vocabulary

# Deciles, as the population stability index uses.
BINS = 10
# The total variation distance under which a real difference is too small to hurt.
SMALLEST_DISTANCE = 0.1
# A column that is empty in more than this share of the rows is absent as a whole.
MOSTLY = 0.6


def shifted_columns(
    train: pd.DataFrame, test: pd.DataFrame, kinds: dict[str, ColumnKind], repeats: float
) -> list[str]:
    """Those that differ beyond chance, the most different first. Each of `repeats` rows of one cluster says
    little more than one of them."""
    names = [name for name in train if kinds[name] not in ("identifier", "other", "pixel")]
    sure = NormalDist().inv_cdf(1 - 0.002 / max(len(names), 1))
    distances = {}
    for name in names[:MOST_COLUMNS]:
        # Values missing from some rows are a matter of data quality; from most rows, of a changed source.
        parts = [
            part[name] if test[name].isna().mean() > MOSTLY else part[name].dropna() for part in (train, test)
        ]
        for in_train, in_test in _binned(parts[0], parts[1], kinds[name]) if len(parts[0]) > 1 else ():
            distance, z = _compare(in_train, in_test, repeats)
            if z > sure and distance >= SMALLEST_DISTANCE:
                distances[name] = distance
    return sorted(distances, key=lambda name: -distances[name])


def _binned(train: pd.Series, test: pd.Series, kind: ColumnKind) -> list[list[np.ndarray]]:
    def by_quantile(*parts: np.ndarray) -> list[np.ndarray]:
        known = np.concatenate(parts)
        known = known[~np.isnan(known)]
        cuts = np.quantile(known, np.linspace(0, 1, BINS + 1)[1:-1]) if len(known) else known
        return [np.where(np.isnan(part), BINS, np.searchsorted(cuts, part)) for part in parts]

    if kind == "text":
        half = len(train) // 2
        known = vocabulary(train.iloc[:half])
        texts = Texts(train.iloc[half:], known), Texts(test, known)
        return [by_quantile(*(each.derive(name) for each in texts)) for name in ("length", "unseen_words")]
    if kind != "category":
        return [by_quantile(as_floats(train, kind), as_floats(test, kind))]
    codes = levels_of(pd.concat([train.astype(object), test.astype(object)]))[0] + 1
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return [np.split(np.minimum(rank[codes], 2 * BINS), [len(train)])]


def _compare(train: np.ndarray, test: np.ndarray, repeats: float) -> tuple[float, float]:
    """The total variation distance, and a chi-squared test as a normal score (Wilson and Hilferty)."""
    table = np.array([np.bincount(part, minlength=2 * BINS + 1) for part in (train, test)])
    table = table[:, table.sum(axis=0) > 0]
    freedom = table.shape[1] - 1
    if not freedom:
        return 0.0, 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi2 = ((table - expected) ** 2 / expected).sum() / repeats
    z = ((chi2 / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    return float(abs(table[0] / len(train) - table[1] / len(test)).sum() / 2), float(z)
