"""LightGBM: a Booster, its text file, or a scikit-learn wrapper."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.categories import Categories
from reportgen.inputs.labels import key, plain
from reportgen.inputs.predictions import ScoreKind
from reportgen.models import estimators
from reportgen.models.adapter import Adapter, library, with_dtypes
from reportgen.models.scikit import Estimator

# `predict` applies the objective's link itself. Any other objective gives a quantity.
_SCORE_KINDS: dict[str, ScoreKind] = {
    **dict.fromkeys(("binary", "multiclass", "multiclassova", "cross_entropy"), "probability"),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), "rank"),
    "custom": "margin",
}


def load(path: Path) -> Any:
    # Read here, since LightGBM's own reader ends the process on a file with Windows line ends.
    return library("lightgbm", f"The model {path}").Booster(model_str=path.read_text(encoding="utf-8"))


def adapt(model: Any) -> Adapter:
    final = estimators.final_estimator(model)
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
        self.guaranteed = True
        score_kind = _SCORE_KINDS.get(_objective(_header(estimators.final_estimator(model).booster_)))
        if score_kind in ("margin", "rank") and not self.regression:
            # With an objective of the user's own, even a classifier's `predict` gives margins.
            self.score_with(None)
            self.score_kind = score_kind


class Booster(Adapter):
    classes_are_codes = guaranteed = takes_pandas = True

    def __init__(self, model: Any, booster: Any) -> None:
        super().__init__(model)
        self.booster, self.header = booster, _header(booster)
        self.score_kind = _SCORE_KINDS.get(objective := _objective(self.header))
        self.columns = estimators.column_names(booster)
        self.title = "LightGBM" if model is booster else None
        self._known: dict[str, Categories] | None = None
        if estimators.is_a(model, "LGBMClassifier"):
            self.regression, self.classes = False, [plain(label) for label in model.classes_]
            self.predicts_labels = self.score_kind == "probability"
        elif estimators.is_regressor(model) or (self.score_kind is None and objective != "regression"):
            self.regression = True

    @property
    def width(self) -> int:
        return int(self.booster.num_feature())

    def output(self, rows: Any) -> np.ndarray:
        if isinstance(rows, pd.DataFrame):
            categoricals = [dtype for dtype in rows.dtypes if dtype == "category"]
            typed = len(categoricals) == len(self.booster.pandas_categorical or ())
            self._known = self._known or ({} if typed else self.categories(rows.head(1000)))
            rows = with_dtypes(rows, self._known)
        return self.booster.predict(rows)

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> np.ndarray:
        output = self.output(rows) if output is None else output
        return self.model.classes_[output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(int)]

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        """LightGBM lists the levels of each Categorical in order, but says which columns those were only for
        the unordered ones. The others are found by their values."""
        spelled = {str(name).replace(" ", "_"): name for name in first_rows}
        names = [spelled.get(name, name) for name in self.columns] if self.columns else list(first_rows)
        parameters, lists = self.booster.params, self.booster.pandas_categorical or []
        unordered = parameters.get("categorical_column") or parameters.get("categorical_feature") or []
        # For each number of lists, the best way found so far to give the first ones a column each, in order.
        best: list[tuple[float, dict[str, Categories]]] = [(0, {})] + [(-np.inf, {})] * len(lists)
        for place, (name, span) in enumerate(zip(names, self.header["feature_infos"].split(), strict=False)):
            if not lists or name not in first_rows:
                continue
            seen = {key(plain(cell)) for cell in first_rows[name].dropna().unique().tolist()} - {None}
            declared = np.count_nonzero([place in unordered, first_rows[name].dtype == "category"])
            for k in reversed(range(len(lists))):
                if (total := best[k][0] + declared + _similarity(seen, lists[k], span)) > best[k + 1][0]:
                    best[k + 1] = (
                        total,
                        best[k][1] | {name: Categories(lists[k], True, ordered=place not in unordered)},
                    )
        return best[-1][1]


def _similarity(seen: set[Any], levels: list[Any], span: str) -> float:
    """How much a column looks like the Categorical of these levels. `span` is what training saw of it, which
    for a Categorical is codes from 0."""
    if span.startswith("["):
        low, high = map(float, span.strip("[]").split(":"))
        if low < 0 or high >= len(levels) or low % 1 or high % 1:
            return -np.inf
    known = {key(plain(level)) for level in levels}
    jaccard = len(seen & known) / max(len(seen | known), 1)
    return 2 * jaccard + (0.5 if span == f"[0:{len(levels) - 1}]" else 0)
