"""The failures that matter most, in plain terms: first those that decide the verdict, then by harm."""

from collections.abc import Iterator
from typing import NamedTuple

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import failures, trivial
from reportgen.render.sections.failures import ClassError
from reportgen.results.performance import TargetRange
from reportgen.results.segments import Breakdown, Gap, Group

MOST = 3
# Below this harm, a finding that decides nothing is not worth a line. From the next, it needs an answer.
SMALLEST_HARM, SERIOUS_HARM = 0.1, 0.25
# With fewer rows than this, "3 of 7" is plainer than any rate.
COUNTED = 20
GAP_WEIGHT = 5
_BEARING = {"missed": 3, "missed_within_interval": 2, "unsettled": 1}
_OF_PROBABILITIES, _OF_RANKING = ("log_loss", "brier"), ("roc_auc", "average_precision")


class Highlight(NamedTuple):
    bearing: int
    """How badly the requirement fares that it explains; 0 for none."""
    harm: float
    """From 0 to 1: a rate of errors, or the share of all error or cost that it accounts for."""
    text: str
    subject: object = None
    """Of the findings about the same rows, only the first is told."""


def ranked(fmt: ReportFormatter) -> list[Highlight]:
    decision = fmt.results.decision
    finders = (_classes, _ranking, _ranges, _bias, _segment, _groups, _cost, _calibration)
    # Under a leak, or with the classes mixed up, the errors that were measured are not the model's.
    void = decision.blocked_by_leakage or fmt.reversed
    found = [*_other_causes(fmt), *(() if void else (each for finder in finders for each in finder(fmt)))]
    told: dict[object, Highlight] = {}
    for each in sorted(found, key=lambda each: (-each.bearing, -each.harm)):
        if each.bearing or each.harm >= SMALLEST_HARM or not told:
            told.setdefault(each.subject or each.text, each)
    return list(told.values())[:MOST]


def _bearing(fmt: ReportFormatter, metrics: tuple[str, ...]) -> int:
    checks = failures.unmet(fmt.results)
    return max((_BEARING[each.status] for each in checks if each.requirement.metric in metrics), default=0)


def _other_causes(fmt: ReportFormatter) -> Iterator[Highlight]:
    """The conclusions argue the first cause. Any other that changes what the figures mean is told here."""
    found = [each for each in fmt.results.decision.findings if each.status == "found"]
    for finding in found[1:]:
        if finding.inflates:
            yield Highlight(max(_BEARING.values()) + 1, 1, fmt.finding(finding))


def _classes(fmt: ReportFormatter) -> Iterator[Highlight]:
    results, binary = fmt.results, fmt.task.has_positive
    if results.confusion is None:
        return
    usual = [ClassError("missed", 1), ClassError("alarms", 1)] if binary else [failures.weakest(results)]
    bearings = dict.fromkeys(usual, 0)
    for check in reversed(failures.unmet(results)):
        bearings[failures.blamed(results, check.requirement)] = _BEARING[check.status]
    absent = [] if binary else failures.never_predicted(results)
    wrong = {error: bearing for error, bearing in bearings.items() if error and error.rate(results)}
    for error, bearing in wrong.items():
        if error.of_class in absent and len(absent) > 1:
            yield Highlight(bearing, 1, trivial.never_predicted(fmt, most=3) or "")
            continue
        # With two classes, the misses of one are the false alarms of the other.
        subject = ("truth", error.of_class ^ (error.kind == "alarms")) if binary else error
        yield Highlight(bearing, error.rate(results), _class_error(fmt, error), subject)
    if absent and not any(each.of_class in absent for each in wrong):
        yield Highlight(0, 1, trivial.never_predicted(fmt, most=3) or "")


def _class_error(fmt: ReportFormatter, error: ClassError) -> str:
    results, t, k = fmt.results, fmt.t, error.of_class
    (wrong, rows), rate = error.rows(results), error.rate(results)
    kind: str = error.kind
    if kind == "missed" and not (fmt.task.has_positive and k):
        kind = "cleared" if fmt.task.has_positive else "failed"
    if wrong == rows:
        form = "all" if rows > 1 else "only"
    elif results.provenance.weighted:  # The counts of rows would not match the rate.
        form = "rate"
    else:
        form = "count" if rows < COUNTED else "both"
    told = {"name": fmt.quoted_class(k), "wrong": wrong, "rows": rows, "ratio": t.ratio(rate)}
    if kind == "cleared":
        told["other"] = fmt.quoted_class(1)
    sentences = [t(f"highlight.{kind}.{form}", **told)]
    if fmt.task.has_positive:
        return sentences[0]
    others = error.others(results)
    if 2 * max(others) > wrong > 1:
        share = "all" if max(others) == wrong else "most"
        name = fmt.quoted_class(others.index(max(others)))
        sentences = [t(f"highlight.{kind}.{share}_with", errors=sentences[0].removesuffix("."), name=name)]
    if error == failures.weakest(results):
        close = [
            t("highlight.class_rate", name=fmt.quoted_class(each.of_class), rate=each.rate(results))
            for each in failures.by_rate(results)
            if each != error
            and each.rows(results)[1] >= failures.FEWEST_OF_CLASS
            and each.rate(results) >= max(0.75 * rate, SMALLEST_HARM)
        ]
        if close:
            sentences.append(t("highlight.next_classes", classes=t.listing(close[:2])))
    return " ".join(sentences)


