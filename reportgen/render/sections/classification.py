"""The confusion matrix, the classes, and the curves."""

from typing import Any

import numpy as np

from reportgen.render.figures import curves as draw
from reportgen.render.sections import highlights
from reportgen.render.voice import Voice
from reportgen.results.performance import Calibration, Curves, ThresholdStudy

MATRIX_CLASSES = 14
LISTED_CLASSES = 30
HEADER_CHARACTERS = 84
_CELLS = (("tn", "fp"), ("fn", "tp"))


def section(voice: Voice) -> dict[str, Any] | None:
    results, t = voice.results, voice.t
    if results.task == "regression":
        return None
    curves = results.curves or Curves(reason="no_scores", calibration_reason="no_scores")
    figures, notes = [], []
    if curves.roc:
        figures += [_roc(voice, curves), _precision_recall(voice, curves)]
    if curves.calibration:
        figures.append(_calibration(voice, curves.calibration))
    if curves.threshold:
        figures.append(_threshold(voice, curves.threshold))
    if curves.reason:
        notes.append(t("classification.no_curves", reason=t(f"reason.{curves.reason}")))
    if curves.calibration_reason not in (None, curves.reason):
        notes.append(t("classification.no_calibration", reason=t(f"reason.{curves.calibration_reason}")))
    if results.confusion is None:
        notes.append(t("classification.no_matrix", reason=t("reason.no_threshold")))
    return {
        "matrix": _matrix(voice),
        "cells": _cells(voice),
        "classes": _classes(voice),
        "figures": figures,
        "notes": notes,
        "threshold": curves.threshold and _choice(voice, curves.threshold),
    }


def most_wrong(voice: Voice, most: int) -> list[int]:
    """The classes with most errors, in report order."""
    confusion = voice.results.confusion or []
    if len(confusion) <= most:
        return list(range(len(confusion)))
    matrix = np.array(confusion)
    actual, predicted, hits = matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()
    ranked = np.lexsort((-actual, hits - predicted, hits - actual))
    return sorted(ranked[(actual + predicted)[ranked] > 0][:most].tolist())


def _matrix(voice: Voice) -> dict[str, Any] | None:
    results, t = voice.results, voice.t
    if (confusion := results.confusion) is None:
        return None
    binary, shown = results.task == "binary", most_wrong(voice, MATRIX_CLASSES)
    names = [voice.class_name(k) for k in shown]
    numbered = not binary and max(map(len, names)) * len(shown) > HEADER_CHARACTERS

    def cell(i: int, j: int) -> dict[str, Any]:
        share = confusion[i][j] / (sum(confusion[i]) or 1)
        return {
            "count": t.number(confusion[i][j]) if binary or confusion[i][j] else "·",
            "tag": f"{t(f'cell.{_CELLS[i][j]}.short')} · {t.percent(share)}" if binary else "",
            "shade": ("right" if i == j else "wrong")
            + str(sum(share > step for step in (0, 0.05, 0.25, 0.6))),
        }

    errors = results.rows - sum(confusion[k][k] for k in range(len(confusion)))
    caption = [t("classification.matrix_caption", right=results.rows - errors, rows=results.rows)]
    if not binary:
        caption.append(highlights.main_error(voice) or "")
    if len(shown) < len(confusion):
        caption.append(t("classification.shown_classes", shown=len(shown), more=len(confusion) - len(shown)))
    return {
        "columns": [str(place + 1) for place in range(len(shown))] if numbered else names,
        "rows": [
            {"name": f"{place + 1} · {name}" if numbered else name, "cells": [cell(i, j) for j in shown]}
            for place, (i, name) in enumerate(zip(shown, names, strict=True))
        ],
        "caption": " ".join(caption),
    }


def _cells(voice: Voice) -> list[dict[str, str]]:
    confusion, t = voice.results.confusion, voice.t
    if voice.results.task != "binary" or confusion is None:
        return []
    names = {"positive": voice.quoted_class(1), "negative": voice.quoted_class(0)}
    return [
        {
            "short": t(f"cell.{_CELLS[i][j]}.short"),
            "name": t(f"cell.{_CELLS[i][j]}.name"),
            "text": t(f"cell.{_CELLS[i][j]}.text", rows=confusion[i][j], **names),
        }
        for i, j in ((1, 1), (0, 1), (1, 0), (0, 0))
    ]


