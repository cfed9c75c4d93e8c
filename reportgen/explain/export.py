"""Shapley values in the form that the shap library plots."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.explain.explained import Explained
from reportgen.explain.maskers import TableMasker
from reportgen.inputs.sample import Sample


@dataclass(frozen=True)
class ShapValues:
    """The fields of a `shap.Explanation`, and the rows' positions in the user's data."""

    fields: dict[str, object]
    rows: np.ndarray


def shap_values(explained: Explained, sample: Sample) -> ShapValues:
    even = explained.even
    explained = replace(
        explained, rows=explained.rows[even], overall=[explained.overall[place] for place in even]
    )
    masker = explained.masker
    outputs = slice(None) if sample.task.averages_classes else -1
    fields: dict[str, object] = {"base_values": np.array([each.base[outputs] for each in explained.overall])}
    if sample.task.averages_classes:
        fields["output_names"] = [str(label) for label in sample.classes]
    if explained.words_only:
        words = [[f"{player.word} " for player in masker.players(row)] for row in explained.rows.tolist()]
        fields["values"] = _ragged([each.values[:, outputs] for each in explained.overall])
        fields |= {"data": tuple(np.array(row) for row in words), "feature_names": words}
    else:
        data = (
            masker.data.iloc[explained.rows].to_numpy()
            if isinstance(masker, TableMasker)
            else masker.data[explained.rows].toarray()
        )
        fields |= {"values": explained.table()[:, :, outputs], "data": data, "feature_names": masker.columns}
    return ShapValues(fields, sample.position[explained.rows])


def _ragged(rows: list[np.ndarray]) -> np.ndarray:
    array = np.empty(len(rows), dtype=object)
    for place, row in enumerate(rows):
        array[place] = row
    return array
