"""Distribution shift: train and test can be told apart, and that explains the loss."""

from reportgen.diagnosis import check
from reportgen.diagnosis.check import LEAD, RULED_OUT, Check, Rank, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.scorer import MATERIAL, SMALLEST_GAIN
from reportgen.results.decision import Finding

# The columns that fit in one sentence.
NAMED = 3
MISALIGNED = ("exchanged_classes", "out_of_step")


class DistributionShift(Check):
    cause = "distribution_shift"
    needs = (check.reference_models,)
    outcomes = {
        "columns": found(Rank.SHIFT),
        "texts": found(Rank.SHIFT),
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
        witness = max(
            (*akin, references.best), key=lambda each: each.held_out.score.value - each.test.score.value
        )
        held_out, test = witness.held_out.score, witness.test.score
        facts = {"columns": columns[:NAMED], "held_out": held_out.value, "test": test.value}
        if columns:
            # The shift is already sure, so its harm needs less proof than it would alone.
            drop = held_out.minus(test)
            likely = drop.bounds[0] > -(drop.value or 0) / 2
            hurts = (
                likely
                and held_out.value - test.value >= max(SMALLEST_GAIN, MATERIAL * (1 - test.value))
                and witness.held_out.beats_chance
            )
            return [self.finding("columns" if hurts else "harmless", **facts)]
        # The rows that oversampling makes up are easier than real ones.
        explained = evidence.resampling is not None or any(
            each.code in MISALIGNED for each in evidence.findings
        )
        if held_out.beats(test, material=0.3) and not explained:
            # Texts can be of another kind with the same lengths and words.
            return [
                self.finding("texts" if evidence.sample.features.input == "text" else "relation", **facts)
            ]
        return [self.finding("alike")]
