"""One class for each kind of problem. Other code asks a task what it needs, never which one it is."""

from reportgen.tasks.base import Task
from reportgen.tasks.classification import Binary, Multiclass
from reportgen.tasks.regression import Regression

BINARY, MULTICLASS, REGRESSION = Binary(), Multiclass(), Regression()
TASKS: dict[str, Task] = {task.name: task for task in (BINARY, MULTICLASS, REGRESSION)}
__all__ = ["BINARY", "MULTICLASS", "REGRESSION", "TASKS", "Task"]
