"""Changes to training: class weights, and the model's own knobs for capacity, convergence and restraint."""

from collections.abc import Callable, Iterator
from math import inf
from typing import Any

import numpy as np

from reportgen.models import estimators
from reportgen.repairs.anatomy import Anatomy, setting
from reportgen.repairs.case import IMBALANCED, Case
from reportgen.repairs.changes.decision import weights_in
from reportgen.repairs.recipe import Change, Size, arguments, significant

Rule = Callable[[float], Any]
"""From a knob's size to its new value, or to KEEP."""
Preset = dict[str, Rule]
"""By the knob's names in the various libraries, with spaces between them."""
KEEP = object()


def outside(least: float, most: float, to: Any) -> Rule:
    return lambda size: KEEP if least <= size <= most else to


def under(least: float, to: Any = KEEP) -> Rule:
    return outside(least, inf, least if to is KEEP else to)


def over(most: float, to: Any = KEEP) -> Rule:
    return outside(-inf, most, most if to is KEEP else to)


_ROUNDS = "n_estimators max_iter iterations"
_LEAF = "min_samples_leaf min_child_samples min_data_in_leaf"
_DEPTH, _LEAVES = "max_depth depth", "max_leaf_nodes num_leaves"
_UNPRUNED: Preset = {
    "min_samples_split": over(20, 2),
    "ccp_alpha min_impurity_decrease min_weight_fraction_leaf": over(0, 0.0),
}
_TREE = _UNPRUNED | {"max_leaf_nodes": under(inf, None), _LEAF: over(20, 5)}
_FOREST: Preset = {"n_estimators": under(30, 100)}
_BOOSTING = _UNPRUNED | {
    _ROUNDS: under(100),
    "learning_rate": outside(0.05, 0.5, 0.1),
    _DEPTH: under(3, 6),
    _LEAVES: under(8, 31),
    _LEAF: over(50, 20),
    "min_child_weight reg_lambda l2_regularization l2_leaf_reg": over(20, 1),
    "reg_alpha gamma min_split_gain": over(1, 0),
    "subsample colsample_bytree": under(0.3, 1.0),
}
_KERNEL: Preset = {"gamma": lambda _: "scale", "max_iter": under(inf, -1), "epsilon": over(0.1)}
_NETWORK: Preset = {
    "hidden_layer_sizes": under(32, (100,)),
    "max_iter": under(200),
    "learning_rate_init": outside(3e-4, 0.02, 0.001),
    "alpha": over(0.1, 0.0001),
}
# For each kind of model, the presets that free it and those that restrain it, the mildest first.
_PRESETS: dict[str, tuple[list[Preset], list[Preset]]] = {
    "tree": (
        [_TREE | {_DEPTH: under(8)}, _TREE | {_DEPTH: under(inf, None), _LEAF: outside(5, 5, 5)}],
        [{_LEAF: under(size)} for size in (5, 20, 50)],
    ),
    "forest": (
        [
            _TREE | _FOREST | {_DEPTH: under(10)},
            _TREE | _FOREST | {_DEPTH: under(inf, None), _LEAF: over(5, 1), "max_samples": under(inf, None)},
        ],
        [_FOREST, *(_FOREST | {_LEAF: under(size)} for size in (5, 20))],
    ),
    "boosting": (
        [_BOOSTING, _BOOSTING | {_ROUNDS: under(300), _DEPTH: under(6), _LEAVES: under(31)}],
        [
            {
                "learning_rate": over(0.15, 0.1),
                _LEAVES: over(31),
                _DEPTH: over(depth),
                _LEAF: under(20),
                _ROUNDS: outside(50, 300, 100),
            }
            for depth in (6, 3)
        ],
    ),
    "neighbours": (
        [{"n_neighbors": over(count)} for count in (50, 15, 5)],
        [{"n_neighbors": under(count)} for count in (5, 15, 50)],
    ),
    "kernels": (
        [_KERNEL | {"C": under(size)} for size in (1, 10)],
        [_KERNEL | {"C": over(size)} for size in (1, 0.1)],
    ),
    "networks": (
        [_NETWORK, _NETWORK | {"learning_rate_init": outside(0.01, 0.02, 0.01)}],
        [{"early_stopping": under(1, True)}, {"alpha": under(1)}],
    ),
    "bayes": ([{"alpha": over(0.1)}], [{"alpha": under(1)}]),
}
# What a knob amounts to where its library leaves it unset.
_UNSET: dict[str, dict[str, float]] = {
    "xgboost": {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.3, "min_child_weight": 1},
    "catboost": {"depth": 6},
}
_UNLIMITED = ("max_depth", "max_leaf_nodes")


def _change(sets: str, cause: str, at: str, values: dict[str, Any]) -> Change:
    shown = arguments({path.rpartition("__")[2]: value for path, value in values.items()})
    return Change("settings", cause, Size.TRAINING, {"settings": shown}, [setting(at, values)], sets=sets)


def class_weights(case: Case) -> Iterator[Change]:
    core, settings, truth = case.anatomy.core, case.anatomy.settings, case.training.truth
    if not case.sample.task.has_classes:
        return
    libraries, counts = estimators.libraries(core.part), np.bincount(truth)
    values = weights_in(settings)
    if not values and case.goals.is_about_decisions and counts.max() > IMBALANCED * counts[counts > 0].min():
        if "class_weight" in settings:
            values = {"class_weight": "balanced"}
        elif "catboost" in libraries:
            values = {"auto_class_weights": "Balanced"}
        elif "xgboost" in libraries and len(counts) == 2:
            values = {
                "scale_pos_weight": significant(
                    (case.training.target == 0).sum() / (case.training.target == 1).sum(), 3
                )
            }
    if values:
        yield _change("class_weights", "class_imbalance", core.at, values)


