"""What every check declares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, IntEnum, auto
from typing import Any, ClassVar, NamedTuple

from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Decision, Finding, FindingStatus, Role
from reportgen.results.repairs import Trial


class Stage(Enum):
    AUDIT = auto()
    """Runs whatever the verdict, before any repair is tried."""
    DIAGNOSIS = auto()
    """Runs unless the model is approved."""
    ELIMINATION = auto()
    """Runs after those, and sees what they found."""


class Rank(IntEnum):
    """The likeliest cause first. Faults in the data lead, since they also distort the evidence on the model:
    a shift looks like overfitting, and like wrong labels."""

    INVALID_TEST = auto()
    OUT_OF_STEP = auto()
    MENDED = auto()
    """A repair meets every requirement, which settles the matter."""
    SHIFT = auto()
    BROKEN_ROWS = auto()
    FRAMING = auto()
    LABELS = auto()
    MODEL = auto()
    MINOR = auto()
    BY_ELIMINATION = auto()
    TRADE_OFF = auto()
    WARNING = auto()


class Outcome(NamedTuple):
    status: FindingStatus
    rank: Rank = Rank.WARNING
    role: Role | None = None


def found(rank: Rank, role: Role | None = None) -> Outcome:
    return Outcome("found", rank, role)


RULED_OUT, UNDECIDED, UNCHECKED = Outcome("ruled_out"), Outcome("undecided"), Outcome("unchecked")
LEAD = Outcome("undecided", role="lead")
MISSING_INPUT = ("needs_rows", "needs_train", "needs_model", "needs_scores", "few_rows", "leaked")
"""The codes with which any check may say that it could not run."""

Need = Callable[[Evidence], str | None]
"""Gives one of those codes where the evidence lacks something."""


def model(evidence: Evidence) -> str | None:
    return "needs_model" if evidence.model is None else None


def training_rows(evidence: Evidence) -> str | None:
    return "needs_train" if evidence.training is None else None


def reference_models(evidence: Evidence) -> str | None:
    if evidence.fitted is not None:
        return None
    return training_rows(evidence) or ("leaked" if evidence.invalidated else "few_rows")


class Check(ABC):
    cause: ClassVar[str]
    outcomes: ClassVar[dict[str, Outcome]]
    """By code. Each has its `evidence` in the locales, and its `action` if it is found or a lead."""
    needs: ClassVar[tuple[Need, ...]] = ()
    stage: ClassVar[Stage] = Stage.DIAGNOSIS
    always_listed: ClassVar[bool] = True
    """Whether a report with no rows lists it as not checked."""

    @abstractmethod
    def run(self, evidence: Evidence) -> list[Finding]:
        """Called only when its needs are met. Empty where the check does not apply to the task."""

    def findings(self, evidence: Evidence) -> list[Finding]:
        missing = next(filter(None, (need(evidence) for need in self.needs)), None)
        own = [self.finding(missing)] if missing else self.run(evidence)
        if (repair := self._repair(evidence.decision)) is None:
            return own
        return [repair, *(each for each in own if each.status == "found")]

    def _repair(self, decision: Decision) -> Finding | None:
        """Any cause is found when a change for it is part of the recommended repair or, if that falls short,
        of the one that does not."""
        for place, trial in enumerate(decision.repairs[: 2 if decision.stronger_repair else 1]):
            for order, step in enumerate(trial.steps):
                if step.cause == self.cause:
                    role: Role | None = (
                        "quick_fix" if trial.meets and not (trial.fitted_rows or place or order) else None
                    )
                    facts = {"repair": place, "step": order}
                    return Finding(self.cause, "found", "second_step" if order else "repair", facts, role)
        return None

    def finding(self, code: str, /, **facts: Any) -> Finding:
        """`facts` fill the slots of its sentences."""
        outcome = UNCHECKED if code in MISSING_INPUT else self.outcomes[code]
        return Finding(self.cause, outcome.status, code, facts, outcome.role)

    def rank(self, finding: Finding) -> Rank:
        return self.outcomes[finding.code].rank if finding.status == "found" else Rank.WARNING


def rank_of_repair(finding: Finding, repairs: list[Trial]) -> Rank:
    trial = repairs[finding.facts["repair"]]
    if finding.facts["repair"] or finding.facts["step"]:
        return Rank.MINOR if trial.meets or trial.fitted_rows else Rank.WARNING
    if trial.meets:
        return Rank.MENDED
    if trial.basis == "cross_validated" and not trial.fitted_rows and trial.cause != "data_quality":
        return Rank.TRADE_OFF
    return Rank.SHIFT if trial.cause == "distribution_shift" else Rank.MODEL
