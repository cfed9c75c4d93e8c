"""What the missed rows of a class have in common, against its correctly handled rows."""

from itertools import starmap

import numpy as np
from msgspec.structs import replace

from reportgen.evaluation import worst
from reportgen.evaluation.evaluation import Evaluation
from reportgen.resampling import SamplingDesign
from reportgen.results.segments import Condition, ErrorProfile, Trait
from reportgen.segments import scan
from reportgen.segments.conditions import ColumnConditions, ConditionSpace
from reportgen.segments.scan import Scan, pack
from reportgen.segments.search import searched_rows
from reportgen.tasks.classification import Classification

# Of errors, and of hits. With fewer, no permutation test could confirm a trait.
FEWEST_ROWS = 5
# For each class. Later ones mostly repeat these.
TRAITS = 4
# Up to this many errors a test can miss even a plain trait, so what they seem to share is shown.
FEW_ERRORS = 20
HINTS, EXAMPLES = 2, 6
# Any two rows have something in common.
FEWEST_HINTING = 3
# Enough to tell a common trait from a rare one.
COMPARED_HITS = 2000


def profiles(whole: Evaluation, sampled: Evaluation, space: ConditionSpace) -> list[ErrorProfile]:
    """The counts are of all rows, and the traits of the `sampled` ones."""
    task, sample = whole.task, sampled.sample
    if not isinstance(task, Classification) or sample.predicted is None or not space.kinds:
        return []
    wrong = sample.predicted != sample.truth
    confusion = whole.totals.cells.matrix(whole.design.rows).astype(int)
    hits, errors = confusion.diagonal(), confusion.sum(axis=1) - confusion.diagonal()
    chosen = task.profiled_classes(errors, hits)

    def profile(k: int) -> ErrorProfile:
        rows = np.flatnonzero(sample.truth == k)
        traits = _traits(rows, wrong, space, sampled.design)
        found = ErrorProfile(k, int(errors[k]), int(hits[k]), traits or [], traits is not None)
        if traits or errors[k] > FEW_ERRORS:
            return found
        texts = rows[wrong[rows]][:EXAMPLES] if sample.features.named("text") else []
        hints = _hints(rows, wrong, space) if np.count_nonzero(wrong[rows]) == errors[k] else []
        return replace(found, hints=hints, examples=[worst.case(sample, row) for row in texts])

    return [profile(k) for k in chosen if errors[k]]


def _hints(rows: np.ndarray, wrong: np.ndarray, space: ConditionSpace) -> list[Trait]:
    """What most of the errors have, and few of the hits. Nothing tests these."""
    errors, hits = rows[wrong[rows]], rows[~wrong[rows]]
    if len(errors) < FEWEST_HINTING or not len(hits):
        return []
    part = space.take(np.concatenate([errors, hits[:: -(-len(hits) // COMPARED_HITS)]]))

    def gap(trait: Trait) -> float:
        return trait.among_errors - trait.among_hits

    def trait(condition: Condition, met: np.ndarray) -> Trait:
        return Trait(condition, float(met[: len(errors)].mean()), float(met[len(errors) :].mean()))

    best = [max(starmap(trait, family), key=gap) for family in part.families(2)]
    least = max(0.51, (FEWEST_HINTING - 0.5) / len(errors))
    plain = [each for each in best if each.among_errors >= max(least, 3 * each.among_hits)]
    # Among hundreds of words, some always fit a few rows.
    return sorted(plain, key=lambda each: (each.condition.word is not None, -gap(each)))[:HINTS]


def _traits(
    rows: np.ndarray, wrong: np.ndarray, space: ConditionSpace, design: SamplingDesign
) -> list[Trait] | None:
    """None where errors or hits are too few to compare."""
    if np.bincount(wrong[rows], minlength=2).min() < FEWEST_ROWS:
        return None
    rows = rows[searched_rows(wrong[rows], space, design.take(rows))]
    part = space.take(rows)
    # Tested apart, or hundreds of words would drown the few signs.
    families = (part.families(FEWEST_ROWS, phrases=phrases) for phrases in (False, True))
    return [trait for each in families for trait in _confirmed(each, wrong[rows], design.take(rows))]


def _confirmed(families: list[ColumnConditions], wrong: np.ndarray, design: SamplingDesign) -> list[Trait]:
    if not families:
        return []
    scanner, everyone = Scan(families, FEWEST_ROWS, largest_share=1.0), pack(np.ones(len(wrong), dtype=bool))

    def singles(errors: np.ndarray) -> np.ndarray:
        return scanner.scores(scanner.bits, errors, everyone, scanner.sizes)

    critical = scan.critical_value([float(singles(errors).max()) for errors in scan.permuted(wrong, design)])
    scores = singles(pack(wrong))
    met = [rows_met for family in families for _, rows_met in family]
    chosen: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if scores[index] <= max(critical, 0) or len(chosen) == TRAITS:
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
