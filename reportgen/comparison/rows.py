"""The per-row predictions that a comparison needs, in memory and as an archive keeps them."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.inputs.columns import Features
from reportgen.inputs.labels import Classes, key, plain
from reportgen.inputs.sample import Sample
from reportgen.inputs.scores import ScoreLayout
from reportgen.results.report import Results
from reportgen.results.segments import Condition
from reportgen.segments import groups
from reportgen.segments.conditions import ConditionSpace
from reportgen.tasks import TASKS

Slices = list[tuple[list[Condition], np.ndarray]]


@dataclass(frozen=True)
class RowPredictions:
    sample: Sample
    space: ConditionSpace | None = None
    """None for rows from an archive, which keeps no features."""
    rules: Sequence[list[Condition]] = ()
    """Those of the report's segments, with no value hidden."""
    stored: pd.DataFrame | None = None

    def table(self, results: Results) -> pd.DataFrame:
        """Classes as positions in `classes`, and whether a row is in each of the report's segments and
        groups."""
        if self.stored is not None:
            return self.stored
        sample, space = self.sample, self.space
        assert space is not None
        columns = {"row": sample.position, "truth": sample.truth, "predicted": sample.predicted}
        columns |= {"weight": sample.weight, "cluster": sample.cluster}
        if sample.row_id is not None:
            digests = (
                hashlib.blake2b(str(plain(name)).encode(), digest_size=8).digest() for name in sample.row_id
            )
            columns["key"] = np.frombuffer(b"".join(digests), dtype="<u8")
        if sample.scores is not None:
            columns |= {f"score_{k}": score for k, score in enumerate(sample.scores.T)}
        columns |= {f"segment_{i}": space.rows_meeting(rule) for i, rule in enumerate(self.rules)}
        for i, (_, column) in enumerate(sample.groups.items()):
            columns[f"group_{i}"] = groups.by_size(column)[0].clip(max=len(results.groups[i].groups))
        return pd.DataFrame({name: values for name, values in columns.items() if values is not None})

    def to_parquet(self, results: Results) -> bytes:
        return self.archived(results).to_parquet(index=False)

    def archived(self, results: Results) -> pd.DataFrame:
        return without_keys(self.table(results), results)

    @classmethod
    def from_parquet(cls, content: bytes, results: Results) -> "RowPredictions":
        table = pd.read_parquet(io.BytesIO(content))
        return cls(as_sample(table, results), stored=table)


def without_keys(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A key's hash gives the key away to anyone who counts up to it. So each row keeps only its `place` in an
    order that depends on every key and every truth, and all rows share the digest of those, `key_set`. To
    work out either, one must already know them all."""
    if "key" not in table:
        return table
    keys, truth = table["key"].to_numpy(), table["truth"].to_numpy()
    if results.classes is None:
        truths = truth.astype("<f4").view(
            "<u4"
        )  # Rounded, since a file and a frame may differ in the last digit.
    else:
        truths = np.argsort(np.argsort([str(key(str(label))) for label in results.classes]))[truth]
    by_key = np.argsort(keys)
    secret = hashlib.sha256(keys[by_key].tobytes() + truths[by_key].astype("<u8").tobytes()).digest()
    place = np.empty(len(keys), dtype=np.int64)
    stream = np.frombuffer(hashlib.shake_128(secret).digest(8 * len(keys)), dtype="<u8")
    place[by_key] = np.argsort(stream, kind="stable")
    return table.drop(columns="key").assign(place=place, key_set=hashlib.sha256(secret).hexdigest()[:16])


def as_sample(table: pd.DataFrame, results: Results) -> Sample:
    def column(name: str) -> np.ndarray | None:
        return table[name].to_numpy() if name in table else None

    classes = results.classes or []
    scored = "score_0" in table
    probabilities = scored and results.metrics["log_loss"].value is not None
    return Sample(
        TASKS[results.task],
        table["truth"].to_numpy(),
        column("predicted"),
        table["row"].to_numpy(),
        pd.Index(table["row"]),
        Features(),
        labels=Classes(classes, {}) if classes else None,
        scores=table[[f"score_{k}" for k in range(len(classes))]].to_numpy() if scored else None,
        layout=ScoreLayout(list(range(len(classes))), len(classes), probabilities) if scored else None,
        weight=column("weight"),
        cluster=column("cluster"),
    )


def slices(table: pd.DataFrame, results: Results) -> Slices:
    found = [
        (segment.conditions, table[f"segment_{i}"].to_numpy()) for i, segment in enumerate(results.segments)
    ]
    for i, breakdown in enumerate(results.groups):
        for place, group in enumerate(breakdown.groups):
            condition = Condition(breakdown.column, "missing" if group.value is None else "==", group.value)
            found.append(([condition], table[f"group_{i}"].to_numpy() == place))
    return found
