"""A set of images that is read a batch at a time, wherever it lies."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from reportgen.errors import InputError, describe

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class Images:
    source: Any
    rows: np.ndarray
    prepare: Callable[[list[Any]], torch.Tensor]
    """From some of the source's images to the model's input."""

    @property
    def shape(self) -> tuple[int]:
        return (len(self.rows),)

    def __getitem__(self, rows: np.ndarray) -> "Images":
        return replace(self, rows=self.rows[rows])

    def batch(self, rows: Sequence[int]) -> tuple[torch.Tensor, list[Any]]:
        """The model's input, and the labels that came with the images."""
        items = [_split(self.source[int(self.rows[row])]) for row in rows]
        return self.prepare([image for image, _ in items]), [label for _, label in items]


def _split(item: Any) -> tuple[Any, Any]:
    if isinstance(item, dict):
        image = next((item[name] for name in ("pixel_values", "image", "img") if name in item), None)
        item = image, item.get("label", item.get("labels"))
    image, label = item[:2] if isinstance(item, tuple) else (item, None)
    return image, label.item() if hasattr(label, "item") else label


def open_images(given: Any, prepare: Callable[[list[Any]], torch.Tensor]) -> Images:
    if isinstance(given, str | os.PathLike):
        given = _class_folders(Path(given))
    elif hasattr(given, "iloc"):
        given = np.asarray(given).ravel().tolist()
    if not hasattr(given, "__getitem__") or not hasattr(given, "__len__") or not len(given):
        raise InputError(
            "The images must be a tensor, an array, a list or a Dataset that can be indexed, and not empty. "
            "For a DataLoader, pass its .dataset."
        )
    return Images(given, np.arange(len(given)), prepare)


def _class_folders(root: Path) -> list[tuple[Path, str]]:
    files = sorted(file for file in root.glob("[!.]*/**/[!.]*") if file.suffix.lower() in SUFFIXES)
    if not files:
        raise InputError(
            f"{root} must hold one folder per class, with images in each ({', '.join(SUFFIXES)})."
        )
    return [(file, file.relative_to(root).parts[0]) for file in files]


def stacked(images: list[Any]) -> torch.Tensor:
    """For a bare module, which comes with no word on how to scale a picture."""
    try:
        return torch.stack([image if torch.is_tensor(image) else torch.tensor(image) for image in images])
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            "A PyTorch module takes tensors or arrays of one size, prepared as in training. "
            f"{describe(error)}"
        ) from error


def processed_by(processor: Any) -> Callable[[list[Any]], torch.Tensor]:
    return lambda images: processor([_as_picture(image) for image in images], return_tensors="pt")[
        "pixel_values"
    ]


def _as_picture(image: Any) -> Image.Image:
    """Files are opened here, never by the pipeline, which would also fetch a URL."""
    try:
        if isinstance(image, str | os.PathLike):
            with Image.open(image) as file:
                return ImageOps.exif_transpose(file).convert("RGB")
        return (image if isinstance(image, Image.Image) else Image.fromarray(np.asarray(image))).convert(
            "RGB"
        )
    except (OSError, TypeError, Image.DecompressionBombError) as error:
        raise InputError(
            f"An image is not a readable file, a PIL image or an array of bytes. {describe(error)}"
        ) from error
