"""Runs every check of the audit, and judges whether the verdict survives what they find."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from reportgen.audit import questions
from reportgen.audit.check import AuditCheck, Clear, Leak, unchecked
from reportgen.audit.checks import AUDIT_CHECKS
from reportgen.audit.pool import Pool
from reportgen.audit.retesting import Retest, Retester
from reportgen.diagnosis.evidence import Evidence
from reportgen.errors import InputError, unknown
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.sample import Sample
from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.intervals import difference
from reportgen.options import Options
from reportgen.results.audit import AuditResult, HonestEstimate
from reportgen.results.base import Estimate
from reportgen.results.decision import Decision
from reportgen.results.performance import Headline

# A fall is large when the model's shortfall from a perfect score grows by this much, and by a point at least.
LARGE_FALL, SMALLEST_FALL = 1.25, 0.01

Measured = tuple[str, int | None]
"""A metric, and its class."""


def check_accepted(options: Options, sample: Sample) -> None:
    """A misspelt code would vouch for nothing, in silence."""
    names = [check.name for check in AUDIT_CHECKS]
    for code in options.accept:
        name, _, column = code.partition(":")
        if name not in names:
            raise unknown("code in accept", name, names)
        if column and not AUDIT_CHECKS[names.index(name)].by_column:
            raise InputError(f"In accept, {name} takes no column. Write {name!r} alone.")
        if column and column not in sample.features.kinds:
            raise unknown(f"column in accept={code!r}", column, sample.features.kinds)


def audit(
    evidence: Evidence, whole: Evaluation, headline: Headline, options: Options, important: Sequence[str]
) -> Decision:
    """`whole` is of every test row, of which the evidence may hold a sample. `important` are the columns that
    the explanations rank first."""
    pool = Pool(evidence, options, is_sampled=whole.rows > evidence.sample.rows)
    retester, decision = Retester(pool), evidence.decision
    required = [(each.requirement.metric, each.requirement.of_class) for each in decision.requirements]
    shown = list(dict.fromkeys(required or [(headline.metric, headline.of_class)]))
    results = []
    for check in AUDIT_CHECKS:
        for seen in [lacking] if (lacking := _lacking(check, pool)) else check.run(pool, retester):
            if isinstance(seen, Clear):
                results.append(AuditResult(check.name, *seen))
                continue
            codes = [f"{check.name}:{column}" for column in seen.columns] or [check.name]
            accepted = check.vouched_for(pool, next(iter(seen.columns), None))
            result = AuditResult(check.name, "found", seen.code, seen.facts, codes, accepted=accepted)
            result = _judged(result, seen, pool, whole, shown)
            if result.estimates and seen.retest and seen.retest.control and retester.set_aside:
                result = replace(result, without=list(retester.set_aside))
                results = [_jointly(each, result) for each in results]
            results.append(result)
            if result.status == "found":
                pool.found.add(check.name)
            if seen.retest and not (result.matters or accepted):
                retester.set_aside += seen.columns
    named = {
        code.partition(":")[2] for each in results if each.matters or each.accepted for code in each.accept
    }
    asked = questions.ask(pool, retester, important, named)
    return replace(decision, audit=results, questions=asked)


def _jointly(earlier: AuditResult, later: AuditResult) -> AuditResult:
    """A column that seemed harmless matters after all, if it was another leak that made up for its loss."""
    hidden = earlier.in_columns and not earlier.accepted and (earlier.inflates or later.in_columns)
    return replace(earlier, matters=True) if hidden and later.matters else earlier


def _lacking(check: AuditCheck, pool: Pool) -> Clear | None:
    if check.needs_train and pool.training is None:
        return unchecked("needs_train")
    return unchecked("needs_features") if check.needs_features and not pool.shared else None


def _judged(
    result: AuditResult, leak: Leak, pool: Pool, whole: Evaluation, shown: list[Measured]
) -> AuditResult:
    if (retest := leak.retest) is None:
        return replace(result, matters=True)
    decision = pool.evidence.decision
    requirements = [each.requirement for each in (*decision.requirements, decision.chance)]
    reference = (pool.sample.task.reference_metric(pool.sample), None)
    compared = [*shown, reference, (decision.chance.requirement.metric, None)]
    honest = {each: _estimate(each, retest, pool, whole) for each in compared}
    falls = [_fall(each, retest, pool) for each in (*shown, reference)]
    inflates, large = any(sure for sure, _ in falls), any(sure and large for sure, large in falls)

    estimates = [(each, honest[each.metric, each.of_class]) for each in requirements]
    misses = any(estimate.value is None or not each.holds(estimate.value) for each, estimate in estimates)
    clears = not misses and all(each.settled_by(estimate) for each, estimate in estimates)
    if decision.verdict == "approve" and leak.if_harmless:
        matters = inflates and misses
    elif decision.verdict == "approve":
        matters = misses or (not clears and (leak.certain or inflates))
    else:
        # With no approval at stake, a leak is a cause only for making the figures look better than they are.
        matters = inflates if leak.certain else large
    if leak.if_harmless and not (matters or large):
        return AuditResult(result.check, *leak.if_harmless)
    return replace(
        result,
        basis=retest.basis,
        estimates=[HonestEstimate(name, honest[name, k], k) for name, k in shown],
        inflates=inflates,
        matters=matters,
    )


def _estimate(metric: Measured, retest: Retest, pool: Pool, whole: Evaluation) -> Estimate:
    """The tested value, less what the retest loses against its control."""
    honest = retest.honest.measure(*metric).estimate(size_factor=1 / retest.folds)
    if retest.quarter is not None:
        return _with_more_rows(metric, honest, retest.quarter)
    tested, control = (
        each.measure(*metric).value for each in (whole, retest.control or pool.evidence.evaluation)
    )
    if honest.value is None or tested is None or control is None or tested == control:
        return honest
    declared = METRICS[metric[0]]
    moved = np.array([honest.value, *honest.bounds]) + tested - control
    value, low, high = moved.clip(declared.least, declared.most).tolist()
    return Estimate(value) if honest.low is None else Estimate(value, low, high)


def _with_more_rows(metric: Measured, now: Estimate, quarter: Evaluation) -> Estimate:
    """One more step along the learning curve, with an interval that runs from no step to two."""
    declared, before = METRICS[metric[0]], quarter.measure(*metric).value
    best = declared.most if declared.better == "higher" else 0.0
    if now.value is None or now.low is None or before is None or before == best or declared.better == "zero":
        return now
    left = float(np.clip((now.value - best) / (before - best), 0.25, 1))
    ends = [best + (end - best) * left**steps for end in now.bounds for steps in (0, 2)]
    return Estimate(best + (now.value - best) * left, min(ends), max(ends))


def _fall(metric: Measured, retest: Retest, pool: Pool) -> tuple[bool, bool]:
    """Whether the retest is worse than its control beyond chance, and whether by much."""
    declared = METRICS[metric[0]]
    honest, control = (
        each.measure(*metric).estimate()
        for each in (retest.honest, retest.control or pool.evidence.evaluation)
    )
    if honest.value is None or control.value is None or honest.low is None:
        return False, False
    # Some of the test's own rows share its luck, so the test's figure adds no uncertainty to theirs.
    low, high = difference(honest, control if retest.control else Estimate(control.value)).bounds
    best = declared.most if declared.better == "higher" else 0.0
    now, before = abs(honest.value - best), abs(control.value - best)
    noticeable = declared.unit != "score" or now - before >= SMALLEST_FALL
    # The errors of a regression are compared squared, as R² has them.
    power = 2 if declared.unit in ("target", "percent") else 1
    return now > before and (low > 0 or high < 0), noticeable and now**power >= LARGE_FALL * before**power
