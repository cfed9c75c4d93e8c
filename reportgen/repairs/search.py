"""Tries the plausible changes, the smallest first, and has the test set judge the one that it chooses."""

from collections.abc import Iterable
from itertools import islice

from reportgen.diagnosis.evidence import Evidence
from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.arrays import take
from reportgen.options import Options
from reportgen.repairs import changes, choice
from reportgen.repairs.attempts import Attempt, Attempts, Changes, skills
from reportgen.repairs.bench import Bench, Fit
from reportgen.repairs.case import Case
from reportgen.repairs.changes import family, inputs, knobs
from reportgen.repairs.goals import LARGE, Goals
from reportgen.repairs.recipe import Change, Size
from reportgen.repairs.referencing import Referee, leave_out_outliers

# The refitted changes that are tried alone, and those that are tried on top of the best.
SINGLES, PAIRS = 12, 4
# The normal scores of a gain that is worth a look if there is no other, of one that is anyway, and of one
# that is believed.
FAINT, PROMISING, SURE = 0.5, 1.3, 2.0
# A change is screened on few rows, where it may show only part of its gain.
LENIENCY = 1.4

_RETRAIN = Change("retrain", "data_quality", Size.INPUT)


class Search:
    def __init__(self, evidence: Evidence, options: Options) -> None:
        self.evidence, self.goals = evidence, Goals(evidence.evaluation, evidence.decision)
        bench = (
            Bench(evidence, evidence.training, options, finely=self.goals.is_near)
            if evidence.training
            else None
        )
        self.bench = bench if bench and bench.splits else None
        self.attempts = Attempts(evidence, self.goals, self.bench)
        self.tried: list[Attempt] = []
        self.screened: list[Attempt] = []
        """The same, as they stood before the test set judged any."""
        self.proposed: list[Attempt] = []
        """Those that help, the recommended one first."""
        self.of_output = [change for kind in changes.OF_OUTPUT for change in kind(evidence, self.goals)]
        self.of_training: list[Change] = []
        self.reference_fits: dict[Change, Fit] = {}

    def run(self) -> None:
        mended = self._mended_input()
        if not self._input_is_enough():
            self.of_output = [
                each for each in self.of_output if each.name != "target_scale" or not self._diverges()
            ]
            self._try((*mended, change) for change in self.of_output)
        if self.bench is not None:
            own = self._fit_references(self.bench)
            if not self._input_is_enough():
                self._try_refits(self.bench, mended, own)
        for pair in (self._pair_refits, self._pair_outputs):
            if not self._is_settled():
                pair()
        self._conclude()

    def _diverges(self) -> bool:
        """Whether a clone's predictions are off the scale too, which no forgotten transform explains."""
        bench = self.bench
        control = self.attempts.fit(()) if bench is not None and bench.anatomy is not None else None
        if bench is None or control is None:
            return False
        return (bench.evaluation(control.answers).measure("r2").value or 0) < 0

    def _input_is_enough(self) -> bool:
        """Faults of the test input, or of the target's scale, say nothing of the training."""
        return any(choice.works(each) and each.size[2] is Size.INPUT for each in self._promising())

    def helps(self, attempt: Attempt, sure: float = SURE, leniency: float = 1.0) -> bool:
        """Whatever it costs another requirement."""
        return (
            attempt.sureness > sure
            and self.goals.is_worthwhile(attempt.progress, leniency)
            and attempt.beats_chance
        )

    def _promising(self, sure: float = PROMISING) -> list[Attempt]:
        def is_promising(attempt: Attempt) -> bool:
            helps = (
                self.helps(attempt, sure, LENIENCY) if attempt.basis == "held_out" else self.helps(attempt)
            )
            return helps and not attempt.progress.lost and self._adds(attempt)

        return list(filter(is_promising, self.tried))

    def _adds(self, attempt: Attempt) -> bool:
        """Whether its last change gains anything over the others alone."""
        base = next((each for each in self.tried if each.changes == attempt.changes[:-1]), None)
        if base is None or base.before is not attempt.before or base.progress.lost or not base.beats_chance:
            return True
        return self.goals.sureness(base.after, attempt.after) > PROMISING

    def _try(self, sets: Iterable[Changes]) -> list[Attempt]:
        done = {each.changes for each in self.tried}
        new = [attempt for each in sets if each not in done and (attempt := self.attempts.screen(each))]
        self.tried += new
        return new

    def _mended_input(self) -> Changes:
        """The changes to the test input that help, which all later ones build on."""
        singles = self._try((change,) for change in inputs.changes(self.evidence))
        useful = tuple(each.changes[0] for each in singles if self.helps(each, leniency=2 * LENIENCY))
        self._try([useful] if useful else [])
        return useful

    def _fit_references(self, bench: Bench) -> Evaluation | None:
        """Gives the model's own results on the held-out rows, which it is meant to have been fitted on."""
        evidence, attempts, referee = self.evidence, self.attempts, Referee(bench)
        for _ in range(2):
            self.reference_fits = {
                change: fit for change in family.references(bench) if (fit := attempts.fit((change,)))
            }
            if self.reference_fits or bench.anatomy is None:
                break
            bench.anatomy = None  # Its preprocessing cannot be fitted on these rows.
        own = evidence.model and attempts.own_answers(take(bench.training.data, bench.held_out))
        on_train = referee.on_train(own, bench.held_out).score if own else None
        evidence.fitted = references = referee.references(self.reference_fits, on_train)
        if references is not None and not evidence.sample.task.has_classes:
            leave_out_outliers(bench, references)
        elif references is not None and not evidence.shifted:
            attempts.dilution = references.dilution
        return bench.evaluation(own) if own else None

    def _try_refits(self, bench: Bench, mended: Changes, own: Evaluation | None) -> None:
        attempts, references, goals = self.attempts, self.evidence.fitted, self.goals
        if references is None or self.evidence.sample.features.input == "image":
            return
        if bench.anatomy is not None:
            # A clone may fail where its changes do not, as with more neighbours than there are rows.
            control = attempts.fit(())
            attempts.control, references.refitted = (
                bench.evaluation(control.answers) if control else own,
                bool(control),
            )
            if own and attempts.control and self._never_learnt(own, attempts.control):
                attempts.control, attempts.fits[(_RETRAIN,)] = own, control
                self._try([(*mended, _RETRAIN)])
        others = self._try((*mended, change) for change in self.reference_fits)
        if bench.anatomy is None or attempts.control is None:
            return
        # Restraint seldom wins back over half of the gap between train and test.
        gap = own is not None and goals.is_worthwhile(goals.progress((goals.now, own), share=0.5), LENIENCY)
        outdone = any(each.sureness > SURE for each in others)
        case = Case(self.evidence, goals, bench.anatomy, bench.training, references, gap, outdone)
        # Where a change of output is enough, only a far better model could show a fault behind it.
        far_better = any(each.skills[1].beats(each.skills[0]) for each in others)
        kinds = changes.OF_TRAINING if far_better or not self._is_settled() else (knobs.class_weights,)
        plausible = (change for kind in kinds for change in kind(case))
        self.of_training = list(islice(plausible, max(PAIRS, round(SINGLES / bench.weight**0.5))))
        self._try((*mended, change) for change in self.of_training)

    def _never_learnt(self, own: Evaluation, clone: Evaluation) -> bool:
        """Whether a clone that has not seen some training rows beats the model on them by far."""
        if self.evidence.references.family == "networks":  # Two fits of one can differ that much.
            return False
        before, after = skills(own, clone)
        return (
            after.value > 0
            and after.beats(before, material=LARGE)
            and self.goals.sureness(own, clone) > 2 * SURE
        )

    def _is_settled(self) -> bool:
        small = [each for each in self._promising() if not each.is_new_family]
        return self._input_is_enough() or any(
            each.progress.margin >= choice.WANTED_MARGIN - 0.5 for each in small
        )

    def _pair_refits(self) -> None:
        """One fault can hide another, so the best small change is tried with the best of each other kind."""
        gains = {each.changes[-1]: each for each in sorted(self.tried, key=lambda each: each.gain)}
        singles = [each for change, each in gains.items() if change in self.of_training]
        if not singles or (best := singles[-1]).sureness <= PROMISING:
            return
        if self.goals.is_worthwhile(best.progress, 2 * LENIENCY):
            others = [
                each.changes[-1] for each in singles if _go_together(each.changes[-1], best.changes[-1])
            ]
            kinds = {(change.sets or change.name, change.cause): change for change in others}
            self._try((*best.changes, change) for change in list(kinds.values())[::-1][:PAIRS])

    def _pair_outputs(self) -> None:
        """A change of output costs no fit, and a model that ranks better may only need another threshold."""

        def is_better(attempt: Attempt) -> bool:
            if attempt.refits:
                return attempt.skills[1].beats(attempt.skills[0], material=0.0) or self.helps(attempt)
            return attempt.sureness > SURE

        ranked = sorted(filter(is_better, self.tried), key=lambda each: (each.skills[1].value, each.gain))
        bases = {(each.is_new_family, bool(each.refits)): each for each in ranked}.values()
        self._try(
            (*base.changes, change)
            for base in bases
            for change in self.of_output
            if all(_go_together(change, other) for other in base.changes)
        )

    def _conclude(self) -> None:
        """The order is settled before the test set is read. It may only strike a change off, or show that the
        strongest one is needed too."""
        self.screened = list(self.tried)
        promising, references = self._promising() or self._promising(FAINT), self.evidence.fitted
        if self.attempts.control is None and references is not None and references.is_outdone:
            # With no clone to set them against, the held-out rows can only tell the references apart.
            promising += [each for each in self.tried if each.is_new_family and each not in promising]
        if (first := choice.recommended(promising)) is not None:
            self._judge(first)
            others = [each for each in promising if each is not first]
            strongest = max(others, key=lambda each: (choice.works(each), each.gain), default=None)
            if strongest and (not self.proposed or _may_be_needed(strongest, first, self.proposed[0])):
                self._judge(strongest)
        # What only the held-out rows speak for is proposed beside a change that the test set bears out.
        rest = [
            each
            for each in self.tried
            if each not in self.proposed
            and not each.progress.lost
            and self.helps(each)
            and (self.proposed or not each.refits)
        ]
        self.proposed += sorted(rest, key=lambda each: (not choice.works(each), each.size, -each.gain))
        if self.proposed and not choice.works(self.proposed[0]):
            self.proposed.sort(key=lambda each: bool(each.refits) or not choice.works(each))
        bench = self.bench
        if (
            references is not None
            and bench is not None
            and self.evidence.failed
            and not any(map(choice.works, self.proposed))
        ):
            control = self.attempts.fits.get(()) if bench.anatomy else None
            references.curve = Referee(bench).curve(references, control, self.reference_fits)

    def _judge(self, screened: Attempt) -> None:
        place, judged = self.tried.index(screened), self.attempts.judge(screened)
        if judged is None:
            del self.tried[place]
            return
        self.tried[place] = judged
        if self.helps(judged) and not judged.progress.lost:
            self.proposed.append(judged)


def _may_be_needed(stronger: Attempt, screened: Attempt, judged: Attempt) -> bool:
    """On all the training rows it may cover what it seemed to leave of the way."""
    nearly = stronger.gain > screened.gain and stronger.progress.closed >= 1 / 2
    return not choice.works(judged) and (choice.works(stronger) or nearly)


def _go_together(first: Change, second: Change) -> bool:
    return (first.sets or first.name) != (second.sets or second.name)
