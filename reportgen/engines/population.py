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
from reportgen.evaluation import worst
from reportgen.evaluation.evaluation import Evaluation
from reportgen.metrics.row_losses import RowLoss, Rows
from reportgen.metrics.tables import AbsoluteErrors, Cells, Ranking, Totals
from reportgen.results.performance import WorstCase
from reportgen.results.report import Scale
from reportgen.results.segments import Breakdown, Condition
from reportgen.segments import groups
from reportgen.segments.conditions import ConditionSpace
from reportgen.segments.population import Aggregates
from reportgen.tasks.classification import Classification
from reportgen.tasks.regression import stratum_cuts

# Blocks multiply the rows that a pass brings back, so a large confusion matrix gets fewer.
BLOCKS, BLOCKED_CELLS = 256, 20_000
# Ten times as many as a report shows, which leaves the pool of small groups something to count.
COUNTED_GROUPS = 300


class Reduced(Sampled):
    @property
    def unmeasurable(self) -> list[str]:
        kinds = ConditionSpace.of(self.searched, [], None).kinds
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

    @property
    def _losses(self) -> list[RowLoss]:
        template = self.template
        return template.task.row_losses if template.probabilities or not template.task.has_classes else []

    def _terms(self) -> dict[str, nw.Expr]:
        task, truth = self.template.task, nw.col("truth")
        if not self._losses:
            return {}
        if isinstance(task, Classification):
            rows = task.probability_rows(truth, nw.col("of_truth"), self.scores, ON_ENGINE)
        else:
            rows = Rows(truth, nw.col("predicted"), self._mean, xp=ON_ENGINE)
        return {loss.name: loss.of(rows) for loss in self._losses}

    @property
    def _mean(self) -> float:
        return float(
            self.value_counts.cells["weighted_truth"].sum() / self.value_counts.cells["weight"].sum()
        )

    def _totals(self, table: pd.DataFrame, prefix: str = "") -> Totals:
        truth, predicted = (
            table[name].to_numpy(int) if name in table else None for name in ("truth", "predicted")
        )
        sums = {
            loss: table.get(prefix + loss.name, table[loss.name]).to_numpy(float) / self.mean_weight
            for loss in self._losses
            if loss.name in table
        }
        cells = Cells(
            bins.design_of(table, self.mean_weight, self.options.seed),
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
        return Totals(cells, costs=self.options.costs)

    def count(self, found: Sequence[list[Condition]], space: ConditionSpace) -> Aggregates:
        task, terms, truth = self.template.task, self._terms(), nw.col("truth")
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
        if isinstance(task, Classification):
            table = self._aggregate(keys, terms)
            rankings, bound = self._rankings(task)
            totals = replace(self._totals(table), rankings=rankings, lacks_scores=self.template.lacks_scores)
        else:
            keys["stratum"] = _steps_above(truth, stratum_cuts(self.even.sample.truth))
            of_mean = Rows(truth, self._mean, self._mean, xp=ON_ENGINE)
            terms |= {f"mean_{loss.name}": loss.of(of_mean) for loss in self._losses if loss.uses_model}
            table, bound = self._aggregate(keys, terms, truth), None
            totals = replace(self._totals(table), absolute_errors=self._absolute_errors(nw.col("predicted")))
            baseline = replace(
                self._totals(table, "mean_"), absolute_errors=self._absolute_errors(self._mean)
            )
        inside = [table["rules"].to_numpy(int) >> place & 1 == 1 for place in range(len(found))]
        scale = Scale(self.source.engine, self.enriched.sample.rows, bound)
        evaluation = Evaluation(task, totals, trivial_model=baseline)
        return Aggregates(evaluation, inside, [self._breakdown(name) for name in self.roles.groups], scale)

    def _absolute_errors(self, predicted: nw.Expr | float) -> AbsoluteErrors:
        error = (nw.col("truth") - predicted).abs()
        table = self._aggregate({"bin": ((error + 1e-300).log() / bins.ERROR_RESOLUTION).floor()}, {}, error)
        middle = ((table["low"] + table["high"]) / 2).to_numpy()
        return AbsoluteErrors(
            bins.design_of(table, self.mean_weight), np.append(middle[:-1], table["high"].iloc[-1])
        )

    def _rankings(self, task: Classification) -> tuple[dict[int, Ranking], float | None]:
        if not self.scores:
            return {}, None
        classes, probabilities = (
            task.ranked_classes(self.template.truth),
            self.template.probabilities,
        )
        frame, score, of = self.frame, self.scores[1], nw.lit(1)
        if not task.has_positive:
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

    def _breakdown(self, name: str) -> Breakdown:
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
        task = self.template.task
        # Sums need blocks, which multiply the table, so they are left out unless a metric of groups has any.
        terms = self._terms() if any(metric.row_losses for metric in task.group_metrics) else {}
        table = self._aggregate({"group": key, **self._cell_keys(blocks=bool(terms))}, terms, span, frame)
        column = (
            table["group"]
            if cuts is None
            else groups.named_ranges(table["group"], table["low"], table["high"])
        )
        if cuts is None:
            column = self.source.restore(column.to_frame(name))[name]
        totals = replace(self._totals(table), lacks_scores=self.template.lacks_scores)
        return groups.breakdown(name, column, Evaluation(task, totals), unlisted)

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
        rows = self.source.collect(query.sort(order, descending=[True, False]).head(worst.CASES + 1))
        rows, beyond = rows[: worst.CASES], rows["harm"][worst.CASES :]
        cases = worst.worst_cases(self.as_sample(rows, features.kinds), important) if len(rows) else []
        if len(beyond) and (last := float(beyond.iloc[0])) == rows["harm"].iloc[-1]:
            tied = self.source.collect(query.filter(nw.col("harm") == last).select(rows=nw.len()))
            return worst.with_ties(cases, int(tied["rows"].iloc[0]))
        return cases


def _steps_above(value: nw.Expr, cuts: np.ndarray) -> nw.Expr:
    return fold(operator.add, [(value > cut).cast(nw.Int32) for cut in cuts.tolist()])
