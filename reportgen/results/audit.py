"""What the audit of the score found, and what it has to ask."""

from typing import Any, Literal

from reportgen.results.base import Estimate, Record


class HonestEstimate(Record, frozen=True):
    """What a metric would be without the leak."""

    metric: str
    estimate: Estimate
    of_class: int | None = None


class AuditResult(Record, frozen=True):
    check: str
    status: Literal["passed", "found", "unchecked"]
    code: str
    """What was seen, or what the check would need."""
    facts: dict[str, Any] = {}
    accept: list[str] = []
    """The codes with which the author can vouch for a finding."""
    basis: str | None = None
    """How the estimates were made."""
    without: list[str] = []
    """The columns of earlier findings that the estimates leave out too."""
    estimates: list[HonestEstimate] = []
    inflates: bool = False
    """Whether the estimates are worse than the test's figures, beyond chance."""
    matters: bool = False
    """Whether the verdict cannot stand on the test's figures. Unless accepted, it is then a cause."""
    accepted: bool = False

    @property
    def in_columns(self) -> bool:
        """Whether the leak is in columns that the model reads, and not in the split."""
        return any(":" in code for code in self.accept)

    @property
    def blocks(self) -> bool:
        return self.matters and not self.accepted


class Question(Record, frozen=True):
    """A column that would be a leak if it is known only after the outcome, which no data can show."""

    column: str
    share: float | None = None
    """Of the model's skill, that is lost when the column is shuffled. None where there is no model to ask."""
