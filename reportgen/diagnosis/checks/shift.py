"""Distribution shift: train and test can be told apart, and that explains the loss."""

from reportgen.diagnosis import check
from reportgen.diagnosis.check import LEAD, RULED_OUT, Check, Rank, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Finding

# The columns that fit in one sentence.
NAMED = 3
MISALIGNED = ("exchanged_classes", "out_of_step")


class DistributionShift(Check):
    cause = "distribution_shift"
    needs = (check.reference_models,)
    outcomes = {
        "columns": found(Rank.SHIFT),
        "relation": LEAD,
        "harmless": RULED_OUT,
        "alike": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        references, columns = evidence.references, evidence.shifted
        # One reference, on unseen training rows and on test rows: overfitting plays no part in that drop.
        akin = [
            each for each in references.models if (each.family == "linear") == (references.family == "linear")
        ]
        witness = max((*akin, references.best), key=lambda each: each.held_out.score.beats(each.test.score))
        held_out, test = witness.held_out.score, witness.test.score
        facts = {"columns": columns[:NAMED], "held_out": held_out.value, "test": test.value}
        if columns:
            hurts = held_out.beats(test) and witness.held_out.beats_chance
            return [self.finding("columns" if hurts else "harmless", **facts)]
        # The rows that oversampling makes up are easier than real ones.
        explained = evidence.resampling is not None or any(
            each.code in MISALIGNED for each in evidence.findings
        )
        if held_out.beats(test, material=0.3) and not explained:
            return [self.finding("relation", **facts)]
        return [self.finding("alike")]
