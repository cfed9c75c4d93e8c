"""Every kind of change. Each is a function that yields the changes which cheap evidence makes plausible.

A change's words are in each locale, under `repair.change`.
"""

from reportgen.repairs.changes import decision, knobs, preprocessing

OF_OUTPUT = (decision.prior, decision.threshold, decision.per_class, decision.recalibration, decision.target)
"""They need no refit, and take the evidence and the goals."""
OF_TRAINING = (
    preprocessing.doubtful_labels,
    preprocessing.sentinels,
    preprocessing.scaling,
    preprocessing.codes,
    preprocessing.target,
    preprocessing.terms,
    knobs.class_weights,
    knobs.lossy_steps,
    knobs.hyperparameters,
)
"""They take a `Case`. Where the budget of fits runs out, the last are left untried."""
