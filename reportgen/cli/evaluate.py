"""`reportgen evaluate`: from files to a report."""

import argparse
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen import api
from reportgen.cli import settings
from reportgen.errors import InputError
from reportgen.files import models, tables
from reportgen.inputs import estimators
from reportgen.inputs.predictions import ROLES
from reportgen.isolation import isolated
from reportgen.progress import announce
from reportgen.report import Report


def report(given: argparse.Namespace) -> Report:
    outputs = [*filter(None, [given.prediction]), *(given.score or [])]
    if given.model and given.data.is_dir():
        return _of_images(given)
    if given.target is None:
        raise InputError("Name the column with the truth: --target COL.")
    if bool(given.model) == bool(outputs):
        raise InputError(
            "Give either --model FILE, or saved predictions with --prediction COL and/or --score COL."
        )
    if given.target in outputs:
        raise InputError(f"The column {given.target!r} cannot be both the truth and the prediction.")
    options = settings.options(given)
    separator = "\t" if given.separator in ("\\t", "tab") else given.separator
    if separator is not None and len(separator) != 1:
        raise InputError(f"--separator takes one character, not {separator!r}.")

    announce("reading")
    with isolated():
        model = models.load(given.model, given.trust) if given.model else None
        roles = [*options.get("groups", []), *(options[role] for role in ROLES if role in options)]
        reading = tables.Reading(
            named=[given.target, *outputs, *roles],
            labels=[given.target, *filter(None, [given.prediction])],
            separator=separator,
            **{name: getattr(given, name) for name in ("decimal", "dates", "encoding", "sheet")},
            **_expected_by(model, given.target),
        )
        test = tables.read(given.data, reading)
        if given.train:
            train = tables.read(
                given.train, replace(reading, named=[given.target], labels=[given.target], sheet=None)
            )
            options["train"] = train.drop(columns=given.target), train[given.target]

    truth, features = test[given.target], test.drop(columns=[given.target, *outputs])
    if model is not None:
        return api.evaluate(model, features, truth, **options)
    predicted = test[given.prediction] if given.prediction else None
    scores: pd.DataFrame | None = test[given.score] if given.score else None
    return api.evaluate_predictions(
        truth, predicted, scores, features if features.shape[1] else None, **options
    )


def _of_images(given: argparse.Namespace) -> Report:
    options = settings.options(given)
    with isolated():
        model = models.load(given.model, given.trust)
    return api.evaluate(model, given.data, train=(given.train, None) if given.train else None, **options)


def _expected_by(model: Any, target: str) -> dict[str, Any]:
    if model is None or estimators.is_network(model):
        return {} if model is None else {"model_columns": []}
    categories = models.trained_categories(model)
    classes = getattr(model, "classes_", None)
    if classes is not None and any(isinstance(label, str) for label in classes):
        categories[target] = list(classes)
    return {"model_columns": estimators.column_names(model) or [], "categories": categories}
