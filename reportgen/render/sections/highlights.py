"""The findings that matter most. Each function gives a sentence, or None where it has nothing to say."""

from collections.abc import Callable
from itertools import islice

from reportgen.render.formatter import ReportFormatter
from reportgen.results.decision import Role
from reportgen.results.explanation import NAMED_TIES
from reportgen.results.report import Results

_OWN_HIGHLIGHT: tuple[Role, ...] = ("invalidates", "flatters", "quick_fix")


def top_three(fmt: ReportFormatter) -> list[str]:
    most_serious_first: tuple[Callable[[ReportFormatter], str | None], ...] = (
        *(
            useless,
            _invalid_test,
            _flattered,
            _never_predicted,
            _better_threshold,
            _cause,
            weakest_segment,
            _group_gap,
        ),
        *(main_error, _bias, _miscalibrated, _main_driver, _against_baseline, _uncertainty, _missing_scores),
    )
    return list(islice(filter(None, (finding(fmt) for finding in most_serious_first)), 3))


def useless(fmt: ReportFormatter) -> str | None:
    results, t = fmt.results, fmt.t
    chance = results.decision.chance
    if not chance.missed or chance.estimate.value is None or fmt.reversed:
        return None
    if not fmt.task.has_classes:
        return t(
            "highlight.negative_r2" if chance.estimate.value < -1e-9 else "highlight.zero_r2",
            r2=chance.estimate.value,
        )
    if fmt.task.has_positive and results.confusion and not results.confusion[1][1]:
        accuracy = results.metrics["accuracy"].value or 0
        key = "highlight.useless_detector" + ("" if accuracy > 0.5 else "_plain")
        return t(key, accuracy=accuracy, cases=results.per_class[1].rows, name=fmt.quoted_class(1))
    metric = fmt.metric(chance.requirement.metric, "the")
    key = "highlight.at_chance" if chance.status == "missed" else "highlight.near_chance"
    return t(key, metric=metric, value=chance.estimate.value)


def _evidence(fmt: ReportFormatter, role: Role) -> str | None:
    finding = fmt.results.decision.finding(role)
    return fmt.finding(finding) if finding else None


def _invalid_test(fmt: ReportFormatter) -> str | None:
    return _evidence(fmt, "invalidates")


def _flattered(fmt: ReportFormatter) -> str | None:
    return _evidence(fmt, "flatters")


def never_predicted(results: Results) -> list[int]:
    return [
        k
        for k, each in enumerate(results.per_class)
        if each.rows and each.precision.reason == "never_predicted"
    ]


def _never_predicted(fmt: ReportFormatter) -> str | None:
    return None if fmt.task.has_positive else never_predicted_text(fmt, most=3)


def never_predicted_text(fmt: ReportFormatter, most: int) -> str | None:
    classes = never_predicted(fmt.results)
    names = [fmt.quoted_class(k) for k in classes[:most]]
    others = [fmt.t("format.more_classes", count=len(classes) - most)] if len(classes) > most else []
    return fmt.t("highlight.never_predicted", names=fmt.t.listing(names + others, "nor")) if classes else None


def _better_threshold(fmt: ReportFormatter) -> str | None:
    results = fmt.results
    if found := _evidence(fmt, "quick_fix"):
        return found
    choice = results.curves and results.curves.threshold and results.curves.threshold.choice
    if not choice or choice.goal != "cost":
        return None
    now, then = results.metrics["expected_cost"].value, choice.metrics["expected_cost"]
    if now is None or then.value is None or then.bounds[1] >= now:
        return None
    return fmt.t("highlight.cheaper_threshold", threshold=choice.threshold, now=now, then=then.value)


def _cause(fmt: ReportFormatter) -> str | None:
    """The evidence of the most likely cause, unless a highlight above is that very evidence."""
    found = next((each for each in fmt.results.decision.findings if each.status == "found"), None)
    if found is None or any(map(found.has_role, _OWN_HIGHLIGHT)) or fmt.reversed:
        return None
    return f"{fmt.t(f'cause.{found.cause}.name')}. {fmt.finding(found)}"


def weakest_segment(fmt: ReportFormatter) -> str | None:
    if not fmt.results.segments:
        return None
    segment, t = fmt.results.segments[0], fmt.t
    kind = fmt.task.kind
    text = t(
        f"highlight.segment.{kind}",
        rule=fmt.rule(segment.conditions),
        rows=segment.rows,
        error=fmt.level(segment.error.value),
        rest=fmt.level(segment.rest.value),
    )
    return f"{text} {t(f'errors.explained.{kind}')}" if segment.explained_by_target else text


