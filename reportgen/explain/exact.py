"""The shap library's exact explainers, for the tables that are too wide to sample well."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.explain.explained import own_scale
from reportgen.explain.sampling import Attribution
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model

TOLERANCE = 1e-6
DONORS = 40
# The donors go in panels, whose disagreement shows how much the values owe to the choice of donors.
PANELS = 5
# The tree explainer's work is about rows x donors x outputs x leaves. This much takes about a second.
TREE_WORK = 120_000_000
_COLUMN_BY_COLUMN = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer")
_TREES = (
    "DecisionTree",
    "RandomForest",
    "ExtraTree",
    "GradientBoosting",
    "HistGradientBoosting",
    "LGBM",
    "XGB",
    "CatBoost",
)


@dataclass(frozen=True)
class Exact:
    method: str
    scale: str
    attributions: list[Attribution]
    matches: np.ndarray
    """Which rows add up to the model's own output."""
    near: np.ndarray
    """Those, and the rows whose probability is too near 0 or 1 to give their log odds back."""
    panels: np.ndarray
    """The values against each panel: panels by rows by columns by shap's own outputs."""


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Of each of two classes; finite even where the model is sure."""
    no, yes = np.log(probabilities.clip(np.finfo(float).epsneg)).T
    return np.column_stack([no - yes, yes - no])


def _parts(model: Model) -> tuple[list[Any], Any]:
    estimator = getattr(model.estimator, "best_estimator_", model.estimator)
    *steps, final = [step for _, step in getattr(estimator, "steps", [(None, estimator)])]
    return steps, final


def affordable_rows(model: Model, sample: Sample) -> float:
    """How many rows an exact explainer could take on; 0 where none fits this model."""
    steps, final = _parts(model)
    numeric = isinstance(model.data, pd.DataFrame) and all(
        dtype.kind in "fiub" for dtype in model.data.dtypes
    )
    if (
        _method(final) is None
        or not numeric
        or any(type(step).__name__ not in _COLUMN_BY_COLUMN for step in steps)
    ):
        return 0
    return (
        np.inf
        if _method(final) == "linear"
        else TREE_WORK / (DONORS * max(len(sample.classes), 1) * max(_leaves(final), 1))
    )


def _leaves(final: Any) -> int:
    if hasattr(final, "booster_"):
        return int(final.booster_.num_trees() * final.num_leaves)
    if hasattr(final, "get_booster"):
        return sum(tree.count("leaf") for tree in final.get_booster().get_dump())
    if hasattr(final, "get_tree_leaf_counts"):
        return int(final.get_tree_leaf_counts().sum())
    if hasattr(final, "_predictors"):
        return sum(tree.get_n_leaf_nodes() for step in final._predictors for tree in step)
    return sum(
        tree.get_n_leaves()
        for tree in np.ravel(np.array(getattr(final, "estimators_", [final]), dtype=object))
        if hasattr(tree, "get_n_leaves")
    )


def attempt(model: Model, sample: Sample, rows: np.ndarray, background: np.ndarray) -> Exact | None:
    """None where shap refuses the model, or its sums differ from the model's own output."""
    steps, final = _parts(model)
    method = _method(final) or ""
    import shap

    data = model.data.iloc[np.concatenate([background, rows])]
    table: Any = model.feed(data)
    for step in steps:
        table = step.transform(table)
    table = np.asarray(table, dtype=float)
    if table.shape != data.shape:
        return None
    donors, explained = table[: len(background)], table[len(background) :]

    def against(panel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if method == "linear":
            explainer = shap.LinearExplainer((final.coef_, final.intercept_), panel)
            values = explainer.shap_values(explained)
        else:
            explainer = shap.TreeExplainer(final, panel, feature_perturbation="interventional")
            values = explainer.shap_values(explained, check_additivity=False)
        return np.ravel(explainer.expected_value), np.reshape(values, (*explained.shape, -1))

    count = PANELS if method == "tree" and len(donors) == DONORS < sample.rows else 1
    try:
        bases, panels = zip(*(against(donors[start::count]) for start in range(count)), strict=True)
    except Exception:  # noqa: BLE001  shap refuses a model with any kind of error, and sampling takes over.
        return None
    own = model.output(sample, data.iloc[len(background) :])
    return _verified(method, np.mean(bases, axis=0), np.array(panels, dtype=float), sample, own)


def donors_error(panels: np.ndarray, weights: np.ndarray) -> np.ndarray | float:
    """The standard error that the choice of donors leaves in each column's importance."""
    if len(panels) == 1:
        return 0.0
    centred = panels - np.average(panels, axis=1, weights=weights, keepdims=True)
    sizes = np.average(centred * np.sign(centred.mean(axis=0)), axis=1, weights=weights).mean(axis=2)
    return sizes.std(axis=0, ddof=1) / np.sqrt(len(panels))


def _method(final: Any) -> str | None:
    name = type(final).__name__
    if type(final).__module__.startswith("sklearn.linear_model") or name.startswith("LinearSV"):
        return "linear"
    return "tree" if name.startswith(_TREES) else None


def _verified(
    method: str, base: np.ndarray, panels: np.ndarray, sample: Sample, own: np.ndarray
) -> Exact | None:
    values = panels.mean(axis=0)
    if sample.task.has_classes:
        if sample.layout is None or values.shape[2] not in (1, len(sample.classes)):
            return None
        if values.shape[2] == 1:
            base, values = np.append(-base, base), np.concatenate([-values, values], axis=2)
        order = np.argsort(sample.layout.columns) if len(sample.layout.columns) > 1 else None
        if order is None:
            order = np.array([0, 1] if sample.layout.columns == [1] else [1, 0])
        if len(order) != values.shape[2]:
            return None
        base, values = base[order], values[:, :, order]
    scales = {own_scale(sample): own}
    if sample.task.has_positive and sample.probabilities:
        scales["log_odds"] = log_odds(own)
    for scale, output in scales.items():
        # shap reads trees in float32, so a value at a split can take the wrong branch. In a background row
        # that shifts the base a little; an explained row is left out.
        shifted = np.median(output - values.sum(axis=1), axis=0)
        spread = float(np.std(output[np.isfinite(output)]))
        sums = shifted + values.sum(axis=1)
        matches = np.isclose(sums, output, rtol=TOLERANCE / 2, atol=TOLERANCE * spread / 10).all(axis=1)
        if matches.mean() >= 0.9 and abs(shifted - base).max() <= spread / 20:
            near = matches
            if scale == "log_odds":
                near = near | (abs(1 / (1 + np.exp(-sums[:, 1])) - own[:, 1]) <= TOLERANCE / 10)
            return Exact(method, scale, [Attribution(shifted, row) for row in values], matches, near, panels)
    return None
