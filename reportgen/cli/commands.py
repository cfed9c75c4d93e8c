"""What each command does. Each returns its exit status."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from reportgen import progress
from reportgen.cli import settings
from reportgen.errors import InputError
from reportgen.render import formats
from reportgen.render.language import Language, printable
from reportgen.render.sections import cover
from reportgen.render.voice import Voice
from reportgen.report import Report, load


def run(given: argparse.Namespace) -> int:
    t = Language(given.lang or "es")
    if sys.stderr.isatty():
        progress.listener.set(lambda step: print(f"{t(f'terminal.{step}')}…", file=sys.stderr))
    return _COMMANDS[given.command](given, t)


def _targets(given: argparse.Namespace, t: Language, usual: Sequence[str] = (".html",)) -> list[Path]:
    targets = given.output or [Path(t("terminal.file_name") + suffix) for suffix in usual]
    inputs = [getattr(given, name, None) for name in ("data", "train", "model", "report", "config")]
    formats.check(targets, t.code, given.templates, list(filter(None, [*inputs, settings.notes_file(given)])))
    return targets


def _finish(report: Report, targets: list[Path], given: argparse.Namespace, t: Language) -> int:
    progress.announce("writing")
    report.save_all(list(targets), lang=t.code, templates=given.templates)
    voice = Voice(report.results, t, brief=True)
    metrics = report.results.metrics
    shown = dict.fromkeys(
        [report.results.headline.metric, *(name for name in _SUMMARISED if name in metrics)]
    )
    for name in shown:
        estimate = voice.estimate(name, metrics[name])
        detail = (
            f"{t('table.interval')}: {estimate['interval']}" if estimate["interval"] else estimate["reason"]
        )
        _say(f"{voice.metric(name)}: {estimate['value']} ({detail})")
    _say(f"{t('cover.verdict')}: {t(f'verdict.{report.verdict}')}. {cover.verdict_text(voice)}")
    for target in targets:
        _say(t("terminal.written", path=target))
    return int(bool(getattr(given, "require", None)) and not report.approved)


_SUMMARISED = ("accuracy", "precision", "recall", "f1", "roc_auc", "mae", "r2")


def _say(line: str) -> None:
    print(printable(line).replace("\u00a0", " "))


def _demo(given: argparse.Namespace, t: Language) -> int:
    targets = _targets(given, t, usual=(".html", ".pdf"))
    from reportgen.cli import demo

    return _finish(demo.report(t), targets, given, t)


def _evaluate(given: argparse.Namespace, t: Language) -> int:
    targets = _targets(given, t)
    from reportgen.cli import evaluate

    return _finish(evaluate.report(given), targets, given, t)


def _counts(given: argparse.Namespace, t: Language) -> int:
    targets = _targets(given, t)
    from reportgen.api import evaluate_counts

    report = evaluate_counts(
        **{cell: getattr(given, cell) for cell in ("tp", "fp", "fn", "tn")},
        matrix=given.matrix and settings.matrix(given.matrix),
        classes=given.classes and settings.several(given.classes),
        **settings.options(given),
    )
    return _finish(report, targets, given, t)


def _render(given: argparse.Namespace, t: Language) -> int:
    if not given.output:
        raise InputError("Name the file to write: -o FILE.")
    targets = _targets(given, t)
    return _finish(load(given.report), targets, given, t)


_COMMANDS = {"demo": _demo, "evaluate": _evaluate, "counts": _counts, "render": _render}
