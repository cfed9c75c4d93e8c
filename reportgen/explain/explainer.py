"""Explains a model, or says why that cannot be done."""

from dataclasses import dataclass

import numpy as np

from reportgen.errors import InputError
from reportgen.explain import budget, lime, maskers, networks, routes, rows, summary
from reportgen.explain.explained import Explained, explained_output, own_scale
from reportgen.explain.export import ShapValues, shap_values
from reportgen.explain.sampling import Game
from reportgen.inputs.arrays import take
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model, ModelError
from reportgen.options import Options
from reportgen.results.explanation import Explanation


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
    cases = telling(sample) if options.shows_rows else {}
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

    def game(background: np.ndarray) -> Game:
        masker = maskers.masker_for(model.data, sample.features, background)
        return Game(masker, lambda data: model.output(sample, data), seed)

    found = routes.by_shap(model, sample, game, picker, plan, shown)
    if found is None:
        found = (routes.by_pairs if plan.paired else routes.by_removal)(game, picker, plan, shown)
        own = model.output(sample, take(model.data, np.array([*found.picked.rows, *shown])))
        sums = np.array([each.base + each.values.sum(axis=0) for each in (*found.overall, *found.cases)])
        if not np.isfinite(sums).all():
            return "not_finite"
        if not np.allclose(sums, own, rtol=1e-5, atol=1e-5 * abs(own).max()):
            return "not_repeatable"

    masker, outputs = found.game.masker, [explained_output(sample, row) for row in shown]
    surrogates = lime.surrogates(found.game, shown, outputs, found.donor_shares, plan.lime)
    return Explained(
        masker,
        found.method,
        found.scale or own_scale(sample),
        *found.picked,
        found.overall,
        found.noise,
        found.donors_error,
        list(zip(shown, cases.values(), found.cases, surrogates, strict=True)),
        found.donors or len(set(masker.background.tolist())) * masker.fills_in,
        found.game.evaluations,
    )
