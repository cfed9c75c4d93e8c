"""Another family of model. These two are also the references that the diagnosis reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.inputs.arrays import is_sparse
from reportgen.repairs.bench import Bench
from reportgen.repairs.recipe import Change, Size, call

# Boosting grows a tree for each class in each round, so with more classes than this a forest takes its place.
BOOSTED_CLASSES = 4
# With fewer training rows, trees get fewer leaves and a linear model chooses its own penalty.
FEW_ROWS = 2500


def references(bench: Bench) -> Iterator[Change]:
    """Each takes the place of the model's last step, behind its own preprocessing, which may leave columns
    out on purpose. Without a clone it reads the columns themselves."""
    anatomy, sample, seed = bench.anatomy, bench.sample, bench.options.seed % 2**31
    matrix = anatomy.core.numbers if anatomy else None
    texts = {sample.features.kinds[name] for name in bench.training.frame} == {"text"}
    has_text = texts or (is_sparse(matrix) and matrix.shape[1] > 1000)  # type: ignore[union-attr]
    complete = matrix is not None and not is_sparse(matrix) and not np.isnan(matrix).any()

    def change(name: str, family: str, *steps: str) -> Change:
        new = call("make_pipeline", *steps) if len(steps) > 1 else steps[0]
        line = anatomy.core.replacing(name, new) if anatomy else f"repaired = {new}"
        return Change(
            "family", "wrong_paradigm", Size.FAMILY, {"reference": name, "family": family}, [line], nesting=1
        )

    classes, few = len(sample.classes), bench.training.rows < FEW_ROWS
    scaler = ["StandardScaler()" if complete else "TableEncoder()"]
    if is_sparse(matrix):
        scaler = [] if has_text else ["MaxAbsScaler()"]
    if classes:
        # TF-IDF's values are small, and need a weak penalty.
        head = _logistic(0.1 if has_text and (matrix is None or matrix.max() <= 1) else 1)
    else:
        head = "Ridge()" if has_text or is_sparse(matrix) else call("RidgeCV", alphas=(0.1, 10, 100, 1000))
    yield change("linear", "linear", *scaler, head)
    if has_text:
        return
    encoder = [] if complete else [call("TableEncoder", for_trees=True)]
    if classes > BOOSTED_CLASSES:
        yield change(
            "forest", "trees", *encoder, call("ExtraTreesClassifier", n_estimators=60, random_state=seed)
        )
        return
    settings: dict[str, Any] = {
        "max_iter": 50,
        "learning_rate": 0.15,
        "max_leaf_nodes": (6 if few else 12) * (1 if classes else 2),
    }
    if bench.training.rows < 600:
        settings["min_samples_leaf"] = max(2, bench.training.rows // 40)
    booster = "HistGradientBoostingClassifier" if classes else "HistGradientBoostingRegressor"
    yield change(
        "boosting",
        "trees",
        *encoder,
        call(booster, **settings, l2_regularization=1, random_state=seed),
    )


def _logistic(shrinkage: float) -> str:
    from sklearn.linear_model import LogisticRegression

    # scikit-learn 1.10 replaces C with its inverse, alpha.
    penalty = {"alpha": shrinkage} if hasattr(LogisticRegression(), "alpha") else {"C": round(1 / shrinkage)}
    return call("LogisticRegression", **(penalty if shrinkage != 1 else {}), tol=0.001)
