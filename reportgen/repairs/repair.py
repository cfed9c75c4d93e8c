"""A repair as the user gets it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from reportgen.errors import InputError
from reportgen.results.repairs import Trial


class Repair:
    """A change that was tried on the model, and that helps.

    Attributes
    ----------
    cause
        The id of the cause that it mends, such as "overfitting".
    meets
        Whether its measured values meet every requirement. The repaired model still needs its own evaluation.
    code
        Python that binds `repaired`, with `model`, `X_train` and `y_train` in scope.
    """

    def __init__(self, trial: Trial, build: Callable[[], Any] | None = None) -> None:
        self.cause, self.meets, self.code = trial.cause, trial.meets, trial.code
        self._trial, self._build = trial, build

    @cached_property
    def model(self) -> Any:
        """What `code` binds. Unless the report has already done so, the first use fits it on all of train."""
        if self._build is None:
            raise InputError(
                "A report that was loaded or unpickled holds no model. Run this repair's code instead."
            )
        return self._build()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_build": None}

    def __repr__(self) -> str:
        changes = " + ".join(step.change for step in self._trial.steps)
        return f"<Repair for {self.cause}: {changes}, meets={self.meets}>"
