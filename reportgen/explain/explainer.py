"""Explains a model, or says why that cannot be done."""

from dataclasses import dataclass

import numpy as np

from reportgen.errors import InputError
from reportgen.explain import budget, case_selection, exact, networks, pairwise, permutation, summary
from reportgen.explain.attributions import Estimate
from reportgen.explain.cases import explained_cases
from reportgen.explain.export import ShapValues
from reportgen.explain.stratified import RowSampler
from reportgen.inputs.arrays import take
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model, ModelError
from reportgen.options import Options
from reportgen.results.explanation import Explanation

# A network in float32 repeats its output to about this, relatively, from one batch to another.
TOLERANCE = 1e-5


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
    select = case_selection.of_images if model.image_network else case_selection.of_table_or_text
    cases = select(sample) if options.shows_rows else {}
    cases |= {row: cases.get(row, "requested") for row in requested_rows(sample, options)}
    try:
        if model.image_network:
            return Outcome(networks.grad_cam(model.image_network, model.data, sample, cases))
        return _shap_and_lime(model, sample, cases, options.seed)
    except ModelError as error:
        # The message may quote the user's rows, so only the kind of error is kept.
        return Outcome(Explanation.missing("model_failed", type(error.__cause__ or error).__name__))


def _shap_and_lime(model: Model, sample: Sample, cases: dict[int, str], seed: int) -> Outcome:
    sampler, rows = RowSampler(sample, seed), list(cases)
    plan = budget.plan(model, sample, sampler)
    estimate = exact.estimate(model, sample, sampler, plan, rows, seed)
    if estimate is None:
        method = pairwise if plan.pairwise else permutation
        estimate = method.estimate(model, sample, sampler, plan, rows, seed)
        if failure := _additivity_failure(model, sample, estimate, rows):
            return Outcome(Explanation.missing(failure))
    explanation = summary.of(estimate, sample, explained_cases(estimate, sample, cases, plan.case_lime))
    if model.text_network:
        explanation = networks.with_attention(explanation, model.text_network, model.data.iloc[:, 0], sample)
    return Outcome(explanation, ShapValues.of(estimate, sample))


def _additivity_failure(model: Model, sample: Sample, estimate: Estimate, cases: list[int]) -> str | None:
    """Why the values do not add up to what the model says when it is asked again."""
    own = model.output(sample, take(model.data, np.array([*estimate.explained.rows, *cases])))
    sums = np.array([each.base + each.values.sum(axis=0) for each in estimate.attributions + estimate.cases])
    if not np.isfinite(sums).all():
        return "not_finite"
    return (
        None if np.allclose(sums, own, rtol=TOLERANCE, atol=TOLERANCE * abs(own).max()) else "not_repeatable"
    )
