"""Single explained rows, as the report keeps them."""

import numpy as np

from reportgen.explain import lime
from reportgen.explain.attributions import Attribution, Estimate, sum_by_column
from reportgen.explain.maskers import Feature, Masker, TableMasker
from reportgen.inputs.sample import Sample
from reportgen.results.explanation import OTHER_WORDS, Case, Span, Weight

# The leading features, whose values are kept: a few more than a waterfall shows.
DESCRIBED = 10
# These keep the JSON small for any input. Past that width, a row lists only the columns that contribute.
LISTED_COLUMNS, LIME_WEIGHTS, TEXT_PIECES, PIECE_CHARACTERS = 2000, 200, 600, 300


def explained_cases(
    estimate: Estimate, sample: Sample, kinds: dict[int, str], lime_samples: int
) -> list[Case]:
    outputs = [_explained_output(sample, row) for row in kinds]
    surrogates = lime.surrogates(estimate.model, list(kinds), outputs, lime_samples)
    cases = zip(kinds, kinds.values(), outputs, estimate.cases, surrogates, strict=True)
    return [_case(estimate.model.masker, sample, *case) for case in cases]


def _explained_output(sample: Sample, row: int) -> int:
    """The predicted class in multiclass. Otherwise the last output: the positive class, or the only one."""
    if sample.task.averages_classes and sample.predicted is not None:
        return int(sample.predicted[row])
    return -1


def _case(
    masker: Masker, sample: Sample, row: int, kind: str, output: int, shap: Attribution, local: lime.Surrogate
) -> Case:
    features, values = masker.features(row), shap.values[:, output]

    def ranked(weights: list[Weight]) -> list[Weight]:
        return sorted(weights, key=lambda each: -abs(each.value))

    def by_word(weights: np.ndarray) -> list[Weight]:
        pairs = zip(features, weights.tolist(), strict=True)
        return ranked([Weight(each.word, value) for each, value in pairs if each.word is not None])

    def by_column(weights: np.ndarray) -> list[Weight]:
        width = len(masker.columns)
        pairs = zip(masker.columns, sum_by_column(features, weights, width).tolist(), strict=True)
        return ranked([Weight(name, value) for name, value in pairs if value or width <= LISTED_COLUMNS])

    listed = by_word if masker.words_only else by_column
    contributions = listed(values)
    described = [] if masker.words_only else [each.feature for each in contributions[:DESCRIBED]]
    return Case(
        row=sample.place(row),
        kind=kind,
        label=sample.classes[output] if sample.classes else None,
        truth=sample.label(sample.truth[row]),
        predicted=None if sample.predicted is None else sample.label(sample.predicted[row]),
        base=float(shap.base[output]),
        output=float(shap.base[output] + values.sum()),
        contributions=contributions,
        lime=listed(local.weights)[:LIME_WEIGHTS] if local.r2 is not None else [],
        lime_fit=local.r2,
        values={
            name: sample.features.cell(name, row)
            for name in described
            if sample.features.kinds.get(name, "text") != "text"
        },
        text=_spans(masker, row, values) if isinstance(masker, TableMasker) else [],
        words=[] if masker.words_only else by_word(values)[:DESCRIBED],
        note="no_players" if not features else "no_effect" if not values.any() else None,
    )


def _spans(masker: TableMasker, row: int, values: np.ndarray) -> list[Span]:
    """The row's texts, piece by piece, with each word's value."""
    by_feature = dict(zip(masker.features(row), values.tolist(), strict=True))
    spans: list[Span] = []
    for column in masker.texts:
        tokens = masker.tokens(row, column)
        if spans:
            spans.append(Span("\n", 0.0))
        for piece, index in zip(tokens.pieces[:TEXT_PIECES], tokens.word_index, strict=False):
            has_value = index >= 0 and tokens.words[index] != OTHER_WORDS
            value = by_feature[Feature(column, tokens.words[index])] if has_value else 0.0
            if piece:
                spans.append(Span(piece[:PIECE_CHARACTERS], float(f"{value:.4g}")))
        if len(tokens.pieces) > TEXT_PIECES:
            spans.append(Span(OTHER_WORDS, 0.0))
    return spans
