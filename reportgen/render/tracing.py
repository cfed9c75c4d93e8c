"""Copies a figure that is already laid out into SVG, box by box. It knows nothing of what the figure
shows."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from reportgen.render import templating


def svg(frame: Any, source: str) -> bytes:
    """`frame` is WeasyPrint's box for the figure whose HTML is `source`."""
    plots = iter(re.findall(r"<svg\b(.*?</svg>)", source, re.DOTALL))
    shapes = [shape for box in frame.descendants(placeholders=True) for shape in _shapes(box, plots)]
    size = {"width": frame.margin_width(), "height": frame.margin_height(), "shapes": shapes}
    return templating.render("figure.svg", size).encode()


def _shapes(box: Any, plots: Iterator[str]) -> Iterator[str]:
    style = box.style
    if hasattr(box, "text"):
        if box.text.strip():
            # Its length is fixed, so that it keeps its place in a program that lacks the font.
            yield (
                f'<text x="{box.position_x:.2f}" y="{box.position_y + box.baseline:.2f}" '
                f'textLength="{box.width:.2f}" lengthAdjust="spacingAndGlyphs" '
                f'font-size="{style["font_size"]:.2f}" font-weight="{style["font_weight"]}" '
                f'fill="{_colour(style, "color")}">{escape(box.text)}</text>'
            )
        return
    if not hasattr(box, "border_top_width") or type(box).__name__ == "LineBox":
        return
    x, y, width, height = box.border_box_x(), box.border_box_y(), box.border_width(), box.border_height()
    place = f'x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}"'
    if fill := _colour(style, "background_color"):
        rounded = f' rx="{height / 2:.2f}"' if style["border_top_left_radius"][0].value else ""
        yield f'<rect {place}{rounded} fill="{fill}"/>'
    if box.border_bottom_width and (stroke := _colour(style, "border_bottom_color")):
        line = f"M{x:.2f} {y + height:.2f}h{width:.2f}"
        yield f'<path d="{line}" stroke="{stroke}" stroke-width="{box.border_bottom_width:.2f}"/>'
    if hasattr(box, "replacement"):
        if box.element_tag == "img":
            yield f'<image {place} xlink:href="{escape(box.element.get("src"))}"/>'
        else:
            yield f"<svg {place}{next(plots)}"


def _colour(style: Any, name: str) -> str:
    """Empty where it is transparent."""
    colour = style["color"] if style[name] == "currentcolor" else style[name]
    channels = (round(255 * channel) for channel in colour.to("srgb").coordinates)
    return "#" + "".join(f"{channel:02x}" for channel in channels) if colour.alpha else ""
