"""The order of the steps. Nothing else knows it."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen import provenance
from reportgen.comparison.rows import Scored
from reportgen.diagnosis import causes, verdict
from reportgen.diagnosis.evidence import Evidence
from reportgen.explain import explainer, networks
from reportgen.explain.export import ShapValues
from reportgen.inputs import labels, requirements
from reportgen.inputs.labels import Classes
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.metrics import curves, fit, reduce, summary, threshold
from reportgen.metrics.formulas import measure
from reportgen.metrics.intervals import CONFIDENCE
from reportgen.metrics.tables import Totals
from reportgen.models.model import Model
from reportgen.options import Options
from reportgen.privacy.gate import Gate
from reportgen.progress import announce
from reportgen.results import codec
from reportgen.results.base import Task
from reportgen.results.catalogue import metrics_of
from reportgen.results.decision import Requirement
from reportgen.results.explanation import Explanation
from reportgen.results.report import FORMAT, Results, Signoff
from reportgen.results.segments import Condition, SegmentSearch
from reportgen.segments import groups, measuring, restating, search, stacking, traits
from reportgen.segments.conditions import Describer
from reportgen.segments.population import InMemory, Population

# An engine's threads add up in any order, which changes the last digits of a sum from run to run.
ENGINE_DIGITS = 10


class Outcome(NamedTuple):
    results: Results
    rows: Scored | None
    shap_values: ShapValues | None


def of_sample(sample: Sample, model: Model | None, training: Training | None, options: Options) -> Outcome:
    population = InMemory(sample, options.seed, options.costs, networks.thumbnails(model))
    outcome, rules = _evaluated(population, model, training, options)
    describer = _describer(sample, training, outcome.results.segment_search.left_out)
    return outcome._replace(rows=Scored(sample, describer, rules))


def of_population(
    population: Population, model: Model | None, training: Training | None, options: Options
) -> Outcome:
    return _evaluated(population, model, training, options)[0]


def _evaluated(
    population: Population, model: Model | None, training: Training | None, options: Options
) -> tuple[Outcome, list[list[Condition]]]:
    """With each segment's conditions as they were before the privacy gate, which rows can be tested
    against."""
    sample, sampled = population.even
    required = requirements.parse_all(options, sample.task, sample.labels)
    explainer.requested_rows(sample, options)

    announce("explaining")
    explained = explainer.explain(model, sample, options)
    important = [item.feature for item in explained.explanation.importance]

    announce("searching")
    restated = restating.restating_columns(sample, options.seed)
    describer = _describer(population.searched, training, [*restated, *population.unmeasurable])
    found, searched = search.find(population.searched, describer, list(restated), options.seed)
    rules = found.rules if found else []

    announce("measuring")
    counted = population.count(rules, describer)
    totals = counted.totals
    parts = _measured(sample.task, totals, sample.labels, required, options)
    study = threshold.study(*population.enriched, required)
    if counted.baseline is not None:
        parts |= {
            "baseline": fit.mean_baseline(tuple(parts["metrics"]), counted.baseline),
            "fit": fit.fit(sample, totals),
        }
    else:
        parts["curves"] = curves.curves(totals, *population.enriched, study)

    announce("diagnosing")
    decision = causes.diagnose(
        Evidence(sample, sampled, verdict.decide(required, totals), model, training, study, restated)
    )

    enriched = population.enriched.sample
    results = Results(
        **parts,
        input=sample.features.input,
        truncated_texts=networks.truncated_texts(model),
        threshold=sample.threshold,
        score_reading=sample.score_reading,
        stacked_by=None if model else stacking.stacked_by(population, totals.cells.rows),
        rows_without_truth=sample.without_truth,
        explanation=explained.explanation,
        segments=measuring.segments(rules, counted.inside, totals),
        segment_search=search.with_power(searched, found, totals) if found else searched,
        error_profiles=traits.profiles(enriched, _describer(enriched, training, list(restated)), totals),
        groups=[groups.breakdown(split, sample.task) for split in counted.splits],
        worst=population.worst(important) if options.shows_rows else [],
        decision=decision,
        provenance=provenance.of_sample(
            sample, model, training, options.seed, explained.explanation.method, counted.scale
        ),
    )
    if counted.scale:
        results = replace(codec.rounded(results, ENGINE_DIGITS), worst=results.worst)
    results = results if options.shows_rows else results.without_rows()
    gate = Gate(enriched, raw=bool(options.cases))
    rules = [segment.conditions for segment in results.segments]
    return Outcome(_as_stored(gate.results(results)), None, explained.values), rules


def _describer(sample: Sample, training: Training | None, without: list[str]) -> Describer:
    return Describer.of(sample, without, training.frame if training else None)


def of_counts(matrix: np.ndarray, classes: Classes, options: Options) -> Results:
    task: Task = "binary" if len(matrix) == 2 else "multiclass"
    required = requirements.parse_all(options, task, classes)
    totals = reduce.of_matrix(matrix, options.seed, options.costs)
    results = Results(
        **_measured(task, totals, classes, required, options),
        explanation=Explanation.missing("no_model"),
        segments=[],
        segment_search=SegmentSearch(reason="no_features"),
        decision=causes.without_rows(verdict.decide(required, totals)),
        provenance=provenance.of_counts(matrix, options.seed),
    )
    return _as_stored(results)


def _measured(
    task: Task, totals: Totals, classes: Classes | None, required: list[Requirement], options: Options
) -> dict[str, Any]:
    """The part of the results that totals alone settle."""
    metrics = metrics_of(task, costs=bool(options.costs))
    chosen = requirements.named_metric(options.headline, options, task, classes) if options.headline else None
    cells = totals.cells
    parts: dict[str, Any] = {
        "format": FORMAT,
        "task": task,
        "date": provenance.today(),
        "confidence": CONFIDENCE,
        "rows": cells.rows,
        "classes": classes.values if classes else None,
        "positive": classes.values[1] if classes and task == "binary" else None,
        "confusion": None
        if cells.predicted is None
        else cells.matrix(cells.entries.rows).astype(int).tolist(),
        "headline": summary.headline(task, totals, chosen, options.objective, required),
        "metrics": {metric: measure(metric, totals).estimate() for metric in metrics},
        "signoff": Signoff(**options.signoff) if options.signoff else None,
        **{name: getattr(options, name) for name in ("name", "version", "dataset", "unit", "notes", "costs")},
    }
    if classes:
        parts["class_names"] = labels.display_names(classes, options.class_names)
        parts["baseline"] = summary.majority_baseline(metrics, totals)
        parts["majority"] = int(summary.class_shares(totals).argmax())
        parts["per_class"] = summary.per_class(totals)
    return parts


def _as_stored(results: Results) -> Results:
    """Through JSON and back, so that a new report and a loaded one are rendered from the very same values."""
    return codec.decode(codec.encode(results))
