"""Which attempt to recommend: the smallest change that works."""

from collections.abc import Sequence

from reportgen.repairs.attempts import Attempt

# In standard errors of the test set: the margin with which a change works, if any leaves that much.
WANTED_MARGIN = 1.5
# A change comes close to another when it gets this share of its gain.
CLOSE = 0.6


def works(attempt: Attempt) -> bool:
    return attempt.progress.margin >= 0


def is_enough(attempt: Attempt) -> bool:
    return attempt.progress.margin >= WANTED_MARGIN


def recommended(attempts: Sequence[Attempt]) -> Attempt | None:
    small = _smallest([each for each in attempts if not each.is_new_family])
    family = _smallest([each for each in attempts if each.is_new_family])
    if small is None or family is None:
        return small or family
    return small if works(small) or small.gain >= CLOSE * family.gain else family


def _smallest(attempts: Sequence[Attempt]) -> Attempt | None:
    if not attempts:
        return None
    if working := [each for each in attempts if works(each)]:
        enough = min(WANTED_MARGIN, max(each.progress.margin for each in working) - 1)
        fit = [each for each in working if each.progress.margin >= enough]
        fit = [each for each in fit if not any(_overtakes(other, each) for other in fit)]
    else:
        fit = [each for each in attempts if each.gain >= 0.85 * max(other.gain for other in attempts)]
    alike = [each for each in fit if each.size == min(other.size for other in fit)]
    # They were tried from the mildest on, and a stronger one must gain visibly more.
    return next(each for each in alike if each.gain >= max(other.gain for other in alike) - 0.25)


def _overtakes(larger: Attempt, smaller: Attempt) -> bool:
    """A threshold can paper over a fault whose own repair gains far more, and makes a better model."""
    if not larger.refits or len(larger.changes) > len(smaller.changes) or smaller.gain >= CLOSE * larger.gain:
        return False
    return larger.skills[1].beats(larger.skills[0])
