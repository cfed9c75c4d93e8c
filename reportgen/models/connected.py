"""Calls the user's model, on the test rows and on any rows made from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from reportgen.errors import InputError, describe, listed
from reportgen.inputs import task
from reportgen.inputs.answers import Answers
from reportgen.inputs.arrays import as_column, off_device, take
from reportgen.inputs.labels import Coded
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import in_unit_range
from reportgen.models.adapter import Adapter
from reportgen.options import Options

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
    """From such data to the container that the model takes."""
    scored: bool = False
    """Whether the adapter's output is scores, and not the predictions themselves."""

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
        fed = self.feed(data)
        try:
            returned = method(fed, *more)
            output = np.asarray(off_device(returned))
        except InputError:
            raise
        except Exception as error:  # The user's own code may raise anything.
            raise ModelError(f"The model failed on the data. {describe(error)}{_suspects(data)}") from error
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
        if self.adapter.decides:
            return self._call(self.adapter.decide, data, output)[0]
        return self.raw(data)[0] if output is None else output

    def answers(
        self, data: Any, raw: tuple[np.ndarray, Any] | None = None
    ) -> tuple[pd.DataFrame | None, pd.Series | None]:
        """The scores and the predictions, as far as it gives them."""
        output, names = raw or self.raw(data)
        predicted = None
        if self.adapter.decides or not self.scored:
            predicted = as_column("The model's prediction", self.predict(data, output))
        return pd.DataFrame(output, columns=names) if self.scored else None, predicted

    def output(self, sample: Sample, data: Any) -> np.ndarray:
        """What there is to explain: a column per class, or the one column of a regression."""
        if sample.labels is None:
            return self.predict(data).astype(float)[:, None]

        def predicted(labels: Any) -> np.ndarray:
            return labels.encode(Coded.of("the predictions", pd.Series(self.predict(data))))

        if sample.layout is None:
            return 1.0 * (predicted(sample.labels)[:, None] == np.arange(len(sample.classes)))
        classes = predicted(sample.labels) if sample.layout.link == "confidence" else None
        return sample.layout.arrange(self.raw(data)[0].astype(float), classes)


def _suspects(data: Any) -> str:
    """Models rarely say which column they choked on."""
    if not isinstance(data, pd.DataFrame):
        return ""
    for name, column in data.items():
        cells = column.dropna().astype(str) if column.dtype.kind in "OU" else pd.Series()
        odd = cells[pd.to_numeric(cells, errors="coerce").isna()]
        if 0 < len(odd) < len(cells) / 10:
            return f" The column {name!r} holds {odd.iloc[0][:40]!r} among its numbers."
    gaps = [name for name in data if data[name].isna().any()]
    return f" There are missing values in {listed(gaps)}." if gaps else ""


def ask(
    model: Model, truth: pd.Series, options: Options, raw: tuple[np.ndarray, Any] | None = None
) -> tuple[Model, Answers]:
    """The model's answers for its test rows, and the model with the nature of its output settled."""
    adapter, raw = model.adapter, raw or model.raw(model.data)
    model = replace(model, scored=_are_scores(adapter, raw[0], truth, options))
    scores, predicted = model.answers(model.data, raw)
    gives_quantity = not adapter.decides and (
        adapter.meaning or (adapter.vouched and adapter.regression is None)
    )
    return model, Answers(
        predicted,
        scores,
        regression=False if model.scored else True if gives_quantity else adapter.regression,
        meaning=adapter.meaning,
        classes=adapter.classes,
        from_model=True,
        numbered=adapter.numbered,
        vouched=adapter.vouched,
        synonyms=adapter.synonyms,
        thresholds=list(adapter.thresholds),
        unusable_scores=adapter.unusable_scores,
    )


def _are_scores(adapter: Adapter, output: np.ndarray, truth: pd.Series, options: Options) -> bool:
    """The library says so where it can. A network's last layer, or a function, serves a quantity as well as a
    class, and then the truth tells which."""
    if options.task == "regression" or (adapter.regression and options.task is None):
        return False
    if adapter.regression is False:
        return adapter.meaning is not None or adapter.decides
    if output.dtype.kind != "f" or output.ndim == 2:
        return output.dtype.kind == "f"
    if adapter.meaning is None and not (output % 1).any():
        return False
    asked = task.is_asked(options)
    if not task.holds_numbers(truth) or options.task == "binary":
        return True
    if asked:
        return False
    if adapter.meaning is None and adapter.vouched and asked is None and not in_unit_range(output):
        return False  # Fitted as a regression, and no probability either.
    numbers = truth.to_numpy(dtype=float)
    if task.has_two_codes(numbers) or (asked is False and adapter.meaning is not None):
        return True
    if adapter.meaning == "rank":
        raise InputError(
            "The model ranks rows, and the truth has more than two grades. Ranking metrics are not "
            "supported: "
            'give a truth of two classes, or pass task="regression".'
        )
    return adapter.meaning == "probability" and not (numbers % 1).any()
