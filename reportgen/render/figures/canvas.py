"""The style that every figure shares, and its way to inline SVG."""

import hashlib
import io
import re
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from reportgen.render.language import Language, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, MUTED, FAINT = "#1c2733", "#5b6875", "#e3e7eb"
BLUE, ORANGE = "#1f5c99", "#c8571b"
# Told apart by lightness and dash as well as by hue.
SERIES = [(BLUE, "-"), (ORANGE, "-"), ("#3d8f7a", "--"), (INK, ":"), ("#7fb2de", "-"), ("#a5689b", "-.")]
# In inches: two figures side by side on A4.
WIDTH, HEIGHT = 3.35, 2.45
FONT_SIZE = 8.5
# The user's own settings in these groups must not reach a report.
_DRAWN = ("lines.", "patch.", "text.", "font.", "axes.", "figure.", "savefig.", "path.", "svg.")
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "reportgen",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": FONT_SIZE,
    "font.family": "DejaVu Sans",
    "lines.linewidth": 1.5,
}
# matplotlib's settings and its fonts are shared by the whole process, so threads draw one figure at a time.
_DRAWING = threading.RLock()


class Canvas:
    """One plot, laid out in inches by hand: matplotlib's own ticks and layout cost more than the rest."""

    def __init__(self, t: Language, height: float, left: float, top: float) -> None:
        from matplotlib.figure import Figure

        self.t = t
        self.figure = Figure(figsize=(WIDTH, height))
        self.size = WIDTH - left - 0.14, height - 0.44 - top
        self.axes: Axes = self.figure.add_axes(
            (left / WIDTH, 0.44 / height, self.size[0] / WIDTH, self.size[1] / height)
        )
        self.axes.set_axis_off()
        self.svg = Markup()

    def label(self, x: float, y: float, text: str, **style: Any) -> None:
        """At so many inches from the plot's lower left corner."""
        at = x / self.size[0], y / self.size[1]
        self.axes.text(
            *at, printable(text), transform=self.axes.transAxes, **{"color": MUTED, "va": "baseline", **style}
        )

    def scale(
        self, axis: str, low: float, high: float, title: str = "", ticks: Sequence[float] | None = None
    ) -> None:
        if not high > low:
            low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
        getattr(self.axes, f"set_{axis}lim")(low, high)
        most = 5
        marks = _round_ticks(low, high) if ticks is None else list(ticks)
        while (
            axis == "x"
            and most > 1
            and 0.075 * sum(len(text) + 2 for text in tick_labels(self.t, marks)) > self.size[0]
        ):
            most -= 1
            marks = _round_ticks(low, high, most)
        shares = [(mark - low) / (high - low) for mark in marks]
        for share, text in zip(shares, tick_labels(self.t, marks), strict=True):
            if axis == "x":
                self.label(share * self.size[0], -0.16, text, ha="center")
            else:
                self.label(-0.06, share * self.size[1] - 0.04, text, ha="right")
        along = [value for share in shares for value in (share, share, np.nan)]
        across = [0, 1, np.nan] * len(shares)
        line = (along, across) if axis == "x" else (across, along)
        self.axes.plot(*line, transform=self.axes.transAxes, color=FAINT, lw=0.6, zorder=0, clip_on=False)
        if axis == "x":
            self.label(self.size[0] / 2, -0.35, title, ha="center")
        elif title:
            self.label(-self.axes.get_position().x0 * WIDTH + 0.02, self.size[1] + 0.1, title)

    def unit_square(self, x_title: str, y_title: str) -> None:
        for axis, title in (("x", x_title), ("y", y_title)):
            self.scale(axis, -0.01, 1.01, title, ticks=[0, 0.25, 0.5, 0.75, 1])

    def guide(self, x: Sequence[float], y: Sequence[float]) -> None:
        self.axes.plot(x, y, color="#9aa5b0", lw=0.8, ls=(0, (3, 3)), zorder=1)

    def dots(self, x: Any, y: Any, color: str = BLUE, size: float = 2.4, alpha: float = 0.55) -> None:
        """All in one path of round strokes, which is far lighter in SVG and PDF than a shape per dot."""
        start, end = self.axes.get_xlim()
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        gaps = np.full(len(x), np.nan)
        path = (
            np.column_stack([x, x + (end - start) / 2000, gaps]).ravel(),
            np.column_stack([y, y, gaps]).ravel(),
        )
        (line,) = self.axes.plot(
            *path, color=color, lw=size, alpha=alpha, solid_capstyle="round", clip_on=False, snap=False
        )
        line.get_path().should_simplify = False

    def key(self, entries: Sequence[tuple[str, str, str]], x: float, y: float) -> None:
        """A legend of (text, colour, dash), growing upwards from (x, y) inches."""
        for text, color, dash in reversed(entries):
            ends = [x / self.size[0], (x + 0.2) / self.size[0]], [(y + 0.035) / self.size[1]] * 2
            self.axes.plot(*ends, transform=self.axes.transAxes, color=color, ls=dash, clip_on=False)
            self.label(x + 0.26, y, text, color=INK)
            y += 0.145


