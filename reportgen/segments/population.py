"""What the report asks of the whole test set, wherever its rows are. `engines/` has the other answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.metrics import reduce, worst
from reportgen.metrics.tables import Totals
from reportgen.results.performance import WorstCase
from reportgen.results.report import Scale
from reportgen.results.segments import Condition
from reportgen.segments import groups
from reportgen.segments.conditions import Describer
from reportgen.segments.groups import Split


class View(NamedTuple):
    sample: Sample
    totals: Totals


@dataclass(frozen=True)
class Counted:
    totals: Totals
    inside: list[np.ndarray]
    """For each rule, which of the totals' cells meet it."""
    splits: list[Split]
    baseline: Totals | None = None
    """Of always predicting the mean."""
    scale: Scale | None = None


class Population(Protocol):
    even: View
    """Rows that were all equally likely to be drawn."""
    searched: Sample
    """With more of the errors."""
    enriched: View
    """With more of the rare classes too, and weights that undo both."""

    @property
    def unmeasurable(self) -> list[str]:
        """The columns whose conditions `count` cannot apply."""

    def count(self, rules: Sequence[list[Condition]], describer: Describer) -> Counted: ...

    def first_truths(self, name: str, value: Any, count: int) -> np.ndarray:
        """Of the rows that have this value in that column."""

    def worst(self, important: Sequence[str]) -> list[WorstCase]: ...


class InMemory:
    def __init__(
        self,
        sample: Sample,
        seed: int,
        costs: dict[str, float] | None,
        picture: Callable[[int], bytes] | None,
    ) -> None:
        self.even = self.enriched = View(sample, reduce.of_sample(sample, seed, costs))
        self.searched, self.picture = sample, picture
        self.unmeasurable: list[str] = []

    def count(self, rules: Sequence[list[Condition]], describer: Describer) -> Counted:
        sample, totals = self.even
        splits = [groups.split(str(name), column, totals) for name, column in sample.groups.items()]
        baseline = None if sample.labels else reduce.of_mean(sample)
        return Counted(totals, [describer.rows_meeting(rule) for rule in rules], splits, baseline)

    def first_truths(self, name: str, value: Any, count: int) -> np.ndarray:
        sample = self.searched
        column = (sample.groups if name in sample.groups else sample.features.frame)[name]
        return sample.truth[np.flatnonzero(column.isin([value]))[:count]]

    def worst(self, important: Sequence[str]) -> list[WorstCase]:
        return worst.worst_cases(self.searched, important, self.picture)
