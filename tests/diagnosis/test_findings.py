"""Every outcome that a check declares comes out of some scene, and can be told in every language."""

from functools import cache

import pytest
import scenes

import reportgen
from reportgen.diagnosis.check import MISSING_INPUT
from reportgen.diagnosis.checks import CHECKS
from reportgen.diagnosis.checks.model import Overfitting, Tried
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import Language, available


def counts():
    return reportgen.evaluate_counts(tp=5, fp=4, fn=3, tn=9)


def leaked_and_failed():
    return scenes.copied_rows("roc_auc>=0.9999")


def tiny():
    return scenes.linear(rows=30)


SCENES = {
    "overfitting.repair": scenes.unlimited_tree,
    "overfitting.no_gap": scenes.stump,
    "overfitting.in_vain": scenes.forest_on_noisy_classes,
    "overfitting.also_helps": scenes.tree_and_threshold,
    "overfitting.no_gain": scenes.unrefitted,
    "overfitting.untried": scenes.unrefitted_tree,
    "overfitting.needs_rows": counts,
    "overfitting.needs_train": scenes.saved_classes,
    "overfitting.needs_model": scenes.broken_column,
    "overfitting.few_rows": tiny,
    "overfitting.leaked": leaked_and_failed,
    "overfitting.second_step": scenes.unit_and_unlimited_tree,
    "underfitting.fits_train": scenes.unlimited_tree,
    "data_quality.missing_values": scenes.missing_values,
    "data_quality.conflicting_labels": scenes.rows_labelled_twice,
    "data_quality.contradicted_labels": scenes.wrong_labels,
    "data_quality.noisier_train": scenes.harder_training_rows,
    "data_quality.outliers": scenes.outlying_targets,
    "data_quality.exchanged_classes": scenes.exchanged_classes,
    "data_quality.out_of_step": scenes.shuffled_test_labels,
    "data_quality.unrelated_labels": scenes.shuffled_labels,
    "data_quality.clean": scenes.stump,
    "wrong_paradigm.class_codes": scenes.regression_on_class_codes,
    "wrong_paradigm.quantities": scenes.classes_that_are_amounts,
    "wrong_paradigm.outdone": scenes.blind_image_network,
    "wrong_paradigm.not_the_family": scenes.unlimited_tree,
    "inadequate_features.none_enough": scenes.weak_features,
    "inadequate_features.too_few_rows": scenes.few_rows_for_the_columns,
    "inadequate_features.unrelated": scenes.useless_features,
    "inadequate_features.other_cause": scenes.wrong_labels,
    "inadequate_features.far_below": scenes.expert_formula,
    "inadequate_features.mendable": scenes.line_through_a_ring,
    "inadequate_features.nothing_missed": scenes.no_requirements,
    "inadequate_features.learns_features": scenes.blind_image_network,
    "leakage.noted": scenes.harmless_copies,
    "leakage.no_sign": scenes.stump,
    "distribution_shift.columns": scenes.broken_column,
    "distribution_shift.texts": scenes.irony_in_test_alone,
    "distribution_shift.relation": scenes.harder_test_rows,
    "distribution_shift.harmless": scenes.shift_in_a_useless_column,
    "distribution_shift.alike": scenes.stump,
    "threshold.nothing_missed": scenes.no_requirements,
    "threshold.not_a_matter": scenes.stump,
    "threshold.needs_scores": scenes.saved_classes,
}
made = cache(lambda scene: scene())


def test_no_outcome_lacks_a_scene():
    # The checks that a repair decides share some outcomes, and their sentences.
    shared = Overfitting.outcomes
    declared = {
        f"{'overfitting' if isinstance(check, Tried) and code in shared else check.cause}.{code}"
        for check in CHECKS
        for code in check.outcomes
    }
    assert declared <= set(SCENES)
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
