"""Measures confirmed rules on all rows, and keeps those worth a reader's attention."""

from collections.abc import Sequence

import numpy as np

from reportgen.evaluation.evaluation import Evaluation
from reportgen.metrics.tables import Cells
from reportgen.resampling import Z
from reportgen.results.segments import Condition, Segment

# With many rows any gap is real, but one under a fifth is not worth acting on.
SMALLEST_RATIO = 1.2


def segments(
    rules: Sequence[list[Condition]], insides: Sequence[np.ndarray], evaluation: Evaluation
) -> list[Segment]:
    """`insides` says, for each rule, which cells meet it."""
    kept: list[Segment] = []
    weight, loss = evaluation.design.weight, evaluation.totals.cells.loss
    covered = np.zeros(len(weight), dtype=bool)
    for conditions, inside in zip(rules, insides, strict=True):
        own = inside & ~covered
        stands_alone = (
            weight @ own >= weight @ inside / 2
            and loss @ own / (weight @ own) > SMALLEST_RATIO * loss.sum() / weight.sum()
        )
        if (stands_alone or not kept) and (segment := _measured(conditions, inside, evaluation)):
            kept.append(segment)
            covered |= inside
    return kept


def _measured(conditions: list[Condition], inside: np.ndarray, evaluation: Evaluation) -> Segment | None:
    error, rest = (evaluation.take(np.flatnonzero(side)).mean_loss.estimate() for side in (inside, ~inside))
    if not error.value or rest.value is None or error.value < SMALLEST_RATIO * rest.value:
        return None
    cells = evaluation.totals.cells
    levels = [evaluation.task.mean_target(cells, side) for side in (inside, ~inside)]

    from_target, gap = _expected_from_target(cells, inside) - rest.value, error.value - rest.value
    standard_error = (error.value - error.bounds[0]) / Z
    explained = from_target >= 0.75 * gap or (
        from_target >= gap / 2 and gap - from_target < 2 * standard_error
    )
    share = float(cells.loss @ inside / cells.loss.sum())
    return Segment(
        conditions,
        int(cells.design.rows @ inside),
        error,
        rest,
        share,
        levels[0],
        levels[1],
        bool(explained),
    )


def _expected_from_target(cells: Cells, inside: np.ndarray) -> float:
    """The segment's error if its rows failed like other rows of the same class, or of a similar target."""
    stratum, weight = cells.stratum, cells.design.weight
    assert stratum is not None
    outside = np.bincount(stratum, cells.loss * ~inside) / np.bincount(stratum, weight * ~inside)
    # Where the segment holds nearly all of a stratum, nothing tells the two apart.
    overall = np.bincount(stratum, cells.loss) / np.bincount(stratum, weight)
    rate = np.nan_to_num(np.where(np.bincount(stratum, cells.design.rows * ~inside) >= 10, outside, overall))
    return float(np.average(rate[stratum[inside]], weights=weight[inside]))
