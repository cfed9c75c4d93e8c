"""What each word does, over all the explained texts."""

import numpy as np

from reportgen.explain.attributions import Estimate, FeatureValues
from reportgen.explain.maskers import TableMasker
from reportgen.results.explanation import MANY_TEXTS, OTHER_WORDS, ClassWeights, Weight

# More than a report shows, since the privacy gate may hold some back.
RANKED, PER_CLASS = 100, 30
# A word that fewer texts hold could single out one of them.
FEWEST_TEXTS = 3
# Words are ranked by nearly their mean contribution. The total would favour words that are in every text,
# and the plain mean those seen once, so the count is padded and raised to a power just under 1.
PRIOR_TEXTS, COUNT_POWER = 2, 0.85


def listable(estimate: Estimate) -> dict[str, FeatureValues]:
    masker = estimate.model.masker
    if not isinstance(masker, TableMasker) or not masker.texts:
        return {}
    fewest = FEWEST_TEXTS if len(estimate.attributions) >= MANY_TEXTS else 1
    found = estimate.by_feature(lambda feature: feature.word)
    return {word: each for word, each in found.items() if word != OTHER_WORDS and len(each.rows) >= fewest}


def by_class(words: dict[str, FeatureValues]) -> list[ClassWeights]:
    """The words that push most towards each class, with their mean contribution where they appear."""
    if not words:
        return []
    names, texts = list(words), np.array([[len(each.rows)] for each in words.values()])
    totals = np.array([each.values.sum(axis=0) for each in words.values()])
    if totals.shape[1] == 1:  # A regression's two "classes" are down and up.
        totals = np.column_stack([-totals, totals])
    order = np.argsort(-totals / (texts + PRIOR_TEXTS) ** COUNT_POWER, axis=0, kind="stable")
    means = totals / texts
    return [
        ClassWeights(k, [Weight(names[i], float(means[i, k])) for i in best if means[i, k] > 0])
        for k, best in enumerate(order[:PER_CLASS].T)
    ]
