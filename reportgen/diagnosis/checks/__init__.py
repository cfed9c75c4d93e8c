"""Every check, in the order in which a report lists them. Its words are in each locale, under `cause` and
`finding`."""

from reportgen.diagnosis.check import Check
from reportgen.diagnosis.checks.features import InadequateFeatures
from reportgen.diagnosis.checks.leakage import Leakage
from reportgen.diagnosis.checks.model import (
    Calibration,
    ClassImbalance,
    Overfitting,
    Threshold,
    Underfitting,
    WrongParadigm,
)
from reportgen.diagnosis.checks.quality import DataQuality
from reportgen.diagnosis.checks.shift import DistributionShift

CHECKS: list[Check] = [
    Overfitting(),
    Underfitting(),
    DataQuality(),
    WrongParadigm(),
    InadequateFeatures(),
    Leakage(),
    DistributionShift(),
    Threshold(),
    ClassImbalance(),
    Calibration(),
]
