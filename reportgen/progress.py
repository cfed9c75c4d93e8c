"""Tells whoever listens which step has begun. The command line listens; a Python call is silent."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(step: str) -> None:
    if (listen := listener.get()) is not None:
        listen(step)
