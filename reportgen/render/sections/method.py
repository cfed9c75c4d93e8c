"""Method and provenance, and the author's own words."""

import math
from typing import Any

from markupsafe import Markup

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import cover
from reportgen.results.base import FEWEST_SHARING
from reportgen.results.report import Scale, ScoreReading

# As many names as a sentence can list.
HIDDEN_COLUMNS, SCORED_CLASSES = 12, 8
_NOTE_TAGS = {
    *("p", "br", "em", "strong", "code", "pre", "blockquote", "a", "ul", "ol", "li", "hr"),
    *("h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}


def section(fmt: ReportFormatter) -> dict[str, Any]:
    notes = fmt.results.notes
    return {
        "steps": _steps(fmt),
        "provenance": _provenance(fmt),
        "notes": notes_html(notes) if notes else None,
        "signoff": cover.signoff(fmt),
    }


def _steps(fmt: ReportFormatter) -> list[tuple[str, str]]:
    results, t = fmt.results, fmt.t
    provenance, explanation, search = results.provenance, results.explanation, results.segment_search
    intervals = [t(f"method.intervals.{fmt.task.kind}")]
    if results.curves and results.curves.roc:
        intervals.append(t("method.intervals.scores"))
    if provenance.weighted:
        intervals.append(t("method.intervals.weighted"))
    intervals.append(
        t("method.intervals.clusters", count=provenance.clusters)
        if provenance.clusters
        else t("method.intervals.independent")
    )
    hidden = [t.quoted(name) for name in provenance.hidden_columns[:HIDDEN_COLUMNS]]
    privacy = [t("method.privacy.text", columns=t.listing(hidden))] if hidden and not results.raw_rows else []
    if provenance.gated:
        privacy.append(t("method.privacy.rule", fewest=FEWEST_SHARING))
        privacy += [t("method.privacy.rows")] if results.cases and not results.raw_rows else []
    steps = {
        "verdict": t("method.verdict.text"),
        "scores": results.score_reading and _scores(fmt, results.score_reading),
        "intervals": " ".join(intervals),
        "scale": provenance.scale and _scale(fmt, provenance.scale),
        "explanations": explanation.evaluations
        and t("method.explanations.text", rows=explanation.rows, evaluations=explanation.evaluations),
        "segments": search.permutations
        and t("method.segments.text", rows=search.rows, permutations=search.permutations),
        "privacy": " ".join(privacy) or None,
    }
    return [(t(f"method.{name}.title"), text) for name, text in steps.items() if isinstance(text, str)]


def _scores(fmt: ReportFormatter, reading: ScoreReading) -> str | None:
    t = fmt.t
    if (reading.kind, reading.basis, reading.logits, reading.loose) == ("per_class", "model", False, False):
        return None
    names = [fmt.quoted_class(k) for k in reading.columns[:SCORED_CLASSES]]
    if more := len(reading.columns) - len(names):
        names.append(t("format.more_classes", count=more))
    read = t(
        f"method.scores.{reading.kind}",
        names=t.listing(names) if names else "",
        basis=t(f"method.scores.basis.{reading.basis}"),
        positive=fmt.quoted_class(1),
    )
    return " ".join(
        [
            read,
            *(
                t(f"method.scores.{flag}")
                for flag in ("logits", "negated", "loose")
                if getattr(reading, flag)
            ),
        ]
    )


def _scale(fmt: ReportFormatter, scale: Scale) -> str:
    t = fmt.t
    sentences = [
        t(
            "method.scale.text",
            engine={"duckdb": "DuckDB", "spark": "Spark"}.get(scale.engine, scale.engine),
            rows=scale.sample_rows,
        )
    ]
    if scale.auc_error_bound is not None:
        sentences.append(t("method.scale.auc", bound=math.ceil(scale.auc_error_bound * 1e6) / 1e6))
    if "median_ae" in fmt.results.metrics:
        sentences.append(t("method.scale.median"))
    return " ".join(sentences)


def _provenance(fmt: ReportFormatter) -> list[tuple[str, str]]:
    results, t = fmt.results, fmt.t
    provenance, model = results.provenance, results.provenance.model
    facts = {
        "name": " · ".join(filter(None, (results.name, results.version, results.dataset))),
        "source": model.type if model else t(f"provenance.from_{provenance.source}"),
        "parameters": model and ", ".join(f"{name}={value}" for name, value in model.parameters.items()),
        "model_fingerprint": model and (model.fingerprint or t("provenance.no_fingerprint")),
        "data_fingerprint": provenance.data_fingerprint,
        "train_rows": provenance.train_rows and t.number(provenance.train_rows),
        "seed": str(provenance.seed),
        "libraries": ", ".join(f"{name} {version}" for name, version in provenance.libraries.items()),
    }
    return [
        (t(f"provenance.{name}"), value) for name, value in facts.items() if value and isinstance(value, str)
    ]


def notes_html(notes: str) -> Markup:
    """Markdown's formatting is kept. Raw HTML stays text, and no image or other resource is ever linked
    in."""
    import markdown
    import nh3

    converter = markdown.Markdown(
        extensions=["tables", "fenced_code", "toc"], extension_configs={"toc": {"baselevel": 4, "marker": ""}}
    )
    converter.preprocessors.deregister("html_block")
    for pattern in ("html", "image_link", "image_reference", "short_image_ref"):
        converter.inlinePatterns.deregister(pattern)
    schemes = {"http", "https", "mailto"}
    clean = nh3.clean(
        converter.convert(notes),
        tags=_NOTE_TAGS,
        attributes={"a": {"href"}},
        url_schemes=schemes,
        url_relative="deny",
    )
    return Markup(clean)
