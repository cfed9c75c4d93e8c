"""The shap library's exact explainers, for the tables that are too wide to sample well."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.explain.attributions import Attribution, Estimate
from reportgen.explain.budget import ENOUGH_PAIRS, MOST_ROWS, Budget
from reportgen.explain.masked_model import MaskedModel, log_odds, output_classes, own_scale
from reportgen.explain.stratified import RowSampler, WeightedRows
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model

# Where sampling affords this many rows, an exact explainer is not worth the second that shap takes to load.
ENOUGH_SAMPLED_ROWS = 200
# With fewer rows than this, what their choice leaves to chance outweighs the gain of being exact on each.
FEWEST_ROWS = 80
# The tree explainer's work is about rows x background x outputs x leaves. This much takes about a second.
TREE_WORK = 120_000_000
# The background is small for that reason. It goes in batches, whose disagreement measures its error.
BACKGROUND, BATCHES = 40, 5
# How far, relatively, the values may miss the output: about the precision of float32.
TOLERANCE = 1e-6
# Past these, shap has misread the model, and not just a value at a split. The second is in the output's
# standard deviations.
FEWEST_MATCHING, LARGEST_BASE_SHIFT = 0.9, 0.05
_COLUMN_BY_COLUMN = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer")
_TREES = (
    *("DecisionTree", "RandomForest", "ExtraTree", "GradientBoosting", "HistGradientBoosting"),
    *("LGBM", "XGB", "CatBoost"),
)


class _Verified(NamedTuple):
    scale: str
    base: np.ndarray
    matches: np.ndarray
    """Which rows add up to the model's own output."""
    usable: np.ndarray
    """Those, and the rows whose probability is too near 0 or 1 to give their log odds back."""


