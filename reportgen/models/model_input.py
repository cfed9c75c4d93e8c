"""Which of the user's columns a model gets, and in what kind of container."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, unknown
from reportgen.inputs.arrays import is_sparse, take
from reportgen.inputs.rows import Rows
from reportgen.models.adapter import Adapter
from reportgen.models.model import Model, TextNetwork


def bind(adapter: Adapter, given: Any, rows: Rows) -> Model:
    """The model with its test rows. `given` is X as the user passed it. The columns that the model reads as
    text are marked so in `rows`."""
    if is_sparse(given):
        return Model(adapter, given.tocsr()[rows.kept], tuple(rows.table.columns), lambda matrix: matrix)
    columns = _columns(adapter, given, rows)
    rows.kinds.update({name: "text" for name in adapter.text_columns if name in columns})
    data, feed = take(rows.table[columns], rows.kept), _converter(adapter, given, rows)
    return Model(adapter, data, tuple(columns), feed, as_given=columns == list(rows.table.columns))


def _is_named(given: Any) -> bool:
    records = isinstance(given, list | tuple) and isinstance(given[0], Mapping)
    return records or hasattr(given, "columns") or isinstance(given, Mapping)


def _columns(adapter: Adapter, given: Any, rows: Rows) -> list[str]:
    present, names = list(rows.table.columns), adapter.columns
    if names is not None and _is_named(given):
        # LightGBM keeps a name's spaces as underscores, and ONNX converters any sign.
        known = {re.sub(sign, "_", name): name for sign in (r"\W", " ") for name in present}
        known |= {name: name for name in present}
        if missing := [name for name in names if name not in known]:
            raise InputError(
                f"The model needs {listed(missing)}, which the data lacks. "
                f"{unknown('column', missing[0], present)}"
            )
        return [known[name] for name in names]
    offered = [name for name in present if name not in rows.role_columns]
    if adapter.reads_raw_text:
        texts = [name for name in offered if rows.table[name].dtype.kind in "OU"]
        if not texts:
            raise InputError("The model reads raw text, and the data has no text column.")
        most_words = max(
            texts, key=lambda name: rows.table[name].head(500).astype(str).str.count(r"\s").sum()
        )
        rows.kinds[most_words] = "text"
        return [most_words]
    if adapter.width and adapter.width != len(offered):
        raise InputError(
            f"The model was fitted on {adapter.width} columns, and the data has {len(offered)}: "
            f"{listed(offered)}. Pass just the columns that it was fitted on, in the same order."
        )
    return offered


def _converter(adapter: Adapter, given: Any, rows: Rows) -> Callable[[pd.DataFrame], Any]:
    """The model gets the kind of container that the user passed, and may write to it freely."""
    library, names = type(given).__module__.partition(".")[0], adapter.columns
    if isinstance(given, pd.Series) and not isinstance(adapter, TextNetwork):
        return lambda frame: frame.iloc[:, 0].rename(given.name).copy()
    if adapter.reads_raw_text or (not _is_named(given) and "text" in rows.kinds.values()):
        return lambda frame: frame.iloc[:, 0].fillna("").tolist()
    if isinstance(given, list | tuple) and _is_named(given):
        return lambda frame: frame.to_dict("records")
    if not _is_named(given):
        if names is not None and len(names) == len(rows.table.columns):
            return lambda frame: frame.set_axis(names, axis=1).copy()
        shape = (-1, *np.shape(given[:1])[1:])
        return lambda frame: frame.to_numpy(copy=True).reshape(shape)
    if adapter.takes_array:
        return lambda frame: frame.to_numpy(copy=True)
    if adapter.takes_pandas and library in ("polars", "pyarrow"):
        return lambda frame: frame.copy()
    if library == "polars":
        return lambda frame: type(given)(frame)
    if library == "pyarrow":
        return lambda frame: type(given).from_pandas(frame, preserve_index=False)
    own = {str(label): label for label in getattr(given, "columns", rows.table.columns)}
    return lambda frame: frame.set_axis([own[name] for name in frame.columns], axis=1).copy()
