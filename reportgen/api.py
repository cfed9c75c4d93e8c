"""The entry points. Each takes the options of `reportgen.options.Options` as keywords."""

from typing import Any

from reportgen import pipeline
from reportgen.errors import InputError
from reportgen.inputs import counts, estimators, predictions, training
from reportgen.isolation import isolated
from reportgen.options import Options
from reportgen.progress import announce
from reportgen.report import Report


def evaluate(
    model: Any, X: Any, y: Any = None, *, train: tuple[Any, Any] | None = None, **options: Any
) -> Report:
    """Evaluate a fitted model, or a plain function, on the test rows `X` with the truth `y`.

    `train=(X_train, y_train)` lets the report diagnose why a requirement is missed. The model is never refitted.
    `y` may be left out for images that carry their labels: a `Dataset` of pairs, or a folder of class folders.
    """
    settings = Options.of(options)
    if X is None:
        raise InputError("X is None. Pass the test rows; for saved predictions, use evaluate_predictions.")
    with isolated():
        announce("predicting")
        if estimators.is_network(model):
            from reportgen.deep.route import from_network as prepare
        else:
            from reportgen.inputs.route import from_model as prepare
        outcome = pipeline.of_sample(*prepare(model, X, y, train, settings), settings)
    return Report(outcome.results, outcome.rows, outcome.shap_values)


def evaluate_predictions(
    y_true: Any,
    y_pred: Any = None,
    y_score: Any = None,
    features: Any = None,
    *,
    train: tuple[Any, Any] | None = None,
    **options: Any,
) -> Report:
    """Evaluate saved predictions, scores or both. With `features`, the report also finds where they fail.

    `y_score` is one column, or one per class: a frame named by class, or an array in sorted class order.
    """
    settings = Options.of(options)
    with isolated():
        rows = predictions.gather(("y_true", y_true), ("features", features), settings)
        sample = predictions.build(rows, predictions.given_answers(rows, y_pred, y_score), settings)
        outcome = pipeline.of_sample(sample, None, training.read(train, sample, None), settings)
    return Report(outcome.results, outcome.rows)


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
    """Evaluate a confusion matrix: four counts, or `matrix` with the truth in its rows, in the order of `classes`."""
    settings = Options.of(options)
    with isolated():
        table, settled = counts.read({"tp": tp, "fp": fp, "fn": fn, "tn": tn}, matrix, classes, settings)
        return Report(pipeline.of_counts(table, settled, settings))
