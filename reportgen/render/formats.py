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
        if target.suffix.lower() == ".pdf":
            with isolated():
                pdf.engine()


class Renderer:
    """Draws the figures once, however many formats are asked of it."""

    def __init__(self, results: Results, lang: str, templates: Folder = None) -> None:
        self.results, self.t, self.templates = results, Language(lang), templates

    @cached_property
    def context(self) -> dict[str, Any]:
        with isolated():
            return context.full(self.results, self.t)

    @cached_property
    def html(self) -> str:
        return templating.render("report.html", self.context, self.templates)

    def content(self, suffix: str) -> bytes:
        match suffix.lower():
            case ".json":
                return codec.encode(self.results)
            case ".md":
                return templating.render(
                    "summary.md", context.summary(self.results, self.t), self.templates
                ).encode()
            case ".pdf":
                with isolated():
                    return pdf.from_html(self.html)
            case _:
                return self.html.encode()
