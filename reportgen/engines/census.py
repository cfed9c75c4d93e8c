"""The first pass: how many rows there are of each truth and answer, which settles the task and the
classes."""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.engines.sources import Source
from reportgen.errors import InputError
from reportgen.inputs import predictions
from reportgen.inputs.answers import Answers, Examples
from reportgen.inputs.labels import Coded, plain
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import SUM_TOLERANCE
from reportgen.options import Options

MOST_CELLS = 2_000_000
# The rows that show what the scores mean: so many in all, and at least so many of each predicted class.
EXAMPLES, EXAMPLES_PER_CLASS = 20_000, 200
UNNAMED = "\0score "
"""How the columns of a model's scores begin, which no column of the user's does."""


@dataclass(frozen=True)
class Roles:
    """The user's column names."""

    truth: str
    predicted: str | None
    scores: list[str]
    features: list[str]
    groups: list[str]
    weight: str | None
    row_id: str | None


@dataclass(frozen=True)
class Census:
    cells: pd.DataFrame
    """`rows`, `weight` and the least and most of each number, by the raw `truth` and `predicted`."""
    template: Sample
    """One row for each cell: it carries the classes, the layout of the scores and the threshold."""
    without_truth: int

    @property
    def rows(self) -> int:
        return int(self.cells["rows"].sum())


def number(source: Source, name: str) -> nw.Expr:
    return source.column(name).cast(nw.Float64)


def is_missing(source: Source, name: str) -> nw.Expr:
    column, dtype = source.column(name), source.frame.collect_schema()[f"c{source.names.index(name)}"]
    if dtype.is_float():
        return column.is_null() | column.is_nan()
    return column.is_null() | (column.str.strip_chars() == "") if dtype == nw.String else column.is_null()


def first_largest(columns: list[nw.Expr]) -> nw.Expr:
    """The place of the largest, as argmax gives it."""
    largest = nw.max_horizontal(columns)
    return nw.min_horizontal(
        [nw.when(each == largest).then(place).otherwise(len(columns)) for place, each in enumerate(columns)]
    )


def take(source: Source, roles: Roles, answers: Answers, options: Options) -> Census:
    """`answers` are those of a few rows. They say what the scores are, and whether this is a regression."""
    numbers = {f"score{place}": name for place, name in enumerate(roles.scores)}
    numbers |= {"weight": roles.weight} if roles.weight else {}
    keys = {"blank": is_missing(source, roles.truth)}
    if answers.regression:
        assert roles.predicted is not None
        numbers |= {"truth": roles.truth, "predicted": roles.predicted}
    else:
        keys |= {"truth": source.column(roles.truth), **_sides(source, roles, answers, options)}
        keys |= {"predicted": source.column(roles.predicted)} if roles.predicted else {}
    values = {role: number(source, name) for role, name in numbers.items()}
    weighted = {"weighted_truth": values["truth"] * values.get("weight", 1.0)} if answers.regression else {}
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
    for role, name in numbers.items():
        least = 0 if role == "weight" else -limits.NUMBER
        if not (
            (cells[f"{role}_count"] == cells["rows"])
            & (cells[f"{role}_min"] >= least)
            & (cells[f"{role}_max"] < limits.NUMBER)
        ).all():
            raise InputError(
                f"{name!r} is missing{', negative' * (role == 'weight')} or beyond ±{limits.NUMBER:g} "
                "in some rows. Fill in or remove them."
            )
    if (
        roles.predicted
        and not answers.regression
        and (absent := cells["rows"][Coded.of("the predictions", cells["predicted"]).codes < 0].sum())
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
        and not answers.regression
        and not answers.vouched
        and (roles.predicted or len(roles.scores) > 2)
    ):
        answers = replace(answers, examples=_examples(source, roles, cells))
    return Census(cells, _template(source, cells, roles, answers, options), without_truth)


