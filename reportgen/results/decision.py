"""The verdict and its grounds."""

from typing import Any, Literal

from reportgen.results.base import Estimate, Record

Verdict = Literal["approve", "redesign", "inconclusive", "no_requirements"]
Status = Literal["met", "unsettled", "undefined", "missed_within_interval", "missed"]
CAUSES = (
    *("overfitting", "underfitting", "data_quality", "wrong_paradigm", "inadequate_features"),
    *("leakage", "distribution_shift", "threshold"),
)
FEWEST_ROWS = 30
"""For approval. On fewer, a resampled interval only repeats what those few rows happened to show."""


class Requirement(Record, frozen=True):
    metric: str
    op: Literal[">", ">=", "<", "<="]
    threshold: float
    of_class: int | None = None
    """A position in `classes`."""
    absolute: bool = False
    """Whether the bound is on the value's size, and so holds on both sides of 0."""

    @property
    def at_least(self) -> bool:
        return self.op.startswith(">")

    def margin(self, value: Any) -> Any:
        """How far `value` (a number or an array) is on the right side of the threshold."""
        value = abs(value) if self.absolute else value
        return value - self.threshold if self.at_least else self.threshold - value

    def holds(self, value: Any) -> Any:
        # 17/20 must meet 0.85 whichever way the arithmetic rounded.
        noise = 1e-12 * abs(self.threshold)
        return self.margin(value) >= -noise if self.op.endswith("=") else self.margin(value) > noise

    def settled_by(self, estimate: Estimate) -> bool:
        """Whether the whole interval gives the same answer as the value."""
        low, high = estimate.bounds
        nearest_zero = min(max(low, 0.0), high)
        return all(self.holds(point) == self.holds(estimate.value) for point in (low, nearest_zero, high))


class Check(Record, frozen=True):
    requirement: Requirement
    estimate: Estimate
    status: Status
    rows_needed: int | None = None
    """The size of a test set whose interval would no longer hold the threshold, at the same value."""

    @property
    def missed(self) -> bool:
        return self.status in ("missed", "missed_within_interval")


class Finding(Record, frozen=True):
    """What the evidence says of one cause."""

    cause: str
    status: Literal["found", "ruled_out", "undecided", "unchecked"]
    code: str
    facts: dict[str, Any] = {}


class Reference(Record, frozen=True):
    name: str
    score: float
    gain: Estimate
    """Over the user's model, on the same test rows."""


class Decision(Record, frozen=True):
    verdict: Verdict
    causes: list[str]
    requirements: list[Check]
    chance: Check
    """The requirement that every model has: to beat chance."""
    findings: list[Finding] = []
    yardstick: str | None = None
    """The metric on which references are compared."""
    references: list[Reference] = []
    reference_rows: int = 0
    rows_needed: int | None = None
    blocked_by_leakage: bool = False
    too_few_rows: bool = False
    """Whether approval is out of reach for there being under `FEWEST_ROWS`."""

    @property
    def miss_is_unsure(self) -> bool:
        """Whether every miss lies within its interval, so that more test rows could undo it."""
        statuses = {check.status for check in (*self.requirements, self.chance)}
        return "missed_within_interval" in statuses and "missed" not in statuses
