"""A finished report, or comparison: its results, and the ways to take them out."""

import json
import os
from collections.abc import Callable, Sequence
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from reportgen import limits
from reportgen.errors import InputError
from reportgen.files.writing import check_target, write_all
from reportgen.isolation import quiet
from reportgen.publish import archive, integrity, tracking
from reportgen.render import formats
from reportgen.render.formats import Renderer
from reportgen.repairs.repair import Repair
from reportgen.results import codec
from reportgen.results.comparison import Compared
from reportgen.results.report import Results
from reportgen.tasks.stored import decode

if TYPE_CHECKING:
    import pandas as pd
    import shap

    from reportgen.comparison.rows import RowPredictions
    from reportgen.explain.export import ShapValues

PathLike = str | os.PathLike[str]


class _Document:
    results: Results
    compared: Compared | None = None
    inputs: Sequence[Path] = ()
    """The files that it was made from, which it never writes over."""
    _last: Renderer | None = None

    def _renderer(self, lang: str, templates: PathLike | None = None) -> Renderer:
        """The last one is kept, so that saving the HTML and then the PDF draws the figures once."""
        last = self._last
        if last is None or templates or last.templates or last.t.code != lang:
            last = self._last = Renderer(self.results, lang, templates, self.compared)
        return last

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last"}

    def to_dict(self) -> dict[str, Any]:
        """The JSON, as plain Python values."""
        return json.loads(codec.encode(self.compared or self.results))

    def context(self, lang: str = "es") -> dict[str, Any]:
        """What the templates receive."""
        return Renderer(self.results, lang, compared=self.compared).context

    def save(self, path: PathLike, *, lang: str = "es", templates: PathLike | None = None) -> Path:
        """Write the format that the suffix names: .html, .pdf, .json or .md.

        `templates` is a folder whose files override the report's own templates, or blocks of them.

        Examples
        --------
        >>> import reportgen
        >>> reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050).save("report.html", lang="en").name
        'report.html'
        """
        return self.save_all([path], lang=lang, templates=templates)[0]

    def save_all(
        self, paths: Sequence[PathLike], *, lang: str = "es", templates: PathLike | None = None
    ) -> list[Path]:
        """Write several files: all of them, or none."""
        contents = self.contents(paths, lang, templates)
        write_all(contents)
        return list(contents)

    def contents(self, paths: Sequence[PathLike], lang: str, templates: PathLike | None) -> dict[Path, bytes]:
        targets = [Path(path).expanduser() for path in paths]
        formats.check(targets, lang, templates, self.inputs)
        renderer = self._renderer(lang, templates)
        return {target: renderer.content(target.suffix) for target in targets}

    def made_from(self, *inputs: Path) -> Self:
        self.inputs = [*self.inputs, *(path.absolute() for path in inputs)]
        return self

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        style = "width:100%;height:46rem;border:0;resize:vertical"
        page = self._renderer("es").html.replace('href="#', 'href="about:srcdoc#')
        return f'<iframe title="reportgen" sandbox srcdoc="{escape(page)}" style="{style}"></iframe>'


