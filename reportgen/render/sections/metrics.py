"""The table of metrics, beside the trivial baseline."""

from typing import Any

from reportgen.render.sections import highlights, marks
from reportgen.render.voice import Voice
from reportgen.results.catalogue import KINDS


def section(voice: Voice) -> dict[str, Any]:
    results, t = voice.results, voice.t
    notes = [highlights.useless(voice), highlights.never_predicted_text(voice, most=10)]
    if results.fit and results.fit.zero_truths:
        notes.append(t("metrics.zero_truths", rows=results.fit.zero_truths))
    if results.truncated_texts:
        notes.append(t("metrics.truncated", count=results.truncated_texts))
    if results.costs:
        notes.append(t("metrics.costs", **results.costs))
    if results.provenance.weighted:
        notes.append(t("metrics.weighted"))
    if results.task == "multiclass":
        notes.append(t("metrics.macro"))
    return {
        "intro": t("metrics.intro", rule=highlights.baseline_rule(voice)),
        "rows": [_row(voice, metric) for metric in results.metrics],
        "plots": results.task != "regression",
        "notes": [note for note in notes if note],
    }


def _row(voice: Voice, metric: str) -> dict[str, Any]:
    estimate, baseline = voice.results.metrics[metric], voice.results.baseline[metric]
    kind = KINDS[metric]
    on_track = kind.scale == "score" and kind.better == "higher" and (estimate.value or 0) >= 0
    return {
        "id": metric,
        "name": voice.metric(metric),
        "meaning": voice.t(f"metric.{metric}.meaning"),
        **voice.estimate(metric, estimate),
        "baseline": voice.value(metric, baseline.value),
        "plot": marks.interval(estimate, 0, 1, baseline.value) if on_track else None,
        "headline": (metric, None) == (voice.results.headline.metric, voice.results.headline.of_class),
    }
