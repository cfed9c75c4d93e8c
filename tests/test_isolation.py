"""A report leaves the rest of the caller's program alone."""

import gc
import random
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenes import data, diagnosed
from sklearn.linear_model import LogisticRegression

import reportgen

X, Y = data(0, rows=200)
# Only a deadlock would take this long.
PATIENCE = 60


def rule(rows):
    return (rows.a > 0).astype(int)


def test_two_reports_run_at_once():
    both_inside, met = threading.Barrier(2), threading.local()

    def model(rows):
        if not vars(met):
            met.place = both_inside.wait(PATIENCE)
        return rule(rows)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: reportgen.evaluate(model, X, Y).metrics, range(2))
    assert first.equals(second)


def test_another_thread_keeps_its_warnings_and_the_collector_its_settings():
    thresholds = []

    def model(rows):
        thresholds.append(gc.get_threshold())
        other = threading.Thread(target=warnings.warn, args=["from elsewhere"])
        other.start()
        other.join()
        return rule(rows)

    with pytest.warns(UserWarning, match="from elsewhere") as seen:
        reportgen.evaluate(model, X, Y)
    assert len(seen) == len(thresholds) > 1
    assert set(thresholds) == {gc.get_threshold()}


def test_another_threads_random_numbers_do_not_repeat():
    drawn = []
    with ThreadPoolExecutor(1) as other:

        def model(rows):
            drawn.append(other.submit(random.random).result())
            return rule(rows)

        reportgen.evaluate(model, X, Y, explain=False)
        assert other.submit(random.random).result() not in drawn


def test_the_models_warnings_reach_the_user_once():
    def model(rows):
        warnings.warn("unseen category", stacklevel=1)
        np.log(rows.a.to_numpy())
        return rule(rows)

    with pytest.warns(Warning) as seen:
        reportgen.evaluate(model, X, Y)
    assert [str(each.message) for each in seen] == ["unseen category", "invalid value encountered in log"]


@pytest.mark.filterwarnings("error")
def test_a_report_gives_no_warning_of_its_own(tmp_path):
    one_class = reportgen.evaluate_predictions([1] * 20, [1] * 20, y_score=[0.9] * 20, name="模型")
    for report in (one_class, diagnosed(LogisticRegression(), data(0), data(1))):
        assert report.save(tmp_path / "r.html").stat().st_size
