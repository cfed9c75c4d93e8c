"""The model route: asks the model, and from there on is the predictions route."""

from typing import Any

from reportgen.errors import InputError
from reportgen.inputs import model as models
from reportgen.inputs import predictions, training
from reportgen.inputs.model import Model
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training
from reportgen.options import Options

Prepared = tuple[Sample, Model, Training | None]


def from_model(model: Any, X: Any, y: Any, train: Any, options: Options) -> Prepared:
    if options.layer is not None:
        raise InputError("layer is for Grad-CAM, which needs a network that classifies images.")
    rows = predictions.gather(("y", y), ("X", X), options)
    connected, answers = models.ask(models.connect(model, X, rows), rows, options)
    sample = predictions.build(rows, answers, options, connected.columns)
    return sample, connected, training.read(train, sample, connected)
