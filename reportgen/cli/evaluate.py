"""`reportgen evaluate`: from files to a report."""

import argparse

from reportgen import api
from reportgen.cli import settings
from reportgen.errors import InputError
from reportgen.files.datasets import Columns
from reportgen.isolation import isolated
from reportgen.models import loading, registry
from reportgen.models.connected import ImageNetwork
from reportgen.options import Options
from reportgen.report import Report


def report(given: argparse.Namespace) -> Report:
    options = settings.options(given)
    if bool(given.model) == bool(given.prediction or given.score):
        raise InputError(
            "Give either --model FILE, or saved predictions with --prediction COL and/or --score COL."
        )
    if given.target is None and not (given.model and given.data.is_dir()):
        raise InputError("Name the column with the truth: --target COL.")
    if not given.model:
        columns = Columns.of(given.target, given.prediction, given.score, None)
        return api.of_table(given.data, columns, None, given.train, Options.of(options))
    with isolated():
        adapter = registry.adapt(loading.load(given.model, given.trust))
    if given.target is None or (given.data.is_dir() and isinstance(adapter, ImageNetwork)):
        return api.evaluate(adapter, given.data, train=given.train and (given.train, None), **options)
    return api.of_table(given.data, Columns(given.target), adapter, given.train, Options.of(options))
