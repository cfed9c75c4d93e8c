"""Logs a report to MLflow's active run."""

import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reportgen.errors import InputError
from reportgen.render.formats import Renderer
from reportgen.results.base import Estimate
from reportgen.results.report import Results


def log(renderer: Renderer, suffixes: Sequence[str]) -> None:
    try:
        import mlflow
    except ModuleNotFoundError as error:
        raise InputError(
            'Logging to MLflow needs the mlflow extra: pip install "reportgen[mlflow]".'
        ) from error
    if mlflow.active_run() is None:
        raise InputError(
            "There is no active MLflow run. Call log_to_mlflow() inside `with mlflow.start_run():`."
        )
    results = renderer.results
    with tempfile.TemporaryDirectory() as folder:
        for suffix in suffixes:
            Path(folder, f"report{suffix}").write_bytes(renderer.content(suffix))
        mlflow.log_artifacts(folder, "reportgen")
    mlflow.log_metrics(_metrics(results))
    mlflow.set_tags(
        {"reportgen.verdict": results.decision.verdict, "reportgen.causes": ",".join(results.decision.causes)}
    )


def _metrics(results: Results) -> dict[str, float]:
    estimates: dict[str, Estimate] = dict(results.metrics)
    for name, each in zip(_class_keys(results), results.per_class, strict=True):
        estimates |= {
            f"class/{name}/{metric}": getattr(each, metric) for metric in ("precision", "recall", "f1")
        }
    ends = (
        (name + suffix, getattr(estimate, part))
        for name, estimate in estimates.items()
        for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high"))
    )
    return {name: value for name, value in ends if value is not None}


def _class_keys(results: Results) -> list[str]:
    """In the characters that MLflow allows. Classes that then look alike, as <=50K and >50K do, get their
    position."""
    plain = [
        unicodedata.normalize("NFKD", str(label)).encode("ascii", "ignore").decode()
        for label in results.classes or []
    ]
    keys = [re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_")[:100] for name in plain]
    times = Counter(key.lower() for key in keys)
    return [key if key and times[key.lower()] == 1 else f"{key}__{k}" for k, key in enumerate(keys)]
