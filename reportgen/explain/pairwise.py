"""Shapley values of a table's rows, with those same rows as the background.

A permutation between two rows tells as much about the one as about the other, so it serves both. A column's
marginal contribution there is the difference of the two rows' Shapley values, plus noise from interactions.
Least squares over all the pairs then gives the values: exact for an additive model, and adding up to the
output for any.
"""

from dataclasses import replace

import numpy as np

from reportgen.explain import permutation
from reportgen.explain.attributions import Attribution, Estimate, random_signs
from reportgen.explain.budget import Budget
from reportgen.explain.masked_model import MaskedModel
from reportgen.explain.maskers import Coalitions
from reportgen.explain.permutation import Permutations
from reportgen.explain.stratified import RowSampler
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model

# Once a row has met every other, only the columns' order is left to chance: about this much of the variance.
ORDER_VARIANCE = 0.5
# Weights further apart than this would cost the equations their precision.
WIDEST_WEIGHT_RATIO = 1e6
# A residual this small beside the output is the solver's rounding, and no sampling error.
ROUNDING = 1e-12


def estimate(
    model: Model, sample: Sample, sampler: RowSampler, budget: Budget, cases: list[int], seed: int
) -> Estimate:
    explained, rng = sampler.draw(budget.rows), np.random.default_rng(seed)
    masked, count = MaskedModel(model, sample, explained, seed), len(explained.rows)
    offsets = _offsets(count, budget.background, rng)
    outputs, differences = _differences(masked, (np.arange(count)[:, None] - offsets) % count)
    values, errors = _least_squares(differences, offsets, explained.weights, rng)
    errors[abs(errors) <= ROUNDING * abs(outputs).max()] = 0
    base = explained.weights @ outputs

    def against_all_rows(case: Attribution, background: np.ndarray) -> Attribution:
        """A case meets only a few of the rows, whose own values say how they differ from the whole."""
        shift = np.average(values[background], axis=0, weights=explained.weights[background])
        return replace(case, base=base, values=case.values + shift)

    drawn = [permutation.for_case(masked, row, budget) for row in cases]
    of_cases = map(against_all_rows, permutation.shapley_values(masked, drawn), [p.background for p in drawn])
    attributions = [Attribution(base, *row) for row in zip(_shrunk(values, errors), errors, strict=True)]
    return Estimate(masked, "permutation", explained, attributions, list(of_cases), count)


def _offsets(count: int, pairs: int, rng: np.random.Generator) -> np.ndarray:
    """Each row is paired with those this far before it, wrapping around. The rows are sorted by their
    outputs, so offsets spread up to half their number give every row partners of all kinds."""
    for every in (count - 1, count // 2):
        if 0 < every <= pairs:  # All pairs, equally often.
            return np.tile(np.arange(1, every + 1), pairs // every)
    bounds = 1 + np.arange(pairs + 1) * (count // 2) // pairs
    offsets = rng.integers(bounds[:-1], bounds[1:].clip(2))
    # A step with no factor in common with the count reaches every row, so the equations have one solution.
    while np.gcd(offsets[0], count) > 1:
        offsets[0] -= 1
    return offsets


def _differences(model: MaskedModel, partners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's output, and the mean contributions on the way to it: rows by partners by columns by outputs.

    Every permutation starts and ends at an explained row, so the model is asked for each of those only once.
    """
    rows = zip(model.background.rows.tolist(), partners.repeat(2, axis=1), strict=True)
    drawn = [Permutations.draw(model, row, background) for row, background in rows]
    # The inner steps, and the very last one, which is the row itself.
    needed = [np.append(~(each.is_start[:-1] | each.is_start[1:]), True) for each in drawn]
    answers = model(
        [
            Coalitions(row, masks[steps], background[steps])
            for (row, masks, background), steps in zip((p.coalitions for p in drawn), needed, strict=True)
        ]
    )
    own, differences = np.array([answer[-1] for answer in answers]), []
    for each, steps, answer in zip(drawn, needed, answers, strict=True):
        outputs = np.where(each.is_start[:, None], own[each.coalitions.background], answer[-1])
        outputs[steps] = answer
        contributions = each.contributions(outputs)
        differences.append((contributions[::2] + contributions[1::2]) / 2)
    return own, np.array(differences)


def _least_squares(
    differences: np.ndarray, offsets: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The values whose differences fit those observed, and draws of their error."""
    count, pairs, *shape = differences.shape
    rows = np.arange(count)[:, None]
    before, after = (rows - offsets) % count, (rows + offsets) % count

    def from_both_ends(by_pair: np.ndarray, sign: int) -> np.ndarray:
        return np.concatenate([by_pair, sign * by_pair[after, np.arange(pairs)]], axis=1)

    partners, observed = np.hstack([before, after]), from_both_ends(differences.reshape(count, pairs, -1), -1)
    share = weights.clip(weights.max() / WIDEST_WEIGHT_RATIO)[partners]
    share /= share.sum(axis=1, keepdims=True)
    # One equation a row: its residuals, weighted as its partners are, average 0. That settles only
    # differences, so adding the weights to every equation makes each column's values average 0 too.
    system = np.eye(count) + weights
    np.subtract.at(system, (rows, partners), share)
    values = np.linalg.solve(system, np.einsum("rp,rpv->rv", share, observed))

    residuals = observed - values[:, None] + values[partners]
    # The variance falls as a row meets more of the others, and residuals are smaller than the real errors.
    variance = max(1 - 2 * pairs / count, ORDER_VARIANCE) * pairs / (pairs - 1)
    signs = from_both_ends(random_signs(rng, count, pairs), 1)
    errors = residuals.swapaxes(1, 2) @ (np.sqrt(variance) * share[:, :, None] * signs)
    return values.reshape(count, *shape), errors.reshape(count, *shape, -1)


def _shrunk(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Shrinks each value towards 0 by the share of its square that is noise, keeping every row's sum.

    Noise would otherwise raise the mean absolute value of weak columns, by up to a quarter in a deep forest.
    """

    def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)

    variance = np.mean(errors**2, axis=-1)
    removed = values * ratio(variance, variance + values**2)
    share = ratio(abs(removed), abs(removed).sum(axis=1, keepdims=True))
    return values - removed + share * removed.sum(axis=1, keepdims=True)