def lossy_steps(case: Case) -> Iterator[Change]:
    """Steps that keep too little of the columns, or make too much of them."""
    anatomy = case.anatomy
    freed: dict[str, Any] = {}
    for path, step in anatomy.steps("CountVectorizer").items():
        freed |= {f"{path}__max_features": None} if (step.max_features or inf) < 5000 else {}
        freed |= {f"{path}__min_df": 1} if not 1 <= step.min_df <= 5 else {}
    freed |= {f"{path}__k": "all" for path, step in anatomy.steps("SelectKBest").items() if step.k != "all"}
    freed |= {
        f"{path}__n_components": None for path, step in anatomy.steps("PCA").items() if step.n_components
    }
    if freed:
        yield _change("steps", "underfitting", "repaired", freed)
    powers = {
        path: step.degree
        for path, step in anatomy.steps("PolynomialFeatures").items()
        if isinstance(step.degree, int)
    }
    for degree in range(min(2, max(powers.values(), default=0) - 1), 0, -1) if case.may_overfit else ():
        yield _change("steps", "overfitting", "repaired", {f"{path}__degree": degree for path in powers})


def hyperparameters(case: Case) -> Iterator[Change]:
    anatomy, kind = case.anatomy, _kind(case.anatomy)
    freeing, restraining = (
        _of_a_linear_model(anatomy) if kind == "linear" else _PRESETS.get(kind or "", ([], []))
    )
    # More than the usual size costs a long fit, so it needs a sign that it could be enough.
    if kind in ("forest", "boosting", "networks") and not (case.is_outdone or case.goals.is_near):
        freeing = freeing[:1]
    # Any linear model of words fits its training texts, and may still gain from a weaker penalty.
    freeing = [] if case.references.memorises and kind not in ("linear", "bayes") else freeing
    sides = [("underfitting", freeing), ("overfitting", restraining if case.may_overfit else [])]
    seen: list[dict[str, Any]] = [{}]
    for cause, presets in reversed(sides) if case.references.memorises else sides:
        for preset in presets:
            if (values := _applied(preset, anatomy, case.training.rows)) not in seen:
                seen.append(values)
                yield _change("core", cause, anatomy.core.at, values)


def _kind(anatomy: Anatomy) -> str | None:
    part = anatomy.core.part
    if anatomy.family != "trees":
        return anatomy.family
    if estimators.is_a(part, "BaseDecisionTree"):
        return "tree"
    return "forest" if estimators.is_a(part, "BaseForest", "BaseWeightBoosting") else "boosting"


def _of_a_linear_model(anatomy: Anatomy) -> tuple[list[Preset], list[Preset]]:
    """Its penalty moves to the library's default, and then beyond."""
    part, settings = anatomy.core.part, anatomy.settings
    steps = getattr(part, "n_iter_", None)
    stopped = steps is not None and np.max(steps) >= (settings.get("max_iter") or inf)
    converged: Preset = {"max_iter": under(1000)} if stopped else {}
    name = next((name for name in ("C", "alpha") if isinstance(settings.get(name), int | float)), None)
    if name is None:
        return [converged], []
    usual = 0.0001 if estimators.is_a(part, "BaseSGD") else 1.0

    def penalty(rule: Callable[[float], Rule], factor: float) -> Preset:
        size = significant(usual * factor if name == "alpha" else usual / factor, 1)
        inverse = {under: over, over: under}[rule]  # type: ignore[index]
        return converged | {name: (rule if name == "alpha" else inverse)(size)}

    sparse = estimators.is_a(part, "ElasticNet")
    freeing = [penalty(over, factor) for factor in (1, 1 / 30, *[1 / 1000] * sparse)]
    return freeing, [
        penalty(under, factor) for factor in (1, 10, 100, *[1000] * estimators.is_a(part, "Ridge"))
    ]


def _applied(preset: Preset, anatomy: Anatomy, rows: int) -> dict[str, Any]:
    settings = dict(anatomy.settings)
    for library in _UNSET.keys() & set(estimators.libraries(anatomy.core.part)):
        is_set = {
            name
            for names in preset
            for name in names.split()
            if any(settings.get(other) is not None for other in names.split())
        }
        settings |= {name: size for name, size in _UNSET[library].items() if name not in is_set}
    values = {}
    for names, rule in preset.items():
        for name in (name for name in names.split() if name in settings):
            size = _size(name, settings[name], rows)
            if size is not None and (new := rule(size)) is not KEEP and new != settings[name]:
                values[name] = new
    return values


def _size(name: str, value: Any, rows: int) -> float | None:
    if (name in _UNLIMITED and value is None) or (name in (*_UNLIMITED, "max_iter") and value == -1):
        return inf
    if name == "gamma" and value == "auto":
        return 1.0
    if isinstance(value, tuple | list):
        return sum(value)
    if name.startswith("min_samples") and isinstance(value, float):
        return value * rows
    return float(value) if isinstance(value, int | float | np.number) else None
