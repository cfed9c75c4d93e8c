"""One explained row: its SHAP waterfall, LIME beside it, and its text shaded word by word."""

import math
from itertools import accumulate
from typing import Any

from reportgen.render.figures import pictures
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import plus
from reportgen.render.sections import marks
from reportgen.results.explanation import OTHER_WORDS, Case, Weight

# The bars that keep a case to a quarter of a page.
STEPS = 6
# Below the first few features, SHAP and LIME differ mostly by noise.
COMPARED = 3
# Knowing only quartiles, LIME explains about a third of the variance even of a linear model.
POOR_FIT = 0.15
# The shares of the strongest word's weight above which a word takes each darker shade.
SHADES = (0.08, 0.3, 0.6)


def figure(fmt: ReportFormatter, value: float, largest: float, *, signed: bool = False) -> str:
    """With the decimals that suit the largest of a column of numbers, so that they line up."""
    decimals = max(0, 2 - math.floor(math.log10(abs(largest)))) if largest else 0
    decimals = 3 if decimals == 4 else decimals
    rounded = round(value, decimals) + 0.0
    return (plus(rounded) if signed else "") + fmt.t.decimal(rounded, decimals)


def _heading(fmt: ReportFormatter, case: Case) -> dict[str, Any]:
    t = fmt.t
    about = t("case.truth", truth=fmt.outcome(case.truth))
    if case.predicted is not None:
        about = t(
            "case.truth_and_prediction",
            truth=fmt.outcome(case.truth),
            predicted=fmt.outcome(case.predicted),
        )
    return {"title": title(fmt, case), "about": about, "anchor": anchor(fmt, case.row)}


def title(fmt: ReportFormatter, case: Case) -> str:
    kind = fmt.t(f"case.kind.{case.kind}")
    return kind if case.row is None else fmt.t("case.title", kind=kind, row=str(case.row))


def anchor(fmt: ReportFormatter, row: int | None) -> str:
    """Of the row's explanation, where it has one."""
    explained = row is not None and any(case.row == row for case in fmt.results.explanation.cases)
    return f"row-{row}" if explained else ""


def is_error(fmt: ReportFormatter, case: Case) -> bool:
    if fmt.task.has_classes:
        return case.predicted is not None and case.predicted != case.truth
    return case.kind in ("overestimate", "underestimate")


def _astray(fmt: ReportFormatter, case: Case) -> int:
    """The sign of the contributions that push towards an error; 0 for a case that is none."""
    if not is_error(fmt, case):
        return 0
    return 1 if case.kind == "overestimate" or (fmt.task.has_classes and case.label == case.predicted) else -1


def _misleading(fmt: ReportFormatter, case: Case) -> Weight | None:
    sign = _astray(fmt, case)
    pushes = [each for each in case.contributions if sign * each.value > 0]
    return max(pushes, key=lambda each: abs(each.value), default=None)


def _shaded(spans: list[tuple[str, float]], up: str) -> list[dict[str, str]]:
    strongest = max((abs(weight) for _, weight in spans), default=0)
    levels = [marks.shade(abs(weight), strongest, SHADES) for _, weight in spans]
    return [
        {"text": text, "shade": f"{up if weight > 0 else 'down'}{level}" if level else ""}
        for (text, weight), level in zip(spans, levels, strict=True)
    ]


def case(fmt: ReportFormatter, case: Case) -> dict[str, Any]:
    return _heading(fmt, case) | {
        "text": _shaded([(span.text, span.weight) for span in case.text], "up"),
        "attention": _shaded([(word.feature, word.value) for word in case.attention], "look"),
        "steps": [] if case.note else _waterfall(fmt, case),
        "caption": fmt.t(f"case.{case.note}") if case.note else _caption(fmt, case),
    }


