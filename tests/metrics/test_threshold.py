import numpy as np
import pytest

import reportgen
from reportgen.evaluation import threshold
from reportgen.evaluation.evaluation import Evaluation


def calibrated(rows, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.beta(0.6, 1.6, rows)
    return rng.random(rows) < score, score


def choice(truth, score, **options):
    return (
        reportgen.evaluate_predictions(truth, y_score=score, **options)
        .to_dict()["curves"]["threshold"]
        .get("choice")
    )


def test_the_cheapest_threshold_of_calibrated_scores_is_the_ratio_of_costs():
    assert choice(*calibrated(60_000), costs={"fp": 1, "fn": 5})["threshold"] == pytest.approx(
        1 / 6, abs=0.03
    )


def test_the_proposed_threshold_meets_the_requirements_on_new_rows():
    require = ["recall>=0.8", "precision>=0.4"]
    proposed = choice(*calibrated(4000), require=require)
    assert proposed["meets_requirements"]
    truth, score = calibrated(50_000, seed=1)
    assert reportgen.evaluate_predictions(
        truth, y_score=score, threshold=proposed["threshold"], require=require
    ).approved


def test_a_threshold_is_not_judged_on_the_rows_that_chose_it():
    """On noise, the best threshold of these very rows would look far better than chance."""
    judged = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        report = reportgen.evaluate_predictions(np.arange(60) % 2, y_score=rng.random(60))
        found = threshold.choose(Evaluation.of(report._rows.sample, costs={"fp": 1, "fn": 1}), [])
        judged.append(found.evaluation.measure("balanced_accuracy").value)
    assert np.mean(judged) == pytest.approx(0.5, abs=0.03)


def test_flagging_every_row_is_no_solution():
    rng = np.random.default_rng(0)
    assert not choice(rng.random(2000) < 0.3, rng.random(2000), require="recall>=0.95")["meets_requirements"]
