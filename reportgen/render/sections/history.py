"""An archived model's index: its versions, their verdicts and the headline metric over time."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import numpy as np

from reportgen.render.figures.canvas import BLUE, canvas, padded, room_for
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import Language
from reportgen.results.base import Estimate
from reportgen.results.report import Results

# The versions, and the characters of each, that fit along the axis.
LABELLED = 6
LABEL_CHARACTERS = 8
_STATUS = {"approve": "met", "redesign": "missed"}


def context(name: str, versions: Mapping[str, Results], t: Language) -> dict[str, Any]:
    """`versions` are in order, the oldest first. The newest one's headline metric is followed through them
    all."""
    page: dict[str, Any] = {"lang": t.code, "t": t, "name": name, "rows": []}
    if not versions:
        return page
    latest = ReportFormatter(list(versions.values())[-1], t)
    metric, of_class = latest.results.headline.metric, latest.results.headline.of_class

    def estimate_in(results: Results) -> Estimate:
        if of_class is None:
            return results.estimate(metric)
        label, classes = (latest.results.classes or [])[of_class], results.classes or []
        return results.estimate(metric, classes.index(label)) if label in classes else Estimate(None)

    estimates = {version: estimate_in(results) for version, results in versions.items()}
    for version, results in versions.items():
        verdict = results.decision.verdict
        page["rows"].append(
            {
                "version": version,
                "folder": quote(version, safe=""),
                "date": t.date(results.date),
                "rows": t.number(results.rows),
                "verdict": t(f"verdict.{verdict}"),
                "status": _STATUS.get(verdict, ""),
                "estimate": ReportFormatter(results, t).estimate(metric, estimates[version]),
            }
        )
    known = {version: estimate for version, estimate in estimates.items() if estimate.value is not None}
    return page | {
        "metric": latest.metric(metric, "name", of_class),
        "figure": _figure(latest, metric, known) if len(known) > 1 else None,
    }


def _figure(fmt: ReportFormatter, metric: str, estimates: dict[str, Estimate]) -> dict[str, Any]:
    t, versions = fmt.t, list(estimates)
    values, x = [estimate.value or 0.0 for estimate in estimates.values()], np.arange(len(estimates))
    whiskers = np.array([(*estimate.bounds, np.nan) for estimate in estimates.values()]).ravel()
    y_range = padded(whiskers[~np.isnan(whiskers)], 0.1)
    title = t("history.figure", metric=fmt.metric(metric, "name", fmt.results.headline.of_class))
    with canvas(t, title, height=1.7, left=room_for(t, *y_range), top=0.1) as plot:
        plot.scale("x", -0.5, len(x) - 0.5, t("cover.version"), ticks=[])
        plot.scale("y", *y_range)
        for place in x[:: -(-len(x) // LABELLED)]:
            label = (
                versions[place]
                if len(versions[place]) <= LABEL_CHARACTERS
                else "…" + versions[place][1 - LABEL_CHARACTERS :]
            )
            plot.label((place + 0.5) / len(x) * plot.size[0], -0.16, label, ha="center")
        plot.axes.plot(np.repeat(x, 3), whiskers, color=BLUE, lw=3, alpha=0.35)
        plot.axes.plot(x, values, color=BLUE, lw=1)
        plot.dots(x, values, size=4.5, alpha=1)
    ends = {"old": fmt.value(metric, values[0]), "new": fmt.value(metric, values[-1])}
    return {
        "title": title,
        "svg": plot.svg,
        "caption": t("history.caption", first=versions[0], last=versions[-1], **ends),
    }
