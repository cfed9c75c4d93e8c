"""Keeps a report's work from changing the caller's process."""

import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# Warning filters, random state and matplotlib's settings are global, so reports take turns.
_TURN = threading.RLock()


@contextmanager
def isolated() -> Iterator[None]:
    with _TURN, warnings.catch_warnings(), np.errstate(all="ignore"):
        # What the libraries warn of (an empty class, a missing glyph) the report handles or states.
        warnings.simplefilter("ignore")
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
