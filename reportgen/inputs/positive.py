"""Decides which of two classes is the one to detect."""

from numbers import Real
from typing import Any

import numpy as np

from reportgen.inputs.labels import NEGATIONS, Classes, key, plain, polarities, polarity, words

# The class to detect is usually the rarer. Nearer to a half than this, being rarer says too little.
RARE_SHARE = 0.4
# Enough of a word to see that "survive" and "survived" are one.
STEM = 4
# Names for the class that an outlier detector does not flag.
_NORMAL = {"normal", "benign", "benigno", "inlier", "ok", "good", "legit", "legitimate", "genuine", "healthy"}


def with_second_class(classes: Classes, positive: Any) -> Classes:
    """A test set that shows one class alone is still binary."""
    only = classes.values[0]
    if positive is not None and classes.find(positive) is None:
        return classes.extended([plain(positive)])
    if isinstance(only, int) and only in (0, 1):
        return classes.extended([not only if isinstance(only, bool) else 1 - only])
    return Classes([only, None], classes.spellings)


def by_convention(classes: Classes) -> int | None:
    """The larger of two numbers, or the class that affirms what the other denies."""
    first, second = map(key, classes.values)
    if isinstance(first, Real) and isinstance(second, Real):
        return 1 if float(second) > float(first) else 0
    meanings = polarities(classes.values)
    if meanings.count(True) == 1:
        return meanings.index(True)
    if meanings[0] is False and second is None:
        return 1
    name_words = [words(str(value)) for value in classes.values]
    differing = [[word for word in own if word not in other] for own, other in (name_words, name_words[::-1])]
    if len(differing[0]) == len(differing[1]) == 1 and set(
        meanings := [polarity(own[0]) for own in differing]
    ) == {
        True,
        False,
    }:
        return meanings.index(True)  # tested_positive beside tested_negative
    return next((code for code in (0, 1) if _denies(name_words[1 - code], name_words[code])), None)


def _denies(denial: list[str], affirmation: list[str]) -> bool:
    if NEGATIONS & set(affirmation):
        return False
    if "".join(denial) in {negation + "".join(affirmation) for negation in NEGATIONS}:
        return True
    shared = {word[:STEM] for word in denial} & {word[:STEM] for word in affirmation}
    return bool(NEGATIONS & set(denial)) and (len(denial) == 1 or bool(shared))


def anomaly(classes: Classes) -> int | None:
    """For an outlier detector: the -1 of its own convention, the class beside a normal one, or the
    positive."""
    if (code := classes.find(-1)) is not None:
        return code
    normal = [
        bool(_NORMAL & set(name_words) and not NEGATIONS & set(name_words))
        for name_words in map(words, map(str, classes.values))
    ]
    return normal.index(False) if normal.count(True) == 1 else by_convention(classes)


def choose(classes: Classes, rows: np.ndarray, positive: Any) -> Classes:
    """`rows` is how often each of the two classes is the truth."""
    if positive is not None:
        return classes.with_positive(classes.code(positive, "positive class"))
    if (code := by_convention(classes)) is not None:
        return classes.with_positive(code)
    if rows.min() <= RARE_SHARE * rows.sum() + 1e-9:
        return classes.with_positive(int(rows.argmin()))
    return classes.with_positive(1, guess=True)
