"""CatBoost: any of its model classes, or their binary or JSON files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.categories import MISSING_WORDS, Categories
from reportgen.inputs.labels import key, plain
from reportgen.inputs.predictions import ScoreKind
from reportgen.models import estimators
from reportgen.models.adapter import Adapter, library
from reportgen.models.scikit import Estimator

# CatBoost's losses, by what a model that was fitted with one gives.
_CLASSIFYING = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "Focal")
_RANKING = ("Pair", "Yeti", "Query", "Stochastic", "Lambda", "Group", "Cox")
_LOG_LINK = ("Poisson", "Tweedie")
# A category that no training set holds.
_UNSEEN = "\0unseen"


def load(path: Path) -> Any:
    with path.open("rb") as file:
        kind = "cbm" if file.read(3) == b"CBM" else "json"
    return library("catboost", f"The model {path}").CatBoost().load_model(str(path), kind)


def adapt(model: Any) -> Adapter:
    return CatBoost(model) if estimators.final_estimator(model) is model else Estimator(model)


def _loss(model: Any) -> str:
    """A sum of models keeps no parameters, and gives raw values as a regression does."""
    if not model.is_fitted():
        raise InputError("The CatBoost model is not fitted.")
    known = {"params", "output_options"} <= set(dict(model.get_metadata()))
    return str(model.get_all_params().get("loss_function", "") if known else "RMSE").partition(":")[0]


class CatBoost(Adapter):
    guaranteed = takes_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        loss = _loss(model)
        self.names, self.columns = list(model.feature_names_), estimators.column_names(model)
        self.text_columns = [self.names[place] for place in model.get_text_feature_indices()]
        self.prediction_type, self.gives_mean_and_variance = "RawFormulaVal", loss == "RMSEWithUncertainty"
        classes = [plain(label) for label in model.classes_]
        score_kind: ScoreKind | None = None
        if loss in _CLASSIFYING or estimators.is_a(model, "CatBoostClassifier"):
            score_kind, self.prediction_type = "probability", "Probability"
            self.classes, self.classes_are_codes, self.predicts_labels = (
                classes or None,
                not classes,
                bool(classes),
            )
            self.regression = False if classes else None
            given = dict(model.get_metadata()).get("binclass_probability_threshold")
            self.thresholds = [float(given)] if given else []
        elif loss.startswith(_RANKING):
            score_kind = "rank"
        elif loss.startswith("Python") and not estimators.is_regressor(model):
            score_kind = "margin"
        elif loss != "RMSE" or estimators.is_regressor(model):
            self.regression, self.prediction_type = (
                True,
                "Exponent" if loss in _LOG_LINK else self.prediction_type,
            )
        self.score_kind, self.classes_are_codes = score_kind, self.classes is None

    @property
    def width(self) -> int:
        return len(self.names)

    def _predict(self, rows: Any, prediction_type: str) -> np.ndarray:
        from catboost import CatBoost

        return np.asarray(CatBoost.predict(self.model, rows, prediction_type=prediction_type))

    def output(self, rows: Any) -> np.ndarray:
        output = self._predict(rows, self.prediction_type)
        if self.gives_mean_and_variance or (
            self.score_kind == "probability" and self.classes_are_codes and output.shape[1] == 2
        ):
            return output[:, 0] if self.gives_mean_and_variance else output[:, 1]
        return output

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> np.ndarray:
        output = self.output(rows) if output is None else output
        best = output[:, 1] > self.thresholds[0] if self.thresholds else output.argmax(axis=1)
        return np.asarray(self.model.classes_)[best.astype(int)]

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        names = self.columns or list(first_rows)
        if len(names) != self.width:
            return {}
        hashed = {
            names[place]: _HashedCategories([], model=self.model, place=place)
            for place in self.model.get_cat_feature_indices()
        }
        return hashed | {
            names[place]: _HashedCategories([]) for place in self.model.get_text_feature_indices()
        }


@dataclass
class _HashedCategories(Categories):
    """CatBoost keeps only hashes. A spelling was seen in training if it reaches other leaves than an unseen
    one does, and a cell stays as it is written unless only another spelling was."""

    model: Any = None
    place: int = 0

    def spell(self, cells: list[Any]) -> list[Any]:
        return [cell if isinstance(cell, str) else str(plain(cell)) for cell in cells]

    def spell_column(self, cells: list[Any]) -> list[Any]:
        texts = self.spell(cells)
        if self.model is None:
            return texts
        # A known value can share its leaves with an unseen one, so codes like 007 and 7 stay apart.
        codes = {text for text in texts if len(text) == 1 or not isinstance(key(text), str)}
        candidates = [
            [each for each in _spellings(text) if each not in codes or each == text.strip()] for text in texts
        ]
        seen = self._seen(list({spelling for each in candidates for spelling in each}))
        return [next((spelling for spelling in each if spelling in seen), each[0]) for each in candidates]

    def _seen(self, spellings: list[str]) -> set[str]:
        from catboost import Pool

        categories, texts = self.model.get_cat_feature_indices(), self.model.get_text_feature_indices()
        row = [
            _UNSEEN if place in (*categories, *texts) else 0.0
            for place in range(len(self.model.feature_names_))
        ]
        rows = [[*row[: self.place], spelling, *row[self.place + 1 :]] for spelling in (_UNSEEN, *spellings)]
        pool = Pool(rows, cat_features=categories, text_features=texts or None)
        unseen, *reached = self.model.calc_leaf_indexes(pool)
        return {
            spelling for spelling, leaves in zip(spellings, reached, strict=True) if (leaves != unseen).any()
        }


def _spellings(text: str) -> list[str]:
    """As written, and then as other programs read or write the same value. CatBoost hashes True as 1."""
    bare = text.strip()
    if not bare or bare in MISSING_WORDS:
        return [
            text,
            "nan",
            "",
            "None",
            "NA",
            "NaN",
            "N/A",
            "missing",
            "Missing",
            "unknown",
            "Unknown",
            "none",
            "?",
        ]
    number = key(bare)
    whole = (
        [str(int(number)), str(float(number))] if isinstance(number, int | float) and number % 1 == 0 else []
    )
    return [text, bare, *whole, bare.capitalize(), bare.lower(), bare.upper(), bare.title(), f" {bare}"]
