"""The columns to ask about: one that is known only after the outcome looks just like a good feature."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from reportgen.audit.pool import Pool
from reportgen.audit.retesting import SHUFFLED_ROWS, Retester
from reportgen.diagnosis.scorer import own_output
from reportgen.inputs.columns import as_floats
from reportgen.results.audit import Question
from reportgen.segments.conditions import MOST_COLUMNS

# Only so many of the likeliest columns are shuffled, since each costs a call to the model.
CANDIDATES = 3
# Of the model's skill. A model that leans this much on one column stands or falls with it.
LARGE_SHARE = 0.25
# Of a number, to see how far it follows the model's output.
BINS = 10


def ask(pool: Pool, retester: Retester, important: Sequence[str], settled: Collection[str]) -> list[Question]:
    """`settled` are the columns that a finding already names, or that the author vouches for."""
    vouched = {code.partition(":")[2] for code in pool.options.accept}
    names = [name for name in pool.read("number", "category", "date") if name not in {*settled, *vouched}]
    if pool.model is None:
        return [
            Question(name)
            for name, (what, _) in pool.evidence.proxies.items()
            if what == "target" and name in names
        ][:CANDIDATES]
    ranked = [name for name in important if name in names] or _by_association(pool, names[:MOST_COLUMNS])
    shares = retester.skill_lost(*([name] for name in ranked[:CANDIDATES])) or []
    asked = [
        Question(name, share) for name, share in zip(ranked, shares, strict=False) if share >= LARGE_SHARE
    ]
    return sorted(asked, key=lambda question: -(question.share or 0))


def _by_association(pool: Pool, names: Sequence[str]) -> list[str]:
    """By the variance of the model's output that each accounts for, less what its levels would by chance."""
    sample = pool.sample
    rows = pool.some(np.arange(sample.rows), SHUFFLED_ROWS)
    output = own_output(sample, rows)
    output = output[:, np.argsort(-output.var(axis=0), kind="stable")[:BINS]]
    output = output - output.mean(axis=0)

    def explained(name: str) -> float:
        column = sample.features.frame[name].iloc[rows]
        if pool.kinds[name] == "category":
            level = pd.factorize(column)[0] + 1
        else:
            values = np.nan_to_num(as_floats(column, pool.kinds[name]), nan=-np.inf)
            level = np.searchsorted(np.sort(values), values) * BINS // len(values)
        size = np.bincount(level)
        between = sum(np.bincount(level, each) ** 2 @ (1 / size.clip(1)) for each in output.T)
        return float(between - np.count_nonzero(size) * output.var(axis=0).sum())

    return sorted(names, key=explained, reverse=True)
