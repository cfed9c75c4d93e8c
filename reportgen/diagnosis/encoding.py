"""Any table as numbers, for the reference models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.columns import ColumnKind, as_floats
from reportgen.segments.conditions import levels_of

# The most frequent categories of a column, and terms of a text, that are kept so that the fits stay quick.
LEVELS, TERMS = 30, 20_000
# Trees need a dense table.
TREE_TERMS = 300


@dataclass(frozen=True)
class Encoded:
    """Training rows first, then test rows."""

    for_trees: np.ndarray
    standardised: Any
    """One-hot and scaled; sparse where there is text."""
    has_text: bool


def encode(train: pd.DataFrame, test: pd.DataFrame, kinds: dict[str, ColumnKind]) -> Encoded | None:
    for_trees, standardised, texts = [], [], []
    fitted = slice(len(train))
    for name, kind in kinds.items():
        if kind in ("number", "date", "pixel"):
            values = np.concatenate([as_floats(part[name], kind) for part in (train, test)])
            missing = np.isnan(values)
            known = values[fitted][~missing[fitted]]
            if not len(known):
                continue
            scaled = np.where(missing, 0, (values - known.mean()) / (known.std() or 1)).clip(-1e6, 1e6)
            for_trees.append(np.where(missing, scaled[fitted].min() - 1, scaled)[:, None])
            standardised += [
                scaled.clip(-10, 10)[:, None],
                *([missing[:, None]] if missing[fitted].any() else []),
            ]
        elif kind == "category":
            codes = levels_of(pd.concat([train[name].astype(object), test[name].astype(object)]))[0] + 1
            frequent = np.argsort(-np.bincount(codes[fitted], minlength=codes.max() + 1), kind="stable")
            standardised.append(codes[:, None] == frequent[:LEVELS])
            for_trees.append(np.argsort(frequent)[codes, None])
        elif kind == "text":
            texts += _terms(train[name], test[name])
    if not (for_trees or texts):
        return None
    dense = np.hstack(standardised, dtype=float) if standardised else np.empty((len(train) + len(test), 0))
    if not texts:
        return Encoded(np.hstack(for_trees, dtype=np.float32), dense, has_text=False)
    from scipy import sparse

    for terms in texts:
        for_trees.append(
            terms[:, np.argsort(-terms[fitted].getnnz(axis=0), kind="stable")[:TREE_TERMS]].toarray()
        )
    joined = sparse.hstack([sparse.csr_matrix(dense / 3), *texts], format="csr")
    return Encoded(np.hstack(for_trees, dtype=np.float32), joined, has_text=True)


def _terms(train: pd.Series, test: pd.Series) -> list[Any]:
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    def texts(column: pd.Series) -> list[str]:
        return [text[:2000] if isinstance(text, str) else "" for text in column]

    if not any(text.strip() for text in texts(train)):
        return []
    vectoriser = TfidfVectorizer(
        token_pattern=r"\w+|\S", ngram_range=(1, 2), max_features=TERMS, sublinear_tf=True
    )
    return [
        sparse.csr_matrix(
            sparse.vstack([vectoriser.fit_transform(texts(train)), vectoriser.transform(texts(test))])
        )
    ]
