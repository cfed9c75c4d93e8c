"""How much to ask of a model. Counted in rows given to it, never in seconds, so that results repeat."""

from typing import NamedTuple

import numpy as np

from reportgen.explain.maskers import masker_for
from reportgen.explain.stratified import RowSampler
from reportgen.inputs.sample import Sample
from reportgen.models import estimators
from reportgen.models.model import Model

# For any model. One that takes 1 ms a row is then done within a minute, cases included.
OVERALL, CASE_SHAP, TEXT_LIME, TABLE_LIME = 36_000, 1_500, 800, 1_000
# Trees, linear models and small networks from these libraries answer this many rows in about a second.
FAST_OVERALL, FAST_OVERALL_WIDE, FAST_CASE_SHAP, FAST_LIME = 54_000, 120_000, 8_000, 3_000
_FAST_MODULES = (
    *(f"sklearn.{module}" for module in ("ensemble", "tree", "linear_model", "neural")),
    *("lightgbm", "xgboost", "catboost"),
)
# A transformer is asked about as much again as it took to predict the test set, in shorter texts.
TRANSFORMER_SHARE, TRANSFORMER_LEAST, TRANSFORMER_CASE = 0.75, 600, 100
# A longer text costs as much as several rows.
CHARACTERS_PER_ROW = 1_500
# Shapley values held at once (160 MB), which limits the rows of a very wide table.
MOST_VALUES = 20_000_000
# Enough rows to estimate what a permutation costs.
PILOT_ROWS = 20
# Under 40 rows a ranking is mostly chance. Past 600 it barely moves, but the pairwise method gets rows
# cheaply, until its equations grow slow to solve.
FEWEST_ROWS, MOST_ROWS, MOST_PAIRWISE_ROWS = 40, 600, 1000
# Background rows for one explained row: 4 is the least that gives two antithetic pairs to compare.
FEWEST_BACKGROUND, MOST_BACKGROUND = 4, 20
# These leave a case with a seventh of one permutation's noise.
CASE_PERMUTATIONS = 50
# Pairs for each row. It takes 2 to measure the noise, and under 6 that noise inflates weak columns.
FEWEST_PAIRS, ENOUGH_PAIRS, MOST_PAIRS = 2, 6, 256
# More rows miss less of the test set, and more pairs leave less noise in each. This ratio evens the two.
ROWS_PER_PAIR = 45
# Under very uneven weights, more rows than this for each effective one only keep the heavy rows apart.
ROWS_PER_EFFECTIVE_ROW = 3


class Budget(NamedTuple):
    pairwise: bool
    """Whether the explained rows can be each other's background, which needs a dense table with no text."""
    rows: int
    background: int
    """How many background rows each explained row is compared with."""
    case_shap: int
    case_lime: int


def plan(model: Model, sample: Sample, sampler: RowSampler) -> Budget:
    """On a tight budget each row gets a smaller background first, and only then are fewer rows explained."""
    pilot = sampler.draw(PILOT_ROWS).rows
    masker = masker_for(model.data, sample.features, pilot)
    permutation_cost = float(np.mean([masker.permutation_cost(row) for row in pilot.tolist()]))
    texts = [name for name in sample.features.named("text") if name in model.columns]
    characters = sum(
        sample.features.frame[name].iloc[pilot].dropna().astype(str).str.len().sum() for name in texts
    )
    row_cost = max(1.0, characters / len(pilot) / CHARACTERS_PER_ROW)
    case_shap = int(CASE_SHAP / row_cost)
    # LIME fits a weight to each of up to 150 words, so even a long text needs more neighbours than that.
    case_lime = int(max((TABLE_LIME if masker.uses_background else TEXT_LIME) / row_cost, TEXT_LIME / 3))

    def affordable_rows(overall: float, permutations: int) -> int:
        return int(np.clip(overall / (permutations * permutation_cost * row_cost), 4, MOST_ROWS))

    fitting_rows = MOST_VALUES // (len(masker.columns) * max(len(sample.classes), 1))
    if model.text_network:  # It truncates long texts, so they cost no more.
        masked_texts = np.clip(TRANSFORMER_SHARE * sample.rows, TRANSFORMER_LEAST, OVERALL) * row_cost
        return Budget(False, affordable_rows(masked_texts, 2), 1, TRANSFORMER_CASE, TRANSFORMER_CASE)
    if not masker.uses_background:
        return Budget(False, max(2, min(affordable_rows(OVERALL, 2), fitting_rows)), 1, case_shap, case_lime)

    overall, fewest_rows = OVERALL, min(FEWEST_ROWS, sample.rows)
    if type(estimators.core(model.estimator)).__module__.startswith(_FAST_MODULES):
        wanted = FEWEST_ROWS * MOST_BACKGROUND * permutation_cost
        overall = int(np.clip(wanted, FAST_OVERALL, FAST_OVERALL_WIDE))
        if not texts:  # Texts are slow to vectorise, whatever the model.
            case_shap = int(np.clip(CASE_PERMUTATIONS * permutation_cost, case_shap, FAST_CASE_SHAP))
            case_lime = FAST_LIME
    if texts:
        even = overall / (fewest_rows * permutation_cost) // 2 * 2
        background = int(np.clip(even, FEWEST_BACKGROUND, MOST_BACKGROUND))
        return Budget(False, affordable_rows(overall, background), background, case_shap, case_lime)

    # A pair of rows takes a permutation and its reverse, less their two ends, which are the rows themselves.
    pairs = min(overall / (2 * max(permutation_cost - 2, 1)), fitting_rows)
    pairs_per_row = np.clip(pairs // fewest_rows, FEWEST_PAIRS, ENOUGH_PAIRS)
    rows = int(np.clip(min(pairs / pairs_per_row, np.sqrt(pairs * ROWS_PER_PAIR)), 4, MOST_PAIRWISE_ROWS))
    rows = min(rows, len(sampler.pool), int(ROWS_PER_EFFECTIVE_ROW / (sampler.weights**2).sum()))
    return Budget(True, rows, int(np.clip(pairs // rows, pairs_per_row, MOST_PAIRS)), case_shap, case_lime)
