"""Makes the truth, the predictions and the scores of a classification agree, or refuses them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from reportgen import limits
from reportgen.errors import InputError
from reportgen.inputs import label_sets, ordering, positive, score_columns, scores, task
from reportgen.inputs.arrays import as_finite, require_all
from reportgen.inputs.labels import Classes, Factorized, given_names, key
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.sample import Sample
from reportgen.options import Options
from reportgen.results.base import Label
from reportgen.results.report import ScoreReading


def classification(
    sample: Sample,
    y: pd.Series,
    predictions: Predictions,
    options: Options,
    one_hot: Sequence[Label] | None,
    counts: np.ndarray | None,
) -> Sample:
    """`one_hot` has the columns of a truth that came as such, and `counts` how many rows each stands for."""
    truth, metadata = Factorized.of("the truth", y), predictions.metadata
    predicted = (
        None if predictions.predicted is None else Factorized.of("the predictions", predictions.predicted)
    )
    if predicted is not None:
        require_all("The prediction", predicted.codes >= 0, sample.position)
    predicted_labels = [*(metadata.classes or []), *(predicted.values if predicted else [])]
    names = given_names(options.class_names) or dict(enumerate(one_hot or ()))
    synonyms, numbering = _join_codes_and_names(truth.values, predicted_labels, names)
    classes = label_sets.union(
        truth.values,
        predicted_labels,
        {**metadata.synonyms, **synonyms},
        declared=metadata.classes is not None,
    )
    if len(names) < len(classes.values) or one_hot or synonyms:
        label_sets.check(classes, truth, predicted, predicted_labels, counts)
    # A code's name also stands for it in the options, and in the names of columns.
    synonyms |= {name: code for code, name in names.items() if name not in synonyms and code not in synonyms}
    classes = label_sets.with_synonyms(classes, synonyms)
    if predictions.scores is not None and metadata.classes is None:
        limits.check("columns in y_score", predictions.scores.shape[1], limits.CLASSES)
        classes = score_columns.with_scored_classes(
            classes, predictions.scores, numbering, codes_are_known=predicted is not None or bool(names)
        )
        classes = label_sets.with_synonyms(classes, synonyms)
    if len(classes.values) == 1:
        classes = positive.with_second_class(classes, options.positive)
    classes = replace(classes, values=ordering.own_order(classes.values, y.dtype) or classes.values)

    posed = task.classification_of(classes, options)
    binary = posed.has_positive
    if binary:
        anomaly = positive.anomaly(classes) if metadata.score_kind == "anomaly" else None
        chosen = (
            options.positive if options.positive is not None or anomaly is None else classes.values[anomaly]
        )
        classes = positive.choose(classes, np.bincount(classes.encode(truth), counts, 2), chosen)
    sample = replace(
        sample,
        task=posed,
        labels=classes,
        truth=classes.encode(truth),
        predicted=None if predicted is None else classes.encode(predicted),
        score_reading=ScoreReading(metadata.unusable_scores, "model") if metadata.unusable_scores else None,
    )
    if predictions.scores is not None:
        sample = _with_scores(sample, classes, predictions, options, numbering, counts)
    if binary and sample.layout is not None:
        sample = _with_threshold(sample, sample.layout, predictions, options.threshold)
    elif sample.scores is not None and sample.predicted is None:
        sample = replace(sample, predicted=sample.scores.argmax(axis=1))
    if options.threshold is not None and sample.scores is None:
        raise InputError(
            "threshold needs scores to apply to. Pass y_score (--score), or a model that gives them."
        )
    return sample


def _join_codes_and_names(
    truth: Sequence[Label], predicted_labels: Sequence[Label], names: Mapping[Label, Label]
) -> tuple[dict[Label, Label], list[Label]]:
    """Where one side has codes and the other their `names`: the synonyms that join them, in the truth's
    terms. And for a truth of names, those names in the order of their codes."""
    named, coded = {key(name) for name in names.values()}, {key(code) for code in names}
    in_truth, in_predictions = ({key(label) for label in side} for side in (truth, predicted_labels))
    if in_truth <= named and (not in_truth <= coded or (named != coded and not in_predictions)):
        spelled = {key(label): label for label in truth}
        own = {code: spelled.get(key(name), name) for code, name in names.items()}
        numbered = coded == set(range(len(names)))
        numbering = [own[code] for code in sorted(own, key=lambda code: float(str(code)))] if numbered else []
        return own if in_predictions <= coded and not in_predictions <= named else {}, numbering
    if in_predictions and in_truth <= coded and in_predictions <= named and not in_predictions <= coded:
        return {name: code for code, name in names.items()}, []
    return {}, []


def _with_scores(
    sample: Sample,
    classes: Classes,
    predictions: Predictions,
    options: Options,
    numbering: list[Label],
    counts: np.ndarray | None,
) -> Sample:
    assert predictions.scores is not None
    if predictions.scores.shape[1] == 0:
        raise InputError("y_score has no columns.")
    raw = np.column_stack(
        [as_finite("The score", each, sample.position) for _, each in predictions.scores.items()]
    )
    predicted = sample.predicted
    evidence = raw, sample.truth, predicted
    if (examples := predictions.examples) is not None and examples.predicted is not None:
        truth, example_predictions = (
            classes.encode(Factorized.of("the labels", each)) for each in (examples.truth, examples.predicted)
        )
        evidence = examples.scores, truth, example_predictions
    found = score_columns.ColumnMatcher(
        classes,
        predictions,
        *evidence,
        [classes.code(name) for name in numbering if classes.find(name) is not None],
        positive_given=options.positive is not None,
        rows=np.bincount(sample.truth, counts, len(classes.values)),
    ).match()
    sample = replace(sample, labels=replace(classes, names=found.names), score_reading=found.reading)
    if not found.columns:
        return sample
    if found.reading.kind == "confidence":
        layout = scores.ScoreLayout([1], 2, True, "confidence", scores.confidence_top(raw))
    else:
        layout = scores.layout_of(raw, predictions, found.columns, len(classes.values))
    arranged = layout.arrange(raw, predicted)
    reading = structs.replace(found.reading, logits=layout.link == "softmax", negated=layout.is_negated)
    return replace(sample, scores=arranged, layout=layout, score_reading=reading)


def _with_threshold(
    sample: Sample, layout: scores.ScoreLayout, predictions: Predictions, threshold: float | None
) -> Sample:
    """A binary sample with its threshold, and the predictions that follow from it."""
    assert sample.scores is not None
    score = sample.scores[:, 1]
    if threshold is not None and layout.probabilities and not 0 <= threshold <= 1:
        raise InputError(f"threshold is {threshold:g}, and the scores are probabilities, from 0 to 1.")
    if threshold is not None and layout.is_negated:
        raise InputError(
            f"The score is higher for {sample.classes[0]!r}, and threshold is the score from which a row is "
            f"{sample.classes[1]!r}. Negate both the score and the threshold, or make {sample.classes[0]!r} "
            f"the positive class."
        )
    usual = 0.5 if layout.probabilities else 0.0
    if threshold is None and sample.predicted is not None:
        # The model's own threshold may be on the other class's score.
        mirrored = [round(layout.complement(value), 12) for value in predictions.metadata.thresholds]
        candidates = [*predictions.metadata.thresholds, *mirrored, usual]
        return replace(sample, threshold=scores.threshold_behind(score, sample.predicted, candidates))
    if threshold is None and (
        layout.probabilities or layout.link or predictions.metadata.score_kind in ("margin", "anomaly")
    ):
        threshold = usual
    if threshold is not None:
        return replace(sample, predicted=(score >= threshold).astype(int), threshold=threshold)
    return replace(sample, predicted=sample.scores.argmax(axis=1) if len(layout.columns) > 1 else None)
