"""What reportgen needs to know of a model, and the adapter for one of no known library."""

import re
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.categories import Categories, as_categorical
from reportgen.inputs.labels import plain, words
from reportgen.inputs.predictions import OutputMetadata
from reportgen.models import estimators

_PIP_NAMES = {
    **dict.fromkeys(("torch", "transformers"), '"reportgen[deep]"'),
    **{name: f'"reportgen[{name}]"' for name in ("mlflow", "skops")},
    **dict.fromkeys(("onnx", "onnxruntime"), '"reportgen[onnx]"'),
    **{name: name for name in ("lightgbm", "xgboost", "catboost", "statsmodels", "keras", "tensorflow")},
}
_PREDICTION_NAME = re.compile(r"(y )?pred(ict(ion|ed)?|icci[oó]n)?( label| class)?|label|class|clase|yhat")


def not_installed(module: str | None, needed_by: str) -> InputError:
    package = _PIP_NAMES.get(str(module))
    advice = (
        f"pip install {package}" if package else "install the libraries and versions that it was saved with"
    )
    if module == "tensorflow":
        advice += ", or name an installed backend of Keras in KERAS_BACKEND"
    return InputError(f"{needed_by} needs the module {module!r}, which is not installed: {advice}.")


def library(name: str, needed_by: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise not_installed(error.name, needed_by) from error


class Adapter(OutputMetadata):
    from_model = True
    title: str | None = None
    """What to call it, where the name of its class would say little."""
    columns: list[str] | None = None
    """Those that it was fitted on, where it kept their names."""
    reads_raw_text = False
    text_columns: Sequence[str] = ()
    takes_pandas = False
    """Whether a polars or Arrow table must reach it as a pandas one."""
    takes_array = False
    """Whether a frame must reach it without its names."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def width(self) -> int | None:
        """The number of columns that it takes."""
        return len(self.columns) if self.columns else None

    def reads_images(self, X: Any) -> bool:
        return False

    def output(self, rows: Any) -> Any:
        """The scores where the model has any, and else its predictions."""
        raise NotImplementedError

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> Any:
        """Only where `predicts_labels`. `output` is that of the same rows, where it is at hand."""
        raise NotImplementedError

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        """By column. `first_rows` may still be text."""
        return {}

    def fitted_state(self) -> Any:
        """What its fingerprint is taken of."""
        return self.model


class GenericAdapter(Adapter):
    """A function, or an object with methods named as scikit-learn names them."""

    prediction_column: Any = None
    """The column with the predictions, where `predict` gives a table."""

    def __init__(self, model: Any) -> None:
        if not (hasattr(model, "predict") or hasattr(model, "predict_proba") or callable(model)):
            raise InputError(
                f"model must have a predict method or be a function, and is a {type(model).__name__}. "
                "For saved predictions, use evaluate_predictions."
            )
        super().__init__(model)
        self.columns, self.reads_raw_text = estimators.column_names(model), estimators.reads_raw_text(model)
        self.thresholds = estimators.thresholds(model)
        if getattr(model, "classes_", None) is not None and len(model.classes_):
            self.regression, self.classes = False, [plain(label) for label in model.classes_]
        elif estimators.is_regressor(model):
            self.regression = True
        methods = () if self.regression else ("predict_proba", "decision_function")
        self.score_with(next((name for name in methods if hasattr(model, name)), None))

    def score_with(self, method: str | None) -> None:
        self.method = method or "predict"
        self.score_kind = None if method is None else "probability" if method == "predict_proba" else "margin"
        self.predicts_labels = method is not None and (hasattr(self.model, "predict") or callable(self.model))

    @property
    def width(self) -> int | None:
        return super().width or getattr(self.model, "n_features_in_", None)

    def output(self, rows: Any) -> Any:
        returned = self.call(self.method, rows)
        if self.method != "predict" or not isinstance(returned, pd.DataFrame) or returned.shape[1] < 2:
            return returned
        # A table with the prediction in one column, and scores or bounds in the others.
        self.prediction_column = next(
            (name for name in returned if _PREDICTION_NAME.fullmatch(" ".join(words(str(name))))), None
        )
        if self.prediction_column is None:
            return returned
        predicted, scores = (
            returned[self.prediction_column],
            returned.drop(columns=self.prediction_column).select_dtypes("floating"),
        )
        self.predicts_labels = not scores.empty and (predicted.dtype.kind != "f" or not (predicted % 1).any())
        self.regression = False if self.predicts_labels else self.regression
        return scores if self.predicts_labels else predicted

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> Any:
        returned = self.call("predict", rows)
        return returned if self.prediction_column is None else returned[self.prediction_column]

    def call(self, method: str, rows: Any) -> Any:
        return getattr(self.model, method, self.model)(rows)


def with_dtypes(rows: Any, categories: dict[str, Categories]) -> Any:
    """For a booster, which takes a category only as a Categorical, and flags with gaps only as numbers."""
    cast = {
        name: as_categorical(each.respelled(rows[name]), each.dtype)
        for name, each in categories.items()
        if each.dtype is not None and name in rows and rows[name].dtype != "category"
    }
    objects = [name for name, dtype in rows.dtypes.items() if dtype == np.dtype(object) and name not in cast]
    cast |= {
        name: rows[name].astype(float)
        for name in objects
        if pd.api.types.infer_dtype(rows[name]) == "boolean"
    }
    return rows.assign(**cast) if cast else rows
