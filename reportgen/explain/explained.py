"""Shapley values and LIME weights, as they were computed."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.explain.lime import Surrogate
from reportgen.explain.maskers import Masker, Player, TableMasker
from reportgen.explain.sampling import Attribution
from reportgen.inputs.sample import Sample

PLOTTED_ROWS = 600


@dataclass(frozen=True)
class Explained:
    masker: Masker
    method: str
    scale: str
    rows: np.ndarray
    weights: np.ndarray
    overall: list[Attribution]
    noise: np.ndarray | float
    """The standard error of each value in `table()`, where it is known."""
    donors_error: np.ndarray | float
    """That of each column's importance, from a background that all the rows share."""
    cases: list[tuple[int, str, Attribution, Surrogate]]
    background_rows: int
    evaluations: int

    @property
    def even(self) -> np.ndarray:
        """The places of some explained rows that each stand for as many others: for plots, which weigh all
        alike."""
        heaviest = max(np.quantile(self.weights, 0.75), 1 / PLOTTED_ROWS)
        if len(self.rows) <= PLOTTED_ROWS and self.weights.min() > heaviest / 2:
            return np.argsort(self.rows)
        places = np.flatnonzero(np.diff((np.cumsum(self.weights) / heaviest + 0.5).astype(int), prepend=0))
        return places[np.argsort(self.rows[places])]

    @property
    def words_only(self) -> bool:
        return (
            isinstance(self.masker, TableMasker) and len(self.masker.texts) == len(self.masker.columns) == 1
        )

    def drifts(self) -> "Explained":
        """The same, with each row's drift in place of its values. Only removal measures one."""
        return replace(
            self, overall=[Attribution(each.base, np.asarray(each.drift)) for each in self.overall]
        )

    def table(self) -> np.ndarray:
        """Rows by columns by outputs."""
        width, pairs = len(self.masker.columns), zip(self.rows.tolist(), self.overall, strict=True)
        return np.array([by_column(self.masker.players(row), each.values, width) for row, each in pairs])


def own_scale(sample: Sample) -> str:
    return "target" if not sample.task.has_classes else "probability" if sample.probabilities else "score"


def explained_output(sample: Sample, row: int) -> int:
    """The positive class in binary, the predicted one in multiclass."""
    if sample.task.averages_classes and sample.predicted is not None:
        return int(sample.predicted[row])
    return int(sample.task.has_positive)


def by_column(players: list[Player], values: np.ndarray, width: int) -> np.ndarray:
    total = np.zeros((width, *values.shape[1:]))
    np.add.at(total, np.array([player.column for player in players], dtype=int), values)
    return total
