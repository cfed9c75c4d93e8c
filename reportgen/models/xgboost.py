"""XGBoost: a Booster, its JSON or UBJSON file, or a scikit-learn wrapper."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.answers import Meaning
from reportgen.inputs.categories import Categories
from reportgen.models import estimators
from reportgen.models.adapter import Adapter, library, with_dtypes
from reportgen.models.scikit import Estimator

# Any other objective gives a quantity.
_MEANINGS: dict[str, Meaning] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic", "multi:softprob"), "probability"),
    **dict.fromkeys(("binary:logitraw", "multi:softmax"), "logit"),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map", "survival:cox"), "rank"),
    "binary:hinge": "margin",
}


def load(path: Path) -> Any:
    return library("xgboost", f"The model {path}").Booster(model_file=bytearray(path.read_bytes()))


def adapt(model: Any) -> Adapter:
    return Wrapper(model) if hasattr(estimators.answering(model), "get_booster") else Booster(model)


def _learner(booster: Any) -> dict[str, Any]:
    return json.loads(booster.save_config())["learner"]


class Booster(Adapter):
    title = "XGBoost"
    numbered = vouched = takes_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        learner = _learner(model)
        objective = learner["objective"]["name"]
        self.meaning, self.columns = _MEANINGS.get(objective), model.feature_names
        self.linear = learner["gradient_booster"]["name"] == "gblinear"
        best = model.attr("best_iteration")
        self.rounds = (0, 0 if best is None or self.linear else int(best) + 1)
        if objective != "reg:squarederror":
            self.regression = True if self.meaning is None else None
        elif not self.linear and self._had_own_objective(learner):
            self.meaning = "margin"

    def _had_own_objective(self, learner: dict[str, Any]) -> bool:
        """One is saved under the name of squared error. But that estimates where to start from, and its
        second derivatives add up to whole rows."""
        start = float(learner["learner_model_param"]["base_score"].strip("[]").split(",")[0])
        covers = self.model.get_score(importance_type="total_cover")
        return start in (0, 0.5) and any(np.any(np.mod(cover, 1)) for cover in covers.values())

    @property
    def width(self) -> int:
        return int(self.model.num_features())

    def output(self, rows: Any) -> np.ndarray:
        import xgboost

        rows = _typed(rows, self._known)
        raw = self.meaning in ("logit", "margin")
        if self.linear:
            return self.model.predict(xgboost.DMatrix(rows), output_margin=raw, validate_features=False)
        return self.model.inplace_predict(
            rows, self.rounds, "margin" if raw else "value", validate_features=False
        )

    @cached_property
    def _known(self) -> dict[str, Categories]:
        return _categories(self.model)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        return self._known


class Wrapper(Estimator):
    numbered = takes_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        final = estimators.answering(model)
        self.booster, self.vouched = final.get_booster(), True
        self.known = _categories(self.booster) if final is model else {}
        objective = _learner(self.booster)["objective"]["name"]
        # For this objective the wrapper takes the margin for a probability, and so cuts it at 0.5.
        self.raw = objective == "binary:logitraw" and not self.regression
        if self.raw:
            self.meaning, self.decides = "logit", False
        elif objective == "binary:hinge" and not self.regression:
            self.score_with(None)
        elif _MEANINGS.get(objective) == "rank" and not self.regression:
            self.meaning = "rank"

    def output(self, rows: Any) -> np.ndarray:
        output = super().output(_typed(rows, self.known))
        return output[:, 1] if self.raw else output

    def decide(self, rows: Any, output: np.ndarray | None) -> Any:
        return super().decide(_typed(rows, self.known), output)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        return (
            self.known if estimators.answering(self.model) is self.model else super().categories(first_rows)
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
class _Garbled(Categories):
    """Releases before 3.4 cut accented names at the wrong bytes, and keep only the start of all of them
    joined."""

    start: bytes = b""
    count: int = 0


def _levels(known: Any) -> Categories:
    import xgboost

    old = tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4)
    joined = known.buffers()[-1].to_pybytes() if known is not None and "string" in str(known.type) else b""
    if old and not joined.isascii():
        return _Garbled([], categorical=True, start=joined, count=len(known))
    return Categories([] if known is None else known.to_pylist(), categorical=True)


def _typed(rows: Any, known: dict[str, Categories]) -> Any:
    if not isinstance(rows, pd.DataFrame):
        return rows
    rows = with_dtypes(rows, known)
    for name, each in known.items():
        if isinstance(each, _Garbled) and name in rows:
            levels = list(map(str, rows[name].cat.categories))
            if len(levels) != each.count or not "".join(levels).encode().startswith(each.start):
                raise InputError(
                    f"This XGBoost cannot match accented categories by name, and those of {name!r} differ "
                    f"from "
                    "training's. Pass the column as a Categorical with training's categories, or fit with "
                    "XGBoost 3.4 or later."
                )
    return rows
