"""Keeps a report's work from disturbing the caller's program, or its other threads."""

import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, Literal


class _OfThread(type):
    """Warning filters are process-wide. One whose category is of this type matches only in `thread`."""

    thread: int | None

    def __subclasscheck__(cls, category: type) -> bool:
        return cls.thread == threading.get_ident()


_silenced: ContextVar[tuple[_OfThread, dict[str, Any]] | None] = ContextVar("silenced", default=None)
"""The filter in force, and how the caller had NumPy treat floating-point errors."""


@contextmanager
def thread_filter(action: Literal["ignore", "error"], message: str = "") -> Iterator[_OfThread]:
    category: Any = _OfThread("ThreadWarning", (Warning,), {"thread": threading.get_ident()})
    warnings.filterwarnings(action, message, category)
    try:
        yield category
    finally:
        category.thread = None
        for entry in [entry for entry in warnings.filters if entry[2] is category]:
            with suppress(ValueError):  # Another thread has swapped the list since.
                warnings.filters.remove(entry)  # type: ignore[attr-defined]


@contextmanager
def quiet() -> Iterator[None]:
    """What the libraries warn of (an empty class, a missing glyph) the report handles or states."""
    import numpy as np

    if _silenced.get():
        yield
        return
    callers = dict(np.geterr())
    with thread_filter("ignore") as category, np.errstate(all="ignore"), _random_state_kept():
        token = _silenced.set((category, callers))
        try:
            yield
        finally:
            _silenced.reset(token)


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """A model may draw from the global generators. Rewinding them would hand another running thread the same
    numbers twice, so then they are left to move on."""
    import numpy as np

    def alone() -> bool:
        return all(each.daemon or each is threading.current_thread() for each in threading.enumerate())

    was_alone, python_state, numpy_state = alone(), random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        if was_alone and alone():
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@contextmanager
def audible() -> Iterator[None]:
    """Lifts `quiet` for the user's own model, whose warnings are the user's to see."""
    import numpy as np

    if (silenced := _silenced.get()) is None:
        yield
        return
    (category, callers), token = silenced, _silenced.set(None)
    category.thread = None
    try:
        with np.errstate(**callers):
            yield
    finally:
        category.thread = threading.get_ident()
        _silenced.reset(token)


def unlogged() -> AbstractContextManager[Any]:
    """MLflow's autologging would record each model that a report fits as a run of the user's."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    return autologging.disable_autologging() if autologging else nullcontext()
