"""What each command does. Each returns its exit status."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from reportgen import progress
from reportgen.cli import settings
from reportgen.errors import InputError
from reportgen.files.writing import write_all
from reportgen.publish import archive, integrity
from reportgen.render import formats
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import Language, printable
from reportgen.render.sections import banner, remedy
from reportgen.report import Report, compare, load

PASSED, FAILED = 0, 1


def run(given: argparse.Namespace) -> int:
    t = Language(given.lang or "es")
    if sys.stderr.isatty():
        progress.listener.set(lambda step: print(f"{t(f'terminal.{step}')}…", file=sys.stderr))
    return _COMMANDS[given.command](given, t)


def _targets(
    given: argparse.Namespace, t: Language, usual: Sequence[str] = (".html",), stem: str = "file_name"
) -> list[Path]:
    """The files to write. They are checked now, so that a bad one is refused before the slow work."""
    archived = getattr(given, "archive", None)
    targets = given.output or [Path(t(f"terminal.{stem}") + suffix) for suffix in usual if not archived]
    inputs = [
        getattr(given, name, None) for name in ("data", "train", "model", "report", "config", "old", "new")
    ]
    paths = [path for path in (*inputs, settings.notes_file(given)) if path]
    model_files = given.model.rglob("*") if getattr(given, "model", None) else ()
    formats.check(targets, t.code, given.templates, [*paths, *model_files])
    if figures := getattr(given, "figures", None):
        formats.check_figures(figures, given.figure_format or "png")
    if archived:
        version = archive.place(
            archived, *(None if part is None else str(part) for part in (given.name, given.version))
        )
        for target in (target.resolve() for target in filter(None, [*targets, figures])):
            if target.is_relative_to(version.resolve()) or target == version.resolve().with_name(
                integrity.INDEX
            ):
                raise InputError(f"Cannot write {target}: it would belong to the archived version.")
    return targets


def _finish(report: Report, targets: list[Path], given: argparse.Namespace, t: Language) -> int:
    progress.announce("writing")
    contents = report.contents(targets, t.code, given.templates)
    if given.figures:
        contents |= report.figures(given.figures, given.figure_format or "png", t.code, given.templates)
        targets.append(given.figures)

    def archived() -> None:
        if getattr(given, "archive", None):
            targets.append(report.archive(given.archive, lang=t.code, templates=given.templates))

    # The archive comes between writing the files and moving them in, so that either can still refuse both.
    write_all(contents, archived)
    fmt = ReportFormatter(report.results, t, brief=True, decimals=4)
    results = report.results
    shown = [(results.headline.metric, results.headline.of_class)]
    shown += [(name, None) for name in _SUMMARISED if name in results.metrics]
    for name, of_class in dict.fromkeys(shown):
        estimate = fmt.estimate(name, results.estimate(name, of_class))
        detail = (
            f"{t('table.interval')}: {estimate['interval']}" if estimate["interval"] else estimate["reason"]
        )
        _say(f"{fmt.metric(name, 'name', of_class)}: {estimate['value']} ({detail})")
    _say(f"{t('cover.verdict')}: {t(f'verdict.{report.verdict}')}. {banner.reason(fmt)}")
    _say(f"{t('banner.step')}: {remedy.of(fmt).step}.")
    for repair in banner.tried(fmt):
        moves = (f"{each['name']} {each['before']} -> {each['after']}" for each in repair["metrics"])
        _say(f"{repair['title']}: {repair['change']}. {'; '.join(moves)}. {repair['outcome']}.")
    for target in targets:
        _say(t("terminal.written", path=target))
    return FAILED if getattr(given, "require", None) and not report.approved else PASSED


_SUMMARISED = ("accuracy", "precision", "recall", "f1", "roc_auc", "mae", "r2")


def _say(line: str) -> None:
    try:
        print(printable(line).replace("\u00a0", " "), flush=True)
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. The exit status must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
        classes=given.classes and settings.comma_list(given.classes),
        **settings.options(given),
    )
    return _finish(report, targets, given, t)


def _render(given: argparse.Namespace, t: Language) -> int:
    if not (given.output or given.figures):
        raise InputError("Name the file to write: -o FILE. Or a folder for its figures: --figures DIR.")
    targets = _targets(given, t, usual=())
    return _finish(load(given.report), targets, given, t)


def _compare(given: argparse.Namespace, t: Language) -> int:
    targets = _targets(given, t, stem="comparison_file_name")
    comparison = compare(given.old, given.new)
    comparison.save_all(targets, lang=t.code, templates=given.templates)
    verdict = comparison.context(t.code)["comparison"]["verdict"]
    _say(f"{t('cover.verdict')}: {verdict['label']}. {verdict['text']}")
    for target in targets:
        _say(t("terminal.written", path=target))
    return FAILED if given.fail_if_worse and comparison.verdict == "worse" else PASSED


def _verify(given: argparse.Namespace, t: Language) -> int:
    try:
        versions, faults = integrity.verify(given.folder)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    for path, fault in faults:
        _say(t(f"terminal.{fault}", path=path))
    if not faults:
        _say(t("terminal.intact", versions=versions))
    return FAILED if faults else PASSED


def _card(given: argparse.Namespace, t: Language) -> int:
    from reportgen.publish import card

    written = load(given.report).update_model_card(
        given.card, lang=t.code, cases=given.cases, templates=given.templates
    )
    for target in (written, card.pdf_beside(written)):
        _say(t("terminal.written", path=target))
    return PASSED


_COMMANDS = {
    "demo": _demo,
    "evaluate": _evaluate,
    "counts": _counts,
    "render": _render,
    "compare": _compare,
    "verify": _verify,
    "card": _card,
}
