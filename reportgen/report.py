"""A finished report: its results, and the ways to take them out."""

import json
import os
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen import limits
from reportgen.errors import InputError
from reportgen.files.writing import write_all
from reportgen.render import formats
from reportgen.results import codec
from reportgen.results.report import Results

if TYPE_CHECKING:
    import pandas as pd
    import shap

    from reportgen.explain.summary import ShapValues
    from reportgen.inputs.sample import Sample

PathLike = str | os.PathLike[str]


class Report:
    def __init__(
        self, results: Results, sample: "Sample | None" = None, shap_values: "ShapValues | None" = None
    ) -> None:
        self.results = results
        self._sample = sample
        self._shap_values = shap_values

    @property
    def verdict(self) -> str:
        """One of "approve", "redesign", "inconclusive" and "no_requirements"."""
        return self.results.decision.verdict

    @property
    def approved(self) -> bool:
        return self.verdict == "approve"

    def to_dict(self) -> dict[str, Any]:
        """The report's JSON, as plain Python values."""
        return json.loads(codec.encode(self.results))

    def context(self, lang: str = "es") -> dict[str, Any]:
        """What the templates receive."""
        return formats.Renderer(self.results, lang).context

    def save(self, path: PathLike, *, lang: str = "es", templates: PathLike | None = None) -> Path:
        """Write the report in the format that the suffix names: .html, .pdf, .json or .md.

        `templates` is a folder whose files override the report's own templates, or blocks of them.
        """
        return self.save_all([path], lang=lang, templates=templates)[0]

    def save_all(
        self, paths: list[PathLike], *, lang: str = "es", templates: PathLike | None = None
    ) -> list[Path]:
        """Write several formats from one rendering: all of the files, or none."""
        targets = [Path(path).expanduser() for path in paths]
        formats.check(targets, lang, templates)
        renderer = formats.Renderer(self.results, lang, templates)
        write_all({target: renderer.content(target.suffix) for target in targets})
        return targets

    def errors(self) -> "pd.DataFrame":
        """Every test row, worst first, with the user's index: y_true, y_pred, y_score, error and the features."""
        if self._sample is None:
            raise InputError(
                "errors() needs the test rows, which a confusion matrix or a loaded report does not hold."
            )
        from reportgen.metrics.worst import ranked_rows

        return ranked_rows(self._sample)

    def shap_values(self) -> "shap.Explanation":
        """The explained sample, for shap's own plots. Its `rows` attribute holds their positions in X."""
        if self._shap_values is None:
            reason = (
                self.results.explanation.reason or "it was loaded from JSON, which keeps only their summary"
            )
            raise InputError(
                f"This report has no SHAP values ({reason}). They come from evaluate(model, X, y)."
            )
        from reportgen.isolation import isolated

        with isolated():
            import shap

            explanation = shap.Explanation(**self._shap_values.fields)
        explanation.rows = self._shap_values.rows
        return explanation

    def __repr__(self) -> str:
        return (
            f"<Report {self.results.name or self.results.task!r}: {self.verdict}, {self.results.rows:,} rows>"
        )

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = escape(formats.Renderer(self.results, "es").html)
        style = "width:100%;height:46rem;border:0;resize:vertical"
        return f'<iframe title="reportgen" sandbox srcdoc="{page}" style="{style}"></iframe>'


def load(path: PathLike) -> Report:
    """Open a report's JSON, to render it again in any language without the model."""
    file = Path(path).expanduser()
    try:
        limits.check(f"bytes in {file}", file.stat().st_size, limits.JSON_BYTES)
        return Report(codec.decode(file.read_bytes(), str(file)))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
