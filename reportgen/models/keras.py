"""Keras, on whichever backend is installed."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.models.adapter import Adapter, library

# Keras's default of 32 spends most of its time between batches.
BATCH_ROWS = 4096


def load(path: Path) -> Any:
    # Its safe mode stays on, so a Lambda layer's code is refused.
    saving = library("keras", f"The model {path}").saving
    try:
        return saving.load_model(path)
    except (TypeError, ValueError):  # The loss tells what a bare output means, but the user's own is absent.
        return saving.load_model(path, compile=False)


class Network(Adapter):
    classes_are_codes = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        last = model
        while getattr(last, "layers", None):
            last = last.layers[-1]
        activation = getattr(getattr(last, "activation", None), "__name__", type(last).__name__.lower())
        self.score_kind = "probability" if activation in ("softmax", "sigmoid") else "logit"
        loss = getattr(model, "loss", None)
        name = str(getattr(loss, "name", getattr(loss, "__name__", loss))).lower()
        if self.score_kind == "logit" and name.startswith(("mse", "mae", "mean_", "huber", "log_cosh")):
            self.score_kind, self.guaranteed = None, True
        self.guaranteed = self.guaranteed or bool(getattr(loss, "from_logits", False))
        inputs = getattr(model, "inputs", None) or []
        self.shape = (
            tuple(inputs[0].shape[1:]) if len(inputs) == 1 and None not in inputs[0].shape[1:] else None
        )
        self.keyed = len(inputs) > 1 and isinstance(model.input, dict)
        if len(inputs) > 1:
            self.columns = list(model.input) if self.keyed else [each.name for each in inputs]
        self.reads_raw_text = len(inputs) == 1 and inputs[0].dtype == "string"

    @property
    def width(self) -> int | None:
        return super().width or (None if self.shape is None else int(np.prod(self.shape)))

    def output(self, rows: Any) -> np.ndarray:
        if self.columns:
            columns = {name: pd.DataFrame(rows)[name].to_numpy()[:, None] for name in self.columns}
            rows = columns if self.keyed else list(columns.values())
        else:
            rows = rows.toarray() if hasattr(rows, "toarray") else rows
            rows = np.asarray(rows, dtype=object if self.reads_raw_text else np.float32)
            rows = rows if self.shape is None else rows.reshape(-1, *self.shape)
        output = self.model.predict(rows, batch_size=BATCH_ROWS, verbose=0)
        output = list(output.values()) if isinstance(output, dict) else output
        if isinstance(output, list) and len(output) > 1:
            raise InputError(
                f"The model has {len(output)} outputs. Pass a function that picks the one to evaluate."
            )
        return np.asarray(output[0] if isinstance(output, list) else output, dtype=float)

    def fitted_state(self) -> Any:
        return self.model.get_weights()


adapt = Network
