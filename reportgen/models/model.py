"""Calls the user's model, on the test rows and on any rows made from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from reportgen.errors import InputError, describe, listed
from reportgen.inputs import task
from reportgen.inputs.arrays import as_column, off_device, take
from reportgen.inputs.labels import Factorized
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.sample import Sample
from reportgen.isolation import audible
from reportgen.models.adapter import Adapter
from reportgen.options import Options

# Bounds the memory that a model's own preprocessing, such as one-hot encoding, can take.
BATCH_ROWS = 200_000


class ModelError(InputError):
    """The user's model raised, or gave something that is no prediction."""


@runtime_checkable
class TextNetwork(Protocol):
    def attention(self, text: str) -> list[tuple[str, float]]: ...

    def truncated(self, texts: list[str]) -> int: ...


@runtime_checkable
class ImageNetwork(Protocol):
    def picture(self, images: Any, row: int, side: int) -> bytes: ...

    def grad_cam(self, images: Any, row: int, outputs: list[int]) -> tuple[str, list[np.ndarray]] | None: ...


@dataclass(frozen=True)
class Model:
    adapter: Adapter
    data: Any
    """The test rows that have a truth: a frame of the columns that the model reads, a sparse matrix, or
    images."""
    columns: tuple[str, ...]
    feed: Callable[[Any], Any]
    """Converts such data to the container that the model takes."""
    gives_scores: bool = False
    """Whether the adapter's output is scores, and not the predictions themselves."""
    as_given: bool = True
    """Whether it reads every column that the user passed, and in that order."""

    @property
    def estimator(self) -> Any:
        return self.adapter.model

    @property
    def text_network(self) -> TextNetwork | None:
        return self.adapter if isinstance(self.adapter, TextNetwork) else None

    @property
    def image_network(self) -> ImageNetwork | None:
        return self.adapter if isinstance(self.adapter, ImageNetwork) else None

    def _call(self, method: Callable[..., Any], data: Any, *more: Any) -> tuple[np.ndarray, Any]:
        """What it returns, and the names of its columns if it gives any."""
        rows = data.shape[0]
        if rows > BATCH_ROWS:
            parts = np.array_split(np.arange(rows), rows // BATCH_ROWS + 1)
            done = [
                self._call(method, take(data, part), *(each if each is None else each[part] for each in more))
                for part in parts
            ]
            return np.concatenate([output for output, _ in done]), done[0][1]
        converted = self.feed(data)
        try:
            returned = method(converted, *more)
            output = np.asarray(off_device(returned))
        except InputError:
            raise
        except Exception as error:  # The user's own code may raise anything.
            raise ModelError(
                f"The model failed on the data. {describe(error)}{_likely_cause(data)}"
            ) from error
        if output.ndim not in (1, 2) or len(output) != rows:
            raise ModelError(
                f"The model returned shape {output.shape} for {rows:,} rows. "
                "It must give one prediction, or one row of scores, per row."
            )
        if output.ndim == 2 and output.shape[1] == 1:
            output = output[:, 0]
        return output, getattr(returned, "columns", None)

    def raw(self, data: Any) -> tuple[np.ndarray, Any]:
        return self._call(self.adapter.output, data)

    def predict(self, data: Any, output: np.ndarray | None = None) -> np.ndarray:
        """`output` is that of `raw` for the same rows, where it is at hand."""
        if self.adapter.predicts_labels:
            return self._call(self.adapter.predict_labels, data, output)[0]
        return self.raw(data)[0] if output is None else output

    def predictions(self, data: Any, raw: tuple[np.ndarray, Any] | None = None) -> Predictions:
        output, names = raw or self.raw(data)
        predicted = None
        if self.adapter.predicts_labels or not self.gives_scores:
            predicted = as_column("The model's prediction", self.predict(data, output))
        scores = pd.DataFrame(output, columns=names) if self.gives_scores else None
        return Predictions(predicted, scores, self.adapter)

    def output(self, sample: Sample, data: Any, raw: np.ndarray | None = None) -> np.ndarray:
        """What there is to explain: a column per class, or the one column of a regression. `raw` is the
        output for the same rows, where it is at hand."""
        if sample.labels is None:
            return self.predict(data, raw).astype(float)[:, None]

        def predicted(labels: Any) -> np.ndarray:
            return labels.encode(Factorized.of("the predictions", pd.Series(self.predict(data, raw))))

        if sample.layout is None:
            return (predicted(sample.labels)[:, None] == np.arange(len(sample.classes))).astype(float)
        classes = predicted(sample.labels) if sample.layout.link == "confidence" else None
        return sample.layout.arrange((self.raw(data)[0] if raw is None else raw).astype(float), classes)


def _likely_cause(data: Any) -> str:
    """A sentence on the column that probably made a model fail, which its own error rarely names."""
    if not isinstance(data, pd.DataFrame):
        return ""
    for name, column in data.items():
        cells = column.dropna().astype(str) if column.dtype.kind in "OU" else pd.Series()
        not_numbers = cells[pd.to_numeric(cells, errors="coerce").isna()]
        if 0 < len(not_numbers) < len(cells) / 10:
            return f" The column {name!r} holds {not_numbers.iloc[0][:40]!r} among its numbers."
    gaps = [name for name in data if data[name].isna().any()]
    return f" There are missing values in {listed(gaps)}." if gaps else ""


def predict(model: Model, truth: pd.Series, options: Options) -> tuple[Model, Predictions]:
    """The predictions for the model's test rows, and the model, now knowing whether its output is scores."""
    # The model's warnings on these rows are the user's to see. Those on rows that a report makes up are not.
    with audible():
        raw = model.raw(model.data)
    model = replace(model, gives_scores=task.output_is_scores(raw[0], model.adapter, truth, options))
    with audible():
        return model, model.predictions(model.data, raw)
