"""A misplaced threshold: another one would meet every requirement."""

from reportgen.diagnosis.check import RULED_OUT, Check, Rank, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Finding

# A move that lowers the balanced accuracy by no more than this has cost nothing that a reader would notice.
FREE_MOVE = 0.02


class Threshold(Check):
    cause = "threshold"
    outcomes = {
        "moves_freely": found(Rank.FREE_FIX, "quick_fix"),
        "moves_at_a_price": found(Rank.TRADE_OFF, "quick_fix"),
        "nothing_missed": RULED_OUT,
        "none_meets": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        study, sample = evidence.threshold, evidence.sample
        if not sample.task.has_positive:
            return []
        if study is None:
            return [self.finding("needs_scores" if sample.scores is None else "few_rows")]
        if not any(each.missed for each in evidence.decision.requirements):
            return [self.finding("nothing_missed")]
        if study.reason == "few_rows":
            return [self.finding("few_rows")]
        if (choice := study.choice) is None or not choice.meets_requirements:
            return [self.finding("none_meets")]
        now, then = (
            evidence.evaluation.measure("balanced_accuracy").value,
            choice.metrics["balanced_accuracy"],
        )
        free = now is None or (then.value or 0) >= now - FREE_MOVE
        reached = {name: choice.metrics[name].value for name in ("recall", "precision")}
        return [
            self.finding(
                "moves_freely" if free else "moves_at_a_price", threshold=choice.threshold, **reached
            )
        ]
