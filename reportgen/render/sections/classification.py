"""The confusion matrix, the classes, and the curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.render.figures import curves as draw
from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import failures, marks, thresholds
from reportgen.results.performance import Calibration, Curves, ThresholdStudy

# What fits across a page, and down one.
MATRIX_CLASSES, HEADER_CHARACTERS, LISTED_CLASSES = 14, 84, 30
# The shares of a class's rows above which a cell takes each darker shade.
SHADES = (0, 0.05, 0.25, 0.6)
_CELLS = (("tn", "fp"), ("fn", "tp"))


def section(fmt: ReportFormatter) -> dict[str, Any] | None:
    results, t = fmt.results, fmt.t
    if not fmt.task.has_classes:
        return None
    curves = results.curves or Curves(reason="no_scores", calibration_reason="no_scores")
    figures, notes = [], []
    if curves.roc:
        figures += [_roc(fmt, curves), _precision_recall(fmt, curves)]
    if curves.calibration:
        figures.append(_calibration(fmt, curves.calibration))
    if curves.threshold:
        figures.append(_threshold(fmt, curves.threshold))
    if curves.reason:
        notes.append(t("classification.no_curves", reason=t(f"reason.{curves.reason}")))
    if curves.calibration_reason not in (None, curves.reason):
        notes.append(t("classification.no_calibration", reason=t(f"reason.{curves.calibration_reason}")))
    if results.confusion is None:
        notes.append(t("classification.no_matrix", reason=t("reason.no_threshold")))
    return {
        "matrix": _matrix(fmt),
        "cells": _cells(fmt),
        "classes": _classes(fmt),
        "figures": figures,
        "notes": notes,
        "threshold": curves.threshold and thresholds.section(fmt, curves.threshold),
    }


def most_wrong(fmt: ReportFormatter, most: int, also: Sequence[int] = ()) -> list[int]:
    """In report order: those that are named in words, the worst by rate, and then those with most errors."""
    confusion = fmt.results.confusion or []
    if len(confusion) <= most:
        return list(range(len(confusion)))
    matrix = np.array(confusion)
    actual, predicted, hits = matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()
    ranked = np.lexsort((-actual, hits - predicted, hits - actual))
    named = filter(None, [failures.main_class_error(fmt.results), failures.weakest(fmt.results)])
    first = [each.of_class for each in (*named, *failures.by_rate(fmt.results)[: most * 2 // 3])]
    return sorted(
        list(dict.fromkeys([*also, *first, *ranked[(actual + predicted)[ranked] > 0].tolist()]))[:most]
    )


def _matrix(fmt: ReportFormatter) -> dict[str, Any] | None:
    results, t = fmt.results, fmt.t
    if (confusion := results.confusion) is None:
        return None
    binary = fmt.task.has_positive
    commonest = [] if binary else failures.confused_pairs(results)[:1]
    shown = most_wrong(fmt, MATRIX_CLASSES, [k for _, *pair in commonest for k in pair])
    names = [fmt.class_name(k) for k in shown]
    numbered = not binary and max(map(len, names)) * len(shown) > HEADER_CHARACTERS

    # None stands for all the classes that are not shown, so that each row still adds up.
    columns = [*shown, *([None] if len(shown) < len(confusion) else [])]

    def cell(i: int, j: int | None) -> dict[str, Any]:
        count = sum(confusion[i]) - sum(confusion[i][k] for k in shown) if j is None else confusion[i][j]
        share = count / (sum(confusion[i]) or 1)
        return {
            "count": t.number(count) if binary or count else "·",
            "tag": f"{t(f'cell.{_CELLS[i][j or 0]}.short')} · {t.percent(share)}" if binary else "",
            "shade": ("right" if i == j else "wrong") + str(marks.shade(share, 1, SHADES)),
        }

    caption = [
        t(
            "classification.matrix_caption",
            right=results.rows - failures.error_count(results),
            rows=results.rows,
        )
    ]
    for rows, i, j in commonest:
        caption.append(
            t("classification.confusion", rows=rows, truth=fmt.quoted_class(i), predicted=fmt.quoted_class(j))
        )
    if len(shown) < len(confusion):
        caption.append(t("classification.shown_classes", shown=len(shown), more=len(confusion) - len(shown)))
    return {
        "columns": ([str(place + 1) for place in range(len(shown))] if numbered else names)
        + [t("classification.others")] * (len(columns) - len(shown)),
        "rows": [
            {"name": f"{place + 1} · {name}" if numbered else name, "cells": [cell(i, j) for j in columns]}
            for place, (i, name) in enumerate(zip(shown, names, strict=True))
        ],
        "caption": " ".join(caption),
    }


def _cells(fmt: ReportFormatter) -> list[dict[str, str]]:
    confusion, t = fmt.results.confusion, fmt.t
    if not fmt.task.has_positive or confusion is None:
        return []
    names = {"positive": fmt.quoted_class(1), "negative": fmt.quoted_class(0)}
    return [
        {
            "short": t(f"cell.{_CELLS[i][j]}.short"),
            "name": t(f"cell.{_CELLS[i][j]}.name"),
            "text": t(f"cell.{_CELLS[i][j]}.text", rows=confusion[i][j], **names),
        }
        for i, j in ((1, 1), (0, 1), (1, 0), (0, 0))
    ]


def _classes(fmt: ReportFormatter) -> dict[str, Any]:
    results, shown = fmt.results, most_wrong(fmt, LISTED_CLASSES)

    def row(k: int) -> dict[str, Any]:
        each = results.per_class[k]
        metrics = [fmt.estimate(name, getattr(each, name)) for name in ("precision", "recall", "f1")]
        return {"name": fmt.class_name(k), "rows": fmt.t.number(each.rows), "metrics": metrics}

    more = len(results.per_class) - len(shown)
    note = fmt.t("classification.shown_classes", shown=len(shown), more=more) if more and shown else ""
    return {"rows": [row(k) for k in shown], "note": note}


def _figure(fmt: ReportFormatter, name: str, svg: str, caption: str) -> dict[str, Any]:
    return {"title": fmt.t(f"figure.{name}.title"), "svg": svg, "caption": caption}


def _roc(fmt: ReportFormatter, curves: Curves) -> dict[str, Any]:
    results, t = fmt.results, fmt.t
    auc, weakest = results.metrics["roc_auc"].value, curves.roc[0].of_class or 0
    if fmt.task.has_positive:
        caption = t("figure.roc.binary", auc=auc, positive=fmt.quoted_class(1), negative=fmt.quoted_class(0))
    else:
        key = "figure.roc.multiclass" + ("_some" if len(curves.roc) < len(results.per_class) else "")
        caption = t(
            key,
            auc=auc,
            name=fmt.quoted_class(weakest),
            least=results.per_class[weakest].roc_auc,
            shown=len(curves.roc),
        )
    return _figure(fmt, "roc", draw.roc(fmt, curves.roc), caption)


def _precision_recall(fmt: ReportFormatter, curves: Curves) -> dict[str, Any]:
    results, t = fmt.results, fmt.t
    if fmt.task.has_positive:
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
            "figure.precision_recall.multiclass", name=fmt.quoted_class(weakest), precision=reached[weakest]
        )
    return _figure(fmt, "precision_recall", draw.precision_recall(fmt, curves.precision_recall), caption)


def _calibration(fmt: ReportFormatter, calibration: Calibration) -> dict[str, Any]:
    t = fmt.t
    caption = t("figure.calibration.fits", gap=calibration.gap)
    if calibration.beyond_chance:
        worst = calibration.worst_bin
        caption = t(
            "figure.calibration.off",
            gap=calibration.gap,
            predicted=worst.predicted,
            observed=worst.observed.value,
        )
    return _figure(fmt, "calibration", draw.calibration(fmt, calibration), caption)


def _threshold(fmt: ReportFormatter, study: ThresholdStudy) -> dict[str, Any]:
    results, t = fmt.results, fmt.t
    precision, recall = (results.metrics[name].value for name in ("precision", "recall"))
    if results.threshold is not None and precision is not None:
        caption = t("figure.threshold.now", threshold=results.threshold, precision=precision, recall=recall)
    else:
        f1 = [value or 0 for value in study.metrics["f1"]]
        caption = t("figure.threshold.peak", f1=max(f1), threshold=study.thresholds[f1.index(max(f1))])
    return _figure(fmt, "threshold", draw.against_threshold(fmt, study), caption)