def _ranking(fmt: ReportFormatter) -> Iterator[Highlight]:
    """What a weak ranking costs, whichever threshold is chosen."""
    results, t = fmt.results, fmt.t
    auc, bearing = results.estimate("roc_auc").value, _bearing(fmt, _OF_RANKING)
    if not fmt.task.has_positive or auc in (None, 1) or not (bearing or results.confusion is None):
        return
    names = {"positive": fmt.quoted_class(1), "negative": fmt.quoted_class(0)}
    study = results.curves and results.curves.threshold
    for point in study.points if study else ():
        if (point.metric, point.target) == ("recall", 0.8) and point.reached and point.false_positive_rate:
            rates = {"found": t.ratio(point.recall), "flagged": t.ratio(point.false_positive_rate)}
            if point.recall < 1:
                yield Highlight(bearing, point.false_positive_rate, t("highlight.trade", **rates, **names))
                return
    assert auc is not None
    yield Highlight(bearing, 1 - auc, t("highlight.ranking", auc=auc, **names))


def target_range(fmt: ReportFormatter, part: TargetRange) -> str:
    key = "highlight.range" if part.low < part.high else "highlight.one_value"
    return fmt.t(key, low=fmt.t.number(part.low), high=fmt.amount(part.high))


def _ranges(fmt: ReportFormatter) -> Iterator[Highlight]:
    results, t, fit = fmt.results, fmt.t, fmt.results.fit
    if fit is None or failures.is_perfect(results):
        return
    overall = results.metrics["mae"].value or 0

    def told(part: TargetRange, key: str) -> str:
        errors = {"error": fmt.level(part.mae.value), "overall": fmt.level(overall)}
        text = t(key, range=target_range(fmt, part), **errors)
        if (way := failures.direction(part.bias, part.mae, least=0.5)) is None:
            return text
        size = abs(part.bias.value or 0)
        # Where the bias is the whole error, its size has just been given.
        form = "mostly" if size >= 0.95 * (part.mae.value or 0) else "there"
        return t(f"highlight.{form}_{way}", error=text.removesuffix("."), amount=fmt.amount(size))

    if worst := failures.worst_range(results):
        harm = worst.rows / results.rows * ((worst.mae.value or 0) / overall - 1)
        bearing = _bearing(fmt, (*failures.BY_ROW, "max_error"))
        yield Highlight(bearing, harm, told(worst, "highlight.wide_range"), worst)
    if bearing := _bearing(fmt, ("mape",)):
        sized = [each for each in fit.ranges if each.low or each.high]
        part = max(sized, key=lambda each: (each.mae.value or 0) / (abs(each.low) + abs(each.high)))
        yield Highlight(bearing, 1, told(part, "highlight.relative_range"), part)
    if fit.within_80:
        yield Highlight(0, 0, t("highlight.usual_error", error=fmt.amount(fit.within_80)))


def _bias(fmt: ReportFormatter) -> Iterator[Highlight]:
    bias, mae, bearing = fmt.results.estimate("bias"), fmt.results.estimate("mae"), _bearing(fmt, ("bias",))
    if way := failures.direction(bias, mae, least=0 if bearing else 0.1):
        size = abs(bias.value or 0)
        harm = size / (mae.value or size)
        bearing = max(bearing, _bearing(fmt, failures.BY_ROW) if harm >= 0.5 else 0)
        yield Highlight(bearing, harm, fmt.t(f"highlight.{way}", amount=fmt.amount(size)))


def _segment(fmt: ReportFormatter) -> Iterator[Highlight]:
    if segment := failures.weak_segment(fmt.results):
        harm = failures.excess(segment)
        text = fmt.t(
            f"highlight.segment.{fmt.task.kind}",
            rule=fmt.rule(segment.conditions),
            rows=segment.rows,
            error=fmt.level(segment.error.value),
            rest=fmt.level(segment.rest.value),
        )
        bearing = _bearing(fmt, failures.BY_ROW) if harm >= failures.MAIN_SOURCE else 0
        if fmt.task.has_classes:  # It may hold most of the errors, and still few.
            harm = min(harm, (segment.error.value or 0) - (segment.rest.value or 0))
        yield Highlight(bearing, harm, text)


