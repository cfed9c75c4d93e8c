"""The whole code of a repair, and the model that it gives."""

from dataclasses import asdict
from typing import Any

import numpy as np

from reportgen.diagnosis.evidence import Evidence
from reportgen.isolation import quiet, unlogged
from reportgen.repairs import recipe
from reportgen.repairs.attempts import Attempt, column_edits
from reportgen.repairs.bench import Bench
from reportgen.repairs.recipe import call, literal


class Writer:
    def __init__(self, evidence: Evidence, bench: Bench | None, threshold: float | None) -> None:
        """`threshold` is the user's option."""
        self.evidence, self.bench, self.threshold, self.sample = evidence, bench, threshold, evidence.sample

    def code(self, attempt: Attempt) -> str:
        lines, start = [], []
        if attempt.refits and self.bench is not None:
            training, anatomy = self.bench.training, self.bench.anatomy
            X = "X_train" if training.as_given else f"X_train[{literal(list(training.frame))}]"
            lines = recipe.fitting(
                attempt.refits, X, "y_train.loc[X_train.index]" if training.reordered else "y_train"
            )
            start = anatomy.start if anatomy else []
        return recipe.script([*lines, *self._adjusting(attempt)], start)

    def model(self, attempt: Attempt) -> Any:
        """From the same lines as the code, run on the report's own copy of the training rows."""
        model, training, fitted = self.evidence.model, self.evidence.training, attempt.fitted
        with quiet(), unlogged():
            if attempt.refits and self.bench is not None and fitted is None:
                fitted = self.bench.fitted(attempt.refits, np.arange(self.bench.training.rows))
            if not (lines := self._adjusting(attempt)):
                return fitted
            return recipe.run(
                recipe.script(lines),
                model=model and model.estimator,
                repaired=fitted,
                X_train=training and training.frame,
            )

    def _adjusting(self, attempt: Attempt) -> list[str]:
        """The line that wraps the fitted model, if it needs one."""
        model, sample, after = self.evidence.model, self.sample, attempt.after.sample
        settings = dict(attempt.adjust)
        if edits := column_edits(attempt.changes):
            settings = {"columns": call("EditColumns", **edits), **settings}
        own_cut = (
            self.threshold
            if attempt.refits or (model and model.adapter.predicts_labels)
            else sample.threshold
        )
        alike = after.scores is not None and after.probabilities == sample.probabilities
        if own_cut is not None and alike and not {"threshold", "prior"} & set(settings):
            settings["threshold"] = own_cut
        if not settings and (
            model is None or model.as_given or self.bench is None or self.bench.anatomy is None
        ):
            return []
        if sample.task.has_classes:
            settings |= {"classes": sample.classes} | ({} if attempt.refits else self._reading())
        wrapped = "repaired" if attempt.refits else "None" if self._of_outputs else "model"
        note = ["# It takes the saved scores, or a regression's predictions: repaired.predict(y_score)"] * (
            wrapped == "None"
        )
        return [f"repaired = {call('Adjusted', wrapped, **settings)}", *note]

    @property
    def _of_outputs(self) -> bool:
        """Whether the repair takes the model's outputs, for want of a model that it could call on X."""
        layout = self.sample.layout
        return (
            self.evidence.model is None
            or self.sample.features.input == "image"
            or (layout is not None and layout.link == "confidence")
        )

    def _reading(self) -> dict[str, Any]:
        layout, model = self.sample.layout, self.evidence.model
        usual = recipe.usual_reading(
            None if self._of_outputs or model is None else model.adapter, self.sample.classes
        )
        if layout is None:
            actual: dict[str, Any] = {"columns": []}
        elif layout.link == "confidence":
            actual = {}
        else:
            actual = {
                name: value
                for name, value in asdict(layout).items()
                if name in ("columns", "probabilities", "link")
            }
        other = {name: value for name, value in actual.items() if value != usual.get(name)}
        return {"reading": other} if other else {}
