"""What every PyTorch model needs: to be run without a trace, and its outputs read as probabilities."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from reportgen.inputs.labels import key, plain
from reportgen.inputs.scores import SUM_TOLERANCE
from reportgen.results.base import Label

T = TypeVar("T")


class Network:
    def __init__(self, module: Any) -> None:
        self.estimator_ = module
        weight = next((each for each in module.parameters() if each.is_floating_point()), torch.zeros(0))
        self.device, self.dtype = weight.device, weight.dtype
        self.gives_logits: bool | None = None

    def fitted_state(self) -> list[np.ndarray]:
        tensors = (
            each.detach().cpu() for each in self.estimator_.state_dict().values() if torch.is_tensor(each)
        )
        return [(each.float() if each.is_floating_point() else each).numpy() for each in tensors]

    @contextmanager
    def evaluating(self, *, gradients: bool = False) -> Iterator[None]:
        """Each part's own mode is put back, since a frozen one may differ from the whole."""
        modes = [(part, part.training) for part in self.estimator_.modules()]
        self.estimator_.eval()
        try:
            with (
                torch.inference_mode(False),
                torch.set_grad_enabled(gradients),
                torch.random.fork_rng(devices=[]),
            ):
                yield
        finally:
            for part, training in modes:
                part.training = training

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        output = self.estimator_(batch.to(self.device, self.dtype if batch.is_floating_point() else None))
        output = getattr(output, "logits", output)
        output = output[0] if isinstance(output, tuple | list) else output
        if len(output) != len(batch):
            raise ValueError(f"it returned {len(output)} rows for {len(batch)}")
        return output.reshape(len(batch), -1)

    def probabilities(self, output: torch.Tensor) -> np.ndarray:
        """One column per class. Whether the model gives logits is settled once, on the whole test set."""
        output = output.double()
        lone = output.shape[1] == 1
        if self.gives_logits is None:
            in_range = bool(((output >= 0) & (output <= 1.001)).all())
            self.gives_logits = not (in_range and (lone or (output.sum(1) - 1).abs().max() <= SUM_TOLERANCE))
        if self.gives_logits:
            output = output.sigmoid() if lone else output.softmax(1)
        return (torch.cat([1 - output, output], 1) if lone else output).numpy()


def in_batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """With a progress bar, in a terminal, once the wait is long enough to want one."""
    with tqdm(total=len(items), disable=None, leave=False, delay=1) as bar:
        for start in range(0, len(items), size):
            yield items[start : start + size]
            bar.update(len(items[start : start + size]))


def class_labels(config: Any) -> list[Label]:
    """`id2label`, in order. ImageNet has two classes named "crane", so a repeat gets its number."""
    names = [str(config.id2label[number]) for number in sorted(config.id2label)]
    times = Counter(names)
    return [name if times[name] == 1 else f"{name} ({number})" for number, name in enumerate(names)]


def as_model_labels(y: Any, labels: list[Label]) -> Any:
    """A truth given as class numbers, or as one of a label's synonyms ("tabby, tabby cat"), in the model's
    words."""
    known: dict[Any, Label] = dict(enumerate(labels))
    for label in labels:
        known |= {key(synonym): label for synonym in str(label).split(",")}
    known |= {key(label): label for label in labels}

    def named(value: Any) -> Any:
        label = plain(value)
        return known.get(key(label), known.get(key(str(label).replace("_", " ")), value))

    return (
        y.map(named)
        if hasattr(y, "map")
        else [named(value) for value in (y.tolist() if hasattr(y, "tolist") else y)]
    )
