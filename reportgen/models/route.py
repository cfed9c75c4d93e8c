"""The model route: asks the model, and from there on is the predictions route."""

from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs import predictions, training
from reportgen.inputs.arrays import off_device
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.models import connected, feeding, registry
from reportgen.models.adapter import Adapter
from reportgen.models.connected import Model
from reportgen.options import Options

Prepared = tuple[Sample, Model, Training | None]


def from_model(adapter: Adapter, X: Any, y: Any, train: Any, options: Options) -> Prepared:
    # A network that predicts a quantity from sequences or pictures gets each cell as a column.
    if adapter.reads_images(X) and not (hasattr(X, "ndim") and _is_quantity(y, options)):
        return registry.module("deep.route").from_images(adapter, X, y, train, options)
    if options.layer is not None:
        raise InputError("layer is for Grad-CAM, which needs a PyTorch network that classifies images.")
    X = off_device(X)
    rows = predictions.gather(("y", y), ("X", _flat(X)), options)
    model, answers = connected.ask(feeding.connect(adapter, X, rows), rows.truth.iloc[rows.kept], options)
    sample = predictions.build(rows, answers, options, model.columns)
    pair = training.as_pair(train)
    return (
        sample,
        model,
        training.read(pair and (_flat(off_device(pair[0])), pair[1]), sample, model.data, model.columns),
    )


def _is_quantity(y: Any, options: Options) -> bool:
    values = np.asarray(off_device(y))
    return options.task == "regression" or bool(values.dtype.kind == "f" and (values % 1 > 0).any())


def _flat(X: Any) -> Any:
    """Each cell of a sequence or a picture is a column of its own."""
    return X.reshape(len(X), -1) if getattr(X, "ndim", 0) > 2 else X
