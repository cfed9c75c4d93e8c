"""The same patient, customer or device on both sides of the split."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.audit.check import AuditCheck, Clear, Leak, passed, unchecked
from reportgen.audit.checks.oversampling import Oversampling
from reportgen.audit.checks.time_order import is_forecast
from reportgen.audit.neighbours import nearest
from reportgen.audit.pool import Pool, neighbouring_pairs
from reportgen.audit.retesting import Retester
from reportgen.inputs.columns import words_of

# Fewer values than these are a category, and more columns are no longer a few traits of a person.
FEWEST_CLUSTERS, FEWEST_UNNAMED, MOST_COLUMNS = 8, 20, 60
# Of the test rows, that must belong to a cluster of train for a column that nobody named to count.
SMALLEST_SHARE = 0.1
# How much nearer the targets within a cluster must be than others, and how surely.
SMALLEST_LIKENESS, SURE_Z = 0.05, 4.0
# The same, beyond what a cluster with like traits would tell, for columns that only seem to name one.
UNNAMED_LIKENESS = 0.15
# A column stays the same within a cluster when it agrees this far beyond chance (Cohen's kappa). It is
# low because two people can share the first few traits.
STAYS_THE_SAME = 0.35
# The same for a trait that is fixed; and the share of the clusters that may be single rows if none is.
FIXED, LONE_SHARE = 0.9, 0.1
# The rows, and the first columns, from which such sets of columns are grown.
SEARCHED_ROWS, STARTS = 6000, 6
_UNIT = re.compile(
    r"(.* )?(id|uid|uuid)|id .*|((num|cod|codigo) )?(subject|subj|patient|participant|person|customer"
    r"|client|user|account|member|household|device|speaker|author"
    r"|sujeto|paciente|persona|cliente|usuario|cuenta)"
    r" ?(id|no|nr|num|number|code|key|name)?"
)


class SharedClusters(AuditCheck):
    name = "shared_clusters"
    leaks = ("shared_clusters", "shared_traits")
    needs_train = True

    def run(self, pool: Pool, retester: Retester) -> Iterator[Leak | Clear]:
        given = pool.options.cluster
        declared = given if isinstance(given, str) else getattr(given, "name", None)
        if certain := declared in pool.shared:
            names = [declared]
        elif Oversampling.name in pool.found:
            yield unchecked("oversampled")
            return
        elif not (names := _identifier(pool) or _quasi_identifier(pool)):
            yield (
                passed("no_identifier")
                if given is None and _named_units(pool)
                else unchecked("needs_cluster")
            )
            return
        group = _key(pool, names)
        seen = np.isin(group[pool.test], group[pool.train])
        facts = {
            "columns": names,
            "share": float(seen.mean()),
            "clusters": len(np.unique(group[pool.test][seen])),
        }
        if not seen.any():
            yield passed("apart", **facts)
        elif is_forecast(pool, group):
            yield passed("forecast", **facts)
        else:
            retest = retester.on_rows("unseen_clusters", ~seen) or retester.on_new_groups(
                "new_clusters", group
            )
            if len(names) == 1:
                yield Leak("shared_clusters", facts, retest, certain)
            else:
                yield Leak("shared_traits", facts, retest, certain, if_harmless=unchecked("needs_cluster"))


def _key(pool: Pool, names: list[str]) -> np.ndarray:
    """A row with no value is a cluster of its own."""
    key = pool.codes(names[0])
    key = np.where(key < 0, len(key) + np.arange(len(key)), key)
    for name in names[1:]:
        key = _joined(key, pool.codes(name))
    return pd.factorize(key)[0]


def _joined(key: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return pd.factorize(key * (codes.max() + 2) + codes + 1)[0]


def _shared_share(pool: Pool, group: np.ndarray) -> float:
    return float(np.isin(group[pool.test], group[pool.train]).mean())


def _named_units(pool: Pool) -> list[str]:
    def is_named(name: str) -> bool:
        return pool.kinds[name] in ("number", "category") and bool(_UNIT.fullmatch(words_of(name)))

    return [name for name in pool.shared if pool.kinds[name] == "identifier" or is_named(name)][:MOST_COLUMNS]


def _identifier(pool: Pool) -> list[str]:
    """The column of keys whose clusters have the most alike targets."""
    shuffled, likeness = pool.rng().permutation(len(pool.truth)), {}
    for name in _named_units(pool):
        group = _key(pool, [name])
        if group.max() + 1 >= FEWEST_CLUSTERS and _shared_share(pool, group) >= SMALLEST_SHARE:
            share, z = pool.likeness(*_distinct_pairs(pool, shuffled, group))
            if share >= SMALLEST_LIKENESS and z > SURE_Z:
                likeness[name] = share
    return [max(likeness, key=lambda name: likeness[name])] if likeness else []


def _distinct_pairs(pool: Pool, rows: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows of one cluster, with a test row in each. Copies are left to their own check."""
    first, second = neighbouring_pairs(rows, group)
    differ = (pool.keys[first] != pool.keys[second]) & (np.maximum(first, second) >= len(pool.train))
    return first[differ], second[differ]


