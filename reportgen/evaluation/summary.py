"""The headline, and the results of each class."""

from collections.abc import Sequence

from reportgen.evaluation.evaluation import Evaluation
from reportgen.metrics import ranking
from reportgen.results.decision import Requirement
from reportgen.results.performance import ClassResult, Headline


def headline(
    evaluation: Evaluation,
    chosen: tuple[str, int | None] | None,
    objective: str | None,
    required: Sequence[Requirement],
) -> Headline:
    task = evaluation.task
    if chosen:
        return Headline(chosen[0], "chosen", task.named_class(chosen[1]))
    if objective and evaluation.totals.cells.predicted is not None:
        return Headline(task.objective_metric(objective), objective)
    for each in required:
        if evaluation.measure(each.metric, each.of_class).value is not None:
            return Headline(each.metric, "required", task.named_class(each.of_class))
    return task.default_headline(evaluation.totals)


def per_class(evaluation: Evaluation) -> list[ClassResult]:
    totals = evaluation.totals
    rows, metrics = totals.cells.per_class(evaluation.design.rows), evaluation.task.class_metrics

    def result(k: int) -> ClassResult:
        estimates = {metric.id: metric.measure(totals, k).estimate() for metric in metrics}
        scored = k in totals.rankings and totals.rankings[k].has_both
        return ClassResult.of(int(rows[k]), ranking.auc(totals.rankings[k]) if scored else None, estimates)

    return [result(k) for k in range(totals.cells.classes)]
