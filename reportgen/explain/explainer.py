"""Chooses how to explain a model, within a budget that is counted in rows given to it."""

from dataclasses import dataclass

import numpy as np

from reportgen.errors import InputError
from reportgen.explain import exact, lime, rows, sampling, summary
from reportgen.explain.maskers import Masker, SparseMasker, TableMasker
from reportgen.explain.sampling import Game
from reportgen.explain.summary import Explained, ShapValues
from reportgen.inputs import estimators
from reportgen.inputs.arrays import is_sparse
from reportgen.inputs.model import Model, ModelError, take
from reportgen.inputs.sample import Sample
from reportgen.options import Options
from reportgen.results.explanation import Explanation

# With LIME and the cases, a model that takes 1 ms a row is done within a minute.
BUDGET = 36_000
CASE_BUDGET = 1_500
# Trees, linear models and small networks from these libraries are fast enough to be asked more.
QUICK_BUDGET = 120_000
_QUICK = (
    "sklearn.ensemble",
    "sklearn.tree",
    "sklearn.linear_model",
    "sklearn.neural",
    "lightgbm",
    "xgboost",
    "catboost",
)
DONORS = 16
EXACT_DONORS = 50
FEWEST_DONORS = 4
ROWS = 400
TEXT_ROWS = 500
FEWEST_ROWS = 40
# Below this many rows within the budget, an exact explainer is worth the second that shap takes to load.
GOOD_ROWS = 90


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
    cases = rows.telling_cases(sample) if options.cases else {}
    cases |= {row: cases.get(row, "requested") for row in requested_rows(sample, options)}
    try:
        explained = _explain(model, sample, cases, options.seed)
    except ModelError as error:
        # The message may quote the user's rows, so only the kind of error is kept.
        return Outcome(Explanation.missing("model_failed", type(error.__cause__ or error).__name__))
    if isinstance(explained, str):
        return Outcome(Explanation.missing(explained))
    return Outcome(summary.of(explained, sample, cases=options.cases), summary.shap_values(explained, sample))


def _explain(model: Model, sample: Sample, cases: dict[int, str], seed: int) -> Explained | str:
    order = rows.representative(sample, TEXT_ROWS if sample.features.named("text") else ROWS, seed)
    masker, walks, count = _affordable(model, sample, order)
    game = Game(masker, lambda data: model.output(sample, data), seed)
    shown = list(cases)

    found = None
    if count < min(GOOD_ROWS, len(order)) or len(masker.background) < min(DONORS, len(order)):
        found = exact.attempt(model, sample, np.array([*order, *shown], dtype=int), order[:EXACT_DONORS])
    if found is not None:
        masker = game.masker = TableMasker(model.data, sample.features, order[:EXACT_DONORS])
        count, method, scale = len(order), found.method, found.scale
        overall, of_cases = found.attributions[:count], found.attributions[count:]
    else:
        method = "permutation"
        scale = (
            "target" if sample.task == "regression" else "probability" if sample.probabilities else "score"
        )
        overall = sampling.shapley(game, [(row, walks) for row in order[:count].tolist()])
        of_cases = sampling.shapley(game, [(row, _case_walks(masker, row)) for row in shown])
        checked = np.array([*order[:count], *shown], dtype=int)
        own = model.output(sample, take(model.data, checked))
        sums = np.array([each.base + each.values.sum(axis=0) for each in (*overall, *of_cases)])
        if not np.isfinite(sums).all():
            return "not_finite"
        if not np.allclose(sums, own, rtol=1e-5, atol=1e-5 * abs(own).max()):
            return "not_repeatable"

    if isinstance(masker, TableMasker) and not masker.texts and method == "permutation":
        overall, of_cases = sampling.recentred(overall, of_cases)
    outputs = [summary.explained_output(sample, row) for row in shown]
    local = list(zip(shown, cases.values(), of_cases, lime.surrogates(game, shown, outputs), strict=True))
    return Explained(masker, method, scale, order[:count], overall, local, game.evaluations)


def _affordable(model: Model, sample: Sample, order: np.ndarray) -> tuple[Masker, int, int]:
    """The masker, the walks per row and the number of rows. Donors give way before rows do."""
    quick = type(estimators.core(model.estimator)).__module__.startswith(_QUICK)
    donors = min(DONORS, len(order))
    while True:
        masker: Masker
        if is_sparse(model.data):
            masker = SparseMasker(model.data)
        else:
            masker = TableMasker(model.data, sample.features, order[:donors])
        background = len(masker.background)
        walks = max(2, background * (1 + background % 2))
        spent, count = 0.0, 0
        for row in order.tolist():
            spent += walks * (masker.differs(row).sum(axis=1).mean() + 1)
            if spent > (QUICK_BUDGET if quick and count < FEWEST_ROWS else BUDGET) and count >= 2:
                break
            count += 1
        if count >= min(FEWEST_ROWS, len(order)) or background <= FEWEST_DONORS:
            return masker, walks, count
        donors = max(FEWEST_DONORS, donors // 4 * 2)


def _case_walks(masker: Masker, row: int) -> int:
    """A case is read on its own, so it gets more walks than a row that is only averaged."""
    donors, players = masker.differs(row).shape
    return 2 * donors * max(1, min(CASE_BUDGET // (2 * donors * (players + 1)), 32))
