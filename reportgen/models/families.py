"""Which family of models the user's belongs to."""

from typing import Any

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


def family_of(model: Any) -> str | None:
    core = estimators.core(model)
    modules = [base.__module__ for base in type(core).__mro__]
    family = next(
        (name for name, starts in _BY_MODULE.items() if any(m.startswith(starts) for m in modules)), None
    )
    linear_kernel = type(core).__name__.startswith("LinearSV") or getattr(core, "kernel", None) == "linear"
    return "linear" if linear_kernel else family
