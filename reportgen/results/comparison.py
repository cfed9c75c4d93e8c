"""A new version against an old one."""

from typing import Literal

from reportgen.results.base import Label, Record, TaskName
from reportgen.results.decision import Requirement
from reportgen.results.segments import Condition

Outcome = Literal["better", "worse", "no_clear_difference"]


class Change(Record, frozen=True):
    old: float | None
    new: float | None
    difference: float | None
    """New minus old."""
    low: float | None
    high: float | None
    p: float | None
    test: str | None = None
    outcome: Outcome = "no_clear_difference"
    of_class: int | None = None
    """A position in the new report's `classes`. Such a change is listed under a key like "recall[spam]"."""


def metric_in(key: str) -> str:
    return key.partition("[")[0]


class LostRequirement(Record, frozen=True):
    """One that the old version met and the new one misses."""

    requirement: Requirement
    old: float
    new: float | None
    """None where it can no longer be computed."""


class Version(Record, frozen=True):
    name: str | None
    version: str | None
    date: str
    rows: int
    verdict: str


class Degradation(Record, frozen=True):
    """A class or a segment whose error rate, or MAE, rose beyond chance."""

    rows: int
    change: Change
    of_class: int | None = None
    conditions: list[Condition] = []


class MovedRow(Record, frozen=True):
    row: int
    truth: Label
    old: Label
    new: Label


class Moves(Record, frozen=True):
    """Rows that went from wrong to right, and back; for regression, nearer to the truth and further."""

    fixed: int
    broken: int
    fixed_rows: list[MovedRow]
    broken_rows: list[MovedRow]


class ImportanceShift(Record, frozen=True):
    feature: str
    old: float
    new: float
    """Shares of the total importance."""


class Compared(Record, frozen=True):
    format: int
    task: TaskName
    old: Version
    new: Version
    paired: bool
    pairing: str
    """What showed that the rows are the same, or why they are not taken to be."""
    headline: str
    verdict: Outcome
    metrics: dict[str, Change]
    cases: Moves | None
    worse_classes: list[Degradation]
    worse_segments: list[Degradation]
    importance: list[ImportanceShift]
    lost_requirements: list[LostRequirement] = []
