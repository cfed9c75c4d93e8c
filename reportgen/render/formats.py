"""A report's content in each format."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.files.writing import check_target
from reportgen.isolation import isolated
from reportgen.render import context, language, pdf, templating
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
    for target in targets:
        check_target(target, inputs)
        if target.suffix.lower() not in SUFFIXES:
            raise InputError(f"Cannot tell the format of {target}. End its name in {', '.join(SUFFIXES)}.")
        if (
            target.with_name("manifest.json").exists()
            and target.exists()
            and target.stem in ("report", "manifest")
        ):
            raise InputError(
                f"Cannot write {target}: it belongs to an archived version, which is never overwritten."
            )
        if target.suffix.lower() == ".pdf":
            with isolated():
                pdf.engine()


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
        with isolated():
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
                with isolated():
                    return pdf.from_html(self.html)
            case _:
                return self.html.encode()

    def archival_pdf(self) -> bytes:
        with isolated():
            return pdf.archival(self.html, self.content(".json"), self.results.date)
