"""What drives the model overall: importances, effects and words."""

import numpy as np

from reportgen.explain import importance, words
from reportgen.explain.attributions import Estimate
from reportgen.explain.cases import LISTED_COLUMNS
from reportgen.explain.stratified import systematic
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import plain
from reportgen.inputs.sample import Sample
from reportgen.results.base import Label
from reportgen.results.explanation import Case, ClassWeights, Effect, Explanation, Importance, Weight

# As many columns, classes and dots as a figure can show legibly.
EFFECTS, CLASSES, PLOTTED_ROWS = 10, 12, 600


def of(estimate: Estimate, sample: Sample, cases: list[Case]) -> Explanation:
    masker, listable = estimate.model.masker, words.listable(estimate)
    by_class = words.by_class(listable)
    # Of two classes only the positive one is described, and a regression has one output.
    outputs, focus, commonest = slice(-1, None), max(len(sample.classes) - 1, 0), []
    if sample.task.averages_classes:
        outputs, focus = slice(None), _class_with_most_errors(sample)
        commonest = sorted(np.argsort(-np.bincount(sample.truth), kind="stable")[:CLASSES].tolist())
        by_class = [each for each in by_class if each.of_class in commonest]

    per_class, effects = [], []
    if masker.words_only:
        ranking = importance.ranked(listable, estimate, sample, outputs)[: words.RANKED]
    else:
        columns = estimate.by_feature(lambda feature: masker.columns[feature.column])
        ranking = importance.ranked(columns, estimate, sample, outputs)
        ranking += [Importance(name, 0.0) for name in masker.columns if name not in columns]
        ranking = ranking[:LISTED_COLUMNS]
        top = [item.feature for item in ranking[:EFFECTS] if item.value > 0]
        values = estimate.table[:, [masker.columns.index(name) for name in top]]
        sizes = abs(values[estimate.resampled]).mean(axis=0)
        per_class = [ClassWeights(k, list(map(Weight, top, sizes[:, k].tolist()))) for k in commonest]
        rows, weights = estimate.explained
        plotted = systematic(weights, min(len(rows), PLOTTED_ROWS))
        plotted = plotted[np.argsort(rows[plotted])]
        effects = [
            _effect(sample, top[j], rows[plotted], values[plotted, j, focus])
            for j in np.argsort(-sizes[:, focus], kind="stable")
        ]
    return Explanation(
        estimate.method,
        estimate.model.scale,
        ranking,
        cases,
        features_are="words" if masker.words_only else "columns",
        rows=len(estimate.attributions),
        background_rows=estimate.background_rows,
        evaluations=estimate.model.evaluations,
        of_class=focus if sample.classes else None,
        effects=effects,
        per_class=per_class,
        words=by_class,
    )


def _class_with_most_errors(sample: Sample) -> int:
    """Of those that tie, the commonest."""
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