def estimate(
    model: Model, sample: Sample, sampler: RowSampler, budget: Budget, cases: list[int], seed: int
) -> Estimate | None:
    """None where sampling does as well, or no exact explainer is cheap and adds up to the model's output."""
    samples_well = budget.rows >= min(ENOUGH_SAMPLED_ROWS, sample.rows) and budget.background >= ENOUGH_PAIRS
    if not budget.pairwise or samples_well or (method := _method(model)) is None:
        return None
    affordable = MOST_ROWS
    if method == "tree":
        work = BACKGROUND * max(len(sample.classes), 1) * max(_leaves(_steps(model)[-1]), 1)
        affordable = min(TREE_WORK // work, MOST_ROWS)
    if affordable < min(max(FEWEST_ROWS, budget.rows), sample.rows, MOST_ROWS):
        return None
    drawn, background = sampler.draw(affordable), sampler.draw_unweighted(min(BACKGROUND, sample.rows))
    rows, count = np.array([*drawn.rows, *cases]), len(drawn.rows)
    if (found := _from_shap(model, sample, method, rows, background)) is None:
        return None
    base, batches = found
    values = batches.mean(axis=-1)
    verified = _verified(sample, base, values.sum(axis=1), model.output(sample, model.data.iloc[rows]))
    if verified is None:
        return None
    scale, base, matches, usable = verified
    if not matches[count:].all():
        return None

    kept = np.flatnonzero(usable[:count])
    explained = WeightedRows(rows[kept], drawn.weights[kept] / drawn.weights[kept].sum())
    # Against all the rows, each column's values would average 0, so their mean is the small background's
    # error. Moving it to the base changes no sum, and is exact for an additive model.
    means = np.average(batches[kept], axis=0, weights=explained.weights)
    base, batches = base + means.mean(axis=-1).sum(axis=0), batches - means
    values = batches.mean(axis=-1)
    errors = (batches - values[..., None]) / np.sqrt(max(batches.shape[-1] - 1, 1))
    attributions = [Attribution(base, *row) for row in zip(values, errors, strict=True)]
    masked = MaskedModel(model, sample, explained, seed, scale)
    return Estimate(
        masked, method, explained, [attributions[i] for i in kept], attributions[count:], len(background)
    )


def _steps(model: Model) -> list[Any]:
    estimator = getattr(model.estimator, "best_estimator_", model.estimator)
    return [step for _, step in getattr(estimator, "steps", [(None, estimator)])]


def _method(model: Model) -> str | None:
    """shap explains the last step's inputs, so those must be the user's columns, one for one."""
    *transformers, final = (type(step) for step in _steps(model))
    numeric = isinstance(model.data, pd.DataFrame) and all(each.kind in "fiub" for each in model.data.dtypes)
    if not numeric or any(step.__name__ not in _COLUMN_BY_COLUMN for step in transformers):
        return None
    if final.__module__.startswith("sklearn.linear_model") or final.__name__.startswith("LinearSV"):
        return "linear"
    return "tree" if final.__name__.startswith(_TREES) else None


def _leaves(final: Any) -> int:
    if hasattr(final, "booster_"):
        return int(final.booster_.num_trees() * final.num_leaves)
    if hasattr(final, "get_booster"):
        return sum(tree.count("leaf") for tree in final.get_booster().get_dump())
    if hasattr(final, "get_tree_leaf_counts"):
        return int(final.get_tree_leaf_counts().sum())
    if hasattr(final, "_predictors"):
        return sum(tree.get_n_leaf_nodes() for step in final._predictors for tree in step)
    trees = np.ravel(np.array(getattr(final, "estimators_", [final]), dtype=object))
    return int(sum(tree.get_n_leaves() for tree in trees if hasattr(tree, "get_n_leaves")))


def _from_shap(
    model: Model, sample: Sample, method: str, rows: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The base, and the values as rows by columns by outputs by batches. None where shap cannot give them."""
    import shap

    *transformers, final = _steps(model)
    data = model.data.iloc[np.concatenate([background, rows])]
    table: Any = model.feed(data)
    for step in transformers:
        table = step.transform(table)
    table = np.asarray(table, dtype=float)
    if table.shape != data.shape:
        return None
    reference, explained = np.split(table, [len(background)])

    def against(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if method == "linear":
            explainer = shap.LinearExplainer((final.coef_, final.intercept_), batch)
            values = explainer.shap_values(explained)
        else:
            explainer = shap.TreeExplainer(final, batch, feature_perturbation="interventional")
            values = explainer.shap_values(explained, check_additivity=False)
        return np.ravel(explainer.expected_value), np.reshape(values, (*explained.shape, -1))

    # Centring leaves a linear model no error, and a background of the whole test set has none.
    count = BATCHES if method == "tree" and sample.rows > BACKGROUND else 1
    try:
        bases, batches = zip(*(against(reference[start::count]) for start in range(count)), strict=True)
    except Exception:  # noqa: BLE001  shap refuses a model with any kind of error, and sampling takes over.
        return None
    base, values = np.mean(bases, axis=0), np.stack(batches, axis=-1, dtype=float)
    if not sample.task.has_classes:
        return base, values
    if sample.layout is None:
        return None
    if values.shape[2] == 1:  # What raises one of two classes lowers the other.
        base, values = np.append(-base, base), np.concatenate([-values, values], axis=2)
    order = np.argsort(output_classes(sample.layout))
    return (base[order], values[:, :, order]) if len(order) == len(sample.classes) == len(base) else None


def _verified(sample: Sample, base: np.ndarray, sums: np.ndarray, own: np.ndarray) -> _Verified | None:
    """The scale on which the values add up to the model's own output; None where there is no such scale."""
    scales = {own_scale(sample): own}
    if sample.task.has_positive and sample.probabilities:
        scales["log_odds"] = log_odds(own)
    for scale, output in scales.items():
        # shap reads trees in float32, so a value at a split can take the wrong branch. In a background row
        # that shifts the base a little; an explained row is left out.
        shifted = np.median(output - sums, axis=0)
        spread, totals = float(np.std(output[np.isfinite(output)])), shifted + sums
        matches = np.isclose(totals, output, rtol=TOLERANCE / 2, atol=TOLERANCE * spread / 10).all(axis=1)
        if matches.mean() >= FEWEST_MATCHING and abs(shifted - base).max() <= LARGEST_BASE_SHIFT * spread:
            if scale != "log_odds":
                return _Verified(scale, shifted, matches, matches)
            saturated = abs(1 / (1 + np.exp(-totals[:, 1])) - own[:, 1]) <= TOLERANCE / 10
            return _Verified(scale, shifted, matches, matches | saturated)
    return None
