"""What a report's JSON says of each metric, so that any release can show it."""

from collections.abc import Iterable

from reportgen.metrics.metric import Metric
from reportgen.render import language
from reportgen.results.performance import MetricInfo


def of(metrics: Iterable[Metric]) -> dict[str, MetricInfo]:
    catalogues = {code: language.catalogue(code) for code in language.available()}

    def names(metric: Metric) -> dict[str, str]:
        key = f"metric.{metric.id}.name"
        return {code: sentences[key] for code, sentences in catalogues.items() if key in sentences}

    return {each.id: MetricInfo(names(each), each.better, each.unit, each.digits) for each in metrics}
