"""What each kind of change may look at, to tell whether it is worth trying."""

from dataclasses import dataclass

from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import References
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.repairs.anatomy import Anatomy
from reportgen.repairs.goals import Goals

# Classes are imbalanced when the largest is this many times the smallest.
IMBALANCED = 1.5
# The families that distances, penalties or gradients make depend on how a column is scaled and coded.
READS_NUMBERS = ("linear", "neighbours", "kernels", "networks")


@dataclass(frozen=True)
class Case:
    """A model that can be refitted."""

    evidence: Evidence
    goals: Goals
    anatomy: Anatomy
    training: Training
    references: References
    may_overfit: bool
    """Whether it does so much better on its training rows that restraint could be worth it."""
    is_outdone: bool
    """Whether a reference surely does better on held-out rows."""

    @property
    def sample(self) -> Sample:
        return self.evidence.sample
