"""Chooses the rows to explain, and the background that they are compared with."""

import numpy as np
import pandas as pd

from reportgen.inputs.columns import as_floats
from reportgen.inputs.sample import Sample
from reportgen.metrics.worst import severity

POOL = 2000
MOST_COLUMNS = 60
ERROR_CASES = 3


def representative(sample: Sample, count: int, seed: int) -> np.ndarray:
    """Rows in an order such that any first few resemble the whole test set, column by column.

    This is kernel herding: each next row is the one that most corrects what the earlier ones lack.
    It needs several times fewer rows than a random sample for the same error.
    """
    rng = np.random.default_rng(seed)
    if sample.weight is None:
        pool = rng.permutation(sample.rows)[:POOL]
    else:
        pool = rng.choice(sample.rows, POOL, p=sample.weight / sample.weight.sum())
    if len(sample.features.named("text")) == len(sample.features.model_columns):
        return pool[:count]
    traits = _traits(sample, pool)
    traits = (traits - traits.mean(axis=0)).astype(np.float32)
    distance = (traits**2).sum(axis=1)
    chosen = []
    for _ in range(min(count, len(np.unique(pool)))):
        best = int(distance.argmin())
        chosen.append(pool[best])
        distance += 2 * (traits @ traits[best])
        distance[pool == pool[best]] = np.inf
    return np.array(chosen)


def _traits(sample: Sample, pool: np.ndarray) -> np.ndarray:
    def of_numbers(values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(values)
        if not known.any() or not values[known].std():
            return 1.0 * known[:, None]
        z = np.nan_to_num((values - values[known].mean()) / values[known].std()).clip(-6, 6)
        steps = values[:, None] > np.quantile(values[known], [0.2, 0.4, 0.6, 0.8])
        return np.column_stack([z / 2, abs(z) / 2, steps, known])

    def of_levels(values: pd.Series | np.ndarray) -> np.ndarray:
        codes = pd.factorize(values)[0] + 1
        return 1.0 * (codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:8])

    if sample.task == "binary" and sample.scores is not None:
        blocks = [2 * of_numbers(sample.scores[pool, 1])]
    else:
        assert sample.predicted is not None
        blocks = [2 * (of_numbers if sample.task == "regression" else of_levels)(sample.predicted[pool])]
    features = sample.features
    for name in features.model_columns[:MOST_COLUMNS]:
        column, kind = features.frame[name].iloc[pool], features.kinds[name]
        if kind in ("number", "date"):
            blocks.append(of_numbers(as_floats(column, kind)))
        elif kind == "category":
            blocks.append(of_levels(column))
    return np.column_stack(blocks)


def telling_cases(sample: Sample) -> dict[int, str]:
    """Row to kind: the most confident error of each kind, a borderline case and a typical hit."""
    if sample.predicted is None:
        assert sample.scores is not None
        return {
            int(sample.scores[:, 1].argmax()): "highest_score",
            int(sample.scores[:, 1].argmin()): "lowest_score",
        }
    worst_first = np.argsort(-severity(sample), kind="stable")
    truth, predicted = sample.truth[worst_first], sample.predicted[worst_first]
    if sample.task == "regression":
        kinds = {"overestimate": predicted > truth, "underestimate": predicted < truth}
    elif sample.task == "binary":
        kinds = {"false_negative": predicted < truth, "false_positive": predicted > truth}
    else:
        kinds = {}
    cases = {int(worst_first[chosen.argmax()]): kind for kind, chosen in kinds.items() if chosen.any()}
    if sample.task == "multiclass":
        pair = truth * len(sample.classes) + predicted
        frequent = np.argsort(-np.bincount(pair, truth != predicted), kind="stable")[:ERROR_CASES]
        wrong = [(pair == each) & (truth != predicted) for each in frequent]
        cases = {int(worst_first[chosen.argmax()]): "confusion" for chosen in wrong if chosen.any()}

    if sample.scores is not None:
        if sample.task == "binary" and sample.threshold is not None:
            doubt = abs(sample.scores[:, 1] - sample.threshold)
        else:
            doubt = np.ptp(np.partition(sample.scores, -2, axis=1)[:, -2:], axis=1)
        cases.setdefault(int(doubt.argmin()), "borderline")
    hits = worst_first if sample.task == "regression" else worst_first[truth == predicted]
    if sample.task == "binary" and sample.truth[hits].any():
        hits = hits[sample.truth[hits] == 1]
    if len(hits):
        cases.setdefault(int(hits[len(hits) // 2]), "typical")
    return cases
