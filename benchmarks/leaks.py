"""The mistakes of `audit.py`, each with its honest twin, and honest setups that look suspicious."""

from dataclasses import dataclass, field, replace
from typing import Any

import common
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupShuffleSplit, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

# Name: the target, and the columns that are no features.
OTHERS = {
    "parkinsons": ("total_UPDRS", ["motor_UPDRS"]),
    "bike_hourly": ("cnt", ["casual", "registered", "instant"]),
}
TEXTS = ("sms_spam", "toxic_en_davidson", "toxic_es_hatecheck")
SIMULATED = ("customers", "sensor", "loans", "shops")
DATA_SETS = (*common.TABLES, *OTHERS, *TEXTS, *SIMULATED)
HELD_OUT = (*common.HELD_OUT, "bank_marketing", "ames", "toxic_en_davidson", "loans", "shops")
ROWS = 8000


@dataclass
class Setup:
    model: Any
    train: Any
    test: Any
    options: dict = field(default_factory=dict)
    metric: str | None = None


@dataclass
class Data:
    name: str
    X: pd.DataFrame
    y: pd.Series
    regression: bool
    seed: int
    person: str | None = None
    time: str | None = None

    @property
    def rng(self):
        return np.random.default_rng(self.seed)

    @property
    def text(self):
        return self.name in TEXTS

    @property
    def binary(self):
        return self.y.nunique() == 2

    @property
    def metric(self):
        return "r2" if self.regression else "roc_auc" if self.binary else "accuracy"

    @property
    def plain(self):
        """Whether a random split of it is honest."""
        return not (self.person or self.time)

    def split(self, X=None, y=None):
        X, y = self.X if X is None else X, self.y if y is None else y
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=self.seed)
        return (X, y), (X_test, y_test)

    def pipeline(self, X, family, unread=()):
        classifier, regressor = {
            "forest": (RandomForestClassifier(40), RandomForestRegressor(25, max_features=0.5)),
            "boosting": (
                HistGradientBoostingClassifier(max_iter=60),
                HistGradientBoostingRegressor(max_iter=60),
            ),
            "linear": (LogisticRegression(max_iter=300), Ridge()),
        }[family]
        estimator = (regressor if self.regression else classifier).set_params(random_state=self.seed)
        if self.text:
            return make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), estimator)
        X = X.drop(columns=list(unread))
        numbers = list(X.select_dtypes(["number", "bool"]))
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=20, sparse_output=False)
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
            (one_hot, [name for name in X if name not in numbers]),
        )
        return make_pipeline(columns, estimator)

    def setup(self, train, test, family=None, fitted_on=None, unread=(), metric=None, **options):
        family = family or ("forest", "boosting")[(self.seed + len(self.name)) % 2 and not self.text]
        model = self.pipeline(train[0], family, unread).fit(*(fitted_on or train))
        return Setup(model, train, test, options, metric)


def people(rng, count, visits, regression):
    """Each has traits, a habit that shows in the measurements, and an effect of their own on the target."""
    who = np.repeat(np.arange(count), rng.poisson(visits - 1, count) + 1)
    age, income, habit = (
        rng.integers(18, 80, count),
        rng.lognormal(10, 0.5, count).round(-1),
        rng.normal(size=count),
    )
    X = pd.DataFrame(
        {
            "client_no": rng.permutation(count)[who] + 1000,
            "age": age[who],
            "income": income[who],
            "region": rng.choice(list("NSEW"), count)[who],
            "spend": (habit[who] + rng.normal(0, 0.3, len(who))).round(3),
            "amount": rng.normal(size=len(who)).round(3),
        }
    )
    signal = (X.age - 50) / 20 + X.amount + rng.normal(0, 1.5, count)[who]
    return X, signal + rng.normal(0, 0.4, len(who)) if regression else 1 * (
        signal + rng.logistic(0, 0.4, len(who)) > 0.5
    )


