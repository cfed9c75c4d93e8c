"""How much each column or word matters, and how far sampling may have moved that."""

import math

import numpy as np

from reportgen.explain import words
from reportgen.explain.cases import LISTED_COLUMNS
from reportgen.explain.explained import Explained
from reportgen.explain.pairs import walks_variance
from reportgen.inputs.sample import Sample
from reportgen.resampling import Z
from reportgen.results.explanation import Importance

# More than a report shows, since the privacy gate may hold some back.
RANKED_WORDS = 100
WAY_BACK = 1.4
# What is taken for noise in a column that holds nothing else.
MOST_NOISE = 0.7


def of(explained: Explained, size: np.ndarray, sample: Sample) -> list[Importance]:
    """Largest first. `size` is what `sizes` gives."""
    share, unseen = explained.weights, 1 - len(size) / sample.rows

    def importance(name: str, by_row: np.ndarray, drift: np.ndarray, variance: float = 0.0) -> Importance:
        value = float(share @ by_row)
        # The spread between rows holds the drift too, but counts only as far as rows were left out.
        variance += share**2 @ (unseen * (by_row - value) ** 2 + (1 - unseen) * drift**2)
        return Importance(name, value, Z * math.sqrt(variance))

    def by_column(values: np.ndarray) -> np.ndarray:
        return values[:, :, 0 if sample.task.averages_classes else -1 :].mean(axis=2).T

    if explained.words_only:
        of_words = words.sizes(explained.drifts())
        found = [importance(word, each, of_words[word]) for word, each in words.sizes(explained).items()]
    else:
        noise = by_column(np.broadcast_to(explained.noise, size.shape)).T
        variance = walks_variance(noise, share) + explained.donors_error**2
        drifted = np.ndim(explained.overall[0].drift)
        drifts = by_column(abs(explained.drifts().table())) if drifted else np.zeros((len(variance), 1))
        found = list(map(importance, explained.masker.columns, by_column(size), drifts, variance))
    found.sort(key=lambda item: -item.value)
    return found[: RANKED_WORDS if explained.words_only else LISTED_COLUMNS]


def sizes(table: np.ndarray, explained: Explained) -> np.ndarray:
    """Absolute values, less what noise adds to them on average. Left in, it would flatter the weak columns.

    As much noise again would add `max(noise - size, 0)`. From there the way back to no noise is as long where
    the true values are spread out, and 2.4 times as long where they are all near 0.
    """
    size, share = abs(table), explained.weights
    excess = WAY_BACK * np.maximum(explained.noise - size, 0)
    held, lost = np.tensordot(share, size, 1), np.tensordot(share, excess, 1)
    return size - excess * np.minimum(1, MOST_NOISE * held / np.where(lost > 0, lost, 1))
