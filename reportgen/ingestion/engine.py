"""A test set that stays on DuckDB or Spark.

A pilot sample goes through the same steps as rows in memory, which shows how to call the model and what its
output is. The engine then does the same to every row.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import narwhals as nw
import pandas as pd

from reportgen.engines import sources, value_counts
from reportgen.engines.expressions import is_missing
from reportgen.engines.population import Reduced
from reportgen.engines.sources import Roles, Source
from reportgen.errors import InputError
from reportgen.ingestion.tables import NamedTable, column_names
from reportgen.inputs import task, training, vectors
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.rows import align
from reportgen.inputs.training import Pair, Training
from reportgen.models import model_input
from reportgen.models.adapter import Adapter
from reportgen.models.model import Model, predict
from reportgen.options import Options

# Enough to show what a truth and a model's output are like, and quick to predict even for a network.
PILOT_ROWS = 5_000
# The names of added columns start with a character that none of the user's does.
_PREDICTED, _SCORE = "\0predicted", "\0score "


class EngineTestSet:
    def __init__(
        self,
        source: Source,
        table: NamedTable,
        adapter: Adapter | None,
        train: Pair | None,
        options: Options,
        cleanup: ExitStack,
    ) -> None:
        self.source, self.adapter, self.train, self.cleanup = source, adapter, train, cleanup
        self.roles = _roles(source, table, options)
        self.time = options.time
        self.options = options.replace(
            groups=None, sample_weight=None, row_id=None, time=None
        )  # `roles` has them now.
        # Where the truth has to tell what the model's output is, the first rows of a sorted file would not.
        self.pilot = _pilot(source, self.roles, at_random=adapter is not None and adapter.regression is None)

    def predict(self) -> tuple[Model | None, Predictions]:
        """The predictions are the pilot's. Those of all rows become columns of the engine's table."""
        roles, pilot = self.roles, self.pilot
        model, predictions = None, Predictions(scores=pilot[roles.scores] if roles.scores else None)
        if self.adapter is not None:
            features = pilot[roles.features]
            rows = align(("y", pilot[roles.truth]), ("X", features), self.options)
            rows.role_columns += [*roles.groups, *filter(None, [roles.row_id, self.time])]
            model = model_input.bind(self.adapter, features, rows)
            model, predictions = predict(model, rows.truth, self.options)
            # It travels to Spark's workers, so it must hold no rows.
            self._add_columns(partial(_model_outputs, replace(model, data=None)))
        elif len(roles.scores) == 1 and vectors.holds_vectors(pilot[roles.scores[0]]):
            predictions = Predictions(scores=vectors.expand(pilot[roles.scores]))
            self._add_columns(partial(_expanded_vectors, roles.scores[0]))
        return model, replace(predictions, predicted=self.pilot.get(self.roles.predicted))

    def check(
        self, model: Model | None, predictions: Predictions
    ) -> tuple[Reduced, Model | None, Training | None]:
        source, roles, options = self.source, self.roles, self.options
        counts = value_counts.count(
            source, roles, predictions, options, regression=self._is_regression(predictions)
        )
        population = Reduced(source, roles, counts, options, model.columns if model else ())
        sample = population.even.sample
        model = model and replace(model, data=sample.features.frame[list(model.columns)])
        return population, model, training.check(self.train, sample, model and model.data)

    def _add_columns(self, compute: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
        added = compute(self.pilot)
        self.source = sources.with_columns(self.source, compute, added, self.cleanup)
        self.pilot = self.pilot.join(added)
        predicted = _PREDICTED if _PREDICTED in added else self.roles.predicted
        scores = [name for name in added if name != predicted]
        self.roles = replace(self.roles, predicted=predicted, scores=scores)

    def _is_regression(self, predictions: Predictions) -> bool:
        source, roles, options = self.source, self.roles, self.options
        if roles.predicted is None or not task.needs_all_rows(self.pilot[roles.truth], predictions, options):
            return task.is_regression(self.pilot[roles.truth], predictions, options)
        pairs = value_counts.pairs(source, roles.truth, roles.predicted)
        return task.is_regression(
            pairs["truth"], Predictions(pairs["predicted"]), options, pairs["len"].to_numpy()
        )


def _roles(source: Source, table: NamedTable, options: Options) -> Roles:
    weight, row_id = (
        next(iter(column_names(role, getattr(options, role))), None) for role in ("sample_weight", "row_id")
    )
    features = table.features
    if features is None:
        features = [name for name in source.names if name not in (*table.labels, *table.scores, weight)]
    features = list(dict.fromkeys([*features, *column_names("time", options.time)]))
    groups = column_names("groups", options.groups)
    return Roles(table.truth, table.predicted, table.scores, features, groups, weight, row_id)


def _pilot(source: Source, roles: Roles, *, at_random: bool) -> pd.DataFrame:
    """About `PILOT_ROWS` rows that have a truth."""
    frame = source.frame.filter(~is_missing(source, roles.truth))
    if at_random:
        rows = int(source.collect(frame.select(nw.len())).iloc[0, 0])
        frame = frame.filter(nw.col("chance") < PILOT_ROWS / max(rows, 1))
    pilot = source.named(source.collect(frame.head(2 * PILOT_ROWS if at_random else PILOT_ROWS)))
    if pilot.empty:
        raise InputError(f"{roles.truth!r} has no rows with a value, so there is nothing to evaluate.")
    return pilot


def _model_outputs(model: Model, batch: pd.DataFrame) -> pd.DataFrame:
    found = model.predictions(batch[list(model.columns)])
    outputs = pd.DataFrame(index=batch.index) if found.scores is None else _score_columns(found.scores)
    return outputs if found.predicted is None else outputs.assign(**{_PREDICTED: found.predicted})


def _expanded_vectors(column: str, batch: pd.DataFrame) -> pd.DataFrame:
    return _score_columns(vectors.expand(batch[[column]]))


def _score_columns(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(scores.to_numpy(float)).add_prefix(_SCORE)
