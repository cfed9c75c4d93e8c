"""Can this model ship, and if not, why not?

One call turns a model and a test set into an evaluation report, which is saved as HTML, PDF or JSON.

    evaluate              a fitted model, on its test rows
    evaluate_predictions  saved predictions or scores
    evaluate_counts       a confusion matrix
    load                  a report that was saved as JSON, or archived
    compare               two versions of a model

>>> import reportgen
>>> report = reportgen.evaluate_counts(tp=320, fp=48, fn=82, tn=1050, require="recall>=0.7")
>>> report.verdict
'approve'
>>> report.save("report.html", lang="en").name
'report.html'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from reportgen.errors import InputError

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

if TYPE_CHECKING:
    from reportgen.api import evaluate, evaluate_counts, evaluate_predictions
    from reportgen.report import Comparison, Report, compare, load
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that `reportgen --help` does not wait for the libraries. A type checker
        # must not see this function, or it would accept any name.
        if name not in __all__:
            raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
        module = import_module("reportgen.api" if name.startswith("evaluate") else "reportgen.report")
        globals()[name] = getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
