"""The findings that matter most. Each function gives a sentence, or None where it has nothing to say."""

from collections.abc import Callable
from itertools import islice

from reportgen.render.voice import Voice
from reportgen.results.explanation import NAMED_TIES
from reportgen.results.report import Results


def top_three(voice: Voice) -> list[str]:
    most_serious_first: tuple[Callable[[Voice], str | None], ...] = (
        *(
            useless,
            _copied_rows,
            _giveaway,
            _never_predicted,
            _better_threshold,
            _cause,
            weakest_segment,
            _group_gap,
        ),
        *(main_error, _bias, _miscalibrated, _main_driver, _against_baseline, _uncertainty, _missing_scores),
    )
    return list(islice(filter(None, (finding(voice) for finding in most_serious_first)), 3))


def useless(voice: Voice) -> str | None:
    results, t = voice.results, voice.t
    chance = results.decision.chance
    if not chance.missed or chance.estimate.value is None or results.reversed:
        return None
    if results.task == "regression":
        return t(
            "highlight.negative_r2" if chance.estimate.value < -1e-9 else "highlight.zero_r2",
            r2=chance.estimate.value,
        )
    if results.task == "binary" and results.confusion and not results.confusion[1][1]:
        accuracy = results.metrics["accuracy"].value or 0
        key = "highlight.useless_detector" + ("" if accuracy > 0.5 else "_plain")
        return t(key, accuracy=accuracy, cases=results.per_class[1].rows, name=voice.quoted_class(1))
    metric = voice.metric(chance.requirement.metric, "the")
    key = "highlight.at_chance" if chance.status == "missed" else "highlight.near_chance"
    return t(key, metric=metric, value=chance.estimate.value)


def _found(voice: Voice, code: str) -> str | None:
    return next((voice.finding(f) for f in voice.results.decision.findings if f.code == code), None)


def _copied_rows(voice: Voice) -> str | None:
    return _found(voice, "copied_rows")


def _giveaway(voice: Voice) -> str | None:
    return _found(voice, "giveaway")


def never_predicted(results: Results) -> list[int]:
    return [
        k
        for k, each in enumerate(results.per_class)
        if each.rows and each.precision.reason == "never_predicted"
    ]


def _never_predicted(voice: Voice) -> str | None:
    return None if voice.results.task == "binary" else never_predicted_text(voice, most=3)


def never_predicted_text(voice: Voice, most: int) -> str | None:
    classes = never_predicted(voice.results)
    names = [voice.quoted_class(k) for k in classes[:most]]
    others = [voice.t("format.more_classes", count=len(classes) - most)] * (len(classes) > most)
    return (
        voice.t("highlight.never_predicted", names=voice.t.listing(names + others, "nor"))
        if classes
        else None
    )


def _better_threshold(voice: Voice) -> str | None:
    results = voice.results
    if found := _found(voice, "moves_freely") or _found(voice, "moves_at_a_price"):
        return found
    choice = results.curves and results.curves.threshold and results.curves.threshold.choice
    if not choice or choice.goal != "cost":
        return None
    now, then = results.metrics["expected_cost"].value, choice.metrics["expected_cost"]
    if now is None or then.value is None or then.bounds[1] >= now:
        return None
    return voice.t("highlight.cheaper_threshold", threshold=choice.threshold, now=now, then=then.value)


def _cause(voice: Voice) -> str | None:
    """The evidence of the most likely cause, unless a highlight above is that very evidence."""
    found = next((each for each in voice.results.decision.findings if each.status == "found"), None)
    if found is None or found.cause in ("leakage", "threshold") or voice.results.reversed:
        return None
    return f"{voice.t(f'cause.{found.cause}.name')}. {voice.finding(found)}"


def weakest_segment(voice: Voice) -> str | None:
    if not voice.results.segments:
        return None
    segment, t = voice.results.segments[0], voice.t
    kind = "regression" if voice.results.task == "regression" else "classification"
    text = t(
        f"highlight.segment.{kind}",
        rule=voice.rule(segment.conditions),
        rows=segment.rows,
        error=voice.level(segment.error.value),
        rest=voice.level(segment.rest.value),
    )
    return f"{text} {t(f'errors.explained.{kind}')}" if segment.explained_by_target else text


