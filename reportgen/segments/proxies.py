"""Finds the proxies: columns that merely restate the target, the model's output or its error."""

from typing import Literal

import numpy as np
import pandas as pd

from reportgen.inputs import score_names
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import polarity
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import in_unit_range
from reportgen.segments.conditions import MOST_COLUMNS, levels_of

ProxyOf = Literal["target", "output", "error"]
# A proxy agrees so closely that a sample shows it. On a few rows, any column may agree by chance.
INSPECTED_ROWS, FEWEST_ROWS = 5000, 30
# A column that determines the target leads all others in any few rows.
SCREENED_ROWS, SCREENED_COLUMNS = 500, 10
_OUTCOME_WORDS = {
    "correct",
    "incorrect",
    "right",
    "wrong",
    "ok",
    "error",
    "hit",
    "miss",
    "acierto",
    "fallo",
    "correcto",
}


def proxy_columns(sample: Sample, seed: int) -> dict[str, tuple[ProxyOf, float]]:
    """Each with how much of that quantity it accounts for, from 0 to 1."""
    if sample.rows < FEWEST_ROWS:
        return {}
    rows = _inspected(sample, seed)
    features, truth = sample.features, sample.truth[rows]
    outputs, errors = _outputs_and_errors(sample, rows)
    found: dict[str, tuple[ProxyOf, float]] = {}
    names = features.named("number", "category")
    for name in [*names[:MOST_COLUMNS], *_nearest_the_target(sample, rows, names[MOST_COLUMNS:])]:
        column = features.frame[name].iloc[rows]
        numbers = as_floats(column, "number") if features.kinds[name] == "number" else None
        ranks = None if numbers is None else _ranks(numbers)
        levels, few = _levels(column, numbers, ranks)
        # What the model reads was there before its output.
        if name not in features.model_columns:
            if _is_error(sample, rows, column, levels if few else None) or _follows(ranks, errors):
                found[name] = ("error", 1.0)
                continue
            same_answer = (
                sample.labels
                and sample.predicted is not None
                and _impurity_removed(levels, sample.predicted[rows]) > 0.99
            )
            if (
                same_answer
                or _follows(ranks, outputs)
                or _is_other_output(sample, rows, name, levels if few else None, numbers)
            ):
                found[name] = ("output", 1.0)
                continue
        if (share := _determines_target(sample, truth, levels, few, numbers, ranks)) is not None:
            found[name] = ("target", share)
    return found