class Report(_Document):
    def __init__(
        self,
        results: Results,
        rows: "RowPredictions | None" = None,
        shap_values: "ShapValues | None" = None,
        builders: Sequence[Callable[[], Any]] = (),
    ) -> None:
        self.results, self._rows, self._shap_values = results, rows, shap_values
        self.repairs = [Repair(*each) for each in zip_longest(results.decision.repairs, builders)]
        """The tried changes that help, the recommended one first. Each has its `cause`, whether it `meets`
        every requirement, its `code` and its `model`."""

    @property
    def verdict(self) -> str:
        """One of "approve", "redesign", "inconclusive" and "no_requirements"."""
        return self.results.decision.verdict

    @property
    def approved(self) -> bool:
        return self.verdict == "approve"

    @property
    def metrics(self) -> "pd.DataFrame":
        """Each metric's `value`, and the `low` and `high` of its 95 % interval, indexed by its id. NaN stands
        for what cannot be computed.

        Examples
        --------
        >>> import reportgen
        >>> report = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050)
        >>> report.metrics.loc["recall"].round(3).to_dict()
        {'value': 0.796, 'low': 0.754, 'high': 0.833}
        """
        import pandas as pd

        estimates = self.results.metrics
        rows = [(each.value, each.low, each.high) for each in estimates.values()]
        return pd.DataFrame(rows, pd.Index(estimates, name="metric"), ["value", "low", "high"], dtype=float)

    def errors(self) -> "pd.DataFrame":
        """Every test row, worst first, with the user's index: y_true, y_pred, y_score, error and the
        features.

        Examples
        --------
        >>> import reportgen
        >>> report = reportgen.evaluate_predictions([10.0, 20.0, 30.0], [11.5, 26.0, 29.5])
        >>> report.errors().index.tolist()
        [1, 0, 2]
        """
        if self._rows is None:
            raise InputError(
                "errors() needs the test rows, which a confusion matrix, a report's JSON and an "
                "engine's summary do not hold."
            )
        from reportgen.evaluation.worst import ranked_rows

        return ranked_rows(self._rows.sample)

    def shap_values(self) -> "shap.Explanation":
        """The explained rows, for shap's own plots. Where their weights differ they are repeated, so that
        plain means match the report. Its `rows` attribute has their positions in X."""
        if self._shap_values is None:
            reason = (
                self.results.explanation.reason or "it was loaded from JSON, which keeps only their summary"
            )
            raise InputError(
                f"This report has no SHAP values ({reason}). They come from evaluate(model, X, y)."
            )
        with quiet():
            import shap

            explanation = shap.Explanation(**self._shap_values.fields)
        explanation.rows = self._shap_values.rows
        return explanation

    def save_figures(
        self, folder: PathLike, *, format: str = "png", lang: str = "es", templates: PathLike | None = None
    ) -> list[Path]:
        """Write each figure as a "png" or an "svg", named after its title. Returns their paths.

        Examples
        --------
        >>> import reportgen
        >>> report = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050)
        >>> report.save_figures("figures", format="svg", lang="en")[0].name
        'confusion-matrix.svg'
        """
        contents = self.figures(folder, format, lang, templates)
        write_all(contents)
        return list(contents)

    def figures(
        self, folder: PathLike, format: str, lang: str, templates: PathLike | None
    ) -> dict[Path, bytes]:
        folder = Path(folder).expanduser()
        formats.check_figures(folder, format)
        files = {
            folder / name: each for name, each in self._renderer(lang, templates).figures(format).items()
        }
        for target in files:
            check_target(target, self.inputs)
        return files

    def archive(self, root: PathLike, *, lang: str = "es", templates: PathLike | None = None) -> Path:
        """Keep the report in `<root>/<name>/<version>/`, which is returned. A version is never
        overwritten."""
        rows, results = self._rows, self.results

        def same_rows(stored: bytes) -> bool:
            return rows is None or rows.archived(results).equals(
                rows.from_parquet(stored, results).archived(results)
            )

        predictions = rows.to_parquet(results) if rows and results.cases else None
        return archive.store(self._renderer(lang, templates), predictions, same_rows, Path(root).expanduser())

    def update_model_card(
        self,
        path: PathLike = "README.md",
        *,
        lang: str = "es",
        cases: bool = False,
        templates: PathLike | None = None,
    ) -> Path:
        """Write the results into a model card, and the PDF beside it: with no single rows, unless `cases`."""
        from reportgen.publish import card

        return card.update(
            Path(path).expanduser(),
            Renderer(self.results if cases else self.results.without_rows(), lang, templates),
        )

    def log_to_mlflow(
        self, *, lang: str = "es", suffixes: Sequence[str] = (".html", ".pdf", ".json")
    ) -> None:
        """Log the metrics, the verdict and the report's files to the active run."""
        formats.check([Path(f"report{suffix}") for suffix in suffixes], lang, None)
        tracking.log(self._renderer(lang), suffixes)

    def __repr__(self) -> str:
        return (
            f"<Report {self.results.name or self.results.task!r}: {self.verdict}, {self.results.rows:,} rows>"
        )


class Comparison(_Document):
    compared: Compared

    def __init__(self, compared: Compared, new: Results) -> None:
        self.compared, self.results = compared, new

    @property
    def verdict(self) -> str:
        """One of "better", "worse" and "no_clear_difference", on the headline metric. It is also "worse" when
        the new version misses a requirement that the old one met."""
        return self.compared.verdict

    def __repr__(self) -> str:
        return f"<Comparison on {self.compared.headline}: {self.verdict}>"


def load(path: PathLike) -> Report:
    """Open a report's JSON, or an archived version's folder, to render it again without the model.

    Examples
    --------
    >>> import reportgen
    >>> path = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050, require="recall>=0.7").save("v1.json")
    >>> reportgen.load(path).verdict
    'approve'
    """
    file = Path(path).expanduser()
    try:
        if not file.is_dir():
            limits.check(f"bytes in {file}", file.stat().st_size, limits.JSON_BYTES)
            return Report(decode(file.read_bytes(), str(file))).made_from(file)
        stored = integrity.read_version(file)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    results = decode(stored[integrity.JSON], str(file))
    if integrity.PREDICTIONS not in stored:
        return Report(results)
    from reportgen.comparison.rows import RowPredictions

    return Report(results, RowPredictions.from_parquet(stored[integrity.PREDICTIONS], results))


def compare(old: Report | PathLike, new: Report | PathLike) -> Comparison:
    """Is the new version really better? Each is a report, an archived version's folder or a report's JSON.

    Examples
    --------
    >>> import reportgen
    >>> old = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050, require="recall>=0.85")
    >>> new = reportgen.evaluate_counts(tp=380, fp=50, fn=22, tn=1048, require="recall>=0.85")
    >>> reportgen.compare(old, new).verdict
    'better'
    """
    from reportgen.comparison import versions

    def opened(given: Any) -> Report:
        if isinstance(given, Report):
            return given
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"compare takes reports, or paths to them, not a {type(given).__name__}.")
        path = Path(given)
        archived = path.name == integrity.JSON and path.with_name(integrity.MANIFEST).exists()
        return load(path.parent if archived else path)

    before, after = opened(old), opened(new)
    with quiet():
        compared = versions.compare(before.results, before._rows, after.results, after._rows)
    return Comparison(compared, after.results).made_from(*before.inputs, *after.inputs)
