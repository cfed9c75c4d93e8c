"""ROC, precision-recall, calibration, and metrics against the threshold."""

from collections.abc import Sequence

import numpy as np

from reportgen.render.figures.canvas import BLUE, HEIGHT, INK, ORANGE, SERIES, Canvas, canvas, wrapped
from reportgen.render.formatter import ReportFormatter
from reportgen.results.performance import Calibration, Curve, ThresholdStudy

LINE_HEIGHT = 0.145
# A longer name would cover the curves, so the legend then goes above them.
KEY_CHARACTERS = 22
_Entry = tuple[str, str, str]


def _key(fmt: ReportFormatter, curves: Sequence[Curve]) -> tuple[list[_Entry], bool]:
    """The legend of a multiclass figure, and whether it needs room of its own above the plot."""
    if fmt.task.has_positive:
        return [], False
    names = [fmt.class_name(curve.of_class or 0) for curve in curves]
    entries = [
        (line, color if number == 0 else "none", dash)
        for name, (color, dash) in zip(names, SERIES, strict=False)
        for number, line in enumerate(wrapped(name, 40))
    ]
    return entries, any(len(wrapped(name, KEY_CHARACTERS)) > 1 for name in names)


def _curves(
    fmt: ReportFormatter, name: str, curves: Sequence[Curve], point: tuple[float | None, float | None]
) -> str:
    t, (entries, above) = fmt.t, _key(fmt, curves)
    extra = LINE_HEIGHT * len(entries) if above else 0
    with canvas(t, t(f"figure.{name}.alt"), height=HEIGHT + extra, top=0.26 + extra) as plot:
        plot.unit_square(t(f"figure.{name}.x"), t(f"figure.{name}.y"))
        if name == "roc":
            plot.guide([0, 1], [0, 1])
        elif (chance := fmt.results.baseline.get("average_precision")) and chance.value is not None:
            plot.guide([0, 1], [chance.value] * 2)
        for curve, (color, dash) in zip(curves, SERIES, strict=False):
            plot.axes.plot(
                curve.x, curve.y, color=color, ls=dash, drawstyle="default" if name == "roc" else "steps-pre"
            )
        if fmt.task.has_positive and point[0] is not None and point[1] is not None:
            _operating_point(plot, point[0], point[1], below_right=name == "roc")
        plot.key(entries, *((0, plot.size[1] + 0.28) if above else (1.3 if name == "roc" else 0.1, 0.08)))
    return plot.svg


def _operating_point(plot: Canvas, x: float, y: float, *, below_right: bool) -> None:
    plot.dots([x], [y], ORANGE, size=6, alpha=1)
    right = x < 0.6 if below_right else x < 0.35
    at = x * plot.size[0] + (0.07 if right else -0.07), y * plot.size[1] + (-0.15 if y > 0.15 else 0.08)
    plot.label(*at, plot.t("figure.current"), color=ORANGE, ha="left" if right else "right")


def roc(fmt: ReportFormatter, curves: Sequence[Curve]) -> str:
    metrics = fmt.results.metrics
    specificity = metrics["specificity"].value if "specificity" in metrics else None
    point = (None, None) if specificity is None else (1 - specificity, metrics["recall"].value)
    return _curves(fmt, "roc", curves, point)


def precision_recall(fmt: ReportFormatter, curves: Sequence[Curve]) -> str:
    metrics = fmt.results.metrics
    point = (metrics["recall"].value, metrics["precision"].value) if "recall" in metrics else (None, None)
    return _curves(fmt, "precision_recall", curves, point)


def calibration(fmt: ReportFormatter, calibration: Calibration) -> str:
    t, of = fmt.t, "positive" if fmt.task.has_positive else "likeliest"
    x, y = [b.predicted for b in calibration.bins], [b.observed.value or 0 for b in calibration.bins]
    with canvas(t, t("figure.calibration.alt")) as plot:
        plot.unit_square(t(f"figure.calibration.x_{of}"), t(f"figure.calibration.y_{of}"))
        plot.guide([0, 1], [0, 1])
        whiskers = np.array([(*b.observed.bounds, np.nan) for b in calibration.bins]).ravel()
        plot.axes.plot(np.repeat(x, 3), whiskers, color=BLUE, lw=0.9, alpha=0.55)
        plot.axes.plot(x, y, color=BLUE, lw=1.1)
        plot.dots(x, y, size=4.5, alpha=1)
    return plot.svg


def against_threshold(fmt: ReportFormatter, study: ThresholdStudy) -> str:
    t, now = fmt.t, fmt.results.threshold
    marks = [(now, t("figure.current"))] if now is not None else []
    if study.choice and (study.choice.meets_requirements or study.choice.goal == "cost"):
        marks.append((study.choice.threshold, t("figure.proposed")))
    values = [*study.thresholds, *(value for value, _ in marks)]
    low, high = (0.0, 1.0) if min(values) >= 0 and 0.9 <= max(values) <= 1 else (min(values), max(values))
    with canvas(t, t("figure.threshold.alt")) as plot:
        plot.scale("x", low, high, t("figure.threshold.x"))
        plot.scale("y", -0.01, 1.01, ticks=[0, 0.25, 0.5, 0.75, 1])
        for place, (metric, (color, dash)) in enumerate(
            zip(("precision", "recall", "f1"), SERIES, strict=False)
        ):
            plot.axes.plot(
                study.thresholds, np.array(study.metrics[metric], dtype=float), color=color, ls=dash
            )
            plot.key([(fmt.metric(metric), color, dash)], (0, 0.95, 2.0)[place], plot.size[1] + 0.1)
        for place, (value, text) in enumerate(marks):
            plot.axes.plot([value] * 2, [0, 1], color=INK, lw=0.7, ls=(0, (2, 2)) if place else "-")
            x = (value - low) / ((high - low) or 1) * plot.size[0]
            right = x < plot.size[0] - 0.7 and (x < 0.7 or value >= max(mark for mark, _ in marks))
            plot.label(
                x + (0.04 if right else -0.04),
                0.06 + 0.14 * place,
                text,
                color=INK,
                ha="left" if right else "right",
            )
    return plot.svg
