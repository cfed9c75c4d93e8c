"""XGBoost: a Booster, its JSON or UBJSON file, or a scikit-learn wrapper."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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
    numbered = vouched = True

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
        elif not self.linear and self._had_own_objective():
            self.meaning = "margin"

    def _had_own_objective(self) -> bool:
        """One is saved under the name of squared error, whose second derivatives add up to whole rows."""
        covers = self.model.get_score(importance_type="total_cover")
        return any(np.any(np.mod(cover, 1)) for cover in covers.values())

    @property
    def width(self) -> int:
        return int(self.model.num_features())

    def output(self, rows: Any) -> np.ndarray:
        import xgboost

        rows = with_dtypes(rows, self._known) if isinstance(rows, pd.DataFrame) else rows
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
    numbered = True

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
        output = super().output(self._typed(rows))
        return output[:, 1] if self.raw else output

    def decide(self, rows: Any, output: np.ndarray | None) -> Any:
        return super().decide(self._typed(rows), output)

    def _typed(self, rows: Any) -> Any:
        return with_dtypes(rows, self.known) if isinstance(rows, pd.DataFrame) else rows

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
    return {name: Categories(_levels(stored.get(name)), categorical=True) for name in names}


def _levels(known: Any) -> list[Any]:
    """Empty where they cannot be trusted: releases before 3.4 cut accented names at the wrong bytes."""
    import xgboost

    if known is None:
        return []
    garbled = tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4) and "string" in str(known.type)
    return [] if garbled and not known.buffers()[-1].to_pybytes().isascii() else known.to_pylist()
