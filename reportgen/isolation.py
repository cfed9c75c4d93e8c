"""Keeps a report's work from changing the caller's process."""

import gc
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Warning filters, random state and matplotlib's settings are global, so reports take turns.
_TURN = threading.RLock()


@contextmanager
def rare_sweeps() -> Iterator[None]:
    """Importing a library, or laying out a PDF, makes many lasting objects, and sweeping them takes a
    fifth of the time."""
    with _TURN:
        thresholds = gc.get_threshold()
        gc.set_threshold(1_000_000)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)


@contextmanager
def isolated() -> Iterator[None]:
    import numpy as np

    with _TURN, rare_sweeps(), warnings.catch_warnings(), np.errstate(all="ignore"):
        # What the libraries warn of (an empty class, a missing glyph) the report handles or states.
        warnings.simplefilter("ignore")
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
