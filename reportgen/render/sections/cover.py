"""Page one."""

import math
from typing import Any

from msgspec.structs import replace

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import audit, banner, conclusions, failures, highlights, marks, remedy
from reportgen.results.decision import RequirementResult

# The most that page one has room for.
REQUIREMENTS, TITLE_CHARACTERS, SIGNOFF_CHARACTERS = 5, 90, 240
# A trivial model has 0 or 1 of these by construction, which says nothing.
_ONE_SIDED = ("recall", "precision", "specificity")


def section(fmt: ReportFormatter) -> dict[str, Any]:
    results, t, brief = fmt.results, fmt.t, fmt.briefly()
    decision = results.decision
    checks = decision.requirements
    if len(checks) > REQUIREMENTS:
        checks = failures.worst_first(checks)[:REQUIREMENTS]
    model = results.provenance.model
    title = results.name or (
        model.type.split(" › ")[-1] if model and "<lambda>" not in model.type else t("cover.untitled")
    )
    page = {
        "title": _cut(title, TITLE_CHARACTERS),
        "task": t(f"task.{results.task}"),
        "facts": _facts(brief),
        "warning": t("cover.raw_rows") if results.raw_rows else "",
        "verdict": {
            "code": decision.verdict,
            "label": t(f"verdict.{decision.verdict}"),
            "text": banner.reason(brief),
            "step": remedy.of(brief).step,
        },
        "repairs": banner.tried(brief),
        "questions": " ".join(audit.open_questions(brief)),
        "audit": " ".join(audit.on_cover(brief)),
        "headline": _headline(brief),
        "requirements": [check_row(brief, check) for check in checks],
        "more_requirements": len(decision.requirements) - len(checks),
        "chance": check_row(brief, decision.chance) | {"text": chance_name(brief)},
        "highlights": [each.text for each in highlights.ranked(brief)],
        "conclusions": conclusions.paragraphs(brief),
        "signoff": [(label, _cut(text, SIGNOFF_CHARACTERS)) for label, text in signoff(fmt)],
    }
    return page | {"density": _density(page)}


def _density(page: dict[str, Any]) -> str:
    """The type size that fills one page and no more, from a count of its lines."""
    texts = [*page["highlights"], *page["conclusions"], page["verdict"]["text"] * 2]
    texts += [
        page["verdict"]["step"] * 2,
        page["questions"],
        *(each["change"] + 100 * " " for each in page["repairs"]),
    ]
    texts += ["".join(text for _, text in page["signoff"]), page["warning"] * 2, page["audit"]]
    lines = sum(math.ceil(len(text) / 95) for text in texts) + 2 * len(page["title"]) // 28
    lines += max(7, sum(1 + max(1, len(row["text"]) // 26) for row in page["requirements"]) + 4)
    lines += 2 * (sum(len(value) + 12 for _, value in page["facts"]) // 110)
    return "airy" if lines <= 27 else "normal" if lines <= 35 else "dense" if lines <= 44 else "tight"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def signoff(fmt: ReportFormatter) -> list[tuple[str, str]]:
    given = fmt.results.signoff
    parts = ("by", "decision", "action") if given else ()
    return [(fmt.t(f"signoff.{part}"), getattr(given, part)) for part in parts if getattr(given, part)]


def _facts(fmt: ReportFormatter) -> list[tuple[str, str]]:
    results, t = fmt.results, fmt.t
    rows = t.number(results.rows)
    left_out = {"without_truth": results.rows_without_truth, "skipped": results.rows_skipped}
    if others := [t(f"cover.{why}", count=count) for why, count in left_out.items() if count]:
        rows = t("cover.rows_left_out", rows=results.rows, others=t.listing(others))
    facts = {
        "version": fmt.name(results.version or "—"),
        "date": t.date(results.date),
        "dataset": results.dataset and _cut(results.dataset, 60),
        "rows": rows,
        "positive": fmt.task.has_positive and fmt.class_name(1),
        "classes": fmt.task.averages_classes and t.number(len(results.classes or ())),
        "threshold": results.threshold is not None and t.number(results.threshold),
    }
    return [(t(f"cover.{name}"), value) for name, value in facts.items() if isinstance(value, str)]


def _headline(fmt: ReportFormatter) -> dict[str, Any]:
    results, t = fmt.results, fmt.t
    metric, why, of_class = results.headline.metric, results.headline.why, results.headline.of_class
    baseline = results.baseline[metric].value if of_class is None and metric not in _ONE_SIDED else None
    auc = results.metrics.get("roc_auc")
    notes = [] if baseline is None else [t("cover.baseline", value=fmt.value(metric, baseline))]
    if why == "imbalanced" and auc and auc.value is not None:
        notes.append(
            f"{fmt.metric('roc_auc')}: {fmt.value('roc_auc', auc.value)} ({fmt.interval('roc_auc', auc)})",
        )
    if results.decision.finding("invalidates"):
        notes = [t("cover.untrusted")]
    shown = fmt.estimate(metric, results.estimate(metric, of_class))
    return {
        "name": fmt.metric(metric, "name", of_class),
        **shown,
        "why": t(f"headline.{why}"),
        "notes": notes,
    }


def chance_name(fmt: ReportFormatter) -> str:
    chance = fmt.results.decision.chance.requirement
    return fmt.t(
        "cover.chance", requirement=fmt.requirement(replace(chance, threshold=round(chance.threshold, 4)))
    )


def check_row(fmt: ReportFormatter, check: RequirementResult) -> dict[str, Any]:
    required = check.requirement
    nearer_end = math.copysign(required.threshold, check.estimate.value or 0)
    # What is met only on a test that leaks is not met.
    void = check.status in ("met", "unsettled") and fmt.results.decision.finding("invalidates")
    status = "untrusted" if void else check.status
    return {
        "text": fmt.requirement(check.requirement),
        **fmt.estimate(check.requirement.metric, check.estimate),
        "plot": marks.around(check.estimate, nearer_end if required.absolute else required.threshold),
        "status": status,
        "label": fmt.t(f"status.{status}"),
    }
