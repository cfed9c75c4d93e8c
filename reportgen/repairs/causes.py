"""The cause that a change points to. It is the change's own, but for a new family and for wrong labels."""

from reportgen.repairs.attempts import Attempt
from reportgen.repairs.recipe import Change, Size
from reportgen.repairs.search import Search


def cause_of(change: Change, search: Search) -> str:
    references = search.evidence.fitted
    # What helps a model that learnt wrong labels only makes up for them.
    if change.size is not Size.INPUT and search.attempts.dilution > 1:
        return "data_quality"
    if change.size is not Size.FAMILY or references is None or search.evidence.model is None:
        return change.cause
    if references.memorises:
        return "overfitting"
    if references.family in (None, change.facts["family"]):
        return "underfitting"
    # The family is not to blame where its own knobs, or another of its models, get half of the gain.
    gains = {
        each.changes[-1]: each.gain
        for each in search.screened
        if len(each.refits) == 1 and each.changes[-1].refits
    }
    akin = [
        other for other in gains if other.sets == "core" or other.facts.get("family") == references.family
    ]
    best = max(akin, key=gains.__getitem__, default=None)
    if best is None or not 0 < gains.get(change, 0) <= 2 * gains[best]:
        return change.cause
    return best.cause if best.sets else "underfitting"


def main_first(attempt: Attempt, search: Search) -> list[Change]:
    """The smallest change leads, unless alone it gains far less than another. A change of output only
    follows."""
    alone = {
        each.changes[-1]: each.gain for each in search.screened if len(each.refits) <= 1 and not each.adjust
    }
    most = max(alone.get(change, 0) for change in attempt.changes)

    def place(change: Change) -> tuple[bool, bool, Size]:
        slight = change.size is not Size.INPUT and alone.get(change, 0) < most / 2
        return change.tune is not None and change.size is not Size.INPUT, slight, change.size

    return sorted(attempt.changes, key=place)
