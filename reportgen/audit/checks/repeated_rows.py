"""A test set that was stacked, or multiplied by a join, holds less evidence than its intervals assume."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.audit.check import AuditCheck, Clear, Leak, passed, unchecked
from reportgen.audit.checks.copies import NATURAL_SHARE, PROBED_ROWS, SAME_OBSERVATION, coinciding, repeated
from reportgen.audit.checks.oversampling import Oversampling
from reportgen.audit.pool import Pool
from reportgen.audit.retesting import Retester
from reportgen.diagnosis.evidence import column_keys, combined
from reportgen.results.decision import FEWEST_ROWS

# Of the distinct test rows. A join that multiplies rows repeats most of them.
MOSTLY_REPEATED = 0.5


class RepeatedRows(AuditCheck):
    name = "repeated_rows"
    leaks = ("repeated_rows",)

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        sample = pool.sample
        if pool.is_sampled or Oversampling.name in pool.found:
            yield unchecked("needs_memory" if pool.is_sampled else "oversampled")
            return
        answers = [None if sample.scores is None else sample.scores[:, -1], sample.predicted, sample.truth]
        outcome = combined(
            np.array([pd.util.hash_array(each.astype(np.float32)) for each in answers if each is not None])
        )
        if (features := _keys_if_repeated(pool, outcome)) is not None:
            row = pd.factorize(combined(features) + outcome)[0]
            times = np.bincount(row)
            copies = int(np.gcd.reduce(times))
            stacked = len(times) >= FEWEST_ROWS and copies > 1
            if stacked or _are_multiplied(pool, features, times):
                # A stack keeps the duplicates that the rows had of their own.
                turn = pd.Series(row).groupby(row).cumcount().to_numpy()
                once = sample.take(np.flatnonzero(turn % (copies if stacked else sample.rows) == 0))
                facts = {"rows": sample.rows, "distinct": once.rows}
                yield Leak("repeated_rows", facts, retester.on_sample("each_row_once", once), True)
                return
        yield passed("not_repeated")


def _are_multiplied(pool: Pool, features: np.ndarray, times: np.ndarray) -> bool:
    """Rows that coincide in a coarse table differ in their targets, and would coincide by chance too."""
    agree = len(np.unique(combined(features))) >= SAME_OBSERVATION * len(times)
    return bool(
        agree and (times > 1).mean() >= MOSTLY_REPEATED and coinciding(features, pool) < NATURAL_SHARE
    )


def _keys_if_repeated(pool: Pool, key: np.ndarray) -> np.ndarray | None:
    """A hash of each test cell. None as soon as a few rows are seen to have no twin, which takes a column or
    two."""
    features, alike = pool.sample.features, np.arange(len(key))
    probes, keys = pool.some(alike, PROBED_ROWS), []
    for name in features.named("number", "category", "date", "text", "pixel"):
        keys.append(column_keys([features.frame], [name], features.kinds)[0])
        key = combined(np.array([key, keys[-1][alike]]))
        probed = key[np.searchsorted(alike, probes)]
        matches = pd.Series(key).isin(probed).to_numpy()
        alike, key = alike[matches], key[matches]
        if np.isin(probed, key[repeated(key)]).mean() < 0.8 * MOSTLY_REPEATED:
            return None
    return np.array(keys) if keys else None
