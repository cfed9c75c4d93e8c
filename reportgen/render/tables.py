"""Prepares a table's HTML for a phone and for print, so that each template can write a plain one."""

import math
import re
from itertools import pairwise

from markupsafe import Markup

# The lines of a table that stays whole, and of each part of a longer one: about a third of a page, with the
# heading.
WHOLE_LINES, PART_LINES = 12, 15
LINE_CHARACTERS = 110
FEWEST_ROWS = 3
_CELL = re.compile(r"<(t[hd])\b([^>]*)>(.*?)</\1>", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")


def arranged(table: Markup) -> Markup:
    """Each cell gets its column's name, which a phone shows above it. The rows go in a few even groups, which
    no page break splits. Users' text is already escaped, so every tag here is the template's."""
    head, end, body = str(table).rpartition("</thead>")
    labels = [_TAG.sub("", cell[3]).strip().replace('"', "&quot;") for cell in _CELL.finditer(head)]
    rows = [_labelled(row, labels) for row in re.findall(r"<tr\b.*?</tr>", body, re.DOTALL)]
    lines = sum(map(_lines, rows))
    groups = 1 if lines <= WHOLE_LINES else max(2, math.ceil(lines / PART_LINES))
    groups = max(1, min(groups, len(rows) // FEWEST_ROWS))
    cuts = [round(len(rows) * place / groups) for place in range(groups + 1)]
    bodies = ("<tbody>\n" + "\n".join(rows[start:stop]) + "\n</tbody>" for start, stop in pairwise(cuts))
    return Markup(head + end + "".join(bodies))


def _labelled(row: str, labels: list[str]) -> str:
    column = 0

    def label(cell: re.Match[str]) -> str:
        nonlocal column
        tag, attributes, content = cell.groups()
        name = labels[column] if column < len(labels) else ""
        span = re.search(r'colspan="(\d+)"', attributes)
        column += int(span[1]) if span else 1
        return (
            f'<td{attributes} data-label="{name}">{content}</td>'
            if tag == "td" and name and not span
            else cell[0]
        )

    return _CELL.sub(label, row)


def _lines(row: str) -> float:
    """Roughly, counting a row's padding as part of its first line."""
    return 1 + 0.6 * (
        len(_TAG.sub("", row)) * 1.5 // LINE_CHARACTERS + bool(re.search(r"<small[^>]*>[^<]|<br>", row))
    )
