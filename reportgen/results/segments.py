"""Where the model fails."""

from typing import Literal

from reportgen.results.base import Estimate, Label, Record
from reportgen.results.performance import WorstCase


class Condition(Record, frozen=True):
    column: str
    op: Literal[">", ">=", "<", "<=", "==", "in", "missing"]
    value: Label | list[Label]
    source: str | None = None
    """Set where `column` is not the user's but derived from this one, a text."""
    derived: str | None = None
    """What was derived, such as "emoji" or "word"."""
    word: str | None = None


class Segment(Record, frozen=True):
    conditions: list[Condition]
    rows: int
    error: Estimate
    """The error rate, or the MAE for regression."""
    rest: Estimate
    error_share: float
    level: float | None
    """The share of positives, or the mean size of the target; None for multiclass."""
    rest_level: float | None
    explained_by_target: bool
    """Whether the mix of classes, or the size of the target, accounts for the gap."""


class SegmentSearch(Record, frozen=True):
    columns: int = 0
    rows: int = 0
    permutations: int = 0
    detectable: float | None = None
    """The share of errors that a segment with a tenth of the rows needs, to be found 4 times in 5."""
    overall: float | None = None
    """That share over all rows. For regression, an error is one of the largest fifth."""
    left_out: list[str] = []
    reason: str | None = None


class Trait(Record, frozen=True):
    condition: Condition
    among_errors: float
    among_hits: float


class ErrorProfile(Record, frozen=True):
    """What the missed rows of one true class share, against its correctly handled rows."""

    of_class: int
    errors: int
    hits: int
    traits: list[Trait]
    tested: bool = True
    """False where errors or hits were too few to compare."""
    hints: list[Trait] = []
    """What a few errors seem to share, where no trait is confirmed."""
    examples: list[WorstCase] = []
    """The texts of those few errors."""


class Group(Record, frozen=True):
    value: Label
    rows: int
    metrics: dict[str, Estimate]


class Gap(Record, frozen=True):
    metric: str
    highest: Label
    lowest: Label
    difference: Estimate
    """Its interval allows for having picked the two extremes."""


class Pool(Record, frozen=True):
    """The groups that are too small to be shown apart."""

    groups: int
    rows: int
    metrics: dict[str, Estimate]
    """Empty where even together they are too few."""


class Breakdown(Record, frozen=True):
    column: str
    groups: list[Group]
    gaps: list[Gap]
    more_groups: int = 0
    pool: Pool | None = None
