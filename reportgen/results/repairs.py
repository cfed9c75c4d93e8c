"""The changes that were tried on the model, and what each achieved."""

from typing import Any, Literal

from reportgen.results.base import Estimate, Record

Basis = Literal["test", "cross_validated", "held_out"]
"""Where a repair was measured: on the test set; on the test set, each row judged by a setting that was chosen
without it; or on training rows that were held out from two clones, one with the change and one without."""
Effect = Literal["meets", "helps", "trade_off", "small_gain", "no_gain", "at_chance", "unconfirmed"]


class Step(Record, frozen=True):
    """One change."""

    change: str
    cause: str
    facts: dict[str, Any] = {}


class Movement(Record, frozen=True):
    metric: str
    before: float | None
    after: Estimate
    of_class: int | None = None


class Trial(Record, frozen=True):
    steps: list[Step]
    basis: Basis
    effect: Effect
    aimed_at: list[Movement]
    """The metrics of the missed requirements."""
    lost: list[Movement] = []
    """Those of the requirements that the model meets, and that it would no longer meet."""
    price: Movement | None = None
    """A metric that no requirement names, and that falls much."""
    settled: bool = False
    """Whether the whole interval of every requirement clears it."""
    fitted_rows: int = 0
    """The training rows of the model that was measured; 0 where it needs no refit."""
    code: str = ""
    """Only for a trial that is proposed."""

    @property
    def cause(self) -> str:
        return self.steps[0].cause

    @property
    def meets(self) -> bool:
        return self.effect == "meets"
