"""Test images as the page shows them, with or without a Grad-CAM map over them."""

import base64
import io

import numpy as np
from PIL import Image

from reportgen.errors import InputError

# In pixels. A viewer would blur a smaller picture when it enlarges it.
SMALLEST_SIDE = 140
OPACITY = 0.6
# From deep blue to yellow: it rises in lightness, so it reads without colour vision too.
_RAMP = np.array([(20, 24, 82), (140, 60, 120), (232, 110, 40), (255, 236, 80)])


def source(picture: bytes, grid: list[list[float]] | None = None) -> str:
    """A data URI. The picture is always decoded and written anew, since a loaded JSON could hold anything."""
    try:
        image = Image.open(io.BytesIO(picture), formats=("JPEG", "PNG")).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"The report holds a picture that cannot be read: {error}.") from error
    if (times := -(-SMALLEST_SIDE // max(image.size))) > 2:
        image = image.resize((image.width * times, image.height * times), Image.Resampling.NEAREST)
    if grid:
        heat = np.asarray(
            Image.fromarray(np.array(grid, dtype=np.float32)).resize(image.size, Image.Resampling.BILINEAR)
        )
        colours = np.stack(
            [np.interp(heat, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T], axis=-1
        )
        image = Image.blend(
            image.convert("L").convert("RGB"), Image.fromarray(colours.astype(np.uint8)), OPACITY
        )
    written = io.BytesIO()
    image.save(written, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(written.getvalue()).decode()


def peak(grid: list[list[float]]) -> int | None:
    """Which ninth of the image holds the map's maximum, in reading order; None for an empty map."""
    heat = np.array(grid)
    row, column = ((np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) * 3 // heat.shape).astype(
        int
    )
    return int(3 * row + column) if heat.any() else None
