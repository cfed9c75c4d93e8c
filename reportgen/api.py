"""The entry points. Each takes the options of `reportgen.options.Options` as keywords."""

import os
from contextlib import ExitStack
from typing import Any

import pandas as pd

from reportgen import pipeline
from reportgen.errors import InputError
from reportgen.files import datasets
from reportgen.inputs import counts, estimators, predictions, training
from reportgen.inputs.route import from_model
from reportgen.isolation import isolated
from reportgen.options import Options
from reportgen.progress import announce
from reportgen.report import Report


def evaluate(model: Any, X: Any, y: Any = None, *, train: Any = None, **options: Any) -> Report:
    """Evaluate a fitted model, or a plain function, on the test rows `X` with the truth `y`.

    `train=(X_train, y_train)` lets the report diagnose why a requirement is missed. The model is never
    refitted. Where `y` is the name of a column, `X` may be anything that `evaluate_predictions` takes as
    `data`. `y` may be left out for images that carry their labels: a `Dataset` of pairs, or a folder of
    class folders.
    """
    settings = Options.of(options)
    if X is None:
        raise InputError("X is None. Pass the test rows; for saved predictions, use evaluate_predictions.")
    if isinstance(y, str):
        return of_table(X, datasets.Columns(y), model, train, settings)
    with isolated():
        return _of_model(model, X, y, train, settings)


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
    data: Any, columns: datasets.Columns, model: Any, train: Any, options: Options, **hints: Any
) -> Report:
    """A table whose columns are named: in memory where it fits, and else on an engine. `hints` settle
    ambiguous files."""
    announce("reading")
    with isolated(), ExitStack() as cleanup:
        reading = datasets.reading(columns, model, options, hints)
        if isinstance(train, str | os.PathLike):
            train = datasets.training_pair(train, reading)
        if datasets.outgrows_memory(data, options):
            from reportgen.engines import route

            if not isinstance(data := route.opened(data, options, cleanup, reading.decimal), pd.DataFrame):
                population, connected = route.reduced(data, columns, model, options, cleanup)
                trained = training.read(train, population.even.sample, connected)
                return Report(*pipeline.of_population(population, connected, trained, options))
        truth, predicted, scores, features = datasets.split(data, columns, reading)
        if model is not None:
            return _of_model(model, features, truth, train, options)
        return _of_predictions(truth, predicted, scores, features, train, options)


def _of_model(model: Any, X: Any, y: Any, train: Any, options: Options) -> Report:
    announce("predicting")
    if estimators.is_network(model):
        from reportgen.deep.route import from_network

        return Report(*pipeline.of_sample(*from_network(model, X, y, train, options), options))
    return Report(*pipeline.of_sample(*from_model(model, X, y, train, options), options))


def _of_predictions(
    y_true: Any, y_pred: Any, y_score: Any, features: Any, train: Any, options: Options
) -> Report:
    rows = predictions.gather(("y_true", y_true), ("features", features), options)
    sample = predictions.build(rows, predictions.given_answers(rows, y_pred, y_score), options)
    return Report(*pipeline.of_sample(sample, None, training.read(train, sample, None), options))
