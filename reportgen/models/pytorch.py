"""PyTorch and transformers: loads a saved network, and picks its adapter from `deep/`."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from reportgen.errors import InputError
from reportgen.models.deep.network import Module, Network
from reportgen.models.deep.text import TextClassifier
from reportgen.models.deep.vision import ImageClassifier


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
