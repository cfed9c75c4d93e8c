"""Families of models: which one the user's belongs to, what to tune, and a quick reference for each."""

from typing import Any

from reportgen.inputs import identifiers
from reportgen.models import estimators

_BY_MODULE = {
    "trees": ("sklearn.tree", "sklearn.ensemble._forest", "sklearn.ensemble._gb", "sklearn.ensemble._hist",
              "sklearn.ensemble._weight_boosting", "lightgbm", "xgboost", "catboost"),
    "linear": ("sklearn.linear_model", "sklearn.discriminant_analysis", "sklearn.cross_decomposition"),
    "neighbours": ("sklearn.neighbors",),
    "kernels": ("sklearn.svm", "sklearn.kernel_ridge", "sklearn.gaussian_process"),
    "networks": ("sklearn.neural_network", "torch", "keras", "transformers", "skorch"),
    "bayes": ("sklearn.naive_bayes",),
}  # fmt: skip

# For each hyperparameter: whether a larger value is more flexible, and the values beyond which it usually
# underfits and overfits.
_CAPACITY: dict[str, tuple[bool, float, float]] = {
    "n_neighbors": (False, 30, 4),
    "max_depth": (True, 5, 9),
    "depth": (True, 4, 8),
    "max_leaf_nodes": (True, 15, 64),
    "num_leaves": (True, 8, 64),
    "gamma": (True, 1e-3, 0.5),
    "C": (True, 0.1, 1),
    "alpha": (False, 1, 1),
    "ccp_alpha": (False, 1e-3, -1),
    "learning_rate": (True, 0.01, 0.4),
    "n_estimators": (True, 20, 500),
    "iterations": (True, 20, 2000),
    "max_iter": (True, 30, float("inf")),
    "hidden_layer_sizes": (True, 8, 100),
    "min_samples_leaf": (False, 50, 5),
}
_NOT_CAPACITY = {"trees": ("alpha", "gamma"), "neighbours": ("gamma",)}


def family_of(model: Any) -> str | None:
    core = estimators.core(model)
    modules = [base.__module__ for base in type(core).__mro__]
    family = next(
        (name for name, starts in _BY_MODULE.items() if any(m.startswith(starts) for m in modules)), None
    )
    linear_kernel = type(core).__name__.startswith("LinearSV") or getattr(core, "kernel", None) == "linear"
    return "linear" if linear_kernel else family


def parameter_to_tune(model: Any, *, more_flexible: bool) -> dict[str, Any]:
    """The hyperparameter to move first, its value now and the way to move it; empty if none stands out."""
    parameters = estimators.parameters(model)
    for name, (flexible_up, underfits, overfits) in _CAPACITY.items():
        if name not in parameters or name in _NOT_CAPACITY.get(family_of(model) or "", ()):
            continue
        value = parameters[name]
        size = sum(value) if isinstance(value, tuple | list) else value
        if (
            name == "max_depth"
            and value in (None, -1)
            and not {"max_iter", "num_leaves", "booster"} & set(parameters)
        ):
            size = float("inf")
        if not isinstance(size, int | float) or size < 0 or not identifiers.is_public_parameter(name, value):
            continue
        limit, raise_it = underfits if more_flexible else overfits, flexible_up == more_flexible
        if size <= limit if raise_it else size >= limit:
            return {"parameter": name, "current": str(value), "direction": "raise" if raise_it else "lower"}
    return {}


def references(
    classes: int, rows: int, own: str | None, has_text: bool, seed: int
) -> dict[str, tuple[str, Any]]:
    """Name to family and unfitted estimator. `classes` is 0 for a regression."""
    from sklearn import ensemble, linear_model

    def either(classifier: Any, regressor: Any, **parameters: Any) -> Any:
        return (classifier if classes else regressor)(**parameters)

    def logistic(shrinkage: float, steps: int = 60) -> Any:
        estimator = linear_model.LogisticRegression(max_iter=steps, tol=1e-3)
        # scikit-learn 1.10 replaces C with its inverse, alpha.
        return estimator.set_params(
            **{"alpha": shrinkage} if hasattr(estimator, "alpha") else {"C": 1 / shrinkage}
        )

    chosen: dict[str, tuple[str, Any]] = {}
    if classes:
        chosen["linear"] = "linear", logistic(0.05 if has_text else 1)
        if rows <= 2500 and not has_text:
            chosen["shrunk_linear"] = "linear", logistic(30)
    elif has_text:
        chosen["linear"] = "linear", linear_model.Ridge()
    else:
        chosen["linear"] = "linear", linear_model.RidgeCV(alphas=(0.1, 10, 100, 1000))
    small = rows <= 2500
    if classes <= 2 and not has_text:
        chosen["boosting"] = (
            "trees",
            either(
                ensemble.HistGradientBoostingClassifier,
                ensemble.HistGradientBoostingRegressor,
                max_iter=40 if classes else 60,
                learning_rate=0.15,
                max_leaf_nodes=(6 if small else 16) * (1 if classes else 2),
                min_samples_leaf=int(min(20, max(2, rows // 30))),
                l2_regularization=1.0,
                max_bins=127,
                early_stopping=False,
                random_state=seed,
            ),
        )
    if small or "boosting" not in chosen:
        chosen["forest"] = (
            "trees",
            either(
                ensemble.ExtraTreesClassifier,
                ensemble.ExtraTreesRegressor,
                n_estimators=40,
                min_samples_leaf=2,
                max_features="sqrt" if classes else 0.33,
                random_state=seed,
            ),
        )
    if own == "neighbours":
        from sklearn import neighbors

        count = int(min(rows // 4 + 1, {0: 10, 2: 1.5 * rows**0.5}.get(classes, 5)))
        chosen[own] = (
            own,
            either(
                neighbors.KNeighborsClassifier,
                neighbors.KNeighborsRegressor,
                n_neighbors=count,
                weights="distance",
            ),
        )
    elif own == "kernels":
        from sklearn import kernel_approximation, pipeline

        features = kernel_approximation.Nystroem(n_components=min(rows // 2, 400), random_state=seed)
        head = logistic(0.05, steps=100) if classes else linear_model.Ridge(0.1)
        chosen[own] = own, pipeline.make_pipeline(features, head)
    elif own == "networks":
        from sklearn import neural_network

        chosen[own] = (
            own,
            either(
                neural_network.MLPClassifier,
                neural_network.MLPRegressor,
                hidden_layer_sizes=(64,),
                learning_rate_init=0.01,
                alpha=0.01,
                max_iter=30,
                random_state=seed,
            ),
        )
    return chosen
