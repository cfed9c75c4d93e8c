"""A regression's predictions against the truth, and its residuals."""

import numpy as np

from reportgen.render.figures.canvas import ORANGE, Canvas, canvas, padded, room_for
from reportgen.render.formatter import ReportFormatter
from reportgen.results.performance import Fit


def predicted_against_real(fmt: ReportFormatter, fit: Fit) -> str:
    return _scatter(fmt, fit, "fit", residuals=False)


def residuals(fmt: ReportFormatter, fit: Fit) -> str:
    return _scatter(fmt, fit, "residuals", residuals=True)


def _scatter(fmt: ReportFormatter, fit: Fit, name: str, *, residuals: bool) -> str:
    t, unit = fmt.t, fmt.results.unit
    x, centres = np.array(fit.predicted), np.array([band.predicted for band in fit.bands])
    y, bands = np.array(fit.truth), np.array([(b.low, b.median, b.high) for b in fit.bands]).reshape(-1, 3)
    if residuals:  # Predicted minus real, as the bias and the worst cases have it.
        y, bands = x - y, centres[:, None] - bands
    x_range = padded([*x, *centres, *([] if residuals else [*y, *bands.ravel()])])
    y_range = padded([*y, *bands.ravel(), 0]) if residuals else x_range
    suffix = f" ({fmt.briefly().name(unit)})" if unit else ""
    with canvas(t, t(f"figure.{name}.alt"), height=2.75, left=room_for(t, *y_range)) as plot:
        plot.scale("x", *x_range, t("figure.fit.x") + suffix)
        plot.scale("y", *y_range, t(f"figure.{name}.y") + suffix)
        plot.guide(x_range, (0, 0) if residuals else x_range)
        plot.dots(x, y, size=2 if len(x) > 200 else 3.5, alpha=0.45)
        _bands(plot, centres, bands)
    return plot.svg


def _bands(plot: Canvas, centres: np.ndarray, bands: np.ndarray) -> None:
    if len(centres):
        for line, width, dash in zip(bands.T, (0.9, 1.6, 0.9), ("--", "-", "--"), strict=True):
            plot.axes.plot(centres, line, color=ORANGE, lw=width, ls=dash)
