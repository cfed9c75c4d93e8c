"""What drives the model overall: importances, effects and words."""

import numpy as np

from reportgen.explain import cases, ranking, words
from reportgen.explain.explained import Explained
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import plain
from reportgen.inputs.sample import Sample
from reportgen.results.base import Label
from reportgen.results.explanation import (
    ClassWeights,
    Effect,
    Explanation,
    Weight,
)

EFFECTS = 10
CLASSES = 12


def of(explained: Explained, sample: Sample) -> Explanation:
    masker, table, share, even = explained.masker, explained.table(), explained.weights, explained.even
    multiclass = sample.task.averages_classes
    size = ranking.sizes(table, explained)
    importance = ranking.of(explained, size, sample)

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
        of_class=None if not sample.task.has_classes else focus,
        effects=effects,
        per_class=per_class,
        words=[
            entry for entry in words.towards(explained, sample) if not multiclass or entry.of_class in busiest
        ],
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
        values = [sample.features.cell(name, row) for row in rows]
    return Effect(name, values, [float(f"{value:.4g}") for value in contributions], numeric=kind == "number")