def _nearest_the_target(sample: Sample, rows: np.ndarray, names: list[str]) -> list[str]:
    """Of the columns that a wide table leaves no time for, the few that are most correlated with it."""
    numbers = [name for name in names if sample.features.frame[name].dtype.kind in "fiub"]
    if not numbers:
        return []
    rows = rows[:: 1 + len(rows) // SCREENED_ROWS]
    table = np.nan_to_num(sample.features.frame[numbers].iloc[rows].to_numpy(float, na_value=np.nan))
    truth = sample.truth[rows]
    strength = np.nan_to_num(abs((truth - truth.mean()) @ table) / table.std(axis=0), posinf=0)
    return [numbers[place] for place in np.argsort(-strength, kind="stable")[:SCREENED_COLUMNS]]


def _inspected(sample: Sample, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    if not sample.task.has_positive:
        return rng.choice(sample.rows, min(sample.rows, INSPECTED_ROWS), replace=False)
    sides = [np.flatnonzero(sample.truth == k) for k in (0, 1)]
    sizes = [min(len(side), max(200, INSPECTED_ROWS * len(side) // sample.rows)) for side in sides]
    return np.concatenate(
        [rng.choice(side, size, replace=False) for side, size in zip(sides, sizes, strict=True)]
    )


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred and of unit length, so that a dot product is a rank correlation."""
    _, place, count = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(count) - count / 2)[place] - len(values) / 2
    return ranks / (np.linalg.norm(ranks) or 1)


def _levels(
    column: pd.Series, numbers: np.ndarray | None, ranks: np.ndarray | None
) -> tuple[np.ndarray, bool]:
    if numbers is None or ranks is None:
        return levels_of(column)[0] + 1, True
    distinct, levels = np.unique(numbers, return_inverse=True)
    if len(distinct) <= len(numbers) / 10 and len(distinct) <= 64:
        return levels, True
    cuts = np.quantile(ranks, np.linspace(0, 1, min(64, len(numbers) // 8) + 1)[1:-1])
    return np.where(np.isnan(numbers), 0, 1 + np.searchsorted(cuts, ranks)), False


def _outputs_and_errors(sample: Sample, rows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    outputs, errors = [], []
    truth = sample.truth[rows]
    if not sample.task.has_classes:
        assert sample.predicted is not None
        predicted = sample.predicted[rows]
        error = predicted - truth
        outputs, errors = (
            [predicted],
            [error, abs(error), error / truth, abs(error / truth), error / predicted],
        )
    elif sample.scores is not None:
        scores = sample.scores[rows]
        outputs = [*scores.T[:20], scores.max(axis=1)]
        errors = [scores[np.arange(len(rows)), truth], truth - scores[:, -1]]
    return [_ranks(values) for values in outputs], [_ranks(values) for values in errors]


def _follows(ranks: np.ndarray | None, quantities: list[np.ndarray]) -> bool:
    return ranks is not None and any(abs(ranks @ quantity) >= 0.99 for quantity in quantities)


def _is_other_output(
    sample: Sample, rows: np.ndarray, name: str, levels: np.ndarray | None, numbers: np.ndarray | None
) -> bool:
    """The same model's score cut at another threshold, the scores behind its predictions, or a column that is
    named as a prediction and goes with them."""
    predicted = None if sample.predicted is None else sample.predicted[rows]
    scores = [] if sample.scores is None else list(sample.scores[rows].T[:20])
    outputs = scores if sample.labels else [sample.predicted[rows]] if sample.predicted is not None else []
    if levels is not None and any(_are_steps_of(levels, output) for output in outputs):
        return True
    answers = (
        outputs
        if sample.labels is None or predicted is None
        else [(predicted == k).astype(float) for k in np.unique(predicted)[:20]]
    )
    is_share = numbers is not None and levels is None and in_unit_range(np.nan_to_num(numbers))
    if (
        is_share
        and sample.labels
        and predicted is not None
        and any(_separates(numbers, answer > 0) for answer in answers)
    ):
        return True
    if not score_names.is_output(name):
        return False
    if is_share and score_names.is_confidence(name):
        return True
    columns = [numbers] if numbers is not None else [np.asarray(levels == k, float) for k in range(1, 21)]
    return any(abs(_ranks(column) @ _ranks(answer)) >= 0.3 for column in columns for answer in answers)


def _are_steps_of(levels: np.ndarray, output: np.ndarray) -> bool:
    """Whether each level is one stretch of the output. Where the output has few values, so is many a
    feature."""
    steps = np.count_nonzero(np.diff(levels[np.argsort(output, kind="stable")]))
    sizes = np.bincount(levels)
    return bool(
        steps == np.count_nonzero(sizes) - 1
        and len(levels) - sizes.max() >= 5
        and len(np.unique(output)) > 2 * len(sizes) + 5
    )


def _separates(score: np.ndarray | None, flagged: np.ndarray) -> bool:
    """Whether nearly every flagged row scores above, or below, nearly every other."""
    if score is None or min(flagged.sum(), (~flagged).sum()) < 5:
        return False
    inside, outside = (np.nanquantile(score[side], [0.05, 0.95]) for side in (flagged, ~flagged))
    return bool(inside[0] > outside[1] or outside[0] > inside[1])


def _is_error(sample: Sample, rows: np.ndarray, column: pd.Series, levels: np.ndarray | None) -> bool:
    if levels is None or not sample.task.has_classes or sample.predicted is None:
        return False
    wrong = (sample.predicted[rows] != sample.truth[rows]).astype(int)
    if _impurity_removed(levels, wrong) < 0.999:
        return False
    # A real column can hold every error too (one broken channel), so it must also read like an outcome.
    values = [value for value in levels_of(column)[1] if value is not None]
    outcomes = all(polarity(v) is not None or str(v).lower() in _OUTCOME_WORDS for v in values)
    cells = sample.truth[rows] * len(sample.classes) + sample.predicted[rows]
    return outcomes or _impurity_removed(cells, levels) > 0.999 or _impurity_removed(levels, cells) > 0.999


def _impurity_removed(levels: np.ndarray, labels: np.ndarray) -> float:
    """The share of the labels' impurity that each row's level removes, judged without that row."""
    labels = np.unique(labels, return_inverse=True)[1]
    classes = labels.max() + 1
    if classes < 2 or (levels.max() + 1) * classes > 1_000_000:
        return 0.0
    table = np.bincount(levels * classes + labels, minlength=(levels.max() + 1) * classes).reshape(
        -1, classes
    )
    size = table.sum(axis=1)
    impurity = 1 - ((table.sum(axis=0) / len(labels)) ** 2).sum()
    left = np.where(
        size > 1, (table * (size[:, None] - table)).sum(axis=1) / np.maximum(size - 1, 1), size * impurity
    )
    return float(1 - left.sum() / len(labels) / impurity)


def _determines_target(
    sample: Sample,
    truth: np.ndarray,
    levels: np.ndarray,
    few: bool,
    numbers: np.ndarray | None,
    ranks: np.ndarray | None,
) -> float | None:
    """Honest predictors stay under these limits: the best measurement of an iris tells 0.9 of its species."""
    if not sample.task.has_classes:
        if numbers is None or ranks is None:
            return None
        share = float(np.fmax(abs(ranks @ _ranks(truth)), abs(np.corrcoef(numbers, truth)[0, 1]))) ** 2
        return share if share >= 0.97 else None
    if np.sort(np.bincount(truth, minlength=2))[-2] < 10:
        return None
    share = _impurity_removed(levels, truth)
    # A column with one value for each class is the label itself, with a few rows in 100 changed.
    is_flag = len(np.unique(levels)) <= len(sample.classes) + 1
    if share >= (0.7 if is_flag else 0.8 if few else 0.95):
        return share
    if sample.task.has_positive and numbers is not None and not np.isnan(numbers).any():
        low, high = sorted((np.quantile(numbers[truth == k], [0.002, 0.998]) for k in (0, 1)), key=sum)
        # A cut through a bell-shaped measurement tells at most 0.64; a noisy copy of the label has two humps.
        share = 1.0 if low[1] < high[0] else float(np.corrcoef(numbers, truth)[0, 1] ** 2)
        return share if share >= 0.8 else None
    return None
