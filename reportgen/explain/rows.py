"""Chooses the rows to explain, and the background that they are compared with."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.evaluation.worst import severity
from reportgen.inputs.columns import as_floats
from reportgen.inputs.sample import Sample

POOL = 4000
LENT = 10
MOST_COLUMNS = 60
ERROR_CASES = 3


class Picked(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray
    """The share of the test set that each row stands for."""


class Picker:
    """Picks a few rows that stand for the whole test set far better than a random sample does.

    The rows are lined up by the model's output and cut into strata. Each stratum gives the row that best
    offsets what the others lack, column by column.
    """

    def __init__(self, sample: Sample, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        pool = self.rng.permutation(
            np.arange(sample.rows) if sample.weight is None else np.flatnonzero(sample.weight)
        )[:POOL]
        output = _output(sample)[pool]
        order = np.argsort(output, kind="stable")
        self.pool, output = pool[order], output[order]
        weight = np.ones(len(pool)) if sample.weight is None else sample.weight[self.pool]
        self.share = weight / weight.sum()
        unusual = abs(output - np.median(output)) * self.share * (not sample.task.averages_classes)
        self.unusual = unusual / unusual.sum() if unusual.any() else self.share
        traits = _traits(sample, self.pool)
        self.traits = (traits - self.share @ traits).astype(np.float32)

    @property
    def heavy_tailed(self) -> bool:
        """Whether a few rows hold most of the output's spread, as rare positives do."""
        return bool((self.unusual**2 / self.share).sum() > 3)

    def pick(self, count: int, *, tilted: bool) -> Picked:
        """`tilted` spends half of the rows on unusual outputs, which then weigh less each."""
        if count >= len(self.pool):
            return Picked(self.pool, self.share)
        chance = count * ((self.share + self.unusual) / 2 if tilted else self.share)
        for _ in range(10):
            chance = np.minimum(chance, 1)
            chance[chance < 1] *= (count - (chance == 1).sum()) / chance[chance < 1].sum()
        stratum = np.minimum((np.cumsum(chance) - chance / 2).astype(int), count - 1)
        starts = np.flatnonzero(np.diff(stratum, prepend=-1))
        ends, weights = np.append(starts[1:], len(stratum)), np.add.reduceat(self.share, starts)
        # A row that earns a stratum by itself is no row for a neighbour to stand in for.
        sure = np.flatnonzero(chance >= 1)
        own = np.searchsorted(starts, sure, side="right") - 1
        starts[own], ends[own] = sure, sure + 1
        chosen = self.rng.integers(starts, ends)
        if not tilted and not np.ptp(self.share):
            # Alike strata may lend each other rows, which leaves more room to balance.
            weights, starts, ends = (
                np.full(len(chosen), 1 / len(chosen)),
                (starts - LENT).clip(0),
                ends + LENT,
            )
        return Picked(self.pool[self._balanced(chosen, weights, starts, ends)], weights)

    def _balanced(
        self, chosen: np.ndarray, weights: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> np.ndarray:
        excess = (weights @ self.traits[chosen]).astype(np.float32)
        taken = np.zeros(len(self.pool), dtype=np.float32)
        taken[chosen] = np.inf
        for _ in range(2):
            for place, (start, end, weight) in enumerate(zip(starts, ends, weights.tolist(), strict=True)):
                taken[chosen[place]] = 0
                rivals = excess + weight * (self.traits[start:end] - self.traits[chosen[place]])
                best = (np.einsum("ij,ij->i", rivals, rivals) + taken[start:end]).argmin()
                chosen[place], excess, taken[start + best] = start + best, rivals[best], np.inf
        return chosen


def _output(sample: Sample) -> np.ndarray:
    if sample.task.has_positive and sample.scores is not None:
        return sample.scores[:, 1]
    assert sample.predicted is not None
    return sample.predicted.astype(float)


def _traits(sample: Sample, pool: np.ndarray) -> np.ndarray:
    def of_numbers(values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(values)
        if not known.any() or not values[known].std():
            return 1.0 * known[:, None]
        z = np.nan_to_num((values - values[known].mean()) / values[known].std()).clip(-6, 6)
        steps = values[:, None] > np.quantile(values[known], [0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
        return np.column_stack([z / 2, abs(z) / 2, steps, known])

    def of_levels(values: pd.Series | np.ndarray) -> np.ndarray:
        codes = pd.factorize(values)[0] + 1
        return 1.0 * (codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:8])

    blocks = [2 * (of_levels if sample.task.averages_classes else of_numbers)(_output(sample)[pool])]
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
    if not sample.task.has_classes:
        kinds = {"overestimate": predicted > truth, "underestimate": predicted < truth}
    elif sample.task.has_positive:
        kinds = {"false_negative": predicted < truth, "false_positive": predicted > truth}
    else:
        kinds = {}
    cases = {int(worst_first[chosen.argmax()]): kind for kind, chosen in kinds.items() if chosen.any()}
    if sample.task.averages_classes:
        pair = truth * len(sample.classes) + predicted
        frequent = np.argsort(-np.bincount(pair, truth != predicted), kind="stable")[:ERROR_CASES]
        wrong = [(pair == each) & (truth != predicted) for each in frequent]
        cases = {int(worst_first[chosen.argmax()]): "confusion" for chosen in wrong if chosen.any()}

    if sample.scores is not None:
        if sample.task.has_positive and sample.threshold is not None:
            doubt = abs(sample.scores[:, 1] - sample.threshold)
        else:
            doubt = np.ptp(np.partition(sample.scores, -2, axis=1)[:, -2:], axis=1)
        cases.setdefault(int(doubt.argmin()), "borderline")
    hits = worst_first if not sample.task.has_classes else worst_first[truth == predicted]
    if sample.task.has_positive and sample.truth[hits].any():
        hits = hits[sample.truth[hits] == 1]
    if len(hits):
        cases.setdefault(int(hits[len(hits) // 2]), "typical")
    return cases
