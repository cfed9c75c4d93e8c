"""Each feature's contributions, row by row."""

from collections.abc import Sequence

import numpy as np

from reportgen.render.figures.canvas import BLUE, INK, ORANGE, canvas, padded, room_for, wrapped
from reportgen.render.formatter import ReportFormatter
from reportgen.results.explanation import Effect

GREY = "#a7b0b9"
LABEL_CHARACTERS = 19
ROW_HEIGHT, LINE_HEIGHT = 0.215, 0.125
# For each feature. More would overlap, and slow the PDF.
MOST_DOTS = 160


def beeswarm(fmt: ReportFormatter, effects: Sequence[Effect]) -> str:
    t = fmt.t
    labels = [wrapped(effect.feature, LABEL_CHARACTERS) for effect in effects]
    heights = np.array([ROW_HEIGHT + LINE_HEIGHT * (len(lines) - 1) for lines in labels])
    centres = heights.sum() - np.cumsum(heights) + heights / 2
    x_range = padded([0, *(value for effect in effects for value in effect.contributions)])
    drawn = slice(None, None, -(-len(effects[0].contributions) // MOST_DOTS))
    left = 0.14 + 0.064 * min(LABEL_CHARACTERS, max(len(effect.feature.encode()) for effect in effects))
    with canvas(t, t("figure.beeswarm.alt"), height=heights.sum() + 0.66, left=left, top=0.22) as plot:
        plot.scale("x", *x_range, t("figure.shap_axis"))
        plot.axes.set_ylim(0, heights.sum())
        plot.guide([0, 0], [0, heights.sum()])
        x = np.concatenate([effect.contributions[drawn] for effect in effects])
        y = np.concatenate(
            [
                centre + _swarm(effect.contributions[drawn], x_range)
                for effect, centre in zip(effects, centres, strict=True)
            ]
        )
        level = np.concatenate([_levels(effect)[drawn] for effect in effects])
        for side, color in ((0, GREY), (-1, BLUE), (1, ORANGE)):
            plot.dots(x[level == side], y[level == side], color, size=2.2, alpha=0.8)
        for lines, centre in zip(labels, centres, strict=True):
            for number, line in enumerate(lines):
                plot.label(
                    -0.06,
                    centre - 0.035 + LINE_HEIGHT * ((len(lines) - 1) / 2 - number),
                    line,
                    color=INK,
                    ha="right",
                )
        for place, (name, color) in enumerate((("low", BLUE), ("high", ORANGE), ("other", GREY))):
            plot.label(
                0.1 - left + 0.85 * place,
                plot.size[1] + 0.08,
                "● " + t(f"figure.beeswarm.{name}"),
                color=color if name != "other" else "#6f7b87",
            )
    return plot.svg


def _swarm(values: Sequence[float], x_range: tuple[float, float]) -> np.ndarray:
    """Offsets in inches: dots that share a place fan out from the row's centre."""
    place = np.round((np.array(values) - x_range[0]) / (x_range[1] - x_range[0]) * 70).astype(int)
    order = np.argsort(place, kind="stable")
    rank = np.empty(len(place))
    rank[order] = np.arange(len(place)) - np.searchsorted(place[order], place[order])
    offset = np.ceil(rank / 2) * np.where(rank % 2, 1, -1)
    return offset * min(0.02, 0.36 * ROW_HEIGHT / max(abs(offset).max(), 1))


def _levels(effect: Effect) -> np.ndarray:
    """-1 for a low value, 1 for a high one, and 0 for a middling, missing or unordered one."""
    values = np.array(effect.values if effect.numeric else [None] * len(effect.contributions), dtype=float)
    if np.isnan(values).all():
        return np.zeros(len(values))
    below = (values[:, None] > values).sum(axis=1) - (values[:, None] < values).sum(axis=1)
    low, high = np.nanquantile(values, [1 / 3, 2 / 3])
    return np.where((values <= low) & (below < 0), -1, np.where((values >= high) & (below > 0), 1, 0))


def dependence(fmt: ReportFormatter, points: Sequence[tuple[float, float]]) -> str:
    t, (x, y) = fmt.t, np.array(points).T
    x_range, y_range = padded(x), padded([*y, 0])
    with canvas(t, t("figure.dependence.alt"), height=1.85, left=room_for(t, *y_range)) as plot:
        plot.scale("x", *x_range, t("figure.dependence.x"))
        plot.scale("y", *y_range, t("figure.shap_axis"))
        plot.guide(x_range, (0, 0))
        plot.dots(x, y, size=2.8)
    return plot.svg
