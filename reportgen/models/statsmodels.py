"""statsmodels: the results of a fit, from arrays, a frame or a formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.categories import Categories
from reportgen.inputs.labels import plain
from reportgen.models import estimators
from reportgen.models.adapter import Adapter

# What statsmodels and its users call a column of ones.
_CONSTANTS = ("const", "Intercept", "intercept")


class Results(Adapter):
    guaranteed = takes_pandas = True

    def __init__(self, results: Any) -> None:
        super().__init__(results)
        if not hasattr(results, "params"):
            raise InputError("Pass the results of a statsmodels model, which its fit() returns.")
        fitted = results.model
        if estimators.is_a(fitted, "TimeSeriesModel"):
            raise InputError(
                "A time-series model predicts dates, not rows. Pass its forecasts to evaluate_predictions."
            )
        if any(np.any(getattr(fitted, name, None)) for name in ("exposure", "offset")):
            raise InputError(
                "The model was fitted with an exposure or an offset, which each test row needs too. Pass a "
                "function that gives it, such as lambda X: results.predict(X[columns], exposure=X['years'])."
            )
        self.formula, self.frame = getattr(fitted, "formula", None), getattr(fitted.data, "frame", None)
        self.title = f"statsmodels {type(fitted).__name__}"
        # Its own list also names parameters that are no column, such as a negative binomial's alpha.
        names = [name for name in fitted.data.xnames if not str(name).startswith("inflate_")]
        given = fitted.data.orig_exog
        self.design = list(
            getattr(given, "columns", names if given is None else names[: np.shape(fitted.exog)[1]])
        )
        place = getattr(fitted.data, "const_idx", None)
        self.constant = self.design[place] if place is not None and self.design[place] in _CONSTANTS else None
        if self.formula is None and hasattr(given, "columns"):
            self.columns = [str(name) for name in self.design if name != self.constant]
        elif isinstance(self.formula, str) and self.frame is not None:
            right = self.formula.partition("~")[2]
            self.columns = [
                str(name)
                for name in self.frame
                if re.search(rf"(?<![\w.]){re.escape(str(name))}(?![\w(])", right)
            ]
        self._read_the_target()

    def _read_the_target(self) -> None:
        fitted = self.model.model
        binomial = estimators.is_a(getattr(fitted, "family", None), "Binomial")
        if estimators.is_a(fitted, "OrderedModel"):
            self.classes = [plain(label) for label in fitted.labels]
        elif estimators.is_a(fitted, "MultinomialModel"):
            self.classes = [_level(name) for name in fitted._ynames_map.values()]
        elif (
            binomial
            and np.ndim(fitted.endog_names)
            and all(name.endswith("]") for name in fitted.endog_names)
        ):
            # A formula makes two columns of a target of words, and the model predicts the first.
            self.classes = [_level(name) for name in fitted.endog_names][::-1]
        elif binomial or estimators.is_a(fitted, "BinaryModel"):
            self.classes_are_codes = True
        else:
            self.regression = True
            return
        self.score_kind, self.regression = "probability", False if self.classes else None

    @property
    def width(self) -> None:
        """An array may come with its column of ones or without."""
        return None

    def output(self, rows: Any) -> np.ndarray:
        if self.formula is None:
            rows = np.asarray(rows, dtype=float).reshape(len(rows), -1)
            if self.constant and rows.shape[1] == len(self.design) - 1:
                rows = np.insert(rows, self.design.index(self.constant), 1.0, axis=1)
        return np.asarray(self.model.predict(rows))

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        seen = {
            name: self.frame[name]
            for name in self.columns or ()
            if self.frame is not None and name in self.frame
        }
        return {
            name: Categories(column.dropna().unique().tolist())
            for name, column in seen.items()
            if column.dtype.kind not in "fiuM"
        }

    def fitted_state(self) -> Any:
        return np.asarray(self.model.params)


def _level(name: Any) -> Any:
    """The "Yes" of "y[Yes]"."""
    return found[1] if (found := re.fullmatch(r".*?\[(.*)\]", str(name))) else plain(name)


adapt = Results