def _check_row_id(source: Source, truth: str, name: str) -> None:
    keys = source.frame.filter(~is_missing(source, truth)).select(key=source.column(name))
    odd = keys.group_by("key").agg(nw.len()).filter((nw.col("len") > 1) | nw.col("key").is_null())
    found = source.collect(odd.head(3))
    predictions.check_row_id(found["key"].repeat(found["len"].clip(upper=2)))


def _examples(source: Source, roles: Roles, cells: pd.DataFrame) -> Examples:
    even = EXAMPLES / cells["rows"].sum()
    columns, rate = (
        {f"score{place}": number(source, name) for place, name in enumerate(roles.scores)},
        nw.lit(even),
    )
    if roles.predicted:
        rows, columns["predicted"] = (
            cells.groupby("predicted", observed=True)["rows"].sum(),
            source.column(roles.predicted),
        )
        rate = lookup(columns["predicted"], rows.index, np.maximum(even, EXAMPLES_PER_CLASS / rows), 0.0)
    drawn = source.frame.filter(~is_missing(source, roles.truth) & (nw.col("chance") < rate))
    found = source.collect(drawn.select(truth=source.column(roles.truth), **columns))
    return Examples(found["truth"], found.get("predicted"), found.filter(like="score").to_numpy())


def _sides(source: Source, roles: Roles, answers: Answers, options: Options) -> dict[str, nw.Expr]:
    """Keys that keep rows apart wherever a decision could part them, so that a cell's mean score decides
    as its rows do."""
    scores = [number(source, name) for name in roles.scores]
    sides = {"largest": first_largest(scores)} if len(scores) > 1 else {}
    if len(scores) > 1:
        excess = nw.sum_horizontal(scores) - 1
        sides |= {"over": excess > SUM_TOLERANCE, "under": excess < -SUM_TOLERANCE}
    if 1 <= len(scores) <= 2:
        given = [*answers.thresholds, *([] if options.threshold is None else [options.threshold])]
        compared = [*scores, scores[1] - scores[0]] if len(scores) == 2 else scores
        cuts = sorted({0.0, 0.5, *(cut for each in given for cut in (each, 1 - each, -each))})
        for place, score in enumerate(compared):
            sides[f"side{place}"] = reduce(
                operator.add, [(score >= cut).cast(nw.Int32) + (score > cut).cast(nw.Int32) for cut in cuts]
            )
    return sides


def _template(
    source: Source, cells: pd.DataFrame, roles: Roles, answers: Answers, options: Options
) -> Sample:
    """The in-memory route settles everything, on one row per cell."""
    bare = replace(options, sample_weight=None, groups=None, row_id=None)
    rows = predictions.gather(
        ("y_true", source.restore(pd.DataFrame({roles.truth: cells["truth"]}))[roles.truth]),
        ("features", None),
        bare,
    )
    rows.stands_for = cells["rows"].to_numpy()
    answers = replace(answers, predicted=cells["predicted"] if roles.predicted else None)
    if roles.scores:
        ends = [cells.filter(regex=rf"score\d+_{end}").to_numpy() for end in ("min", "max")]
        means = cells.filter(regex=r"score\d+$").to_numpy() / cells[["rows"]].to_numpy()
        assert answers.scores is not None
        scores = pd.DataFrame(np.clip(means, *ends), columns=answers.scores.columns)
        answers = replace(answers, scores=scores, span=(float(ends[0].min()), float(ends[1].max())))
    return predictions.build(rows, answers, bare)


def lookup(column: nw.Expr, values: Any, outcomes: Any, default: float) -> nw.Expr:
    """A few values compare faster one by one than through a map."""
    mapping = {
        value.item() if isinstance(value, np.generic) else value: outcome
        for value, outcome in zip(values, np.asarray(outcomes).tolist(), strict=True)
        if plain(value) is not None
    }
    if len(mapping) > 16:
        return column.replace_strict(
            mapping, default=default, return_dtype=nw.Float64 if isinstance(default, float) else nw.Int64
        )
    result = nw.lit(default)
    for value, outcome in mapping.items():
        result = nw.when(column == nw.lit(value)).then(nw.lit(outcome)).otherwise(result)
    return result
