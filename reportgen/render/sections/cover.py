"""Page one."""

import math
from typing import Any

from msgspec.structs import replace

from reportgen.render.sections import conclusions, highlights, marks
from reportgen.render.voice import Voice
from reportgen.results.decision import FEWEST_ROWS, Check

REQUIREMENTS = 5
TITLE_CHARACTERS = 90
SIGNOFF_CHARACTERS = 240
_WORST_FIRST = ("missed", "missed_within_interval", "undefined", "unsettled", "met")


def section(voice: Voice) -> dict[str, Any]:
    results, t, brief = voice.results, voice.t, voice.briefly()
    decision = results.decision
    checks = decision.requirements
    if len(checks) > REQUIREMENTS:
        checks = sorted(checks, key=lambda check: _WORST_FIRST.index(check.status))[:REQUIREMENTS]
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
            "text": verdict_text(brief),
        },
        "headline": _headline(brief),
        "requirements": [check_row(brief, check) for check in checks],
        "more_requirements": len(decision.requirements) - len(checks),
        "chance": check_row(brief, decision.chance) | {"text": chance_name(brief)},
        "highlights": highlights.top_three(brief),
        "conclusions": conclusions.paragraphs(brief),
        "signoff": [(label, _cut(text, SIGNOFF_CHARACTERS)) for label, text in signoff(voice)],
    }
    return page | {"density": _density(page)}


def _density(page: dict[str, Any]) -> str:
    """The type size that fills one page and no more, from a count of its lines."""
    texts = [*page["highlights"], *page["conclusions"], page["verdict"]["text"] * 2]
    texts += ["".join(text for _, text in page["signoff"]), page["warning"] * 2]
    lines = sum(math.ceil(len(text) / 95) for text in texts) + 2 * len(page["title"]) // 28
    lines += max(
        7, sum(1 + len(row["text"]) // 26 + (len(row["text"]) < 26) for row in page["requirements"]) + 4
    )
    lines += 2 * (sum(len(value) + 12 for _, value in page["facts"]) // 110)
    return "airy" if lines <= 27 else "normal" if lines <= 35 else "dense" if lines <= 44 else "tight"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def signoff(voice: Voice) -> list[tuple[str, str]]:
    given = voice.results.signoff
    parts = ("by", "decision", "action") if given else ()
    return [(voice.t(f"signoff.{part}"), getattr(given, part)) for part in parts if getattr(given, part)]


def _facts(voice: Voice) -> list[tuple[str, str]]:
    results, t = voice.results, voice.t
    rows = t.number(results.rows)
    left_out = {"without_truth": results.rows_without_truth, "skipped": results.rows_skipped}
    if others := [t(f"cover.{why}", count=count) for why, count in left_out.items() if count]:
        rows = t("cover.rows_left_out", rows=results.rows, others=t.listing(others))
    facts = {
        "version": voice.name(results.version or "—"),
        "date": t.date(results.date),
        "dataset": results.dataset and _cut(results.dataset, 60),
        "rows": rows,
        "positive": results.task == "binary" and voice.class_name(1),
        "classes": results.task == "multiclass" and t.number(len(results.classes or ())),
        "threshold": results.threshold is not None and t.number(results.threshold),
    }
    return [(t(f"cover.{name}"), value) for name, value in facts.items() if isinstance(value, str)]


def _headline(voice: Voice) -> dict[str, Any]:
    results, t = voice.results, voice.t
    metric, why, of_class = results.headline.metric, results.headline.why, results.headline.of_class
    baseline = results.baseline[metric].value if of_class is None else None
    auc = results.metrics.get("roc_auc")
    notes = [] if baseline is None else [t("cover.baseline", value=voice.value(metric, baseline))]
    if why == "imbalanced" and auc and auc.value is not None:
        notes.insert(
            0,
            f"{voice.metric('roc_auc')}: {voice.value('roc_auc', auc.value)} "
            f"({voice.interval('roc_auc', auc)})",
        )
    shown = voice.estimate(metric, results.estimate(metric, of_class))
    return {
        "name": voice.metric(metric, "name", of_class),
        **shown,
        "why": t(f"headline.{why}"),
        "notes": notes,
    }


def chance_name(voice: Voice) -> str:
    chance = voice.results.decision.chance.requirement
    return voice.t(
        "cover.chance", requirement=voice.requirement(replace(chance, threshold=round(chance.threshold, 4)))
    )


def check_row(voice: Voice, check: Check) -> dict[str, Any]:
    required = check.requirement
    nearer_end = math.copysign(required.threshold, check.estimate.value or 0)
    return {
        "text": voice.requirement(check.requirement),
        **voice.estimate(check.requirement.metric, check.estimate),
        "plot": marks.around(check.estimate, nearer_end if required.absolute else required.threshold),
        "status": check.status,
        "label": voice.t(f"status.{check.status}"),
    }


def verdict_text(voice: Voice) -> str:
    """Why, and then what may make every figure misleading."""
    results, t = voice.results, voice.t
    sentences = [_why(voice)]
    if results.reversed:
        sentences.append(t(f"verdict.why.reversed.{results.reversed}"))
    if results.stacked_by is not None:
        sentences.append(t("verdict.why.stacked", column=voice.column(results.stacked_by)))
    return " ".join(filter(None, sentences))


def _why(voice: Voice) -> str:
    decision, t = voice.results.decision, voice.t
    checks = decision.requirements

    def named(*statuses: str) -> dict[str, str]:
        chosen = [check.requirement for check in checks if check.status in statuses]
        names = list(dict.fromkeys(voice.metric(each.metric, "the", each.of_class) for each in chosen))
        return (
            {"metrics": t.listing(names[:3] + [t("format.other_metrics")] * (len(names) > 3))}
            if names
            else {}
        )

    if decision.verdict == "approve" and voice.results.stacked_by is not None:
        return t("verdict.why.approve_pooled")
    if decision.verdict in ("approve", "no_requirements"):
        return t(f"verdict.why.{decision.verdict}")
    if decision.blocked_by_leakage:
        return t("verdict.why.leakage")
    sentences = []
    if missed := named("missed", "missed_within_interval"):
        sentences.append(t("verdict.why.missed", **missed))
    if decision.chance.missed and not voice.results.reversed:
        sentences.append(
            t("verdict.why.mean" if voice.results.task == "regression" else "verdict.why.chance")
        )
    if decision.verdict == "inconclusive":
        if decision.too_few_rows:
            sentences.append(t("verdict.why.too_few_rows", fewest=FEWEST_ROWS))
        if undefined := named("undefined"):
            sentences.append(t("verdict.why.undefined", **undefined))
        if unsettled := named("unsettled"):
            sentences.append(t("verdict.why.unsettled", **unsettled))
        if decision.chance.status != "met":
            sentences.append(t(f"verdict.why.chance_{decision.chance.status}"))
    elif decision.miss_is_unsure:
        sentences.append(t("verdict.why.within_interval"))
    elif within := named("missed_within_interval"):
        sentences.append(t("verdict.why.partly_within_interval", **within))
    cause = conclusions.leading(voice)
    if cause and decision.verdict == "redesign" and not decision.miss_is_unsure and cause.code != "giveaway":
        sentences.append(t("verdict.why.cause", cause=t(f"cause.{cause.cause}.the")))
    if decision.rows_needed and (decision.miss_is_unsure or decision.verdict == "inconclusive"):
        sentences.append(t("verdict.why.rows_needed", rows=decision.rows_needed))
    return " ".join(sentences)
