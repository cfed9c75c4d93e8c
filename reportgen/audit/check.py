"""What every check of the audit declares, and gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from reportgen.audit.pool import Pool
from reportgen.audit.retesting import Retest, Retester


class Clear(NamedTuple):
    """Nothing was found: the check passed, or could not be made."""

    status: Literal["passed", "unchecked"]
    code: str
    facts: dict[str, Any]


def passed(code: str, **facts: Any) -> Clear:
    return Clear("passed", code, facts)


def unchecked(code: str, **facts: Any) -> Clear:
    return Clear("unchecked", code, facts)


class Leak(NamedTuple):
    code: str
    facts: dict[str, Any]
    retest: Retest | None
    certain: bool
    """Whether honest data never show this sign. If they can, only a score that really falls counts against
    the model."""
    columns: Sequence[str] = ()
    """For a leak in columns of the model, which the author accepts one by one."""
    if_harmless: Clear | None = None
    """What to report in its place unless the score falls far, for a sign that only that would confirm."""


class AuditCheck(ABC):
    name: ClassVar[str]
    """Also the code that `accept` takes."""
    leaks: ClassVar[tuple[str, ...]]
    """The codes of what it can find. Each has its words under `finding.leakage` in the locales."""
    needs_train: ClassVar[bool] = False
    needs_features: ClassVar[bool] = True
    by_column: ClassVar[bool] = False
    """Whether `accept` may name a column after it."""

    @abstractmethod
    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        """Yields nothing where the check does not apply to the task."""

    def vouched_for(self, pool: Pool, column: str | None = None) -> bool:
        return bool({self.name, f"{self.name}:{column}"} & set(pool.options.accept))

    def by_acceptance(self, pool: Pool, columns: Sequence[str]) -> list[list[str]]:
        """The columns that the author vouches for make a finding of their own."""
        sides = ([name for name in columns if self.vouched_for(pool, name) == side] for side in (False, True))
        return [names for names in sides if names]
