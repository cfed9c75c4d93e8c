"""Turns Shapley values into what the report shows."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from reportgen.explain.lime import Surrogate
from reportgen.explain.maskers import REST, Masker, Player, TableMasker
from reportgen.explain.sampling import Attribution
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import plain
from reportgen.inputs.sample import Sample
from reportgen.metrics.intervals import Z
from reportgen.results.base import Label
from reportgen.results.explanation import (
    MANY_TEXTS,
    Case,
    ClassWeights,
    Effect,
    Explanation,
    Importance,
    Span,
    Weight,
)

EFFECTS = 10
WORDS = 10
LIME_WEIGHTS = 200
RANKED_WORDS = 50
CLASSES = 12
SHOWN_PIECES = 600
# Past this width, a sparse row lists only the columns that it holds.
LISTED_COLUMNS = 2000


@dataclass(frozen=True)
class Explained:
    masker: Masker
    method: str
    scale: str
    rows: np.ndarray
    weights: np.ndarray
    overall: list[Attribution]
    cases: list[tuple[int, str, Attribution, Surrogate]]
    evaluations: int

    @property
    def even(self) -> np.ndarray:
        """The places of some explained rows that each stand for as many others: for plots, which weigh all alike."""
        heaviest = np.quantile(self.weights, 0.75)
        if self.weights.min() > heaviest / 2:
            return np.argsort(self.rows)
        places = np.flatnonzero(np.diff((np.cumsum(self.weights) / heaviest + 0.5).astype(int), prepend=0))
        return places[np.argsort(self.rows[places])]

    @property
    def words_only(self) -> bool:
        return (
            isinstance(self.masker, TableMasker) and len(self.masker.texts) == len(self.masker.columns) == 1
        )


@dataclass(frozen=True)
class ShapValues:
    """The fields of a `shap.Explanation`, and the rows' positions in the user's data."""

    fields: dict[str, object]
    rows: np.ndarray


def explained_output(sample: Sample, row: int) -> int:
    """The positive class in binary, the predicted one in multiclass."""
    if sample.task == "multiclass" and sample.predicted is not None:
        return int(sample.predicted[row])
    return int(sample.task == "binary")


def _by_column(players: list[Player], values: np.ndarray, width: int) -> np.ndarray:
    total = np.zeros((width, *values.shape[1:]))
    np.add.at(total, np.array([player.column for player in players], dtype=int), values)
    return total


def _table(explained: Explained) -> np.ndarray:
    """Rows by columns by outputs."""
    masker = explained.masker
    pairs = zip(explained.rows.tolist(), explained.overall, strict=True)
    return np.array(
        [_by_column(masker.players(row), each.values, len(masker.columns)) for row, each in pairs]
    )


def of(explained: Explained, sample: Sample) -> Explanation:
    masker, table = explained.masker, _table(explained)
    multiclass = sample.task == "multiclass"
    size = abs(table).mean(axis=2) if multiclass else abs(table[:, :, -1])
    words, word_sizes = _words(explained, sample, fewest_texts=3 if len(table) >= MANY_TEXTS else 1)
    sizes = word_sizes if explained.words_only else dict(zip(masker.columns, size.T, strict=True))
    share, even, unseen = explained.weights, explained.even, max(0, 1 - len(table) / sample.rows)
    importance = [
        Importance(name, float(share @ each), Z * math.sqrt(unseen * share**2 @ (each - share @ each) ** 2))
        for name, each in sizes.items()
    ]
    importance.sort(key=lambda item: -item.value)
    importance = importance[: RANKED_WORDS if explained.words_only else LISTED_COLUMNS]

    busiest = np.argsort(-np.bincount(sample.truth), kind="stable")[:CLASSES].tolist() if multiclass else []
    focus = _weakest_class(sample) if multiclass else table.shape[2] - 1
    per_class, effects = [], []
    if not explained.words_only:
        top = [masker.columns.index(item.feature) for item in importance[:EFFECTS] if item.value > 0]
        for k in sorted(busiest):
            weights = [Weight(masker.columns[j], float(share @ abs(table[:, j, k]))) for j in top]
            per_class.append(ClassWeights(k, weights))
        top.sort(key=lambda j: -share @ abs(table[:, j, focus]))
        effects = [
            _effect(sample, masker.columns[j], explained.rows[even], table[even, j, focus]) for j in top
        ]
    return Explanation(
        explained.method,
        explained.scale,
        importance,
        [_case(explained, sample, *case) for case in explained.cases],
        players="words" if explained.words_only else "columns",
        rows=len(table),
        background_rows=len(set(masker.background.tolist())) if masker.fills_in else 0,
        evaluations=explained.evaluations,
        of_class=None if sample.task == "regression" else focus,
        effects=effects,
        per_class=per_class,
        words=[entry for entry in words if not multiclass or entry.of_class in busiest],
    )


def _weakest_class(sample: Sample) -> int:
    return int(np.bincount(sample.truth, sample.loss() + 1e-9).argmax())


def _effect(sample: Sample, name: str, rows: np.ndarray, contributions: np.ndarray) -> Effect:
    kind = sample.features.kinds.get(name)
    values: list[Label] = []
    if kind == "number":
        values = [
            plain(float(f"{value:.6g}")) for value in as_floats(sample.features.frame[name].iloc[rows], kind)
        ]
    elif kind == "category":
        values = [sample.features.shown(name, row) for row in rows]
    return Effect(name, values, [float(f"{value:.4g}") for value in contributions], numeric=kind == "number")


def _words(
    explained: Explained, sample: Sample, fewest_texts: int
) -> tuple[list[ClassWeights], dict[str, np.ndarray]]:
    """The words that push most towards each class, and each word's size in every explained row."""
    count = len(explained.rows)
    seen: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    for place, (row, each) in enumerate(zip(explained.rows.tolist(), explained.overall, strict=True)):
        for player, value in zip(explained.masker.players(row), each.values, strict=True):
            if player.word is not None and player.word != REST:
                seen[player.word].append((place, value))
    seen = {word: uses for word, uses in seen.items() if len(uses) >= fewest_texts}
    if not seen:
        return [], {}
    push = np.array([np.sum([value for _, value in uses], axis=0) / count for uses in seen.values()])
    if sample.task == "regression":
        push = np.column_stack([-push, push])
    # A word in every text adds up to much while telling nothing: rank by the push per use too.
    merit = push / np.sqrt([[len(uses) + 2] for uses in seen.values()])
    names = list(seen)
    towards = [
        ClassWeights(
            k,
            [
                Weight(names[i], float(push[i, k] * count / len(seen[names[i]])))
                for i in best
                if push[i, k] > 0
            ],
        )
        for k, best in enumerate(np.argsort(-merit, axis=0, kind="stable")[:WORDS].T)
    ]
    sizes = {}
    for word, uses in seen.items():
        sizes[word] = np.bincount(
            [place for place, _ in uses], [abs(value).mean() for _, value in uses], count
        )
    return towards, sizes


