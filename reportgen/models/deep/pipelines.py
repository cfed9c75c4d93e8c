"""What transformers' pipelines share: their classes, the function that they apply, and how they are
loaded."""

import re
from collections import Counter
from typing import Any

import torch

from reportgen.errors import InputError, describe
from reportgen.models.deep.network import Network
from reportgen.results.base import Label

_TASKS: dict[str, Any] = {
    "ForSequenceClassification": "text-classification",
    "ForImageClassification": "image-classification",
}


def load(name: str) -> Any:
    import transformers

    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        head = next(iter(config.architectures or []), "")
        task = next((task for ending, task in _TASKS.items() if ending in head), None)
        if task is not None:
            return transformers.pipeline(task, name, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"Cannot load the Hugging Face model {name}. {describe(error)}") from error
    raise InputError(
        f"The Hugging Face model {name} is a {head or 'bare model'}, not a classifier of texts or images."
    )


def configure(network: Network, pipeline: Any = None) -> None:
    """From the config of a transformers model, and the settings of the pipeline around it."""
    config = network.model.config
    asked = getattr(pipeline, "_postprocess_params", {}).get("function_to_apply")
    independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
    usual = "none" if config.problem_type == "regression" else "sigmoid" if independent else "softmax"
    function = str(getattr(asked, "value", asked or usual)).lower()
    if function != "none":
        network.score_kind, network.activation = (
            "probability",
            torch.sigmoid if function == "sigmoid" else _softmax,
        )
    if config.problem_type == "regression" and config.num_labels == 1:
        network.regression = True
    names = [str(config.id2label[number]) for number in sorted(config.id2label)]
    if len(names) > 1 and names != [f"LABEL_{number}" for number in range(len(names))]:
        # ImageNet has two classes named "crane", so a repeat gets its number.
        counts = Counter(names)
        classes: list[Label] = [
            name if counts[name] == 1 else f"{name} ({k})" for k, name in enumerate(names)
        ]
        network.classes, network.regression, network.synonyms = classes, False, _synonyms(classes)


def _softmax(logits: torch.Tensor) -> torch.Tensor:
    return logits.softmax(1)


def _synonyms(classes: list[Label]) -> dict[Label, Label]:
    """A truth may give a class's number, or one of its names ("tabby, tabby cat"), also as a folder's."""
    # The labels "1 star" to "5 stars" have numbers of their own.
    own = [int(found[0]) for label in classes if (found := re.match(r"\d+\b", str(label)))]
    known: dict[Label, Label] = dict(
        zip(own if len(set(own)) == len(classes) else range(len(classes)), classes, strict=True)
    )
    for label in classes:
        names = [name.strip() for name in str(label).split(",")]
        known |= dict.fromkeys([*names, *(name.replace(" ", "_") for name in names)], label)
    return known | {label: label for label in classes}
