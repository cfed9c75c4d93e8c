"""The parts of a model that can be refitted, and how code names each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.inputs.arrays import is_sparse
from reportgen.models import estimators, families
from reportgen.repairs.recipe import Code, call, literal

_MEMBERS = ("n_estimators", "iterations", "max_iter", "num_boost_round")


class Place(NamedTuple):
    """A step of a pipeline, or the estimator that does the learning."""

    part: Any
    """As the user fitted it."""
    holder: str | None
    """The pipeline that holds it, if one does."""
    at: str
    position: int
    receives: Any
    """Some training rows, as they reach it. None where an earlier step failed on them."""

    def inserting(self, name: str, step: str) -> str:
        """The line that puts a step in front of it."""
        if self.holder is None:
            return f"{self.at} = {call('make_pipeline', step, self.at)}"
        return f"{self.holder}.steps.insert({self.position}, {literal((name, Code(step)))})"

    def replacing(self, name: str, new: str) -> str:
        if self.holder is None:
            return f"{self.at} = {new}"
        return f"{self.holder}.steps[{self.position}] = {literal((name, Code(new)))}"

    @property
    def numbers(self) -> Any | None:
        """What it receives, if that is a matrix of numbers."""
        rows = self.receives
        if rows is None or is_sparse(rows):
            return rows
        rows = rows.to_pandas() if hasattr(rows, "to_pandas") else rows
        table = pd.DataFrame(rows).infer_objects()
        numeric = np.ndim(rows) == 2 and all(dtype.kind in "fiub" for dtype in table.dtypes)
        return table.to_numpy(float, na_value=np.nan) if numeric else None


@dataclass(frozen=True)
class Anatomy:
    model: Any
    clone: Any
    rows: Any
    """Some training rows, as the model takes them."""
    seed: int

    @cached_property
    def places(self) -> list[Place]:
        """In the order in which rows pass through them."""
        layers = [each for each in estimators.layers(self.model) if not hasattr(each, "best_estimator_")]
        places, rows, holder, at = [], self.rows, None, "repaired"
        for layer in layers[:-1]:
            if "steps" not in vars(layer):
                holder, at = None, f"{at}.{'regressor' if hasattr(layer, 'regressor') else 'estimator'}"
                continue
            for index, (_, step) in enumerate(layer.steps[:-1]):
                places.append(Place(step, at, f"{at}[{index}]", index, rows))
                rows = _through(step, rows)
            holder, at = at, f"{at}[-1]"
        return [*places, Place(layers[-1], holder, at, -1, rows)]

    @property
    def core(self) -> Place:
        return self.places[-1]

    @property
    def family(self) -> str | None:
        return families.family_of(self.model)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The hyperparameters of the core, as its clone has them."""
        path = self.core.at.removeprefix("repaired").replace("[-1]", ".").split(".")[1:]
        part = self.clone
        for name in path:
            part = getattr(part, name) if name else part[-1]
        return dict(part.get_params(deep=False))

    def steps(self, *kinds: str) -> dict[str, Any]:
        """The parts of those classes at any depth, by the prefix of their parameters."""
        return {path: part for path, part in self.clone.get_params().items() if estimators.is_a(part, *kinds)}

    def weight(self, classes: int) -> float:
        """About how many times slower it fits than a forest of 100 trees, and at least 1."""
        if self.family != "trees":
            return 1.0
        members = next((self.settings[name] for name in _MEMBERS if self.settings.get(name)), 100)
        one_per_class = "learning_rate" in self.settings and classes > 2
        # Trees that are grown on histograms are several times quicker.
        binned = not estimators.is_a(self.core.part, "BaseEnsemble")
        return max(1.0, members / 100 * (classes if one_per_class else 1) / (4 if binned else 1))

    @cached_property
    def start(self) -> list[str]:
        """The lines that bind `repaired` to what `clone` is, but for its silence."""
        from sklearn import base

        source, at = (
            (self.model.best_estimator_, "model.best_estimator_")
            if hasattr(self.model, "best_estimator_")
            else (self.model, "model")
        )
        helper = [f"repaired = {call('unfitted', 'model', *[str(self.seed)] * bool(self.seed))}"]
        try:
            plain, ours = base.clone(source).get_params(), self.clone.get_params()
        except Exception:  # noqa: BLE001  Some models that `clones` copies, scikit-learn cannot.
            return helper
        if not plain.keys() <= ours.keys() or "catboost" in estimators.libraries(self.core.part):
            return helper
        simple = {name: value for name, value in ours.items() if value is None or isinstance(value, int)}
        changed = {
            name: value
            for name, value in simple.items()
            if not name.endswith(("verbose", "verbosity")) and repr(plain.get(name)) != repr(value)
        }
        return [f"repaired = clone({at})", *([setting("repaired", changed)] if changed else [])]


def setting(at: str, values: dict[str, Any]) -> str:
    """A step's name is the user's text, which need not be a Python name."""
    if all(name.isidentifier() and name.isascii() for name in values):
        return call(f"{at}.set_params", **values)
    return call(f"{at}.set_params", f"**{literal(values)}")


def _through(step: Any, rows: Any) -> Any:
    """A resampler, and "passthrough", have no `transform` and leave the columns as they are."""
    try:
        return step.transform(rows) if rows is not None and hasattr(step, "transform") else rows
    except Exception:  # noqa: BLE001  The user's own classes may raise anything.
        return None
