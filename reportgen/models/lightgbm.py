"""LightGBM: a Booster, its text file, or a scikit-learn wrapper."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.answers import Meaning
from reportgen.inputs.categories import Categories
from reportgen.inputs.labels import key, plain
from reportgen.models import estimators
from reportgen.models.adapter import Adapter, library, with_dtypes
from reportgen.models.scikit import Estimator

# `predict` applies the objective's link itself. Any other objective gives a quantity.
_MEANINGS: dict[str, Meaning] = {
    **dict.fromkeys(("binary", "multiclass", "multiclassova", "cross_entropy"), "probability"),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), "rank"),
    "custom": "margin",
}


def load(path: Path) -> Any:
    # Read here, since LightGBM's own reader ends the process on a file with Windows line ends.
    return library("lightgbm", f"The model {path}").Booster(model_str=path.read_text(encoding="utf-8"))


def adapt(model: Any) -> Adapter:
    final = estimators.answering(model)
    if not hasattr(final, "booster_"):
        return Booster(model, model) if hasattr(model, "model_to_string") else Estimator(model)
    return Booster(model, final.booster_) if final is model else Wrapped(model)


def _header(booster: Any) -> dict[str, str]:
    text = booster.model_to_string(num_iteration=1)
    return dict(re.findall(r"^(\w+)=(.*)$", text.partition("\nTree=")[0], re.MULTILINE))


def _objective(header: dict[str, str]) -> str:
    return header.get("objective", "custom").split()[0]


class Wrapped(Estimator):
    """At the end of a pipeline or a search."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.vouched = True
        meaning = _MEANINGS.get(_objective(_header(estimators.answering(model).booster_)))
        if meaning in ("margin", "rank") and not self.regression:
            # With an objective of the user's own, even a classifier's `predict` gives margins.
            self.score_with(None)
            self.meaning = meaning


class Booster(Adapter):
    numbered = vouched = True

    def __init__(self, model: Any, booster: Any) -> None:
        super().__init__(model)
        self.booster, self.header = booster, _header(booster)
        self.meaning = _MEANINGS.get(objective := _objective(self.header))
        self.columns = estimators.column_names(booster)
        self.title = "LightGBM" if model is booster else None
        self._known: dict[str, Categories] | None = None
        if estimators.is_a(model, "LGBMClassifier"):
            self.regression, self.classes = False, [plain(label) for label in model.classes_]
            self.decides = self.meaning == "probability"
        elif estimators.is_regressor(model) or (self.meaning is None and objective != "regression"):
            self.regression = True

    @property
    def width(self) -> int:
        return int(self.booster.num_feature())

    def output(self, rows: Any) -> np.ndarray:
        if isinstance(rows, pd.DataFrame) and self.booster.pandas_categorical:
            self._known = self._known or self.categories(rows.head(1000))
            rows = with_dtypes(rows, self._known)
        return self.booster.predict(rows)

    def decide(self, rows: Any, output: np.ndarray | None) -> np.ndarray:
        output = self.output(rows) if output is None else output
        return self.model.classes_[output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(int)]

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        """LightGBM lists the levels of each Categorical in order, but says which columns those were only for
        the unordered ones. The others are found by their values."""
        spelled = {str(name).replace(" ", "_"): name for name in first_rows}
        names = [spelled.get(name, name) for name in self.columns] if self.columns else list(first_rows)
        parameters, pending = self.booster.params, list(self.booster.pandas_categorical or [])
        unordered = parameters.get("categorical_column") or parameters.get("categorical_feature") or []
        ranges, found = self.header["feature_infos"].split(), {}
        for place, (name, span) in enumerate(zip(names, ranges, strict=False)):
            if not pending or name not in first_rows:
                continue
            last_chance = len(pending) == sum(int(each) >= place for each in unordered) and place in unordered
            if last_chance or _holds(first_rows[name], pending[0], span):
                found[name] = Categories(pending.pop(0), categorical=True, ordered=place not in unordered)
        return found


def _holds(column: pd.Series, levels: list[Any], span: str) -> bool:
    """`span` is what training saw of the column: for a Categorical, codes from 0."""
    if column.dtype == "category":
        return True
    if span.startswith("["):
        low, high = map(float, span.strip("[]").split(":"))
        if low < 0 or high >= len(levels) or low % 1 or high % 1:
            return False
    seen = {key(plain(cell)) for cell in column.dropna().unique().tolist()} - {None}
    known = {key(plain(level)) for level in levels}
    return 2 * len(seen & known) >= len(seen)
