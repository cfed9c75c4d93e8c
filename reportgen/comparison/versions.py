"""Compares two versions: their metrics, the rows that moved, and what got worse."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.comparison import changes, pairing
from reportgen.comparison.changes import Paired
from reportgen.comparison.rows import Scored, Slices, as_sample, slices
from reportgen.inputs.sample import Sample
from reportgen.metrics import reduce
from reportgen.metrics.tables import Entries
from reportgen.results.base import Estimate
from reportgen.results.catalogue import KINDS
from reportgen.results.comparison import Change, Compared, ImportanceShift, MovedRow, Moves, Setback, Version
from reportgen.results.report import FORMAT, Results
from reportgen.segments import search

ALPHA = 0.05
LISTED = 10
FEWEST_ROWS = 10


def compare(old: Results, old_rows: Scored | None, new: Results, new_rows: Scored | None) -> Compared:
    order = pairing.class_order(old, new)
    shared = [
        name
        for name in new.metrics
        if name in old.metrics and (name != "expected_cost" or old.costs == new.costs)
    ]
    basis, moves, segments = "no_rows", None, []
    if old_rows and new_rows:
        new_table = new_rows.table(new)
        fingerprint = new.provenance.features_fingerprint
        same_features = fingerprint is not None and fingerprint == old.provenance.features_fingerprint
        basis, old_table = pairing.pair(
            pairing.in_class_order(old_rows.table(old), order), new_table, same_features
        )

    if basis in pairing.PAIRED:
        assert new_rows is not None
        before, after = as_sample(old_table, old), as_sample(new_table, new)
        cluster = before.cluster if after.cluster is None else after.cluster
        before, after = (dataclasses.replace(each, cluster=cluster) for each in (before, after))
        totals = [reduce.of_sample(each, new.provenance.seed, new.costs) for each in (before, after)]
        paired = Paired(
            totals[0], totals[1], (before.loss(), after.loss()) if new.task == "regression" else None
        )
        metrics = {name: paired.test(name, old.metrics[name], new.metrics[name]) for name in shared}
        classes = []
        if before.predicted is not None and after.predicted is not None:
            entries = totals[1].cells.entries
            moves = _moves(before, after, listed=old.cases and new.cases)
            by_class: Slices = [([], after.truth == k) for k in range(len(order))]
            classes = [
                replace(setback, of_class=k) for k, setback in _setbacks(by_class, before, after, entries)
            ]
            candidates = (
                slices(new_table, new)
                + slices(old_table, old)
                + _where_broken(before, after, new_rows, new.provenance.seed)
            )
            segments = _distinct(candidates, dict(_setbacks(candidates, before, after, entries)))
    else:
        metrics = {name: changes.unpaired(old.metrics[name], new.metrics[name]) for name in shared}
        classes = _unpaired_classes(old, new, order)

    metrics = {name: _judged(name, change) for name, change in metrics.items()}
    testable = (name for name in (new.headline.metric, old.headline.metric) if metrics[name].p is not None)
    headline = next(testable, new.headline.metric)
    return Compared(
        FORMAT,
        new.task,
        _version(old),
        _version(new),
        paired=basis in pairing.PAIRED,
        pairing=basis,
        headline=headline,
        verdict=metrics[headline].outcome,
        metrics=metrics,
        cases=moves,
        worse_classes=classes,
        worse_segments=segments,
        importance=_importance(old, new),
    )


def _version(results: Results) -> Version:
    return Version(results.name, results.version, results.date, results.rows, results.decision.verdict)


def _judged(metric: str, change: Change) -> Change:
    if change.p is None or change.p >= ALPHA or change.old is None or change.new is None:
        return change
    better = KINDS[metric].better
    if better == "zero" and change.old * change.new < 0:
        return change  # A bias that changed sides did move, but the test does not say that it shrank.
    improved = change.new > change.old if better == "higher" else abs(change.new) < abs(change.old)
    return replace(change, outcome="better" if improved else "worse")


def _moves(old: Sample, new: Sample, *, listed: bool) -> Moves:
    rise = new.loss() - old.loss()

    def rows(size: np.ndarray) -> list[MovedRow]:
        assert old.predicted is not None and new.predicted is not None
        chosen = [row for row in np.argsort(-size, kind="stable")[: LISTED * listed] if size[row] > 0]
        return [
            MovedRow(
                int(new.position[row]),
                *map(new.label, (new.truth[row], old.predicted[row], new.predicted[row])),
            )
            for row in chosen
        ]

    return Moves(int((rise < 0).sum()), int((rise > 0).sum()), rows(-rise), rows(rise))


def _where_broken(old: Sample, new: Sample, rows: Scored, seed: int) -> Slices:
    """With features at hand, the segments where the rows that changed mostly changed for the worse."""
    rise = new.loss() - old.loss()
    changed = np.flatnonzero(rise)
    if rows.describer is None or not rows.describer.kinds or len(changed) < search.FEWEST_ROWS:
        return []
    cluster = None if new.cluster is None else new.cluster[changed]
    found = search.confirmed_rules(rise[changed] > 0, rows.describer.take(changed), cluster, seed)
    return [(rule, rows.describer.rows_meeting(rule)) for rule in (found.rules if found else [])]


def _setbacks(
    candidates: Slices, old: Sample, new: Sample, entries: Entries
) -> Iterator[tuple[int, Setback]]:
    """Those that got worse, allowing for how many were looked at."""
    before, after = old.loss(), new.loss()
    for place, (conditions, inside) in enumerate(candidates):
        if np.count_nonzero(entries.weight[inside]) >= FEWEST_ROWS:
            change = changes.of_losses(
                before[inside], after[inside], entries.take(inside), classes=new.labels is not None
            )
            if _rose(change, len(candidates)):
                yield place, Setback(int(inside.sum()), change, conditions=conditions)


def _rose(change: Change, looks: int) -> bool:
    return change.p is not None and change.p < ALPHA / looks and (change.difference or 0) > 0


def _distinct(candidates: Slices, setbacks: dict[int, Setback]) -> list[Setback]:
    """The surest first, without those whose rows mostly repeat a surer one's."""
    kept: list[int] = []
    for place in sorted(setbacks, key=lambda place: setbacks[place].change.p or 0):
        inside = candidates[place][1]
        if all(
            (inside & candidates[other][1]).sum() < 0.7 * (inside | candidates[other][1]).sum()
            for other in kept
        ):
            kept.append(place)
    return [setbacks[place] for place in kept[:LISTED]]


def _unpaired_classes(old: Results, new: Results, order: np.ndarray) -> list[Setback]:
    def missed(recall: Estimate) -> Estimate:
        return (
            recall
            if recall.value is None
            else Estimate(1 - recall.value, 1 - recall.bounds[1], 1 - recall.bounds[0])
        )

    tested = {
        int(k): changes.unpaired(missed(was.recall), missed(new.per_class[k].recall))
        for was, k in zip(old.per_class, order, strict=True)
    }
    return [
        Setback(new.per_class[k].rows, change, k) for k, change in tested.items() if _rose(change, len(order))
    ]


def _importance(old: Results, new: Results) -> list[ImportanceShift]:
    """The features whose share moved most."""
    totals = [sum(item.value for item in each.explanation.importance) for each in (old, new)]
    if not all(totals) or old.explanation.players != new.explanation.players:
        return []
    before, after = (
        {item.feature: item.value / total for item in each.explanation.importance}
        for each, total in zip((old, new), totals, strict=True)
    )
    shifts = [ImportanceShift(name, before.get(name, 0.0), after.get(name, 0.0)) for name in after | before]
    return sorted(shifts, key=lambda shift: -abs(shift.new - shift.old))[:LISTED]
