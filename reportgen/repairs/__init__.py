"""Tries small changes on a model that misses its requirements.

The names below are what the code of a repair imports where scikit-learn has no equivalent.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Adjusted", "EditColumns", "TableEncoder", "unfitted", "without_doubtful_labels"]

if TYPE_CHECKING:
    from reportgen.diagnosis.encoding import TableEncoder
    from reportgen.repairs.estimators import Adjusted, EditColumns, unfitted, without_doubtful_labels
else:

    def __getattr__(name: str) -> object:
        # On first use, since a report on saved predictions needs no scikit-learn.
        if name not in __all__:
            raise AttributeError(f"module 'reportgen.repairs' has no attribute {name!r}")
        return getattr(import_module("reportgen.repairs.estimators"), name)
