"""Gathers everything that the templates show into one dict."""

import json
from typing import Any

from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import Language
from reportgen.render.sections import cover, metrics
from reportgen.render.sections.catalogue import SECTIONS
from reportgen.render.sections.comparison import section as comparison_section
from reportgen.results import codec
from reportgen.results.comparison import Compared
from reportgen.results.report import Results


def summary(results: Results, t: Language) -> dict[str, Any]:
    """Page one and the metrics, which need no figure."""
    fmt = ReportFormatter(results, t)
    page_one = cover.section(fmt)
    return {
        "lang": t.code,
        "t": t,
        "results": json.loads(codec.encode(results)),
        "cover": page_one,
        "conclusions": "\n\n".join(page_one["conclusions"]),
        "metrics": metrics.section(fmt),
    }


def full(results: Results, t: Language) -> dict[str, Any]:
    fmt = ReportFormatter(results, t)
    sections = {section.name: section.build(fmt) for section in SECTIONS}
    contents = [name for name, section in sections.items() if section is not None]
    return {**summary(results, t), **sections, "contents": contents}


def comparison(new: Results, compared: Compared, t: Language) -> dict[str, Any]:
    section = comparison_section(ReportFormatter(new, t), compared)
    results = json.loads(codec.encode(compared))
    return {
        "lang": t.code,
        "t": t,
        "results": results,
        "date": new.date,
        "comparison": section,
        "conclusions": "\n\n".join(section["conclusions"]),
    }
