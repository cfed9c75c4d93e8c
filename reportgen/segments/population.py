"""What the report asks of the whole test set, wherever its rows are. `engines/` has the other answer."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from reportgen.evaluation import worst
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.sample import Sample
from reportgen.results.performance import WorstCase
from reportgen.results.report import Scale
from reportgen.results.segments import Breakdown, Condition
from reportgen.segments import groups
from reportgen.segments.conditions import ConditionSpace


class Aggregates(NamedTuple):
    evaluation: Evaluation
    """Of every row."""
    inside: list[np.ndarray]
    """For each rule, which of its cells meet it."""
    groups: list[Breakdown]
    scale: Scale | None = None


class Population(Protocol):
    even: Evaluation
    """Of rows that were all equally likely to be drawn."""
    searched: Sample
    """With more of the errors."""
    enriched: Evaluation
    """With more of the rare classes too, and weights that undo both."""

    @property
    def unmeasurable(self) -> list[str]:
        """The columns whose conditions `count` cannot apply."""

    def count(self, rules: Sequence[list[Condition]], space: ConditionSpace) -> Aggregates: ...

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
        self.even = self.enriched = Evaluation.of(sample, seed, costs)
        self.searched, self.picture = sample, picture
        self.unmeasurable: list[str] = []

    def count(self, rules: Sequence[list[Condition]], space: ConditionSpace) -> Aggregates:
        by_group = [
            groups.breakdown(str(name), column, self.even) for name, column in self.searched.groups.items()
        ]
        return Aggregates(self.even, [space.rows_meeting(rule) for rule in rules], by_group)

    def first_truths(self, name: str, value: Any, count: int) -> np.ndarray:
        sample = self.searched
        column = (sample.groups if name in sample.groups else sample.features.frame)[name]
        return sample.truth[np.flatnonzero(column.isin([value]))[:count]]

    def worst(self, important: Sequence[str]) -> list[WorstCase]:
        return worst.worst_cases(self.searched, important, self.picture)
