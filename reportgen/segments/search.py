"""The segments where the model fails, confirmed and measured."""

import math
from typing import NamedTuple

import numpy as np

from reportgen.inputs.labels import sort_key
from reportgen.inputs.sample import Sample
from reportgen.metrics.formulas import error_level, within
from reportgen.metrics.intervals import Z
from reportgen.metrics.tables import Totals
from reportgen.results.segments import Condition, Segment, SegmentSearch
from reportgen.segments import scan
from reportgen.segments.conditions import Describer
from reportgen.segments.scan import Rule, Scan, pack

SEARCHED_ROWS = 20_000
MOST_SEGMENTS = 5
FEWEST_ROWS = 40
LARGEST_SHARE = 0.6
# A real gap smaller than this is not worth a reader's attention.
SMALLEST_RATIO = 1.2
LARGE_ERROR_QUANTILE = 0.8
POWER_Z = 0.84
CLEAR_GAIN = 2.0


def failures(sample: Sample) -> np.ndarray:
    """Wrong classes; for regression, the largest fifth of the errors, so that no one outlier makes a segment."""
    loss = sample.loss()
    return loss > (np.quantile(loss, LARGE_ERROR_QUANTILE) * (1 + 1e-9) if sample.task == "regression" else 0)


def searched_rows(failed: np.ndarray, clustered: bool, seed: int) -> np.ndarray:
    """All of them, or a sample that keeps rare errors."""
    if len(failed) <= SEARCHED_ROWS:
        return np.arange(len(failed))
    rng = np.random.default_rng(seed)
    if clustered or failed.mean() > 0.3:
        return np.sort(rng.choice(len(failed), SEARCHED_ROWS, replace=False))
    wrong, right = np.flatnonzero(failed), np.flatnonzero(~failed)
    wrong = rng.choice(wrong, min(len(wrong), int(0.3 * SEARCHED_ROWS)), replace=False)
    return np.sort(np.concatenate([wrong, rng.choice(right, SEARCHED_ROWS - len(wrong), replace=False)]))


def find(
    sample: Sample, totals: Totals, describer: Describer, left_out: list[str]
) -> tuple[list[Segment], SegmentSearch]:
    def none(reason: str) -> tuple[list[Segment], SegmentSearch]:
        return [], SegmentSearch(left_out=left_out, reason=reason)

    if sample.predicted is None or not describer.kinds:
        return none("no_threshold" if describer.kinds else "no_features")
    failed = failures(sample)
    if sample.rows < FEWEST_ROWS or not failed.any():
        return none("few_rows" if sample.loss().any() else "no_errors")
    found = confirmed_rules(failed, describer, sample.cluster, totals.seed)
    if found is None:
        return none("no_features")
    segments = []
    covered = np.zeros(sample.rows, dtype=bool)
    for conditions in found.rules:
        inside = describer.rows_meeting(conditions)
        stands_alone = (
            covered[inside].mean() <= 0.5
            and failed[inside & ~covered].mean() > SMALLEST_RATIO * failed.mean()
        )
        if (stands_alone or not covered.any()) and (segment := measured(conditions, inside, sample, totals)):
            segments.append(segment)
            covered |= inside
    overall = float(np.average(failed, weights=sample.weight))
    detectable = _detectable(failed[found.rows], overall, found.needed)
    return segments, SegmentSearch(
        len(describer.kinds), len(found.rows), scan.SHUFFLES, detectable, overall, left_out
    )


class Confirmed(NamedTuple):
    rules: list[list[Condition]]
    """The strongest first."""
    rows: np.ndarray
    """Those that were searched."""
    needed: float
    """The evidence that a rule of two conditions needed."""


