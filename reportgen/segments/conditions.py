"""The conditions that can describe rows, and the rows that meet them."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.inputs.columns import RECENT_SECONDS, ColumnKind, as_floats, kind_of
from reportgen.inputs.labels import plain, sort_key
from reportgen.inputs.sample import Sample
from reportgen.results.base import FEWEST_SHARING, Label
from reportgen.results.segments import Condition
from reportgen.segments.text import Texts, vocabulary

# Deciles, and one cut in each tail, where models often fail.
CUTS = (0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96)
FINE_CUTS = tuple(np.linspace(0.02, 0.98, 49))
# With no more values than there are cuts, each value is tried.
FEW_NUMBERS = 12
# Rarer categories hold too few rows to confirm a segment.
LEVELS = 30
# Pairs grow with the square of the categories.
PAIRED_LEVELS = 7
# A set of categories that holds nearly every row, such as "no or yes", describes none.
WIDEST_SET = 0.9
# Each condition tried raises the bar for all, so phrases and columns are capped.
PHRASES = 400
MOST_COLUMNS = 400
COMPARE: dict[str, Any] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}
ColumnConditions = list[tuple[Condition, np.ndarray]]
"""The conditions on one column, each with the rows that meet it."""


def levels_of(column: pd.Series) -> tuple[np.ndarray, list[Label]]:
    """Each row's place among the distinct values; -1 where it is missing or blank."""
    codes, distinct = pd.factorize(column)
    levels = [plain(value) for value in distinct]
    blank = np.array([level is None for level in levels] + [True])
    return np.where(blank[codes], -1, codes), levels


@dataclass
class ConditionSpace:
    """One frame of describable columns: the features and the groups."""

    frame: pd.DataFrame
    kinds: dict[str, ColumnKind]
    known_words: Callable[[str], set[str] | None]
    """Of a text column, in training."""
    _decoded: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, sample: Sample, without: Sequence[str], train: pd.DataFrame | None) -> "ConditionSpace":
        features = sample.features
        groups = sample.groups.drop(columns=features.frame.columns, errors="ignore")
        kinds = {name: kind_of(name, column.head(5000)) for name, column in groups.items()} | features.kinds
        # A person or a key that many rows share can be a segment too, which the report names by a stand-in.
        kinds |= {
            name: "category"
            for name in features.named("identifier")
            if name not in features.keys
            and features.frame[name].head(5000).value_counts().max() >= FEWEST_SHARING
        }
        kinds |= {name: "category" for name in sample.groups if kinds[name] in ("identifier", "text")}
        usable = [
            name
            for name, kind in kinds.items()
            if kind not in ("identifier", "pixel", "other") and name not in without
        ]
        frame = pd.concat([features.frame, groups], axis=1)
        return cls(
            frame,
            {name: kinds[name] for name in usable[:MOST_COLUMNS]},
            partial(_known_words, train, {}),
        )

    def take(self, rows: np.ndarray) -> "ConditionSpace":
        return ConditionSpace(self.frame.iloc[rows], self.kinds, self.known_words)

    def decoded(self, name: str) -> Any:
        if name not in self._decoded:
            column, kind = self.frame[name], self.kinds[name]
            if kind == "text":
                self._decoded[name] = Texts(column, self.known_words(name))
            else:
                self._decoded[name] = levels_of(column) if kind == "category" else as_floats(column, kind)
        return self._decoded[name]

    def rows_meeting(self, conditions: Sequence[Condition]) -> np.ndarray:
        return np.logical_and.reduce([self._meets(condition) for condition in conditions])

    def _meets(self, condition: Condition) -> np.ndarray:
        name, value = condition.source or condition.column, condition.value
        values = self.decoded(name)
        if self.kinds[name] == "category":
            codes, levels = values
            wanted = value if isinstance(value, list) else [value]
            return np.array(
                [level is not None and level in wanted for level in levels] + [condition.op == "missing"]
            )[codes]
        if condition.derived:
            values = values.derive(condition.derived, condition.word)
        if condition.op == "missing":
            return np.isnan(values)
        return COMPARE[condition.op](values, _seconds(value) if isinstance(value, str) else value)

    def families(self, fewest: int, *, phrases: bool | None = None) -> list[ColumnConditions]:
        """Conditions that at least `fewest` rows meet, and fail. `phrases` keeps only, or drops, words."""
        rows = len(self.frame)
        families = [] if phrases else list(self._of_columns())
        if phrases is not False:
            families += list(self._of_phrases(fewest))
        kept = [
            [(c, met) for c, met in family if fewest <= np.count_nonzero(met) <= rows - fewest]
            for family in families
        ]
        return [family for family in kept if family]

    def other_cuts(self, condition: Condition) -> list[Condition]:
        """The same condition at finer cut points than the search tries."""
        if condition.derived or condition.op in ("==", "in", "missing"):
            return []
        finer = _on_numbers(
            condition, self.decoded(condition.column), self.kinds[condition.column] == "date", FINE_CUTS
        )
        return [each for each in finer if each.op == condition.op]

    def _of_columns(self) -> Iterator[ColumnConditions]:
        for name, kind in self.kinds.items():
            values = self.decoded(name)
            if kind == "category":
                conditions = _on_levels(name, *values)
            elif kind != "text":
                conditions = _on_numbers(Condition(name, "missing", None), values, kind == "date")
            else:
                for derived in values.properties:
                    flag = Condition(f"{name}:{derived}", "==", True, name, derived)
                    column = values.derive(derived)
                    cuts = [] if column.dtype == bool else _on_numbers(flag, column)[1:]
                    yield [(c, COMPARE[c.op](column, c.value)) for c in cuts or [flag]]
                continue
            yield [(condition, self._meets(condition)) for condition in conditions]

    def _of_phrases(self, fewest: int) -> Iterator[ColumnConditions]:
        for name in (name for name, kind in self.kinds.items() if kind == "text"):
            for phrase, met in self.decoded(name).common_phrases(fewest, PHRASES).items():
                yield [(Condition(f"{name}:word:{phrase}", "==", True, name, "word", phrase), met)]


