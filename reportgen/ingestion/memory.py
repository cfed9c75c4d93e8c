"""A test set in memory: arrays, frames, lists, tensors and sparse matrices."""

from typing import Any, NamedTuple

from reportgen.inputs import training, validation
from reportgen.inputs.arrays import flattened, off_device
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.rows import align, saved_predictions
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Pair, Training
from reportgen.models import model_input
from reportgen.models.adapter import Adapter
from reportgen.models.model import Model, predict
from reportgen.options import Options


class Arrays(NamedTuple):
    """Each in the container that the user passed."""

    truth: Any
    features: Any
    predicted: Any = None
    scores: Any = None


class MemoryTestSet:
    def __init__(self, given: Arrays, adapter: Adapter | None, train: Pair | None, options: Options) -> None:
        if adapter is None:
            self.rows = align(("y_true", given.truth), ("features", given.features), options)
        else:
            given = given._replace(features=off_device(given.features))
            self.rows = align(("y", given.truth), ("X", flattened(given.features)), options)
            train = train and (flattened(train[0]), train[1])
        self.given, self.adapter, self.train, self.options = given, adapter, train, options

    def predict(self) -> tuple[Model | None, Predictions]:
        given, rows = self.given, self.rows
        if self.adapter is None:
            return None, saved_predictions(rows, given.predicted, given.scores)
        model = model_input.bind(self.adapter, given.features, rows)
        return predict(model, rows.with_truth(rows.truth), self.options)

    def check(
        self, model: Model | None, predictions: Predictions
    ) -> tuple[Sample, Model | None, Training | None]:
        sample = validation.check(self.rows, predictions, self.options, model.columns if model else ())
        return sample, model, training.check(self.train, sample, model and model.data)
