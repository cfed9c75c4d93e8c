"""Shapley values in the form that the shap library plots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.explain.attributions import Estimate
from reportgen.explain.maskers import TableMasker
from reportgen.inputs.sample import Sample


@dataclass(frozen=True)
class ShapValues:
    """Each explained row is held once, and repeated by its weight only when the values are asked for."""

    by_row: dict[str, Any]
    shared: dict[str, list[str]]
    resampled: np.ndarray
    rows: np.ndarray
    """The position in the user's data of each row of `fields`."""

    @property
    def fields(self) -> dict[str, Any]:
        """Those of a `shap.Explanation`."""
        return self.shared | {name: _take(each, self.resampled) for name, each in self.by_row.items()}

    @classmethod
    def of(cls, estimate: Estimate, sample: Sample) -> "ShapValues":
        masker, rows, attributions = estimate.model.masker, estimate.explained.rows, estimate.attributions
        outputs: slice | int = -1
        shared = {}
        if sample.task.averages_classes:
            outputs, shared["output_names"] = slice(None), [str(label) for label in sample.classes]
        by_row: dict[str, Any] = {"base_values": np.array([each.base[outputs] for each in attributions])}
        if masker.words_only:
            words = [[f"{feature.word} " for feature in features] for features in estimate.features]
            by_row["values"] = np.fromiter((each.values[:, outputs] for each in attributions), dtype=object)
            by_row |= {"data": tuple(np.array(row) for row in words), "feature_names": words}
        else:
            dense = isinstance(masker, TableMasker)
            by_row["data"] = masker.data.iloc[rows].to_numpy() if dense else masker.data[rows].toarray()
            by_row["values"], shared["feature_names"] = estimate.table[:, :, outputs], masker.columns
        resampled = estimate.resampled[np.argsort(rows[estimate.resampled], kind="stable")]
        return cls(by_row, shared, resampled, sample.position[rows[resampled]])


def _take(rows: Any, positions: np.ndarray) -> Any:
    return rows[positions] if isinstance(rows, np.ndarray) else type(rows)(rows[i] for i in positions)
