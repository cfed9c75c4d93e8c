"""Each leak beside its honest twin, in simulations whose true score is that of the twin."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from support import conclusions, pdf_of, real, shown

import reportgen
from reportgen.audit.checks import AUDIT_CHECKS


def table(rows=1200, shift=0.0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 6)).round(4), columns=list("abcdef"))
    return X, (X.a + X.b + shift + rng.logistic(size=rows) > 0).astype(int)


def split(X, y, **how):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, **{"random_state": 0} | how)
    return (X, y), (X_test, y_test)


def joined(*pairs):
    return tuple(pd.concat(parts, ignore_index=True) for parts in zip(*pairs, strict=True))


class Project:
    def __init__(self, train, test, model=None, fitted_on=None, unread=(), **options):
        regression = train[1].dtype.kind == "f"
        model = model or (RandomForestRegressor if regression else RandomForestClassifier)(20, random_state=0)
        X, y = fitted_on or train
        self.model, self.test = model.fit(X.drop(columns=list(unread)) if unread else X, y), test
        self.metric = "r2" if regression else "roc_auc"
        self.options = {"train": train, "explain": False} | options

    def report(self, threshold, **options):
        require = f"{self.metric}>={threshold:.4f}"
        return reportgen.evaluate(self.model, *self.test, require=require, **self.options | options)

    @property
    def score(self):
        return self.report(0, train=None, refit=False).metrics.loc[self.metric]

    def without_train(self):
        self.options["train"] = None
        return self


def copied_rows():
    train, test = split(*table())
    return Project(joined(train, [each[:250] for each in test]), test), Project(train, test)


def duplicated_rows():
    return Project(*split(*joined(table(), table()))), Project(*split(*table()))


def near_copies():
    def augmented(X, y):
        return joined((X, y), (X + np.random.default_rng(1).normal(0, 0.02, X.shape), y))

    train, test = split(*table())
    return Project(*split(*augmented(*table()))), Project(augmented(*train), test)


def reworded_texts():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.integers(0, 2, 600))
    words = rng.integers(0, 400, (600, 14)) + 40 * y.to_numpy()[:, None]

    def texts(rows, skip):
        return pd.Series([" ".join(f"w{n}" for n in np.delete(words[row], skip)) for row in rows]), y[rows]

    def model():
        return make_pipeline(TfidfVectorizer(), LogisticRegression(C=30))

    every, (train, test) = np.arange(600), np.split(np.arange(600), [420])
    leaky = split(*joined(*(texts(every, skip) for skip in range(3))))
    twin = joined(*(texts(train, skip) for skip in range(3))), joined(texts(test, 0))
    return Project(*leaky, model()), Project(*twin, model())


def resampled(reach, whole_numbers=False):
    """Evens out the classes with points up to `reach` of the way to a neighbour: 1 is SMOTE, 0 copies."""

    def resample(X, y):
        rng, rare = np.random.default_rng(0), X[y == 1].to_numpy()
        start = rng.integers(len(rare), size=len(y) - 2 * len(rare))
        near = NearestNeighbors().fit(rare).kneighbors(return_distance=False)
        end = near[start, rng.integers(5, size=len(start))]
        points = rare[start] + rng.uniform(0, reach, (len(start), 1)) * (rare[end] - rare[start])
        return joined(
            (X, y), (pd.DataFrame(points, columns=X.columns).astype(X.dtypes), pd.Series([1] * len(start)))
        )

    X, y = table(1500, shift=-2)
    X = (30 * X).astype(int) if whole_numbers else X
    train, test = split(X, y)
    return Project(*split(*resample(X, y))), Project(resample(*train), test)


def seen_test_rows():
    train, test = split(*table())
    return Project(train, test, fitted_on=table()), Project(train, test)


def searched_on_all_rows():
    train, test = split(*table())
    searches = [GridSearchCV(RandomForestClassifier(20, random_state=0), {}, cv=2) for _ in range(2)]
    projects = Project(train, test, searches[0], table()), Project(train, test, searches[1])
    return [each.without_train() for each in projects]


def patients(columns, unread=(), **options):
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(150), 10))
    age, weight, own = rng.integers(20, 90, 150), rng.normal(70, 9, 150).round(1), rng.normal(size=150)
    X = pd.DataFrame(
        {"patient_id": who, "age": age[who], "weight": weight[who], "dose": rng.normal(size=1500)}
    )
    y = X.dose + own[who] + rng.normal(0, 0.3, 1500)
    X = X[columns]
    apart = [(X[side], y[side]) for side in (who < 105, who >= 105)]
    return Project(*split(X, y), unread=unread, **options), Project(*apart, unread=unread, **options)


def by_cluster():
    return patients(["patient_id", "age", "weight", "dose"], ["patient_id"], cluster="patient_id")


def in_time(**options):
    rng = np.random.default_rng(1)
    day = np.repeat(np.arange(400), 4)
    level = pd.Series(rng.normal(size=400)).ewm(alpha=0.2).mean().to_numpy() * 3
    X = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "day": day})
    X = X.assign(price=rng.normal(size=1600), shop=np.tile(np.arange(4), 400))
    y = level[day] - 1.5 * X.price + rng.normal(0, 0.3, 1600)
    return [Project(*split(X, y, shuffle=shuffle), unread=["date"], **options) for shuffle in (True, False)]


def with_columns(make, regression=False):
    X, y = table()
    y = 20 + X.a + X.f * y + np.random.default_rng(1).normal(size=len(y)) if regression else y
    return Project(*split(X.assign(**make(y, np.random.default_rng(2))), y)), Project(*split(X, y))


def giveaway():
    return with_columns(lambda y, rng: {"refund": y * rng.uniform(10, 90, len(y))})


def parts_of_the_total(y, rng):
    online = rng.uniform(0, 3, len(y))
    return {"online": online, "in_shop": y - online}


def row_number(y, rng):
    return {"row": y.sample(frac=1, random_state=rng).rank(method="first").astype(int)}


def target_encoding():
    return with_columns(lambda y, rng: {"zip": y.groupby(rng.zipf(1.2, len(y)) % 700).transform("mean")})


LEAKS = {
    "copied_rows": copied_rows,
    "duplicated_rows": duplicated_rows,
    "near_copies": near_copies,
    "near_copies of texts": reworded_texts,
    "oversampled": lambda: resampled(reach=0),
    "synthetic_rows": lambda: resampled(reach=1),
    "synthetic_rows of whole numbers": lambda: resampled(reach=1, whole_numbers=True),
    "seen_test_rows": seen_test_rows,
    "seen_test_rows with no train": lambda: [each.without_train() for each in seen_test_rows()],
    "too_perfect": searched_on_all_rows,
    "shared_clusters": by_cluster,
    "shared_clusters by an identifier": lambda: patients(["patient_id", "dose"]),
    "shared_traits": lambda: patients(["age", "weight", "dose"]),
    "random_split": lambda: in_time(time="date"),
    "random_split by a date": in_time,
    "giveaway": giveaway,
    "sum_of_columns": lambda: with_columns(parts_of_the_total, regression=True),
    "row_number": lambda: with_columns(row_number),
    "target_encoding": target_encoding,
}


def found(report):
    return {each.code: each for each in report.results.decision.audit if each.status == "found"}


def test_no_leak_lacks_a_scene():
    assert {code for check in AUDIT_CHECKS for code in check.leaks} <= {*LEAKS, "repeated_rows"}


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_stopped_and_its_twin_is_not_accused(name):
    leaky, twin = LEAKS[name]()
    true = twin.score
    between = (leaky.score.low + true.value) / 2
    report = leaky.report(between)
    decision = report.to_dict()["decision"]
    assert (report.verdict, decision["causes"], decision.get("rows_needed")) == (
        "inconclusive",
        ["leakage"],
        None,
    )
    finding = found(report)[name.split()[0]]
    estimate = finding.estimates[0].estimate
    assert finding.blocks and estimate.low < true.high and true.low < estimate.high < leaky.score.value
    assert "cannot be trusted" in report.context("en")["cover"]["verdict"]["text"]
    assert "fuga de información" in conclusions(report) and "enlarge" not in conclusions(report, "en")

    assert not found(twin.report(between)) and twin.report(max(true.low - 0.02, 0)).verdict != "redesign"


def test_stacked_rows_settle_nothing():
    train, test = split(*table())
    once, stacked = Project(train, test), Project(train, joined(*[test] * 6))
    threshold = (once.score.low + stacked.score.low) / 2
    finding = found(report := stacked.report(threshold))["repeated_rows"]
    assert report.verdict == "inconclusive" and finding.facts == {"rows": 2160, "distinct": 360}
    assert finding.estimates[0].estimate.low == pytest.approx(once.score.low)


def test_rows_that_coincide_in_a_coarse_table_are_no_copies():
    X, y = table(6000)
    report = Project(*split(pd.get_dummies(X[list("abc")].round().astype(str)), y)).report(0.6)
    assert report.approved and not found(report)


def test_a_leak_that_changes_nothing_is_noted_and_is_no_cause():
    report = giveaway()[0].report(0.6)
    assert report.approved and report.to_dict()["decision"]["causes"] == []
    assert "“refund”, which does not change the verdict" in report.context("en")["cover"]["audit"]


def test_one_leak_cannot_hide_behind_another():
    leaky, twin = with_columns(
        lambda y, rng: {"refund": y * rng.uniform(10, 90, len(y)), "id": row_number(y, rng)["row"]}
    )
    assert twin.score.high < 0.9
    report = leaky.report(0.9)
    assert [code for code, each in found(report).items() if each.blocks] == ["giveaway", "row_number"]
    assert "leaving out “refund” too" in report.context("en")["cover"]["verdict"]["text"]


def test_the_author_can_vouch_for_a_finding():
    leaky, _ = giveaway()
    assert not leaky.report(0.95, accept="giveaway:a").approved
    report = leaky.report(0.95, accept=["giveaway:refund"])
    assert report.approved and "giveaway:refund" in report.context()["cover"]["audit"]
    assert "giveaway:refund" in pdf_of(report).pages[0].extract_text()
    assert by_cluster()[0].report(0.1, accept="shared_clusters", refit=False).approved
    for code, message in (
        ("shared_cluster", "shared_clusters"),
        ("giveaway:refnud", "refund"),
        ("time_order:a", "no column"),
    ):
        with pytest.raises(reportgen.InputError, match=message):
            leaky.report(0.95, accept=code)


def test_with_no_estimate_a_finding_blocks():
    report = by_cluster()[0].report(0.1, refit=False)
    assert report.verdict == "inconclusive" and not found(report)["shared_clusters"].estimates


def test_the_same_shops_in_a_forward_split_are_forecasting():
    report = in_time(time="date", cluster="shop")[1].report(-5)
    assert not found(report) and "ordinary forecasting" in shown(report, "en")


def test_what_data_cannot_show_is_asked():
    X, y = table()
    report = Project(
        *split(X.assign(duration=y + np.random.default_rng(1).normal(0, 0.45, len(y))), y)
    ).report(0.8)
    assert report.approved and [each.column for each in report.results.decision.questions] == ["duration"]
    assert "is it known when the prediction is made?" in report.context("en")["cover"]["questions"]
    assert "ruled_out" not in json.dumps(report.to_dict()["decision"])


def test_an_approval_without_train_says_so():
    report = Project(*split(*table())).without_train().report(0.6)
    assert report.approved and "was not checked" in report.context("en")["cover"]["verdict"]["text"]
    assert {each.check for each in report.results.decision.audit} == {check.name for check in AUDIT_CHECKS}


def test_a_label_beside_saved_predictions_is_no_leak():
    X, y = table()
    features = X.assign(label=y.map({0: "no", 1: "yes"}))
    assert reportgen.evaluate_predictions(
        y, (X.a > 0) * 1, features=features, require="accuracy>=0.5"
    ).approved
    (X, y), (X_test, y_test) = split(features, y)
    copied = reportgen.evaluate_predictions(
        y_test, y_test, features=X_test, train=(X, y), require="accuracy>=0.5"
    )
    assert found(copied)["giveaway"].blocks


def test_the_share_of_copies_counts_every_row():
    leaky, _ = resampled(reach=0)
    (X, _), (X_test, y_test) = leaky.options["train"], leaky.test
    copied = X_test[y_test == 1].merge(X.drop_duplicates())
    assert found(leaky.report(0.9))["oversampled"].facts["share"] == len(copied) / y_test.sum()


def test_parkinsons_people_are_named_by_age_and_sex():
    frame = pd.read_csv(real("parkinsons.csv.gz"))
    X = frame.drop(columns=["subject#", "motor_UPDRS", "total_UPDRS"]).iloc[:, :6]
    report = Project(*split(X, frame.total_UPDRS)).report(0.6)
    assert found(report)["shared_traits"].blocks and found(report)["shared_traits"].facts["columns"] == [
        "age",
        "sex",
    ]


def test_time_must_be_readable():
    X, y = table(100)
    with pytest.raises(reportgen.InputError, match="dates or numbers"):
        reportgen.evaluate_predictions(y, y, features=X.assign(when="last week"), time="when")
