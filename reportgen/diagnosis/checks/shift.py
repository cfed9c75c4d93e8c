"""Distribution shift: train and test can be told apart, and that explains the loss."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

from reportgen.diagnosis import check
from reportgen.diagnosis.check import LEAD, RULED_OUT, Check, Rank, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import References
from reportgen.diagnosis.scorer import Score
from reportgen.inputs.arrays import take
from reportgen.inputs.columns import ColumnKind, as_floats
from reportgen.models.model import ModelError
from reportgen.results.decision import Finding
from reportgen.segments.conditions import MOST_COLUMNS, levels_of
from reportgen.segments.text import Texts, vocabulary

# Of each set: enough to see the smallest distance below with ease.
ROWS = 5000
# Deciles, as the population stability index uses.
BINS = 10
# The total variation distance under which a real difference is too small to hurt.
SMALLEST_DISTANCE = 0.1
# The columns that fit in one sentence.
NAMED = 3
# A column that is empty in more than this share of the rows is absent as a whole.
MOSTLY = 0.6


class DistributionShift(Check):
    cause = "distribution_shift"
    needs = (check.reference_models,)
    outcomes = {
        "repairable": found(Rank.SHIFT),
        "columns": found(Rank.SHIFT),
        "relation": LEAD,
        "harmless": RULED_OUT,
        "alike": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        references, columns = evidence.references, shifted_columns(evidence)
        if (
            columns
            and (repaired := _repaired(evidence, references, columns))
            and repaired.beats(references.own)
        ):
            scores = {"test": references.own.value, "repaired": repaired.value}
            return [self.finding("repairable", columns=columns[:NAMED], **scores)]
        # One reference, on unseen training rows and on test rows: overfitting plays no part in that drop.
        half = references.halves["linear" if references.family == "linear" else "trees"]
        half = max((half, references.best_half), key=lambda each: each.on_train.beats(each.on_test))
        facts = {"columns": columns[:NAMED], "held_out": half.on_train.value, "test": half.on_test.value}
        if columns:
            return [self.finding("columns" if half.on_train.beats(half.on_test) else "harmless", **facts)]
        if half.on_train.beats(half.on_test, material=0.3):
            return [self.finding("relation", **facts)]
        return [self.finding("alike")]


def _repaired(evidence: Evidence, references: References, columns: list[str]) -> Score | None:
    """The user's model, once each shifted number is put back at its rank among the training values."""
    model, training, sample = evidence.model, evidence.training, evidence.sample
    if model is None or training is None or not isinstance(model.data, pd.DataFrame):
        return None
    data = take(model.data, references.test_rows)
    numeric = [
        name for name in columns if data[name].dtype.kind in "fi" and training.frame[name].dtype.kind in "fi"
    ]
    for name in numeric:
        values, known = data[name].astype(float), np.sort(training.frame[name].dropna().to_numpy(float))
        if len(known):
            place = ((values.rank().fillna(1) - 0.5) / max(values.count(), 1) * len(known)).astype(int)
            data[name] = pd.Series(known[place]).where(values.notna())
    try:
        return (
            references.scorer.score(
                sample.truth[references.test_rows], model.output(sample, data), references.own.design
            )
            if numeric
            else None
        )
    except ModelError:
        return None


def shifted_columns(evidence: Evidence) -> list[str]:
    """Those whose distribution differs beyond chance, the most different first."""
    assert evidence.training is not None
    features, rng = evidence.sample.features, np.random.default_rng(evidence.evaluation.design.seed)
    names = [
        name
        for name in evidence.training.frame
        if features.kinds[name] not in ("identifier", "other", "pixel")
    ]
    train, test = (
        frame.iloc[rng.permutation(len(frame))[:ROWS]] for frame in (evidence.training.frame, features.frame)
    )
    # Rows of one cluster say little more than one of them.
    repeats = evidence.evaluation.design.rows_per_unit(len(test))
    sure = NormalDist().inv_cdf(1 - 0.002 / max(len(names), 1))
    distances = {}
    for name in names[:MOST_COLUMNS]:
        # Values missing from some rows are a matter of data quality; from most rows, of a changed source.
        parts = [
            part[name] if test[name].isna().mean() > MOSTLY else part[name].dropna() for part in (train, test)
        ]
        for in_train, in_test in (
            _binned(parts[0], parts[1], features.kinds[name]) if len(parts[0]) > 1 else ()
        ):
            distance, z = _compare(in_train, in_test, repeats)
            if z > sure and distance >= SMALLEST_DISTANCE:
                distances[name] = distance
    return sorted(distances, key=lambda name: -distances[name])


def _binned(train: pd.Series, test: pd.Series, kind: ColumnKind) -> list[list[np.ndarray]]:
    def by_quantile(*parts: np.ndarray) -> list[np.ndarray]:
        known = np.concatenate(parts)
        known = known[~np.isnan(known)]
        cuts = np.quantile(known, np.linspace(0, 1, BINS + 1)[1:-1]) if len(known) else known
        return [np.where(np.isnan(part), BINS, np.searchsorted(cuts, part)) for part in parts]

    if kind == "text":
        half = len(train) // 2
        known = vocabulary(train.iloc[:half])
        texts = Texts(train.iloc[half:], known), Texts(test, known)
        return [by_quantile(*(each.derive(name) for each in texts)) for name in ("length", "unseen_words")]
    if kind != "category":
        return [by_quantile(as_floats(train, kind), as_floats(test, kind))]
    codes = levels_of(pd.concat([train.astype(object), test.astype(object)]))[0] + 1
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return [np.split(np.minimum(rank[codes], 2 * BINS), [len(train)])]


def _compare(train: np.ndarray, test: np.ndarray, repeats: float) -> tuple[float, float]:
    """The total variation distance, and a chi-squared test as a normal score (Wilson and Hilferty)."""
    table = np.array([np.bincount(part, minlength=2 * BINS + 1) for part in (train, test)])
    table = table[:, table.sum(axis=0) > 0]
    freedom = table.shape[1] - 1
    if not freedom:
        return 0.0, 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi2 = ((table - expected) ** 2 / expected).sum() / repeats
    z = ((chi2 / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    return float(abs(table[0] / len(train) - table[1] / len(test)).sum() / 2), float(z)
