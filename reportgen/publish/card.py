"""Creates or updates a Hugging Face model card. Only `model-index` and the marked section are ever
rewritten."""

import io
import re
import textwrap
import unicodedata
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML, CommentedMap, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from reportgen.errors import InputError
from reportgen.files.writing import write_all
from reportgen.render import context, templating
from reportgen.render.formats import Renderer
from reportgen.render.pdf import is_made_from, is_ours
from reportgen.results.report import Results
from reportgen.tasks import TASKS

START, END = "<!-- reportgen:start -->", "<!-- reportgen:end -->"
SOURCE = "reportgen"
_HEADER = re.compile(r"\A(\s*---[ \t]*\r?\n)(.*?)(^---[ \t]*(?:\r?\n|\Z))", re.DOTALL | re.MULTILINE)
_FENCED = re.compile(
    r"^ {0,3}(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}).*?(?:(?P<close>^ {0,3}(?P=fence)[`~]*[ \t]*(?=\r?$))|\Z)",
    re.DOTALL | re.MULTILINE,
)


def pdf_beside(card: Path) -> Path:
    return card.with_name(
        "evaluation.pdf" if card.stem.upper() == "README" else f"{card.stem}-evaluation.pdf"
    )


def update(card: Path, renderer: Renderer) -> Path:
    if card.suffix.lower() not in (".md", ".markdown"):
        raise InputError(f"A model card is a Markdown file, such as README.md, not {card}.")
    try:
        written = card.read_bytes().decode() if card.exists() else ""
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {card} as UTF-8 text: {error}.") from error
    text, pdf = written.removeprefix("\ufeff"), pdf_beside(card)
    if pdf.is_file() and not is_ours(pdf.read_bytes()):
        raise InputError(
            f"{pdf} was not made by reportgen, and the card's PDF would replace it. Move or rename it."
        )
    newline = "\r\n" if "\r\n" in text else "\n"
    found = _HEADER.match(text)
    opening, header, closing = found.groups() if found else (f"---{newline}", "", f"---{newline}")
    body = text[found.end() :] if found else text

    page = context.summary(renderer.results, renderer.t)
    section = templating.render("card.md", page | {"pdf": pdf.name}, renderer.templates)
    if not text.strip():
        body = f"\n# {templating.markdown_text(page['cover']['title'])}\n"
    body = _with_section(body, f"{START}\n{section}{END}".replace("\n", newline), newline, card)
    header = _with_results(header, _result(renderer.results, pdf.name), page["cover"]["title"], newline, card)
    updated = written[: len(written) - len(text)] + opening + header + closing.rstrip("\r\n") + newline + body

    contents = {} if updated == written else {card: updated.encode()}
    if not (pdf.is_file() and is_made_from(pdf.read_bytes(), renderer.html)):
        contents[pdf] = renderer.content(".pdf")
    write_all(contents)
    return card


def _with_section(body: str, section: str, newline: str, card: Path) -> str:
    # A marker in a code block is an example, such as in a card that explains itself.
    prose = _FENCED.sub(lambda block: "x" * len(block[0]), body)
    starts, ends = (list(re.finditer(rf"^{marker}(?=\s*$)", prose, re.MULTILINE)) for marker in (START, END))
    if not starts and not ends:
        if any(block["close"] is None for block in _FENCED.finditer(body)):
            raise InputError(
                f"{card} has a code block that is never closed, which would swallow the results."
            )
        gap = 2 - min(2, len(re.findall("\n", body[len(body.rstrip()) :])))
        return body + newline * gap + section + newline
    if len(starts) != 1 or len(ends) != 1 or starts[0].start() > ends[0].start():
        raise InputError(
            f"{card} must have the line {START} once, and {END} once after it. Restore or remove them."
        )
    return body[: starts[0].start()] + section + body[ends[0].end() :]


def _result(results: Results, pdf: str) -> dict[str, Any]:
    kind = "tabular" if results.input == "table" else results.input
    dataset = results.dataset or "test"
    metrics = [
        {"type": name, "value": estimate.value}
        for name, estimate in results.metrics.items()
        if estimate.value is not None
    ]
    # Quoted, or a YAML 1.1 reader would take a name such as "no" for false.
    return {
        "task": {"type": TASKS[results.task].hub_task(kind)},
        "dataset": {
            "name": Quoted(dataset),
            "type": Quoted(_hub_id(dataset)),
        },
        "metrics": metrics,
        # The Hub wants a whole URI, and the card's own address is not known here.
        "source": {"name": SOURCE, "url": Quoted(f"file:{quote(pdf)}")},
    }


def _hub_id(name: str) -> str:
    """The Hub takes `name` or `owner/name`, in ASCII."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    if re.fullmatch(r"(?:[\w-]+/)?[\w.-]+", letters):
        return letters
    return re.sub(r"[^\w.-]+", "-", letters).strip("-") or "test"


def _with_results(header: str, result: dict[str, Any], name: str, newline: str, card: Path) -> str:
    """The header with its `model-index` lines replaced. Results from other sources stay in it."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    lines = re.findall(r".*\n", header)
    try:
        fields: Any = yaml.load(header) or CommentedMap()
        if fields and (not isinstance(fields, CommentedMap) or fields.fa.flow_style()):
            raise TypeError("it must be one `key: value` to a line")
        start = end = len(lines)
        if "model-index" in fields:
            start = fields.lc.key("model-index")[0]
            end = min((line for key in fields if (line := fields.lc.key(key)[0]) > start), default=end)
            while not lines[end - 1].strip() or lines[end - 1].lstrip().startswith("#"):
                end -= 1
        margin = " " * fields.lc.key(next(iter(fields)))[1] if fields else ""
        own = re.sub(f"(?m)^{margin}", "", "".join(lines[start:end]).replace("\r\n", "\n"))
        block = yaml.load(own) or {"model-index": None}
        models = block["model-index"] = block["model-index"] or [{"name": Quoted(name), "results": []}]
        results = models[0]["results"] = models[0].get("results") or []
        ours = [
            place for place, each in enumerate(results) if (each.get("source") or {}).get("name") == SOURCE
        ]
    except (YAMLError, TypeError, AttributeError, KeyError) as error:
        raise InputError(
            f"The YAML header of {card} is not that of a model card: {' '.join(str(error).split())[:200]}."
        ) from error
    if ours and results[ours[0]] == result:
        return header
    if ours:
        results[ours[0]] = result
    else:
        results.append(result)
    if re.match(r".*\n +-", own):
        yaml.indent(mapping=2, sequence=4, offset=2)
    dumped = io.StringIO()
    yaml.dump(block, dumped)
    return "".join(
        [*lines[:start], textwrap.indent(dumped.getvalue(), margin).replace("\n", newline), *lines[end:]]
    )