def _quasi_identifier(pool: Pool) -> list[str]:
    """Columns that stay the same together, as a person's age and sex do, and tell more of the target than
    their values can account for."""
    rows = pool.rng().permutation(len(pool.truth))[:SEARCHED_ROWS]
    rows = rows[np.sort(np.unique(pool.keys[rows], return_index=True)[1])]
    codes = {
        name: pd.factorize(pool.codes(name)[rows])[0]
        for name in pool.read("number", "category", "date")[:MOST_COLUMNS]
    }
    codes = {name: each for name, each in codes.items() if 0 < each.max() < 0.7 * len(rows)}
    likeness = {
        name: pool.likeness(*(rows[side] for side in neighbouring_pairs(np.arange(len(rows)), each)))
        for name, each in codes.items()
        if pool.kinds[name] != "category" and each.max() >= FEWEST_CLUSTERS
    }
    numbers = sorted(
        (name for name in likeness if likeness[name][1] > 0), key=lambda name: -likeness[name][1]
    )
    found = []
    for start in numbers[:STARTS]:
        names, is_fixed = _staying_with(start, codes)
        if len(names) > 1:
            group = _key(pool, names)
            shared = group.max() + 1 >= FEWEST_UNNAMED and _shared_share(pool, group) >= 0.5
            # Correlated columns leave many rare combinations. A person's traits are fixed, or always repeat.
            clumped = is_fixed or np.mean(np.bincount(group) == 1) <= LONE_SHARE
            if shared and clumped and _own_effect(pool, names, group, rows) >= UNNAMED_LIKENESS:
                found.append((group.max(), names))
    # A person's visits are clusters too, but a split by visit would leave the person on both sides.
    return sorted(min(found)[1], key=pool.shared.index) if found else []


def _staying_with(start: str, codes: dict[str, np.ndarray]) -> tuple[list[str], bool]:
    """Grows a key from one column. It takes a few columns before the others can be seen to follow. With
    whether some column of many values never changes within it."""
    names, key, confirmed = [start], codes[start], 0
    is_fixed = False
    by_chance = {name: float(((np.bincount(each) / len(each)) ** 2).sum()) for name, each in codes.items()}
    while rest := [name for name in codes if name not in names]:
        first, second = neighbouring_pairs(np.arange(len(key)), key)
        if len(first) < len(key) / 5:
            break
        kappa = {
            name: (np.mean(codes[name][first] == codes[name][second]) - by_chance[name])
            / (1 - by_chance[name])
            for name in rest
        }
        name = max(kappa, key=lambda name: kappa[name])
        if kappa[name] >= STAYS_THE_SAME:
            confirmed = len(names) + 1
            is_fixed |= any(kappa[each] >= FIXED and by_chance[each] <= 0.3 for each in rest)
        elif confirmed or len(names) > 2:
            break
        names, key = [*names, name], _joined(key, codes[name])
    return names[:confirmed], is_fixed


def _own_effect(pool: Pool, names: list[str], group: np.ndarray, rows: np.ndarray) -> float:
    """How much more alike two rows of one cluster are than rows of two clusters with the nearest traits."""
    first, second = _distinct_pairs(pool, rows, group)
    if pool.likeness(first, second)[0] < UNNAMED_LIKENESS:
        return 0.0
    _, one_of_each, place = np.unique(group[rows], return_index=True, return_inverse=True)
    traits = np.column_stack(
        [
            (pool.codes if pool.kinds[name] == "category" else pool.numbers)(name)[rows[one_of_each]]
            for name in names
        ]
    ).astype(float)
    traits = np.nan_to_num((traits - np.nanmean(traits, axis=0)) / np.nanstd(traits, axis=0))
    nearest_other = np.zeros(len(pool.truth), dtype=int)
    nearest_other[rows] = rows[one_of_each][nearest(traits, traits, 2)[0][:, -1]][place]
    within, across = (pool.disagreement(first, other).mean() for other in (second, nearest_other[first]))
    return float((across - within) / pool.disagreement(first, pool.rng().permutation(second)).mean())
