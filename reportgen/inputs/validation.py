"""Checks aligned rows and their predictions into a `Sample`. Every kind of test set ends here."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.inputs import reconcile, task
from reportgen.inputs.arrays import as_finite, require_all
from reportgen.inputs.columns import Features
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.rows import Rows
from reportgen.inputs.sample import Sample
from reportgen.options import Options
from reportgen.tasks import REGRESSION


def check(
    rows: Rows,
    predictions: Predictions,
    options: Options,
    model_columns: tuple[str, ...] = (),
    *,
    regression: bool | None = None,
) -> Sample:
    """`regression` is given where the task was inferred from more than these rows."""
    kept, truth = rows.kept, rows.with_truth(rows.truth)
    unread = [name for name in rows.role_columns if name not in model_columns and name not in rows.kinds]
    # All but the target, which each task fills in below.
    sample = Sample(
        REGRESSION,
        np.empty(0),
        None,
        position=kept,
        index=rows.aligner.index[kept],
        features=Features.of(rows.with_truth(rows.table.drop(columns=unread)), model_columns, rows.kinds),
        groups=rows.with_truth(rows.groups),
        without_truth=len(rows.truth) - len(kept),
        **_roles({role: rows.with_truth(column) for role, column in rows.roles.items()}, kept),
    )
    if regression is None:
        regression = task.is_regression(truth, predictions, options, one_hot=rows.one_hot is not None)
    if not regression:
        return reconcile.classification(sample, truth, predictions, options, rows.one_hot, rows.counts)
    return replace(
        sample,
        truth=as_finite(rows.aligner.name, truth, kept),
        predicted=as_finite("The prediction", predictions.predicted, kept),
    )


def _roles(columns: dict[str, pd.Series], position: np.ndarray) -> dict[str, Any]:
    roles: dict[str, Any] = {"row_id": columns.get("row_id")}
    if "sample_weight" in columns:
        weight = as_finite("sample_weight", columns["sample_weight"], position)
        require_all("sample_weight", weight >= 0, position, "negative")
        if not weight.any():
            raise InputError("sample_weight is 0 in every row.")
        roles["weight"] = weight / weight.mean() if np.ptp(weight) else None
    if "cluster" in columns:
        roles["cluster"] = pd.factorize(columns["cluster"])[0]
        require_all("cluster", roles["cluster"] >= 0, position)
        if not roles["cluster"].any():
            raise InputError("cluster has the same value in every row, which leaves nothing to resample.")
    if (row_id := roles["row_id"]) is not None:
        check_row_id(row_id)
    return roles


def check_row_id(row_id: pd.Series) -> None:
    if row_id.isna().any():
        raise InputError("row_id is missing in some rows. Fill it in, or leave the option out.")
    if not row_id.is_unique:
        repeated = listed(row_id[row_id.duplicated()].head(3).tolist())
        raise InputError(
            f"row_id must name one row, and repeats {repeated}. For a unit that repeats, use cluster."
        )
