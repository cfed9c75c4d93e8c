"""From `data=` and column names to the pipeline: in memory where the rows fit, on an engine where they do
not."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from reportgen.engines import census, drawing, sources
from reportgen.engines.census import UNNAMED, Roles
from reportgen.engines.population import Reduced
from reportgen.engines.sources import Source
from reportgen.errors import InputError
from reportgen.files import datasets, headers, tidying
from reportgen.files.datasets import Columns
from reportgen.files.models import trained_categories
from reportgen.inputs import estimators, predictions
from reportgen.inputs import model as models
from reportgen.inputs.model import Model
from reportgen.inputs.predictions import Answers
from reportgen.inputs.task import is_regression
from reportgen.options import Options

PILOT_ROWS = 5_000
_PREDICTED = "\0predicted"


def opened(data: Any, options: Options, cleanup: ExitStack, decimal: str | None) -> Source | pd.DataFrame:
    """The source, or all of its rows where they are no more than a sample would be."""
    files = datasets.files_of(data) if isinstance(data, str | os.PathLike) else None
    source = sources.open_source(files or data, options.seed, cleanup, decimal)
    if len(few := source.head(drawing.EVEN_ROWS + 1)) <= drawing.EVEN_ROWS:
        return few
    if options.needs_every_row:
        raise InputError(
            "cluster and explain_rows need every row in memory. Leave them out, or pass the rows as a frame."
        )
    return source


@dataclass(frozen=True)
class _Predictor:
    """Travels to Spark's workers, so it holds no rows."""

    model: Model
    categories: dict[str, Any]
    gives_classes: bool

    def read(self, table: pd.DataFrame) -> pd.DataFrame:
        """An engine has no categorical dtype, which some models insist on."""
        trained = {name: tidying.as_trained(table[name], known) for name, known in self.categories.items()}
        return table[list(self.model.columns)].assign(**trained)

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        data, method = self.read(table), self.model.score_method
        outputs = (
            pd.DataFrame(self.model.call(method, data).astype(float)).add_prefix(UNNAMED)
            if method
            else pd.DataFrame()
        )
        return (
            outputs.assign(**{_PREDICTED: self.model.call("predict", data)})
            if self.gives_classes
            else outputs
        )


def _roles(source: Source, columns: Columns, options: Options) -> Roles:
    def found(role: str, names: Any) -> list[str]:
        return [headers.require(name, source.names, "the data") for name in datasets.names_in(role, names)]

    single = {"y_pred": columns.predicted, "sample_weight": options.sample_weight, "row_id": options.row_id}
    predicted, weight, row_id = (next(iter(found(role, name)), None) for role, name in single.items())
    truth, scores, features = (
        found("y_true", columns.truth)[0],
        found("y_score", columns.scores),
        found("features", columns.features),
    )
    if columns.features is None:
        features = [name for name in source.names if name not in (truth, predicted, weight, *scores)]
    return Roles(truth, predicted, scores, features, found("groups", options.groups), weight, row_id)


def reduced(
    source: Source, columns: Columns, estimator: Any, options: Options, cleanup: ExitStack
) -> tuple[Reduced, Model | None]:
    roles = _roles(source, columns, options)
    truth, predicted = roles.truth, roles.predicted
    options = replace(options, groups=roles.groups or None, sample_weight=None, row_id=None)
    pilot = source.named(
        source.collect(source.frame.filter(~census.is_missing(source, truth)).head(PILOT_ROWS))
    )

    answers, predictor = Answers(), None
    if estimator is not None:
        predictor, answers = _connected(estimator, pilot, roles, options)
        outputs = predictor(pilot)
        source, pilot = sources.with_predictions(source, predictor, outputs, cleanup), pilot.join(outputs)
        predicted = _PREDICTED if predictor.gives_classes else None
        roles = replace(roles, predicted=predicted, scores=[name for name in outputs if name != predicted])
    if options.task or answers.regression is None:
        answers.regression = is_regression(pilot[truth], pilot.get(predicted), bool(roles.scores), options)
    if answers.regression and not predicted:
        raise InputError("A regression's predictions go in y_pred (--prediction), not in y_score.")
    counted = census.take(source, roles, replace(answers, scores=None, predicted=None), options)
    whole = Reduced(source, roles, counted, options, predictor.model.columns if predictor else ())
    return whole, replace(
        predictor.model, data=predictor.read(whole.even.sample.features.frame)
    ) if predictor else None


def _connected(
    estimator: Any, pilot: pd.DataFrame, roles: Roles, options: Options
) -> tuple[_Predictor, Answers]:
    if estimators.is_network(estimator):
        raise InputError(
            "A network's test set goes in memory or in a Dataset. For a table this large, save its "
            "predictions first."
        )
    table = pilot[roles.features]
    rows = predictions.gather(("y", pilot[roles.truth]), ("X", table), replace(options, groups=None))
    rows.set_aside += [*roles.groups, *filter(None, [roles.row_id])]
    categories = {
        name: known
        for name, known in trained_categories(estimator).items()
        if isinstance(known, pd.Categorical) and name in table
    }
    predictor = _Predictor(models.connect(estimator, table, rows), categories, gives_classes=True)
    model, answers = models.ask(replace(predictor.model, data=predictor.read(pilot)), rows, options)
    return _Predictor(replace(model, data=None), categories, answers.predicted is not None), answers
