"""One explained row: its SHAP waterfall, LIME beside it, and its text shaded word by word."""

import math
from itertools import accumulate
from typing import Any

from reportgen.render.sections import marks
from reportgen.render.voice import Voice
from reportgen.results.explanation import Case

STEPS = 6
COMPARED = 3
POOR_FIT = 0.3
SHADES = (0.08, 0.3, 0.6)


def figure(voice: Voice, value: float, largest: float, *, signed: bool = False) -> str:
    """With the decimals that suit the largest of a column of numbers, so that they line up."""
    decimals = max(0, 2 - math.floor(math.log10(abs(largest)))) if largest else 0
    decimals = 3 if decimals == 4 else decimals
    rounded = round(value, decimals) + 0.0
    return "+" * (signed and rounded > 0) + voice.t.decimal(rounded, decimals)


def case(voice: Voice, case: Case) -> dict[str, Any]:
    t = voice.t
    about = t("case.truth", truth=voice.outcome(case.truth))
    if case.predicted is not None:
        about = t(
            "case.truth_and_prediction",
            truth=voice.outcome(case.truth),
            predicted=voice.outcome(case.predicted),
        )
    strongest = max((abs(span.weight) for span in case.text), default=0) or 1

    def shade(weight: float) -> str:
        level = sum(abs(weight) > step * strongest for step in SHADES)
        return f"{'up' if weight > 0 else 'down'}{level}" if level else ""

    return {
        "title": t("case.title", kind=t(f"case.kind.{case.kind}"), row=str(case.row)),
        "about": about,
        "text": [{"text": span.text, "shade": shade(span.weight)} for span in case.text],
        "steps": [] if case.note else _waterfall(voice, case),
        "caption": t(f"case.{case.note}") if case.note else _caption(voice, case),
    }


def _waterfall(voice: Voice, case: Case) -> list[dict[str, Any]]:
    t = voice.t
    moving = [weight for weight in case.contributions if weight.value]
    shown, rest = (moving, []) if len(moving) <= STEPS + 1 else (moving[:STEPS], moving[STEPS:])
    lime = {weight.feature: weight.value for weight in case.lime}
    steps = [(weight.feature, weight.value, lime.get(weight.feature)) for weight in shown]
    if rest:
        steps.append((t("case.rest", count=len(rest)), sum(weight.value for weight in rest), None))
    levels = list(accumulate((value for _, value, _ in steps), initial=case.base))
    start, end = min(levels), max(levels)
    largest = (
        0.5 if voice.results.explanation.scale == "probability" else max(abs(value) for _, value, _ in steps)
    )

    def total(name: str, value: float) -> dict[str, Any]:
        return {
            "name": name,
            "total": True,
            "at": marks.place(value, start, end),
            "value": figure(voice, value, largest),
        }

    rows = [
        {
            "name": name,
            "cell": voice.cell(case.values[name]) if name in case.values else "",
            "bar": marks.bar(before, after, start, end),
            "value": figure(voice, value, largest, signed=True),
            "lime": "" if local is None else figure(voice, local, largest, signed=True),
        }
        for (name, value, local), before, after in zip(steps, levels, levels[1:], strict=False)
    ]
    output = (
        t("case.output")
        if voice.results.task == "regression"
        else t("case.output_of", name=voice.outcome(case.label))
    )
    return [total(t("case.base"), case.base), *rows, total(output, case.output)]


def _caption(voice: Voice, case: Case) -> str:
    t, top = voice.t, case.contributions[0]
    sentences = [t("case.raises" if top.value > 0 else "case.lowers", feature=top.feature)]
    if case.lime_fit is None:
        return f"{sentences[0]} {t('case.no_lime')}"
    lime = {weight.feature: weight.value for weight in case.lime[:COMPARED]}
    shared = [w.feature for w in case.contributions[:COMPARED] if w.value * lime.get(w.feature, 0) > 0]
    key = "case.agree" if shared else "case.disagree"
    sentences.append(
        t(key, features=shared and t.listing(map(t.quoted, shared)), fit=t.score(case.lime_fit, decimals=2))
    )
    if case.lime_fit < POOR_FIT:
        sentences.append(t("case.poor_fit"))
    return " ".join(sentences)
