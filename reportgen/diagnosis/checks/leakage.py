"""Leakage as a cause: what the audit found, where it bears on the verdict."""

from reportgen.diagnosis.check import UNDECIDED, Check, Rank, Stage
from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Finding


class Leakage(Check):
    cause = "leakage"
    stage = Stage.AUDIT
    # It is never ruled out: some leaks leave no trace in the data.
    outcomes = {"no_sign": UNDECIDED, "noted": UNDECIDED}

    def run(self, evidence: Evidence) -> list[Finding]:
        audit, at_stake = evidence.decision.audit, evidence.decision.verdict in ("approve", "inconclusive")
        # A column that gives the answer away explains no failure, and leaves the split fit to diagnose it.
        # An estimate that leaves out several leaks at once says most, so it leads.
        leaks = [
            Finding(
                self.cause,
                "found",
                each.code,
                each.facts,
                "flatters" if each.in_columns and not at_stake else "invalidates",
            )
            for each in sorted(audit, key=lambda each: not each.without)
            if each.blocks
        ]
        if leaks:
            return leaks
        if any(each.status == "found" for each in audit):
            return [self.finding("noted")]
        return [self.finding("needs_train" if evidence.training is None else "no_sign")]

    def rank(self, finding: Finding) -> Rank:
        return Rank.INVALID_TEST if finding.has_role("invalidates") else Rank.WARNING
