"""Reads requirements such as "recall[spam]>=0.9"."""

import re
from typing import Any

from msgspec.structs import replace

from reportgen.errors import InputError, unknown
from reportgen.inputs.labels import Classes, display_names
from reportgen.metrics.catalogue import METRICS
from reportgen.options import Options
from reportgen.results.decision import Requirement
from reportgen.tasks import Task

_METRIC = r"(?P<metric>[^\W\d][\w² -]*?)\s*(?:\[(?P<label>.+)\])?"
_FORM = re.compile(
    _METRIC + r"\s*(?P<op>>=|<=|≥|≤|>|<)\s*"
    r"(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?)\s*(?P<percent>%)?",
    re.IGNORECASE | re.DOTALL,
)
# The options that only some tasks accept, and what those tasks are called.
_APPLIES_TO = {
    **dict.fromkeys(("positive", "threshold", "costs"), "binary classification"),
    **dict.fromkeys(("objective", "class_names"), "classification"),
}


def parse_all(options: Options, task: Task, classes: Classes | None) -> list[Requirement]:
    for name, tasks in _APPLIES_TO.items():
        value = getattr(options, name)
        given = bool(value) if isinstance(value, list | dict) else value is not None
        if given and name not in task.options:
            raise InputError(f"{name} applies to {tasks}, and this task is {task.name}.")
    requirements = list(dict.fromkeys(_parse(text, options, task, classes) for text in options.require))
    depends = any(METRICS[r.metric].uses_positive and r.of_class is None for r in requirements)
    if classes and classes.positive_is_a_guess and (depends or options.costs):
        raise InputError(
            f"A requirement or a cost depends on which class is positive, {classes.values[0]!r} or "
            f"{classes.values[1]!r}, and neither is rare. Name it with positive= (--positive)."
        )
    return [_on_both_sides(each, requirements) for each in requirements]


def _on_both_sides(requirement: Requirement, others: list[Requirement]) -> Requirement:
    """Where 0 is best, a bound holds on both sides of it, unless another requirement gives the other end."""
    metric, threshold = requirement.metric, requirement.threshold
    has_other_end = any(each.metric == metric and each.at_least != requirement.at_least for each in others)
    if METRICS[metric].better != "zero" or has_other_end:
        return requirement
    if requirement.margin(0) <= 0:
        raise InputError(
            f"The requirement {metric}{requirement.op}{threshold:g} would let {metric} grow without limit on "
            f'one side. Bound its size, as in "{metric}<=10", or give both ends: "{metric}>=0" and '
            f'"{metric}<=10".'
        )
    op: Any = requirement.op.replace(">", "<")
    return replace(requirement, op=op, threshold=abs(threshold), absolute=True)


def named_metric(text: str, options: Options, task: Task, classes: Classes | None) -> tuple[str, int | None]:
    """The metric in "recall" or "recall[spam]", and its class."""
    match = re.fullmatch(_METRIC, text.strip(), re.DOTALL)
    metric = re.sub("[ -]", "_", (match["metric"] if match else text).lower())
    metric = next((each.id for each in METRICS.values() if metric in each.aliases), metric)
    if match and match["label"] is not None:
        if classes is None:
            raise InputError(f"{text.strip()!r} names a class, and this task is {task.name}.")
        if metric not in (valid := [each.id for each in task.class_metrics]):
            raise unknown("metric of one class", metric, valid)
        return metric, _class(match["label"], classes, options)
    if metric not in (valid := [each.id for each in task.metrics(costs=bool(options.costs))]):
        raise unknown(f"{task.name} metric", metric, valid)
    return metric, None


def _parse(text: Any, options: Options, task: Task, classes: Classes | None) -> Requirement:
    match = _FORM.fullmatch(text.strip()) if isinstance(text, str) and len(text) < 2000 else None
    if match is None:
        raise InputError(
            f"Cannot read the requirement {text!r}. Write one metric, a comparison and a number: "
            '"recall>=0.85", '
            '"mae<=20000" or "recall[spam]>=0.9". In a shell, put it in quotes.'
        )
    metric, of_class = named_metric(match.string[: match.start("op")], options, task, classes)
    op: Any = {"≥": ">=", "≤": "<="}.get(match["op"], match["op"])
    requirement = Requirement(metric, op, _threshold(text, metric, match), of_class)
    better = METRICS[metric].better
    if better != "zero" and requirement.at_least != (better == "higher"):
        raise InputError(
            f"The requirement {text!r} points the wrong way: {better} is better for {metric}, "
            f"so use {'>=' if better == 'higher' else '<='}."
        )
    return requirement


def _class(label: str, classes: Classes, options: Options) -> int:
    names = display_names(classes, options.class_names) or []
    if classes.find(label) is None:
        label = label.strip().strip("'\"")
        if classes.find(label) is None and label in names:
            return names.index(label)
    return classes.code(label)


def _threshold(text: str, metric: str, match: re.Match[str]) -> float:
    declared, number = METRICS[metric], match["number"]
    if declared.unit.startswith("target") and re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3}|\.000)", number):
        raise InputError(
            f"In the requirement {text!r}, {number} could be thousands or decimals. "
            "Write it with no thousands separator, and with a point for decimals."
        )
    value = float(number.replace(",", "."))
    if match["percent"] and declared.unit != "percent":
        if declared.unit != "score":
            raise InputError(f"In the requirement {text!r}, {metric} is not a percentage. For one, use mape.")
        value = round(value / 100, 12)
    if not declared.least <= value <= declared.most or abs(value) > 1e300:
        hint = f" For {value:g} %, write {value / 100:g}." if 1 < value <= 100 else ""
        raise InputError(
            f"In the requirement {text!r}, {metric} lies from {declared.least:g} to {declared.most:g}.{hint}"
        )
    return value
