"""An engine's rows in the terms of a `Sample`, and the pass that draws stratified samples from them."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.engines.expressions import argmax, is_missing, lookup, number
from reportgen.engines.sources import Roles, Source
from reportgen.engines.value_counts import ValueCounts
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.columns import ColumnKind, Features
from reportgen.inputs.labels import Factorized
from reportgen.inputs.sample import Sample
from reportgen.options import Options

# A simple random sample of this size estimates any share to within half a point, 19 times in 20.
EVEN_ROWS = 40_000
# A good model leaves too few errors in it for the search for segments, and a rare class too few rows for its
# curves, so each is oversampled up to this many rows.
ERROR_ROWS, RARE_ROWS = 10_000, 20_000


def fits_in_a_sample(rows: pd.DataFrame) -> bool:
    return len(rows) <= EVEN_ROWS


class Sampled:
    def __init__(
        self,
        source: Source,
        roles: Roles,
        value_counts: ValueCounts,
        options: Options,
        model_columns: Sequence[str],
    ) -> None:
        self.source, self.roles, self.value_counts, self.options = source, roles, value_counts, options
        self.template, self.mean_weight = (
            value_counts.template,
            value_counts.cells["weight"].sum() / value_counts.rows,
        )
        self.frame = source.frame.filter(~is_missing(source, roles.truth)).with_columns(
            **self._standard_columns()
        )
        scored = [] if self.template.layout is None else self.template.classes
        self.scores = [nw.col(f"score_{k}") for k in range(len(scored))]
        if self.template.probabilities:
            own = [nw.when(nw.col("truth") == k).then(score) for k, score in enumerate(self.scores)]
            self.frame = self.frame.with_columns(of_truth=nw.coalesce(own))
        self.model_columns = tuple(model_columns)
        self._sample()

    def _standard_columns(self) -> dict[str, nw.Expr]:
        """`truth`, `predicted`, `score_k` and `weight`, as a sample in memory has them."""
        source, roles, template, cells = self.source, self.roles, self.template, self.value_counts.cells
        columns = {"weight": number(source, roles.weight)} if roles.weight else {}
        if template.labels is None:
            return columns | {
                "truth": number(source, roles.truth),
                "predicted": number(source, roles.predicted or ""),
            }
        columns["truth"] = lookup(source.column(roles.truth), cells["truth"], template.truth, -1)
        scores, given = [], None
        if roles.predicted:
            given = lookup(
                source.column(roles.predicted),
                cells["predicted"],
                template.labels.encode(Factorized.of("the predictions", cells["predicted"])),
                -1,
            )
        if template.layout is not None:
            least = float(cells.filter(regex=r"score\d+_min").min(axis=None))
            scores = template.layout.by_class([number(source, name) for name in roles.scores], least, given)
            scores = [each if isinstance(each, nw.Expr) else nw.lit(each, nw.Float64) for each in scores]
            columns |= {f"score_{k}": score for k, score in enumerate(scores)}
        if given is not None and self.options.threshold is None:
            columns["predicted"] = given
        elif template.threshold is not None:
            columns["predicted"] = (scores[1] >= template.threshold).cast(nw.Int32)
        elif template.predicted is not None:
            columns["predicted"] = argmax(scores)
        return columns

    def _sample(self) -> None:
        """One pass gives three nested samples: a row is in those whose sampling rate exceeds its `chance`.
        The strata of a classification are each class's right rows and its wrong ones."""
        template, rows = self.template, self.value_counts.cells["rows"].to_numpy(float)
        even = min(1.0, EVEN_ROWS / self.value_counts.rows)
        rate_for_errors, rates, rate = even, np.array([even]), nw.lit(even)
        if template.labels is not None:
            wrong = (
                np.zeros(len(rows), dtype=int) if template.predicted is None else template.loss().astype(int)
            )
            sizes = np.bincount(2 * template.truth + wrong, rows, 2 * len(template.classes))
            rate_for_errors = float(np.clip(ERROR_ROWS / max(rows @ wrong, 1), even, 1))
            rates = np.maximum(
                RARE_ROWS / np.count_nonzero(sizes) / sizes.clip(1),
                [even, rate_for_errors] * len(template.classes),
            ).clip(max=1)
            mistaken = (
                0 if template.predicted is None else (nw.col("predicted") != nw.col("truth")).cast(nw.Int32)
            )
            rate = lookup(2 * nw.col("truth") + mistaken, range(len(rates)), rates, 0.0)
        drawn = self.source.collect(
            self.frame.filter(nw.col("chance") < float(rates.max()))
            .with_columns(rate=rate)
            .filter(nw.col("chance") < nw.col("rate"))
        )
        drawn = drawn.sort_values("chance", ignore_index=True)
        sample, chance = self.as_sample(drawn), drawn["chance"].to_numpy()
        weight = (1 if sample.weight is None else sample.weight) / drawn["rate"].to_numpy()
        search_rate = even if sample.predicted is None else np.where(sample.loss() > 0, rate_for_errors, even)
        self.searched = sample.take(np.flatnonzero(chance < search_rate))
        self.even, self.enriched = (
            Evaluation.of(each, self.options.seed, self.options.costs)
            for each in (
                sample.take(np.flatnonzero(chance < even)),
                replace(sample, weight=weight / weight.mean()),
            )
        )

    def as_sample(self, rows: pd.DataFrame, kinds: dict[str, ColumnKind] | None = None) -> Sample:
        table, roles, template = self.source.named(rows), self.roles, self.template
        unread = set(roles.groups) - set(self.model_columns)
        shown = table[[name for name in roles.features if name in table and name not in unread]]
        known: dict[str, ColumnKind] = kinds or ({roles.row_id: "identifier"} if roles.row_id else {})
        position = rows["position"].to_numpy() if "position" in rows else np.full(len(rows), -1)
        kind = float if template.labels is None else int
        return replace(
            template,
            truth=rows["truth"].to_numpy(kind),
            predicted=rows["predicted"].to_numpy(kind) if "predicted" in rows else None,
            scores=rows[[f"score_{k}" for k in range(len(self.scores))]].to_numpy(float)
            if self.scores
            else None,
            weight=rows["weight"].to_numpy() / self.mean_weight if "weight" in rows else None,
            position=position,
            index=pd.Index(position),
            features=Features.of(shown, self.model_columns, known),
            groups=table[[name for name in roles.groups if name in table]],
            row_id=table.get(roles.row_id),
            without_truth=self.value_counts.without_truth,
        )
