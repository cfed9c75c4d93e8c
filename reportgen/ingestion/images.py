"""A test set of images, which are decoded a batch at a time.

Decoding is slow, so the one pass that predicts also collects the images' labels and features.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.errors import InputError
from reportgen.ingestion.memory import Arrays
from reportgen.inputs import training, validation
from reportgen.inputs.arrays import off_device
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.rows import align
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Pair, Training
from reportgen.models.adapter import Adapter
from reportgen.models.deep.images import open_images, processed_by, stacked
from reportgen.models.deep.vision import PROPERTIES, ImageClassifier, ImageSummary
from reportgen.models.model import Model
from reportgen.options import Options


class ImageTestSet:
    def __init__(self, given: Arrays, adapter: Adapter, train: Pair | None, options: Options) -> None:
        self.network = adapter if isinstance(adapter, ImageClassifier) else ImageClassifier(adapter.model)
        self.network.select_layer(options.layer)
        prepare = processed_by(self.network.processor) if self.network.processor else stacked
        self.images, self.y = open_images(given.features, prepare), given.truth
        self.train = train and (open_images(train[0], prepare), train[1])
        self.options = options

    def predict(self) -> tuple[Model, Predictions]:
        # Thumbnails serve only to compare the test images with the training ones.
        self.summary = self.network.summarise(self.images, predict=True, thumbnails=self.train is not None)
        if self.train is not None:
            self.train_summary = self.network.summarise(self.train[0], predict=False, thumbnails=True)
        columns = tuple(self.summary.features)
        model = Model(self.network, self.images, columns, lambda images: images, gives_scores=True)
        return model, Predictions(scores=pd.DataFrame(self.summary.outputs), metadata=self.network)

    def check(self, model: Model | None, predictions: Predictions) -> tuple[Sample, Model, Training | None]:
        assert model is not None
        X, y = _features_and_truth(self.summary, self.y)
        rows = align(("y", y), ("X", X), self.options)
        rows.kinds.update({name: "number" if name in PROPERTIES else "pixel" for name in model.columns})
        model = replace(model, data=self.images[rows.kept])
        predictions = replace(predictions, scores=rows.with_truth(predictions.scores))
        sample = validation.check(rows, predictions, self.options, model.columns)
        if self.train is None:
            return sample, model, None
        images, y_train = self.train
        pair = _features_and_truth(self.train_summary, y_train)
        return sample, model, training.check(pair, sample, model.data, images)


def _features_and_truth(summary: ImageSummary, y: Any) -> Pair:
    """The features come as lists, which have no index to contradict that of `y`."""
    if y is None and all(label is None for label in summary.labels):
        raise InputError("The images carry no labels, so pass y.")
    return summary.features.to_dict("list"), summary.labels if y is None else off_device(y)
