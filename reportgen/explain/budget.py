"""How much to ask of a model. Counted in rows given to it, never in seconds, so that results repeat."""

from typing import NamedTuple

import numpy as np

from reportgen.explain.maskers import masker_for
from reportgen.explain.rows import Picker
from reportgen.inputs import estimators
from reportgen.inputs.model import Model
from reportgen.inputs.sample import Sample

# With LIME and the cases, a model that takes 1 ms a row is done within a minute.
USUAL, PER_CASE, LIME = 36_000, 1_500, 800
# Trees, linear models and small networks from these libraries are fast enough to be asked more.
QUICK = 120_000
_QUICK_MODULES = (
    "sklearn.ensemble",
    "sklearn.tree",
    "sklearn.linear_model",
    "sklearn.neural",
    "lightgbm",
    "xgboost",
    "catboost",
)
# A transformer is asked about as much again as it took to predict the test set, in shorter texts.
TRANSFORMER_SHARE, TRANSFORMER_LEAST, TRANSFORMER_PER_CASE = 0.75, 600, 100
# With so few columns each has a large share, which takes more rows to pin down to two decimals.
NARROW = 10
# A longer text counts as several rows.
USUAL_CHARACTERS = 1_500
# Shapley values held at once, which limits the rows of a very wide sparse matrix.
VALUES = 20_000_000
DONORS, FEWEST_DONORS = 20, 4
ROWS, FEWEST_ROWS, PILOT_ROWS = 600, 40, 20


class Plan(NamedTuple):
    donors: int
    rows: int
    per_case: int
    lime: int


def plan(model: Model, sample: Sample, picker: Picker) -> Plan:
    """Donors give way before rows fall too low."""
    pilot = picker.pick(PILOT_ROWS, tilted=picker.heavy_tailed).rows
    masker = masker_for(model.data, sample.features, pilot)
    walk = float(np.mean([masker.differs(row).sum(axis=1).mean() + 1 for row in pilot.tolist()]))

    texts = [
        sample.features.frame[name].iloc[pilot].fillna("")
        for name in sample.features.named("text")
        if name in model.columns
    ]
    heft = max(1.0, sum(column.astype(str).str.len().mean() for column in texts) / USUAL_CHARACTERS)
    per_case, lime = int(PER_CASE / heft), max(int(LIME / heft), LIME // 3)

    def rows(allowed: float, walks: int) -> int:
        return int(np.clip(allowed / (walks * walk * heft), 4, ROWS))

    if model.text_network:
        allowed = float(np.clip(TRANSFORMER_SHARE * sample.rows, TRANSFORMER_LEAST, USUAL))
        return Plan(1, rows(allowed * heft, 2), TRANSFORMER_PER_CASE, TRANSFORMER_PER_CASE)
    if not masker.fills_in:
        return Plan(
            1,
            max(2, min(rows(USUAL, 2), VALUES // (len(masker.columns) * max(len(sample.classes), 1)))),
            per_case,
            lime,
        )
    allowed = USUAL
    if type(estimators.core(model.estimator)).__module__.startswith(_QUICK_MODULES):
        narrow = (QUICK if picker.heavy_tailed else 1.5 * USUAL) * (len(masker.columns) <= NARROW)
        allowed = max(USUAL, narrow, min(QUICK, FEWEST_ROWS * DONORS * walk))
    donors = int(np.clip(allowed / (min(FEWEST_ROWS, sample.rows) * walk) // 2 * 2, FEWEST_DONORS, DONORS))
    return Plan(donors, rows(allowed, donors), per_case, lime)
