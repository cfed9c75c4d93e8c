"""A network that classifies images: its probabilities, what the images are like, and Grad-CAM."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch.nn import functional

from reportgen.errors import InputError, describe, unknown
from reportgen.models.deep import pipelines
from reportgen.models.deep.images import Images
from reportgen.models.deep.network import Network, in_batches
from reportgen.models.model import ModelError

# A batch is about eight colour images of 224 by 224 pixels, or more of smaller ones, which bounds the memory
# that the activations take.
BATCH_VALUES = 1_300_000
LARGEST_BATCH = 256
PROPERTIES = ("brightness", "contrast", "sharpness")
# Enough pixels to recognise a training image among the test ones, and few enough to keep for every image.
THUMBNAIL_SIDE = 12
# A Grad-CAM map is stored in the JSON, and a finer one would not show on the page.
LARGEST_GRID = 64


@dataclass(frozen=True)
class ImageSummary:
    """All that is kept from one pass over the images."""

    features: pd.DataFrame
    """Their properties, and a tiny grey thumbnail of each."""
    labels: list[Any]
    outputs: np.ndarray | None


class ImageClassifier(Network):
    def __init__(self, module: Any, pipeline: Any = None) -> None:
        super().__init__(module)
        if getattr(getattr(module, "config", None), "id2label", None):
            pipelines.configure(self, pipeline)
        self.regression, self.processor, self.layer = False, pipeline and pipeline.image_processor, None
        self.names = {part: name for name, part in module.named_modules()}
        self.arrange: Callable[[torch.Tensor], torch.Tensor] | None = None
        self.span: tuple[float, float] | None = None
        """The input values that stand for black and white."""

    def reads_images(self, X: Any) -> bool:
        return True

    def select_layer(self, layer: Any) -> None:
        self.layer = dict(self.model.named_modules()).get(layer) if isinstance(layer, str) else layer
        if layer is not None and self.layer not in self.names:
            raise unknown(
                "layer",
                layer if isinstance(layer, str) else type(layer).__name__,
                filter(None, self.names.values()),
            )

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        """The first call finds whether the model takes the images as they are, or with their channels
        first."""
        failures = []
        ways: list[Callable[[torch.Tensor], torch.Tensor]] = [torch.clone, _channels_first]
        for arrange in [self.arrange] if self.arrange else ways:
            try:
                output = super().forward(arrange(batch))
            except Exception as error:  # noqa: BLE001  The user's own code may raise anything.
                failures.append(error)
            else:
                self.arrange = arrange
                return output
        advice = "" if batch.is_floating_point() else " Pass them as floats, scaled as in training."
        raise ModelError(
            f"The model failed on images of shape {tuple(batch.shape[1:])}. {describe(failures[0])}.{advice}"
        ) from failures[0]

    def summarise(self, images: Images, *, predict: bool, thumbnails: bool) -> ImageSummary:
        size = int(np.clip(BATCH_VALUES // images.batch([0])[0].numel(), 1, LARGEST_BATCH))
        outputs, described, labels, extremes = [], [], [], []
        with self.evaluating():
            for rows in in_batches(range(len(images.rows)), size):
                batch, batch_labels = images.batch(rows)
                pixels = self._pixels(batch)
                described.append(_describe(pixels.mean(1, keepdim=True), THUMBNAIL_SIDE if thumbnails else 1))
                extremes += [float(pixels.min()), float(pixels.max())]
                labels += batch_labels
                if predict:
                    outputs.append(self.forward(batch).cpu())
        if self.span is None:
            self.span = (
                (0.0, 1.0)
                if min(extremes) >= -0.01 and max(extremes) <= 1.01
                else (min(extremes), max(extremes))
            )
        table = torch.cat(described).double().numpy()
        table[:, 0] -= self.span[0]
        names = [*PROPERTIES, *(f"pixel_{place}" for place in range(table.shape[1] - len(PROPERTIES)))]
        features = pd.DataFrame((table / (self.span[1] - self.span[0] or 1)).round(5), columns=names)
        return ImageSummary(features, labels, self.activated(outputs) if predict else None)

    def output(self, rows: Images) -> np.ndarray | None:
        return self.summarise(rows, predict=True, thumbnails=False).outputs

    def _pixels(self, batch: torch.Tensor) -> torch.Tensor:
        """Channels first, and without the processor's normalisation."""
        pixels = _channels_first(batch).detach().cpu().float()
        if getattr(self.processor, "do_normalize", False):
            spread, centre = (
                torch.tensor(each).view(1, -1, 1, 1)
                for each in (self.processor.image_std, self.processor.image_mean)
            )
            return pixels * spread + centre
        return pixels

    def picture(self, images: Images, row: int, side: int) -> bytes:
        assert self.span is not None
        pixels = (self._pixels(images.batch([row])[0])[0] - self.span[0]) / (self.span[1] - self.span[0] or 1)
        pixels = pixels[:3] if len(pixels) in (3, 4) else pixels.mean(0).expand(3, -1, -1)
        image = Image.fromarray((255 * pixels.clamp(0, 1)).round().byte().permute(1, 2, 0).numpy())
        image.thumbnail((side, side))
        written = io.BytesIO()
        image.save(written, "PNG" if max(image.size) <= 64 else "JPEG", quality=85)
        return written.getvalue()

    def grad_cam(self, images: Images, row: int, outputs: list[int]) -> tuple[str, list[np.ndarray]] | None:
        """Selvaraju and others' map for each output, from 0 to 1. None where no convolution leads to the
        output."""
        seen: list[tuple[Any, torch.Tensor]] = []

        def keep(layer: Any, _: Any, output: Any) -> torch.Tensor | None:
            # Gates such as squeeze-and-excitation convolve a single pixel, which maps nothing.
            if (
                not torch.is_tensor(output)
                or output.ndim != 4
                or (self.layer is None and output.shape[2:].numel() == 1)
            ):
                return None
            # Cut loose, so that frozen weights do not matter; copied, so that a ReLU in place does not
            # either.
            seen.append((layer, output.detach().requires_grad_()))
            return seen[-1][1].clone()

        layers = (
            [self.layer]
            if self.layer is not None
            else [part for part in self.names if isinstance(part, torch.nn.Conv2d)]
        )
        hooks = (
            []
            if isinstance(self.model, torch.jit.ScriptModule)
            else [layer.register_forward_hook(keep) for layer in layers]
        )
        try:
            with self.evaluating(gradients=True):
                scores = self.forward(images.batch([row])[0])[0]
                scores = torch.cat([-scores, scores]) if len(scores) == 1 else scores
                if not seen and self.layer is not None:
                    raise InputError(
                        f"The layer {self.names[self.layer]!r} gives no map of channels, height and width."
                    )
                if not seen or not scores.requires_grad:
                    return None
                layer, activation = seen[-1]
                gradients = [
                    torch.autograd.grad(scores[k], activation, retain_graph=True, materialize_grads=True)[0]
                    for k in outputs
                ]
        finally:
            for hook in hooks:
                hook.remove()
        maps = [
            (gradient.mean((2, 3), keepdim=True) * activation.detach()).sum(1).relu().cpu().double()
            for gradient in gradients
        ]
        maps = [
            functional.adaptive_avg_pool2d(
                each, (min(each.shape[1], LARGEST_GRID), min(each.shape[2], LARGEST_GRID))
            )[0]
            for each in maps
        ]
        return self.names[layer], [(each / (each.max() or 1)).nan_to_num().numpy() for each in maps]


def _channels_first(batch: torch.Tensor) -> torch.Tensor:
    if batch.ndim == 3:
        return batch[:, None].clone()
    if batch.ndim != 4:
        raise InputError(
            "An image has a height, a width and perhaps channels, and these have the shape "
            f"{tuple(batch.shape[1:])}."
        )
    return batch.permute(0, 3, 1, 2).contiguous() if batch.shape[3] <= 4 < batch.shape[1] else batch


def _describe(grey: torch.Tensor, thumbnail_side: int) -> torch.Tensor:
    """Mean, spread, mean step between neighbouring pixels, and the thumbnail."""
    flat = grey.flatten(1)
    steps = sum(grey.diff(dim=axis).abs().flatten(1).mean(1).nan_to_num() for axis in (2, 3)) / 2
    thumbnails = functional.adaptive_avg_pool2d(grey, thumbnail_side).flatten(1)
    return torch.cat([torch.stack([flat.mean(1), flat.std(1), torch.as_tensor(steps)], 1), thumbnails], 1)