def drifting(rng, days, per_day):
    """A level that wanders, which a model can only look up by the day."""
    day = np.repeat(np.arange(days), per_day)
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")
    X = pd.DataFrame(
        {"when": when, "year": when.year, "day_of_year": when.dayofyear, "weekday": when.weekday}
    )
    X = X.assign(price=rng.normal(size=len(X)).round(3), promo=rng.integers(0, 2, len(X)))
    level = pd.Series(rng.normal(size=days + 60)).ewm(alpha=0.05).mean().to_numpy()[60:] * 7
    return X, level[day] - X.price + X.promo + rng.normal(0, 0.4, len(X))


def load(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    if name in ("customers", "loans"):
        X, y = people(rng, *((400, 10, False) if name == "customers" else (1200, 4, True)))
        return Data(name, X, y, name == "loans", seed, person="client_no")
    if name in ("sensor", "shops"):
        X, y = drifting(rng, *((700, 6) if name == "shops" else (1500, 2)))
        return Data(
            name, X, y if name == "shops" else 1 * (y > y.median()), name == "shops", seed, time="when"
        )
    if name in common.TABLES:
        X, y = common.load(name)
    else:
        frame = pd.read_csv(common.DATA / f"{name}.csv.gz")
        target, unused = OTHERS.get(name, ("label", []))
        X, y = frame.drop(columns=[target, *unused]), frame[target]
    roles = {
        "parkinsons": {"person": "subject#"},
        "bike_hourly": {"time": "dteday"},
        "toxic_es_hatecheck": {"person": "templ_id"},
    }.get(name, {})
    if name in TEXTS:
        X = X[["text", *roles.values()]]
    if len(X) > ROWS and not roles:
        kept = np.sort(rng.choice(len(X), ROWS, replace=False))
        X, y = X.iloc[kept].reset_index(drop=True), y.iloc[kept].reset_index(drop=True)
    regression = name in common.REGRESSIONS or name in OTHERS
    if y.nunique() == 2:
        y = 1 * (y == y.value_counts().idxmin())
    return Data(name, X, y, regression, seed, **roles)


def joined(*pairs):
    return tuple(pd.concat(parts, ignore_index=True) for parts in zip(*pairs, strict=True))


def copies(data):
    train, test = data.split()
    part = tuple(each[: len(each) // 2] for each in test)
    return data.setup(joined(train, part), test, "forest"), data.setup(train, test, "forest")


def duplicates(data):
    again = data.rng.random(len(data.y)) < 0.6
    doubled = joined((data.X, data.y), (data.X[again], data.y[again]))
    return data.setup(*data.split(*doubled), "forest"), data.setup(*data.split(), "forest")


def augmented(data):
    rng = data.rng

    def vary(X):
        if data.text:
            return X.assign(
                text=[" ".join(word for word in text.split() if rng.random() > 0.1) + " !" for text in X.text]
            )
        numbers = X.select_dtypes("number")
        return X.assign(**(numbers + rng.normal(0, 0.02, numbers.shape) * numbers.std().to_numpy()))

    def augment(X, y):
        return joined((X, y), (vary(X), y), (vary(X), y))

    X, y = data.X[:: 1 + len(data.X) // 4001], data.y[:: 1 + len(data.X) // 4001]
    train, test = data.split(X, y)
    return data.setup(*data.split(*augment(X, y)), "forest"), data.setup(augment(*train), test, "forest")


def resampled(sampler, encode=None):
    def make(data):
        counts = data.y.value_counts()
        if data.regression or counts.max() < 1.5 * counts.min() or (data.text and encode):
            return None
        X, resample = encode(data.X) if encode else data.X, sampler(random_state=data.seed).fit_resample
        metric = "f1" if data.binary else "f1_macro"
        train, test = data.split(X)
        leaky = data.setup(*data.split(*resample(X, data.y)), "forest", metric=metric)
        return leaky, data.setup(resample(*train), test, "forest")

    return make


def dummies(X):
    return pd.get_dummies(X.fillna(X.median(numeric_only=True)))


def scaled(X):
    return StandardScaler().set_output(transform="pandas").fit_transform(dummies(X))


def fitted_on_all(data):
    train, test = data.split()
    return data.setup(train, test, fitted_on=(data.X, data.y)), data.setup(train, test)


def fitted_on_all_without_train(data):
    train, test = data.split()
    pair = data.setup(train, test, "forest", fitted_on=(data.X, data.y)), data.setup(train, test, "forest")
    return [replace(each, train=None) for each in pair]


def searched_on_all(data):
    train, test = data.split()
    X, y = joined(train, test)
    pipeline = data.pipeline(X, "forest")
    grid = {f"{pipeline.steps[-1][0]}__max_depth": [6, None]}
    return [Setup(GridSearchCV(pipeline, grid, cv=2).fit(*rows), None, test) for rows in ((X, y), train)]


def by_person(how):
    def make(data):
        if not data.person or (data.text and how == "traits"):
            return None
        parts = next(
            GroupShuffleSplit(test_size=0.25, random_state=data.seed).split(
                data.X, groups=data.X[data.person]
            )
        )
        X = data.X.drop(columns=data.person) if how == "traits" else data.X
        settings = {} if how == "traits" else {"unread": [data.person]}
        settings |= {"cluster": data.person} if how == "cluster" else {}
        honest = [(X.iloc[rows], data.y.iloc[rows]) for rows in parts]
        return data.setup(*data.split(X), **settings), data.setup(*honest, **settings)

    return make


def in_time(*, declared):
    def make(data):
        if not data.time:
            return None
        X, X_test, y, y_test = train_test_split(data.X, data.y, test_size=0.25, shuffle=False)
        settings = {"unread": [data.time]} | ({"time": data.time} if declared else {})
        return data.setup(*data.split(), **settings), data.setup((X, y), (X_test, y_test), **settings)

    return make


def with_columns(add):
    def make(data):
        if data.text or (X := add(data)) is None:
            return None
        return data.setup(*data.split(X)), data.setup(*data.split())

    return make


def row_number(data):
    """The file was sorted by its target, and saved with its index."""
    order = data.y.sample(frac=1, random_state=data.rng).rank(method="first") - 1
    return data.X.assign(**{"Unnamed: 0": order.astype(int)})


def after_the_outcome(data):
    rng, y = data.rng, data.y
    if data.regression:
        return data.X.assign(tax=(0.21 * y * rng.normal(1, 0.02, len(y))).round(2))
    if data.binary:
        return data.X.assign(
            refund=(y * (rng.random(len(y)) > 0.02) * rng.lognormal(3, 0.5, len(y))).round(2)
        )
    return data.X.assign(shelf="s" + y.mask(rng.random(len(y)) < 0.01, rng.permutation(y)).astype(str))


def parts_of_the_target(data):
    if not data.regression:
        return None
    first = (data.y * data.rng.uniform(0.1, 0.9, len(data.y))).round()
    return data.X.assign(online=first, in_person=data.y - first)


def target_encoded(*, smoothed):
    def make(data):
        if data.text or not (data.regression or data.binary):
            return None
        code = pd.DataFrame({"zip": data.rng.zipf(1.15, len(data.y)) % (len(data.y) // 2)})
        train, test = data.split()
        encoder = TargetEncoder(smooth=5.0 if smoothed else 0.0, target_type="continuous", random_state=0)
        leaky = data.X.assign(zip_mean=encoder.fit(code, data.y).transform(code)[:, 0])
        train = (
            train[0].assign(zip_mean=encoder.fit_transform(code.loc[train[0].index], train[1])[:, 0]),
            train[1],
        )
        test = test[0].assign(zip_mean=encoder.transform(code.loc[test[0].index])[:, 0]), test[1]
        return data.setup(*data.split(leaky)), data.setup(train, test)

    return make


def stacked(data):
    train, test = data.split()
    honest = data.setup(train, tuple(each[:500] for each in test))
    return replace(honest, test=joined(*[honest.test] * 5)), honest


def on_plain(make):
    return lambda data: make(data) if data.plain else None


# Name: how to make the pair, and the checks that name it rightly.
MISTAKES = {
    "test rows copied into train": (on_plain(copies), ["copied_rows"]),
    "duplicates before the split": (on_plain(duplicates), ["copied_rows"]),
    "augmented before the split": (on_plain(augmented), ["copied_rows"]),
    "oversampled before the split": (on_plain(resampled(RandomOverSampler)), ["oversampling", "copied_rows"]),
    "SMOTE before the split": (on_plain(resampled(SMOTE, dummies)), ["oversampling"]),
    "scaled, then SMOTE before the split": (on_plain(resampled(SMOTE, scaled)), ["oversampling"]),
    "fitted on all rows": (on_plain(fitted_on_all), ["seen_test_rows"]),
    "fitted on all rows, no train given": (on_plain(fitted_on_all_without_train), ["seen_test_rows"]),
    "searched on all rows, no train given": (on_plain(searched_on_all), ["seen_test_rows"]),
    "people on both sides, by cluster": (by_person("cluster"), ["shared_clusters"]),
    "people on both sides, by an identifier": (by_person("identifier"), ["shared_clusters"]),
    "people on both sides, by their traits": (by_person("traits"), ["shared_clusters"]),
    "random split in time, by time": (in_time(declared=True), ["time_order"]),
    "random split in time, by a date column": (in_time(declared=False), ["time_order"]),
    "row number of a sorted file": (on_plain(with_columns(row_number)), ["row_number", "giveaway"]),
    "column from after the outcome": (on_plain(with_columns(after_the_outcome)), ["giveaway"]),
    "columns that add up to the target": (on_plain(with_columns(parts_of_the_target)), ["giveaway"]),
    "target encoding on all rows": (on_plain(target_encoded(smoothed=False)), ["target_encoding"]),
    "smoothed target encoding on all rows": (on_plain(target_encoded(smoothed=True)), ["target_encoding"]),
    "stacked test rows": (on_plain(stacked), ["repeated_rows"]),
}


def whole(data):
    """With every natural duplicate."""
    if data.name not in common.TABLES or len(data.X) < ROWS:
        return None
    X, y = common.load(data.name)
    return data.setup(*data.split(X, y), "forest")


def easy(data):
    if data.regression or data.binary or data.text:
        return None
    kept = data.y.isin(data.rng.choice(data.y.unique(), 2, replace=False))
    return replace(
        data.setup(*data.split(data.X[kept], data.y[kept])), options={"positive": data.y[kept].iloc[0]}
    )


def undersampled(data):
    if data.regression:
        return None
    return data.setup(*data.split(*RandomUnderSampler(random_state=data.seed).fit_resample(data.X, data.y)))


def part_of_train(data):
    train, test = data.split()
    return replace(data.setup(train, test), train=tuple(each[: len(each) // 5] for each in train))


def strong_column(data):
    if data.text or not (data.regression or data.binary):
        return None
    return data.setup(
        *data.split(
            data.X.assign(
                lab=data.y + data.rng.normal(0, 0.4 * data.y.std() if data.regression else 0.35, len(data.y))
            )
        )
    )


def idle_columns(data):
    rng, rows = data.rng, len(data.y)
    X = data.X.assign(
        id=rng.permutation(rows),
        agent_id=rng.integers(0, 200, rows),
        date=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
    )
    return data.setup(*data.split(X), unread=["date"])


def forecast(data):
    if not data.time:
        return None
    shop = data.rng.integers(0, 12, len(data.y))
    y = data.y + shop * data.y.std() / 4 if data.regression else data.y
    X, X_test, y, y_test = train_test_split(data.X.assign(shop=shop), y, test_size=0.25, shuffle=False)
    return data.setup((X, y), (X_test, y_test), unread=[data.time], time=data.time, cluster="shop")


HONEST = {
    "natural duplicates": on_plain(whole),
    "a truly easy task": on_plain(easy),
    "undersampled before the split": on_plain(undersampled),
    "only a part of train given": on_plain(part_of_train),
    "a strong but fair column": on_plain(strong_column),
    "an id, an agent and a date that tell nothing": on_plain(idle_columns),
    "a linear model": on_plain(lambda data: data.setup(*data.split(), "linear")),
    "no refit": on_plain(lambda data: data.setup(*data.split(), refit=False)),
    "the same shops in a forward split": forecast,
}
