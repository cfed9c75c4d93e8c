"""Which class or range fails, and which of them a missed requirement is down to. No sentence is made here."""

from typing import Literal, NamedTuple

from reportgen.results.base import Estimate
from reportgen.results.decision import Requirement, RequirementResult
from reportgen.results.performance import TargetRange, ThresholdChoice
from reportgen.results.report import Results
from reportgen.results.segments import Segment

# On fewer rows, a class's rate says too little to single it out.
FEWEST_OF_CLASS = 10
# A range stands out when its error is this many times the overall one.
STANDS_OUT = 1.2
# The share of all errors from which one class or segment can be blamed for their number.
MAIN_SOURCE = 0.25
# Metrics in which every row counts the same, so that the largest source of error decides them.
BY_ROW = ("accuracy", "kappa", "f1_weighted", "mae", "mse", "rmse", "r2", "median_ae")
_WORST_FIRST = ("missed", "missed_within_interval", "undefined", "unsettled", "met")


class ClassError(NamedTuple):
    """The rows of a class that the model misses, or those that it wrongly gives that class."""

    kind: Literal["missed", "alarms"]
    of_class: int

    def rate(self, results: Results) -> float:
        of_class = results.per_class[self.of_class]
        right = (of_class.recall if self.kind == "missed" else of_class.precision).value
        return 0.0 if right is None or not self.rows(results)[1] else 1 - right

    def others(self, results: Results) -> list[int]:
        """For each other class, the rows that are confused with this one."""
        k, matrix = self.of_class, results.confusion or []
        line = matrix[k] if self.kind == "missed" else [row[k] for row in matrix]
        return [0 if other == k else rows for other, rows in enumerate(line)]

    def rows(self, results: Results) -> tuple[int, int]:
        """The wrong ones, and all."""
        assert results.confusion is not None
        k, matrix = self.of_class, results.confusion
        total = results.per_class[k].rows if self.kind == "missed" else sum(row[k] for row in matrix)
        return total - matrix[k][k], total


def worst_first(checks: list[RequirementResult]) -> list[RequirementResult]:
    return sorted(checks, key=lambda check: _WORST_FIRST.index(check.status))


def unmet(results: Results) -> list[RequirementResult]:
    checks = worst_first([*results.decision.requirements, results.decision.chance])
    return [check for check in checks if check.status not in ("met", "undefined")]


def by_rate(results: Results, kind: Literal["missed", "alarms"] = "missed") -> list[ClassError]:
    """The classes that have such errors, the worst first."""
    errors = [ClassError(kind, k) for k in range(len(results.confusion or ()))]
    errors = [each for each in errors if each.rate(results) and each.rows(results)[0]]
    return sorted(errors, key=lambda each: (-each.rate(results), -each.rows(results)[0]))


def weakest(results: Results, kind: Literal["missed", "alarms"] = "missed") -> ClassError | None:
    errors = by_rate(results, kind)
    sure = (each for each in errors if each.rows(results)[1] >= FEWEST_OF_CLASS)
    return next(sure, errors[0] if errors else None)


def blamed(results: Results, required: Requirement) -> ClassError | None:
    """The error that does most to keep this requirement from being met."""
    errors, metric = by_rate(results), required.metric
    if not errors:
        return None
    k = 1 if required.of_class is None else required.of_class
    missed, alarms = ClassError("missed", k), ClassError("alarms", k)
    if metric in ("specificity", "false_positive_rate"):
        return ClassError("missed", 1 - k) if len(results.per_class) == 2 else alarms
    if metric in ("recall", "precision", "f1"):
        worse = max(missed, alarms, key=lambda each: each.rate(results))
        return {"recall": missed, "precision": alarms, "f1": worse}[metric]
    if metric in BY_ROW or metric == "expected_cost":
        costs = results.costs if metric == "expected_cost" else None
        price = (costs["fp"], costs["fn"]) if costs else [1] * len(results.per_class)
        harm = {each: each.rows(results)[0] * price[each.of_class] for each in errors}
        if max(harm.values()) >= MAIN_SOURCE * sum(harm.values()):
            return max(harm, key=lambda each: harm[each])
    return weakest(results, "alarms" if metric == "precision_macro" else "missed")


def main_class_error(results: Results) -> ClassError | None:
    """The one behind the worst miss or, with no miss, the class that fares worst."""
    found = (blamed(results, check.requirement) for check in unmet(results))
    return next((each for each in found if each and each.rows(results)[0]), None) or weakest(results)


def never_predicted(results: Results) -> list[int]:
    return [
        k
        for k, each in enumerate(results.per_class)
        if each.rows and each.precision.reason == "never_predicted"
    ]


def confused_pairs(results: Results) -> list[tuple[int, int, int]]:
    """Rows, true class and predicted class, the most frequent first."""
    cells = [
        (rows, i, j)
        for i, row in enumerate(results.confusion or [])
        for j, rows in enumerate(row)
        if rows and i != j
    ]
    return sorted(cells, key=lambda cell: -cell[0])


def error_count(results: Results) -> int:
    return sum(ClassError("missed", k).rows(results)[0] for k in range(len(results.confusion or ())))


def is_perfect(results: Results) -> bool:
    if results.fit:
        return not results.metrics["max_error"].value
    return results.confusion is not None and not error_count(results)


def worst_range(results: Results) -> TargetRange | None:
    """None where the error is much the same in every range."""
    if results.fit is None or not (overall := results.metrics["mae"].value):
        return None
    worst = max(results.fit.ranges, key=lambda each: each.mae.value or 0)
    stands_out = worst.mae.value and worst.mae.value >= STANDS_OUT * overall and worst.mae.bounds[0] > overall
    return worst if stands_out else None


def direction(bias: Estimate, mae: Estimate, least: float) -> str | None:
    """ "over" or "under", where the bias is sure and is at least that share of the error."""
    if bias.value is None or bias.reason or bias.bounds[0] <= 0 <= bias.bounds[1]:
        return None
    return None if abs(bias.value) < least * (mae.value or 0) else "over" if bias.value > 0 else "under"


def excess(segment: Segment) -> float:
    """The share of all error that would go if the segment did as well as the rest."""
    return segment.error_share * (1 - (segment.rest.value or 0) / (segment.error.value or 1))


def weak_segment(results: Results) -> Segment | None:
    """Not one that the mix of classes, or the size of the target, explains away."""
    return max((each for each in results.segments if not each.explained_by_target), key=excess, default=None)


def cheaper_threshold(results: Results) -> ThresholdChoice | None:
    """One that surely costs less, and loses no requirement."""
    choice = results.curves and results.curves.threshold and results.curves.threshold.choice
    if not choice or "expected_cost" not in choice.metrics:
        return None
    now, then = results.metrics["expected_cost"].value, choice.metrics["expected_cost"]
    surely = now is not None and then.value is not None and then.bounds[1] < now
    return choice if surely and (choice.meets_requirements or choice.goal == "cost") else None
