"""Everything that a report is rendered from."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from reportgen.results.base import Estimate, Label, Record, Task
from reportgen.results.catalogue import KINDS
from reportgen.results.decision import FEWEST_ROWS, Decision
from reportgen.results.explanation import MANY_TEXTS, Explanation
from reportgen.results.performance import ClassResult, Curves, Fit, Headline, WorstCase
from reportgen.results.segments import Breakdown, ErrorProfile, Segment, SegmentSearch

FORMAT = 1
# An AUC that would be worth having, turned round.
REVERSED = 0.4


class Signoff(Record, frozen=True):
    by: str | None = None
    decision: str | None = None
    action: str | None = None


class ModelInfo(Record, frozen=True):
    type: str
    fingerprint: str | None
    parameters: dict[str, str] = {}


class Scale(Record, frozen=True):
    """How an engine reduced a test set that outgrew memory."""

    engine: str
    sample_rows: int
    auc_error_bound: float | None = None


class ScoreReading(Record, frozen=True):
    """How the scores were understood."""

    kind: str
    """"one_class", "per_class", "confidence" or "anomaly". Or why they are left out: "confidence_only" and
    "pairwise"."""
    basis: str
    """What showed it: "model", "name", "predictions" or "numbering". Or what was assumed: "positive" and
    "sorted"."""
    columns: list[int] = []
    """The class of each, as a position in `classes`."""
    loose: bool = False
    """Whether many of the predictions do not follow from the scores."""
    logits: bool = False
    negated: bool = False


class Provenance(Record, frozen=True):
    source: str
    """"model", "predictions" or "counts"."""
    seed: int
    libraries: dict[str, str]
    data_fingerprint: str
    features_fingerprint: str | None = None
    model: ModelInfo | None = None
    train_rows: int | None = None
    weighted: bool = False
    clusters: int | None = None
    scale: Scale | None = None
    hidden_columns: list[str] = []
    """Identifier columns, whose values the report leaves out."""
    gated: bool = False
    """Whether there were features or groups, whose values then passed the privacy gate."""


class Results(Record, frozen=True):
    format: int
    task: Task
    date: str
    confidence: float
    rows: int
    classes: list[Label] | None
    positive: Label
    confusion: list[list[int]] | None
    """Counts of rows, never weighted. Its rows are the truth, in the order of `classes`."""
    headline: Headline
    metrics: dict[str, Estimate]
    baseline: dict[str, Estimate]
    """The metrics of always answering the majority class, or the mean."""
    explanation: Explanation
    segments: list[Segment]
    segment_search: SegmentSearch
    decision: Decision
    provenance: Provenance
    input: Literal["table", "text", "image"] = "table"
    truncated_texts: int = 0
    """Those that the model cut at its length limit."""
    name: str | None = None
    version: str | None = None
    dataset: str | None = None
    unit: str | None = None
    class_names: list[str | None] | None = None
    majority: int | None = None
    """The baseline's answer, as a position in `classes`."""
    threshold: float | None = None
    costs: dict[str, float] | None = None
    score_reading: ScoreReading | None = None
    rows_without_truth: int = 0
    rows_skipped: int = 0
    """Those of a file that were no data: a repeated header, units, a total or a note."""
    stacked_by: str | None = None
    """A column that seems to part the predictions of several models."""
    per_class: list[ClassResult] = []
    curves: Curves | None = None
    fit: Fit | None = None
    cases: bool = True
    raw_rows: bool = False
    """Whether single rows are shown as they are, for the author's own eyes."""
    worst: list[WorstCase] = []
    error_profiles: list[ErrorProfile] = []
    groups: list[Breakdown] = []
    notes: str | None = None
    signoff: Signoff | None = None

    def __post_init__(self) -> None:
        """What rendering relies on, for a JSON that someone has edited."""
        datetime.strptime(self.date, "%Y-%m-%d")
        classes = len(self.classes or ())
        required = {check.requirement.metric for check in (*self.decision.requirements, self.decision.chance)}
        shown = {self.decision.chance.requirement.metric}
        if self.headline.of_class is None:
            shown.add(self.headline.metric)
        known = required | {self.headline.metric} | set(self.metrics) <= set(KINDS)
        if not known or not set(self.metrics) == set(self.baseline) >= shown:
            raise ValueError(f"its metrics are not those of a {self.task} task")
        lengths = {
            len(part)
            for part in (
                self.per_class,
                *(self.confusion or ()),
                self.confusion or self.per_class,
                self.class_names or self.per_class,
            )
        }
        if (
            lengths != {classes}
            or self.headline.of_class not in (None, *range(classes))
            or not {"binary": classes == 2, "multiclass": classes >= 2, "regression": not classes}[self.task]
        ):
            raise ValueError("its classes do not match its tables")

    @property
    def reversed(self) -> Literal["score", "columns", "predictions"] | None:
        """What does so much worse than chance that its classes must be mixed up. A useless model stays near
        it."""

        def far_below(metric: str) -> bool:
            found = self.estimate(metric)
            return found.value is not None and found.value <= REVERSED and found.bounds[1] < 0.5

        if self.task == "binary":
            return (
                "score" if far_below("roc_auc") else "predictions" if far_below("balanced_accuracy") else None
            )
        # Two swapped columns leave the mean AUC high, and only their own classes' low.
        low = [
            each
            for each in self.per_class
            if each.rows >= FEWEST_ROWS and each.roc_auc is not None and each.roc_auc <= REVERSED
        ]
        return "columns" if far_below("roc_auc") or len(low) >= 2 else None

    def estimate(self, metric: str, of_class: int | None = None) -> Estimate:
        """With no value where the report lacks that metric."""
        if of_class is None:
            return self.metrics.get(metric, Estimate(None))
        return getattr(self.per_class[of_class], metric, None) or Estimate(None)

    def without_rows(self) -> "Results":
        """With nothing that comes from a single row."""
        explanation = replace(self.explanation, cases=[], effects=[])
        if explanation.method == "grad_cam":
            explanation = Explanation.missing("only_cases")
        elif explanation.words and explanation.rows < MANY_TEXTS:
            few = explanation.players == "words"
            explanation = Explanation.missing("few_texts") if few else replace(explanation, words=[])
        fit = self.fit and replace(self.fit, truth=[], predicted=[])
        return replace(self, cases=False, raw_rows=False, worst=[], explanation=explanation, fit=fit)
