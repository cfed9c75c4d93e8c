"""The verdict and its grounds."""

from typing import Any, Literal

from msgspec import field

from reportgen.results.audit import AuditResult, Question
from reportgen.results.base import Estimate, Record
from reportgen.results.repairs import Trial

Verdict = Literal["approve", "redesign", "inconclusive", "no_requirements"]
Status = Literal["met", "unsettled", "undefined", "missed_within_interval", "missed"]
FindingStatus = Literal["found", "undecided", "ruled_out", "unchecked"]
"""In the order in which a report lists them."""
Role = Literal["invalidates", "flatters", "quick_fix", "lead"]
"""What a finding means beyond its cause. It "invalidates" the test, which blocks approval; "flatters" the
model, and so explains no failure; is a "quick_fix", which needs no training; or is an undecided "lead" that
still has an action."""
# Reports that were stored before findings carried their role.
_STORED_ROLES: dict[str, Role] = {
    "copied_rows": "invalidates",
    "giveaway": "flatters",
    "moves_freely": "quick_fix",
    "moves_at_a_price": "quick_fix",
    "still_climbing": "lead",
    "unknown_family": "lead",
    "relation": "lead",
}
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


class RequirementResult(Record, frozen=True):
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
    status: FindingStatus
    code: str
    facts: dict[str, Any] = {}
    role: Role | None = None

    def has_role(self, role: Role) -> bool:
        expected = "undecided" if role == "lead" else "found"
        return self.status == expected and (self.role or _STORED_ROLES.get(self.code)) == role

    @property
    def inflates(self) -> bool:
        """Whether it makes the model look better, and so explains no failure."""
        return self.has_role("invalidates") or self.has_role("flatters")


class Reference(Record, frozen=True):
    name: str
    score: float
    gain: Estimate
    """Over the user's model, on the same test rows."""


class Decision(Record, frozen=True):
    verdict: Verdict
    causes: list[str]
    requirements: list[RequirementResult]
    chance: RequirementResult
    """The requirement that every model has: to beat chance."""
    findings: list[Finding] = []
    reference_metric: str | None = field(name="yardstick", default=None)
    """The metric on which references are compared."""
    references: list[Reference] = []
    reference_rows: int = 0
    rows_needed: int | None = None
    blocked_by_leakage: bool = False
    too_few_rows: bool = False
    """Whether approval is out of reach for there being under `FEWEST_ROWS`."""
    audit: list[AuditResult] = []
    questions: list[Question] = []
    repairs: list[Trial] = []
    """The changes that help, the recommended one first."""
    dismissed: list[Trial] = []
    """The others that were tried."""

    def finding(self, role: Role) -> Finding | None:
        return next((each for each in self.findings if each.has_role(role)), None)

    def audit_of(self, finding: Finding) -> AuditResult | None:
        return next((each for each in self.audit if each.blocks and each.code == finding.code), None)

    @property
    def stronger_repair(self) -> Trial | None:
        """Where the recommended repair falls short, the larger one that the test set shows to be enough."""
        if len(self.repairs) < 2 or self.repairs[0].meets:
            return None
        return self.repairs[1] if self.repairs[1].meets and self.repairs[1].basis != "held_out" else None

    @property
    def missing_input(self) -> str | None:
        """What kept most checks from running: "needs_rows" or "needs_train"."""
        codes = {finding.code for finding in self.findings}
        return next((code for code in ("needs_rows", "needs_train") if code in codes), None)

    @property
    def miss_is_unsure(self) -> bool:
        """Whether every miss lies within its interval, so that more test rows could undo it."""
        statuses = {check.status for check in (*self.requirements, self.chance)}
        return "missed_within_interval" in statuses and "missed" not in statuses