def _known_words(train: pd.DataFrame | None, found: dict[str, set[str]], name: str) -> set[str] | None:
    if name not in found and train is not None and name in train:
        found[name] = vocabulary(train[name])
    return found.get(name)


def _on_levels(name: str, codes: np.ndarray, levels: list[Label]) -> list[Condition]:
    rows = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    frequent = [levels[code] for code in np.argsort(-rows, kind="stable")[:LEVELS] if rows[code]]
    common = sorted(frequent, key=sort_key)
    sets = []
    if 2 < len(common) <= PAIRED_LEVELS:
        share = dict(zip(levels, rows / len(codes), strict=True))
        sets = [
            list(chosen)
            for size in sorted({2, len(common) - 1})
            for chosen in combinations(common, size)
            if sum(share[level] for level in chosen) <= WIDEST_SET
        ]
    singles = [Condition(name, "==", level) for level in common]
    return [Condition(name, "missing", None), *singles, *(Condition(name, "in", chosen) for chosen in sets)]


def _on_numbers(
    template: Condition, values: np.ndarray, dates: bool = False, shares: Sequence[float] = CUTS
) -> list[Condition]:
    known = np.sort(values[~np.isnan(values)])
    distinct = np.unique(known)
    conditions = [replace(template, op="missing", value=None)]
    if len(distinct) == 2 and not dates:
        return conditions + [replace(template, op="==", value=plain(value)) for value in distinct]
    if len(distinct) < 2:
        return conditions
    if dates:
        days = dict.fromkeys(
            _round_date(*near, recent=np.ptp(known) <= RECENT_SECONDS) for near in _around(known, shares)
        )
        return conditions + [replace(template, op=op, value=day) for day in days for op in (">=", "<")]
    if len(distinct) <= FEW_NUMBERS:
        conditions += [replace(template, op="==", value=plain(value)) for value in distinct[1:-1]]
        cuts = [_shortest(low, np.nextafter(high, low), low) for low, high in pairwise(distinct)]
    else:
        cuts = [_shortest(*near) for near in _around(known, shares)]
    split = {int(np.searchsorted(known, cut, side="right")): cut for cut in cuts}
    return conditions + [
        replace(template, op=op, value=plain(cut)) for cut in split.values() for op in (">", "<=")
    ]


def _around(known: np.ndarray, shares: Sequence[float]) -> list[list[float]]:
    """For each share, the values between which its cut may move to be round, and the value at it."""
    share = np.array(shares)
    slack = np.minimum(0.45 / len(share), np.minimum(share, 1 - share) / 2)
    return known[
        (np.column_stack([share - slack, share + slack, share]) * (len(known) - 1)).astype(int)
    ].tolist()


def _shortest(low: float, high: float, near: float) -> float:
    """The roundest number from `low` to `high`: by powers of ten, then their halves."""
    if low <= 0 <= high:
        return 0.0
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 16, -1):
        for step in (10.0**power, 5 * 10.0 ** (power - 1)):
            for multiple in sorted(
                {math.floor(near / step), math.ceil(near / step)}, key=lambda m: abs(m * step - near)
            ):
                if low <= (cut := float(f"{multiple * step:.15g}")) <= high:
                    return cut
    return float(near)


def _round_date(*seconds: float, recent: bool) -> str:
    """Among dates that are not `recent`, never a row's own day, which may be a birthday."""
    low, high, near = (np.datetime64(int(each), "s") for each in seconds)
    for unit in "YMDh" if recent else "YM":
        start = near.astype(f"datetime64[{unit}]")
        for cut in (start, start + np.timedelta64(1, unit)):  # type: ignore[call-overload]
            if low <= cut <= high:
                return str(cut.astype("datetime64[m]" if unit == "h" else "datetime64[D]"))
    return str(near if recent else near.astype("datetime64[M]").astype("datetime64[D]"))


def _seconds(moment: str) -> float:
    return float(np.datetime64(moment, "s").astype(np.int64))
