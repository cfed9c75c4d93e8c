"""The order of the steps. Nothing else knows it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen import provenance
from reportgen.audit import auditor
from reportgen.comparison.rows import RowPredictions
from reportgen.diagnosis import diagnose
from reportgen.diagnosis.check import Stage
from reportgen.diagnosis.evidence import Evidence
from reportgen.evaluation import curves, fit, summary, threshold
from reportgen.evaluation.evaluation import Evaluation
from reportgen.explain import explainer, networks
from reportgen.explain.export import ShapValues
from reportgen.inputs import labels, requirements
from reportgen.inputs.labels import Classes
from reportgen.inputs.sample import Sample
from reportgen.inputs.task import classification_of
from reportgen.inputs.training import Training
from reportgen.isolation import unlogged
from reportgen.models.model import Model
from reportgen.options import Options
from reportgen.privacy.gate import Gate
from reportgen.progress import announce
from reportgen.render import metric_info
from reportgen.repairs import trials
from reportgen.resampling import CONFIDENCE
from reportgen.results import codec
from reportgen.results.decision import Requirement
from reportgen.results.explanation import Explanation
from reportgen.results.report import FORMAT, Results, Signoff
from reportgen.results.segments import Condition, SegmentSearch
from reportgen.segments import measuring, proxies, search, stacking, traits
from reportgen.segments.conditions import ConditionSpace
from reportgen.segments.population import InMemory, Population

# An engine's threads add up in any order, which changes the last digits of a sum from run to run.
ENGINE_DIGITS = 10


class Outcome(NamedTuple):
    results: Results
    rows: RowPredictions | None
    shap_values: ShapValues | None
    builders: list[Callable[[], Any]]
    """For each repair, what gives its model."""


def of_sample(sample: Sample, model: Model | None, training: Training | None, options: Options) -> Outcome:
    population = InMemory(sample, options.seed, options.costs, networks.thumbnails(model))
    outcome, rules = _evaluated(population, model, training, options)
    space = _condition_space(sample, training, outcome.results.segment_search.left_out)
    return outcome._replace(rows=RowPredictions(sample, space, rules))


def of_population(
    population: Population, model: Model | None, training: Training | None, options: Options
) -> Outcome:
    return _evaluated(population, model, training, options)[0]


def _evaluated(
    population: Population, model: Model | None, training: Training | None, options: Options
) -> tuple[Outcome, list[list[Condition]]]:
    """With each segment's conditions as they were before the privacy gate, which rows can be tested
    against."""
    sample = population.even.sample
    required = requirements.parse_all(options, sample.task, sample.labels)
    explainer.requested_rows(sample, options)
    auditor.check_accepted(options, sample)

    announce("explaining")
    explained = explainer.explain(model, sample, options)
    important = [item.feature for item in explained.explanation.importance]

    announce("searching")
    proxy_columns = proxies.proxy_columns(sample, options.seed)
    searched_rows = population.searched
    space = _condition_space(searched_rows, training, [*proxy_columns, *population.unmeasurable])
    found, searched = search.find(
        searched_rows, space, list(proxy_columns), searched_rows.design(options.seed)
    )
    rules = found.rules if found else []

    announce("measuring")
    counted = population.count(rules, space)
    whole, enriched = counted.evaluation, population.enriched
    parts = _measured(whole, sample.labels, required, options)
    study = threshold.study(enriched, required)

    announce("auditing")
    evidence = Evidence(population.even, enriched, whole.decide(required), model, training, proxy_columns)
    with unlogged():
        evidence.decision = auditor.audit(evidence, whole, parts["headline"], options, important)
        announce("diagnosing")
        diagnose.examine(evidence, Stage.AUDIT)
        builders = trials.try_repairs(evidence, options)
        decision = diagnose.diagnose(evidence)

    results = Results(
        **parts,
        curves=curves.curves(whole, enriched, study) if sample.task.has_classes else None,
        fit=None if sample.task.has_classes else fit.fit(whole, sample),
        input=sample.features.input,
        truncated_texts=networks.truncated_texts(model),
        threshold=sample.threshold,
        score_reading=sample.score_reading,
        stacked_by=None if model else stacking.stacked_by(population, whole.rows),
        rows_without_truth=sample.without_truth,
        explanation=explained.explanation,
        segments=measuring.segments(rules, counted.inside, whole),
        segment_search=search.with_power(searched, found, whole.totals) if found else searched,
        error_profiles=traits.profiles(
            whole, enriched, _condition_space(enriched.sample, training, list(proxy_columns))
        ),
        groups=counted.groups,
        worst=population.worst(important) if options.shows_rows else [],
        decision=decision,
        provenance=provenance.of_sample(
            sample, model, training, options.seed, explained.explanation.method, counted.scale
        ),
    )
    if counted.scale:
        results = replace(codec.rounded(results, ENGINE_DIGITS), worst=results.worst)
    results = results if options.shows_rows else results.without_rows()
    gate = Gate(enriched.sample, raw=bool(options.cases))
    rules = [segment.conditions for segment in results.segments]
    return Outcome(_as_stored(gate.results(results)), None, explained.values, builders), rules


def _condition_space(sample: Sample, training: Training | None, without: list[str]) -> ConditionSpace:
    return ConditionSpace.of(sample, without, training.frame if training else None)


def of_counts(matrix: np.ndarray, classes: Classes, options: Options) -> Results:
    evaluation = Evaluation.of_matrix(
        classification_of(classes, options), matrix, options.seed, options.costs
    )
    required = requirements.parse_all(options, evaluation.task, classes)
    results = Results(
        **_measured(evaluation, classes, required, options),
        explanation=Explanation.missing("no_model"),
        segments=[],
        segment_search=SegmentSearch(reason="no_features"),
        decision=diagnose.without_rows(evaluation.decide(required)),
        provenance=provenance.of_counts(matrix, options.seed),
    )
    return _as_stored(results)


def _measured(
    evaluation: Evaluation, classes: Classes | None, required: list[Requirement], options: Options
) -> dict[str, Any]:
    """The part of the results that totals alone settle."""
    task, cells = evaluation.task, evaluation.totals.cells
    chosen = requirements.named_metric(options.headline, options, task, classes) if options.headline else None
    parts: dict[str, Any] = {
        "format": FORMAT,
        "task": task.name,
        "date": provenance.today(),
        "confidence": CONFIDENCE,
        "rows": cells.rows,
        "classes": classes.values if classes else None,
        "positive": classes.values[task.positive] if classes and task.positive is not None else None,
        "confusion": None
        if cells.predicted is None
        else cells.matrix(cells.design.rows).astype(int).tolist(),
        "headline": summary.headline(evaluation, chosen, options.objective, required),
        "metrics": evaluation.estimates(evaluation.reported),
        "baseline": evaluation.baseline,
        "metric_info": metric_info.of([*evaluation.reported, *task.class_metrics, *task.group_metrics]),
        "signoff": Signoff(**options.signoff) if options.signoff else None,
        **{name: getattr(options, name) for name in ("name", "version", "dataset", "unit", "notes", "costs")},
    }
    if classes:
        parts["class_names"] = labels.display_names(classes, options.class_names)
        parts["majority"] = int(cells.class_shares.argmax())
        parts["per_class"] = summary.per_class(evaluation)
    return parts


def _as_stored(results: Results) -> Results:
    """Through JSON and back, so that a new report and a loaded one are rendered from the very same values."""
    return codec.decode(codec.encode(results))
