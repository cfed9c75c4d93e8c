"""The model against one that needs no data."""

import math

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import failures


def rule(fmt: ReportFormatter) -> str:
    majority = fmt.results.majority
    return (
        fmt.t("baseline.mean")
        if majority is None
        else fmt.t("baseline.majority", name=fmt.quoted_class(majority))
    )


def cheapest_rule(fmt: ReportFormatter) -> str:
    """The single answer whose cost the baseline gives."""
    results = fmt.results
    assert results.costs and results.majority is not None
    minority = 1 - (results.baseline["accuracy"].value or 0)
    of_majority = minority * results.costs["fp" if results.majority else "fn"]
    same = math.isclose(of_majority, results.baseline["expected_cost"].value or 0, rel_tol=1e-6)
    return fmt.t(
        "baseline.majority", name=fmt.quoted_class(results.majority if same else 1 - results.majority)
    )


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


def never_predicted(fmt: ReportFormatter, most: int) -> str | None:
    classes = failures.never_predicted(fmt.results)
    names = [fmt.quoted_class(k) for k in classes[:most]]
    others = [fmt.t("format.more_classes", count=len(classes) - most)] if len(classes) > most else []
    return fmt.t("highlight.never_predicted", names=fmt.t.listing(names + others, "nor")) if classes else None
