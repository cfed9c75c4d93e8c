"""The sentences on a tried repair."""

from typing import TYPE_CHECKING, Any

from reportgen.results.decision import Finding
from reportgen.results.repairs import Movement, Step, Trial

if TYPE_CHECKING:
    from reportgen.render.formatter import ReportFormatter

# The metrics that one sentence follows.
TOLD = 2


def change(fmt: "ReportFormatter", step: Step) -> str:
    """A phrase that follows "with"."""
    facts = fmt.facts(step.facts)
    if "settings" in facts:
        facts["settings"] = fmt.t.listing(facts["settings"])
    key = f"repair.change.{step.change}"
    return fmt.t(key if key in fmt.t.sentences else "repair.change.unknown", **facts)


def changes(fmt: "ReportFormatter", trial: Trial) -> str:
    first, *others = (change(fmt, step) for step in trial.steps)
    for other in others:
        first = fmt.t("repair.together", first=first, second=other)
    return first


def _moves(fmt: "ReportFormatter", movements: list[Movement], key: str = "repair.goes") -> str:
    from_nothing = "repair.reaches" if key == "repair.goes" else "repair.is"

    def moves(each: Movement) -> str:
        before, after = (fmt.value(each.metric, value) for value in (each.before, each.after.value))
        metric = fmt.metric(each.metric, "the", each.of_class)
        return fmt.t(
            key if each.before is not None else from_nothing, metric=metric, before=before, after=after
        )

    return fmt.t.listing(map(moves, movements[:TOLD]))


def movement(fmt: "ReportFormatter", moved: Movement) -> dict[str, str]:
    return {
        "name": fmt.metric(moved.metric, "name", moved.of_class),
        "before": fmt.value(moved.metric, moved.before),
        "after": fmt.value(moved.metric, moved.after.value),
        "interval": fmt.interval(moved.metric, moved.after),
    }


def outcome(fmt: "ReportFormatter", trial: Trial) -> str:
    """What it achieves, and at what price."""
    t, decision = fmt.t, fmt.results.decision
    missed = any(each.missed for each in decision.requirements)
    if trial.meets and missed:
        key = ("meets" if trial.settled else "barely_meets") + (
            "_one" if len(decision.requirements) == 1 else "_all"
        )
    else:
        key = "falls_short" if missed else "gains"
    text = t(f"repair.{key}", change=changes(fmt, trial), moves=_moves(fmt, trial.aimed_at))
    return (
        f"{text} {t('repair.price', moves=_moves(fmt, [trial.price], 'repair.falls'))}"
        if trial.price
        else text
    )


def _to_do(fmt: "ReportFormatter", trial: Trial) -> str:
    t, step = fmt.t, trial.steps[0]
    if len(trial.steps) == 1 and (own := f"repair.action.{step.change}") in t.sentences:
        return t(own, **fmt.facts(step.facts))
    return t(
        "repair.action.refit" if trial.fitted_rows else "repair.action.adjust", change=changes(fmt, trial)
    )


def finding(fmt: "ReportFormatter", found: Finding, part: str) -> str:
    t, repairs = fmt.t, fmt.results.decision.repairs
    place, order = found.facts["repair"], found.facts["step"]
    trial = repairs[place]
    if part == "evidence":
        return (
            t("repair.second_step", change=change(fmt, trial.steps[order])) if order else outcome(fmt, trial)
        )
    stronger = fmt.results.decision.stronger_repair
    if stronger is not None and not place:
        return t("repair.action.or_else", action=_to_do(fmt, trial), change=changes(fmt, stronger))
    return t("repair.action.then_evaluate", action=_to_do(fmt, trial))


def best_attempt(fmt: "ReportFormatter", facts: dict[str, Any]) -> str:
    """Of all that was tried or, with nothing to try, of the references."""
    decision, t = fmt.results.decision, fmt.t
    trial = next(
        (
            each
            for each in (*decision.repairs, *decision.dismissed)
            if not each.lost and each.effect != "trade_off"
        ),
        None,
    )
    if trial is None or not any(each.fitted_rows for each in (*decision.repairs, *decision.dismissed)):
        return t("repair.best.reference", **facts)
    key = "repair.best." + ("held_out" if trial.basis == "held_out" else "test")
    return t(key, change=changes(fmt, trial), moves=_moves(fmt, trial.aimed_at))
