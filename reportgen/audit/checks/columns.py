"""Columns that hand the model the answer: one that gives the target away, several that add up to it, and a
row number or key."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.audit.check import AuditCheck, Clear, Leak, passed, unchecked
from reportgen.audit.checks.time_order import is_forecast
from reportgen.audit.pool import Pool, neighbouring_pairs
from reportgen.audit.retesting import Retester
from reportgen.inputs import score_names
from reportgen.results.decision import FEWEST_ROWS

# Of the model's skill. A model that loses less when some columns are shuffled does not lean on them.
LEANS = 0.03
# With no clone to measure the harm, a column must carry this much of the skill to count against the model.
LEANS_HEAVILY = 0.1
# Of the target, as much as a column must tell to be called a giveaway.
NEAR_PERFECT = 0.97
# In a forecast, the last value of a slow series can tell this much of the target, and be fair.
LAST_VALUE = 0.999
# What rounding to cents may leave of the target's variance, in a sum that is exact.
ROUNDING = 1e-4
# An exact sum shows in any rows. A wide table is searched in the columns that follow the target best.
SUMMED_ROWS, SUMMED_COLUMNS, MOST_TERMS = 2000, 60, 8
# A row's neighbour in the order of a number has a like target: chance passes this once in 30,000 columns.
SURE_Z = 4.0


def _in_columns(
    check: AuditCheck,
    code: str,
    columns: Sequence[str],
    facts: dict[str, Any],
    pool: Pool,
    retester: Retester,
) -> list[Leak | Clear]:
    found: list[Leak | Clear] = []
    for names in check.by_acceptance(pool, columns):
        lost = next(iter(retester.skill_lost(names) or ()), None)
        # A model may ignore these only because a column that was set aside tells it the same.
        ignored = lost is not None and lost < LEANS and not retester.set_aside
        retest = None if ignored else retester.without_columns(names)
        if retest or lost is None or lost >= LEANS_HEAVILY:
            found.append(Leak(code, {"column": names[0], "columns": names, **facts}, retest, False, names))
    return found


class Giveaway(AuditCheck):
    name = "giveaway"
    leaks = ("giveaway", "sum_of_columns")
    by_column = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        if pool.sample.rows < FEWEST_ROWS:
            yield unchecked("few_rows")
            return
        read = pool.read("number", "category", "date", "text", "identifier")
        shares = {name: share for name, share in _telling(pool).items() if name in read}
        if shares and not pool.sample.task.has_classes and is_forecast(pool):
            shares = {name: share for name, share in shares.items() if share > LAST_VALUE}
        # Where a third of the columns each tell the target, the task is an easy one.
        if len(shares) > 1 and len(shares) > len(read) / 3:
            shares = {name: share for name, share in shares.items() if pool.kinds[name] == "category"}
        terms = _terms(pool)
        code = (
            "sum_of_columns"
            if 1 < len(terms) < len(read) and _could_explain_the_score(pool, 1)
            else "giveaway"
        )
        columns = terms if code == "sum_of_columns" else sorted(shares, key=lambda name: -shares[name])
        facts = {"share": shares[columns[0]]} if code == "giveaway" and columns else {}
        # A model with one column has nothing else to go on, so that column is a question and not a finding.
        found = _in_columns(self, code, columns, facts, pool, retester) if len(read) > 1 else []
        yield from found or [passed("no_giveaway")]


def _telling(pool: Pool) -> dict[str, float]:
    """The columns that all but determine the target, with how much of it."""
    found, fit = {}, _fit(pool)
    for name, (what, share) in pool.evidence.proxies.items():
        if what == "target" and _could_explain_the_score(pool, share):
            found[name] = share
        # Near-perfect predictions that follow a column may have been copied from it, if train had it too.
        elif what == "output" and pool.training and fit >= NEAR_PERFECT and not score_names.is_output(name):
            found[name] = fit
    return found


def _fit(pool: Pool) -> float:
    """The share of the target that the model accounts for."""
    evaluation = pool.evidence.evaluation
    metric = "roc_auc" if pool.sample.predicted is None else "kappa" if evaluation.task.has_classes else "r2"
    return evaluation.measure(metric).value or 0.0


def _could_explain_the_score(pool: Pool, share: float) -> bool:
    """Saved predictions do not say what the model read. One that had read such a column would be as right as
    it is."""
    slack = 1e-9 if pool.sample.task.has_classes else 0.005
    return pool.model is not None or 1 - _fit(pool) <= 1.5 * (1 - share) + slack


def _terms(pool: Pool) -> list[str]:
    """The columns whose sum, difference, product or ratio is the target."""
    names = pool.read("number")
    if pool.sample.task.has_classes or len(names) < 2:
        return []
    rows = pool.some(pool.test, SUMMED_ROWS)
    table, truth = np.column_stack([pool.numbers(name)[rows] for name in names]), pool.truth[rows]
    for values, target in ((table, truth), (np.log(table), np.log(truth))):
        usable = np.flatnonzero(np.isfinite(values).mean(axis=0) > 0.9)
        kept = np.isfinite(values[:, usable]).all(axis=1) & np.isfinite(target)
        if kept.sum() < FEWEST_ROWS or len(usable) < 2 or not np.ptp(target[kept]):
            continue
        x, y = values[kept][:, usable], target[kept]
        x, y = x - x.mean(axis=0), y - y.mean()
        spread = x.std(axis=0) + 1e-300
        best = np.argsort(-abs(y @ x) / spread, kind="stable")[: min(SUMMED_COLUMNS, len(y) // 3)]
        weights = np.linalg.lstsq(x[:, best] / spread[best], y, rcond=1e-9)[0] / spread[best]
        # A law of nature has any coefficients. A total has only ones.
        signs = np.where(abs(abs(weights) - 1) < 0.02, np.sign(weights), 0)
        if np.count_nonzero(signs) <= MOST_TERMS and (y - x[:, best] @ signs).var() <= ROUNDING * y.var():
            return [names[place] for place in sorted(usable[best[signs != 0]])]
    return []


class RowNumber(AuditCheck):
    name = "row_number"
    leaks = ("row_number",)
    by_column = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        telling = [name for name in pool.read("identifier", "number") if _is_telling_key(pool, name)]
        if telling and pool.model is None:
            yield unchecked("needs_model")
            return
        yield from _in_columns(self, "row_number", telling, {}, pool, retester) or [passed("no_key")]


def _is_telling_key(pool: Pool, name: str) -> bool:
    """A whole number that names each row, and whose order says something of the target."""
    first = pool.sample.features.frame[name].head(SUMMED_ROWS)
    if first.dtype.kind not in "fiu" or first.nunique() < 0.98 * len(first) or name == pool.options.time:
        return False
    values = pool.numbers(name)
    if np.isnan(values).any() or (values % 1).any():
        return False
    if pool.kinds[name] != "identifier" and np.ptp(values) > 10 * len(pd.unique(values)):
        return False
    # Beyond the numbers that it was trained on, a model can look nothing up.
    if len(pool.train) and values[pool.test].min() >= values[pool.train].max():
        return False
    return pool.likeness(*neighbouring_pairs(np.argsort(values, kind="stable")))[1] > SURE_Z
