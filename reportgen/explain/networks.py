"""What only networks can show: Grad-CAM for images, and attention for texts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.explain.masked_model import output_classes
from reportgen.inputs.sample import Sample
from reportgen.models.model import ImageNetwork, Model, TextNetwork
from reportgen.results.explanation import Case, Explanation, Weight

# The side that most image networks take, and half of it for the many pictures of worst cases.
CASE_PIXELS, THUMBNAIL_PIXELS = 224, 112


def grad_cam(network: ImageNetwork, images: Any, sample: Sample, cases: dict[int, str]) -> Explanation:
    assert sample.predicted is not None and sample.scores is not None and sample.layout is not None
    explained, layer, classes = [], None, output_classes(sample.layout)
    for row, kind in cases.items():
        predicted, truth = int(sample.predicted[row]), int(sample.truth[row])
        outputs = [classes.index(k) for k in dict.fromkeys((predicted, truth)) if k in classes]
        if (found := network.grad_cam(images, row, outputs)) is None:
            return Explanation.missing("no_convolution")
        layer, grids = found[0], [grid.round(6).tolist() for grid in found[1]]
        explained.append(
            Case(
                row=int(sample.position[row]),
                kind=kind,
                label=sample.classes[predicted],
                truth=sample.classes[truth],
                predicted=sample.classes[predicted],
                base=None,
                output=float(sample.scores[row, predicted]),
                contributions=[],
                lime=[],
                picture=network.picture(images, row, CASE_PIXELS),
                grad_cam=grids[0],
                grad_cam_truth=grids[1] if len(grids) > 1 else [],
            )
        )
    if not explained:
        return Explanation.missing("only_cases")
    return Explanation("grad_cam", "probability", [], explained, layer=layer)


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
    if model is None or model.text_network is None:
        return 0
    return model.text_network.truncated(model.data.iloc[:, 0].fillna("").tolist())
