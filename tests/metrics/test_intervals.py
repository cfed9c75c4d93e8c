import numpy as np
import pytest
from scipy import stats

import reportgen


def intervals(*arguments, **options):
    return reportgen.evaluate_predictions(*arguments, **options).to_dict()["metrics"]


def test_a_proportion_has_wilsons_interval():
    recall = reportgen.evaluate_counts(tp=15, fn=5, fp=5, tn=975).to_dict()["metrics"]["recall"]
    assert (recall["low"], recall["high"]) == pytest.approx(
        stats.binomtest(15, 20).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize("metric", ["recall", "balanced_accuracy"])
def test_exact_coverage_with_20_positives(metric):
    ends = [
        reportgen.evaluate_counts(tp=k, fn=20 - k, fp=10, tn=970).to_dict()["metrics"][metric]
        for k in range(21)
    ]
    coverage = []
    for recall in np.arange(0.5, 0.951, 0.01):
        true = recall if metric == "recall" else (recall + 970 / 980) / 2
        coverage.append(
            sum(
                stats.binom.pmf(k, 20, recall)
                for k, end in enumerate(ends)
                if end["low"] <= true <= end["high"]
            )
        )
    assert 0.93 <= np.mean(coverage) <= 0.98
    assert min(coverage) >= 0.9


@pytest.mark.slow
def test_simulated_coverage_with_weights_and_with_clusters():
    rng = np.random.default_rng(0)
    true = {"recall": 0.8, "roc_auc": stats.norm.cdf(1.5 / 2**0.5)}
    for scene in ("weights", "clusters"):
        covered = []
        for _ in range(150):
            truth = rng.random(100) < 0.4
            data = [truth, np.where(rng.random(100) < 0.8, truth, ~truth), rng.normal(size=100) + 1.5 * truth]
            if scene == "weights":
                found = intervals(*data, sample_weight=rng.lognormal(0, 0.7, 100))
            else:
                found = intervals(*(np.repeat(each, 10) for each in data), cluster=np.arange(1000) // 10)
            covered += [found[name]["low"] <= value <= found[name]["high"] for name, value in true.items()]
        assert 0.92 <= np.mean(covered) <= 0.985, scene


@pytest.mark.parametrize(
    "data",
    [
        ([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]),
        (list("aabbcc"), list("aabbcc"), np.eye(3).repeat(2, axis=0)),
        ([1.5, 2.5, 4.0, 8.0], [1.5, 2.5, 4.0, 8.0]),
    ],
)
def test_a_perfect_score_on_few_rows_is_not_certain(data):
    for name, metric in intervals(*data).items():
        assert name == "max_error" or metric["high"] - metric["low"] > 0.05, name


@pytest.mark.parametrize("regression", [False, True])
def test_the_scale_of_the_weights_changes_nothing(regression):
    rng = np.random.default_rng(1)
    truth, weights = rng.random(200), rng.lognormal(size=200)
    data = (truth, truth + rng.normal(size=200)) if regression else (truth < 0.3, None, rng.random(200))
    small, large = (intervals(*data, sample_weight=weights * scale) for scale in (1e-3, 1e5))
    for name in small:
        assert small[name] == pytest.approx(large[name], rel=1e-7), name
    assert intervals(*data, sample_weight=np.full(200, 7)) == intervals(*data)