def confirmed_rules(
    failed: np.ndarray, describer: Describer, cluster: np.ndarray | None, seed: int
) -> Confirmed | None:
    """None where no condition splits the rows."""
    rows = searched_rows(failed, cluster is not None, seed)
    fewest = int(np.clip(len(rows) // 50, 8, 30))
    searched = describer.take(rows)
    if not (families := searched.families(fewest)):
        return None
    scanner, among = Scan(families, fewest, LARGEST_SHARE), pack(np.ones(len(rows), dtype=bool))
    shuffled = scan.shuffles(failed[rows], None if cluster is None else cluster[rows], seed)
    bar = scan.bar([scanner.best(errors, among).score for errors in shuffled])
    rules: list[list[Condition]] = []
    errors = pack(failed[rows])
    while len(rules) < MOST_SEGMENTS and (rule := scanner.best(errors, among)).score > max(bar, 0):
        conditions, bits = _refined(scanner, searched, scanner.polished(rule, errors, among), errors, among)
        rules.append(conditions)
        # Each later rule must stand on rows that the earlier ones left, which merges overlapping rules.
        errors, among = errors & ~bits, among & ~bits
    return Confirmed(rules, rows, bar + scanner.prices[2])


def _refined(
    scanner: Scan, searched: Describer, rule: Rule, errors: np.ndarray, among: np.ndarray
) -> tuple[list[Condition], np.ndarray]:
    """The rule and its rows, once each cut has moved, and each list of categories grown, while that clearly pays."""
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


def _neighbours(condition: Condition, siblings: list[Condition], searched: Describer) -> list[Condition]:
    if condition.op == "missing" or searched.kinds.get(condition.column) != "category":
        return searched.other_cuts(condition)
    held = condition.value if isinstance(condition.value, list) else [condition.value]
    others = [
        each.value
        for each in siblings
        if each.op == "==" and not isinstance(each.value, list) and each.value not in held
    ]
    return [Condition(condition.column, "in", sorted([*held, level], key=sort_key)) for level in others]


def measured(
    conditions: list[Condition], inside: np.ndarray, sample: Sample, totals: Totals
) -> Segment | None:
    """On all rows, with their weights. None where the gap is then too small to matter."""
    error, rest = (error_level(within(totals, np.flatnonzero(side))).estimate() for side in (inside, ~inside))
    if error.value is None or rest.value is None or error.value < SMALLEST_RATIO * rest.value:
        return None
    weight, loss = totals.cells.entries.weight, sample.loss()
    levels: list[float | None] = [None, None]
    if sample.task != "multiclass":
        levels = [float(abs(sample.truth) @ (weight * side) / (weight @ side)) for side in (inside, ~inside)]

    expected = _expected_from_target(sample, loss, weight, inside)
    gap, margin = error.value - rest.value, (error.value - error.bounds[0]) / Z
    explained = expected - rest.value >= 0.75 * gap or (
        expected - rest.value >= gap / 2 and error.value - expected < 2 * margin
    )
    share = float(loss @ (weight * inside) / (loss @ weight))
    return Segment(conditions, int(inside.sum()), error, rest, share, levels[0], levels[1], bool(explained))


def target_strata(sample: Sample) -> np.ndarray:
    """Each row's class, or the tenth of the targets that it lies in."""
    if sample.task != "regression":
        return sample.truth
    some = sample.truth[:: max(1, sample.rows // SEARCHED_ROWS)]
    return np.searchsorted(np.quantile(some, np.linspace(0, 1, 11)[1:-1]), sample.truth)


def _expected_from_target(sample: Sample, loss: np.ndarray, weight: np.ndarray, inside: np.ndarray) -> float:
    """The segment's error if its rows failed like other rows of the same class, or of a similar target."""
    stratum = target_strata(sample)
    outside = weight * ~inside
    rate = np.bincount(stratum, loss * outside) / np.bincount(stratum, outside)
    # Where the segment holds nearly all of a stratum, nothing tells the two apart.
    overall = np.bincount(stratum, loss * weight) / np.bincount(stratum, weight)
    rate = np.nan_to_num(np.where(np.bincount(stratum, ~inside) >= 10, rate, overall))
    return float(np.average(rate[stratum[inside]], weights=weight[inside]))


def _detectable(failed: np.ndarray, overall: float, needed: float) -> float | None:
    rows, errors = len(failed), int(failed.sum())
    rate = np.linspace(errors / rows, min(1.0, 10 * errors / rows), 500)
    found = scan.evidence(np.array(rows / 10), rate * rows / 10, rows, errors)
    enough = rate[np.sqrt(2 * found.clip(0)) >= math.sqrt(2 * max(needed, 0)) + POWER_Z]
    if not len(enough):
        return None
    # Keeping more errors than hits in the sample multiplied every odds by the same factor.
    factor = overall / (1 - overall) * (rows - errors) / errors
    return float(enough[0] * factor / (enough[0] * factor + 1 - enough[0]))
