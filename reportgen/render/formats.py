"""A report's content in each format."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, unknown
from reportgen.files.writing import check_target
from reportgen.isolation import quiet
from reportgen.render import context, figure_files, language, pdf, templating
from reportgen.render.language import Language
from reportgen.render.templating import Folder
from reportgen.results import codec
from reportgen.results.comparison import Compared
from reportgen.results.report import Results

SUFFIXES = (".html", ".pdf", ".json", ".md")


def check(targets: Iterable[Path], lang: str, templates: Folder, inputs: Iterable[Path] = ()) -> None:
    """Whatever can be refused before the slow work."""
    language.catalogue(lang)
    templating.check_folder(templates)
    inputs = [*inputs, *(templating.overrides(templates))]
    for target in targets:
        check_target(target, inputs)
        if target.suffix.lower() not in SUFFIXES:
            raise InputError(f"Cannot tell the format of {target}. End its name in {', '.join(SUFFIXES)}.")
        if _is_archived(target.resolve()):
            raise InputError(
                f"Cannot write {target}: it belongs to an archived version or its index, which only "
                f"archiving writes."
            )
        if target.suffix.lower() == ".pdf":
            with quiet():
                pdf.engine()


def check_figures(folder: Path, format: str) -> None:
    if format not in figure_files.FORMATS:
        raise unknown("format of figure", format, figure_files.FORMATS)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write figures in {folder}: it is not a folder.")
    if _is_version(folder):
        raise InputError(f"Cannot write figures in {folder}: it is an archived version, which never changes.")
    with quiet():
        pdf.engine()


def _is_version(folder: Path) -> bool:
    manifest = folder / "manifest.json"
    return manifest.is_file() and b'"sha256"' in manifest.read_bytes()[:100]


def _is_archived(file: Path) -> bool:
    if file.name.lower() == "index.html":
        return any(map(_is_version, file.parent.glob("*/")))
    return file.stem.lower() in ("report", "manifest") and file.exists() and _is_version(file.parent)


class Renderer:
    """Draws the figures once, however many formats are asked of it. With `compared`, the document is that
    comparison, told in the terms of the new version's `results`."""

    def __init__(
        self, results: Results, lang: str, templates: Folder = None, compared: Compared | None = None
    ) -> None:
        templating.check_folder(templates)
        self.results, self.t, self.templates, self.compared = results, Language(lang), templates, compared

    @cached_property
    def context(self) -> dict[str, Any]:
        with quiet():
            return (
                context.comparison(self.results, self.compared, self.t)
                if self.compared
                else context.full(self.results, self.t)
            )

    @cached_property
    def html(self) -> str:
        return templating.render(
            "comparison.html" if self.compared else "report.html", self.context, self.templates
        )

    def content(self, suffix: str) -> bytes:
        match suffix.lower():
            case ".json":
                return codec.encode(self.compared or self.results)
            case ".md" if self.compared:
                return templating.render("comparison.md", self.context, self.templates).encode()
            case ".md":
                return templating.render(
                    "summary.md", context.summary(self.results, self.t), self.templates
                ).encode()
            case ".pdf":
                with quiet():
                    return pdf.from_html(self.html)
            case _:
                return self.html.encode()

    def figures(self, format: str) -> dict[str, bytes]:
        """By file name."""
        with quiet():
            return figure_files.files(self.html, format)

    def archival_html(self, index: str, pdf: str) -> bytes:
        """With links to these neighbours in the archive."""
        linked = self.context | {"archived": {"index": index, "pdf": pdf}}
        return templating.render("report.html", linked, self.templates).encode()

    def archival_pdf(self) -> bytes:
        with quiet():
            return pdf.archival(self.html, self.content(".json"), self.results.date)
