"""What the missed rows of a class have in common, against its correctly handled rows."""

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.metrics.tables import Totals
from reportgen.results.segments import ErrorProfile, Trait
from reportgen.segments import scan
from reportgen.segments.conditions import Describer, Family
from reportgen.segments.scan import Scan, pack
from reportgen.segments.search import searched_rows

FEWEST_ROWS = 5
TRAITS = 4
CLASSES = 3


def profiles(sample: Sample, describer: Describer, totals: Totals) -> list[ErrorProfile]:
    """False negatives, then false positives; in multiclass, the classes with most errors."""
    if sample.task == "regression" or sample.predicted is None or not describer.kinds:
        return []
    wrong = sample.predicted != sample.truth
    confusion = totals.cells.matrix(totals.cells.entries.rows).astype(int)
    hits, errors = confusion.diagonal(), confusion.sum(axis=1) - confusion.diagonal()
    chosen = [1, 0] if sample.task == "binary" else np.argsort(-errors, kind="stable")[:CLASSES].tolist()
    found = {
        k: _traits(np.flatnonzero(sample.truth == k), wrong, sample, describer, totals.seed)
        for k in chosen
        if errors[k]
    }
    return [
        ErrorProfile(k, int(errors[k]), int(hits[k]), traits or [], traits is not None)
        for k, traits in found.items()
    ]


def _traits(
    rows: np.ndarray, wrong: np.ndarray, sample: Sample, describer: Describer, seed: int
) -> list[Trait] | None:
    """None where errors or hits are too few to compare."""
    if np.bincount(wrong[rows], minlength=2).min() < FEWEST_ROWS:
        return None
    rows = rows[searched_rows(wrong[rows], describer, sample.cluster is not None, seed)]
    part = describer.take(rows)
    # Tested apart, or hundreds of words would drown the few signs.
    families = (part.families(FEWEST_ROWS, phrases=phrases) for phrases in (False, True))
    return [trait for each in families for trait in _confirmed(each, rows, wrong[rows], sample, seed)]


def _confirmed(
    families: list[Family], rows: np.ndarray, wrong: np.ndarray, sample: Sample, seed: int
) -> list[Trait]:
    if not families:
        return []
    scanner, everyone = Scan(families, FEWEST_ROWS, largest_share=1.0), pack(np.ones(len(rows), dtype=bool))
    cluster = None if sample.cluster is None else sample.cluster[rows]

    def singles(errors: np.ndarray) -> np.ndarray:
        return scanner.scores(scanner.bits, errors, everyone, scanner.sizes)

    bar = scan.bar([float(singles(errors).max()) for errors in scan.shuffles(wrong, cluster, seed)])
    scores = singles(pack(wrong))
    met = [rows_met for family in families for _, rows_met in family]
    chosen: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if scores[index] <= max(bar, 0) or len(chosen) == TRAITS:
            break
        repeats = (
            scanner.family[index] == scanner.family[other]
            or (met[index] & met[other]).sum() > 0.8 * (met[index] | met[other]).sum()
            for other in chosen
        )
        if not any(repeats):
            chosen.append(int(index))
    return [
        Trait(scanner.conditions[i], float(met[i][wrong].mean()), float(met[i][~wrong].mean()))
        for i in chosen
    ]
