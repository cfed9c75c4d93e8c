"""Every section after page one, in order."""

from collections.abc import Callable
from typing import Any, NamedTuple

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import (
    audit,
    classification,
    decision,
    errors,
    explanations,
    method,
    metrics,
    regression,
)


class Section(NamedTuple):
    name: str
    """Also that of its template in `sections/`, its block, its anchor and its title in each locale."""
    build: Callable[[ReportFormatter], dict[str, Any] | None]
    """What its template receives under that name; None where the report has no such section."""


SECTIONS = [
    Section("metrics", metrics.section),
    Section("classification", classification.section),
    Section("regression", regression.section),
    Section("explanations", explanations.section),
    Section("errors", errors.section),
    Section("audit", audit.section),
    Section("decision", decision.section),
    Section("method", method.section),
]
