"""The user's model as a function of coalitions."""

from collections.abc import Sequence

import numpy as np

from reportgen.explain.maskers import Coalitions, masker_for
from reportgen.explain.stratified import WeightedRows
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import ScoreLayout
from reportgen.models.model import Model

# Every call to a model has a fixed cost, so batches are as large as 32 MB of numbers.
CELLS_PER_CALL = 4_000_000


def own_scale(sample: Sample) -> str:
    return "target" if not sample.task.has_classes else "probability" if sample.probabilities else "score"


def output_classes(layout: ScoreLayout) -> list[int]:
    """The class of each of the model's outputs, where a lone output counts as the second of two."""
    return layout.columns if len(layout.columns) > 1 else [1 - layout.columns[0], layout.columns[0]]


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Of each of two classes; finite even where the model is sure."""
    no, yes = np.log(probabilities.clip(np.finfo(float).epsneg)).T
    return np.column_stack([no - yes, yes - no])


class MaskedModel:
    def __init__(
        self, model: Model, sample: Sample, background: WeightedRows, seed: int, scale: str | None = None
    ) -> None:
        self.model, self.sample, self.background, self.seed = model, sample, background, seed
        self.masker = masker_for(model.data, sample.features, background.rows)
        self.scale = scale or own_scale(sample)
        self.evaluations = 0

    def __call__(self, coalitions: Sequence[Coalitions]) -> list[np.ndarray]:
        """For each row, its versions by the model's outputs."""
        outputs: list[np.ndarray] = []
        batch: list[Coalitions] = []
        cells = 0
        for number, each in enumerate(coalitions, 1):
            batch.append(each)
            cells += each.masks.size
            if cells >= CELLS_PER_CALL or number == len(coalitions):
                output = self.model.output(self.sample, self.masker.batch(batch))
                ends = np.cumsum([len(part.masks) for part in batch])
                outputs += np.split(log_odds(output) if self.scale == "log_odds" else output, ends[:-1])
                self.evaluations += len(output)
                batch, cells = [], 0
        return outputs

    def rng(self, row: int, purpose: str) -> np.random.Generator:
        """Seeded by the row, so that its values do not depend on what else is explained."""
        return np.random.default_rng([self.seed, row, *purpose.encode()])
