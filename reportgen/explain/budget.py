"""How much to ask of a model. Counted in rows given to it, never in seconds, so that results repeat."""

from typing import NamedTuple

import numpy as np

from reportgen.explain.maskers import masker_for
from reportgen.explain.rows import Picker
from reportgen.inputs.sample import Sample
from reportgen.models import estimators
from reportgen.models.model import Model

# With LIME and the cases, a model that takes 1 ms a row is done within a minute.
USUAL, PER_CASE, LIME, TABLE_LIME = 36_000, 1_500, 800, 1_000
# Trees, linear models and small networks from these libraries are fast enough to be asked more.
QUICK, QUICK_NARROW, QUICK_WIDE = 54_000, 100_000, 120_000
CASE_WALKS, QUICK_PER_CASE, QUICK_LIME = 50, 8_000, 3_000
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
# Shapley values held at once, which limits the rows of a very wide table.
VALUES = 20_000_000
DONORS, FEWEST_DONORS = 20, 4
# A round gives each row two partners.
ROUNDS, FEWEST_ROUNDS, MOST_ROUNDS = 6, 2, 256
# More rows miss less of the test set, and more rounds leave less noise in each. This ratio evens the two.
ROWS_PER_ROUND, PAIRED_ROWS = 80, 1000
# Where a mimic can take out the noise, more goes to rows. Under five rounds it learns the noise instead.
MIMIC_ROUNDS, MIMIC_ROWS_PER_ROUND = 5, 200
# Rows explained for each row that the weights are worth.
SPARE = 3
ROWS, FEWEST_ROWS, PILOT_ROWS = 600, 40, 20


class Plan(NamedTuple):
    paired: bool
    """Whether the explained rows can be each other's background: all players are whole columns."""
    donors: int
    """How many each row is walked to from."""
    rows: int
    per_case: int
    lime: int
    mimic: bool = False
    """Whether one may steady the values. With many columns or classes it would cost more and help less."""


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

    room = VALUES // (len(masker.columns) * max(len(sample.classes), 1))
    if model.text_network:
        allowed = float(np.clip(TRANSFORMER_SHARE * sample.rows, TRANSFORMER_LEAST, USUAL))
        return Plan(False, 1, rows(allowed * heft, 2), TRANSFORMER_PER_CASE, TRANSFORMER_PER_CASE)
    if not masker.fills_in:
        return Plan(False, 1, max(2, min(rows(USUAL, 2), room)), per_case, lime)
    narrow = len(masker.columns) <= NARROW
    allowed, lime = USUAL, max(lime, int(TABLE_LIME / heft))
    if type(estimators.core(model.estimator)).__module__.startswith(_QUICK_MODULES):
        allowed = int(np.clip(FEWEST_ROWS * DONORS * walk, QUICK, QUICK_WIDE))
        # Texts are slow to vectorise, whatever the model.
        if narrow and (picker.heavy_tailed or not texts):
            allowed = QUICK_NARROW
        if not texts:
            per_case, lime = int(np.clip(CASE_WALKS * walk, per_case, QUICK_PER_CASE)), QUICK_LIME
    fewest_rows = min(FEWEST_ROWS, sample.rows)
    if texts:
        donors = int(np.clip(allowed / (fewest_rows * walk) // 2 * 2, FEWEST_DONORS, DONORS))
        return Plan(False, donors, rows(allowed, donors), per_case, lime)
    # Two rows are joined by a walk in each direction, whose ends are known beforehand.
    pairs = min(allowed / (2 * max(walk - 2, 1)), room)
    mimic = narrow and not sample.task.averages_classes
    usual_rounds, ratio = (MIMIC_ROUNDS, MIMIC_ROWS_PER_ROUND) if mimic else (ROUNDS, ROWS_PER_ROUND)
    rounds = np.clip(pairs // fewest_rows, FEWEST_ROUNDS, usual_rounds)
    count = int(np.clip(min(pairs / rounds, np.sqrt(pairs * ratio)), 4, PAIRED_ROWS))
    # Under very uneven weights, the few rows that count must meet each other often.
    count = min(count, len(picker.pool), int(SPARE / (picker.share**2).sum()))
    return Plan(True, int(np.clip(pairs // count, rounds, MOST_ROUNDS)), count, per_case, lime, mimic)
