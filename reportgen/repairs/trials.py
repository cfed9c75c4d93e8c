"""Tries the repairs, and records what each achieved."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from reportgen.diagnosis.evidence import Evidence
from reportgen.options import Options
from reportgen.repairs import choice
from reportgen.repairs.attempts import Attempt
from reportgen.repairs.bench import Bench
from reportgen.repairs.causes import cause_of, main_first
from reportgen.repairs.search import SURE, Search
from reportgen.repairs.writing import Writer
from reportgen.results.decision import Requirement
from reportgen.results.repairs import Effect, Movement, Step, Trial

# A metric that no requirement names is worth a word when it falls by this much.
NOTICEABLE_FALL = 0.05


def try_repairs(evidence: Evidence, options: Options) -> list[Callable[[], Any]]:
    """Adds the trials and the references to the evidence. Gives, for each repair, what builds its model."""
    # Nothing can be judged on a split that leaks.
    if evidence.decision.verdict == "approve" or evidence.invalidated:
        return []
    search = Search(evidence, options)
    search.run()
    writer = Writer(evidence, search.bench, options.threshold)
    # With no clone there is no "before" on held-out rows, so only the test set can show a reference's gain.
    shown = [each for each in search.tried if each.basis != "held_out" or search.attempts.control]
    proposed = [each for each in search.proposed if each in shown]
    dismissed = sorted((each for each in shown if each not in proposed), key=lambda each: -each.gain)
    evidence.decision = replace(
        evidence.decision,
        repairs=[replace(_trial(each, search, proposed=True), code=writer.code(each)) for each in proposed],
        dismissed=[_trial(each, search, proposed=False) for each in dismissed],
    )
    evidence.closed = max(
        (each.progress.closed for each in search.tried if not each.progress.lost), default=0.0
    )
    evidence.understated = search.bench is not None and _understated(search, search.bench)
    evidence.needed = search.goals.needed
    return [partial(writer.model, each) for each in proposed]


def _understated(search: Search, bench: Bench) -> bool:
    """Whether a change that helps the clone may have failed on the test set only for want of rows."""
    capped = len(bench.final_rows) < bench.training.rows / 2
    return capped and not search.proposed and any(map(search.helps, search.screened))


def _trial(attempt: Attempt, search: Search, *, proposed: bool) -> Trial:
    goals, after = search.goals, attempt.after
    meets = (
        proposed
        and bool(goals.requirements)
        and all(after.meets(each.requirement) for each in goals.decision.requirements)
    )
    # Held-out rows may be easier than the test's, so there the gain must also carry over with room to spare.
    meets = meets and (attempt.basis != "held_out" or choice.is_enough(attempt))
    effect: Effect
    if proposed:
        effect = "meets" if meets else "helps"
    elif attempt.sureness <= SURE:
        effect = "no_gain"
    elif not attempt.beats_chance:
        effect = "at_chance"
    elif search.helps(attempt) and not attempt.progress.lost:
        effect = "unconfirmed"
    else:
        effect = "trade_off" if attempt.progress.lost else "small_gain"
    steps = [
        Step(
            change.name,
            cause_of(change, search),
            change.facts | (_tuned(attempt.adjust) if change.tune else {}),
        )
        for change in main_first(attempt, search)
    ]

    def movements(requirements: list[Requirement]) -> list[Movement]:
        return [
            _movement(attempt, *each)
            for each in dict.fromkeys((each.metric, each.of_class) for each in requirements)
        ]

    return Trial(
        steps,
        attempt.basis,
        effect,
        movements(goals.aims),
        movements([each for each in attempt.progress.lost if each not in goals.aims]),
        _price(attempt, goals.requirements) if proposed else None,
        settled=meets
        and all(
            each.settled_by(after.measure(each.metric, each.of_class).estimate())
            for each in goals.requirements
        ),
        fitted_rows=attempt.fitted_rows,
    )


def _tuned(adjust: dict[str, Any]) -> dict[str, Any]:
    return {"threshold": adjust["threshold"]} if "threshold" in adjust else {}


def _movement(attempt: Attempt, metric: str, of_class: int | None = None) -> Movement:
    before, after = (each.measure(metric, of_class) for each in (attempt.before, attempt.after))
    return Movement(metric, before.value, after.estimate(), of_class)


def _price(attempt: Attempt, required: list[Requirement]) -> Movement | None:
    task, named = attempt.after.task, {each.metric for each in required if each.of_class is None}
    others = [
        _movement(attempt, name) for name in task.summary_metrics if name not in named and task.has_classes
    ]
    # A model that flags nothing has no precision, and raises no false alarm.
    falls = {
        each: (1.0 if each.before is None else each.before) - each.after.value
        for each in others
        if each.after.value is not None
    }
    return max(
        (each for each in falls if falls[each] >= NOTICEABLE_FALL), key=falls.__getitem__, default=None
    )
