"""The adapters of PyTorch and transformers, and the way in for images, which are read a batch at a time."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from reportgen.errors import InputError
from reportgen.inputs import predictions, training
from reportgen.inputs.arrays import off_device
from reportgen.models import connected
from reportgen.models.connected import Model
from reportgen.models.deep.images import open_images, processed_by, stacked
from reportgen.models.deep.network import Module, Network
from reportgen.models.deep.text import TextClassifier
from reportgen.models.deep.vision import PROPERTIES, ImageClassifier, Survey
from reportgen.models.route import Prepared
from reportgen.options import Options


def load(path: Path) -> Any:
    if path.suffix.lower() == ".pt2":
        return torch.export.load(path).module()
    scripted = zipfile.is_zipfile(path) and any(
        name.endswith("/constants.pkl") for name in zipfile.ZipFile(path).namelist()
    )
    model = torch.jit.load(path, "cpu") if scripted else torch.load(path, "cpu", weights_only=False)
    if not isinstance(model, torch.nn.Module):
        raise InputError(
            f"{path} holds weights and no network. Save the whole model, as TorchScript or ONNX, or load it "
            f"in Python and pass it to reportgen.evaluate."
        )
    return model


def adapt(model: Any) -> Network:
    if isinstance(model, torch.nn.Module):
        if getattr(model, "main_input_name", None) == "input_ids":
            raise InputError(
                'Pass a transformer with its tokenizer: transformers.pipeline("text-classification", ...).'
            )
        return Module(model)
    if type(model).__name__ == "ImageClassificationPipeline":
        return ImageClassifier(model.model, model)
    if type(model).__name__ != "TextClassificationPipeline":
        kind = getattr(model, "task", type(model).__name__)
        raise InputError(f"The pipeline must be for text-classification or image-classification, not {kind}.")
    return TextClassifier(model)


def from_images(adapter: Network, X: Any, y: Any, train: Any, options: Options) -> Prepared:
    if options.task == "regression":
        raise InputError(
            "A network of images must be a classifier. For a regression, pass its outputs to "
            "evaluate_predictions."
        )
    network = adapter if isinstance(adapter, ImageClassifier) else ImageClassifier(adapter.model)
    network.read_layer(options.layer)
    prepare = processed_by(network.processor) if network.processor else stacked

    def truth_of(survey: Survey, given: Any) -> Any:
        if given is None and all(label is None for label in survey.labels):
            raise InputError("The images carry no labels, so pass y.")
        return survey.labels if given is None else off_device(given)

    images, train = open_images(X, prepare), training.as_pair(train)
    survey = network.survey(images, predict=True, sketch=train is not None)
    assert survey.outputs is not None
    rows = predictions.gather(("y", truth_of(survey, y)), ("X", survey.features.to_dict("list")), options)
    rows.kinds.update({name: "number" if name in PROPERTIES else "pixel" for name in survey.features})
    model = Model(network, images[rows.kept], tuple(survey.features), lambda same: same)
    model, answers = connected.ask(
        model, rows.truth.iloc[rows.kept], options, (survey.outputs[rows.kept], None)
    )
    sample = predictions.build(rows, answers, options, model.columns)
    if train is None:
        return sample, model, None
    seen = open_images(train[0], prepare)
    survey = network.survey(seen, predict=False, sketch=True)
    described = survey.features.to_dict("list"), truth_of(survey, train[1])
    return sample, model, training.read(described, sample, model.data, model.columns, seen)
