"""What the missed rows of a class have in common, against its correctly handled rows."""

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.results.segments import ErrorProfile, Trait
from reportgen.segments import scan
from reportgen.segments.conditions import Describer, Family
from reportgen.segments.scan import Scan, pack
from reportgen.segments.search import searched_rows

FEWEST_ROWS = 5
TRAITS = 4
CLASSES = 3


def profiles(sample: Sample, describer: Describer, seed: int) -> list[ErrorProfile]:
    """False negatives, then false positives; in multiclass, the classes with most errors."""
    if sample.task == "regression" or sample.predicted is None or not describer.kinds:
        return []
    wrong = sample.predicted != sample.truth
    errors = np.bincount(sample.truth, wrong, len(sample.classes))
    chosen = [1, 0] if sample.task == "binary" else np.argsort(-errors, kind="stable")[:CLASSES].tolist()
    return [
        _profile(k, np.flatnonzero(sample.truth == k), wrong, sample, describer, seed)
        for k in chosen
        if errors[k]
    ]


def _profile(
    k: int, rows: np.ndarray, wrong: np.ndarray, sample: Sample, describer: Describer, seed: int
) -> ErrorProfile:
    errors = int(wrong[rows].sum())
    hits = len(rows) - errors
    traits: list[Trait] = []
    if tested := min(errors, hits) >= FEWEST_ROWS:
        rows = rows[searched_rows(wrong[rows], sample.cluster is not None, seed)]
        part = describer.take(rows)
        # Tested apart, or hundreds of words would drown the few signs.
        for phrases in (False, True):
            traits += _confirmed(part.families(FEWEST_ROWS, phrases=phrases), rows, wrong[rows], sample, seed)
    return ErrorProfile(k, errors, hits, traits, tested)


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
