"""Chooses the single rows that the report explains. Each function maps a row to its kind of case."""

import numpy as np
import pandas as pd

from reportgen.evaluation.worst import severity
from reportgen.inputs.sample import Sample

# With the borderline case and the typical one, these fill about a page.
CONFUSIONS = 3
# Of errors, and again of hits: a page of pictures.
IMAGES = 4


def of_table_or_text(sample: Sample) -> dict[int, str]:
    """The worst error of each kind, a borderline case and a typical hit."""
    if sample.predicted is None:
        assert sample.scores is not None
        positive = sample.scores[:, 1]
        return {int(positive.argmax()): "highest_score", int(positive.argmin()): "lowest_score"}
    worst_first = np.argsort(-severity(sample), kind="stable")
    truth, predicted = sample.truth[worst_first], sample.predicted[worst_first]
    hits = worst_first[truth == predicted]
    if not sample.task.has_classes:
        errors = [("overestimate", predicted > truth), ("underestimate", predicted < truth)]
        hits = worst_first
    elif sample.task.has_positive:
        errors = [("false_negative", predicted < truth), ("false_positive", predicted > truth)]
        if sample.truth[hits].any():
            hits = hits[sample.truth[hits] == 1]
    else:
        cell, wrong = truth * len(sample.classes) + predicted, truth != predicted
        commonest = np.argsort(-np.bincount(cell[wrong]), kind="stable")[:CONFUSIONS]
        errors = [("confusion", wrong & (cell == each)) for each in commonest]
    cases = {int(worst_first[chosen][0]): kind for kind, chosen in errors if chosen.any()}

    if sample.scores is not None:
        if sample.task.has_positive and sample.threshold is not None:
            margin = abs(sample.scores[:, 1] - sample.threshold)
        else:
            margin = np.ptp(np.partition(sample.scores, -2, axis=1)[:, -2:], axis=1)
        cases.setdefault(int(margin.argmin()), "borderline")
    if len(hits):
        cases.setdefault(int(hits[len(hits) // 2]), "typical")
    return cases


def of_images(sample: Sample) -> dict[int, str]:
    """The worst errors and the most confident hits, each from another class where there are enough."""
    worst_first = np.argsort(-severity(sample), kind="stable")
    wrong = sample.loss()[worst_first] > 0

    def varied(rows: np.ndarray) -> list[int]:
        rank_in_class = pd.Series(rows).groupby(sample.truth[rows]).cumcount().to_numpy()
        return rows[np.argsort(rank_in_class, kind="stable")[:IMAGES]].tolist()

    errors, hits = varied(worst_first[wrong]), varied(worst_first[~wrong][::-1])
    return dict.fromkeys(errors, "worst_error") | dict.fromkeys(hits, "confident_hit")
