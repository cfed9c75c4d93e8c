"""Three ways to Shapley values: shap's exact explainers, walks between rows, and walks that remove words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import numpy as np

from reportgen.explain import budget, exact, mimic, sampling
from reportgen.explain.budget import Plan
from reportgen.explain.pairs import Ring
from reportgen.explain.rows import Picked, Picker
from reportgen.explain.sampling import Attribution, Game, Walks
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model

PANELS = 10
# Below this many rows within the budget, an exact explainer is worth the second that shap takes to load.
GOOD_ROWS = 200
FEWEST_EXACT_ROWS = 80
MOST_WALKS_FROM_A_DONOR = 64

GameAgainst = Callable[[np.ndarray], Game]
"""From the background rows."""


@dataclass(frozen=True)
class Found:
    game: Game
    donor_shares: np.ndarray
    picked: Picked
    overall: list[Attribution]
    cases: list[Attribution]
    noise: np.ndarray | float = 0.0
    donors: int | None = None
    """How many rows the values were found against, where those are not the game's background."""
    donors_error: np.ndarray | float = 0.0
    method: str = "permutation"
    scale: str | None = None
    """None for the model's own."""


def by_shap(
    model: Model, sample: Sample, against: GameAgainst, picker: Picker, plan: Plan, cases: list[int]
) -> Found | None:
    """None where sampling does as well, or no exact explainer is cheap and matches the model."""
    enough_rounds = plan.mimic or plan.donors >= budget.ROUNDS
    if not plan.paired or (plan.rows >= min(GOOD_ROWS, sample.rows) and enough_rounds):
        return None
    affordable = exact.affordable_rows(model, sample)
    if affordable < min(max(FEWEST_EXACT_ROWS, plan.rows), sample.rows):
        return None
    rows, weights = picker.pick(int(min(affordable, budget.ROWS)), tilted=True)
    donors = picker.pick(exact.DONORS, tilted=False)
    found = exact.attempt(model, sample, np.array([*rows, *cases]), donors.rows)
    if found is None or not found.matches[len(rows) :].all():
        return None
    kept = np.flatnonzero(found.near[: len(rows)])
    picked = Picked(rows[kept], weights[kept] / weights[kept].sum())
    # Where rows are each other's background, a column's values average 0, so what they do average is the
    # few donors' quirk. Moving it to the base changes no sum, and is exact for an additive model.
    quirk = np.average([found.attributions[place].values for place in kept], axis=0, weights=picked.weights)
    centred = [Attribution(each.base + quirk.sum(axis=0), each.values - quirk) for each in found.attributions]
    game = against(picked.rows)
    if found.scale == "log_odds":  # LIME's weights are printed beside these values.
        game = replace(game, output=lambda data: exact.log_odds(model.output(sample, data)))
    return Found(
        game,
        picked.weights,
        picked,
        [centred[place] for place in kept],
        centred[len(rows) :],
        donors=len(donors.rows),
        donors_error=exact.donors_error(found.panels[:, kept], picked.weights),
        method=found.method,
        scale=found.scale,
    )


def by_pairs(against: GameAgainst, picker: Picker, plan: Plan, cases: list[int]) -> Found:
    picked = picker.pick(plan.rows, tilted=True)
    game, count = against(picked.rows), len(picked.rows)
    ring = Ring(game, picked, plan.donors)
    played = game.play(ring.walks.requests)
    paired = ring.solve(played)
    if plan.mimic and mimic.is_needed(paired, picked):
        paired = mimic.steadied(game, picked, ring, played, paired)

    def of_case(row: int) -> Walks:
        affordable = int(plan.per_case / (game.masker.differs(row).sum(axis=1).mean() + 1))
        donors = min(max(affordable, budget.FEWEST_DONORS) // 2 * 2, count)
        spread = ((np.arange(donors) + 0.5) * count / donors).astype(int)
        return _walks(row, spread, picked.weights, affordable)

    walks = [of_case(row) for row in cases]
    of_cases = list(map(paired.rebased, sampling.shapley(game, walks), walks))
    return Found(game, picked.weights, picked, paired.attributions, of_cases, paired.noise)


def by_removal(against: GameAgainst, picker: Picker, plan: Plan, cases: list[int]) -> Found:
    """For texts and sparse rows. Columns beside a text are filled in from panels of donors, which the rows
    take in turn. A case is read on its own, so it takes as many panels as it can afford."""
    picked = picker.pick(plan.rows, tilted=picker.heavy_tailed)
    several = 1 < plan.donors < len(picker.pool)
    panels = [picker.pick(plan.donors, tilted=True) for _ in range(PANELS if several else 1)]
    game = against(np.concatenate([panel.rows for panel in panels]))
    starts = np.cumsum([0, *(len(panel.rows) for panel in panels)])
    shares = np.concatenate([panel.weights for panel in panels]) / len(panels)

    def of_case(row: int) -> Walks:
        affordable = plan.per_case // (len(game.masker.players(row)) + 1)
        return _walks(row, np.arange(max(starts[1], starts[starts <= affordable][-1])), shares, affordable)

    turns = cycle(np.arange(start, end) for start, end in pairwise(starts))
    # A small test set spends on more walks what it saves on rows.
    walks = max(plan.donors, 2) * (plan.rows // len(picked.rows))
    overall = [
        _walks(row, turn, shares, walks) for row, turn in zip(picked.rows.tolist(), turns, strict=False)
    ]
    of_cases = [of_case(row) for row in cases]
    return Found(game, shares, picked, sampling.shapley(game, overall), sampling.shapley(game, of_cases))


def _walks(row: int, donors: np.ndarray, shares: np.ndarray, affordable: int) -> Walks:
    times = int(np.clip(affordable // len(donors), 1, MOST_WALKS_FROM_A_DONOR))
    donors = np.repeat(donors, times + (times * len(donors)) % 2)
    return Walks(row, donors, shares[donors])