def _classes(voice: Voice) -> dict[str, Any]:
    results, shown = voice.results, most_wrong(voice, LISTED_CLASSES)

    def row(k: int) -> dict[str, Any]:
        each = results.per_class[k]
        metrics = [voice.estimate(name, getattr(each, name)) for name in ("precision", "recall", "f1")]
        return {"name": voice.class_name(k), "rows": voice.t.number(each.rows), "metrics": metrics}

    more = len(results.per_class) - len(shown)
    note = voice.t("classification.shown_classes", shown=len(shown), more=more) if more and shown else ""
    return {"rows": [row(k) for k in shown], "note": note}


def _figure(voice: Voice, name: str, svg: str, caption: str) -> dict[str, Any]:
    return {"title": voice.t(f"figure.{name}.title"), "svg": svg, "caption": caption}


def _roc(voice: Voice, curves: Curves) -> dict[str, Any]:
    results, t = voice.results, voice.t
    auc, weakest = results.metrics["roc_auc"].value, curves.roc[0].of_class or 0
    if results.task == "binary":
        caption = t(
            "figure.roc.binary", auc=auc, positive=voice.quoted_class(1), negative=voice.quoted_class(0)
        )
    else:
        key = "figure.roc.multiclass" + "_some" * (len(curves.roc) < len(results.per_class))
        caption = t(
            key,
            auc=auc,
            name=voice.quoted_class(weakest),
            least=results.per_class[weakest].roc_auc,
            shown=len(curves.roc),
        )
    return _figure(voice, "roc", draw.roc(voice, curves.roc), caption)


def _precision_recall(voice: Voice, curves: Curves) -> dict[str, Any]:
    results, t = voice.results, voice.t
    if results.task == "binary":
        values = {
            "value": results.metrics["average_precision"].value,
            "baseline": results.baseline["average_precision"].value,
        }
        caption = t("figure.precision_recall.binary", **values)
    else:
        reached = {
            c.of_class or 0: max(y for x, y in zip(c.x, c.y, strict=True) if x >= 0.8)
            for c in curves.precision_recall
        }
        weakest = min(reached, key=lambda k: reached[k])
        caption = t(
            "figure.precision_recall.multiclass", name=voice.quoted_class(weakest), precision=reached[weakest]
        )
    return _figure(voice, "precision_recall", draw.precision_recall(voice, curves.precision_recall), caption)


def _calibration(voice: Voice, calibration: Calibration) -> dict[str, Any]:
    t = voice.t
    caption = t("figure.calibration.fits", gap=calibration.gap)
    if calibration.beyond_chance:
        worst = max(
            calibration.bins,
            key=lambda b: max(b.observed.bounds[0] - b.predicted, b.predicted - b.observed.bounds[1]),
        )
        caption = t(
            "figure.calibration.off",
            gap=calibration.gap,
            predicted=worst.predicted,
            observed=worst.observed.value,
        )
    return _figure(voice, "calibration", draw.calibration(voice, calibration), caption)


def _threshold(voice: Voice, study: ThresholdStudy) -> dict[str, Any]:
    results, t = voice.results, voice.t
    precision, recall = (results.metrics[name].value for name in ("precision", "recall"))
    if results.threshold is not None and precision is not None:
        caption = t("figure.threshold.now", threshold=results.threshold, precision=precision, recall=recall)
    else:
        f1 = [value or 0 for value in study.metrics["f1"]]
        caption = t("figure.threshold.peak", f1=max(f1), threshold=study.thresholds[f1.index(max(f1))])
    return _figure(voice, "threshold", draw.against_threshold(voice, study), caption)


def _choice(voice: Voice, study: ThresholdStudy) -> dict[str, Any]:
    results, t, choice = voice.results, voice.t, study.choice
    if choice is None:
        return {"text": t(f"threshold.{study.reason}"), "rows": []}
    if choice.goal == "cost":
        key = "cheapest"
    elif not choice.meets_requirements:
        key = "nearest"
    else:
        key = "meets_cheapest" if results.costs else "meets"
    return {
        "text": f"{t(f'threshold.{key}', threshold=choice.threshold)} {t('threshold.validated')}",
        "now": t("threshold.now")
        if results.threshold is None
        else t("threshold.now_at", threshold=results.threshold),
        "then": t("threshold.then", threshold=choice.threshold),
        "rows": [
            {
                "name": voice.metric(name),
                "metrics": [voice.estimate(name, results.metrics[name]), voice.estimate(name, then)],
            }
            for name, then in choice.metrics.items()
        ],
    }
