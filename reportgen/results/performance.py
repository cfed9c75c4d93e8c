"""How well the model does, beyond the list of metrics."""

from reportgen.results.base import Direction, Estimate, Label, Record, Unit


class MetricInfo(Record, frozen=True):
    """All that it takes to show a metric, for a release that does not know it."""

    names: dict[str, str]
    """By language."""
    better: Direction
    unit: Unit
    digits: int


class Headline(Record, frozen=True):
    metric: str
    why: str
    """"chosen", the objective or "required"; else "balanced", "imbalanced", "scores_only" or "regression"."""
    of_class: int | None = None
    """A position in `classes`, for a metric of one class."""

    @property
    def is_default(self) -> bool:
        return self.why in ("balanced", "imbalanced", "scores_only", "regression")


class ClassResult(Record, frozen=True):
    rows: int
    precision: Estimate
    recall: Estimate
    f1: Estimate
    roc_auc: float | None = None
    specificity: Estimate | None = None
    others: dict[str, Estimate] = {}
    """Any metric of one class that has no field above."""

    @classmethod
    def of(cls, rows: int, roc_auc: float | None, estimates: dict[str, Estimate]) -> "ClassResult":
        others = {name: each for name, each in estimates.items() if name not in cls.__struct_fields__}
        own = {name: each for name, each in estimates.items() if name not in others}
        return cls(rows, roc_auc=roc_auc, others=others, **own)

    def estimate(self, metric: str) -> Estimate:
        found = getattr(self, metric) if metric in self.__struct_fields__ else self.others.get(metric)
        return found if isinstance(found, Estimate) else Estimate(None)


class Curve(Record, frozen=True):
    x: list[float]
    y: list[float]
    of_class: int | None = None
    """A position in `classes`, for a curve of one class against the rest."""


class CalibrationBin(Record, frozen=True):
    rows: int
    predicted: float
    observed: Estimate


class Calibration(Record, frozen=True):
    """Of the positive class; in multiclass, of the most probable class."""

    bins: list[CalibrationBin]
    gap: float
    """The mean distance between predicted and observed, over the bins."""
    beyond_chance: bool

    @property
    def worst_bin(self) -> CalibrationBin:
        """The one whose prediction lies furthest outside its interval."""
        return max(
            self.bins,
            key=lambda b: max(b.observed.bounds[0] - b.predicted, b.predicted - b.observed.bounds[1]),
        )


class ThresholdChoice(Record, frozen=True):
    threshold: float
    goal: str
    """"requirements" or "cost"."""
    metrics: dict[str, Estimate]
    """Cross-validated: each row is judged by a threshold that was chosen without it."""
    meets_requirements: bool


class OperatingPoint(Record, frozen=True):
    """The threshold at which recall or precision reaches a target, and the errors that it then makes."""

    metric: str
    target: float
    threshold: float
    recall: float
    precision: float
    false_positive_rate: float
    reached: bool = True
    """Otherwise this is the threshold that comes nearest."""


class ThresholdStudy(Record, frozen=True):
    thresholds: list[float]
    metrics: dict[str, list[float | None]]
    choice: ThresholdChoice | None = None
    reason: str | None = None
    """Why there is no choice."""
    points: list[OperatingPoint] = []


class Curves(Record, frozen=True):
    roc: list[Curve] = []
    precision_recall: list[Curve] = []
    calibration: Calibration | None = None
    threshold: ThresholdStudy | None = None
    reason: str | None = None
    """Why there are no ranking curves."""
    calibration_reason: str | None = None


class TargetRange(Record, frozen=True):
    low: float
    high: float
    rows: int
    mae: Estimate
    bias: Estimate


class Band(Record, frozen=True):
    """The 10th, 50th and 90th percentile of the truth among rows with similar predictions."""

    predicted: float
    low: float
    median: float
    high: float


class Fit(Record, frozen=True):
    ranges: list[TargetRange]
    bands: list[Band]
    within_80: float
    """The absolute error that 80 % of rows stay within."""
    zero_truths: int
    """Rows that MAPE leaves out."""
    truth: list[float] = []
    predicted: list[float] = []
    """A sample of points to draw."""


class WorstCase(Record, frozen=True):
    row: int | None
    """Its position; None on Spark, whose rows have no order."""
    truth: Label
    predicted: Label
    score: float | None = None
    """The score of the predicted class."""
    row_id: str | None = None
    values: dict[str, Label] = {}
    picture: bytes | None = None
    tied: int = 0
    """On the last case of a list: the errors that are exactly as bad as it, where not all are listed."""
