"""Opens a stored report, and checks that its task and its metrics can be shown."""

from reportgen.errors import InputError
from reportgen.metrics.catalogue import METRICS
from reportgen.results import codec
from reportgen.results.report import Results
from reportgen.tasks import TASKS


def decode(document: bytes, name: str = "The report") -> Results:
    results = codec.decode(document, name)
    if not TASKS[results.task].allows_classes(len(results.classes or ())):
        raise InputError(f"{name} is not a report's JSON: its classes do not match its task.")
    decision = results.decision
    named = {results.headline.metric, *results.metrics}
    named |= {each.requirement.metric for each in (*decision.requirements, decision.chance)}
    named |= {metric for each in results.groups for group in each.groups for metric in group.metrics}
    if unknown := named - set(METRICS) - set(results.metric_info):
        raise InputError(f"{name} is not a report's JSON: metric_info lacks the metric {min(unknown)!r}.")
    return results
