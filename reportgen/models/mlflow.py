"""MLflow: a model's folder, or a model that `mlflow.pyfunc` has loaded."""

import os
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from reportgen.inputs.categories import Categories
from reportgen.models import registry
from reportgen.models.adapter import Adapter, GenericAdapter, library


def load(path: Path) -> Any:
    # MLflow reports on its own use unless told not to, and nobody asked for that here.
    with patch.dict(os.environ, MLFLOW_DISABLE_TELEMETRY="true"):
        return library("mlflow", f"The model {path}").pyfunc.load_model(str(path.resolve()))


def adapt(model: Any) -> Adapter:
    """The model inside, where there is one: the wrapper's `predict` gives no probabilities."""
    schema = model.metadata.get_input_schema()
    try:
        adapter = registry.adapt(model.get_raw_model())
    except NotImplementedError:
        adapter = PythonModel(model)
    if adapter.columns is None and schema and schema.has_input_names() and not schema.is_tensor_spec():
        adapter.columns = [str(name) for name in schema.input_names()]
    return adapter


class PythonModel(GenericAdapter):
    """The user's own code behind a signature, which MLflow enforces down to the size of a number."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        schema = model.metadata.get_input_schema()
        named = schema and schema.has_input_names() and not schema.is_tensor_spec()
        self.dtypes = dict(zip(schema.input_names(), schema.numpy_types(), strict=True)) if named else {}
        self.tensor = (
            schema.inputs[0] if schema and schema.is_tensor_spec() and len(schema.inputs) == 1 else None
        )

    def call(self, method: str, rows: Any) -> Any:
        if self.tensor is not None:
            rows = np.asarray(rows, self.tensor.type).reshape(-1, *self.tensor.shape[1:])
        elif isinstance(rows, pd.DataFrame):
            fits = {
                name: dtype
                for name, dtype in self.dtypes.items()
                if dtype.kind == "f" or (dtype.kind == "i" and rows[name].dtype.kind == "i")
            }
            rows = rows.astype(fits)
        return self.model.predict(rows)

    def categories(self, first_rows: pd.DataFrame) -> dict[str, Categories]:
        return {name: Categories([]) for name, dtype in self.dtypes.items() if dtype.kind in "OU"}
