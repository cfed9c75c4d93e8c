"""What only networks can show: Grad-CAM for images, and attention for texts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.evaluation.worst import severity
from reportgen.inputs.sample import Sample
from reportgen.models.model import ImageNetwork, Model, TextNetwork
from reportgen.results.explanation import Case, Explanation, Weight

ERRORS = HITS = 4
CASE_PIXELS, THUMBNAIL_PIXELS = 224, 112


def telling_images(sample: Sample) -> dict[int, str]:
    """The worst errors and the surest hits, each from another class where there are enough."""
    worst_first = np.argsort(-severity(sample), kind="stable")
    wrong = sample.loss()[worst_first] > 0

    def varied(rows: np.ndarray, count: int) -> list[int]:
        turn = pd.Series(sample.truth[rows]).groupby(sample.truth[rows]).cumcount().to_numpy()
        return rows[np.argsort(turn, kind="stable")[:count]].tolist()

    errors, hits = varied(worst_first[wrong], ERRORS), varied(worst_first[~wrong][::-1], HITS)
    return dict.fromkeys(errors, "worst_error") | dict.fromkeys(hits, "confident_hit")


def of_images(network: ImageNetwork, images: Any, sample: Sample, cases: dict[int, str]) -> Explanation:
    assert sample.predicted is not None and sample.scores is not None and sample.layout is not None
    explained, layer, columns = [], None, sample.layout.columns
    columns = columns if len(columns) > 1 else [1 - columns[0], columns[0]]
    for row, kind in cases.items():
        predicted, truth = int(sample.predicted[row]), int(sample.truth[row])
        known = [k for k in dict.fromkeys((predicted, truth)) if k in columns]
        if (found := network.grad_cam(images, row, [columns.index(k) for k in known])) is None:
            return Explanation.missing("no_convolution")
        layer, grids = found[0], [grid.round(6).tolist() for grid in found[1]]
        answer = sample.classes[predicted]
        case = Case(
            int(sample.position[row]),
            kind,
            answer,
            sample.classes[truth],
            answer,
            None,
            float(sample.scores[row, predicted]),
            [],
            [],
        )
        picture = network.picture(images, row, CASE_PIXELS)
        explained.append(
            replace(
                case, picture=picture, grad_cam=grids[0], grad_cam_truth=grids[1] if len(grids) > 1 else []
            )
        )
    return (
        Explanation("grad_cam", "probability", [], explained, layer=layer)
        if explained
        else Explanation.missing("only_cases")
    )


def thumbnails(model: Model | None) -> Callable[[int], bytes] | None:
    if model is None or (network := model.image_network) is None:
        return None
    return lambda row: network.picture(model.data, row, THUMBNAIL_PIXELS)


def with_attention(
    explanation: Explanation, network: TextNetwork, texts: pd.Series, sample: Sample
) -> Explanation:
    def attended(case: Case) -> Case:
        row = int(np.searchsorted(sample.position, case.row or 0))
        words = network.attention(texts.fillna("").iloc[row])
        return replace(case, attention=[Weight(*word) for word in words])

    return replace(explanation, cases=[attended(case) for case in explanation.cases])


def truncated_texts(model: Model | None) -> int:
    return (
        model.text_network.truncated(model.data.iloc[:, 0].fillna("").tolist())
        if model and model.text_network
        else 0
    )
