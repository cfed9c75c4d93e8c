"""Decides which class each column of scores belongs to: from the model, the names, the predictions or,
failing those, the usual reading. Where two of them disagree, the input is refused."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.inputs import agreement, positive, score_names
from reportgen.inputs.labels import Classes, key, polarities
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.scores import confidence_top, in_unit_range
from reportgen.results.base import Label
from reportgen.results.report import ScoreReading

_ADVICE = "Check that both come from the same model, with their rows in the same order."


def with_scored_classes(
    classes: Classes, scores: pd.DataFrame, numbering: list[Label], *, codes_are_known: bool
) -> Classes:
    """Adds the classes that only the columns of scores show. `codes_are_known` where predictions or names
    have shown whether the codes start from 0 or from 1."""
    count = scores.shape[1]
    if count <= max(len(classes.values), 1):
        return classes
    if not isinstance(scores.columns, pd.RangeIndex):
        named = score_names.labels_of(classes, list(scores.columns))
        if len({classes.find(label) for label in named} - {None}) == len(classes.values):
            return classes.extended(named)
    if len(numbering) == count:
        return classes.extended(numbering)
    if classes.values == list(range(1, count)) and count > 2 and not codes_are_known:
        raise InputError(
            f"The scores have {count} columns and the truth holds {listed(classes.values)}, so the classes "
            "could be numbered from 0 or from 1. Name the columns after the classes, or list the classes in "
            "class_names."
        )
    if all(isinstance(value, int) and 0 <= value < count for value in classes.values):
        return classes.extended(range(count))
    return classes


class ColumnClasses(NamedTuple):
    columns: list[int]
    """The class of each column; none where the scores are of no use."""
    reading: ScoreReading
    names: dict[Label, str]
    """Of classes that the truth only numbers."""


class Assumption(NamedTuple):
    """The class of each column, before it is tested against the predictions."""

    columns: list[int] | None
    basis: str
    """"model" and "name" are statements, which the predictions may not contradict."""

    @property
    def stated(self) -> bool:
        return self.basis in ("model", "name")


@dataclass
class ColumnMatcher:
    classes: Classes
    predictions: Predictions
    raw: np.ndarray
    truth: np.ndarray
    """Used only to refuse: where the predictions are good and the scores fit neither them nor the truth, the
    rows are misaligned."""
    predicted: np.ndarray | None
    numbering: list[int]
    """The classes in the order of their codes, where the user gave one."""
    positive_given: bool
    rows: np.ndarray
    """How many there are of each class in the truth."""

    @property
    def headers(self) -> list[object]:
        assert self.predictions.scores is not None
        return list(self.predictions.scores.columns)

    def match(self) -> ColumnClasses:
        single, count = self.raw.shape[1] == 1, len(self.classes.values)
        if single and count > 2 and len(self.predictions.metadata.classes or ()) != 2:
            return self._of_predicted_class()
        assumption = self._assume_for_one_column() if single else self._assume_for_columns()
        if self.predicted is None or self.predictions.metadata.guaranteed:
            return self._accepted(assumption)
        return self._by_direction(assumption) if count == 2 else self._by_order(assumption)

    def _of_predicted_class(self) -> ColumnClasses:
        share = self.raw / confidence_top(self.raw)
        # The highest of k probabilities is at least 1/k, less a little for rounding.
        is_highest_score = share.min() >= 0.98 / len(self.rows) or score_names.is_confidence(self.headers[0])
        if self.predicted is not None and in_unit_range(share) and is_highest_score:
            return ColumnClasses([], ScoreReading("confidence_only", "predictions"), {})
        raise InputError(
            f"The score is one column, and there are {len(self.rows)} classes "
            f"({listed(self.classes.values)}). Pass one column per class, or leave the scores out; and "
            "remove any row whose truth is no class."
        )

    def _assume_for_one_column(self) -> Assumption:
        classes, predictions = self.classes, self.predictions
        if predictions.metadata.classes is not None:
            return Assumption([classes.code(predictions.metadata.classes[-1])], "model")
        conventional = positive.by_convention(classes)
        usual = self.positive_given or conventional is not None
        if predictions.metadata.score_kind == "anomaly":
            return Assumption(None if classes.positive_is_a_guess else [self._anomaly()], "model")
        if (named := score_names.class_of_column(classes, self.headers[0])) is not None:
            return Assumption([named], "name")
        if len(self.numbering) == 2:
            return Assumption(self.numbering[1:], "numbering")
        if predictions.metadata.classes_are_codes and None not in polarities(classes.values):
            return Assumption([polarities(classes.values).index(True)], "model")
        if predictions.metadata.classes_are_codes and not self.positive_given:
            # An encoder numbers classes in sorted order, and a person gives 1 to the positive one.
            usual = classes.in_sorted_order[1] == 1 and not classes.positive_is_a_guess
        return Assumption([1] if usual else None, "positive")

    def _anomaly(self) -> int:
        """The positive class, unless the user has asked to detect the one that is plainly normal."""
        named = positive.anomaly(self.classes)
        numbers = all(not isinstance(key(value), str) for value in self.classes.values)
        return 1 if named is None or (numbers and self.rows[1] <= self.rows[0]) else named

    def _assume_for_columns(self) -> Assumption:
        classes, headers, count = self.classes, self.headers, len(self.classes.values)
        unnamed = headers == list(range(len(headers)))
        labels = [] if unnamed else score_names.labels_of(classes, headers)
        found = [code for label in labels if (code := classes.find(label)) is not None]
        if len(set(found)) == len(headers) and (len(headers) == count or self.predictions.metadata.classes):
            return Assumption(found, "name")
        if (declared := self.predictions.metadata.classes) is not None and len(declared) == len(headers):
            return Assumption([classes.code(label) for label in declared], "model")
        if len(headers) != count:
            raise InputError(
                f"The scores have {len(headers)} columns ({listed(headers)}) for the {count} classes "
                f"{listed(classes.values)}. Pass one column per class, named after it; and remove any row "
                "whose truth is no class."
            )
        if None in classes.values:
            raise InputError(
                "The data shows one class alone, so name the columns of y_score after the classes."
            )
        if unnamed or score_names.are_numbered(headers):
            numbered = len(self.numbering) == count
            return (
                Assumption(self.numbering, "numbering")
                if numbered
                else Assumption(classes.in_sorted_order, "sorted")
            )
        if found or any(isinstance(key(value), str) for value in classes.values):
            raise InputError(
                f"The columns of scores are {listed(headers)} and the classes {listed(classes.values)}. Name "
                "each column after one class."
            )
        # The columns have names and the truth has codes. An encoder would have numbered the names in sorted
        # order, but a person may have used any.
        names = score_names.trimmed(headers)
        meanings = polarities(names)
        if set(meanings) == {True, False}:
            no, yes = classes.in_sorted_order[:2]
            return Assumption([yes if meaning else no for meaning in meanings], "sorted")
        # Of two, a person would give 1 to the one that matters, wherever it sorts.
        return Assumption(classes.in_sorted_order if names == sorted(names) and count > 2 else None, "sorted")

    def _accepted(self, assumption: Assumption, *, loose: bool = False) -> ColumnClasses:
        classes, headers = self.classes, self.headers
        single = len(headers) == 1
        if assumption.columns is None and single:
            raise InputError(
                f"The score is one column, and nothing says whether it scores {classes.values[0]!r} or "
                f"{classes.values[1]!r}. Name that class with positive= (--positive)."
            )
        if assumption.columns is None:
            raise InputError(
                f"The columns of scores are {listed(headers)}, and nothing says which of "
                f"{listed(classes.values)} each stands for. Pass the predictions too, or list the names in "
                "the codes' order in class_names."
            )
        if (
            single
            and assumption.basis == "positive"
            and self.predicted is None
            and self._is_bare_confidence()
        ):
            raise InputError(
                f"{headers[0]!r} is never under 0.5, so it looks like the confidence in the predicted class. "
                "Pass the predictions too (y_pred, --prediction), or name it after the class that it scores."
            )
        if single:
            kind = "anomaly" if self.predictions.metadata.score_kind == "anomaly" else "one_class"
            return ColumnClasses(
                assumption.columns, ScoreReading(kind, assumption.basis, assumption.columns, loose), {}
            )
        names = score_names.trimmed(headers)
        renames = assumption.basis != "name" and not score_names.are_numbered(headers)
        display = {
            classes.values[code]: name
            for code, name in zip(assumption.columns, names, strict=True)
            if renames
        }
        return ColumnClasses(
            assumption.columns,
            ScoreReading("per_class", assumption.basis, assumption.columns, loose),
            display,
        )

    def _is_bare_confidence(self) -> bool:
        return (
            score_names.is_confidence(self.headers[0]) and in_unit_range(self.raw) and self.raw.min() >= 0.5
        )

    def _by_direction(self, assumption: Assumption) -> ColumnClasses:
        """Of two classes. Two columns are judged by how far the last leads the first."""
        assert self.predicted is not None
        single = self.raw.shape[1] == 1
        score = self.raw[:, 0] if single else self.raw[:, 1] - self.raw[:, 0]
        assumed = assumption.columns[-1] if assumption.columns else None
        one_predicted_class = not np.ptp(self.predicted)
        if one_predicted_class and (assumption.stated or not single):
            return self._accepted(assumption)
        named_confidence = not assumption.stated and score_names.is_confidence(self.headers[0])
        fit = agreement.direction(
            score, self.predicted, assumed, may_be_confidence=single, named_confidence=named_confidence
        )
        if fit.or_default and not named_confidence and fit.significant:
            if assumption.stated:
                return self._accepted(assumption)
            raise InputError(
                f"The score could be that of {self.classes.values[assumed or 0]!r}, or the confidence in "
                "whichever class is predicted. Name its column after the class, as prob_CLASS, or name it "
                "confidence."
            )
        suspicious = fit.unrelated and agreement.beats_chance(self.truth, self.predicted)
        if suspicious and agreement.direction(score, self.truth, None, may_be_confidence=False).unrelated:
            raise InputError(
                f"The scores have nothing to do with the predictions: {self._mean_scores()}. {_ADVICE}"
            )
        if fit.scored in (None, assumed) or not (fit.significant or (assumed is None and fit.close)):
            confirmed = (
                fit.scored is not None and fit.scored == assumed and fit.close and not assumption.stated
            )
            loose = not fit.close and (fit.significant or fit.unrelated)
            return self._accepted(
                assumption._replace(basis="predictions") if confirmed else assumption, loose=loose
            )
        if assumed is not None and (assumption.stated or not fit.close):
            name = f"The score {self.headers[-1]!r}" if isinstance(self.headers[-1], str) else "The score"
            raise InputError(
                f"{name} should be that of {self.classes.values[assumed]!r}, and the predictions contradict "
                f"it: {self._mean_scores()}. Name it after the class that it scores. {_ADVICE}"
            )
        if fit.scored == "confidence":
            return ColumnClasses([1], ScoreReading("confidence", "predictions"), {})
        assert isinstance(fit.scored, int)
        columns: list[int] = [fit.scored] if single else [1 - fit.scored, fit.scored]
        return self._accepted(Assumption(columns, "predictions"), loose=not fit.close)

    def _mean_scores(self) -> str:
        means = (self.raw[self.predicted == code, -1].mean() for code in (0, 1))
        return "it averages " + " and ".join(
            f"{mean:.3g} where {label!r} is predicted"
            for mean, label in zip(means, self.classes.values, strict=True)
        )

    def _by_order(self, assumption: Assumption) -> ColumnClasses:
        assert self.predicted is not None
        if self.raw.shape[1] == 1:
            return self._accepted(assumption)
        count = len(self.classes.values)
        fit = agreement.order(
            self.raw, self.predicted, assumption.columns or self.classes.in_sorted_order, count
        )
        suspicious = fit.unrelated and agreement.beats_chance(self.truth, self.predicted)
        if suspicious and agreement.order(self.raw, self.truth, fit.columns, count).unrelated:
            raise InputError(
                f"The scores have nothing to do with the predictions: in any order of their columns, the "
                f"predicted class scores highest in at most {fit.share:.0%} of the rows. {_ADVICE}"
            )
        if assumption.columns is not None and not fit.differs:
            confirmed = fit.default_share >= agreement.CLOSE_SHARE
            basis = "predictions" if confirmed and not assumption.stated else assumption.basis
            return self._accepted(assumption._replace(basis=basis), loose=not confirmed)
        # Columns of classes that are never predicted could be in any order among themselves.
        placed = count - len(np.unique(self.predicted)) < 2
        if not assumption.stated and fit.close and placed:
            return self._accepted(Assumption(fit.columns, "predictions"))
        if assumption.columns is None:
            return self._accepted(assumption)
        usual, best = (
            listed(self.classes.values[code] for code in each) for each in (assumption.columns, fit.columns)
        )
        raise InputError(
            f"The columns of scores ({listed(self.headers)}) should be those of {usual}, and the predictions "
            f"contradict it: the predicted class scores highest in {fit.default_share:.0%} of the rows, "
            f"against {fit.share:.0%} if they were {best}. Name each column after its class."
        )