def _group_gap(fmt: ReportFormatter) -> str | None:
    gaps = [(b.column, gap) for b in fmt.results.groups for gap in b.gaps if gap.difference.bounds[0] > 0]
    # Groups may differ in how often they are positive, so a gap in errors says more than one in selection.
    gaps.sort(key=lambda pair: (pair[1].metric == "selection_rate", -pair[1].difference.bounds[0]))
    if not gaps:
        return None
    column, gap = gaps[0]
    return fmt.t(
        "highlight.group_gap",
        column=fmt.name(column),
        metric=fmt.metric(gap.metric, "the"),
        highest=fmt.cell(gap.highest),
        lowest=fmt.cell(gap.lowest),
        gap=fmt.value(gap.metric, gap.difference.value),
    )


def confused_pairs(results: Results) -> list[tuple[int, int, int]]:
    """Rows, true class and predicted class, the most frequent first."""
    cells = [
        (rows, i, j)
        for i, row in enumerate(results.confusion or [])
        for j, rows in enumerate(row)
        if rows and i != j
    ]
    return sorted(cells, key=lambda cell: -cell[0])


def main_error(fmt: ReportFormatter) -> str | None:
    results, t = fmt.results, fmt.t
    if results.fit is not None:
        if not results.metrics["max_error"].value:
            return t("highlight.no_errors")
        worst = max(results.fit.ranges, key=lambda each: each.mae.value or 0)
        low, high, error = t.number(worst.low), fmt.amount(worst.high), fmt.level(worst.mae.value)
        return t(
            "highlight.worst_range" if worst.low < worst.high else "highlight.worst_value",
            low=low,
            high=high,
            error=error,
        )
    if results.confusion is None:
        return None
    if not (pairs := confused_pairs(results)):
        return t("highlight.no_errors")
    if fmt.task.has_positive:
        (_, fp), (fn, _) = results.confusion
        return t(
            "highlight.binary_errors",
            fn=fn,
            fp=fp,
            positives=results.per_class[1].rows,
            name=fmt.quoted_class(1),
        )
    rows, truth, predicted = pairs[0]
    return t(
        "highlight.confusion",
        rows=rows,
        truth=fmt.quoted_class(truth),
        predicted=fmt.quoted_class(predicted),
    )


def _bias(fmt: ReportFormatter) -> str | None:
    bias, mae = fmt.results.metrics.get("bias"), fmt.results.metrics.get("mae")
    if not bias or not mae or bias.value is None or bias.reason or bias.bounds[0] <= 0 <= bias.bounds[1]:
        return None
    if abs(bias.value) < 0.1 * (mae.value or 0):
        return None
    return fmt.t(
        "highlight.too_high" if bias.value > 0 else "highlight.too_low", amount=fmt.amount(abs(bias.value))
    )


def _miscalibrated(fmt: ReportFormatter) -> str | None:
    calibration = fmt.results.curves and fmt.results.curves.calibration
    if not calibration or not calibration.beyond_chance or calibration.gap < 0.05:
        return None
    return fmt.t("highlight.miscalibrated", gap=calibration.gap)


def _main_driver(fmt: ReportFormatter) -> str | None:
    explanation = fmt.results.explanation
    total = sum(item.value for item in explanation.importance)
    if not total or explanation.features_are != "columns":
        return None
    top = explanation.places()[0]
    share = sum(item.value for item in top) / total
    if len(top) == 1:
        return fmt.t("highlight.driver", feature=fmt.name(top[0].feature), share=share)
    names = fmt.t.listing(fmt.t.quoted(fmt.name(item.feature)) for item in top)
    return fmt.t("highlight.drivers", features=names, share=share) if len(top) <= NAMED_TIES else None


def _against_baseline(fmt: ReportFormatter) -> str | None:
    results = fmt.results
    # Any model beats the baseline's recall of 0, so accuracy says more there.
    metric = results.headline.metric
    if results.headline.of_class is not None or not (results.fit or results.baseline[metric].value):
        metric = "accuracy"
    value, baseline = results.metrics[metric].value, results.baseline[metric].value
    if value is None or baseline is None:
        return None
    values = {"value": fmt.value(metric, value), "baseline": fmt.value(metric, baseline)}
    return fmt.t("highlight.baseline", metric=fmt.metric(metric, "the"), rule=baseline_rule(fmt), **values)


def baseline_rule(fmt: ReportFormatter) -> str:
    majority = fmt.results.majority
    return (
        fmt.t("baseline.mean")
        if majority is None
        else fmt.t("baseline.majority", name=fmt.quoted_class(majority))
    )


def _uncertainty(fmt: ReportFormatter) -> str | None:
    metric, of_class = fmt.results.headline.metric, fmt.results.headline.of_class
    interval = fmt.interval(metric, fmt.results.estimate(metric, of_class), "span")
    return interval and fmt.t(
        "highlight.uncertainty",
        rows=fmt.results.rows,
        metric=fmt.metric(metric, "the", of_class),
        interval=interval,
    )


def _missing_scores(fmt: ReportFormatter) -> str | None:
    results = fmt.results
    reasons = (estimate.reason for estimate in results.metrics.values() if estimate.reason)
    return next((fmt.t("highlight.undefined", reason=fmt.reason(reason)) for reason in reasons), None)
