"""Runs a PyTorch module without changing it, or the caller's random state."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from reportgen.models.adapter import Adapter

T = TypeVar("T")
# Rows of a table are small, so a large batch costs little memory and saves many calls.
TABLE_BATCH = 8192


class Network(Adapter):
    classes_are_codes = True
    activation: Callable[[torch.Tensor], torch.Tensor] | None = None
    """What a pipeline applies to the module's output."""

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.score_kind = "logit"
        weight = next((each for each in module.parameters() if each.is_floating_point()), torch.zeros(0))
        self.device, self.dtype = weight.device, weight.dtype

    def fitted_state(self) -> list[np.ndarray]:
        tensors = (each.detach().cpu() for each in self.model.state_dict().values() if torch.is_tensor(each))
        return [(each.float() if each.is_floating_point() else each).numpy() for each in tensors]

    @contextmanager
    def evaluating(self, *, gradients: bool = False) -> Iterator[None]:
        """Each part's own mode is put back, since a frozen one may differ from the whole."""
        modes = [(part, part.training) for part in self.model.modules()]
        with suppress(NotImplementedError):  # An exported program has one mode only.
            self.model.eval()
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
        output = self.model(batch.to(self.device, self.dtype if batch.is_floating_point() else None))
        output = getattr(output, "logits", output)
        output = output[0] if isinstance(output, tuple | list) else output
        # A head that ends in squeeze() drops the axis of a batch of one.
        if len(batch) > 1 and output.shape[:1] != batch.shape[:1]:
            raise ValueError(f"it returned shape {tuple(output.shape)} for {len(batch)} rows")
        return output.reshape(len(batch), -1)

    def activated(self, outputs: list[torch.Tensor]) -> np.ndarray:
        output = torch.cat(outputs).double()
        return (self.activation(output) if self.activation else output).numpy()


class Module(Network):
    """Of a table, or of sequences of token numbers."""

    indices = False
    """Whether it takes whole numbers, as an embedding does."""

    def reads_images(self, X: Any) -> bool:
        listed = isinstance(X, list) and X and isinstance(X[0], list) and np.ndim(X[0]) == 1
        return len(getattr(X, "shape", ())) != 2 and not listed

    def output(self, rows: Any) -> np.ndarray:
        table = torch.tensor(np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype=float))
        with self.evaluating():
            batches = in_batches(range(len(table)), TABLE_BATCH)
            return self.activated([self._forward(table[part[0] : part[-1] + 1]).cpu() for part in batches])

    def _forward(self, batch: torch.Tensor) -> torch.Tensor:
        try:
            return self.forward(batch.long() if self.indices else batch)
        except RuntimeError as error:
            if self.indices or "indices" not in str(error) or batch.frac().any():
                raise
            self.indices = True
            return self._forward(batch)


def in_batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return with_progress([items[start : start + size] for start in range(0, len(items), size)])


def with_progress(batches: list[Sequence[T]]) -> Iterator[Sequence[T]]:
    """A bar, in a terminal, once the wait is long enough to want one."""
    with tqdm(total=sum(map(len, batches)), disable=None, leave=False, delay=1) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))
