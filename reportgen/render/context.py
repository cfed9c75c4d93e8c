"""Gathers everything that the templates show into one dict."""

import json
from typing import Any

from reportgen.render.language import Language
from reportgen.render.sections import (
    classification,
    cover,
    decision,
    errors,
    explanations,
    method,
    metrics,
    regression,
)
from reportgen.render.sections.comparison import section as comparison_section
from reportgen.render.voice import Voice
from reportgen.results import codec
from reportgen.results.comparison import Compared
from reportgen.results.report import Results

_SECTIONS = {
    "metrics": metrics.section,
    "classification": classification.section,
    "regression": regression.section,
    "explanations": explanations.section,
    "errors": errors.section,
    "decision": decision.section,
    "method": method.section,
}


def summary(results: Results, t: Language) -> dict[str, Any]:
    """Page one and the metrics, which need no figure."""
    voice = Voice(results, t)
    page_one = cover.section(voice)
    return {
        "lang": t.code,
        "t": t,
        "results": json.loads(codec.encode(results)),
        "cover": page_one,
        "conclusions": "\n\n".join(page_one["conclusions"]),
        "metrics": metrics.section(voice),
    }


def full(results: Results, t: Language) -> dict[str, Any]:
    voice = Voice(results, t)
    sections = {name: section(voice) for name, section in _SECTIONS.items()}
    contents = [name for name, section in sections.items() if section is not None]
    return {**summary(results, t), **sections, "contents": contents}


def comparison(new: Results, compared: Compared, t: Language) -> dict[str, Any]:
    section = comparison_section(Voice(new, t), compared)
    results = json.loads(codec.encode(compared))
    return {
        "lang": t.code,
        "t": t,
        "results": results,
        "date": new.date,
        "comparison": section,
        "conclusions": "\n\n".join(section["conclusions"]),
    }
