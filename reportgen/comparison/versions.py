"""Compares two versions: their metrics, the rows that moved, and what got worse."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.comparison import pairing
from reportgen.comparison.rows import RowPredictions, Slices, as_sample, slices, without_keys
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.sample import Sample
from reportgen.metrics import differences
from reportgen.metrics.catalogue import METRICS, describe
from reportgen.privacy.gate import Gate
from reportgen.resampling import SamplingDesign
from reportgen.results.base import FEWEST_SHARING, Direction, Estimate
from reportgen.results.comparison import (
    Change,
    Compared,
    Degradation,
    ImportanceShift,
    LostRequirement,
    MovedRow,
    Moves,
    Version,
)
from reportgen.results.decision import Requirement
from reportgen.results.report import FORMAT, Results
from reportgen.segments import search
from reportgen.tasks import TASKS

# The level that matches the 95 % intervals.
ALPHA = 0.05
# Of rows, segments or features: as many as a table on the page can hold.
LISTED = 10
# Two slices that share this much of their rows say the same.
SAME_ROWS = 0.7


def compare(
    old: Results, old_rows: RowPredictions | None, new: Results, new_rows: RowPredictions | None
) -> Compared:
    order = pairing.class_order(old, new)
    required = _requirements_in_force(old, new, order)
    leading = _leading_metrics(old, new, required, order)
    estimates = {
        (name, k): (old.estimate(name, None if k is None else order.tolist().index(k)), new.estimate(name, k))
        for name, k in [*((name, None) for name in new.metrics), *leading]
        if k is not None or _in_both(name, old, new)
    }
    basis, moves, segments = "no_rows", None, []
    if old_rows and new_rows:
        old_table, new_table = old_rows.table(old), new_rows.table(new)
        if "place" in old_table or "place" in new_table:
            old_table, new_table = without_keys(old_table, old), without_keys(new_table, new)
        fingerprint = new.provenance.features_fingerprint
        same_features = fingerprint is not None and fingerprint == old.provenance.features_fingerprint
        basis, old_table = pairing.pair(pairing.in_class_order(old_table, order), new_table, same_features)

    if basis in pairing.PAIRED:
        assert new_rows is not None
        before, after = as_sample(old_table, old), as_sample(new_table, new)
        cluster = before.cluster if after.cluster is None else after.cluster
        before, after = (dataclasses.replace(each, cluster=cluster) for each in (before, after))
        was, now = (Evaluation.of(each, new.provenance.seed, new.costs) for each in (before, after))
        metrics = {(name, k): now.change_from(was, name, pair, k) for (name, k), pair in estimates.items()}
        classes = []
        if before.predicted is not None and after.predicted is not None:
            design = now.design
            moves = _moves(before, after, listed=old.cases and new.cases)
            by_class: Slices = [([], after.truth == k) for k in range(len(order))]
            classes = [
                replace(degradation, of_class=k)
                for k, degradation in _degradations(by_class, before, after, design)
            ]
            candidates = (
                slices(new_table, new)
                + slices(old_table, old)
                + _where_broken(before, after, new_rows, new.provenance.seed)
            )
            segments = _distinct(candidates, dict(_degradations(candidates, before, after, design)))
    else:
        metrics = {metric: differences.unpaired(*pair) for metric, pair in estimates.items()}
        classes = _unpaired_classes(old, new, order)

    metrics = {
        (name, k): replace(_judged(describe(name, new).better, change, *estimates[name, k]), of_class=k)
        for (name, k), change in metrics.items()
    }
    leading = [each for each in leading if each in metrics]
    headline = next((each for each in leading if metrics[each].p is not None), leading[0])
    lost = [
        found
        for each in required
        if (metric := (each.metric, each.of_class)) in metrics
        and (found := _lost(each, *estimates[metric], metrics[metric]))
    ]

    def key(name: str, k: int | None) -> str:
        return name if k is None else f"{name}[{(new.classes or [])[k]}]"

    return Compared(
        FORMAT,
        new.task,
        _version(old),
        _version(new),
        paired=basis in pairing.PAIRED,
        pairing=basis,
        headline=key(*headline),
        verdict="worse" if lost else metrics[headline].outcome,
        metrics={key(*metric): change for metric, change in metrics.items()},
        cases=moves,
        worse_classes=classes,
        worse_segments=segments,
        importance=_importance(old, new),
        lost_requirements=lost,
    )


def _in_both(metric: str, old: Results, new: Results) -> bool:
    """A metric that depends on the costs is another metric under other costs."""
    repriced = metric in METRICS and METRICS[metric].needs_costs and old.costs != new.costs
    return metric in old.metrics and not repriced


def _requirements_in_force(old: Results, new: Results, order: np.ndarray) -> list[Requirement]:
    """The new report's, and the old one's on any other metric."""
    current = [check.requirement for check in new.decision.requirements]
    earlier = [
        each if each.of_class is None else replace(each, of_class=int(order[each.of_class]))
        for each in (check.requirement for check in old.decision.requirements)
    ]
    replaced = {(each.metric, each.of_class) for each in current}
    kept = current + [each for each in earlier if (each.metric, each.of_class) not in replaced]
    return [replace(each, of_class=TASKS[new.task].named_class(each.of_class)) for each in kept]


def _leading_metrics(
    old: Results, new: Results, required: list[Requirement], order: np.ndarray
) -> list[tuple[str, int | None]]:
    """Each with its class. The first that can be tested gives the verdict."""
    ours = new.headline.metric, new.headline.of_class
    theirs = old.headline.metric, None if old.headline.of_class is None else int(order[old.headline.of_class])
    asked = [(each.metric, each.of_class) for each in required]
    first = [*asked, ours] if new.headline.is_default else [ours, *asked]
    return [*first, theirs, (new.decision.chance.requirement.metric, None)]


def _lost(requirement: Requirement, old: Estimate, new: Estimate, change: Change) -> LostRequirement | None:
    """A value that crosses its threshold counts once an interval or the test shows that it is not chance."""
    if old.value is None or not requirement.holds(old.value):
        return None
    if new.value is None:
        return LostRequirement(requirement, old.value, None)
    sure = requirement.settled_by(old) or requirement.settled_by(new) or change.outcome == "worse"
    return (
        LostRequirement(requirement, old.value, new.value)
        if sure and not requirement.holds(new.value)
        else None
    )


def _version(results: Results) -> Version:
    return Version(results.name, results.version, results.date, results.rows, results.decision.verdict)


def _judged(better: Direction, change: Change, old: Estimate, new: Estimate) -> Change:
    if change.p is None or change.p >= ALPHA or change.old is None or change.new is None:
        return change
    if better == "zero" and change.old * change.new < 0:
        # The test shows that a bias which changed sides did move. Only the intervals show that its size did.
        small, large = sorted((old, new), key=lambda each: abs(each.value or 0))
        if (
            max(map(abs, small.bounds)) >= min(map(abs, large.bounds))
            or large.bounds[0] < 0 < large.bounds[1]
        ):
            return replace(change, p=None)
    improved = change.new > change.old if better == "higher" else abs(change.new) < abs(change.old)
    return replace(change, outcome="better" if improved else "worse")


def _moves(old: Sample, new: Sample, *, listed: bool) -> Moves:
    rise = new.loss() - old.loss()

    def rows(size: np.ndarray) -> list[MovedRow]:
        assert old.predicted is not None and new.predicted is not None
        chosen = [row for row in np.argsort(-size, kind="stable")[:LISTED] if listed and size[row] > 0]
        return [
            MovedRow(
                int(new.position[row]),
                *map(new.label, (new.truth[row], old.predicted[row], new.predicted[row])),
            )
            for row in chosen
        ]

    return Moves(int((rise < 0).sum()), int((rise > 0).sum()), rows(-rise), rows(rise))


def _where_broken(old: Sample, new: Sample, rows: RowPredictions, seed: int) -> Slices:
    """With features at hand, the segments where the rows that changed mostly changed for the worse."""
    rise = new.loss() - old.loss()
    changed = np.flatnonzero(rise)
    if rows.space is None or not rows.space.kinds or len(changed) < search.FEWEST_ROWS:
        return []
    cluster = None if new.cluster is None else new.cluster[changed]
    design = SamplingDesign.of_rows(len(changed), seed, cluster=cluster)
    found = search.confirmed_rules(rise[changed] > 0, rows.space.take(changed), design)
    gate = Gate(rows.sample, raw=False)
    return [(gate.conditions(rule), rows.space.rows_meeting(rule)) for rule in (found.rules if found else [])]


def _degradations(
    candidates: Slices, old: Sample, new: Sample, design: SamplingDesign
) -> Iterator[tuple[int, Degradation]]:
    """Those that got worse, allowing for how many were looked at."""
    before, after = old.loss(), new.loss()
    for place, (conditions, inside) in enumerate(candidates):
        if np.count_nonzero(design.weight[inside]) >= FEWEST_SHARING:
            change = differences.of_losses(
                before[inside], after[inside], design.take(inside), zero_one=new.task.has_classes
            )
            if _rose(change, len(candidates)):
                yield place, Degradation(int(inside.sum()), change, conditions=conditions)


def _rose(change: Change, looks: int) -> bool:
    return change.p is not None and change.p < ALPHA / looks and (change.difference or 0) > 0


def _distinct(candidates: Slices, degradations: dict[int, Degradation]) -> list[Degradation]:
    """The surest first, without those whose rows mostly repeat a surer one's."""
    kept: list[int] = []
    for place in sorted(degradations, key=lambda place: degradations[place].change.p or 0):
        inside = candidates[place][1]
        if all(
            (inside & candidates[other][1]).sum() < SAME_ROWS * (inside | candidates[other][1]).sum()
            for other in kept
        ):
            kept.append(place)
    return [degradations[place] for place in kept[:LISTED]]


def _unpaired_classes(old: Results, new: Results, order: np.ndarray) -> list[Degradation]:
    def missed(recall: Estimate) -> Estimate:
        return (
            recall
            if recall.value is None
            else Estimate(1 - recall.value, 1 - recall.bounds[1], 1 - recall.bounds[0])
        )

    tested = {
        int(k): differences.unpaired(missed(was.recall), missed(new.per_class[k].recall))
        for was, k in zip(old.per_class, order, strict=True)
    }
    return [
        Degradation(new.per_class[k].rows, change, k)
        for k, change in tested.items()
        if _rose(change, len(order))
    ]


def _importance(old: Results, new: Results) -> list[ImportanceShift]:
    """The features whose share moved most."""
    totals = [sum(item.value for item in each.explanation.importance) for each in (old, new)]
    if not all(totals) or old.explanation.features_are != new.explanation.features_are:
        return []
    before, after = (
        {item.feature: item.value / total for item in each.explanation.importance}
        for each, total in zip((old, new), totals, strict=True)
    )
    shifts = [ImportanceShift(name, before.get(name, 0.0), after.get(name, 0.0)) for name in after | before]
    return sorted(shifts, key=lambda shift: -abs(shift.new - shift.old))[:LISTED]