@contextmanager
def canvas(
    t: Language, description: str, *, height: float = HEIGHT, left: float = 0.38, top: float = 0.26
) -> Iterator[Canvas]:
    """After the block, the canvas holds its `svg`."""
    import matplotlib

    defaults: Any = {
        name: value for name, value in matplotlib.rcParamsDefault.items() if name.startswith(_DRAWN)
    }
    with _DRAWING, matplotlib.rc_context(defaults | _STYLE):
        drawing = Canvas(t, height, left, top)
        yield drawing
        text = io.StringIO()
        drawing.figure.savefig(
            text,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
    drawing.svg = _inline(text.getvalue(), description)


def _inline(document: str, description: str) -> Markup:
    body = document[document.index("<svg") :]
    box = re.search(r'viewBox="[^"]*"', body)
    assert box
    body = re.sub(r"<defs>\s*<style.*?</defs>", "", body[body.index(">") + 1 :], count=1, flags=re.DOTALL)
    own = "f" + hashlib.sha256(body.encode()).hexdigest()[:8]

    def tidy(tag: re.Match[str]) -> str:
        """Tags alone are rewritten: what lies between them is the user's text."""
        text = re.sub(r'^<g id="[^"]*"', "<g", tag[0]).replace("'DejaVu Sans'", "'Report Sans', sans-serif")
        text = re.sub(r'(?<=id=")|(?<=url\(#)', own, text)
        return re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+", r"\1", text))

    body = re.sub(r">\s+<", "><", re.sub(r"<[^>]+>", tidy, body))
    return Markup('<svg xmlns="http://www.w3.org/2000/svg" {} role="img" aria-label="{}">{}').format(
        Markup(box[0]), description, Markup(body.strip())
    )


def _round_ticks(low: float, high: float, most: int = 5) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    return [
        float(tick)
        for tick in MaxNLocator(most + 1, steps=[1, 2, 5, 10]).tick_values(low, high)
        if low <= tick <= high
    ]


def tick_labels(t: Language, ticks: Sequence[float]) -> list[str]:
    largest = max(map(abs, ticks), default=0)
    ticks = [0 if abs(tick) < 1e-9 * largest else tick for tick in ticks]
    if 1e6 <= largest < 1e15:
        return [
            t("format.millions", number=t.number(tick / 1e6, digits=8)) if tick else "0" for tick in ticks
        ]
    return [t.number(tick, digits=8) for tick in ticks]


def room_for(t: Language, low: float, high: float) -> float:
    """The left margin, in inches, that a vertical scale's labels need."""
    labels = tick_labels(t, _round_ticks(low, high) if high > low else [low])
    return 0.12 + 0.06 * max(map(len, labels), default=3)


def padded(values: Any, share: float = 0.04) -> tuple[float, float]:
    low, high = float(np.min(values)), float(np.max(values))
    margin = share * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 2 or 1.0
    return low - margin, high + margin


def wrapped(text: str, width: int) -> list[str]:
    """Whole, on as many lines as it takes. Wide scripts take two places a character."""
    wide = any(ord(character) >= 0x2E80 for character in text)
    return textwrap.wrap(text, width // 2 if wide else width, break_on_hyphens=False) or [""]
