"""The passes that count an engine's rows: the count table, the bins, the groups and the worst cases.

Their number, and the rows that they bring back, do not grow with the input.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce as fold
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.engines import bins, rules
from reportgen.engines.bins import ON_ENGINE
from reportgen.engines.expressions import is_missing, lookup, number
from reportgen.engines.sampling import Sampled
from reportgen.metrics import losses, reduce, worst
from reportgen.metrics.tables import Cells, Entries, Ranking, Totals
from reportgen.results.performance import WorstCase
from reportgen.results.report import Scale
from reportgen.results.segments import Condition
from reportgen.segments import groups
from reportgen.segments.conditions import Describer
from reportgen.segments.groups import Split
from reportgen.segments.population import Counted

BLOCKS, BLOCKED_CELLS = 256, 20_000
COUNTED_GROUPS = 300


class Reduced(Sampled):
    @property
    def unmeasurable(self) -> list[str]:
        kinds = Describer.of(self.searched, [], None).kinds
        return [name for name, kind in kinds.items() if not rules.can_measure(self.source, name, kind)]

    def _aggregate(
        self,
        keys: dict[str, nw.Expr],
        sums: dict[str, nw.Expr],
        span: nw.Expr | None = None,
        frame: Any = None,
    ) -> pd.DataFrame:
        """The rows and the weighted sums for each value of the keys, and the `low` and `high` of `span`."""
        if self.roles.weight:
            weight = nw.col("weight")
            sums = {name: value * weight for name, value in sums.items()} | {
                "weight": weight,
                "weight_squared": weight * weight,
            }
        ends = [] if span is None else [nw.col("span").min().alias("low"), nw.col("span").max().alias("high")]
        query = (self.frame if frame is None else frame).select(
            **keys, **sums, **({} if span is None else {"span": span})
        )
        query = query.group_by(*keys).agg(
            nw.len().alias("rows"), *(nw.col(name).sum() for name in sums), *ends
        )
        return self.source.collect(query).sort_values(list(keys), ignore_index=True)

    def _cell_keys(self, *, blocks: bool) -> dict[str, nw.Expr]:
        keys = {
            name: nw.col(name)
            for name in ("truth", "predicted")
            if self.template.labels and getattr(self.template, name) is not None
        }
        count = int(np.clip(BLOCKED_CELLS // len(self.value_counts.cells), 16, BLOCKS))
        return keys | ({"block": (nw.col("chance") * count).floor().cast(nw.Int16)} if blocks else {})

    def _terms(self) -> dict[str, nw.Expr]:
        truth, template = nw.col("truth"), self.template
        if template.labels is None:
            return losses.regression_terms(truth, nw.col("predicted"), self._mean, ON_ENGINE)
        if not template.probabilities:
            return {}
        miss = truth - ON_ENGINE.clip(self.scores[1], 0.0, 1.0) if template.task == "binary" else None
        return losses.probability_terms(nw.col("of_truth"), miss, ON_ENGINE)

    @property
    def _mean(self) -> float:
        return float(
            self.value_counts.cells["weighted_truth"].sum() / self.value_counts.cells["weight"].sum()
        )

    def _totals(self, table: pd.DataFrame, terms: Sequence[str], prefix: str = "") -> Totals:
        truth, predicted = (
            table[name].to_numpy(int) if name in table else None for name in ("truth", "predicted")
        )
        sums = {
            name: table.get(prefix + name, table[name]).to_numpy(float) / self.mean_weight for name in terms
        }
        cells = Cells(
            bins.entries_of(table, self.mean_weight),
            len(self.template.classes),
            truth,
            predicted,
            sums,
            stratum=truth,
        )
        if "stratum" in table:
            cells = replace(
                cells,
                stratum=table["stratum"].to_numpy(int),
                span=(table["low"].to_numpy(), table["high"].to_numpy()),
            )
        return Totals(cells, self.options.seed, costs=self.options.costs)

    def count(self, found: Sequence[list[Condition]], describer: Describer) -> Counted:
        terms, truth = self._terms(), nw.col("truth")
        keys = self._cell_keys(blocks=bool(terms)) | {
            "rules": fold(
                operator.add,
                [
                    rules.meets(self.source, rule).cast(nw.Int16) * 2**place
                    for place, rule in enumerate(found)
                ],
                nw.lit(0),
            )
        }
        baseline = None
        if self.template.labels is not None:
            table = self._aggregate(keys, terms)
            rankings, bound = self._rankings()
            totals = replace(
                self._totals(table, list(terms)), rankings=rankings, lacks_scores=self.template.lacks_scores
            )
        else:
            keys["stratum"] = _steps_above(truth, reduce.stratum_cuts(self.even.sample.truth))
            of_mean = losses.regression_terms(truth, self._mean, self._mean, ON_ENGINE)
            table = self._aggregate(
                keys, terms | {f"mean_{name}": of_mean[name] for name in ("absolute", "relative")}, truth
            )
            totals, bound = (
                replace(
                    self._totals(table, list(terms)),
                    absolute_errors=self._absolute_errors(nw.col("predicted")),
                ),
                None,
            )
            baseline = self._totals(
                table.assign(mean_squared=table["deviation"]), list(terms), prefix="mean_"
            )
            baseline = replace(baseline, absolute_errors=self._absolute_errors(self._mean))
        inside = [table["rules"].to_numpy(int) >> place & 1 == 1 for place in range(len(found))]
        scale = Scale(self.source.engine, self.enriched.sample.rows, bound)
        return Counted(totals, inside, [self._split(name) for name in self.roles.groups], baseline, scale)

    def _absolute_errors(self, predicted: nw.Expr | float) -> tuple[np.ndarray, Entries]:
        error = (nw.col("truth") - predicted).abs()
        table = self._aggregate({"bin": ((error + 1e-300).log() / bins.ERROR_RESOLUTION).floor()}, {}, error)
        middle = ((table["low"] + table["high"]) / 2).to_numpy()
        return np.append(middle[:-1], table["high"].iloc[-1]), bins.entries_of(table, self.mean_weight)

    def _rankings(self) -> tuple[dict[int, Ranking], float | None]:
        if not self.scores:
            return {}, None
        classes, probabilities = (
            [1] if self.template.task == "binary" else np.unique(self.template.truth).tolist(),
            self.template.probabilities,
        )
        frame, score, of = self.frame, self.scores[1], nw.lit(1)
        if self.template.task != "binary":
            names = [f"score_{k}" for k in classes]
            frame = frame.unpivot(names, index=["truth", *(["weight"] if self.roles.weight else [])])
            score, of = nw.col("value"), lookup(nw.col("variable"), names, classes, -1)
        fineness = bins.bins_per_unit(list(self.enriched.totals.rankings.values()), probabilities)
        # A sample can miss where scores crowd. The bins themselves then say so, and one finer pass mends it.
        for _ in range(2):
            keys = {
                "of": of,
                "bin": (bins.stretched(score, probabilities, ON_ENGINE) * fineness).floor(),
                "positive": nw.col("truth") == of,
            }
            table = self._aggregate(keys, {}, score, frame)
            each = {k: bins.ranking_of(table[table["of"] == k], self.mean_weight) for k in classes}
            bound = float(np.mean([error for _, error in each.values()]))
            if bound < bins.AUC_ERROR:
                break
            fineness *= min(4 * bound / bins.AUC_ERROR, bins.MOST_BINS / len(table))
        return {k: ranking for k, (ranking, _) in each.items()}, bound

    def _split(self, name: str) -> Split:
        seen, key = self.enriched.sample.groups[name], self.source.column(name)
        frame, span, unlisted = self.frame, None, 0
        if (cuts := groups.range_cuts(seen)) is not None:
            span = nw.when(~is_missing(self.source, name)).then(number(self.source, name))
            key = _steps_above(span, cuts)
        elif seen.nunique() > COUNTED_GROUPS:
            frame = frame.filter(
                key.is_in(seen.value_counts().index[:COUNTED_GROUPS].tolist()) | key.is_null()
            )
            unlisted = seen.nunique() - COUNTED_GROUPS
        terms = {} if self.template.labels else self._terms()
        table = self._aggregate({"group": key, **self._cell_keys(blocks=bool(terms))}, terms, span, frame)
        column = (
            table["group"]
            if cuts is None
            else groups.named_ranges(table["group"], table["low"], table["high"])
        )
        split = groups.split(
            name,
            column if cuts is not None else self.source.restore(column.to_frame(name))[name],
            self._totals(table, list(terms)),
        )
        return split._replace(more=split.more + unlisted)

    def first_truths(self, name: str, value: Any, count: int) -> np.ndarray:
        query = self.frame.filter(self.source.column(name) == nw.lit(value)).select("truth").head(count)
        return self.source.collect(query)["truth"].to_numpy()

    def worst(self, important: Sequence[str]) -> list[WorstCase]:
        sample, truth, predicted = self.enriched.sample, nw.col("truth"), nw.col("predicted")
        if sample.predicted is None:
            return []
        harm = (predicted - truth).abs() if sample.labels is None else 1 - nw.col("chance")
        if self.scores:
            harm = nw.max_horizontal([nw.when(truth != k).then(score) for k, score in enumerate(self.scores)])
        features = sample.features
        names = [
            *worst.shown_columns(features, important),
            *features.named("identifier"),
            *filter(None, [self.roles.row_id]),
        ]
        needed = {f"c{self.source.names.index(name)}" for name in names} | {
            "truth",
            "predicted",
            "position",
            "chance",
        }
        kept = [name for name in self.frame.collect_schema() if name in needed or name.startswith("score_")]
        query = self.frame.filter(predicted != truth).select(*kept, harm=harm)
        order = ["harm", "position" if "position" in kept else "chance"]
        rows = self.source.collect(query.sort(order, descending=[True, False]).head(worst.CASES))
        return worst.worst_cases(self.as_sample(rows, features.kinds), important) if len(rows) else []


def _steps_above(value: nw.Expr, cuts: np.ndarray) -> nw.Expr:
    return fold(operator.add, [(value > cut).cast(nw.Int32) for cut in cuts.tolist()])
