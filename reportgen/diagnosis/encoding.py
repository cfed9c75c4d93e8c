"""Any table as numbers, for the reference models."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from reportgen.inputs.arrays import as_table, flattened, fullest_columns, is_sparse
from reportgen.inputs.columns import INSPECTED_ROWS, ColumnKind, as_floats, kind_of

# The most frequent categories of a column, and terms of a text, that are kept so that the fits stay quick.
LEVELS, TERMS = 30, 20_000
# Trees need a dense table, and get only so many columns of a sparse one.
TREE_TERMS = 300
# Of each text.
CHARACTERS = 2000


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns numbers, dates, categories and texts into a matrix with no gaps, and leaves out identifiers.

    Numbers are standardised, categories one-hot and texts TF-IDF. With `for_trees`, the matrix is dense and a
    category is its rank by frequency. `kinds` names the columns to read, where their kinds are known.
    """

    def __init__(self, for_trees: bool = False, kinds: dict[str, ColumnKind] | None = None) -> None:
        self.for_trees, self.kinds = for_trees, kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        if is_sparse(X):
            self.fullest_ = fullest_columns(X, TREE_TERMS)
            return self
        table, named = _table(X), hasattr(X, "columns")
        kinds = _kinds(table, named=named) if self.kinds is None else self.kinds
        learnt = {name: (kind, _learn(table[name], kind)) for name, kind in kinds.items()}
        self.columns_ = {name: each for name, each in learnt.items() if each[1] is not None}
        self.unnamed_ = None if named else list(table)
        return self

    def transform(self, X: Any) -> Any:
        if is_sparse(X):
            return X.tocsr()[:, self.fullest_].toarray() if self.for_trees else X
        table = _table(X) if self.unnamed_ is None else _table(X).set_axis(self.unnamed_, axis=1)
        parts = [self._encoded(table[name], *learnt) for name, learnt in self.columns_.items()]
        if not any(map(is_sparse, parts)):
            return np.hstack(parts, dtype=float)
        # A text's terms are shared out over its length, so numbers are shrunk to weigh about as much.
        return sparse.hstack(
            [part if is_sparse(part) else sparse.csr_matrix(part / 3) for part in parts], format="csr"
        )

    def _encoded(self, column: pd.Series, kind: ColumnKind, learnt: Any) -> Any:
        if kind == "text":
            terms = learnt[0].transform(_texts(column))
            return terms[:, learnt[1]].toarray() if self.for_trees else terms
        if kind == "category":
            rank = learnt.get_indexer(column.astype(object).fillna(""))[:, None]
            return (
                np.where(rank < 0, len(learnt), rank)
                if self.for_trees
                else rank == np.arange(min(len(learnt), LEVELS))
            )
        mean, deviation, least, has_gaps = learnt
        scaled = ((as_floats(column, kind) - mean) / deviation).clip(-1e6, 1e6)[:, None]
        if self.for_trees:
            return np.nan_to_num(scaled, nan=(least - mean) / deviation - 1)
        return np.hstack([np.nan_to_num(scaled).clip(-10, 10), *([np.isnan(scaled)] if has_gaps else [])])


def _table(X: Any) -> pd.DataFrame:
    return as_table("X", flattened(X))


def _kinds(table: pd.DataFrame, *, named: bool) -> dict[str, ColumnKind]:
    def kind(name: str, column: pd.Series) -> ColumnKind:
        if not named and column.dtype.kind in "fiu":
            return "number"
        return "text" if not named and table.shape[1] == 1 else kind_of(name, column)

    return {
        name: kind(name, column)
        for name, column in table.iloc[:: max(1, len(table) // INSPECTED_ROWS)].items()
    }


def _texts(column: pd.Series) -> list[str]:
    return [text[:CHARACTERS] if isinstance(text, str) else "" for text in column]


def _learn(column: pd.Series, kind: ColumnKind) -> Any | None:
    """What encoding the column takes; None for one that is left out."""
    if kind == "category":
        return column.astype(object).fillna("").value_counts().index
    if kind in ("number", "date", "pixel"):
        values = as_floats(column, kind)
        known = values[~np.isnan(values)]
        return (known.mean(), known.std() or 1, known.min(), len(known) < len(values)) if len(known) else None
    if kind != "text" or not any(text.strip() for text in _texts(column)):
        return None
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(
        token_pattern=r"\w+|\S", ngram_range=(1, 2), max_features=TERMS, sublinear_tf=True
    )
    return vectoriser, fullest_columns(vectoriser.fit_transform(_texts(column)), TREE_TERMS)
