"""The rows, worst first."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.inputs.columns import Features
from reportgen.inputs.labels import plain
from reportgen.inputs.sample import Sample
from reportgen.results.performance import WorstCase
from reportgen.tasks.classification import Classification

# What fits on half a page.
CASES = 20
# As many as fit beside the truth and the prediction.
SHOWN_COLUMNS = 3


def severity(sample: Sample) -> np.ndarray:
    """Larger is worse: the absolute error, or a wrong class first and then the confidence against the
    truth."""
    loss = np.zeros(sample.rows) if sample.predicted is None else sample.loss()
    if sample.scores is None:
        return loss
    against = np.full(sample.rows, -np.inf)
    for k, score in enumerate(sample.scores.T):
        np.maximum(against, score, out=against, where=sample.truth != k)
    return 2 * loss + (against - against.min()) / (np.ptp(against) or 1)


def shown_columns(features: Features, important: Sequence[str]) -> list[str]:
    """The text, or else the columns that matter most."""
    showable = features.named("number", "category", "date")
    return (
        features.named("text")[:1]
        or [name for name in dict.fromkeys([*important, *showable]) if name in showable][:SHOWN_COLUMNS]
    )


def worst_cases(
    sample: Sample, important: Sequence[str], picture: Callable[[int], bytes] | None = None
) -> list[WorstCase]:
    if sample.predicted is None:
        return []
    harm = np.where(sample.loss() > 0, severity(sample), 0)
    floor = np.partition(harm, -CASES)[-CASES] if sample.rows > CASES else 0
    rows = np.flatnonzero((harm > 0) & (harm >= floor))
    listed = rows[np.argsort(-harm[rows], kind="stable")[:CASES]]
    cases = [case(sample, row, important, picture) for row in listed]
    return with_ties(cases, int(np.count_nonzero(harm == floor))) if len(rows) > CASES else cases


def with_ties(cases: list[WorstCase], tied: int) -> list[WorstCase]:
    return [*cases[:-1], replace(cases[-1], tied=tied)]


def case(
    sample: Sample, row: int, important: Sequence[str] = (), picture: Callable[[int], bytes] | None = None
) -> WorstCase:
    assert sample.predicted is not None
    features, answer = sample.features, sample.predicted[row]
    # Only Spark's rows have no position to be named by.
    named = sample.place(row) is None
    return WorstCase(
        sample.place(row),
        sample.label(sample.truth[row]),
        sample.label(answer),
        score=None if sample.scores is None else float(sample.scores[row, answer]),
        row_id=str(plain(sample.row_id.iloc[row])) if named and sample.row_id is not None else None,
        values={name: features.cell(name, row) for name in shown_columns(features, important)},
        picture=picture and picture(row),
    )


def ranked_rows(sample: Sample) -> pd.DataFrame:
    """Every row with the user's index. A feature that shares a name with a result keeps it, with a suffix."""
    labels = np.array(sample.classes, dtype=object)
    results = pd.DataFrame({"row": sample.position})
    for name, values in (("y_true", sample.truth), ("y_pred", sample.predicted)):
        if values is not None:
            results[name] = pd.Series(labels[values]).infer_objects() if sample.labels else values
    if sample.row_id is not None:
        results["row_id"] = sample.row_id
    if sample.scores is not None and isinstance(sample.task, Classification):
        results["y_score"] = sample.task.main_score(sample.scores)
    if sample.predicted is not None:
        results["error"] = sample.loss() > 0 if sample.labels else sample.predicted - sample.truth
    extra = sample.groups.drop(columns=sample.features.frame.columns, errors="ignore")
    features = pd.concat([sample.features.frame.drop(columns=sample.features.named("pixel")), extra], axis=1)
    table = results.join(features.rename(columns={name: f"{name}_feature" for name in results}))
    return table.set_axis(sample.index).iloc[np.argsort(-severity(sample), kind="stable")]
