"""Jinja, with the user's folder ahead of the report's own templates."""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from jinja2.nodes import EvalContext
from markupsafe import Markup

from reportgen import __version__
from reportgen.errors import InputError
from reportgen.render import tables
from reportgen.render.language import printable
from reportgen.render.sections.catalogue import SECTIONS

Folder = str | os.PathLike[str] | None
_LONG_WORD = re.compile(r"([^ \n]{32,})")


def check_folder(folder: Folder) -> None:
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"templates must be a folder, and {folder} is not one.")


def render(name: str, context: Mapping[str, Any], folder: Folder = None) -> str:
    if folder is None:
        return printable(_own_environment().get_template(name).render(context))
    try:
        return printable(_environment(jinja2.FileSystemLoader(folder)).get_template(name).render(context))
    except jinja2.TemplateError as error:
        place = (
            f" ({error.name}, line {error.lineno})" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        )
        raise InputError(
            f"A template in {folder} failed{place}: {type(error).__name__}: {error.message}."
        ) from error


@cache
def _own_environment() -> jinja2.Environment:
    environment = _environment()
    with suppress(OSError, RuntimeError):  # Where there is no temporary folder to keep them in.
        environment.bytecode_cache = _CompiledTemplates(pattern=f"reportgen-{__version__}-%s")
    return environment


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than drawing the figures, so it is done once per machine."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _environment(*first: jinja2.BaseLoader) -> jinja2.Environment:
    own = jinja2.PackageLoader("reportgen.templates", ".")
    # Under the prefix, a user's report.html can extend the file that it replaces.
    originals = jinja2.PrefixLoader({"reportgen": own})
    loader = jinja2.ChoiceLoader(
        [jinja2.DictLoader({"section blocks": _section_blocks()}), *first, own, originals]
    )
    environment = jinja2.Environment(
        loader=loader,
        autoescape=jinja2.select_autoescape(disabled_extensions=("md",), default=True),
        finalize=_breakable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"font": _font, "sections": [section.name for section in SECTIONS]}
    environment.filters |= {"markdown_text": markdown_text, "arranged": tables.arranged}
    return environment


def _section_blocks() -> str:
    """A block for each section, for users to override. Jinja cannot name blocks in a loop."""
    block = '{% block NAME %}{% if NAME %}{% include "sections/NAME.html" %}{% endif %}{% endblock %}'
    return '{% extends "page.html" %}' + "".join(block.replace("NAME", section.name) for section in SECTIONS)


@jinja2.pass_eval_context
def _breakable(context: EvalContext, value: Any) -> Any:
    """Marks the words that are too long for a cell. Letting every word break anywhere makes a PDF slow."""
    if not context.autoescape or type(value) is not str or not _LONG_WORD.search(value):
        return value
    parts = _LONG_WORD.split(value)
    return Markup().join(
        Markup('<span class="unbroken">{}</span>').format(part) if place % 2 else part
        for place, part in enumerate(parts)
    )


@cache
def _font(name: str) -> Markup:
    content = (files("reportgen.templates") / "fonts" / f"{name}.woff").read_bytes()
    return Markup("data:font/woff;base64," + base64.b64encode(content).decode())


def markdown_text(text: str) -> str:
    """The text, on one line, such that Markdown shows it literally and links nothing."""
    escaped = re.sub(r"[\\`*_\[\]|#]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"[&<>~$@]|:(?=//)|(?<=www)\.", lambda match: f"&#{ord(match[0])};", escaped)


def overrides(folder: Folder) -> list[Path]:
    """The files of the folder that stand in for one of the report's own templates."""
    own = Path(str(files("reportgen.templates")))
    return [Path(folder, file.relative_to(own)) for file in own.rglob("*.*")] if folder else []
