"""Makes the truth, the predictions and the scores of a classification agree, or refuses them. Every route
comes through here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from reportgen import limits
from reportgen.errors import InputError, listed
from reportgen.inputs import label_sets, ordering, positive, score_columns, scores
from reportgen.inputs.answers import Answers
from reportgen.inputs.arrays import as_finite, require_all
from reportgen.inputs.labels import Classes, Coded, given_names, key
from reportgen.inputs.sample import Sample
from reportgen.options import Options
from reportgen.results.base import Label
from reportgen.results.report import ScoreReading


def classification(
    common: Sample,
    y: pd.Series,
    answers: Answers,
    options: Options,
    one_hot: Sequence[Label] | None,
    times: np.ndarray | None,
) -> Sample:
    """`one_hot` has the columns of a truth that came as such, and `times` how many rows each stands for."""
    truth = Coded.of("the truth", y)
    predicted = None if answers.predicted is None else Coded.of("the predictions", answers.predicted)
    if predicted is not None:
        require_all("The prediction", predicted.codes >= 0, common.position)
    answered = [*(answers.classes or []), *(predicted.values if predicted else [])]
    names = given_names(options.class_names) or dict(enumerate(one_hot or ()))
    synonyms, numbering = _bridge(truth.values, answered, names)
    classes = label_sets.unite(
        truth.values, answered, answers.synonyms | synonyms, declared=answers.classes is not None
    )
    if len(names) < len(classes.values) or one_hot or synonyms:
        label_sets.check(classes, truth, predicted, answered, times)
    # A code's name also stands for it in the options, and in the names of columns.
    synonyms |= {name: code for code, name in names.items() if name not in synonyms and code not in synonyms}
    classes = label_sets.with_synonyms(classes, synonyms)
    if answers.scores is not None and answers.classes is None:
        limits.check("columns in y_score", answers.scores.shape[1], limits.CLASSES)
        classes = score_columns.with_scored_classes(
            classes, answers.scores, numbering, settled=predicted is not None or bool(names)
        )
        classes = label_sets.with_synonyms(classes, synonyms)
    if len(classes.values) == 1:
        classes = positive.completed(classes, options.positive)
    classes = replace(classes, values=ordering.own_order(classes.values, y.dtype) or classes.values)

    binary = len(classes.values) == 2 and options.task != "multiclass"
    if not binary and (options.task == "binary" or options.positive is not None):
        raise InputError(
            f"A binary task, or a positive class, needs two classes, and there are {len(classes.values)}: "
            f"{listed(classes.values)}. Correct the labels, or require a metric of one class: "
            '"recall[CLASS]>=0.9".'
        )
    if binary:
        anomaly = positive.anomaly(classes) if answers.meaning == "anomaly" else None
        chosen = (
            options.positive if options.positive is not None or anomaly is None else classes.values[anomaly]
        )
        classes = positive.settle(classes, np.bincount(classes.encode(truth), times, 2), chosen)
    sample = replace(
        common,
        task="binary" if binary else "multiclass",
        labels=classes,
        truth=classes.encode(truth),
        predicted=None if predicted is None else classes.encode(predicted),
        score_reading=ScoreReading(answers.unusable_scores, "model") if answers.unusable_scores else None,
    )
    if answers.scores is not None:
        sample = _scored(sample, classes, answers, options, numbering, times)
    if options.threshold is not None and sample.scores is None:
        raise InputError(
            "threshold needs scores to apply to. Pass y_score (--score), or a model that gives them."
        )
    return sample


def _bridge(
    truth: Sequence[Label], answered: Sequence[Label], names: Mapping[Label, Label]
) -> tuple[dict[Label, Label], list[Label]]:
    """Where one side has codes and the other their `names`: the synonyms that join them, in the truth's
    terms. And for a truth of names, those names in the order of their codes."""
    named, coded = {key(name) for name in names.values()}, {key(code) for code in names}
    real, given = ({key(label) for label in side} for side in (truth, answered))
    if real <= named and (not real <= coded or (named != coded and not given)):
        spelled = {key(label): label for label in truth}
        own = {code: spelled.get(key(name), name) for code, name in names.items()}
        numbered = coded == set(range(len(names)))
        numbering = [own[code] for code in sorted(own, key=lambda code: float(str(code)))] if numbered else []
        return own if given <= coded and not given <= named else {}, numbering
    if given and real <= coded and given <= named and not given <= coded:
        return {name: code for code, name in names.items()}, []
    return {}, []


def _scored(
    sample: Sample,
    classes: Classes,
    answers: Answers,
    options: Options,
    numbering: list[Label],
    times: np.ndarray | None,
) -> Sample:
    assert answers.scores is not None
    if answers.scores.shape[1] == 0:
        raise InputError("y_score has no columns.")
    raw = np.column_stack(
        [as_finite("The score", each, sample.position) for _, each in answers.scores.items()]
    )
    predicted = sample.predicted
    evidence = raw, sample.truth, predicted
    if (examples := answers.examples) is not None and examples.predicted is not None:
        truth, said = (
            classes.encode(Coded.of("the labels", each)) for each in (examples.truth, examples.predicted)
        )
        evidence = examples.scores, truth, said
    found = score_columns.Question(
        classes,
        answers,
        *evidence,
        [classes.code(name) for name in numbering if classes.find(name) is not None],
        positive_given=options.positive is not None,
        rows=np.bincount(sample.truth, times, len(classes.values)),
    ).answer()
    sample = replace(sample, labels=replace(classes, names=found.names), score_reading=found.reading)
    if not found.columns:
        return sample
    if found.reading.kind == "confidence":
        layout = scores.ScoreLayout([1], 2, True, "confidence", scores.confidence_top(raw))
    else:
        layout = scores.layout_of(raw, answers, found.columns, len(classes.values))
    arranged = layout.arrange(raw, predicted)
    reading = structs.replace(found.reading, logits=layout.link == "softmax", negated=layout.is_negated)
    sample = replace(sample, scores=arranged, layout=layout, score_reading=reading)
    if sample.task == "multiclass":
        return replace(sample, predicted=arranged.argmax(axis=1) if predicted is None else predicted)
    return _decided(sample, layout, answers, options.threshold)


def _decided(sample: Sample, layout: scores.ScoreLayout, answers: Answers, threshold: float | None) -> Sample:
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
        mirrored = [round(layout.probabilities - value, 12) for value in answers.thresholds]
        candidates = [*answers.thresholds, *mirrored, usual]
        return replace(sample, threshold=scores.threshold_behind(score, sample.predicted, candidates))
    if threshold is None and (
        layout.probabilities or layout.link or answers.meaning in ("margin", "anomaly")
    ):
        threshold = usual
    if threshold is not None:
        return replace(sample, predicted=(score >= threshold).astype(int), threshold=threshold)
    return replace(sample, predicted=sample.scores.argmax(axis=1) if len(layout.columns) > 1 else None)
