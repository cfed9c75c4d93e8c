"""Every outcome that a check declares comes out of some scene, and can be told in every language."""

from functools import cache

import pytest
import scenes

import reportgen
from reportgen.diagnosis.check import MISSING_INPUT
from reportgen.diagnosis.checks import CHECKS
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import Language, available


def counts():
    return reportgen.evaluate_counts(tp=5, fp=4, fn=3, tn=9)


def leaked_and_failed():
    return scenes.copied_rows("roc_auc>=0.9999")


def tiny():
    return scenes.linear(rows=30)


SCENES = {
    "overfitting.gap": scenes.unlimited_tree,
    "overfitting.no_gap": scenes.stump,
    "overfitting.like_any_text_model": scenes.texts_without_punctuation,
    "overfitting.no_gain": scenes.forest_on_noisy_classes,
    "overfitting.needs_rows": counts,
    "overfitting.needs_train": scenes.saved_classes,
    "overfitting.needs_model": scenes.broken_column,
    "overfitting.few_rows": tiny,
    "overfitting.leaked": leaked_and_failed,
    "underfitting.capacity": scenes.stump,
    "underfitting.unknown_family": scenes.rule_of_thumb,
    "underfitting.fits_train": scenes.unlimited_tree,
    "underfitting.no_gain": scenes.line_through_a_ring,
    "data_quality.missing_values": scenes.missing_values,
    "data_quality.conflicting_labels": scenes.rows_labelled_twice,
    "data_quality.contradicted_labels": scenes.wrong_labels,
    "data_quality.noisier_train": scenes.harder_training_rows,
    "data_quality.outliers": scenes.outlying_targets,
    "data_quality.clean": scenes.stump,
    "wrong_paradigm.class_codes": scenes.regression_on_class_codes,
    "wrong_paradigm.quantities": scenes.classes_that_are_amounts,
    "wrong_paradigm.other_family": scenes.line_through_a_ring,
    "wrong_paradigm.unknown_family": scenes.rule_of_thumb,
    "wrong_paradigm.own_family": scenes.stump,
    "wrong_paradigm.no_gain": scenes.weak_features,
    "inadequate_features.better_terms": scenes.texts_without_punctuation,
    "inadequate_features.out_of_reach": scenes.slight_curve_and_weak_features,
    "inadequate_features.climbing_slowly": scenes.few_rows_and_a_far_goal,
    "inadequate_features.ceiling": scenes.weak_features,
    "inadequate_features.still_climbing": scenes.few_rows_for_the_columns,
    "inadequate_features.other_cause": scenes.wrong_labels,
    "inadequate_features.far_below": scenes.expert_formula,
    "inadequate_features.better_exists": scenes.stump,
    "inadequate_features.nothing_missed": scenes.no_requirements,
    "inadequate_features.learns_features": scenes.network_of_texts,
    "leakage.noted": scenes.harmless_copies,
    "leakage.no_sign": scenes.stump,
    "distribution_shift.repairable": scenes.changed_unit,
    "distribution_shift.columns": scenes.broken_column,
    "distribution_shift.relation": scenes.harder_test_rows,
    "distribution_shift.harmless": scenes.shift_in_a_useless_column,
    "distribution_shift.alike": scenes.stump,
    "threshold.moves_freely": scenes.misplaced_threshold,
    "threshold.moves_at_a_price": scenes.demanding_recall,
    "threshold.nothing_missed": scenes.no_requirements,
    "threshold.none_meets": scenes.stump,
    "threshold.needs_scores": scenes.saved_classes,
}
made = cache(lambda scene: scene())


def test_no_outcome_lacks_a_scene():
    assert {f"{check.cause}.{code}" for check in CHECKS for code in check.outcomes} <= set(SCENES)
    assert set(MISSING_INPUT) <= {name.split(".")[1] for name in SCENES}


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_gives_its_finding(name):
    results = made(SCENES[name]).results
    finding = {f"{each.cause}.{each.code}": each for each in results.decision.findings}[name]
    for code in available():
        fmt = ReportFormatter(results, Language(code))
        assert fmt.finding(finding).endswith(".")
        if finding.status == "found" or finding.has_role("lead"):
            assert fmt.finding(finding, "action")[0].islower()
