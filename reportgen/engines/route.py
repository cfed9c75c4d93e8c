"""From `data=` and column names to the pipeline: in memory where the rows fit, on an engine where they do
not."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import pandas as pd

from reportgen.engines import census, drawing, sources
from reportgen.engines.census import UNNAMED, Roles
from reportgen.engines.population import Reduced
from reportgen.engines.sources import Source
from reportgen.errors import InputError
from reportgen.files import datasets
from reportgen.files.datasets import Columns
from reportgen.files.reading import Reading
from reportgen.inputs import predictions, task, vectors
from reportgen.inputs.answers import Answers
from reportgen.models import connected, feeding
from reportgen.models.adapter import Adapter
from reportgen.models.connected import Model
from reportgen.options import Options

PILOT_ROWS = 5_000
_PREDICTED = "\0predicted"


def fits_in_a_sample(rows: pd.DataFrame) -> bool:
    return len(rows) <= drawing.EVEN_ROWS


def opened(data: Any, reading: Reading, cleanup: ExitStack) -> Source | pd.DataFrame:
    """The source, or all of its rows where they are no more than a sample would be."""
    source = sources.open_source(data, reading, cleanup)
    if fits_in_a_sample(few := source.head(drawing.EVEN_ROWS + 1)):
        return few
    if reading.options.needs_every_row:
        raise InputError(
            "cluster and explain_rows need every row in memory. Leave them out, or pass the rows as a frame."
        )
    return source


@dataclass(frozen=True)
class _Predictor:
    """Travels to Spark's workers, so it holds no rows."""

    model: Model

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        scores, predicted = self.model.answers(table[list(self.model.columns)])
        outputs = pd.DataFrame(index=table.index) if scores is None else _unnamed(scores)
        return outputs if predicted is None else outputs.assign(**{_PREDICTED: predicted})


@dataclass(frozen=True)
class _Spreader:
    column: str

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        return _unnamed(vectors.spread(table[[self.column]]))


def _unnamed(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(scores.to_numpy(float)).add_prefix(UNNAMED)


def _roles(source: Source, columns: Columns, options: Options) -> Roles:
    weight, row_id = (
        next(iter(datasets.names_in(role, getattr(options, role))), None)
        for role in ("sample_weight", "row_id")
    )
    outputs = (*columns.labels, *columns.scores, weight)
    features = (
        [name for name in source.names if name not in outputs]
        if columns.features is None
        else columns.features
    )
    groups = datasets.names_in("groups", options.groups)
    return Roles(columns.truth, columns.predicted, columns.scores, features, groups, weight, row_id)


def reduced(
    source: Source, columns: Columns, adapter: Adapter | None, options: Options, cleanup: ExitStack
) -> tuple[Reduced, Model | None]:
    roles = _roles(source, columns, options)
    options = replace(options, groups=roles.groups or None, sample_weight=None, row_id=None)
    pilot = _pilot(source, roles, at_random=adapter is not None and adapter.regression is None)
    answers, model = Answers(scores=pilot[roles.scores] if roles.scores else None), None
    add: sources.Predict | None = None
    if adapter is not None:
        model, answers = _connected(adapter, pilot, roles, options)
        add = _Predictor(model)
    elif len(roles.scores) == 1 and vectors.holds_vectors(pilot[roles.scores[0]]):
        add, answers = _Spreader(roles.scores[0]), Answers(scores=vectors.spread(pilot[roles.scores]))
    if add is not None:
        outputs = add(pilot)
        source, pilot = sources.with_predictions(source, add, outputs, cleanup), pilot.join(outputs)
        predicted = _PREDICTED if _PREDICTED in outputs else roles.predicted
        roles = replace(roles, predicted=predicted, scores=[name for name in outputs if name != predicted])
    if options.task or answers.regression is None:
        answers.regression = _is_regression(source, roles, pilot, options)
    if answers.regression and not roles.predicted:
        raise InputError("A regression's predictions go in y_pred (--prediction), not in y_score.")
    whole = Reduced(
        source, roles, census.take(source, roles, answers, options), options, model.columns if model else ()
    )
    return whole, model and replace(model, data=whole.even.sample.features.frame[list(model.columns)])


def _pilot(source: Source, roles: Roles, *, at_random: bool) -> pd.DataFrame:
    """Some rows with a truth. The first of a sorted file would not show what kind of truth it is."""
    frame = source.frame.filter(~census.is_missing(source, roles.truth))
    if at_random:
        rows = int(source.collect(frame.select(nw.len())).iloc[0, 0])
        frame = frame.filter(nw.col("chance") < PILOT_ROWS / max(rows, 1))
    pilot = source.named(source.collect(frame.head(2 * PILOT_ROWS if at_random else PILOT_ROWS)))
    if pilot.empty:
        raise InputError(f"{roles.truth!r} has no rows with a value, so there is nothing to evaluate.")
    return pilot


def _is_regression(source: Source, roles: Roles, pilot: pd.DataFrame, options: Options) -> bool:
    truth, predicted = pilot[roles.truth], pilot.get(roles.predicted)
    if roles.predicted is None or task.shows_in_any_rows(truth, predicted, bool(roles.scores), options):
        return task.is_regression(truth, predicted, bool(roles.scores), options)
    query = source.frame.select(truth=source.column(roles.truth), predicted=source.column(roles.predicted))
    pairs = source.collect(query.group_by("truth", "predicted").agg(nw.len()).head(census.MOST_CELLS))
    return task.is_regression(pairs["truth"], pairs["predicted"], False, options, pairs["len"].to_numpy())


def _connected(
    adapter: Adapter, pilot: pd.DataFrame, roles: Roles, options: Options
) -> tuple[Model, Answers]:
    table = pilot[roles.features]
    rows = predictions.gather(("y", pilot[roles.truth]), ("X", table), replace(options, groups=None))
    rows.set_aside += [*roles.groups, *filter(None, [roles.row_id])]
    model, answers = connected.ask(feeding.connect(adapter, table, rows), rows.truth, options)
    return replace(model, data=None), answers
