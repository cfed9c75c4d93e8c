"""`reportgen evaluate`: from files to a report."""

import argparse

from reportgen import api
from reportgen.cli import settings
from reportgen.errors import InputError
from reportgen.files import models
from reportgen.files.datasets import Columns
from reportgen.inputs import estimators
from reportgen.isolation import isolated
from reportgen.options import Options
from reportgen.report import Report


def report(given: argparse.Namespace) -> Report:
    options = settings.options(given)
    if bool(given.model) == bool(given.prediction or given.score):
        raise InputError(
            "Give either --model FILE, or saved predictions with --prediction COL and/or --score COL."
        )
    separator = "\t" if given.separator in ("\\t", "tab") else given.separator
    if separator is not None and len(separator) != 1:
        raise InputError(f"--separator takes one character, not {separator!r}.")
    if given.target is None and not (given.model and given.data.is_dir()):
        raise InputError("Name the column with the truth: --target COL.")
    with isolated():
        model = models.load(given.model, given.trust) if given.model else None
    if given.data.is_dir() and estimators.is_network(model):
        return api.evaluate(model, given.data, train=given.train and (given.train, None), **options)
    columns = (
        Columns(given.target or "")
        if given.model
        else Columns.of(given.target, given.prediction, given.score, None)
    )
    hints = {name: getattr(given, name) for name in ("decimal", "dates", "encoding", "sheet")}
    return api.of_table(
        given.data, columns, model, given.train, Options.of(options), separator=separator, **hints
    )
