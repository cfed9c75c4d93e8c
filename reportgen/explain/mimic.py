"""Takes noise out of a table's Shapley values without asking the user's model anything more.

A small boosted model learns the answers already given, and is cheap enough for many more walks. Shapley
values add up, so the user's are the mimic's plus those of what the mimic misses. Only that remainder keeps
the noise of the few walks.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.explain.maskers import Request, TableMasker
from reportgen.explain.pairs import Paired, Ring, walks_variance
from reportgen.explain.rows import Picked
from reportgen.explain.sampling import Game
from reportgen.inputs.columns import as_floats

# The standard error that walks may leave in a column's share of the importance.
TOLERATED = 0.003
# What the mimic is asked: in all, and at most in times what the model was.
EVALUATIONS, MOST_TIMES = 350_000, 10
TREES = {"max_iter": 50, "learning_rate": 0.3, "max_leaf_nodes": 127, "min_samples_leaf": 10}


def is_needed(found: Paired, picked: Picked) -> bool:
    error = np.sqrt(walks_variance(found.noise[:, :, -1], picked.weights).max())
    total = (picked.weights @ abs(found.values[:, :, -1])).sum()
    return bool(error > TOLERATED * total)


def steadied(game: Game, picked: Picked, ring: Ring, played: Sequence[np.ndarray], found: Paired) -> Paired:
    """`found` is what `ring` made of `played`, for one output or for two classes."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    assert isinstance(game.masker, TableMasker)
    values, noisy = found.values[:, :, -1], found.noise.any(axis=(0, 2))
    place = {row: number for number, row in enumerate(picked.rows.tolist())}
    numbers = _as_numbers(game.masker, values)

    def mixed(table: np.ndarray, requests: Sequence[Request]) -> np.ndarray:
        return np.concatenate(
            [np.where(on, table[place[row]], table[donors]) for row, on, donors in requests]
        )

    # Columns that take part in no interaction are exact already, and stay so by being kept from the mimic.
    target = np.concatenate(played)[:, -1] - mixed(values, ring.walks.requests)[:, ~noisy].sum(axis=1)
    centre, scale = target.mean(), np.ptp(target)
    model = HistGradientBoostingRegressor(**TREES, early_stopping=False, random_state=0)
    model.fit(mixed(numbers, ring.walks.requests)[:, noisy], (target - centre) / scale)
    # What raises the positive class lowers the other.
    signs = np.array([-1, 1])[-found.values.shape[2] :]

    def mimicked(requests: Sequence[Request]) -> list[np.ndarray]:
        answers = np.outer(scale * model.predict(mixed(numbers, requests)[:, noisy]), signs)
        return np.split(answers, np.cumsum([len(each.masks) for each in requests])[:-1])

    missed = ring.solve(list(map(np.subtract, played, mimicked(ring.walks.requests))))
    rounds = int(ring.donors.size / len(values) * min(EVALUATIONS / len(target), MOST_TIMES))
    longer = Ring(replace(game, seed=game.seed + 1), picked, rounds)
    learnt = longer.solve(mimicked(longer.walks.requests))
    return Paired(found.base, learnt.values + missed.values, np.hypot(learnt.noise, missed.noise))


def _as_numbers(masker: TableMasker, values: np.ndarray) -> np.ndarray:
    """The background, in a form that trees can split: a level becomes its mean Shapley value."""
    rows, columns = masker.data.iloc[masker.background], []
    for j, name in enumerate(masker.columns):
        kind = masker.features.kinds[name]
        if kind in ("number", "date"):
            columns.append(pd.Series(as_floats(rows[name], kind)).rank())
        else:
            columns.append(
                pd.Series(values[:, j]).groupby(masker.codes(j)[masker.background]).transform("mean")
            )
    return np.column_stack(columns)
