"""The entry points."""

from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from reportgen import pipeline
from reportgen.errors import InputError
from reportgen.files.paths import is_path
from reportgen.ingestion.memory import Arrays
from reportgen.ingestion.stages import ingest
from reportgen.ingestion.tables import NamedTable
from reportgen.inputs import counts
from reportgen.inputs.sample import Sample
from reportgen.isolation import quiet
from reportgen.models import loading, registry
from reportgen.models.adapter import Adapter
from reportgen.options import AllOptions, ArrayLike, CommonOptions, Options, lists_options
from reportgen.report import Report


@lists_options
def evaluate(
    model: object,
    X: ArrayLike | str | PathLike[str],
    y: ArrayLike | str | None = None,
    *,
    train: tuple[ArrayLike | str | PathLike[str], ArrayLike | None] | str | PathLike[str] | None = None,
    **options: Unpack[AllOptions],
) -> Report:
    """Evaluate a fitted model on a test set. The model is never changed.

    Parameters
    ----------
    model
        A fitted model, the path of a saved one, or a function from rows to predictions.
    X
        The test rows, as the model takes them: a frame, an array, a sparse matrix, texts or images. Where `y`
        names a column, also a path, a pattern or folder of Parquet or CSV files, a DuckDB relation or a Spark
        frame.
    y
        The truth for each row, or the name of its column in `X`. Leave it out for images that carry their
        labels: a `Dataset` of pairs, or a folder of class folders.
    train
        `(X_train, y_train)`, which lets the report audit the split and try repairs for a missed requirement.
        Where `y` names a column, also the path of a table that has it.

    Returns
    -------
    Report
        The results, with the `verdict`, and `save()` to write them as HTML, PDF, JSON or Markdown.

    Raises
    ------
    InputError
        For bad input. The message names the cause and the fix.

    Examples
    --------
    >>> import reportgen
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
    >>> model = GaussianNB().fit(X_train, y_train)
    >>> report = reportgen.evaluate(model, X_test, y_test, train=(X_train, y_train), require="accuracy>=0.8")
    >>> report.verdict
    'approve'

    From a file, name the column with the truth:

    >>> X_test.assign(cultivar=y_test).to_csv("test.csv", index=False)
    >>> reportgen.evaluate(model, "test.csv", "cultivar", explain=False).to_dict()["rows"]
    89
    """
    settings = Options.of(options)
    if X is None:
        raise InputError("X is None. Pass the test rows; for saved predictions, use evaluate_predictions.")
    saved = [Path(model).expanduser()] if is_path(model) else []
    with quiet():
        adapter = registry.adapt(loading.load(saved[0]) if saved else model)
        given = NamedTable(X, y) if isinstance(y, str) else Arrays(y, X)
        return _report(given, adapter, train, settings).made_from(*saved)


@lists_options
def evaluate_predictions(
    y_true: ArrayLike | str,
    y_pred: ArrayLike | str | None = None,
    y_score: ArrayLike | str | None = None,
    features: ArrayLike | None = None,
    *,
    data: ArrayLike | str | PathLike[str] | None = None,
    train: tuple[ArrayLike, ArrayLike] | str | PathLike[str] | None = None,
    **options: Unpack[AllOptions],
) -> Report:
    """Evaluate saved predictions, scores or both.

    Parameters
    ----------
    y_true
        The truth for each row. Rows that have none are left out, and counted.
    y_pred
        The predicted class or quantity.
    y_score
        One column of scores, or one per class: a frame named by class, or an array in sorted class order.
    features
        Columns or texts that describe the rows, with which the report finds where the model fails.
    data
        A frame, a path, a pattern or folder of Parquet or CSV files, a DuckDB relation or a Spark frame. The
        arguments above are then names of its columns, and `features` defaults to all that have no other role.
    train
        `(X_train, y_train)`, to compare with the test rows' features. With `data`, also the path of a table.

    Returns
    -------
    Report
        The results, with the `verdict`, and `save()` to write them as HTML, PDF, JSON or Markdown.

    Raises
    ------
    InputError
        For bad input. The message names the cause and the fix.

    Examples
    --------
    >>> import reportgen
    >>> report = reportgen.evaluate_predictions([0, 0, 1, 1], y_score=[0.1, 0.4, 0.35, 0.8])
    >>> report.to_dict()["metrics"]["roc_auc"]["value"]
    0.75

    With a table, name its columns:

    >>> import pandas as pd
    >>> houses = pd.DataFrame({"price": [100, 150, 200, 250], "estimate": [110, 140, 230, 240]})
    >>> report = reportgen.evaluate_predictions("price", "estimate", data=houses, unit="€")
    >>> report.to_dict()["metrics"]["mae"]["value"]
    15.0
    """
    settings = Options.of(options)
    with quiet():
        if data is None:
            return _report(Arrays(y_true, features, y_pred, y_score), None, train, settings)
        return _report(NamedTable.of(data, y_true, y_pred, y_score, features), None, train, settings)


@lists_options
def evaluate_counts(
    *,
    tp: int | None = None,
    fp: int | None = None,
    fn: int | None = None,
    tn: int | None = None,
    matrix: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    **options: Unpack[CommonOptions],
) -> Report:
    """Evaluate a confusion matrix, given as four counts or whole.

    Parameters
    ----------
    tp, fp, fn, tn
        The true positives, false positives, false negatives and true negatives.
    matrix
        In their place, a square matrix of counts, with the truth in its rows.
    classes
        The classes, in the order of the matrix. With four counts, the negative class and then the positive.

    Returns
    -------
    Report
        The results, with the `verdict`, and `save()` to write them as HTML, PDF, JSON or Markdown.

    Raises
    ------
    InputError
        For bad input. The message names the cause and the fix.

    Examples
    --------
    >>> import reportgen
    >>> reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050, require="recall>=0.9").verdict
    'redesign'
    >>> report = reportgen.evaluate_counts(matrix=[[45, 5], [10, 40]], classes=["cat", "dog"])
    >>> report.to_dict()["metrics"]["accuracy"]["value"]
    0.85
    """
    settings = Options.of(options)
    with quiet():
        table, labels = counts.check({"tp": tp, "fp": fp, "fn": fn, "tn": tn}, matrix, classes, settings)
        return Report(pipeline.of_counts(table, labels, settings))


def _report(given: Arrays | NamedTable, adapter: Adapter | None, train: Any, options: Options) -> Report:
    with ingest(given, adapter, train, options) as (test, model, training, origin):
        if isinstance(test, Sample):
            report = Report(*pipeline.of_sample(test, model, training, options))
        else:
            report = Report(*pipeline.of_population(test, model, training, options))
    report.results = replace(report.results, rows_skipped=origin.rows_skipped)
    return report.made_from(*origin.files)