def image_case(fmt: ReportFormatter, case: Case) -> dict[str, Any]:
    t = fmt.t
    assert case.picture is not None
    maps = [
        (case.predicted, case.grad_cam),
        *([(case.truth, case.grad_cam_truth)] if case.grad_cam_truth else []),
    ]
    panels = [{"label": t("case.original"), "source": pictures.source(case.picture)}]
    panels += [
        {"label": fmt.briefly().outcome(label), "source": pictures.source(case.picture, grid)}
        for label, grid in maps
    ]
    peak = pictures.peak(case.grad_cam)
    where = t("case.flat_map") if peak is None else t("case.peak", place=t(f"case.place.{peak}"))
    return _heading(fmt, case) | {
        "panels": panels,
        "caption": f"{t('case.confidence', probability=case.output)} {where}",
    }


def _waterfall(fmt: ReportFormatter, case: Case) -> list[dict[str, Any]]:
    t = fmt.t
    assert case.base is not None
    moving = [weight for weight in case.contributions if weight.value]
    unlisted = [weight for weight in moving if weight.feature == OTHER_WORDS]
    moving = [weight for weight in moving if weight.feature != OTHER_WORDS]
    shown, rest = (moving, []) if len(moving) <= STEPS + 1 else (moving[:STEPS], moving[STEPS:])
    if (misleading := _misleading(fmt, case)) and misleading in rest:  # The caption names it.
        rest = [shown[-1], *(weight for weight in rest if weight != misleading)]
        shown = [*shown[:-1], misleading]
    lime = {weight.feature: weight.value for weight in case.lime}
    steps = [(weight.feature, weight.value, lime.get(weight.feature)) for weight in shown]
    if rest:
        steps.append((t("case.rest", count=len(rest)), sum(weight.value for weight in rest), None))
    steps += [(t("case.hidden_words"), weight.value, None) for weight in unlisted]
    levels = list(accumulate((value for _, value, _ in steps), initial=case.base))
    start, end = min(levels), max(levels)
    probability = fmt.results.explanation.scale == "probability"
    largest = 0.5 if probability else max(abs(value) for _, value, _ in steps)

    def total(name: str, value: float) -> dict[str, Any]:
        return {
            "name": name,
            "total": True,
            "at": marks.place(value, start, end),
            "value": t.chance(value) if probability else figure(fmt, value, largest),
        }

    rows = [
        {
            "name": name,
            "cell": fmt.cell(case.values[name]) if name in case.values else "",
            "bar": marks.bar(before, after, start, end),
            "value": figure(fmt, value, largest, signed=True),
            "lime": "" if local is None else figure(fmt, local, largest, signed=True),
        }
        for (name, value, local), before, after in zip(steps, levels, levels[1:], strict=False)
    ]
    output = (
        t("case.output") if not fmt.task.has_classes else t("case.output_of", name=fmt.outcome(case.label))
    )
    return [total(t("case.base"), case.base), *rows, total(output, case.output)]


def _lead(fmt: ReportFormatter, case: Case) -> str:
    """What led the model astray or, for a hit, what moved it most."""
    t, wrong = fmt.t, is_error(fmt, case)
    top = _misleading(fmt, case) if wrong else max(case.contributions, key=lambda each: abs(each.value))
    if top is None:
        return t("case.astray.base")
    if top.feature == OTHER_WORDS:
        return t("case.astray.hidden" if wrong else "case.hidden_lead")
    size = figure(fmt, abs(top.value), 0.5 if fmt.results.explanation.scale == "probability" else top.value)
    if not wrong:
        return t("case.raises" if top.value > 0 else "case.lowers", feature=top.feature, size=size)
    if fmt.task.has_classes:
        told = t("case.astray.class", feature=top.feature, size=size, name=fmt.outcome(case.predicted))
    else:
        told = t(f"case.astray.{case.kind}", feature=top.feature, size=size)
    # Where the row as a whole pushes the right way, no feature of it is the reason.
    net = _astray(fmt, case) * sum(each.value for each in case.contributions)
    return told if net > 0 else f"{t('case.astray.too_weak')} {told}"


def _caption(fmt: ReportFormatter, case: Case) -> str:
    t, sentences = fmt.t, [_lead(fmt, case)]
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
