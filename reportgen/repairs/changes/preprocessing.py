"""Changes to how the rows are prepared: labels, sentinels, scale, codes, the target and a text's terms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.arrays import is_sparse
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import plain
from reportgen.models import estimators
from reportgen.repairs.anatomy import setting
from reportgen.repairs.case import READS_NUMBERS, Case
from reportgen.repairs.recipe import Change, Code, Size, call, literal, significant
from reportgen.segments.conditions import MOST_COLUMNS

# Of the training rows, enough to see each of these faults.
ROWS = 5000
# Columns are unscaled when the widest one's spread is this many times larger, or smaller, than 1.
UNSCALED = 5
# A sentinel is this many standard deviations of the other values away from the nearest of them.
ISOLATED = 1.5
MOST_CODES, LONGEST_CYCLE = 100, 31
# A target is skewed when the mean cube of its standard scores is above this.
SKEWED = 1.0
_SEES_SCALE = ("PCA", "KernelPCA", "KMeans", "MiniBatchKMeans", "Nystroem", "RBFSampler")


def _change(name: str, *lines: str, nesting: int = 0, sets: str = "", **facts: Any) -> Change:
    return Change(name, "data_quality", Size.PREPROCESSING, facts, lines, nesting, sets=sets)


def _numbers(case: Case) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each numeric column that the model reads, with the targets of the rows where it is known."""
    if is_sparse(case.training.data):
        return
    step = max(1, case.training.rows // ROWS)
    frame, truth = case.training.frame.iloc[::step], case.training.truth[::step]
    for name in [name for name in frame if frame[name].dtype.kind in "fiu"][:MOST_COLUMNS]:
        values = as_floats(frame[name], "number")
        if case.sample.features.kinds[name] == "number" and (known := ~np.isnan(values)).any():
            yield name, values[known], truth[known]


def doubtful_labels(case: Case) -> Iterator[Change]:
    if case.references.doubtful_train:
        yield Change(
            "doubtful_labels",
            "data_quality",
            Size.PREPROCESSING,
            rows="*without_doubtful_labels({X}, {y}, repaired)",
        )


def sentinel(values: np.ndarray) -> float | None:
    """A repeated value at one end of a column, far from all the others."""
    if not len(values):
        return None
    for end in (values.min(), values.max()):
        rest = values[values != end]
        repeated = len(values) - len(rest) >= max(5, len(values) / 200)
        # Any other number could be a measurement, and a person's own.
        conventional = end % 1 == 0 and not 0 < end < 77 and len(set(f"{abs(end):.0f}".rstrip("0"))) <= 1
        if repeated and conventional and len(levels := np.unique(rest)) > 2:
            gap = abs(levels - end).min()
            if gap > max(ISOLATED * rest.std(), 2 * np.median(np.diff(levels))):
                return int(end)
    return None


def stand_in(values: np.ndarray) -> float:
    return significant(np.quantile(values, 0.5, method="nearest"), 4)


def sentinels(case: Case) -> Iterator[Change]:
    """A tree gives a sentinel a branch of its own."""
    if case.anatomy.family == "trees":
        return
    marks = {
        name: {mark: stand_in(values[values != mark])}
        for name, values, _ in _numbers(case)
        if (mark := sentinel(values)) is not None
    }
    if marks:
        line = f"repaired = {call('make_pipeline', call('EditColumns', replace=marks), 'repaired')}"
        yield _change("sentinels", line, nesting=4, columns=list(marks))


def scaling(case: Case) -> Iterator[Change]:
    anatomy = case.anatomy
    places = [each for each in anatomy.places[:-1] if estimators.is_a(each.part, *_SEES_SCALE)]
    plain_least_squares = estimators.is_a(anatomy.core.part, "LinearRegression")
    if anatomy.family in READS_NUMBERS and not plain_least_squares:
        places.append(anatomy.core)
    if not places or (matrix := places[0].numbers) is None or case.sample.features.input == "text":
        return
    if is_sparse(matrix):
        spread, scalers = np.sqrt(np.ravel(matrix.power(2).mean(axis=0))), ["MaxAbsScaler()"]
    else:
        spread, flags = np.nanstd(matrix, axis=0), np.isin(matrix, (0, 1)).all(axis=0)
        # Standardising would make far too much of a rare category.
        scalers = ["StandardScaler()", *["MinMaxScaler()"] * bool(flags.mean() > 0.3)]
    spread = spread[spread > 0]
    if len(spread) and not 1 / UNSCALED < spread.max() < UNSCALED:
        for scaler in scalers:
            yield _change("scaling", places[0].inserting("rescale", scaler), nesting=1, step=scaler[:-2])


def codes(case: Case) -> Iterator[Change]:
    anatomy = case.anatomy
    if anatomy.family not in READS_NUMBERS:
        return
    one_hot = call("OneHotEncoder", handle_unknown="ignore", max_categories=MOST_CODES, sparse_output=False)
    if encoders := anatomy.steps("OrdinalEncoder"):
        yield _change("one_hot", setting("repaired", dict.fromkeys(encoders, one_hot)))
        return
    has_classes, classes = case.sample.task.has_classes, len(case.sample.classes)
    names = [
        name
        for name, values, truth in _numbers(case)
        if _is_code(values, truth[:, None] == np.arange(classes) if has_classes else truth[:, None])
    ]
    if not names:
        return
    chosen = [plain(name) if case.training.named else int(name[1:]) for name in names]
    first, step = anatomy.places[0], literal((one_hot, chosen))
    if first is anatomy.core:
        line = first.inserting("codes", call("make_column_transformer", step, remainder="passthrough"))
    else:
        # The pipeline's own steps may ask for those columns by name, so the one-hot ones go beside them.
        union = call("make_union", f"{first.holder}[:-1]", call("make_column_transformer", step))
        line = f"{first.holder} = {call('make_pipeline', union, f'{first.holder}[-1]')}"
    yield _change("codes", line, nesting=2, columns=names)


def _is_code(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether the target follows these few whole numbers in a way that no line does."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    if not 3 <= len(levels) <= min(MOST_CODES, len(values) / 10) or (levels % 1).any() or levels[0] < 0:
        return False
    # Codes are dealt out one after another, or are all as long as postcodes are.
    if np.ptp(levels) > 2 * len(levels) and len(f"{levels[0]:.0f}") != len(f"{levels[-1]:.0f}"):
        return False
    target = target - target.mean(axis=0)
    means = np.array([np.bincount(level, each) for each in target.T]).T / counts[:, None]
    centred = values - values.mean()
    total, between = (target**2).sum(), (counts @ means**2).sum()
    curved = between - ((centred @ target) ** 2).sum() / (centred @ centred)
    by_chance = (len(levels) - 2) * total / len(values)
    if curved < by_chance * (1 + 5 * np.sqrt(2 / (len(levels) - 2))) or curved < 0.3 * between:
        return False
    # Neighbouring codes differ as much as any two, and neighbouring amounts far less. Hours and months are
    # smooth too, but then so is each of many classes along any amount.
    pairs = 2 / (1 / counts[1:] + 1 / counts[:-1])
    steps = (pairs @ np.diff(means, axis=0) ** 2).sum() - 2 * by_chance
    jagged = steps / pairs.sum() > 0.8 * (between - by_chance) / len(values)
    cyclic = levels[0] <= 1 and levels[-1] <= LONGEST_CYCLE and target.shape[1] <= 2
    return bool(jagged or cyclic)


def target(case: Case) -> Iterator[Change]:
    truth, anatomy = case.training.truth, case.anatomy
    if case.sample.task.has_classes:
        return
    wrappers = [
        each
        for each in estimators.layers(anatomy.model)
        if estimators.is_a(each, "TransformedTargetRegressor")
    ]
    curved = any(not estimators.is_a(each.transformer, "StandardScaler", "MinMaxScaler") for each in wrappers)
    if not curved and truth.min() >= 0 and pd.Series(truth).skew() > SKEWED:
        functions = {"func": Code("np.log1p"), "inverse_func": Code("np.expm1")}
        yield _change(
            "log_target",
            f"repaired = {call('TransformedTargetRegressor', 'repaired', **functions)}",
            nesting=3,
            sets="target",
        )
    if (
        not wrappers
        and anatomy.family in ("kernels", "networks")
        and not 1 / UNSCALED < truth.std() < UNSCALED
    ):
        line = call("TransformedTargetRegressor", "repaired", transformer=Code("StandardScaler()"))
        yield _change("scaled_target", f"repaired = {line}", nesting=3, sets="target")


def terms(case: Case) -> Iterator[Change]:
    vectorisers = case.anatomy.steps("CountVectorizer", "HashingVectorizer")

    def on_each(**values: Any) -> str:
        return setting(
            "repaired", {f"{path}__{name}": value for path in vectorisers for name, value in values.items()}
        )

    # Several vectorisers are each there for their own kind of term.
    if len({(each.analyzer, each.ngram_range) for each in vectorisers.values()}) != 1:
        return
    own = next(iter(vectorisers.values()))
    if callable(own.analyzer):
        return
    pairs = {"analyzer": "word", "ngram_range": (1, 2), "stop_words": None}  # A stop word may be a "not".
    for name, wanted in (
        ("word_pairs", pairs),
        ("characters", {"analyzer": "char_wb", "ngram_range": (1, 4)}),
    ):
        if new := {key: value for key, value in wanted.items() if getattr(own, key) != value}:
            yield _change(name, on_each(**new), sets="terms")
