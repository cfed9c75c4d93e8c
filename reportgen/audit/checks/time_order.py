"""Rows in time order that were split at random, so that the model trained on the test rows' future."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.audit.check import AuditCheck, Clear, Leak, passed, unchecked
from reportgen.audit.pool import Pool, neighbouring_pairs
from reportgen.audit.retesting import Retester
from reportgen.inputs.columns import as_floats, words_of

# A split is forward while no more than this share of the test rows come before the last training rows.
OVERLAP = 0.1
# A date that nobody named as `time` counts when rows next to each other in it have like targets.
SMALLEST_LIKENESS, SURE_Z = 0.03, 4.0
# The errors of a period go together, so an estimate's interval resamples this many whole periods.
PERIODS = 20
# These describe a person or a thing, and do not say when the row was observed.
_ATTRIBUTE = re.compile(
    r"birth|born|\bdob\b|nacim|sign ?up|regist|join|hire|\balta\b|built|construc|found|expir|caduc|venc|since"
)
_PERIOD = re.compile(
    r"\b(t|time|timestamp|ts|date|day|week|month|year|yr|period|visit|fecha|dia|semana|mes|ano|periodo)\b"
)


def clocks(pool: Pool, *, numbered: bool = False) -> dict[str, np.ndarray]:
    """Each row's time, by each column that may hold it. With `numbered`, years and the like too."""
    if (time := pool.options.time) is not None:
        return {time: pool.numbers(time)} if time in pool.shared else {}
    found = {
        name: pool.numbers(name)
        for name in pool.shared
        if (pool.kinds[name] == "date" and not _ATTRIBUTE.search(words_of(name)))
        or (numbered and pool.kinds[name] != "category" and _PERIOD.search(words_of(name)))
    }
    indexes = [pool.training.index, pool.sample.index] if pool.training else []
    if indexes and all(isinstance(index, pd.DatetimeIndex) for index in indexes):
        found[str(indexes[1].name or "index")] = np.concatenate(
            [as_floats(pd.Series(each), "date") for each in indexes]
        )
    return {name: when for name, when in found.items() if len(np.unique(when[~np.isnan(when)][:5000])) > 1}


def _early_share(pool: Pool, when: np.ndarray, series: np.ndarray | None = None) -> float:
    """Of the test rows, those that come before the end of train, or of their own series in train."""
    if series is None:
        return float(np.mean(when[pool.test] < np.nanquantile(when[pool.train], 0.99)))
    ends = pd.Series(when[pool.train]).groupby(series[pool.train]).max().reindex(series[pool.test]).to_numpy()
    return float(np.mean(~(when[pool.test] >= ends)))


def is_forecast(pool: Pool, series: np.ndarray | None = None) -> bool:
    """Whether the test rows come after the training rows: all of them, or those of each series."""
    if pool.training is None:
        return pool.options.time is not None
    return any(
        _early_share(pool, when) <= OVERLAP
        or (series is not None and _early_share(pool, when, series) <= OVERLAP)
        for when in clocks(pool, numbered=True).values()
        if not np.isnan(when[pool.test]).all()
    )


class TimeOrder(AuditCheck):
    name = "time_order"
    leaks = ("random_split",)
    needs_train = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        declared, found = pool.options.time is not None, clocks(pool)
        if not found:
            yield unchecked("needs_column", column=pool.options.time) if declared else unchecked("needs_time")
            return
        cluster = pool.options.cluster
        series = pool.codes(cluster) if isinstance(cluster, str) and cluster in pool.shared else None
        early = {name: _early_share(pool, when) for name, when in found.items()}
        if series is not None:
            early = {
                name: min(share, _early_share(pool, found[name], series)) for name, share in early.items()
            }
        if early[name := min(early, key=lambda name: early[name])] <= OVERLAP:
            yield passed("forward", column=name)
            return
        shuffled = pool.rng().permutation(len(pool.truth))
        orders = {
            name: shuffled[np.argsort(when[shuffled], kind="stable")][: np.count_nonzero(~np.isnan(when))]
            for name, when in found.items()
        }
        likeness = {name: pool.likeness(*neighbouring_pairs(order)) for name, order in orders.items()}
        name = max(likeness, key=lambda name: likeness[name])
        if not declared and not (likeness[name][0] >= SMALLEST_LIKENESS and likeness[name][1] > SURE_Z):
            yield passed("timeless", column=name)
            return
        rows = pool.some(np.sort(orders[name]), retester.most_rows)
        order = orders[name][np.isin(orders[name], rows)]
        past, future = np.split(order, [len(order) * len(pool.train) // len(pool.truth)])
        period = np.zeros(len(pool.truth), dtype=int)
        period[future] = np.arange(len(future)) * PERIODS // max(len(future), 1)
        retest = retester.on_splits("forward", rows, [(past, future)], period)
        yield Leak("random_split", {"column": name, "share": early[name]}, retest, declared)
