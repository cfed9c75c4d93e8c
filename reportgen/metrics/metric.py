"""What every metric declares."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass

from reportgen.metrics.intervals import Statistic, undefined
from reportgen.metrics.row_losses import RowLoss
from reportgen.metrics.tables import Totals
from reportgen.results.base import Direction, Unit
from reportgen.results.comparison import Change


@dataclass(frozen=True, eq=False)
class Metric(ABC):
    """A subclass is a kind of metric, and brings the interval and the paired test that are right for it.
    There is no default for either, so a new kind cannot inherit a wrong one."""

    id: str
    _: KW_ONLY
    tasks: tuple[str, ...] = ()
    """The tasks that report it, and in which it can be required."""
    groups: tuple[str, ...] = ()
    """The tasks that give it for each group."""
    gaps: tuple[str, ...] = ()
    """Of those, the tasks that also test its widest gap between groups."""
    better: Direction = "higher"
    unit: Unit = "score"
    least: float = 0.0
    most: float = 1.0
    digits: int = 4
    """Significant ones, where the unit is not "score"."""
    aliases: tuple[str, ...] = ()
    """Other names that a requirement may use."""
    per_class: bool = False
    """Whether it can be asked of any one class, as in `recall[spam]`."""
    uses_positive: bool = False
    """Whether it changes when the other class is called positive."""
    trivial: float | None = None
    """The trivial model's value, where that is known exactly and computing it would leave rounding error."""

    def measure(self, totals: Totals, of_class: int | None = None) -> Statistic:
        """`of_class` defaults to the positive class."""
        key = (self, of_class)
        if key not in totals.measured:
            weighs = totals.cells.design.weight.any()
            totals.measured[key] = self._measure(totals, of_class) if weighs else undefined("no_rows")
        return totals.measured[key]

    @abstractmethod
    def _measure(self, totals: Totals, of_class: int | None) -> Statistic: ...

    @abstractmethod
    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        """The test of two models on the same rows, whose `values` are the old and the new."""

    @property
    def row_losses(self) -> tuple[RowLoss, ...]:
        """What must be summed over the rows for it."""
        return ()

    @property
    def needs_costs(self) -> bool:
        return False

    @property
    def needs_order(self) -> bool:
        """Whether it takes the rows sorted by score or by error, which sums do not give."""
        return False


@dataclass(frozen=True, eq=False)
class Rescaled(Metric):
    """`intercept + slope * of`, as the false-positive rate is 1 minus the specificity."""

    of: Metric
    slope: float
    intercept: float

    def _rescaled(self, value: float) -> float:
        return self.intercept + self.slope * value

    def _measure(self, totals: Totals, of_class: int | None) -> Statistic:
        return self.of.measure(totals, of_class).mapped(self._rescaled)

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        before, after = ((value - self.intercept) / self.slope for value in values)
        test = self.of.paired(old, new, (before, after), of_class)
        ends = sorted(self.slope * end for end in (test.low, test.high) if end is not None)
        low, high = ends or (None, None)
        return Change(*values, values[1] - values[0], low, high, test.p, test.test)

    @property
    def row_losses(self) -> tuple[RowLoss, ...]:
        return self.of.row_losses

    @property
    def needs_costs(self) -> bool:
        return self.of.needs_costs

    @property
    def needs_order(self) -> bool:
        return self.of.needs_order
