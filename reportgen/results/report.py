"""Everything that a report is rendered from."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from reportgen.results.base import Estimate, Label, Record, TaskName
from reportgen.results.decision import Decision
from reportgen.results.explanation import MANY_TEXTS, Explanation
from reportgen.results.performance import ClassResult, Curves, Fit, Headline, MetricInfo, WorstCase
from reportgen.results.segments import Breakdown, ErrorProfile, Segment, SegmentSearch

FORMAT = 1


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
    task: TaskName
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
    """The metrics of always answering the majority class, or the mean. The cost is that of the cheapest
    class."""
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
    metric_info: dict[str, MetricInfo] = {}

    def __post_init__(self) -> None:
        """What rendering relies on, for a JSON that someone has edited."""
        datetime.strptime(self.date, "%Y-%m-%d")
        classes = len(self.classes or ())
        shown = {self.decision.chance.requirement.metric}
        if self.headline.of_class is None:
            shown.add(self.headline.metric)
        if not set(self.metrics) == set(self.baseline) >= shown:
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
        if lengths != {classes} or self.headline.of_class not in (None, *range(classes)):
            raise ValueError("its classes do not match its tables")

    def estimate(self, metric: str, of_class: int | None = None) -> Estimate:
        """With no value where the report lacks that metric."""
        if of_class is None:
            return self.metrics.get(metric, Estimate(None))
        return self.per_class[of_class].estimate(metric)

    def without_rows(self) -> "Results":
        """With nothing that comes from a single row."""
        explanation = replace(self.explanation, cases=[], effects=[])
        if explanation.method == "grad_cam":
            explanation = Explanation.missing("only_cases")
        elif explanation.words and explanation.rows < MANY_TEXTS:
            few = explanation.features_are == "words"
            explanation = Explanation.missing("few_texts") if few else replace(explanation, words=[])
        fit = self.fit and replace(self.fit, truth=[], predicted=[])
        profiles = [replace(each, hints=[], examples=[]) for each in self.error_profiles]
        return replace(
            self,
            cases=False,
            raw_rows=False,
            worst=[],
            explanation=explanation,
            fit=fit,
            error_profiles=profiles,
        )
