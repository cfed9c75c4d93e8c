"""The one checked sample that every later step reads."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reportgen.inputs.columns import Features
from reportgen.inputs.labels import Classes
from reportgen.inputs.scores import ScoreLayout
from reportgen.resampling import SamplingDesign
from reportgen.results.base import Label
from reportgen.results.report import ScoreReading
from reportgen.tasks import Task


@dataclass(frozen=True)
class Sample:
    """The test rows that have a truth. Classes are positions in `classes`; in binary, 1 is positive."""

    task: Task
    truth: np.ndarray
    predicted: np.ndarray | None
    """None where scores came with no threshold."""
    position: np.ndarray
    """Each row's place in the user's data; -1 on Spark, whose rows have no order."""
    index: pd.Index
    features: Features
    labels: Classes | None = None
    scores: np.ndarray | None = None
    """One column per class."""
    layout: ScoreLayout | None = None
    score_reading: ScoreReading | None = None
    threshold: float | None = None
    weight: np.ndarray | None = None
    """Scaled to a mean of 1."""
    cluster: np.ndarray | None = None
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    row_id: pd.Series | None = None
    without_truth: int = 0

    def design(self, seed: int) -> SamplingDesign:
        return SamplingDesign.of_rows(self.rows, seed, self.weight, self.cluster)

    @property
    def rows(self) -> int:
        return len(self.truth)

    @property
    def classes(self) -> list[Label]:
        return self.labels.values if self.labels else []

    @property
    def probabilities(self) -> bool:
        return self.layout is not None and self.layout.probabilities

    @property
    def lacks_scores(self) -> str | None:
        """Why there are none."""
        if self.scores is not None:
            return None
        return self.score_reading.kind if self.score_reading else "no_scores"

    def take(self, rows: np.ndarray) -> "Sample":
        arrays = {
            name: getattr(self, name)
            for name in ("truth", "predicted", "position", "index", "scores", "weight", "cluster")
        }
        frames = {name: getattr(self, name) for name in ("groups", "row_id")}
        return replace(
            self,
            features=replace(
                self.features,
                frame=self.features.frame.iloc[rows].reset_index(drop=True)
                if self.features.kinds
                else self.features.frame,
            ),
            **{name: values[rows] for name, values in arrays.items() if values is not None},
            **{
                name: frame.iloc[rows].reset_index(drop=True)
                for name, frame in frames.items()
                if frame is not None and not frame.empty
            },
        )

    def place(self, row: int) -> int | None:
        return int(self.position[row]) if self.position[row] >= 0 else None

    def label(self, value: float) -> Label:
        """A truth or a prediction as the user knows it."""
        return self.classes[int(value)] if self.labels else float(value)

    def loss(self) -> np.ndarray:
        assert self.predicted is not None
        return self.task.loss(self.truth, self.predicted)
