"""The same HTML, as a PDF."""

import contextlib
import io
import sys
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


def engine() -> ModuleType:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # It prints its own advice when Pango is missing.
            import weasyprint
    except OSError as error:
        step = _INSTALL.get(sys.platform, _LINUX)
        raise InputError(
            f"A PDF needs the Pango library, which is not installed: {step}. HTML works without it."
        ) from error
    return weasyprint


def from_html(html: str, **options: Any) -> bytes:
    weasyprint = engine()
    # Only what the page itself holds: nothing from the network or the disk.
    fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"})
    return weasyprint.HTML(string=html, url_fetcher=fetcher).write_pdf(**options)
