"""Chooses how to explain a model, within a budget that is counted in rows given to it."""

from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from reportgen.errors import InputError
from reportgen.explain import budget, exact, lime, maskers, networks, rows, sampling, summary
from reportgen.explain.explained import Explained, explained_output
from reportgen.explain.export import ShapValues, shap_values
from reportgen.explain.maskers import TableMasker
from reportgen.explain.rows import Picked
from reportgen.explain.sampling import Attribution, Game, Walks
from reportgen.inputs.model import Model, ModelError, take
from reportgen.inputs.sample import Sample
from reportgen.options import Options
from reportgen.results.explanation import Explanation

PANELS = 10
# Below this many rows within the budget, an exact explainer is worth the second that shap takes to load.
GOOD_ROWS = 80


@dataclass(frozen=True)
class Outcome:
    explanation: Explanation
    values: ShapValues | None = None


def requested_rows(sample: Sample, options: Options) -> list[int]:
    found = np.searchsorted(sample.position, options.explain_rows).clip(max=sample.rows - 1)
    for asked, row in zip(options.explain_rows, found, strict=True):
        if sample.position[row] != asked:
            last = sample.rows + sample.without_truth - 1
            raise InputError(
                f"explain_rows takes positions from 0 to {last} of rows that have a truth, not {asked}."
            )
    return [int(row) for row in found]


def explain(model: Model | None, sample: Sample, options: Options) -> Outcome:
    if not options.explain or model is None:
        return Outcome(Explanation.missing("no_model" if options.explain else "not_asked"))
    telling = networks.telling_images if model.image_network else rows.telling_cases
    cases = telling(sample) if options.cases else {}
    cases |= {row: cases.get(row, "requested") for row in requested_rows(sample, options)}
    try:
        if model.image_network:
            return Outcome(networks.of_images(model.image_network, model.data, sample, cases))
        explained = _explain(model, sample, cases, options.seed)
    except ModelError as error:
        # The message may quote the user's rows, so only the kind of error is kept.
        return Outcome(Explanation.missing("model_failed", type(error.__cause__ or error).__name__))
    if isinstance(explained, str):
        return Outcome(Explanation.missing(explained))
    explanation = summary.of(explained, sample)
    if model.text_network:
        explanation = networks.with_attention(explanation, model.text_network, model.data.iloc[:, 0], sample)
    return Outcome(explanation, shap_values(explained, sample))


def _explain(model: Model, sample: Sample, cases: dict[int, str], seed: int) -> Explained | str:
    picker, shown = rows.Picker(sample, seed), list(cases)
    plan = budget.plan(model, sample, picker)
    donors, count = plan.donors, plan.rows
    found = None
    thin = count < min(GOOD_ROWS, sample.rows) or 1 < donors < budget.DONORS
    if thin and (exact_rows := exact.affordable_rows(model, sample)) >= min(GOOD_ROWS, sample.rows):
        picked, panels = (
            picker.pick(int(min(exact_rows, budget.ROWS)), tilted=picker.heavy_tailed),
            [picker.pick(exact.DONORS, tilted=False)],
        )
        found = exact.attempt(model, sample, np.array([*picked.rows, *shown]), panels[0].rows)
    if found is None or not found.matches[len(picked.rows) :].all():
        found, picked = None, picker.pick(count, tilted=picker.heavy_tailed)
        several = 1 < donors < sample.rows
        panels = [picker.pick(donors, tilted=True) for _ in range(PANELS if several else 1)]
    masker = maskers.masker_for(model.data, sample.features, np.concatenate([panel.rows for panel in panels]))
    game = Game(masker, lambda data: model.output(sample, data), seed)

    if found is not None:
        method, scale = found.method, found.scale
        kept = np.flatnonzero(found.matches[: len(picked.rows)])
        overall, of_cases = [found.attributions[row] for row in kept], found.attributions[len(picked.rows) :]
        picked = Picked(picked.rows[kept], picked.weights[kept] / picked.weights[kept].sum())
    else:
        method = "permutation"
        scale = (
            "target" if sample.task == "regression" else "probability" if sample.probabilities else "score"
        )
        overall, of_cases = _sampled(game, picked, shown, panels, plan.per_case)
        own = model.output(sample, take(model.data, np.array([*picked.rows, *shown])))
        sums = np.array([each.base + each.values.sum(axis=0) for each in (*overall, *of_cases)])
        if not np.isfinite(sums).all():
            return "not_finite"
        if not np.allclose(sums, own, rtol=1e-5, atol=1e-5 * abs(own).max()):
            return "not_repeatable"

    outputs = [explained_output(sample, row) for row in shown]
    shares = np.concatenate([panel.weights for panel in panels]) / len(panels)
    local = zip(
        shown, cases.values(), of_cases, lime.surrogates(game, shown, outputs, shares, plan.lime), strict=True
    )
    return Explained(
        masker, method, scale, picked.rows, picked.weights, overall, list(local), game.evaluations
    )


def _sampled(
    game: Game, picked: Picked, cases: list[int], panels: list[Picked], per_case: int
) -> list[list[Attribution]]:
    """Rows take the panels of donors in turn. A case is read on its own, so it takes as many as it can
    afford."""
    starts = np.cumsum([0, *(len(panel.rows) for panel in panels)])
    weights = np.concatenate([panel.weights for panel in panels])

    def walks(row: int, donors: np.ndarray, times: int = 1) -> Walks:
        donors = np.repeat(donors, times + (times * len(donors)) % 2)
        return Walks(row, donors, weights[donors])

    def of_case(row: int) -> Walks:
        affordable = per_case // (len(game.masker.players(row)) + 1)
        donors = np.arange(max(starts[1], starts[starts <= affordable][-1]))
        return walks(row, donors, times=int(np.clip(affordable // len(donors), 1, 64)))

    turns = [np.arange(start, end) for start, end in pairwise(starts)]
    overall = sampling.shapley(
        game, [walks(row, turn) for row, turn in zip(picked.rows.tolist(), cycle(turns))]
    )
    of_cases = sampling.shapley(game, [of_case(row) for row in cases])
    plain_table = isinstance(game.masker, TableMasker) and not game.masker.texts
    return sampling.recentred(overall, picked.weights, of_cases) if plain_table else [overall, of_cases]
