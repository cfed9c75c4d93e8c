"""What each word does, over all the explained texts."""

from collections import defaultdict

import numpy as np

from reportgen.explain.explained import Explained
from reportgen.inputs.sample import Sample
from reportgen.results.explanation import MANY_TEXTS, OTHER_WORDS, ClassWeights, Weight

# More than a report shows, since the privacy gate may hold some back.
WORDS = 30


def _uses(explained: Explained) -> dict[str, list[tuple[int, np.ndarray]]]:
    """For each word, its values in the rows that hold it, with their places."""
    seen: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    for place, (row, each) in enumerate(zip(explained.rows.tolist(), explained.overall, strict=True)):
        for player, value in zip(explained.masker.players(row), each.values, strict=True):
            if player.word is not None and player.word != OTHER_WORDS:
                seen[player.word].append((place, value))
    fewest_texts = 3 if len(explained.rows) >= MANY_TEXTS else 1
    return {word: uses for word, uses in seen.items() if len(uses) >= fewest_texts}


def sizes(explained: Explained) -> dict[str, np.ndarray]:
    """Each word's absolute value in every explained row."""
    return {
        word: np.bincount(
            [place for place, _ in uses],
            abs(np.array([value for _, value in uses])).mean(axis=1),
            len(explained.rows),
        )
        for word, uses in _uses(explained).items()
    }


def towards(explained: Explained, sample: Sample) -> list[ClassWeights]:
    """The words that push most towards each class."""
    count, seen = len(explained.rows), _uses(explained)
    if not seen:
        return []
    push = np.array([np.sum([value for _, value in uses], axis=0) / count for uses in seen.values()])
    if not sample.task.has_classes:
        push = np.column_stack([-push, push])
    # A word in every text adds up to much while telling nothing: rank by the push per use too.
    merit = push / np.array([[len(uses) + 2] for uses in seen.values()]) ** 0.85
    names = list(seen)
    return [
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
