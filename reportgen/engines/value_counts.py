"""The first pass over all rows: a count for each combination of truth and prediction.

That table is small, and the checks of a test set in memory run on it, with one row for each combination.
"""

import operator
from dataclasses import dataclass, replace
from functools import reduce

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.engines.expressions import argmax, is_missing, lookup, number
from reportgen.engines.sources import Roles, Source
from reportgen.errors import InputError
from reportgen.inputs import validation
from reportgen.inputs.labels import Factorized
from reportgen.inputs.predictions import Examples, Predictions
from reportgen.inputs.rows import align
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import SUM_TOLERANCE
from reportgen.options import Options

# Bounds what reaches the driver when a column of labels turns out to hold a different value in every row.
MOST_CELLS = 2_000_000
# Single rows show which class each score belongs to. So many in all, and no fewer for a rare predicted class,
# put that beyond chance.
EXAMPLES, EXAMPLES_PER_CLASS = 20_000, 200


@dataclass(frozen=True)
class ValueCounts:
    cells: pd.DataFrame
    """`rows`, `weight`, and the sum, minimum and maximum of each number, by raw `truth` and `predicted`."""
    template: Sample
    """A checked sample with one row per cell, whose classes, score layout and threshold hold for all rows."""
    without_truth: int

    @property
    def rows(self) -> int:
        return int(self.cells["rows"].sum())


def pairs(source: Source, truth: str, predicted: str) -> pd.DataFrame:
    """The distinct `truth` and `predicted`, with the number of rows of each in `len`."""
    query = source.frame.select(truth=source.column(truth), predicted=source.column(predicted))
    return source.collect(query.group_by("truth", "predicted").agg(nw.len()).head(MOST_CELLS))


def count(
    source: Source, roles: Roles, pilot: Predictions, options: Options, *, regression: bool
) -> ValueCounts:
    """`pilot` has the predictions of a few rows, for the names and the meaning of the scores."""
    numbers = {f"score{place}": name for place, name in enumerate(roles.scores)}
    numbers |= {"weight": roles.weight} if roles.weight else {}
    keys = {"blank": is_missing(source, roles.truth)}
    if regression:
        assert roles.predicted is not None
        numbers |= {"truth": roles.truth, "predicted": roles.predicted}
    else:
        keys |= {"truth": source.column(roles.truth), **_decision_keys(source, roles, pilot, options)}
        keys |= {"predicted": source.column(roles.predicted)} if roles.predicted else {}
    values = {role: number(source, name) for role, name in numbers.items()}
    weighted = {"weighted_truth": values["truth"] * values.get("weight", 1.0)} if regression else {}
    sums = [nw.col(role).sum() for role in (*values, *weighted)]
    ends = [
        getattr(nw.col(role), end)().alias(f"{role}_{end}")
        for role in values
        for end in ("min", "max", "count")
    ]
    query = (
        source.frame.select(**keys, **values, **weighted)
        .group_by(*keys)
        .agg(nw.len().alias("rows"), *sums, *ends)
    )
    cells = source.collect(query.head(MOST_CELLS)).sort_values(list(keys), ignore_index=True)

    without_truth = int(cells["rows"][cells["blank"]].sum())
    cells = cells[~cells["blank"]].reset_index(drop=True)
    if cells.empty:
        raise InputError(f"{roles.truth!r} has no rows with a value, so there is nothing to evaluate.")
    _check_numbers(cells, numbers)
    if (
        roles.predicted
        and not regression
        and (absent := cells["rows"][Factorized.of("the predictions", cells["predicted"]).codes < 0].sum())
    ):
        raise InputError(f"{roles.predicted!r} is missing in {absent:,} rows. Fill in or remove them.")
    if not roles.weight:
        cells["weight"] = cells["rows"].astype(float)
    elif not cells["weight"].any():
        raise InputError("sample_weight is 0 in every row.")
    if roles.row_id:
        _check_row_id(source, roles.truth, roles.row_id)
    if (
        roles.scores
        and not regression
        and not pilot.metadata.guaranteed
        and (roles.predicted or len(roles.scores) > 2)
    ):
        pilot = replace(pilot, examples=_examples(source, roles, cells))
    return ValueCounts(
        cells, _template(source, cells, roles, pilot, options, regression=regression), without_truth
    )


