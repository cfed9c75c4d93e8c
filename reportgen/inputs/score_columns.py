"""Settles which class each column of scores belongs to: from the model, the names, the predictions or,
failing those, the usual reading. Where two of them disagree, the input is refused."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.inputs import agreement, positive, score_names
from reportgen.inputs.answers import Answers
from reportgen.inputs.labels import Classes, key, polarities
from reportgen.inputs.scores import confidence_top, in_unit_range
from reportgen.results.base import Label
from reportgen.results.report import ScoreReading

_ALIGN = "Check that both come from the same model, with their rows in the same order."


def with_scored_classes(
    classes: Classes, scores: pd.DataFrame, numbering: list[Label], *, settled: bool
) -> Classes:
    """Adds the classes that only the columns of scores show. Predictions, or names, have `settled` where
    codes start."""
    count = scores.shape[1]
    if count <= max(len(classes.values), 1):
        return classes
    if not isinstance(scores.columns, pd.RangeIndex):
        named = score_names.labels_of(classes, list(scores.columns))
        if len({classes.find(label) for label in named} - {None}) == len(classes.values):
            return classes.extended(named)
    if len(numbering) == count:
        return classes.extended(numbering)
    if classes.values == list(range(1, count)) and count > 2 and not settled:
        raise InputError(
            f"The scores have {count} columns and the truth holds {listed(classes.values)}, so the classes "
            f"could "
            "be numbered from 0 or from 1. Name the columns after the classes, or list the classes in "
            "class_names."
        )
    if all(isinstance(value, int) and 0 <= value < count for value in classes.values):
        return classes.extended(range(count))
    return classes


class Scored(NamedTuple):
    columns: list[int]
    """The class of each column; none where the scores are of no use."""
    reading: ScoreReading
    names: dict[Label, str]
    """Of classes that the truth only numbers."""


class Claim(NamedTuple):
    """What is taken for granted before the predictions are heard."""

    columns: list[int] | None
    basis: str
    """"model" and "name" are statements, which the predictions may not contradict."""

    @property
    def stated(self) -> bool:
        return self.basis in ("model", "name")


@dataclass
class Question:
    classes: Classes
    answers: Answers
    raw: np.ndarray
    truth: np.ndarray
    """Only ever a ground for refusing: good predictions beside scores that fit neither are of other rows."""
    predicted: np.ndarray | None
    numbering: list[int]
    """The classes in the order of their codes, where the user gave one."""
    positive_given: bool
    rows: np.ndarray
    """Of each class in the truth."""

    @property
    def headers(self) -> list[object]:
        assert self.answers.scores is not None
        return list(self.answers.scores.columns)

    def answer(self) -> Scored:
        lone, count = self.raw.shape[1] == 1, len(self.classes.values)
        if lone and count > 2 and len(self.answers.classes or ()) != 2:
            return self._of_predicted_class()
        claim = self._claim_of_lone() if lone else self._claim_of_columns()
        if self.predicted is None or self.answers.vouched:
            return self._accepted(claim)
        return self._by_direction(claim) if count == 2 else self._by_order(claim)

    def _of_predicted_class(self) -> Scored:
        share = self.raw / confidence_top(self.raw)
        likeliest = share.min() >= 0.98 / len(self.rows) or score_names.is_confidence(self.headers[0])
        if self.predicted is not None and in_unit_range(share) and likeliest:
            return Scored([], ScoreReading("confidence_only", "predictions"), {})
        raise InputError(
            f"The score is one column, and there are {len(self.rows)} classes "
            f"({listed(self.classes.values)}). "
            "Pass one column per class, or leave the scores out; and remove any row whose truth is no class."
        )

    def _claim_of_lone(self) -> Claim:
        classes, answers = self.classes, self.answers
        if answers.classes is not None:
            return Claim([classes.code(answers.classes[-1])], "model")
        conventional = positive.by_convention(classes)
        usual = self.positive_given or conventional is not None
        if answers.meaning == "anomaly":
            return Claim(None if classes.positive_is_a_guess else [self._anomaly()], "model")
        if (named := score_names.class_of_lone(classes, self.headers[0])) is not None:
            return Claim([named], "name")
        if len(self.numbering) == 2:
            return Claim(self.numbering[1:], "numbering")
        if answers.numbered and None not in polarities(classes.values):
            return Claim([polarities(classes.values).index(True)], "model")
        if answers.numbered and not self.positive_given:
            # An encoder numbers classes in sorted order, and a person gives 1 to the positive one.
            usual = classes.in_sorted_order[1] == 1 and not classes.positive_is_a_guess
        return Claim([1] if usual else None, "positive")

    def _anomaly(self) -> int:
        """The positive class, unless the user has asked to detect the one that is plainly normal."""
        named = positive.anomaly(self.classes)
        numbers = all(not isinstance(key(value), str) for value in self.classes.values)
        return 1 if named is None or (numbers and self.rows[1] <= self.rows[0]) else named

    def _claim_of_columns(self) -> Claim:
        classes, headers, count = self.classes, self.headers, len(self.classes.values)
        unnamed = headers == list(range(len(headers)))
        labels = [] if unnamed else score_names.labels_of(classes, headers)
        found = [code for label in labels if (code := classes.find(label)) is not None]
        if len(set(found)) == len(headers) and (len(headers) == count or self.answers.classes):
            return Claim(found, "name")
        if (declared := self.answers.classes) is not None and len(declared) == len(headers):
            return Claim([classes.code(label) for label in declared], "model")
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
                Claim(self.numbering, "numbering") if numbered else Claim(classes.in_sorted_order, "sorted")
            )
        if found or any(isinstance(key(value), str) for value in classes.values):
            raise InputError(
                f"The columns of scores are {listed(headers)} and the classes {listed(classes.values)}. Name "
                "each column after one class."
            )
        # Names beside a truth of codes. An encoder numbers them in sorted order, and a writer in its own.
        names = score_names.trimmed(headers)
        meanings = polarities(names)
        if set(meanings) == {True, False}:
            return Claim([classes.in_sorted_order[bool(meaning)] for meaning in meanings], "sorted")
        # Of two, a person would give 1 to the one that matters, wherever it sorts.
        return Claim(classes.in_sorted_order if names == sorted(names) and count > 2 else None, "sorted")

    def _accepted(self, claim: Claim, *, loose: bool = False) -> Scored:
        classes, headers = self.classes, self.headers
        lone = len(headers) == 1
        if claim.columns is None and lone:
            raise InputError(
                f"The score is one column, and nothing says whether it scores {classes.values[0]!r} or "
                f"{classes.values[1]!r}. Name that class with positive= (--positive)."
            )
        if claim.columns is None:
            raise InputError(
                f"The columns of scores are {listed(headers)}, and nothing says which of "
                f"{listed(classes.values)} "
                "each stands for. Pass the predictions too, or list the names in the codes' order in "
                "class_names."
            )
        if lone and claim.basis == "positive" and self.predicted is None and self._is_bare_confidence():
            raise InputError(
                f"{headers[0]!r} is never under 0.5, so it looks like the confidence in the predicted class. "
                "Pass the predictions too (y_pred, --prediction), or name it after the class that it scores."
            )
        if lone:
            kind = "anomaly" if self.answers.meaning == "anomaly" else "one_class"
            return Scored(claim.columns, ScoreReading(kind, claim.basis, claim.columns, loose), {})
        names = score_names.trimmed(headers)
        renames = claim.basis != "name" and not score_names.are_numbered(headers)
        shown = {
            classes.values[code]: name for code, name in zip(claim.columns, names, strict=True) if renames
        }
        return Scored(claim.columns, ScoreReading("per_class", claim.basis, claim.columns, loose), shown)

    def _is_bare_confidence(self) -> bool:
        return (
            score_names.is_confidence(self.headers[0]) and in_unit_range(self.raw) and self.raw.min() >= 0.5
        )

    def _by_direction(self, claim: Claim) -> Scored:
        """Of two classes. Two columns are judged by how far the last leads the first."""
        assert self.predicted is not None
        lone = self.raw.shape[1] == 1
        score = self.raw[:, 0] if lone else self.raw[:, 1] - self.raw[:, 0]
        claimed = claim.columns[-1] if claim.columns else None
        one_answer = not np.ptp(self.predicted)
        if one_answer and (claim.stated or not lone):
            return self._accepted(claim)
        named_so = not claim.stated and score_names.is_confidence(self.headers[0])
        shown = agreement.direction(score, self.predicted, claimed, may_be_confidence=lone, named_so=named_so)
        if shown.or_usual and not named_so and shown.sure:
            if claim.stated:
                return self._accepted(claim)
            raise InputError(
                f"The score could be that of {self.classes.values[claimed or 0]!r}, or the confidence in "
                f"whichever "
                "class is predicted. Name its column after the class, as prob_CLASS, or name it confidence."
            )
        skilled = shown.unrelated and agreement.beats_chance(self.truth, self.predicted)
        if skilled and agreement.direction(score, self.truth, None, may_be_confidence=False).unrelated:
            raise InputError(
                f"The scores have nothing to do with the predictions: {self._typical()}. {_ALIGN}"
            )
        if shown.scored in (None, claimed) or not (shown.sure or (claimed is None and shown.close)):
            confirmed = (
                shown.scored is not None and shown.scored == claimed and shown.close and not claim.stated
            )
            loose = not shown.close and (shown.sure or shown.unrelated)
            return self._accepted(claim._replace(basis="predictions") if confirmed else claim, loose=loose)
        if claimed is not None and (claim.stated or not shown.close):
            name = f"The score {self.headers[-1]!r}" if isinstance(self.headers[-1], str) else "The score"
            raise InputError(
                f"{name} should be that of {self.classes.values[claimed]!r}, and the predictions contradict "
                f"it: {self._typical()}. Name it after the class that it scores. {_ALIGN}"
            )
        if shown.scored == "confidence":
            return Scored([1], ScoreReading("confidence", "predictions"), {})
        assert isinstance(shown.scored, int)
        columns: list[int] = [shown.scored] if lone else [1 - shown.scored, shown.scored]
        return self._accepted(Claim(columns, "predictions"), loose=not shown.close)

    def _typical(self) -> str:
        means = (self.raw[self.predicted == code, -1].mean() for code in (0, 1))
        return "it averages " + " and ".join(
            f"{mean:.3g} where {label!r} is predicted"
            for mean, label in zip(means, self.classes.values, strict=True)
        )

    def _by_order(self, claim: Claim) -> Scored:
        assert self.predicted is not None
        if self.raw.shape[1] == 1:
            return self._accepted(claim)
        count = len(self.classes.values)
        shown = agreement.order(
            self.raw, self.predicted, claim.columns or self.classes.in_sorted_order, count
        )
        skilled = shown.unrelated and agreement.beats_chance(self.truth, self.predicted)
        if skilled and agreement.order(self.raw, self.truth, shown.columns, count).unrelated:
            raise InputError(
                f"The scores have nothing to do with the predictions: in any order of their columns, the "
                f"predicted class scores highest in at most {shown.share:.0%} of the rows. {_ALIGN}"
            )
        if claim.columns is not None and not shown.differs:
            confirmed = shown.usual_share >= agreement.CLOSE_SHARE
            basis = "predictions" if confirmed and not claim.stated else claim.basis
            return self._accepted(claim._replace(basis=basis), loose=not confirmed)
        # Columns of classes that are never predicted could be in any order among themselves.
        placed = count - len(np.unique(self.predicted)) < 2
        if not claim.stated and shown.close and placed:
            return self._accepted(Claim(shown.columns, "predictions"))
        if claim.columns is None:
            return self._accepted(claim)
        usual, best = (
            listed(self.classes.values[code] for code in each) for each in (claim.columns, shown.columns)
        )
        raise InputError(
            f"The columns of scores ({listed(self.headers)}) should be those of {usual}, and the predictions "
            f"contradict it: the predicted class scores highest in {shown.usual_share:.0%} of the rows, "
            f"against {shown.share:.0%} if they were {best}. Name each column after its class."
        )
