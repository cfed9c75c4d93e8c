"""A task framed wrongly: a regression on class codes, or classes that are quantities."""

from typing import Any

import numpy as np

from reportgen.inputs.labels import key
from reportgen.inputs.sample import Sample

# More consecutive values than this are a count, and fewer numbered classes than that are plausibly grades.
MOST_CODES, FEWEST_QUANTITIES = 40, 8
# Enough to place the centre of each code.
ROWS = 5000


def codes_as_quantity(sample: Sample) -> dict[str, Any] | None:
    """The facts that show it, if the target of a regression is class codes."""
    rows = np.arange(0, sample.rows, max(1, sample.rows // ROWS))
    codes, code = np.unique(sample.truth[rows], return_inverse=True)
    if not 2 <= len(codes) <= MOST_CODES or (np.diff(codes) != 1).any() or np.bincount(code).min() < 10:
        return None
    facts = {"values": len(codes)}
    if len(codes) == 2:
        return facts
    if not (names := sample.features.named("number", "category")):
        return None
    from reportgen.diagnosis.encoding import TableEncoder

    frame = sample.features.frame[names].iloc[rows]
    if not (
        encoder := TableEncoder(kinds={name: sample.features.kinds[name] for name in names}).fit(frame)
    ).columns_:
        return None
    # Along a real scale (ratings, counts), values further apart have rows that differ more.
    table, size = encoder.transform(frame), np.bincount(code)
    centres = np.array([table[code == k].mean(axis=0) for k in range(len(codes))])
    first, second = np.triu_indices(len(codes), 1)
    apart = ((centres[first] - centres[second]) ** 2).sum(axis=1)
    by_chance = table.var(axis=0).sum() * (1 / size[first] + 1 / size[second])
    if apart.mean() < 8 * by_chance.mean():
        return None
    return facts if np.corrcoef(np.sqrt((apart - by_chance).clip(0)), second - first)[0, 1] < 0.5 else None


def quantity_as_classes(sample: Sample) -> dict[str, Any] | None:
    """The facts that show it, if the classes are numbers and the errors land next to the truth."""
    numbers = [key(label) for label in sample.classes]
    if (
        sample.predicted is None
        or len(numbers) < FEWEST_QUANTITIES
        or not all(isinstance(n, int | float) for n in numbers)
    ):
        return None
    rank = np.argsort(np.argsort(np.array(numbers, dtype=float)))
    wrong = sample.predicted != sample.truth
    truth, predicted = rank[sample.truth[wrong]], rank[sample.predicted[wrong]]
    if wrong.sum() < 30 or wrong.mean() < 0.2:
        return None
    steps = float(abs(truth - predicted).mean())
    by_chance = float(abs(truth - np.random.default_rng(0).permutation(predicted)).mean())
    facts = {"values": len(numbers), "steps": steps, "by_chance": by_chance}
    return facts if steps < 0.7 * by_chance else None
