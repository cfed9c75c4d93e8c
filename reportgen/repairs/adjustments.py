"""The arithmetic of the changes that need no refit. Trials and the repaired model both call it."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.columns import as_floats

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "exp": np.exp,
    "expm1": np.expm1,
    "exp10": lambda values: 10.0**values,
    "square": np.square,
    "log": np.log,
    "log1p": np.log1p,
}


def transformed(values: np.ndarray, how: Mapping[str, Any]) -> np.ndarray:
    """`how` may name a `function`, whose result is then multiplied by `times` and added to `plus`."""
    values = FUNCTIONS[how["function"]](values) if "function" in how else values
    return values * how.get("times", 1) + how.get("plus", 0)


def spelling(value: Any) -> str:
    """What is left of a category without its case, accents, spaces and separators."""
    letters = unicodedata.normalize("NFKD", str(value)).casefold()
    return re.sub(r"[\s_\u0300-\u036f]+|(?<=\w)-|\.0*\s*$", "", letters)


def edited(
    frame: pd.DataFrame,
    swap: Mapping[str, str] | None = None,
    replace: Mapping[str, Mapping[Any, Any]] | None = None,
    spell_as: Mapping[str, Sequence[Any]] | None = None,
    convert: Mapping[str, Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    given, frame = frame, frame.copy()
    for name, source in (swap or {}).items():
        frame[name] = given[source]
    changes = {name: dict(values) for name, values in (replace or {}).items()}
    for name, known in (spell_as or {}).items():
        seen = dict.fromkeys(pd.Series(list(known)).dropna())
        right = {spelling(value): value for value in seen}
        respelled = {
            value: right.get(spelling(value), value)
            for value in frame[name].dropna().unique()
            if value not in seen
        }
        changes[name] = respelled | changes.get(name, {})
    for name, values in changes.items():
        column = frame[name].astype(object).map(lambda value, values=values: values.get(value, value))
        frame[name] = column.astype("category") if frame[name].dtype == "category" else column.infer_objects()
    for name, how in (convert or {}).items():
        frame[name] = transformed(as_floats(frame[name], "number"), how)
    return frame


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Output:
    """A change to what a model answers. Each list has an entry for each class."""

    threshold: float | None = None
    thresholds: Sequence[float] | None = None
    prior: Sequence[float] | None = None
    calibration: Mapping[str, Any] | None = None
    target: Mapping[str, Any] | None = None

    def scores(self, scores: np.ndarray) -> np.ndarray:
        scores = self._with_prior(scores)
        if (how := self.calibration) is not None:
            return softmax(how["power"] * np.log(scores + how["floor"]) + np.asarray(how["offsets"]))
        return scores

    def _with_prior(self, scores: np.ndarray) -> np.ndarray:
        if self.prior is None:
            return scores
        weighted = scores * np.asarray(self.prior)
        return weighted / weighted.sum(axis=1, keepdims=True)

    def predicted(self, own: Any, scores: Any, probabilities: bool) -> Any:
        """From the model's own predictions and scores. Recalibrating changes no decision."""
        if self.target is not None:
            return transformed(own, self.target)
        if self.threshold is not None:
            return (scores[:, -1] >= self.threshold).astype(int)
        if self.thresholds is not None:
            return ((scores if probabilities else softmax(scores)) / np.asarray(self.thresholds)).argmax(
                axis=1
            )
        return own if self.prior is None else self._with_prior(scores).argmax(axis=1)
