"""Searches for the rules where the model fails, and confirms them."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen.inputs.labels import sort_key
from reportgen.inputs.sample import Sample
from reportgen.metrics.tables import Totals
from reportgen.resampling import SamplingDesign
from reportgen.results.segments import Condition, SegmentSearch
from reportgen.segments import scan
from reportgen.segments.conditions import ConditionSpace
from reportgen.segments.scan import Rule, Scan, pack

# The search is repeated for each permutation, so it takes a sample. Texts cost more for each row.
SEARCHED_ROWS, SEARCHED_TEXTS = 20_000, 6_000
# A reader acts on a few at most.
MOST_SEGMENTS = 5
# On fewer rows no segment could be confirmed.
FEWEST_ROWS = 40
# A rule that holds most rows describes the rest better than itself.
LARGEST_SHARE = 0.6
# The normal quantile for a power of 80 %.
POWER_Z = 0.84
# The log likelihood ratio by which a finer cut must win, or it only follows the noise.
CLEAR_GAIN = 2.0


def searched_rows(failed: np.ndarray, space: ConditionSpace, design: SamplingDesign) -> np.ndarray:
    """All of them, or a sample that keeps rare errors."""
    most = SEARCHED_TEXTS if "text" in space.kinds.values() else SEARCHED_ROWS
    if len(failed) <= most:
        return np.arange(len(failed))
    rng = np.random.default_rng(design.seed)
    if design.clustered or failed.mean() > 0.3:
        return np.sort(rng.choice(len(failed), most, replace=False))
    wrong, right = np.flatnonzero(failed), np.flatnonzero(~failed)
    wrong = rng.choice(wrong, min(len(wrong), int(0.3 * most)), replace=False)
    return np.sort(np.concatenate([wrong, rng.choice(right, most - len(wrong), replace=False)]))


def find(
    sample: Sample, space: ConditionSpace, left_out: list[str], design: SamplingDesign
) -> tuple["Confirmed | None", SegmentSearch]:
    """The rules that pass the test, still to be measured on all rows."""
    if sample.predicted is None or not space.kinds:
        return None, SegmentSearch(left_out=left_out, reason="no_threshold" if space.kinds else "no_features")
    failed = sample.task.failures(sample.loss())
    if sample.rows < FEWEST_ROWS or not failed.any():
        return None, SegmentSearch(
            left_out=left_out, reason="few_rows" if sample.loss().any() else "no_errors"
        )
    if (found := confirmed_rules(failed, space, design)) is None:
        return None, SegmentSearch(left_out=left_out, reason="no_features")
    return found, SegmentSearch(len(space.kinds), len(found.failed), scan.PERMUTATIONS, left_out=left_out)


def with_power(search: SegmentSearch, found: "Confirmed", totals: Totals) -> SegmentSearch:
    cells = totals.cells
    overall = float(cells.loss.sum() / cells.design.weight.sum() if cells.classes else found.failed.mean())
    return replace(search, overall=overall, detectable=_detectable(found.failed, overall, found.needed))


class Confirmed(NamedTuple):
    rules: list[list[Condition]]
    """The strongest first."""
    failed: np.ndarray
    """For the rows that were searched."""
    needed: float
    """The score that a rule of two conditions needed."""


def confirmed_rules(failed: np.ndarray, space: ConditionSpace, design: SamplingDesign) -> Confirmed | None:
    """None where no condition splits the rows."""
    rows = searched_rows(failed, space, design)
    fewest = int(np.clip(len(rows) // 50, 8, 30))
    searched = space.take(rows)
    if not (families := searched.families(fewest)):
        return None
    scanner, among = Scan(families, fewest, LARGEST_SHARE), pack(np.ones(len(rows), dtype=bool))
    permuted = scan.permuted(failed[rows], design.take(rows))
    critical = scan.critical_value([scanner.best(errors, among).score for errors in permuted])
    rules: list[list[Condition]] = []
    errors = pack(failed[rows])
    while len(rules) < MOST_SEGMENTS and (rule := scanner.best(errors, among)).score > max(critical, 0):
        conditions, bits = _refined(scanner, searched, scanner.polished(rule, errors, among), errors, among)
        rules.append(conditions)
        # Each later rule must stand on rows that the earlier ones left, which merges overlapping rules.
        errors, among = errors & ~bits, among & ~bits
    return Confirmed(rules, failed[rows], critical + scanner.penalties[2])


def _refined(
    scanner: Scan, searched: ConditionSpace, rule: Rule, errors: np.ndarray, among: np.ndarray
) -> tuple[list[Condition], np.ndarray]:
    """The rule and its rows, once each cut has moved, and each list of categories grown, while that
    clearly pays."""
    conditions = [scanner.conditions[index] for index in rule.conditions]
    bits = [scanner.bits[index] for index in rule.conditions]
    for place, index in enumerate(rule.conditions):
        rest = np.bitwise_and.reduce([among, *bits[:place], *bits[place + 1 :]])
        siblings = [scanner.conditions[i] for i in np.flatnonzero(scanner.family == scanner.family[index])]
        while rivals := _neighbours(conditions[place], siblings, searched):
            met = pack(np.array([searched.rows_meeting([rival]) for rival in rivals]))
            now, scores = (
                scanner.scores(bits[place] & rest, errors, among),
                scanner.scores(met & rest, errors, among),
            )
            if scores.max() < now + max(CLEAR_GAIN, now / 50):
                break
            conditions[place], bits[place] = rivals[scores.argmax()], met[scores.argmax()]
    return sorted(conditions, key=lambda c: (c.column, c.op.startswith("<"))), np.bitwise_and.reduce(bits)


def _neighbours(condition: Condition, siblings: list[Condition], searched: ConditionSpace) -> list[Condition]:
    if condition.op == "missing" or searched.kinds.get(condition.column) != "category":
        return searched.other_cuts(condition)
    held = condition.value if isinstance(condition.value, list) else [condition.value]
    others = [
        each.value
        for each in siblings
        if each.op == "==" and not isinstance(each.value, list) and each.value not in held
    ]
    return [Condition(condition.column, "in", sorted([*held, level], key=sort_key)) for level in others]


def _detectable(failed: np.ndarray, overall: float, needed: float) -> float | None:
    rows, errors = len(failed), int(failed.sum())
    rate = np.linspace(errors / rows, min(1.0, 10 * errors / rows), 500)
    found = scan.log_likelihood_ratio(np.array(rows / 10), rate * rows / 10, rows, errors)
    enough = rate[np.sqrt(2 * found.clip(0)) >= math.sqrt(2 * max(needed, 0)) + POWER_Z]
    if not len(enough):
        return None
    # Keeping more errors than hits in the sample multiplied every odds by the same factor.
    factor = overall / (1 - overall) * (rows - errors) / errors
    return float(enough[0] * factor / (enough[0] * factor + 1 - enough[0]))
