"""What is known of a file before it is opened: the columns to find in it, and how to read them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from reportgen.inputs.categories import Categories
from reportgen.options import Options


@dataclass(frozen=True)
class ReadPlan:
    named: Sequence[str]
    """Columns that the file must have."""
    labels: Sequence[str]
    """Those of them that hold the truth and the predictions."""
    options: Options
    only_named: bool = False
    """Whether no other column is of use."""
    model_columns: Sequence[str] | None = None
    """None without a model; empty where the model does not say which columns it reads."""
    categories: Callable[[pd.DataFrame], Mapping[str, Categories]] = lambda first_rows: {}
    """Given the file's first rows, the categories that the model was trained on, by column."""

    def reaches_the_model(self, name: str) -> bool:
        if self.model_columns is None or name in self.labels:
            return False
        return name in self.model_columns or not self.model_columns