def uneven_groups(fmt: ReportFormatter) -> Iterator[tuple[Breakdown, Gap, float]]:
    """Each sure gap, with its harm."""
    scale = 1 if fmt.task.has_classes else fmt.results.metrics["mae"].value or 1
    for breakdown in fmt.results.groups:
        for gap in breakdown.gaps:
            if (least := gap.difference.bounds[0] / scale) > 0:
                # A gap between groups of people weighs more than its size. One in selection weighs less,
                # since groups may differ in how often they are positive.
                yield breakdown, gap, min(least * (0.5 if gap.metric == "selection_rate" else GAP_WEIGHT), 1)


def _groups(fmt: ReportFormatter) -> Iterator[Highlight]:
    for breakdown in fmt.results.groups:
        found = sorted(
            (each[1:] for each in uneven_groups(fmt) if each[0] is breakdown), key=lambda each: -each[1]
        )
        if found:
            # A group can gain by one kind of error and lose by the other, so both are told.
            gaps = [gap for gap, _ in found if gap.metric != "selection_rate"][:2] or [found[0][0]]
            told = "; ".join(_gap(fmt, breakdown, gap) for gap in gaps)
            yield Highlight(
                0, found[0][1], fmt.t("highlight.gaps", column=fmt.name(breakdown.column), gaps=told)
            )


def _gap(fmt: ReportFormatter, breakdown: Breakdown, gap: Gap) -> str:
    """Between the groups that are most surely apart, since the two extremes are often tiny."""
    groups = [each for each in breakdown.groups if each.metrics[gap.metric].value is not None]
    highest = max(groups, key=lambda each: each.metrics[gap.metric].bounds[0])
    lowest = min(groups, key=lambda each: each.metrics[gap.metric].bounds[1])
    if highest.metrics[gap.metric].bounds[0] <= lowest.metrics[gap.metric].bounds[1]:
        named = {each.value: each for each in groups}
        highest, lowest = named[gap.highest], named[gap.lowest]

    def value(group: Group) -> str:
        value = group.metrics[gap.metric].value or 0
        return fmt.t.percent(value) if fmt.task.has_classes else fmt.value(gap.metric, value)

    key = f"highlight.gap.{gap.metric}"
    return fmt.t(
        key if key in fmt.t.sentences and fmt.task.has_positive else "highlight.gap.any",
        metric=fmt.metric(gap.metric, "the"),
        name=fmt.quoted_class(1) if fmt.task.has_positive else "",
        highest=fmt.cell(highest.value),
        lowest=fmt.cell(lowest.value),
        high=value(highest),
        low=value(lowest),
    )


def _cost(fmt: ReportFormatter) -> Iterator[Highlight]:
    results = fmt.results
    cost = results.estimate("expected_cost").value
    if cost and (least := results.baseline["expected_cost"].value) is not None and least < cost:
        costs = {
            name: fmt.value("expected_cost", value) for name, value in (("cost", cost), ("least", least))
        }
        text = fmt.t("highlight.dearer", rule=trivial.cheapest_rule(fmt), **costs)
        yield Highlight(_bearing(fmt, ("expected_cost",)), 1, text)
    # For a model with nothing else to mend, this is the next step, and no finding.
    decision = results.decision
    has_other_step = decision.verdict in ("redesign", "inconclusive") or decision.causes
    if cost and has_other_step and not decision.repairs and (choice := failures.cheaper_threshold(results)):
        saving = 1 - (choice.metrics["expected_cost"].value or 0) / cost
        yield Highlight(0, saving, fmt.t("highlight.cheaper", threshold=choice.threshold, saving=saving))


def _calibration(fmt: ReportFormatter) -> Iterator[Highlight]:
    calibration = fmt.results.curves and fmt.results.curves.calibration
    if calibration and calibration.beyond_chance and calibration.gap >= 0.05:
        worst = calibration.worst_bin
        key = "highlight.miscalibrated" if fmt.task.has_positive else "highlight.miscalibrated_answer"
        text = fmt.t(key, predicted=worst.predicted, observed=worst.observed.value)
        bearing = _bearing(fmt, _OF_PROBABILITIES)
        # Where it is the cause, it goes before the errors of a class.
        yield Highlight(bearing, 1 if bearing else calibration.gap, text)
