"""`reportgen evaluate`: from files to a report."""

import argparse

from reportgen import api
from reportgen.cli import settings
from reportgen.errors import InputError
from reportgen.isolation import quiet
from reportgen.models import loading, registry
from reportgen.models.model import ImageNetwork
from reportgen.report import Report


def report(given: argparse.Namespace) -> Report:
    options = settings.options(given)
    if bool(given.model) == bool(given.prediction or given.score):
        raise InputError(
            "Give either --model FILE, or saved predictions with --prediction COL and/or --score COL."
        )
    if given.target is None and not (given.model and given.data.is_dir()):
        raise InputError("Name the column with the truth: --target COL.")
    data, target, train = given.data, given.target, given.train
    if not given.model:
        return api.evaluate_predictions(
            target, given.prediction, given.score, data=data, train=train, **options
        )
    with quiet():
        adapter = registry.adapt(loading.load(given.model, given.trust))
    if target is None or (data.is_dir() and isinstance(adapter, ImageNetwork)):
        # The class folders give the labels.
        target, train = None, train and (train, None)
    return api.evaluate(adapter, data, target, train=train, **options)