def _group_gap(voice: Voice) -> str | None:
    gaps = [(b.column, gap) for b in voice.results.groups for gap in b.gaps if gap.difference.bounds[0] > 0]
    # Groups may differ in how often they are positive, so a gap in errors says more than one in selection.
    gaps.sort(key=lambda pair: (pair[1].metric == "selection_rate", -pair[1].difference.bounds[0]))
    if not gaps:
        return None
    column, gap = gaps[0]
    return voice.t(
        "highlight.group_gap",
        column=voice.name(column),
        metric=voice.metric(gap.metric, "the"),
        highest=voice.cell(gap.highest),
        lowest=voice.cell(gap.lowest),
        gap=voice.value(gap.metric, gap.difference.value),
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


def main_error(voice: Voice) -> str | None:
    results, t = voice.results, voice.t
    if results.fit is not None:
        if not results.metrics["max_error"].value:
            return t("highlight.no_errors")
        worst = max(results.fit.ranges, key=lambda each: each.mae.value or 0)
        low, high, error = t.number(worst.low), voice.amount(worst.high), voice.level(worst.mae.value)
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
    if results.task == "binary":
        (_, fp), (fn, _) = results.confusion
        return t(
            "highlight.binary_errors",
            fn=fn,
            fp=fp,
            positives=results.per_class[1].rows,
            name=voice.quoted_class(1),
        )
    rows, truth, predicted = pairs[0]
    return t(
        "highlight.confusion",
        rows=rows,
        truth=voice.quoted_class(truth),
        predicted=voice.quoted_class(predicted),
    )


def _bias(voice: Voice) -> str | None:
    bias, mae = voice.results.metrics.get("bias"), voice.results.metrics.get("mae")
    if not bias or not mae or bias.value is None or bias.reason or bias.bounds[0] <= 0 <= bias.bounds[1]:
        return None
    if abs(bias.value) < 0.1 * (mae.value or 0):
        return None
    return voice.t(
        "highlight.too_high" if bias.value > 0 else "highlight.too_low", amount=voice.amount(abs(bias.value))
    )


def _miscalibrated(voice: Voice) -> str | None:
    calibration = voice.results.curves and voice.results.curves.calibration
    if not calibration or not calibration.beyond_chance or calibration.gap < 0.05:
        return None
    return voice.t("highlight.miscalibrated", gap=calibration.gap)


def _main_driver(voice: Voice) -> str | None:
    explanation = voice.results.explanation
    total = sum(item.value for item in explanation.importance)
    if not total or explanation.players != "columns":
        return None
    top = explanation.places()[0]
    share = sum(item.value for item in top) / total
    if len(top) == 1:
        return voice.t("highlight.driver", feature=voice.name(top[0].feature), share=share)
    names = voice.t.listing(voice.t.quoted(voice.name(item.feature)) for item in top)
    return voice.t("highlight.drivers", features=names, share=share) if len(top) <= NAMED_TIES else None


def _against_baseline(voice: Voice) -> str | None:
    results = voice.results
    # Any model beats the baseline's recall of 0, so accuracy says more there.
    metric = results.headline.metric
    if results.headline.of_class is not None or not (results.fit or results.baseline[metric].value):
        metric = "accuracy"
    value, baseline = results.metrics[metric].value, results.baseline[metric].value
    if value is None or baseline is None:
        return None
    values = {"value": voice.value(metric, value), "baseline": voice.value(metric, baseline)}
    return voice.t(
        "highlight.baseline", metric=voice.metric(metric, "the"), rule=baseline_rule(voice), **values
    )


def baseline_rule(voice: Voice) -> str:
    majority = voice.results.majority
    return (
        voice.t("baseline.mean")
        if majority is None
        else voice.t("baseline.majority", name=voice.quoted_class(majority))
    )


def _uncertainty(voice: Voice) -> str | None:
    metric, of_class = voice.results.headline.metric, voice.results.headline.of_class
    interval = voice.interval(metric, voice.results.estimate(metric, of_class), "span")
    return interval and voice.t(
        "highlight.uncertainty",
        rows=voice.results.rows,
        metric=voice.metric(metric, "the", of_class),
        interval=interval,
    )


def _missing_scores(voice: Voice) -> str | None:
    results = voice.results
    reasons = (estimate.reason for estimate in results.metrics.values() if estimate.reason)
    return next(
        (voice.t("highlight.undefined", reason=voice.t(f"reason.{reason}")) for reason in reasons), None
    )
