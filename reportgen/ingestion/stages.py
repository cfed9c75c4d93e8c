"""The three stages that every test set goes through, once and in this order: read, predict, check."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Protocol

import pandas as pd

from reportgen.errors import InputError
from reportgen.ingestion import tables
from reportgen.ingestion.memory import Arrays, MemoryTestSet
from reportgen.ingestion.tables import NamedTable, Origin
from reportgen.inputs import task
from reportgen.inputs.predictions import Predictions
from reportgen.inputs.sample import Sample
from reportgen.inputs.training import Training, as_pair
from reportgen.models.adapter import Adapter
from reportgen.models.model import Model
from reportgen.options import Options
from reportgen.progress import announce
from reportgen.segments.population import Population


class TestSet(Protocol):
    """Rows that have been read: into memory, as images to decode in batches, or as a table on an engine."""

    def predict(self) -> tuple[Model | None, Predictions]:
        """The model's raw output or, with no model, the saved predictions."""

    def check(
        self, model: Model | None, predictions: Predictions
    ) -> tuple[Sample | Population, Model | None, Training | None]:
        """Decides the task, and makes the truth, the predictions and the training set agree."""


class Ingested(NamedTuple):
    test: Sample | Population
    """A population where the rows stay on an engine."""
    model: Model | None
    training: Training | None
    origin: Origin


@contextmanager
def ingest(
    given: Arrays | NamedTable, adapter: Adapter | None, train: Any, options: Options
) -> Iterator[Ingested]:
    """An engine's connection and temporary files last until the `with` block ends."""
    with ExitStack() as cleanup:
        test_set, origin = _read(given, adapter, train, options, cleanup)
        if adapter is not None:
            announce("predicting")
        model, predictions = test_set.predict()
        yield Ingested(*test_set.check(model, predictions), origin)


def _read(
    given: Arrays | NamedTable, adapter: Adapter | None, train: Any, options: Options, cleanup: ExitStack
) -> tuple[TestSet, Origin]:
    """The engines and PyTorch are slow to import, so each is imported only for a test set that needs it."""
    origin = Origin()
    if isinstance(given, NamedTable):
        announce("reading")
        plan = given.read_plan(adapter, options)
        table, train, origin = tables.read(given.data, train, plan, cleanup)
        if not isinstance(table, pd.DataFrame):
            from reportgen.ingestion.engine import EngineTestSet

            return EngineTestSet(table, given, adapter, as_pair(train), options, cleanup), origin
        given = given.split(table, plan)
    if adapter is not None:
        if adapter.reads_images(given.features) and task.classifies_images(
            given.features, given.truth, options
        ):
            from reportgen.ingestion.images import ImageTestSet

            return ImageTestSet(given, adapter, as_pair(train), options), origin
        if options.layer is not None:
            raise InputError("layer is for Grad-CAM, which needs a PyTorch network that classifies images.")
    return MemoryTestSet(given, adapter, as_pair(train), options), origin
