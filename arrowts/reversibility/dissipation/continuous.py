"""The choice between the Gaussian and the variational estimator."""

from dataclasses import replace

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts.reversibility.dissipation.coordinates import Coordinates
from arrowts.reversibility.dissipation.estimate import Estimate
from arrowts.reversibility.dissipation.features import Features, FeatureSpec, list_feature_specs
from arrowts.reversibility.dissipation.gaussian import GaussianModel
from arrowts.reversibility.dissipation.variational import estimate_variational, measure_gain

MAX_SKEWNESS, MAX_EXCESS_KURTOSIS = 0.1, 0.3  # root mean squares over channels, beyond sampling noise
MAX_RESIDUAL = 6.0  # standard deviations; normal scores are rough in their extreme tails
NOISE_ALLOWANCE = 3.0  # standard errors
MIN_GAIN_Z_SCORE, MIN_RELATIVE_GAIN = 4.0, 0.02
TEST_DEGREE = 3


def estimate_continuous(coordinates: Coordinates, method: str, memory: int | None) -> tuple[str, Estimate]:
    """Return the method and its estimate. "auto" keeps the Gaussian one unless the data contradict it."""
    if method == "gaussian":
        estimate = (model := GaussianModel(coordinates, memory)).estimate()
        if not _are_gaussian(model.compute_residual_sample()):
            estimate = replace(
                estimate, description=f"{estimate.description}, which the residuals contradict,"
            )
        return method, estimate
    if method == "auto" and len(coordinates.z) > 1 and not coordinates.periods.any():
        model = GaussianModel(coordinates, memory)
        if _are_gaussian(model.compute_residual_sample()):
            estimate = model.estimate()
            one_step = estimate if estimate.memory == 1 else GaussianModel(coordinates, 1).estimate()
            if not _has_nonlinear_currents(coordinates, one_step):
                return "gaussian", estimate
    return "variational", estimate_variational(coordinates, memory)


def _are_gaussian(residuals: Floats) -> bool:
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    standardised = centred / (centred.std(axis=1, keepdims=True) + np.finfo(float).tiny)
    standardised = standardised.clip(-MAX_RESIDUAL, MAX_RESIDUAL)
    squares, count = np.square(standardised), residuals.shape[1]
    skewness, kurtosis = np.vecdot(squares, standardised) / count, np.vecdot(squares, squares) / count
    return all(
        np.sqrt(np.mean(np.square(moments))) <= tolerance + NOISE_ALLOWANCE * np.sqrt(variance / count)
        for moments, tolerance, variance in (
            (skewness, MAX_SKEWNESS, 6),
            (kurtosis - 3, MAX_EXCESS_KURTOSIS, 24),
        )
    )


def _has_nonlinear_currents(coordinates: Coordinates, one_step: Estimate) -> bool:
    """Tell whether cubic forces would add to the Gaussian rate. Short steps are Gaussian under any force."""
    paths = coordinates.get_paths(1)
    specs = [spec for spec in list_feature_specs(coordinates, paths) if spec.degree <= TEST_DEGREE]
    spec = max(specs, key=_rank_spec)
    if spec == FeatureSpec():
        return False
    gain = measure_gain(Features(coordinates, paths, spec), one_step.increments[paths.starts])
    return gain.value > MIN_GAIN_Z_SCORE * gain.standard_error + MIN_RELATIVE_GAIN * max(one_step.value, 0)


def _rank_spec(spec: FeatureSpec) -> tuple[int, bool, bool]:
    return spec.degree, not spec.is_mixed, spec.channel_degree == 2
