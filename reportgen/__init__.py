"""Can this model ship, and if not, why not?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError
from reportgen.isolation import rare_sweeps

if TYPE_CHECKING:
    from reportgen.api import evaluate, evaluate_counts, evaluate_predictions
    from reportgen.report import Comparison, Report, compare, load

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "InputError",
    "Report",
    "compare",
    "evaluate",
    "evaluate_counts",
    "evaluate_predictions",
    "load",
]
_HOMES = {name: "api" if name.startswith("evaluate") else "report" for name in __all__}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `reportgen --help` does not wait for the libraries.
    if name in _HOMES:
        with rare_sweeps():
            globals()[name] = getattr(import_module(f"reportgen.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
