"""Every check, in the order in which a report lists them. Its words are in each locale, under `cause` and
`finding`."""

from reportgen.diagnosis.check import Check
from reportgen.diagnosis.checks.capacity import InadequateFeatures, Overfitting, Underfitting, WrongParadigm
from reportgen.diagnosis.checks.leakage import Leakage
from reportgen.diagnosis.checks.quality import DataQuality
from reportgen.diagnosis.checks.shift import DistributionShift
from reportgen.diagnosis.checks.threshold import Threshold

CHECKS: list[Check] = [
    Overfitting(),
    Underfitting(),
    DataQuality(),
    WrongParadigm(),
    InadequateFeatures(),
    Leakage(),
    DistributionShift(),
    Threshold(),
]