def _case(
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
        pairs = zip(masker.columns, _by_column(players, weights, len(masker.columns)), strict=True)
        return ranked(
            [(name, value) for name, value in pairs if value or len(masker.columns) <= LISTED_COLUMNS]
        )

    listing = of_words if explained.words_only else of_columns
    contributions = listing(values)
    described = [] if explained.words_only else [w.feature for w in contributions[:EFFECTS]]
    spans = _spans(masker, row, dict(zip(players, values.tolist(), strict=True)))
    return Case(
        row=sample.place(row),
        kind=kind,
        label=None if sample.task == "regression" else sample.classes[output],
        truth=sample.label(sample.truth[row]),
        predicted=None if sample.predicted is None else sample.label(sample.predicted[row]),
        base=float(found.base[output]),
        output=float(found.base[output] + values.sum()),
        contributions=contributions,
        lime=listing(local.weights)[:LIME_WEIGHTS] if local.fit is not None else [],
        lime_fit=local.fit,
        values={
            name: sample.features.shown(name, row)
            for name in described
            if sample.features.kinds.get(name, "text") != "text"
        },
        text=spans,
        words=[] if explained.words_only else of_words(values)[:EFFECTS],
        note="no_players" if not players else "no_effect" if not values.any() else None,
    )


def _spans(masker: Masker, row: int, weights: dict[Player, float]) -> list[Span]:
    spans: list[Span] = []
    if not isinstance(masker, TableMasker):
        return spans
    for column in masker.texts:
        tokens = masker.tokens(row, column)
        spans += [Span("\n", 0.0)] if spans else []
        for text, owner in list(zip(tokens.shown, tokens.owner, strict=True))[:SHOWN_PIECES]:
            own = owner >= 0 and tokens.words[owner] != REST
            if text:
                spans.append(
                    Span(
                        text[:300],
                        float(f"{weights[Player(column, tokens.words[owner])]:.4g}") if own else 0.0,
                    )
                )
        spans += [Span(REST, 0.0)] if len(tokens.shown) > SHOWN_PIECES else []
    return spans


def shap_values(explained: Explained, sample: Sample) -> ShapValues:
    even = explained.even
    explained = replace(
        explained, rows=explained.rows[even], overall=[explained.overall[place] for place in even]
    )
    masker = explained.masker
    outputs = slice(None) if sample.task == "multiclass" else -1
    fields: dict[str, object] = {"base_values": np.array([each.base[outputs] for each in explained.overall])}
    if sample.task == "multiclass":
        fields["output_names"] = [str(label) for label in sample.classes]
    if explained.words_only:
        words = [[f"{player.word} " for player in masker.players(row)] for row in explained.rows.tolist()]
        fields["values"] = _ragged([each.values[:, outputs] for each in explained.overall])
        fields |= {"data": tuple(np.array(row) for row in words), "feature_names": words}
    else:
        data = (
            masker.data.iloc[explained.rows].to_numpy()
            if isinstance(masker, TableMasker)
            else masker.data[explained.rows].toarray()
        )
        fields |= {"values": _table(explained)[:, :, outputs], "data": data, "feature_names": masker.columns}
    return ShapValues(fields, sample.position[explained.rows])


def _ragged(rows: list[np.ndarray]) -> np.ndarray:
    array = np.empty(len(rows), dtype=object)
    for place, row in enumerate(rows):
        array[place] = row
    return array
