"""One explained row, as the report keeps it."""

import numpy as np

from reportgen.explain.explained import Explained, by_column, explained_output
from reportgen.explain.lime import Surrogate
from reportgen.explain.maskers import Masker, Player, TableMasker
from reportgen.explain.sampling import Attribution
from reportgen.inputs.sample import Sample
from reportgen.results.explanation import (
    OTHER_WORDS,
    Case,
    Span,
    Weight,
)

DESCRIBED = 10
LIME_WEIGHTS = 200
SHOWN_PIECES = 600
# Past this width, a sparse row lists only the columns that it holds.
LISTED_COLUMNS = 2000


def case(
    explained: Explained, sample: Sample, row: int, kind: str, found: Attribution, local: Surrogate
) -> Case:
    masker, output = explained.masker, explained_output(sample, row)
    players, values = masker.players(row), found.values[:, output]

    def ranked(pairs: list[tuple[str, float]]) -> list[Weight]:
        return sorted(
            (Weight(name, float(value)) for name, value in pairs), key=lambda each: -abs(each.value)
        )

    def of_words(weights: np.ndarray) -> list[Weight]:
        return ranked(
            [(p.word, value) for p, value in zip(players, weights, strict=True) if p.word is not None]
        )

    def of_columns(weights: np.ndarray) -> list[Weight]:
        pairs = zip(masker.columns, by_column(players, weights, len(masker.columns)), strict=True)
        return ranked(
            [(name, value) for name, value in pairs if value or len(masker.columns) <= LISTED_COLUMNS]
        )

    listing = of_words if explained.words_only else of_columns
    contributions = listing(values)
    described = [] if explained.words_only else [w.feature for w in contributions[:DESCRIBED]]
    spans = _spans(masker, row, dict(zip(players, values.tolist(), strict=True)))
    return Case(
        row=sample.place(row),
        kind=kind,
        label=None if not sample.task.has_classes else sample.classes[output],
        truth=sample.label(sample.truth[row]),
        predicted=None if sample.predicted is None else sample.label(sample.predicted[row]),
        base=float(found.base[output]),
        output=float(found.base[output] + values.sum()),
        contributions=contributions,
        lime=listing(local.weights)[:LIME_WEIGHTS] if local.fit is not None else [],
        lime_fit=local.fit,
        values={
            name: sample.features.cell(name, row)
            for name in described
            if sample.features.kinds.get(name, "text") != "text"
        },
        text=spans,
        words=[] if explained.words_only else of_words(values)[:DESCRIBED],
        note="no_players" if not players else "no_effect" if not values.any() else None,
    )


def _spans(masker: Masker, row: int, weights: dict[Player, float]) -> list[Span]:
    spans: list[Span] = []
    if not isinstance(masker, TableMasker):
        return spans
    for column in masker.texts:
        tokens = masker.tokens(row, column)
        spans += [Span("\n", 0.0)] if spans else []
        for text, owner in list(zip(tokens.pieces, tokens.owner, strict=True))[:SHOWN_PIECES]:
            own = owner >= 0 and tokens.words[owner] != OTHER_WORDS
            if text:
                spans.append(
                    Span(
                        text[:300],
                        float(f"{weights[Player(column, tokens.words[owner])]:.4g}") if own else 0.0,
                    )
                )
        spans += [Span(OTHER_WORDS, 0.0)] if len(tokens.pieces) > SHOWN_PIECES else []
    return spans
