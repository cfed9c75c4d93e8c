"""ONNX: a file, a ModelProto or a session of ONNX Runtime."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.categories import Categories
from reportgen.models.adapter import Adapter, library

_DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(string)": "object"}


def load(path: Path) -> Any:
    return _session(str(path), f"The model {path}")


def _session(source: str | bytes, name: str) -> Any:
    runtime = library("onnxruntime", name)
    runtime.disable_telemetry_events()
    settings = runtime.SessionOptions()
    settings.log_severity_level = 4  # Its errors are raised too.
    return runtime.InferenceSession(source, settings, providers=["CPUExecutionProvider"])


class Session(Adapter):
    title = "ONNX"

    def __init__(self, model: Any) -> None:
        is_graph = hasattr(model, "SerializeToString")
        super().__init__(_session(model.SerializeToString(), "An ONNX model") if is_graph else model)
        self.inputs, outputs = self.model.get_inputs(), self.model.get_outputs()
        # Converters put the predicted label first, where there is one, and then the scores.
        self.label = outputs[0].name if not re.search("float|double", outputs[0].type) else None
        self.scores = next((each.name for each in outputs if re.search("float|double", each.type)), None)
        one_per_class = self.label and len(outputs) > 2 and len(outputs[1].shape) == 1
        self.by_class = [each.name for each in outputs[1:]] if one_per_class else []
        self.outlier_detector = (self.label, self.scores) == ("label", "scores") and outputs[1].shape[1:] == [
            1
        ]
        if self.outlier_detector:
            self.score_kind, self.regression = "anomaly", False
        elif self.label and self.scores:
            self.score_kind, self.regression, self.predicts_labels = "probability", False, True
        elif self.scores and self.scores.startswith("variable"):  # What converters call a regressor's output.
            self.regression = True
        elif self.scores:
            self.score_kind, self.classes_are_codes = "logit", True
        first = self.inputs[0]
        self.reads_raw_text = (
            len(self.inputs) == 1 and first.type == "tensor(string)" and _size(first) in (1, None)
        )
        if len(self.inputs) > 1:
            self.columns = [each.name for each in self.inputs]

    @property
    def width(self) -> int | None:
        return super().width or _size(self.inputs[0])

    def _run(self, name: str | None, rows: Any) -> Any:
        table = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        parts = (
            [table]
            if len(self.inputs) == 1
            else [table.iloc[:, [place]] for place in range(len(self.inputs))]
        )
        arrays = {each.name: _as_input(part, each) for each, part in zip(self.inputs, parts, strict=True)}
        batch = self.inputs[0].shape[0]
        if not isinstance(batch, int):
            return self.model.run([name], arrays)[0]
        # An export with no dynamic axis takes batches of just one size, so the last is filled up.
        places = np.resize(np.arange(len(table)), (-(-len(table) // batch), batch))
        runs = (
            self.model.run([name], {key: array[part] for key, array in arrays.items()})[0] for part in places
        )
        return [row for run in runs for row in run][: len(table)]

    def output(self, rows: Any) -> Any:
        if self.by_class:
            return pd.DataFrame({name: np.ravel(self._run(name, rows)) for name in self.by_class})
        output = self._run(self.scores or self.label, rows)
        if isinstance(output[0], dict):
            # Converters can put a class's name on the other's margin, so then the labels have to tell.
            table = pd.DataFrame(output)
            return table if table.min(axis=None) >= 0 else table.to_numpy()
        return -np.nextafter(np.asarray(output, dtype=float), np.inf) if self.outlier_detector else output

    def predict_labels(self, rows: Any, output: np.ndarray | None) -> Any:
        return self._run(self.label, rows)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        words = {each.name for each in self.inputs if each.type == "tensor(string)"}
        return {
            name: Categories([]) for name in first_rows if re.sub(r"\W", "_", name) in words or name in words
        }

    def fitted_state(self) -> Any:
        path = self.model._model_path
        return Path(path).read_bytes() if path else self.model._model_bytes


def _size(declared: Any) -> int | None:
    return (
        int(np.prod(declared.shape[1:]))
        if all(isinstance(side, int) for side in declared.shape[1:])
        else None
    )


def _as_input(table: pd.DataFrame, declared: Any) -> np.ndarray:
    dtype = _DTYPES.get(declared.type) or declared.type.removeprefix("tensor(").removesuffix(")")
    array = (table.astype(object).fillna("").astype(str) if dtype == "object" else table).to_numpy(dtype)
    return array if _size(declared) is None else array.reshape(len(array), *declared.shape[1:])


adapt = Session
