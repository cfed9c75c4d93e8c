"""What drives the model overall: importances, effects and words."""

import math
from collections import defaultdict

import numpy as np

from reportgen.explain import cases
from reportgen.explain.explained import Explained
from reportgen.explain.maskers import REST
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import plain
from reportgen.inputs.sample import Sample
from reportgen.metrics.intervals import Z
from reportgen.results.base import Label
from reportgen.results.explanation import (
    MANY_TEXTS,
    ClassWeights,
    Effect,
    Explanation,
    Importance,
    Weight,
)

EFFECTS = 10
WORDS = 10
RANKED_WORDS = 50
CLASSES = 12
WAY_BACK = 1.4
# What is taken for noise in a column that holds nothing else.
MOST_NOISE = 0.7


def of(explained: Explained, sample: Sample) -> Explanation:
    masker, table = explained.masker, explained.table()
    multiclass = sample.task == "multiclass"
    noise = np.broadcast_to(explained.noise, table.shape)
    share, even, outputs = explained.weights, explained.even, slice(0 if multiclass else -1, None)
    size = _size(table, noise, share)
    words, word_sizes = _words(explained, sample, fewest_texts=3 if len(table) >= MANY_TEXTS else 1)
    if explained.words_only:
        importance = [_importance(word, each, 0, 0, share, sample) for word, each in word_sizes.items()]
    else:
        sizes, noises = (each[:, :, outputs].mean(axis=2).T for each in (size, noise))
        shared = np.broadcast_to(explained.donors_error, len(sizes))
        importance = [
            _importance(name, sizes[j], noises[j], shared[j], share, sample)
            for j, name in enumerate(masker.columns)
        ]
    importance.sort(key=lambda item: -item.value)
    importance = importance[: RANKED_WORDS if explained.words_only else cases.LISTED_COLUMNS]

    busiest = np.argsort(-np.bincount(sample.truth), kind="stable")[:CLASSES].tolist() if multiclass else []
    focus = _weakest_class(sample) if multiclass else table.shape[2] - 1
    per_class, effects = [], []
    if not explained.words_only:
        top = [masker.columns.index(item.feature) for item in importance[:EFFECTS] if item.value > 0]
        for k in sorted(busiest):
            weights = [Weight(masker.columns[j], float(share @ size[:, j, k])) for j in top]
            per_class.append(ClassWeights(k, weights))
        top.sort(key=lambda j: -share @ size[:, j, focus])
        effects = [
            _effect(sample, masker.columns[j], explained.rows[even], table[even, j, focus]) for j in top
        ]
    return Explanation(
        explained.method,
        explained.scale,
        importance,
        [cases.case(explained, sample, *case) for case in explained.cases],
        players="words" if explained.words_only else "columns",
        rows=len(table),
        background_rows=explained.background_rows,
        evaluations=explained.evaluations,
        of_class=None if sample.task == "regression" else focus,
        effects=effects,
        per_class=per_class,
        words=[entry for entry in words if not multiclass or entry.of_class in busiest],
    )


def _size(values: np.ndarray, noise: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Absolute values, less what noise adds to them on average. Left in, it would flatter the weak columns.

    As much noise again would add `max(noise - size, 0)`. From there the way back to no noise is as long where
    the true values are spread out, and 2.4 times as long where they are all near 0.
    """
    size = abs(values)
    excess = WAY_BACK * np.maximum(noise - size, 0)
    held, lost = np.tensordot(share, size, 1), np.tensordot(share, excess, 1)
    return size - excess * np.minimum(1, MOST_NOISE * held / np.where(lost > 0, lost, 1))


def _importance(
    name: str, size: np.ndarray, noise: np.ndarray | float, shared: float, share: np.ndarray, sample: Sample
) -> Importance:
    value, unseen = float(share @ size), max(0, 1 - len(size) / sample.rows)
    # A walk's noise reaches the rows at both of its ends.
    variance = share**2 @ (unseen * (size - value) ** 2 + 2 * noise**2) + shared**2
    return Importance(name, value, Z * math.sqrt(variance))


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
    merit = push / np.array([[len(uses) + 2] for uses in seen.values()]) ** 0.85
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
