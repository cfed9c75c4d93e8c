"""The verdict: each requirement against its value and its interval."""

import math
from collections.abc import Sequence

import numpy as np

from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.tables import Totals
from reportgen.results.base import Estimate
from reportgen.results.decision import FEWEST_ROWS, Decision, Requirement, RequirementResult, Status, Verdict

# A requirement that a million times the rows would not settle lies on its threshold.
LARGEST_FACTOR = 1e6


def decide(requirements: Sequence[Requirement], beat_chance: Requirement, totals: Totals) -> Decision:
    checks = [_check(each, totals) for each in requirements]
    chance = _against_chance(beat_chance, totals)
    every = [*checks, chance]
    rows, design = totals.cells.rows, totals.cells.design
    counted = int(design.rows[design.weight > 0].sum())
    verdict: Verdict
    if any(check.missed for check in every):
        verdict = "redesign"
    elif not checks:
        verdict = "no_requirements"
    else:
        met = all(check.status == "met" for check in every)
        verdict = "approve" if met and counted >= FEWEST_ROWS else "inconclusive"
    too_few = verdict == "inconclusive" and counted < FEWEST_ROWS
    wanted = {"inconclusive": "unsettled", "redesign": "missed_within_interval"}.get(verdict)
    needed = [check.rows_needed for check in every if check.status == wanted]
    if too_few:
        needed.append(rows + FEWEST_ROWS - counted)
    rows_needed = max(filter(None, needed)) if needed and all(needed) else None
    return Decision(verdict, [], checks, chance, rows_needed=rows_needed, too_few_rows=too_few)


def _against_chance(requirement: Requirement, totals: Totals) -> RequirementResult:
    cells = totals.cells
    if cells.predicted is not None:
        if np.count_nonzero(cells.counts.actual) < 2:
            return RequirementResult(requirement, Estimate(None, reason="one_class"), "undefined")
        if np.count_nonzero(cells.counts.predicted) == 1:
            # One answer for every row is at chance on any number of rows.
            return RequirementResult(
                requirement, METRICS[requirement.metric].measure(totals).estimate(), "missed"
            )
    return _check(requirement, totals)


def _check(requirement: Requirement, totals: Totals) -> RequirementResult:
    measured = METRICS[requirement.metric].measure(totals, requirement.of_class)
    estimate = measured.estimate()
    if estimate.value is None or estimate.reason:
        missed = estimate.value is not None and not requirement.holds(estimate.value)
        return RequirementResult(requirement, estimate, "missed" if missed else "undefined")
    passes = bool(requirement.holds(estimate.value))

    def settled(size_factor: float) -> bool:
        return requirement.settled_by(measured.estimate(size_factor))

    if settled(1.0):
        return RequirementResult(requirement, estimate, "met" if passes else "missed")
    status: Status = "unsettled" if passes else "missed_within_interval"
    if not settled(LARGEST_FACTOR):
        return RequirementResult(requirement, estimate, status)
    too_few, enough = 1.0, LARGEST_FACTOR
    while enough > 1.02 * too_few:
        middle = math.sqrt(too_few * enough)
        too_few, enough = (too_few, middle) if settled(middle) else (middle, enough)
    return RequirementResult(requirement, estimate, status, _rounded_up(totals.cells.rows * enough))


def _rounded_up(rows: float) -> int:
    step = 10 ** max(0, int(math.log10(rows)) - 1)
    return int(math.ceil(rows / step) * step)
