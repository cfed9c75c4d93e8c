"""A column's or word's mean absolute Shapley value, with its margin of error."""

import numpy as np

from reportgen.explain.attributions import Estimate, FeatureValues
from reportgen.inputs.sample import Sample
from reportgen.resampling import Z
from reportgen.results.explanation import Importance


def ranked(
    features: dict[str, FeatureValues], estimate: Estimate, sample: Sample, outputs: slice
) -> list[Importance]:
    """Largest first, and averaged over those outputs."""
    weights = estimate.explained.weights
    # The mean is that of the rows which `shap_values()` returns, whose repeats round the weights.
    rounded = np.bincount(estimate.resampled, minlength=len(weights)) / len(estimate.resampled)
    rounding = rounded - weights if np.ptp(weights) else np.zeros(len(weights))
    unexplained = 1 - len(weights) / sample.rows

    def importance(name: str, rows: np.ndarray, values: np.ndarray, errors: np.ndarray) -> Importance:
        values, errors, share = values[:, outputs], errors[:, outputs], weights[rows]
        sign, size = np.sign(values), np.zeros(len(weights))
        size[rows] = abs(values).mean(axis=1)

        influence = size.copy()
        if estimate.model.background is estimate.explained:  # A row then also shifts every other's value.
            influence[rows] -= (values * (share @ sign)).mean(axis=1)
        row_variance = unexplained * weights**2 @ (influence - weights @ influence) ** 2
        noise_variance = np.mean((np.tensordot(share[:, None] * sign, errors) / sign.shape[1]) ** 2)
        # Noise biases an absolute value where it exceeds that value, by about the excess.
        bias = share @ np.maximum(abs(errors) - abs(values)[..., None], 0).mean(axis=(1, 2))
        margin = Z * np.sqrt(row_variance + noise_variance) + bias + abs(rounding @ size)
        return Importance(name, float(rounded @ size), float(margin))

    return sorted((importance(name, *each) for name, each in features.items()), key=lambda each: -each.value)