def _check_numbers(cells: pd.DataFrame, names: dict[str, str]) -> None:
    for role, name in names.items():
        lowest, faults = (0, "missing, negative") if role == "weight" else (-limits.NUMBER, "missing")
        complete = cells[f"{role}_count"] == cells["rows"]
        if not (complete & (cells[f"{role}_min"] >= lowest) & (cells[f"{role}_max"] < limits.NUMBER)).all():
            raise InputError(
                f"{name!r} is {faults} or beyond ±{limits.NUMBER:g} in some rows. Fill in or remove them."
            )


def _check_row_id(source: Source, truth: str, name: str) -> None:
    keys = source.frame.filter(~is_missing(source, truth)).select(key=source.column(name))
    faulty = keys.group_by("key").agg(nw.len()).filter((nw.col("len") > 1) | nw.col("key").is_null())
    found = source.collect(faulty.head(3))
    validation.check_row_id(found["key"].repeat(found["len"].clip(upper=2)))


def _examples(source: Source, roles: Roles, cells: pd.DataFrame) -> Examples:
    even = EXAMPLES / cells["rows"].sum()
    columns = {f"score{place}": number(source, name) for place, name in enumerate(roles.scores)}
    rate = nw.lit(even)
    if roles.predicted:
        rows = cells.groupby("predicted", observed=True)["rows"].sum()
        columns["predicted"] = source.column(roles.predicted)
        rate = lookup(columns["predicted"], rows.index, np.maximum(even, EXAMPLES_PER_CLASS / rows), 0.0)
    drawn = source.frame.filter(~is_missing(source, roles.truth) & (nw.col("chance") < rate))
    found = source.collect(drawn.select(truth=source.column(roles.truth), **columns))
    return Examples(found["truth"], found.get("predicted"), found.filter(like="score").to_numpy())


def _decision_keys(source: Source, roles: Roles, pilot: Predictions, options: Options) -> dict[str, nw.Expr]:
    """Grouping keys that separate the rows on each side of any threshold or argmax that could apply. The mean
    score of a cell then gives the same prediction as each of its rows."""
    scores = [number(source, name) for name in roles.scores]
    keys = {"largest": argmax(scores)} if len(scores) > 1 else {}
    if len(scores) > 1:
        excess = nw.sum_horizontal(scores) - 1
        keys |= {"over": excess > SUM_TOLERANCE, "under": excess < -SUM_TOLERANCE}
    if 1 <= len(scores) <= 2:
        given = [*pilot.metadata.thresholds, *([] if options.threshold is None else [options.threshold])]
        compared = [*scores, scores[1] - scores[0]] if len(scores) == 2 else scores
        cuts = sorted({0.0, 0.5, *(cut for each in given for cut in (each, 1 - each, -each))})
        for place, score in enumerate(compared):
            keys[f"side{place}"] = reduce(
                operator.add, [(score >= cut).cast(nw.Int32) + (score > cut).cast(nw.Int32) for cut in cuts]
            )
    return keys


def _template(
    source: Source,
    cells: pd.DataFrame,
    roles: Roles,
    pilot: Predictions,
    options: Options,
    *,
    regression: bool,
) -> Sample:
    truth = source.restore(pd.DataFrame({roles.truth: cells["truth"]}))[roles.truth]
    rows = replace(align(("y_true", truth), ("features", None), options), counts=cells["rows"].to_numpy())
    predictions = replace(pilot, predicted=cells["predicted"] if roles.predicted else None)
    if pilot.scores is not None:
        lowest, highest = (cells.filter(regex=rf"score\d+_{end}").to_numpy() for end in ("min", "max"))
        means = cells.filter(regex=r"score\d+$").to_numpy() / cells[["rows"]].to_numpy()
        # Rounding could take a mean across a threshold that none of its rows crosses.
        scores = pd.DataFrame(np.clip(means, lowest, highest), columns=pilot.scores.columns)
        predictions = replace(predictions, scores=scores, span=(float(lowest.min()), float(highest.max())))
    return validation.check(rows, predictions, options, regression=regression)
