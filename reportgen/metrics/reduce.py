"""Reduces a sample in memory, or a typed confusion matrix, to totals."""

from dataclasses import replace

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.metrics import losses
from reportgen.metrics.tables import Cells, Entries, Ranking, Totals

BLOCKS = 600
STRATA = 10


def entries_of(sample: Sample, seed: int) -> Entries:
    unit = np.arange(sample.rows) if sample.cluster is None else sample.cluster
    block = np.random.default_rng(seed).permutation((np.arange(unit.max() + 1) % BLOCKS).astype(np.int32))[
        unit
    ]
    ones = np.ones(sample.rows)
    if sample.weight is None:
        return Entries(ones, ones, ones, block, sample.cluster is not None)
    return Entries(ones, sample.weight, sample.weight**2, block, sample.cluster is not None)


def of_sample(sample: Sample, seed: int = 0, costs: dict[str, float] | None = None) -> Totals:
    entries = entries_of(sample, seed)
    if sample.task == "regression":
        assert sample.predicted is not None
        mean = float(np.average(sample.truth, weights=entries.weight))
        terms = losses.regression_terms(sample.truth, sample.predicted, mean)
        order = np.argsort(terms["absolute"])
        errors = terms["absolute"][order], entries.take(order)
        stratum, span = (
            np.searchsorted(stratum_cuts(sample.truth), sample.truth),
            (sample.truth, sample.truth),
        )
        cells = Cells(entries, sums=_weighted(terms, entries), stratum=stratum, span=span)
        return Totals(cells, seed, absolute_errors=errors)

    scores, truth, classes = sample.scores, sample.truth, len(sample.classes)
    terms, rankings = {}, {}
    if scores is not None:
        ranked = [1] if sample.task == "binary" else np.unique(truth).tolist()
        rankings = {k: Ranking(entries, scores[:, k], truth == k) for k in ranked}
        if sample.probabilities:
            miss = truth - scores[:, 1].clip(0, 1) if sample.task == "binary" else None
            terms = losses.probability_terms(scores[np.arange(sample.rows), truth], miss)
    cells = Cells(entries, classes, truth, sample.predicted, _weighted(terms, entries), stratum=truth)
    return Totals(cells, seed, rankings, costs=costs, lacks_scores=sample.lacks_scores)


def stratum_cuts(truth: np.ndarray) -> np.ndarray:
    return np.quantile(truth, np.linspace(0, 1, STRATA + 1)[1:-1])


def of_mean(sample: Sample) -> Totals:
    """A regression that always predicts the mean."""
    return of_sample(
        replace(sample, predicted=np.full(sample.rows, np.average(sample.truth, weights=sample.weight)))
    )


def _weighted(terms: dict[str, np.ndarray], entries: Entries) -> dict[str, np.ndarray]:
    return {name: values * entries.weight for name, values in terms.items()}


def of_matrix(matrix: np.ndarray, seed: int = 0, costs: dict[str, float] | None = None) -> Totals:
    truth, predicted = np.nonzero(matrix)
    rows = matrix[truth, predicted].astype(float)
    entries = Entries(rows, rows, rows, np.arange(len(rows)), clustered=False)
    return Totals(Cells(entries, len(matrix), truth, predicted), seed, costs=costs)
