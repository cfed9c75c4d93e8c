"""Finds the rows that are all but copies of others: a reworded text, or a row with a little noise added."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from reportgen.audit.pool import Pool
from reportgen.inputs.arrays import is_sparse

# A row is a near copy when it is this much nearer to its twin than to its tenth neighbour. In four
# dimensions, chance gives that to 3 rows in 100, and in more to fewer.
NEAR, NEIGHBOUR, FEWEST_COLUMNS = 0.25, 10, 4
# The cosine of two texts' weighted words, when about one word in five differs.
NEAR_TEXT = 0.7
# The start of a text tells a copy.
READ_CHARACTERS = 1000
# Of the table of distances that is held at once.
CELLS = 10_000_000


class Nearest(NamedTuple):
    twin: np.ndarray
    tenth: np.ndarray
    is_near: np.ndarray


def nearest(points: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the places of its nearest rows and their distances, the nearest first."""
    from sklearn.neighbors import NearestNeighbors

    distances, places = (
        NearestNeighbors(n_neighbors=min(count, len(among)), algorithm="brute").fit(among).kneighbors(points)
    )
    return places, distances


class Neighbours:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.near, self.near_text = pool, NEAR, NEAR_TEXT

    def loosen(self) -> None:
        """Once there are known to be copies, a doubtful one is better left out than kept."""
        self.near, self.near_text = 2 * NEAR, NEAR_TEXT**2

    @cached_property
    def vectors(self) -> Any | None:
        """Sparse and of unit length for texts. None where too few columns tell rows apart."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        from reportgen.diagnosis.encoding import TableEncoder

        pool, training = self.pool, self.pool.training
        assert training is not None
        if pool.model is not None and is_sparse(pool.model.data):
            return normalize(pool.data.astype(float))
        if texts := pool.read("text"):
            words = [
                text[:READ_CHARACTERS] if isinstance(text, str) else "" for text in pool.column(texts[0])
            ]
            vectoriser = TfidfVectorizer(token_pattern=r"\w+", binary=True)
            return vectoriser.fit_transform(words) if any(map(str.isalnum, "".join(words[:200]))) else None
        kinds = {name: pool.kinds[name] for name in pool.read("number", "category", "pixel")}
        if (
            len(kinds) < FEWEST_COLUMNS
            or not (encoder := TableEncoder(kinds=kinds).fit(training.frame)).columns_
        ):
            return None
        return np.vstack([encoder.transform(part) for part in (training.frame, pool.sample.features.frame)])

    def _around(self, rows: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of `rows`, its ten nearest others `among` some, and whether each is a near copy."""
        vectors = self.vectors
        assert vectors is not None
        if is_sparse(vectors):
            places, distances = self._of_texts(vectors, rows, among)
        else:
            places, distances = nearest(vectors[rows], vectors[among], NEIGHBOUR + 1)
        others = among[places]
        order = np.argsort(others == rows[:, None], axis=1, kind="stable")[:, :-1]
        others, distances = (np.take_along_axis(each, order, axis=1) for each in (others, distances))
        return others, distances < (
            1 - self.near_text if is_sparse(vectors) else self.near * distances[:, -1:]
        )

    def of(self, rows: np.ndarray, among: np.ndarray) -> Nearest:
        others, near = self._around(rows, among)
        return Nearest(others[:, 0], others[:, -1], near[:, 0])

    def pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The near copies within some rows."""
        others, near = self._around(rows, rows)
        return rows[np.nonzero(near)[0]], others[near]

    @staticmethod
    def _of_texts(vectors: Any, rows: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, distances, columns = [], [], vectors[among].T.tocsr()
        for part in np.array_split(rows, 1 + len(rows) * len(among) // CELLS):
            apart = 1 - (vectors[part] @ columns).toarray()
            best = np.argpartition(apart, NEIGHBOUR, axis=1)[:, : NEIGHBOUR + 1]
            best = np.take_along_axis(
                best, np.take_along_axis(apart, best, 1).argsort(axis=1, kind="stable"), 1
            )
            places.append(best)
            distances.append(np.take_along_axis(apart, best, 1))
        return np.concatenate(places), np.concatenate(distances)


def components(size: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each row, the same for all that the pairs join."""
    from scipy import sparse

    graph = sparse.coo_matrix((np.ones(len(first)), (first, second)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1]
