"""Each figure of a report as a file. They are cut from the page itself, so a file cannot differ from it."""

import html
import io
import re
import threading
import unicodedata
from collections.abc import Iterator
from typing import Any

from reportgen.render import pdf, templating, tracing

FORMATS = ("png", "svg")
DOTS_PER_INCH, PIXELS_PER_INCH = 300, 96
NAME_CHARACTERS = 60
# PDFium serves one thread at a time.
_RASTERISING = threading.Lock()


def files(page: str, format: str) -> dict[str, bytes]:
    """By file name. Each keeps its title, and leaves its caption to the slide or paper that takes it."""
    figures = [
        re.sub(r"<figcaption>.*?</figcaption>", "", figure, flags=re.DOTALL)
        for figure in re.findall(r"<figure\b.*?</figure>", page, re.DOTALL)
        if re.search(r"<(svg|table|img)\b", figure)
    ]
    if not figures:
        return {}
    sheets = templating.render("figures.html", {"head": page.partition("<body")[0], "figures": figures})
    document = pdf.laid_out(sheets)
    frames = [next(box for box in pdf.boxes(each) if box.element_tag == "figure") for each in document.pages]
    drawn = _pngs(document, frames) if format == "png" else map(tracing.svg, frames, figures)
    return {f"{name}.{format}": content for name, content in zip(_names(figures), drawn, strict=True)}


def _names(figures: list[str]) -> list[str]:
    """From their titles, in letters and digits that any system takes."""
    names: list[str] = []
    for figure in figures:
        title = re.search(r"<h4>(.*?)</h4>", figure, re.DOTALL)
        text = html.unescape(re.sub(r"<[^>]*>", "", title[1] if title else "")).lower()
        plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        name = stem = "-".join(re.findall(r"[^\W_]+", plain))[:NAME_CHARACTERS].strip("-") or "figure"
        count = 1
        while name in names:
            count += 1
            name = f"{stem}-{count}"
        names.append(name)
    return names


def _pngs(document: Any, frames: list[Any]) -> Iterator[bytes]:
    import pypdfium2

    points = 72 / PIXELS_PER_INCH
    with _RASTERISING, pypdfium2.PdfDocument(document.write_pdf()) as sheets:
        images = []
        for sheet, frame in zip(sheets, frames, strict=True):
            width, height = sheet.get_size()
            crop = 0, height - points * frame.margin_height(), width - points * frame.margin_width(), 0
            images.append(sheet.render(scale=DOTS_PER_INCH / 72, crop=crop).to_pil().convert("RGB"))
    for image in images:
        written = io.BytesIO()
        image.save(written, "PNG", dpi=(DOTS_PER_INCH, DOTS_PER_INCH))
        yield written.getvalue()
