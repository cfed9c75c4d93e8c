"""Passes each value from the user's rows, wherever it stands in the results, through the rules for its
kind."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, islice

import numpy as np
from msgspec.structs import replace

from reportgen.inputs.columns import RECENT_SECONDS, as_floats
from reportgen.inputs.sample import Sample
from reportgen.privacy.categories import LONG_NUMBER, CategoryColumn
from reportgen.privacy.texts import TextColumn, overlaps
from reportgen.results.base import MASK, Label
from reportgen.results.explanation import OTHER_WORDS, Case, Explanation, Span, Weight
from reportgen.results.performance import WorstCase
from reportgen.results.report import Results
from reportgen.results.segments import Breakdown, Condition, ErrorProfile

# About four lines of a table cell.
SHOWN_CHARACTERS = 300
# As many as a figure, and the JSON, list.
WORDS_PER_CLASS, RANKED_WORDS = 10, 50
# Of each personal column, the values whose words are also hidden in texts.
IDENTIFIERS = 20_000
# The rows that say how common a category is, and how widely a number varies.
COUNTED_ROWS = 100_000


def _spells_out_a_key(cut: object) -> bool:
    """Between long numbers that start alike, even the roundest cut gives most of their digits."""
    return isinstance(cut, int | float) and abs(cut) >= LONG_NUMBER and cut != float(f"{cut:.6g}")


class Gate:
    def __init__(self, sample: Sample, *, raw: bool) -> None:
        """With `raw`, single rows pass as they are. What describes many rows is published, so it never
        does."""
        self.features, self.groups, self.raw = sample.features, sample.groups, raw
        self.step = max(1, sample.rows // COUNTED_ROWS)
        self.categories, self.texts = cache(self._categories), cache(self._texts)
        self.spread = cache(self._spread)

    def _categories(self, name: str) -> CategoryColumn:
        column = (self.features.frame if name in self.features.kinds else self.groups)[name]
        return CategoryColumn(column.iloc[:: self.step], personal=self.features.is_personal(name, column))

    def _texts(self, name: str) -> TextColumn:
        def identifiers() -> Iterator[str]:
            for column in self.features.named("identifier"):
                yield from map(str, self.features.frame[column].head(IDENTIFIERS).dropna().unique())

        return TextColumn(self.features.frame[name], identifiers())

    def _spread(self, name: str) -> tuple[float, float, float]:
        """The typical size of a number or date, its standard deviation and its range."""
        values = as_floats(self.features.frame[name].iloc[:: self.step], self.features.kinds[name])
        values = values[~np.isnan(values)]
        return (
            (float(np.median(abs(values))), float(values.std()), float(np.ptp(values)))
            if len(values)
            else (0, 0, 0)
        )

    def results(self, results: Results) -> Results:
        segments = [replace(each, conditions=self.conditions(each.conditions)) for each in results.segments]
        return replace(
            results,
            segments=segments,
            error_profiles=[self._profile(each) for each in results.error_profiles],
            groups=[self._breakdown(each) for each in results.groups],
            worst=[self._worst(case) for case in results.worst],
            explanation=self._explanation(results.explanation),
            raw_rows=self.raw,
        )

    def _profile(self, profile: ErrorProfile) -> ErrorProfile:
        traits, hints = (
            [replace(each, condition=self.condition(each.condition)) for each in found]
            for found in (profile.traits, profile.hints)
        )
        return replace(
            profile,
            traits=traits,
            hints=[each for each in hints if each.condition.word != MASK],
            examples=[self._worst(case) for case in profile.examples],
        )

    def conditions(self, rule: Sequence[Condition]) -> list[Condition]:
        return [self.condition(each) for each in rule]

    def condition(self, condition: Condition) -> Condition:
        if condition.word is not None and condition.source is not None:
            if self.texts(condition.source).shows(condition.word):
                return condition
            return replace(condition, column=f"{condition.source}:word:{MASK}", word=MASK)
        is_cut = condition.op not in ("==", "in")
        if condition.derived or (is_cut and not _spells_out_a_key(condition.value)):
            return condition  # A cut is a round number between many rows' values.
        # A group that was pooled for being small must not come back as a segment.
        column, value = self.categories(condition.column), condition.value
        shown = partial(column.shown, only_if_shared=condition.column in self.groups)
        return replace(
            condition, value=[shown(each) for each in value] if isinstance(value, list) else shown(value)
        )

    def _breakdown(self, breakdown: Breakdown) -> Breakdown:
        column = self.categories(breakdown.column)
        shown = {group.value: column.shown(group.value, group.rows) for group in breakdown.groups}
        return replace(
            breakdown,
            groups=[replace(group, value=shown[group.value]) for group in breakdown.groups],
            gaps=[
                replace(gap, highest=shown[gap.highest], lowest=shown[gap.lowest]) for gap in breakdown.gaps
            ],
        )

    def cell(self, name: str, value: Label) -> Label:
        """Of a single row."""
        kind = self.features.kinds[name]
        if value is None or kind == "other":
            return value and MASK
        if kind == "text":
            text = str(value)[: 2 * SHOWN_CHARACTERS]
            text = text if self.raw else self.texts(name).masked(text)
            return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"
        if self.raw:
            return value[:SHOWN_CHARACTERS].removesuffix(" 00:00:00") if isinstance(value, str) else value
        if kind == "date":
            return str(value)[: 4 if self.spread(name)[2] > RECENT_SECONDS else 7]
        if kind == "number":
            return self._coarse(name, value)
        return MASK if kind == "identifier" else self.categories(name).shown(value)

    def _coarse(self, name: str, value: Label) -> Label:
        """Two digits; up to four where the first ones are the same in every row, as a year's or a
        latitude's."""
        try:
            number = float(str(value))
        except ValueError:
            return MASK
        size, deviation, _ = self.spread(name)
        ratio = size / deviation if deviation else 0
        digits = 2 + (round(math.log10(min(ratio, 100))) if ratio > 1 else 0)
        rounded = float(f"{number:.{digits}g}")
        return (
            int(rounded)
            if rounded.is_integer() and abs(rounded) < 2**53
            else rounded
            if math.isfinite(rounded)
            else None
        )

    def _cells(self, values: dict[str, Label]) -> dict[str, Label]:
        return {name: self.cell(name, value) for name, value in values.items()}

    def _worst(self, case: WorstCase) -> WorstCase:
        return replace(case, values=self._cells(case.values), row_id=case.row_id if self.raw else None)

    @property
    def _model_texts(self) -> list[TextColumn]:
        return [
            self.texts(name) for name in self.features.named("text") if name in self.features.model_columns
        ]

    def _shows(self, word: str) -> bool:
        return all(column.shows(word) for column in self._model_texts)

    def _explanation(self, explanation: Explanation) -> Explanation:
        shows, of_words = cache(self._shows), explanation.features_are == "words"
        importance = explanation.importance
        if of_words:
            importance = list(islice((each for each in importance if shows(each.feature)), RANKED_WORDS))
        return replace(
            explanation,
            importance=importance,
            words=[
                replace(
                    each, weights=list(islice((w for w in each.weights if shows(w.feature)), WORDS_PER_CLASS))
                )
                for each in explanation.words
            ],
            effects=[
                replace(each, values=[self.cell(each.feature, value) for value in each.values])
                for each in explanation.effects
            ],
            cases=[self._case(case, of_words=of_words) for case in explanation.cases],
        )

    def _case(self, case: Case, *, of_words: bool) -> Case:
        case = replace(case, values=self._cells(case.values))
        if self.raw or not case.text:
            return case
        text = "".join(span.text for span in case.text)
        hidden = sorted(span for column in self._model_texts for span in column.hidden(text))
        spans: list[Span] = []
        shown, masking = set(), False
        for span, end in zip(case.text, accumulate(len(span.text) for span in case.text), strict=True):
            was_masking, masking = masking, overlaps(hidden, end - len(span.text), end)
            if not masking:
                spans.append(span)
                shown.add(span.text.lower())
            elif was_masking:
                spans[-1] = Span(MASK, float(f"{spans[-1].weight + span.weight:.4g}"))
            else:
                spans.append(Span(MASK, span.weight))

        def words(weights: list[Weight], *, add_up: bool = False) -> list[Weight]:
            kept = [each for each in weights if each.feature in shown and each.feature != OTHER_WORDS]
            rest = sum(each.value for each in weights) - sum(each.value for each in kept)
            return kept + ([Weight(OTHER_WORDS, rest)] if add_up and len(kept) < len(weights) else [])

        visible = "".join(span.text for span in spans)
        attention = [
            each
            if re.search(
                rf"(?<!\w){re.escape(each.feature)}(?!\w)"
                if each.feature.isalnum()
                else re.escape(each.feature),
                visible,
            )
            else Weight(MASK, each.value)
            for each in case.attention
        ]
        case = replace(case, text=spans, words=words(case.words), attention=attention)
        if of_words:
            return replace(case, contributions=words(case.contributions, add_up=True), lime=words(case.lime))
        return case
