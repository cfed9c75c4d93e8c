"""Brings a network, of tables, texts or images, onto the model route."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from reportgen.deep.images import open_images, processed_by, stacked
from reportgen.deep.network import Network, as_model_labels, class_labels, in_batches
from reportgen.deep.text import TextClassifier
from reportgen.deep.vision import PROPERTIES, ImageClassifier, Survey
from reportgen.errors import InputError
from reportgen.inputs import predictions, training
from reportgen.inputs.arrays import as_column
from reportgen.inputs.model import Model
from reportgen.inputs.predictions import Answers
from reportgen.inputs.route import Prepared, from_model
from reportgen.inputs.task import holds_numbers
from reportgen.options import Options

TABLE_BATCH = 8192


def from_network(model: Any, X: Any, y: Any, train: Any, options: Options) -> Prepared:
    y, train = _on_cpu(y), training.as_pair(train)
    if isinstance(model, torch.nn.Module):
        if getattr(model, "main_input_name", None) == "input_ids":
            raise InputError(
                'Pass a transformer with its tokenizer: transformers.pipeline("text-classification", ...).'
            )
        if len(getattr(X, "shape", ())) == 2:
            return _of_table(model, _on_cpu(X), y, train and tuple(map(_on_cpu, train)), options)
        return _of_images(ImageClassifier(model, options.layer), X, y, train, options)
    if type(model).__name__ == "ImageClassificationPipeline":
        return _of_images(
            ImageClassifier(model.model, options.layer, model.image_processor), X, y, train, options
        )
    if type(model).__name__ != "TextClassificationPipeline":
        raise InputError(
            f"The pipeline must be for text-classification or image-classification, not {model.task}."
        )
    network = TextClassifier(model)
    train = train and (train[0], as_model_labels(train[1], network.classes_))
    sample, connected, trained = from_model(
        network, X, None if y is None else as_model_labels(y, network.classes_), train, options
    )
    return sample, replace(connected, text_network=network), trained


def _on_cpu(value: Any) -> Any:
    return value.detach().cpu().numpy() if torch.is_tensor(value) else value


class _Table(Network):
    regression = False

    def predict(self, rows: Any) -> np.ndarray:
        table = torch.tensor(np.asarray(rows, dtype=float))
        with self.evaluating():
            output = torch.cat(
                [
                    self.forward(table[part[0] : part[-1] + 1]).cpu()
                    for part in in_batches(range(len(table)), TABLE_BATCH)
                ]
            )
        return (
            output.double().numpy()
            if self.regression and output.shape[1] == 1
            else self.probabilities(output)
        )


def _of_table(module: Any, X: Any, y: Any, train: Any, options: Options) -> Prepared:
    network, truth = _Table(module), as_column("y", y)
    network.regression = options.task == "regression" or (holds_numbers(truth) and truth.nunique() > 2)
    return from_model(network, X, y, train, options)


def _of_images(network: ImageClassifier, X: Any, y: Any, train: Any, options: Options) -> Prepared:
    if options.task == "regression":
        raise InputError(
            "A network of images must be a classifier. For a regression, pass its outputs to "
            "evaluate_predictions."
        )
    prepare = processed_by(network.processor) if network.processor else stacked
    config = getattr(network.estimator_, "config", None)
    classes = class_labels(config) if getattr(config, "id2label", None) else None

    def truth_of(survey: Survey, given: Any) -> Any:
        if given is None and all(label is None for label in survey.labels):
            raise InputError("The images carry no labels, so pass y.")
        truth = survey.labels if given is None else _on_cpu(given)
        return as_model_labels(truth, classes) if classes else truth

    images = open_images(X, prepare)
    survey = network.survey(images, predict=True, sketch=train is not None)
    assert survey.probabilities is not None
    rows = predictions.gather(("y", truth_of(survey, y)), ("X", survey.features.to_dict("list")), options)
    rows.kinds.update({name: "number" if name in PROPERTIES else "pixel" for name in survey.features})
    answers = Answers(scores=pd.DataFrame(survey.probabilities[rows.kept]), regression=False, classes=classes)
    model = Model(
        network,
        images[rows.kept],
        tuple(survey.features),
        lambda same: same,
        "predict_proba",
        image_network=network,
    )
    sample = predictions.build(rows, answers, options, model.columns)
    if train is None:
        return sample, model, None
    seen = open_images(train[0], prepare)
    survey = network.survey(seen, predict=False, sketch=True)
    return (
        sample,
        model,
        training.read((survey.features.to_dict("list"), truth_of(survey, train[1])), sample, model, seen),
    )
