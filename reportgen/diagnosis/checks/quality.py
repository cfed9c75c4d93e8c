"""Poor data: labels that are out of step, conflicting or contradicted; missing values; outlying targets."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis import alignment, noise
from reportgen.diagnosis.check import RULED_OUT, Check, Rank, found
from reportgen.diagnosis.drift import MOSTLY
from reportgen.diagnosis.evidence import Evidence, combined
from reportgen.diagnosis.scorer import own_output
from reportgen.results.decision import Finding
from reportgen.segments.conditions import MOST_COLUMNS

# For one column; it is raised with the number of columns tried.
SURE_Z = 3.0
# Of all the error. Mending missing values that cause less would change no verdict.
SMALLEST_ERROR_SHARE = 0.08
# More rows than this add nothing to the estimate of label noise.
ROWS = 50_000
# A reference is far ahead when it removes this share of what the model lacks.
FAR_AHEAD = 0.25


class DataQuality(Check):
    cause = "data_quality"
    outcomes = {
        "exchanged_classes": found(Rank.OUT_OF_STEP),
        "out_of_step": found(Rank.OUT_OF_STEP),
        "unrelated_labels": found(Rank.OUT_OF_STEP),
        "missing_values": found(Rank.BROKEN_ROWS),
        "conflicting_labels": found(Rank.BROKEN_ROWS),
        "contradicted_labels": found(Rank.LABELS),
        "noisier_train": found(Rank.LABELS),
        "outliers": found(Rank.LABELS),
        "clean": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        sample = evidence.sample
        if fault := _misaligned(evidence):
            return [self.finding(fault[0], **fault[1])]
        of_target = _contradicted_labels if sample.task.has_classes else _outlying_targets
        faults = [fault for test in (_missing_values, _conflicts, of_target) if (fault := test(evidence))]
        if faults:
            return [self.finding(code, **facts) for code, facts in faults]
        if sample.task.has_classes and evidence.fitted is None and sample.scores is None:
            return [self.finding("needs_scores")]
        return [self.finding("clean" if sample.rows >= noise.FEWEST_ROWS else "few_rows")]

    def rank(self, finding: Finding) -> Rank:
        return Rank.MINOR if finding.facts.get("lesser") else super().rank(finding)


Fault = tuple[str, dict[str, Any]]
"""A finding's code and facts."""


def _misaligned(evidence: Evidence) -> Fault | None:
    # Only a threshold can seem to help where the labels mean nothing.
    if any(
        each.fitted_rows or each.cause in ("distribution_shift", DataQuality.cause)
        for each in evidence.decision.repairs
    ):
        return None
    if facts := alignment.exchanged_classes(evidence):
        return "exchanged_classes", facts
    if facts := alignment.out_of_step(evidence):
        return "unrelated_labels" if facts["where"] == "both" else "out_of_step", facts
    return None


def _missing_values(evidence: Evidence) -> Fault | None:
    sample, design = evidence.sample, evidence.evaluation.design
    features = sample.features
    names = [n for n in features.model_columns or features.frame.columns if features.kinds[n] != "identifier"]
    absent = {
        name: mask for name in names[:MOST_COLUMNS] if (mask := features.frame[name].isna().to_numpy()).any()
    }
    # A column that is nearly always empty is no fault of some rows: "no pool", "no second owner".
    absent = {name: rows for name, rows in absent.items() if rows.mean() <= MOSTLY}
    if not absent or sample.predicted is None or not sample.loss().any():
        return None
    loss, weight = sample.loss(), design.weight
    # Judged among like targets: values may be missing just where the harder class, or the high price, is.
    stratum = evidence.evaluation.totals.cells.stratum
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
            gap / np.sqrt(design.variance(influence))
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
    return ("missing_values", facts)


def _conflicts(evidence: Evidence) -> Fault | None:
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
    rng = np.random.default_rng(evidence.evaluation.design.seed)
    columns = np.hstack(evidence.column_keys)
    coinciding = pd.Series(combined(rng.permuted(columns, axis=1))).duplicated(keep=False).sum()
    one_text = len(columns) == 1 and evidence.sample.features.named("text")
    if not one_text and coinciding > conflicting.sum() / 20:
        return None
    return (
        "conflicting_labels",
        {"rows": int(conflicting.sum()), "share": float(conflicting.mean())},
    )


def _held_out_outputs(evidence: Evidence) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Truth beside the best output at hand, for the test rows and for unseen training rows."""
    sample, references = evidence.sample, evidence.fitted
    if references is None:
        rows = np.arange(0, sample.rows, max(1, sample.rows // ROWS))
        return [("test", sample.truth[rows], own_output(sample, rows))]
    own, best = references.own, references.best
    own_is_best = own.score.value > best.test.score.value and len(np.unique(own.output[:, -1])) > noise.BINS
    return [("test", *(own if own_is_best else best.test)[1:]), ("train", *best.held_out[1:])]


def _far_behind(evidence: Evidence) -> bool:
    """Faults in the test rows spare no reference, so they are not why the model trails one by far."""
    references = evidence.fitted
    return references is not None and references.best.test.score.beats(
        references.own.score, material=FAR_AHEAD
    )


def _contradicted_labels(evidence: Evidence) -> Fault | None:
    sets = _held_out_outputs(evidence)
    if len(sets) > 1:
        _, truths, outputs = zip(*sets, strict=True)
        sets.append(("both", np.concatenate(truths), np.concatenate(outputs)))
    rates = {where: noise.label_noise_rate(truth, output) for where, truth, output in sets}
    # Together the two sets say most, unless the wrong labels are in one alone.
    one_alone = [
        where for where in ("test", "train") if (rates.get(where) or 0) > 1.5 * (rates.get("both") or 0)
    ]
    for where in [*one_alone, "both"]:
        if (rate := rates.get(where)) is not None:
            facts = {"share": rate, "where": where, "lesser": where != "train" and _far_behind(evidence)}
            return ("contradicted_labels", facts)
    if evidence.fitted is not None and evidence.fitted.noisier_train:
        test, held_out = evidence.fitted.on_each_set
        on = {"compared_on": "roc_auc"} if evidence.sample.task.has_classes else {}
        return ("noisier_train", {"held_out": held_out.value, "test": test.value, **on})
    return None


def _outlying_targets(evidence: Evidence) -> Fault | None:
    for where, truth, output in _held_out_outputs(evidence):
        if (outlying := noise.outlying_targets(truth, output[:, 0])) is not None:
            lesser = _far_behind(evidence) and not (where == "train" and outlying[0] >= len(truth) / 100)
            return (
                "outliers",
                {"rows": outlying[0], "share": outlying[1], "where": where, "lesser": lesser},
            )
    return None
