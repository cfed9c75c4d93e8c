"""The verdict: each requirement against its value and its interval."""

import math
from collections.abc import Sequence

import numpy as np

from reportgen.metrics.formulas import measure
from reportgen.metrics.intervals import Measure
from reportgen.metrics.tables import Totals
from reportgen.results.base import Estimate
from reportgen.results.decision import FEWEST_ROWS, Check, Decision, Requirement, Status, Verdict

LARGEST_GROWTH = 1e6


def decide(requirements: Sequence[Requirement], totals: Totals) -> Decision:
    checks = [_check(each, measure(each.metric, totals, each.of_class), totals) for each in requirements]
    chance = _against_chance(totals)
    every = [*checks, chance]
    rows, entries = totals.cells.rows, totals.cells.entries
    counted = int(entries.rows[entries.weight > 0].sum())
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


def _against_chance(totals: Totals) -> Check:
    cells = totals.cells
    if not cells.classes:
        requirement = Requirement("r2", ">", 1e-12)
    elif cells.predicted is None:
        requirement = Requirement("roc_auc", ">", 0.5)
    else:
        present = int(np.count_nonzero(cells.tally.actual))
        requirement = Requirement("balanced_accuracy", ">", 1 / max(present, 2))
        if present < 2:
            return Check(requirement, Estimate(None, reason="one_class"), "undefined")
        if np.count_nonzero(cells.tally.predicted) == 1:
            # One answer for every row is at chance on any number of rows.
            return Check(requirement, measure(requirement.metric, totals).estimate(), "missed")
    return _check(requirement, measure(requirement.metric, totals), totals)


def _check(requirement: Requirement, measured: Measure, totals: Totals) -> Check:
    estimate = measured.estimate()
    if estimate.value is None or estimate.reason:
        missed = estimate.value is not None and not requirement.holds(estimate.value)
        return Check(requirement, estimate, "missed" if missed else "undefined")
    passes = bool(requirement.holds(estimate.value))

    def settled(growth: float) -> bool:
        return requirement.settled_by(measured.estimate(growth))

    if settled(1.0):
        return Check(requirement, estimate, "met" if passes else "missed")
    status: Status = "unsettled" if passes else "missed_within_interval"
    if not settled(LARGEST_GROWTH):
        return Check(requirement, estimate, status)
    too_few, enough = 1.0, LARGEST_GROWTH
    while enough > 1.02 * too_few:
        middle = math.sqrt(too_few * enough)
        too_few, enough = (too_few, middle) if settled(middle) else (middle, enough)
    return Check(requirement, estimate, status, _rounded_up(totals.cells.rows * enough))


def _rounded_up(rows: float) -> int:
    step = 10 ** max(0, int(math.log10(rows)) - 1)
    return int(math.ceil(rows / step) * step)
