"""The entry points. Each takes the options of `reportgen.options.Options` as keywords."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import replace

from reportgen import pipeline
from reportgen.errors import InputError
from reportgen.files import datasets, listing
from reportgen.files.reading import Reading
from reportgen.files.tables import Table
from reportgen.inputs import counts, predictions, training
from reportgen.isolation import isolated
from reportgen.models import loading, registry
from reportgen.models.adapter import Adapter
from reportgen.models.route import from_model
from reportgen.options import Options
from reportgen.progress import announce
from reportgen.report import Report


def evaluate(model: Any, X: Any, y: Any = None, *, train: Any = None, **options: Any) -> Report:
    """Evaluate a fitted model, its saved file or a plain function on the test rows `X` with the truth `y`.

    `train=(X_train, y_train)` lets the report diagnose why a requirement is missed. The model is never
    refitted. Where `y` is the name of a column, `X` may be anything that `evaluate_predictions` takes as
    `data`. `y` may be left out for images that carry their labels: a `Dataset` of pairs, or a folder of
    class folders.
    """
    settings = Options.of(options)
    if X is None:
        raise InputError("X is None. Pass the test rows; for saved predictions, use evaluate_predictions.")
    saved = [Path(model).expanduser()] if datasets.is_path(model) else []
    with isolated():
        adapter = registry.adapt(loading.load(saved[0]) if saved else model)
        if isinstance(y, str):
            return of_table(X, datasets.Columns(y), adapter, train, settings).made_from(*saved)
        return _of_model(adapter, X, y, train, settings).made_from(*saved)


def evaluate_predictions(
    y_true: Any,
    y_pred: Any = None,
    y_score: Any = None,
    features: Any = None,
    *,
    data: Any = None,
    train: Any = None,
    **options: Any,
) -> Report:
    """Evaluate saved predictions, scores or both. With `features`, the report also finds where they fail.

    `y_score` is one column, or one per class: a frame named by class, or an array in sorted class order.
    With `data` (a frame, a path, a pattern or folder of Parquet or CSV files, a DuckDB relation or a Spark
    frame) the other arguments are names of its columns, and `features` defaults to all that have no role.
    """
    settings = Options.of(options)
    if data is not None:
        return of_table(data, datasets.Columns.of(y_true, y_pred, y_score, features), None, train, settings)
    with isolated():
        return _of_predictions(y_true, y_pred, y_score, features, train, settings)


def evaluate_counts(
    *,
    tp: int | None = None,
    fp: int | None = None,
    fn: int | None = None,
    tn: int | None = None,
    matrix: Any = None,
    classes: Any = None,
    **options: Any,
) -> Report:
    """Evaluate a confusion matrix: four counts, or `matrix` with the truth in its rows, in the order of
    `classes`."""
    settings = Options.of(options)
    with isolated():
        table, settled = counts.read({"tp": tp, "fp": fp, "fn": fn, "tn": tn}, matrix, classes, settings)
        return Report(pipeline.of_counts(table, settled, settings))


def of_table(
    data: Any, columns: datasets.Columns, adapter: Adapter | None, train: Any, options: Options
) -> Report:
    """A table whose columns are named: in memory where it fits, and else on an engine."""
    announce("reading")
    with isolated():
        reading = datasets.reading(columns, adapter, options)
        inputs: list[Path] = []
        if datasets.is_path(train):
            inputs, train = listing.files_of(train), datasets.training_pair(train, reading)
        if not datasets.is_path(data):
            return _of_columns(data, columns, reading, adapter, train).made_from(*inputs)
        table = Table(listing.files_of(data), reading)
        report = _of_columns(table, columns, reading, adapter, train)
        report.results = replace(report.results, rows_skipped=table.skipped)
        return report.made_from(*inputs, *table.files)


def _of_columns(
    data: Any, columns: datasets.Columns, reading: Reading, adapter: Adapter | None, train: Any
) -> Report:
    options = reading.options
    if datasets.outgrows_memory(data, options):
        from reportgen.engines import route

        with ExitStack() as cleanup:
            if not isinstance(data := route.opened(data, reading, cleanup), pd.DataFrame):
                population, model = route.reduced(data, columns, adapter, options, cleanup)
                test = (model.data, model.columns) if model else (None, ())
                trained = training.read(train, population.even.sample, *test)
                return Report(*pipeline.of_population(population, model, trained, options))
    truth, predicted, scores, features = datasets.split(data, columns, reading)
    if adapter is not None:
        return _of_model(adapter, features, truth, train, options)
    return _of_predictions(truth, predicted, scores, features, train, options)


def _of_model(adapter: Adapter, X: Any, y: Any, train: Any, options: Options) -> Report:
    announce("predicting")
    return Report(*pipeline.of_sample(*from_model(adapter, X, y, train, options), options))


def _of_predictions(
    y_true: Any, y_pred: Any, y_score: Any, features: Any, train: Any, options: Options
) -> Report:
    rows = predictions.gather(("y_true", y_true), ("features", features), options)
    sample = predictions.build(rows, predictions.given_answers(rows, y_pred, y_score), options)
    return Report(*pipeline.of_sample(sample, None, training.read(train, sample), options))
