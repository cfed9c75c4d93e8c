"""XGBoost: a Booster, its JSON or UBJSON file, or a scikit-learn wrapper."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.categories import Categories
from reportgen.inputs.predictions import ScoreKind
from reportgen.models import estimators
from reportgen.models.adapter import Adapter, library, with_dtypes
from reportgen.models.scikit import Estimator

# Any other objective gives a quantity.
_SCORE_KINDS: dict[str, ScoreKind] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic", "multi:softprob"), "probability"),
    **dict.fromkeys(("binary:logitraw", "multi:softmax"), "logit"),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map", "survival:cox"), "rank"),
    "binary:hinge": "margin",
}


def load(path: Path) -> Any:
    return library("xgboost", f"The model {path}").Booster(model_file=bytearray(path.read_bytes()))


def adapt(model: Any) -> Adapter:
    return Wrapper(model) if hasattr(estimators.final_estimator(model), "get_booster") else Booster(model)


def _learner(booster: Any) -> dict[str, Any]:
    return json.loads(booster.save_config())["learner"]


class Booster(Adapter):
    title = "XGBoost"
    classes_are_codes = guaranteed = takes_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        learner = _learner(model)
        objective = learner["objective"]["name"]
        self.score_kind, self.columns = _SCORE_KINDS.get(objective), model.feature_names
        self.linear = learner["gradient_booster"]["name"] == "gblinear"
        best = model.attr("best_iteration")
        self.rounds = (0, 0 if best is None or self.linear else int(best) + 1)
        if objective != "reg:squarederror":
            self.regression = True if self.score_kind is None else None
        elif not self.linear and self._had_own_objective(learner):
            self.score_kind = "margin"

    def _had_own_objective(self, learner: dict[str, Any]) -> bool:
        """A custom objective is saved under the name of squared error. Real squared error estimates its base
        score, and its Hessians are 1, so that every cover is a whole number."""
        start = float(learner["learner_model_param"]["base_score"].strip("[]").split(",")[0])
        covers = self.model.get_score(importance_type="total_cover")
        return start in (0, 0.5) and any(np.any(np.mod(cover, 1)) for cover in covers.values())

    @property
    def width(self) -> int:
        return int(self.model.num_features())

    def output(self, rows: Any) -> np.ndarray:
        import xgboost

        rows = _typed(rows, self._known)
        gives_margin = self.score_kind in ("logit", "margin")
        if self.linear:
            return self.model.predict(
                xgboost.DMatrix(rows), output_margin=gives_margin, validate_features=False
            )
        return self.model.inplace_predict(
            rows,
            iteration_range=self.rounds,
            predict_type="margin" if gives_margin else "value",
            validate_features=False,
        )

    @cached_property
    def _known(self) -> dict[str, Categories]:
        return _categories(self.model)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        return self._known


class Wrapper(Estimator):
    classes_are_codes = takes_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        final = estimators.final_estimator(model)
        self.booster, self.guaranteed = final.get_booster(), True
        self.known = _categories(self.booster) if final is model else {}
        objective = _learner(self.booster)["objective"]["name"]
        # For this objective the wrapper takes the margin for a probability, and so cuts it at 0.5.
        self.gives_margin = objective == "binary:logitraw" and not self.regression
        if self.gives_margin:
            self.score_kind, self.predicts_labels = "logit", False
        elif objective == "binary:hinge" and not self.regression:
            self.score_with(None)
        elif _SCORE_KINDS.get(objective) == "rank" and not self.regression:
            self.score_kind = "rank"

    def output(self, rows: Any) -> np.ndarray:
        output = super().output(_typed(rows, self.known))
        return output[:, 1] if self.gives_margin else output

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> Any:
        return super().predict_labels(_typed(rows, self.known), output)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        return (
            self.known
            if estimators.final_estimator(self.model) is self.model
            else super().categories(first_rows)
        )


def _categories(booster: Any) -> dict[str, Categories]:
    kinds = zip(booster.feature_names or (), booster.feature_types or (), strict=False)
    names = [name for name, kind in kinds if kind == "c"]
    stored = {}
    if (
        names
        and hasattr(booster, "get_categories")
        and not (kept := booster.get_categories(export_to_arrow=True)).empty()
    ):
        stored = dict(kept.to_arrow())
    return {name: _levels(stored.get(name)) for name in names}


@dataclass
class _TruncatedCategories(Categories):
    """Releases before 3.4 cut accented names at the wrong bytes, and keep only the start of all of them
    joined."""

    start: bytes = b""
    count: int = 0


def _levels(known: Any) -> Categories:
    import xgboost

    old = tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4)
    joined = known.buffers()[-1].to_pybytes() if known is not None and "string" in str(known.type) else b""
    if old and not joined.isascii():
        return _TruncatedCategories([], categorical=True, start=joined, count=len(known))
    return Categories([] if known is None else known.to_pylist(), categorical=True)


def _typed(rows: Any, known: dict[str, Categories]) -> Any:
    if not isinstance(rows, pd.DataFrame):
        return rows
    rows = with_dtypes(rows, known)
    for name, each in known.items():
        if isinstance(each, _TruncatedCategories) and name in rows:
            levels = list(map(str, rows[name].cat.categories))
            if len(levels) != each.count or not "".join(levels).encode().startswith(each.start):
                raise InputError(
                    f"This XGBoost cannot match accented categories by name, and those of {name!r} differ "
                    "from training's. Pass the column as a Categorical with training's categories, or fit "
                    "with XGBoost 3.4 or later."
                )
    return rows
