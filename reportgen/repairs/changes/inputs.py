"""Changes to a test column that is not as it was in training: swapped, or spelled or scaled otherwise."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis.evidence import Evidence
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import plain
from reportgen.privacy.categories import CategoryColumn
from reportgen.repairs.adjustments import edited, spelling, transformed
from reportgen.repairs.changes.preprocessing import sentinel, stand_in
from reportgen.repairs.recipe import Change, Computed, Size, literal, significant
from reportgen.segments.conditions import MOST_COLUMNS

# A normal score that chance does not pass in any of a few hundred columns.
SURE_Z = 4.5
# The least difference that could hurt, between two distributions' shares.
SMALLEST_DISTANCE = 0.1
# A column with more values than this holds no codes.
MOST_CODES = 60
# A conversion must bring the quantiles this near, in standard deviations, or remove most of their distance.
NEAR = 0.15
_QUANTILES = np.linspace(0.02, 0.98, 49)


def changes(evidence: Evidence) -> Iterator[Change]:
    """Each kind looks at the columns that the earlier ones have left alone."""
    model, training = evidence.model, evidence.training
    if model is None or training is None or not isinstance(model.data, pd.DataFrame):
        return
    kinds, (train_rows, test_rows) = evidence.sample.features.kinds, evidence.comparable_rows
    names = [name for name in model.columns if kinds[name] in ("number", "category")][:MOST_COLUMNS]
    train, test = training.frame[names].iloc[train_rows], model.data[names].iloc[test_rows]
    targets = training.truth[train_rows], evidence.sample.truth[test_rows]
    if not evidence.sample.task.has_classes:
        targets = tuple(np.searchsorted(np.quantile(each, [0.25, 0.5, 0.75]), each) for each in targets)

    if swap := _swapped(train, test, targets):
        yield _change("swapped", "swap", swap)
        test = edited(test, swap=swap)
    numbers = [name for name in names if all(part[name].dtype.kind in "fiu" for part in (train, test))]
    values = {name: [_known(part[name]) for part in (train, test)] for name in numbers}
    marks = {
        name: mark
        for name, (old, new) in values.items()
        if len(old) and (mark := sentinel(new)) is not None and _is_foreign(mark, old, new)
    }
    if marks:
        yield _change(
            "test_sentinels",
            "replace",
            {name: {mark: stand_in(values[name][0])} for name, mark in marks.items()},
            "data_quality",
        )
    conversions = {name: how for name in numbers if name not in marks and (how := _conversion(*values[name]))}
    if conversions:
        yield _change("units", "convert", conversions)

    others = [name for name in names if name not in marks and name not in conversions]
    misspelt = [name for name in others if name not in numbers and _is_misspelt(train[name], test[name])]
    if misspelt and training.named:
        # The code reads the right spellings from X_train, so that it prints none of them.
        code = f"{{name: X_train[name].unique() for name in {literal(misspelt)}}}"
        known = Computed({name: training.frame[name].unique() for name in misspelt}, code)
        yield _change("spelling", "spell_as", known)
        test = edited(test, spell_as=known)
    if renamed := {name: found for name in others if (found := _renamed(train[name], test[name]))}:
        yield _change("recoded", "replace", renamed)


def _change(name: str, argument: str, by_column: dict[str, Any], cause: str = "distribution_shift") -> Change:
    return Change(name, cause, Size.INPUT, {"columns": list(by_column)}, columns={argument: by_column})


def _known(column: pd.Series) -> np.ndarray:
    values = as_floats(column, "number")
    return np.sort(values[~np.isnan(values)])


def _is_foreign(mark: float, train: np.ndarray, test: np.ndarray) -> bool:
    """Whether training lacks the value, and has the others."""
    rest = np.median(test[test != mark])
    return not train[0] <= mark <= train[-1] and train[0] <= rest <= train[-1]


def _apart(train: np.ndarray, test: np.ndarray) -> tuple[float, float]:
    """Kolmogorov and Smirnov's distance between sorted numbers, and roughly its normal score."""
    if not (len(train) and len(test)):
        return 1.0, np.inf
    marks = np.concatenate([each[:: max(1, len(each) // 100)] for each in (train, test)])
    below = [
        np.searchsorted(each, marks + 1e-6 * abs(marks), side="right") / len(each) for each in (train, test)
    ]
    distance = float(abs(below[0] - below[1]).max())
    return distance, 2 * distance / np.sqrt(1 / len(train) + 1 / len(test))


def _shares(column: pd.Series) -> pd.Series:
    shares = column.value_counts(normalize=True)
    return shares[shares > 0].set_axis(shares.index[shares > 0].astype(object))


def _shares_apart(train: pd.Series, test: pd.Series, rows: int) -> tuple[float, float]:
    """The same for the largest difference in a category's share."""
    gaps = pd.concat([train, -test]).groupby(level=0, sort=False).sum().abs()
    distance = max(float(gaps.max()), float(test[~test.index.isin(train.index)].sum())) if len(gaps) else 0.0
    return distance, distance * np.sqrt(2 * rows)


def _differs(distance: float, z: float) -> bool:
    return distance >= SMALLEST_DISTANCE and z > SURE_Z


def _swapped(
    train: pd.DataFrame, test: pd.DataFrame, targets: tuple[np.ndarray, np.ndarray]
) -> dict[str, str]:
    """Columns of like distributions show a swap only in how they go with the target. That reads the test's
    labels, so each half of its rows must find the same swap."""
    old = {name: _Profile(column, targets[0]) for name, column in train.items()}

    def matched(rows: slice, *, by_target: bool) -> dict[str, str]:
        new = {name: _Profile(column.iloc[rows], targets[1][rows]) for name, column in test.items()}
        odd = [name for name in old if old[name].unlike(new[name], by_target=by_target) > SURE_Z][:MOST_CODES]
        if len(odd) < 2:
            return {}
        from scipy.optimize import linear_sum_assignment

        cost = np.array(
            [[old[name].unlike(new[other], by_target=by_target) for other in odd] for name in odd]
        )
        pairs = zip(*linear_sum_assignment(np.log1p(cost.clip(0, 1e6))), strict=True)
        found = _closed({odd[i]: odd[j] for i, j in pairs if cost[i, j] <= SURE_Z})
        # A column that is itself unchanged, and goes otherwise with the target, shows that the labels
        # changed.
        relabelled = any(
            cost[i, i] > 2 * SURE_Z and old[name].unlike(new[name], by_target=False) <= SURE_Z
            for i, name in enumerate(odd)
            if name not in found
        )
        return {} if relabelled else found

    first = matched(slice(0, None, 2), by_target=True)
    second = matched(slice(1, None, 2), by_target=True) if first else {}
    agreed = _closed({name: other for name, other in first.items() if second.get(name) == other})
    return max(agreed, matched(slice(None), by_target=False), key=len)


def _closed(sources: dict[str, str]) -> dict[str, str]:
    """The whole cycles, so that no column is lost or used twice."""
    kept = {name: other for name, other in sources.items() if other in sources and name in sources.values()}
    return kept if kept == sources else _closed(kept)


class _Profile:
    def __init__(self, column: pd.Series, target: np.ndarray) -> None:
        self.rows, self.is_number = len(column), column.dtype.kind in "fiu"
        if not self.is_number:
            self.shares = _shares(column)
            return
        self.values, values = _known(column), as_floats(column, "number")
        standard = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)).clip(-4, 4)
        self.counts = np.bincount(target)
        self.means = np.bincount(target, standard) / self.counts.clip(1)

    def unlike(self, other: "_Profile", *, by_target: bool) -> float:
        """A normal score, or 0 for a difference that is too small to matter."""
        if self.is_number != other.is_number:
            return np.inf
        rows = min(self.rows, other.rows)
        distance, z = (
            _apart(self.values, other.values)
            if self.is_number
            else _shares_apart(self.shares, other.shares, rows)
        )
        z = z if distance >= SMALLEST_DISTANCE / 2 else 0.0
        if not (self.is_number and by_target):
            return z
        shared = min(len(self.counts), len(other.counts))
        variance = sum(1 / each.counts[:shared].clip(1e-9) for each in (self, other))
        chi2 = ((self.means[:shared] - other.means[:shared]) ** 2 / variance).sum()
        return max(z, float(np.sqrt(chi2) - np.sqrt(shared) + 1))


def _conversion(train: np.ndarray, test: np.ndarray) -> dict[str, Any] | None:
    """The simplest that gives the test's sorted values the distribution of train's."""
    whole = train, test
    if min((each == 0).mean() if len(each) else 0 for each in whole) > 0.3:  # Zeros are alike in any unit.
        train, test = train[train != 0], test[test != 0]
    if min(len(train), len(test)) < 10 or not np.ptp(test) or not _differs(*_apart(train, test)):
        return None
    old, new = (np.quantile(each, _QUANTILES) for each in (train, test))
    ratio = abs(old).mean() / abs(new).mean()
    levels = [len(np.unique(each)) for each in whole]
    if levels[0] == levels[1] <= MOST_CODES // 3 or not np.ptp(new):
        slope = np.ptp(train) / np.ptp(test)
        intercept = train[0] - slope * test[0]
    else:
        slope = old.std() / new.std()
        intercept = old.mean() - slope * new.mean()
    candidates: list[dict[str, Any]] = [
        {"times": float(10.0 ** np.round(np.log10(ratio)))},
        *({"function": name} for name in ("log1p", "log", "expm1", "exp")),
        {"times": significant(ratio)},
        *([{"times": significant(slope, 6), "plus": significant(intercept, 6)}] if train is whole[0] else []),
    ]

    def distance(how: dict[str, Any]) -> float:
        return float(
            np.nan_to_num(abs(transformed(new, how) - old).mean() / (old.std() or train.std()), nan=np.inf)
        )

    least, now = min(map(distance, candidates)), distance({})
    by_chance = 2 / np.sqrt(min(len(train), len(test)))
    how = next(each for each in candidates if distance(each) <= least + by_chance)
    return how if distance(how) < min(max(NEAR, now / 3), now / 2) else None


def _is_misspelt(train: pd.Series, test: pd.Series) -> bool:
    known, shares = set(train.dropna().unique()), _shares(test)
    right = set(map(spelling, known))
    return (
        sum(share for value, share in shares.items() if value not in known and spelling(value) in right)
        > 0.01
    )


def _renamed(train: pd.Series, test: pd.Series) -> dict[Any, Any]:
    """Other names for the same categories, or the same codes dealt out otherwise, matched by their shares."""
    if train.iloc[:500].nunique() > MOST_CODES:
        return {}
    old, new, rows = _shares(train), _shares(test), min(train.count(), test.count())
    if (
        max(len(old), len(new)) > MOST_CODES
        or min(len(old), len(new)) < 2
        or not _differs(*_shares_apart(old, new, rows))
    ):
        return {}
    from scipy.optimize import linear_sum_assignment

    likeness = np.array([[_likeness(value, other) for other in old.index] for value in new.index])
    # The square root of a share has the same standard error, whatever the share.
    z = abs(np.sqrt(new.to_numpy())[:, None] - np.sqrt(old.to_numpy())) * np.sqrt(2 * rows)
    found, known = linear_sum_assignment(z**2 - 9 * likeness)
    if z[found, known].max() > SURE_Z:
        return {}
    renamed = {
        plain(new.index[i]): plain(old.index[j])
        for i, j in zip(found, known, strict=True)
        if new.index[i] != old.index[j]
    }
    # These values are printed, so each must be one that the report may show.
    before, after = (CategoryColumn(column, personal=False) for column in (test, train))
    return {
        value: other
        for value, other in renamed.items()
        if before.shown(value) == value and after.shown(other) == other
    }


def _likeness(value: Any, other: Any) -> float:
    if not (isinstance(value, str) and isinstance(other, str)):
        return float(value == other)
    first, second = spelling(value), spelling(other)
    return (SequenceMatcher(None, first, second).ratio() + (first[:1] == second[:1])) / 2
