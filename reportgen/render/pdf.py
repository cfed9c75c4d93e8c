"""The same HTML, as a PDF."""

import contextlib
import hashlib
import logging
import re
import sys
import threading
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from types import ModuleType
from typing import Any

from reportgen.errors import InputError

_INSTALL = {
    "darwin": "brew install pango",
    "win32": "install MSYS2, then run: pacman -S mingw-w64-x86_64-pango",
}
_LINUX = (
    "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (Fedora: sudo dnf install pango)"
)
# Of any page but the first and the last.
MOST_EMPTY = 1 / 3
# Classes of print.css, after the usual size.
_SIZES = ("", "snug", "roomy", "close")


def engine() -> ModuleType:
    try:
        import weasyprint
    except OSError as error:
        step = _INSTALL.get(sys.platform, _LINUX)
        raise InputError(
            f"A PDF needs the Pango library, which is not installed: {step}. HTML works without it."
        ) from error
    return weasyprint


def laid_out(html: str, **options: Any) -> Any:
    weasyprint = engine()
    # Only what the page itself holds: nothing from the network or the disk.
    fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"})
    return weasyprint.HTML(string=html, url_fetcher=fetcher).render(**options)


def from_html(html: str, **options: Any) -> bytes:
    """In the first size of type that leaves no page with a hole, or else in the one that does best."""
    tried = []
    for size in _SIZES:
        document = laid_out(html.replace("<html ", f'<html class="{size}" ', 1) if size else html, **options)
        tried.append((max(map(empty_share, document.pages[1:-1]), default=0), document))
        if tried[-1][0] <= MOST_EMPTY:
            break
    return min(tried, key=lambda each: each[0])[1].write_pdf(pdf_identifier=_identifier(html), **options)


def boxes(page: Any) -> Iterator[Any]:
    """All that is laid out within the page's margins. WeasyPrint has no public name for this."""
    return page._page_box.children[0].descendants()


def empty_share(page: Any) -> float:
    area = page._page_box
    ends = (
        box.position_y + box.height
        for box in boxes(page)
        if hasattr(box, "text") or hasattr(box, "replacement")
    )
    return 1 - (max(ends, default=0) - area.content_box_y()) / area.height


def _identifier(html: str) -> bytes:
    return hashlib.sha256(html.encode()).hexdigest().encode()


def is_made_from(pdf: bytes, html: str) -> bool:
    """Two PDFs of one page differ in the clock of their embedded fonts, so their bytes cannot be compared."""
    return _identifier(html) in pdf


def is_ours(pdf: bytes) -> bool:
    """By the creator in its metadata, which lies in one of the compressed object streams."""
    streams = re.findall(rb"/Type /ObjStm.{0,200}?stream\r?\n(.*?)endstream", pdf, re.DOTALL)
    with contextlib.suppress(zlib.error):
        return any(b"/Creator (reportgen)" in part for part in (pdf, *map(zlib.decompress, streams)))
    return False


def archival(html: str, report_json: bytes, date: str) -> bytes:
    """PDF/A-3, the one archival variant that may carry the JSON inside it."""
    made = datetime.fromisoformat(date).replace(tzinfo=UTC)

    def written(page: str) -> bytes:
        attachment = engine().Attachment(
            string=report_json,
            name="report.json",
            description="report.json",
            created=made,
            modified=made,
            relationship="Source",
        )
        return from_html(page, pdf_variant="pdf/a-3b", attachments=[attachment])

    with _missing_glyphs() as missing:
        pdf = written(html)
    # PDF/A allows no character that the fonts lack, such as an emoji on a server, so it gets its number.
    return written(html.translate({code: f"[U+{code:04X}]" for code in missing})) if missing else pdf


@contextlib.contextmanager
def _missing_glyphs() -> Iterator[set[int]]:
    """WeasyPrint tells of them only in its log."""
    logger = logging.getLogger("weasyprint")
    missing: set[int] = set()

    def note(record: logging.LogRecord) -> bool:
        if (
            record.thread == thread
            and str(record.msg).startswith(".notdef")
            and isinstance(record.args, tuple)
        ):
            missing.add(ord(str(record.args[0])))
        return not muted or record.levelno >= level

    thread, level, muted = threading.get_ident(), logger.level, not logger.isEnabledFor(logging.WARNING)
    logger.addFilter(note)
    if muted:
        logger.setLevel(logging.WARNING)
    try:
        yield missing
    finally:
        logger.removeFilter(note)
        if muted:
            logger.setLevel(level)
