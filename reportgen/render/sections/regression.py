"""Predicted against real, residuals, and the error by range of the target."""

from typing import Any

from reportgen.render.figures import fit as draw
from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import failures, highlights, marks
from reportgen.results.performance import Fit


def section(fmt: ReportFormatter) -> dict[str, Any] | None:
    results, t, fit = fmt.results, fmt.t, fmt.results.fit
    if fit is None:
        return None
    figures = []
    if fit.truth or fit.bands:
        sampled = (
            f" {t('figure.fit.sampled', rows=len(fit.truth))}" if 0 < len(fit.truth) < results.rows else ""
        )
        caption = t("figure.fit.caption", error=fmt.amount(fit.within_80)) + sampled
        figures = [
            {
                "title": t("figure.fit.title"),
                "svg": draw.predicted_against_real(fmt, fit),
                "caption": caption,
            },
            {
                "title": t("figure.residuals.title"),
                "svg": draw.residuals(fmt, fit),
                "caption": _spread(fmt, fit),
            },
        ]
    largest = max((each.mae.bounds[1] for each in fit.ranges if each.mae.value is not None), default=0)
    ranges = [
        {
            "range": t("format.span", low=t.number(each.low), high=fmt.amount(each.high)),
            "rows": t.number(each.rows),
            "mae": fmt.estimate("mae", each.mae),
            "bias": fmt.estimate("bias", each.bias),
            "plot": marks.interval(each.mae, 0, 1.05 * largest, results.metrics["mae"].value),
        }
        for each in fit.ranges
    ]
    return {"figures": figures, "ranges": ranges, "caption": _worst_range(fmt, fit)}


def _worst_range(fmt: ReportFormatter, fit: Fit) -> str:
    if failures.is_perfect(fmt.results):
        return fmt.t("conclusions.no_errors")
    worst = max(fit.ranges, key=lambda each: each.mae.value or 0)
    return fmt.t(
        "regression.worst", range=highlights.target_range(fmt, worst), error=fmt.level(worst.mae.value)
    )


def _spread(fmt: ReportFormatter, fit: Fit) -> str:
    if not fit.bands:
        return fmt.t(
            "figure.residuals.largest",
            error=fmt.value("max_error", fmt.results.metrics["max_error"].value),
        )
    first, last = (fmt.amount(band.high - band.low) for band in (fit.bands[0], fit.bands[-1]))
    return fmt.t("figure.residuals.caption", first=first, last=last)
