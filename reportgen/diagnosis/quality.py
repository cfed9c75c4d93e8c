"""Poor data: errors that follow missing values, conflicting or contradicted labels, and wild targets."""

import numpy as np
import pandas as pd

from reportgen.diagnosis import noise
from reportgen.diagnosis.capacity import MODEST
from reportgen.diagnosis.evidence import Evidence, combined
from reportgen.diagnosis.shift import MOSTLY
from reportgen.diagnosis.yardstick import own_output
from reportgen.metrics.intervals import variance_of
from reportgen.results.decision import Finding
from reportgen.segments.conditions import MOST_COLUMNS

SURE_Z = 3.0
SMALLEST_ERROR_SHARE = 0.08
ROWS = 50_000


def data_quality(evidence: Evidence) -> list[Finding]:
    sample = evidence.sample
    checks = (
        _missing_values,
        _conflicts,
        _wild_targets if sample.task == "regression" else _contradicted_labels,
    )
    found = [finding for check in checks if (finding := check(evidence))]
    if found:
        return found
    if sample.task != "regression" and evidence.bench is None and sample.scores is None:
        return [Finding("data_quality", "unchecked", "needs_scores")]
    return [
        Finding(
            "data_quality",
            *(("ruled_out", "clean") if sample.rows >= noise.FEWEST_ROWS else ("unchecked", "few_rows")),
        )
    ]


def _missing_values(evidence: Evidence) -> Finding | None:
    sample, entries = evidence.sample, evidence.totals.cells.entries
    features = sample.features
    names = [n for n in features.model_columns or features.frame.columns if features.kinds[n] != "identifier"]
    absent = {
        name: mask for name in names[:MOST_COLUMNS] if (mask := features.frame[name].isna().to_numpy()).any()
    }
    # A column that is nearly always empty is no fault of some rows: "no pool", "no second owner".
    absent = {name: rows for name, rows in absent.items() if rows.mean() <= MOSTLY}
    if not absent or sample.predicted is None or not sample.loss().any():
        return None
    loss, weight = sample.loss(), entries.weight
    # Judged among like targets: values may be missing just where the harder class, or the high price, is.
    stratum = evidence.totals.cells.stratum
    assert stratum is not None
    beyond = loss - np.nan_to_num(np.bincount(stratum, loss * weight) / np.bincount(stratum, weight))[stratum]

    def excess(rows: np.ndarray) -> tuple[float, float]:
        """The share of all error that these rows have over the others, and its normal score."""
        if min(np.count_nonzero(weight[rows]), np.count_nonzero(weight[~rows])) < 10:
            return 0.0, 0.0
        inside, outside = (np.average(beyond[side], weights=weight[side]) for side in (rows, ~rows))
        influence = np.where(rows, (beyond - inside) / (weight @ rows), (outside - beyond) / (weight @ ~rows))
        gap = inside - outside
        return float(gap * (weight @ rows) / (weight @ loss)), float(
            gap / np.sqrt(variance_of(influence, entries))
        )

    each = {name: excess(rows) for name, rows in absent.items()}
    suspects = sorted((name for name in each if each[name][1] > 2), key=lambda name: -each[name][1])[:3]
    if not suspects:
        return None
    rows = np.logical_or.reduce([absent[name] for name in suspects])
    if excess(rows)[1] < each[suspects[0]][1] - 1:
        suspects, rows = suspects[:1], absent[suspects[0]]
    share, z = excess(rows)
    if share < SMALLEST_ERROR_SHARE or not z > SURE_Z + 0.25 * np.log(len(absent)):
        return None
    with_gaps, complete = (float(np.average(loss[side], weights=weight[side])) for side in (rows, ~rows))
    if with_gaps <= complete:
        return None
    facts = {"columns": suspects, "rows": int(rows.sum()), "with_gaps": with_gaps, "complete": complete}
    return Finding("data_quality", "found", "missing_values", facts)


def _conflicts(evidence: Evidence) -> Finding | None:
    """Copies of one row with different labels. Rows that merely coincide, for want of columns, do not
    count."""
    if evidence.training is None or evidence.sample.labels is None:
        return None
    keys = np.concatenate(evidence.row_keys)
    truth = pd.Series(np.concatenate([evidence.training.truth, evidence.sample.truth]))
    twins = truth.groupby(keys)
    conflicting = (twins.transform("min") != twins.transform("max")) & (twins.transform("size") <= 5)
    if conflicting.sum() < max(10, 0.04 * len(keys)):
        return None
    rng = np.random.default_rng(evidence.totals.seed)
    columns = np.hstack(evidence.column_keys)
    coinciding = pd.Series(combined(rng.permuted(columns, axis=1))).duplicated(keep=False).sum()
    one_text = len(columns) == 1 and evidence.sample.features.named("text")
    if not one_text and coinciding > conflicting.sum() / 20:
        return None
    return Finding(
        "data_quality",
        "found",
        "conflicting_labels",
        {"rows": int(conflicting.sum()), "share": float(conflicting.mean())},
    )


def _views(evidence: Evidence) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Truth beside the best output at hand, for the test rows and for unseen training rows."""
    sample, bench = evidence.sample, evidence.bench
    if bench is None:
        rows = np.arange(0, sample.rows, max(1, sample.rows // ROWS))
        return [("test", sample.truth[rows], own_output(sample, rows))]
    own = own_output(sample, bench.test_rows)
    own_is_best = bench.own.value > bench.best.score.value and len(np.unique(own[:, -1])) > noise.BINS
    half = bench.best_half
    return [
        ("test", sample.truth[bench.test_rows], own if own_is_best else bench.best.output),
        ("train", half.train_truth, half.train_output),
    ]


def _far_behind(evidence: Evidence) -> bool:
    """Faults in the test rows spare no reference, so they are not why the model trails one by far."""
    bench = evidence.bench
    return bench is not None and bench.best.score.beats(bench.own, material=MODEST)


def _contradicted_labels(evidence: Evidence) -> Finding | None:
    views = _views(evidence)
    if len(views) > 1:
        _, truths, outputs = zip(*views, strict=True)
        views.append(("both", np.concatenate(truths), np.concatenate(outputs)))
    floors = {where: noise.label_floor(truth, output) for where, truth, output in views}
    # Together the two sets say most, unless the wrong labels are in one alone.
    one_alone = [
        where for where in ("test", "train") if (floors.get(where) or 0) > 1.5 * (floors.get("both") or 0)
    ]
    for where in [*one_alone, "both"]:
        if (floor := floors.get(where)) is not None:
            facts = {"share": floor, "where": where, "lesser": where != "train" and _far_behind(evidence)}
            return Finding("data_quality", "found", "contradicted_labels", facts)
    half = evidence.bench and evidence.bench.best_half
    if half and half.on_test.beats(half.on_train, material=0.25):
        facts = {"held_out": half.on_train.value, "test": half.on_test.value}
        # Two looks at this same gap, one for each sign, call for a stricter test.
        gap = half.on_test.minus(half.on_train)
        if gap.bounds[0] > (gap.value or 0) / 3:
            return Finding("data_quality", "found", "noisier_train", facts)
    return None


def _wild_targets(evidence: Evidence) -> Finding | None:
    for where, truth, output in _views(evidence):
        if (wild := noise.wild_targets(truth, output[:, 0])) is not None:
            lesser = _far_behind(evidence) and not (where == "train" and wild[0] >= len(truth) / 100)
            return Finding(
                "data_quality",
                "found",
                "outliers",
                {"rows": wild[0], "share": wild[1], "where": where, "lesser": lesser},
            )
    return None
