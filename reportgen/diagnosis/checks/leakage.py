"""Leakage: test rows copied from train, or a column that gives the target away."""

import math
from typing import Any

import numpy as np
import pandas as pd

from reportgen.diagnosis import check
from reportgen.diagnosis.check import RULED_OUT, Check, Rank, Stage, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Finding

# Fewer copies than this share of the test rows cannot move a metric by more than a point.
SMALLEST_EXCESS = 0.01
# Chance passes it once in 4,000 tests. It is strict because a finding blocks approval.
SURE_Z = 3.5
# A row that the test set itself holds this often is a common pattern, not a copy.
COMMON_ROW = 4


class Leakage(Check):
    cause = "leakage"
    stage = Stage.AUDIT
    outcomes = {
        "copied_rows": found(Rank.INVALID_TEST, "invalidates"),
        "giveaway": found(Rank.WARNING, "flatters"),
        "natural": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        if missing := check.training_rows(evidence):
            copies = self.finding(missing)
        else:
            leaked, facts = _copies(evidence)
            copies = self.finding("copied_rows" if leaked else "natural", **facts)
        read = evidence.sample.features.model_columns or evidence.proxies
        giveaways = {
            name: share
            for name, (what, share) in evidence.proxies.items()
            if what == "target" and name in read
        }
        if not giveaways:
            return [copies]
        column = max(giveaways, key=lambda name: giveaways[name])
        giveaway = self.finding("giveaway", column=column, share=giveaways[column])
        return [copies, giveaway] if copies.status == "found" else [giveaway]


def _copies(evidence: Evidence) -> tuple[bool, dict[str, Any]]:
    """Whether more test rows recur in train than is natural, and the facts."""
    assert evidence.training is not None
    train, test = evidence.row_keys
    if evidence.sample.labels is None:
        train, test = (
            keys + pd.util.hash_array(y.astype(np.float32))
            for keys, y in ((train, evidence.training.truth), (test, evidence.sample.truth))
        )
    distinct, times = np.unique(test, return_counts=True)
    common = distinct[times >= COMMON_ROW]
    copied = int(np.isin(test[~np.isin(test, common)], train).sum())
    # With no leak, a test row has a twin in train as often as a training row has.
    train = train[~np.isin(train, common)]
    twins = int(pd.Series(train).duplicated(keep=False).sum())
    rows = max(len(test) - int(times[times >= COMMON_ROW].sum()), 1)
    natural = twins / max(len(train), 1)
    pooled = (copied + twins) / (rows + len(train))
    # Twins come in pairs, which doubles their variance.
    error = math.sqrt(pooled * (1 - pooled) * (1 / rows + 2 / max(len(train), 1)))
    excess = copied / rows - natural
    leaked = copied >= 3 and excess > SURE_Z * error and excess * rows >= SMALLEST_EXCESS * len(test)
    facts = {"copied": copied, "share": copied / len(test), "natural": natural * rows / len(test)}
    return leaked, facts
