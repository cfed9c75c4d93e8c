"""Faults that no repair can mend: labels out of step with their rows, and class codes that differ."""

from typing import Any

import numpy as np

from reportgen.diagnosis.evidence import Evidence

# So many columns are seldom all unrelated to a target that somebody chose them for.
MANY_COLUMNS = 5
# The normal score of a signal that is too faint to rely on, but enough to doubt that there is none.
FAINT = 2.0
# The least gain in mean recall, and its normal score, from reading some classes as one another.
SMALLEST_GAIN, SURE_Z = 0.15, 5.0


def out_of_step(evidence: Evidence) -> dict[str, Any] | None:
    """The set whose labels nothing predicts."""
    references = evidence.fitted
    if references is None:
        return None
    if references.have_learnt:
        best = max(references.models, key=lambda each: each.held_out.score.value)
        on_test = any(
            each.beats_chance for each in (references.own, *(model.test for model in references.models))
        )
        clearly = best.held_out.score.beats(best.test.score, material=0.0)
        return {"where": "test"} if clearly and not (on_test or evidence.shifted) else None
    within, own = references.within_test, references.own
    held_out = max((each.held_out for each in references.models), key=lambda each: each.signal)
    if not references.are_enough or within is None:
        return None
    if within.beats_chance:
        # A model that was fitted on noise may still follow the target a little, by luck.
        useless = not own.beats_chance or within.score.beats(own.score)
        # Few training rows would hide a weak signal, so theirs must fall well short of the test's.
        expected = within.signal * np.sqrt(min(1.0, len(held_out.truth) / len(within.truth)))
        return {"where": "train"} if useless and expected - held_out.signal > FAINT else None
    features = evidence.sample.features
    read = [name for name in features.model_columns or features.kinds if features.kinds[name] != "identifier"]
    many = len(read) >= MANY_COLUMNS or any(features.kinds[name] == "text" for name in read)
    on_train = np.mean([each.held_out.signal for each in references.models])
    faint = (on_train + own.signal) / np.sqrt(2) > FAINT
    return {"where": "both"} if many and not (faint or own.beats_chance) else None


def exchanged_classes(evidence: Evidence) -> dict[str, Any] | None:
    """The classes that the test set calls by one another's codes."""
    cells, references = evidence.evaluation.totals.cells, evidence.fitted
    if cells.predicted is None or evidence.training is None:
        return None
    matrix = cells.matrix(cells.design.rows)
    rows = matrix.sum(axis=1).clip(1)
    recalls = matrix / rows[:, None]
    if (recalls.argmax(axis=0) == np.arange(len(rows)))[matrix.any(axis=0)].all():
        return None
    from scipy.optimize import linear_sum_assignment

    called = linear_sum_assignment(recalls + 1e-9 * np.eye(len(rows)), maximize=True)[1]
    moved = np.flatnonzero(called != np.arange(len(rows)))
    if not len(moved):
        return None
    then, now = recalls[moved, called[moved]], recalls[moved, moved]
    error = np.sqrt(((then + now - (then - now) ** 2 + 1 / rows[moved]) / rows[moved]).sum()) / len(moved)
    gain = (then - now).mean()
    if gain < max(SMALLEST_GAIN, SURE_Z * error) or then.mean() < 0.4:
        return None
    # A reference that was fitted on train must be misled too. If it is not, the fault is in the model.
    if references is not None:
        _, truth, output = references.best.test
        among = np.isin(truth, moved)
        by_code, by_other = (
            (output - output.mean(axis=0))[among, each[among]] for each in (truth, called[truth])
        )
        if not references.have_learnt or by_code.mean() >= by_other.mean():
            return None
    return {"classes": moved.tolist()}
