"""The likelihood rule in `auto`, whose evidence counts only if the residual diagnostics pass.

Under misspecification a residual rule can be wrong with any confidence: the backward residuals of an ECG, for
example, are the sparser ones. So the preferred direction's residuals must also pass tests of independence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np
from scipy.special import expit, logit, ndtr

from arrowts._utils.arrays import compute_median
from arrowts.classification.rules import likelihood
from arrowts.classification.rules.bidirectional_fit import BidirectionalFit, DirectionalFit
from arrowts.classification.rules.contrast import Contrast
from arrowts.classification.rules.hsic import run_independence_test
from arrowts.classification.rules.residual_rule import ResidualRule
from arrowts.classification.verdict import Direction, ReasonCode, Verdict
from arrowts.stats.portmanteau import run_portmanteau_test, run_volatility_autocorrelation_test

# Together these significance levels reject about 2.5% of correctly specified models.
PORTMANTEAU_LEVEL, VOLATILITY_LEVEL, HSIC_LEVEL = 0.01, 0.005, 0.002
# In a very long series a negligible misfit is significant, so a rejection also needs a minimum effect size.
MAX_CORRELATION = 0.03
RESET_LEVEL = 0.02  # one-sided
LARGE_RESIDUAL_RANGE, MAX_STATE = (3, 6), 1.5  # in median absolute deviations
MAX_HSIC_RATIO = 0.3  # to the other direction's HSIC
MAX_HSIC_ROWS = 50_000
MIN_PORTMANTEAU_LAGS, MAX_PORTMANTEAU_LAGS = 4, 12
ASSUMPTION_PRIOR = 0.95  # that a linear process is causal and invertible; a choice, not an estimate
ASSUMPTION = (
    "this assumes a causal, invertible process, "
    "since a non-invertible moving average or a bubble looks reversed"
)


@dataclass(frozen=True)
class FitDiagnostics:
    """The log-likelihood ratio, and the description of the first residual diagnostic that failed, if any."""

    likelihood_ratio: Contrast
    failed_diagnostic: str | None


def compute_linear_logit(bits: float) -> float:
    """Convert the log-likelihood ratio to log odds of forward.

    However large the ratio, it is correct only if the process is causal and invertible, and no statistic can
    test that. So the probability is a mixture over that assumption.
    """
    posterior = expit(abs(bits) * np.log(2))
    return float(
        np.sign(bits) * logit(ASSUMPTION_PRIOR * posterior + (1 - ASSUMPTION_PRIOR) * (1 - posterior))
    )


def _run_diagnostics(fit: BidirectionalFit) -> FitDiagnostics:
    ratio = likelihood.compute_log_likelihood_ratio(fit)
    preferred, other = (fit.forward, fit.backward) if ratio.total >= 0 else (fit.backward, fit.forward)
    return FitDiagnostics(ratio, _find_failed_diagnostic(preferred, other))


def _run_strict_diagnostics(fit: BidirectionalFit) -> FitDiagnostics:
    diagnostics = _run_diagnostics(fit)
    bits = diagnostics.likelihood_ratio.total
    # A weak ratio is not tested, so that chance drops no Gaussian channel from a pool.
    is_testable = not diagnostics.failed_diagnostic and abs(bits) > likelihood.MIN_BITS
    if not (is_testable and _has_resets(fit.forward if bits > 0 else fit.backward)):
        return diagnostics
    return replace(
        diagnostics, failed_diagnostic="large residuals follow only small values, as in a reversed crash"
    )


def _has_resets(fit: DirectionalFit) -> bool:
    """Test whether large residuals avoid large past values.

    Read backwards, a bubble is nearly a linear process: it jumps, and decays. But it jumps only from rest.
    """
    if fit.residuals.shape[1] > 1:
        return False
    residuals, past = (np.abs(x - compute_median(x)) for x in (fit.residuals[:, 0], fit.past(1)[:, 0]))
    sizes = np.clip(residuals / (compute_median(residuals) or residuals.mean()), *LARGE_RESIDUAL_RANGE)
    states = np.minimum(past / (compute_median(past) or past.mean() or 1.0), MAX_STATE)
    sizes, states = sizes - sizes.mean(), states - states.mean()
    correlation = sizes @ states / (np.linalg.norm(sizes) * np.linalg.norm(states) or 1.0)
    return bool(correlation < -MAX_CORRELATION and ndtr(correlation * len(sizes) ** 0.5) < RESET_LEVEL)


def _find_failed_diagnostic(preferred: DirectionalFit, other: DirectionalFit) -> str | None:
    """Describe the first test that rejects independent residuals. The cheapest test runs first."""
    lags = min(max(preferred.lags + 2, MIN_PORTMANTEAU_LAGS), MAX_PORTMANTEAU_LAGS)
    sources = preferred.separate_segments(lags).T
    diagnostics = (
        (
            lambda z: run_portmanteau_test(z, lags),
            PORTMANTEAU_LEVEL,
            "a portmanteau test finds serial dependence in the residuals",
        ),
        (
            run_volatility_autocorrelation_test,
            VOLATILITY_LEVEL,
            "the magnitude of the residuals is autocorrelated",
        ),
    )
    for run_test, level, failure in diagnostics:
        if any(
            pvalue < level / len(sources) and correlation > MAX_CORRELATION
            for pvalue, correlation in map(run_test, sources)
        ):
            return failure
    step = 1 + len(preferred.residuals) // MAX_HSIC_ROWS
    test = run_independence_test(preferred, step)
    if (
        test.pvalue < HSIC_LEVEL
        and test.statistic > MAX_HSIC_RATIO * run_independence_test(other, step).statistic
    ):
        return "HSIC finds that the residuals depend on the past"
    return None


def _classify_diagnosed_channels(channels: Sequence[FitDiagnostics]) -> Verdict:
    """Pool the channels that fit, if they are at least half: a few among many can pass by type II error."""
    valid_ratios = [channel.likelihood_ratio for channel in channels if channel.failed_diagnostic is None]
    if 2 * len(valid_ratios) >= len(channels):
        verdict = likelihood.classify_likelihood_ratios(valid_ratios)
        verdict = replace(verdict, details={**verdict.details, "fits": True})
        if verdict.direction == Direction.UNDECIDED:
            return verdict
        return replace(
            verdict, reason=f"{verdict.reason}, and its residuals pass the independence tests; {ASSUMPTION}"
        )
    verdict = likelihood.classify_likelihood_ratios([channel.likelihood_ratio for channel in channels])
    if verdict.reason_code == ReasonCode.GAUSSIAN_RESIDUALS:
        return verdict
    failure = mode(channel.failed_diagnostic for channel in channels if channel.failed_diagnostic)
    scope = f" in {len(channels) - len(valid_ratios)} channels" if len(channels) > 1 else ""
    return verdict.abstain(ReasonCode.MODEL_MISFIT, f"A linear model does not fit{scope}: {failure}")


likelihood_override = ResidualRule(_run_diagnostics, _classify_diagnosed_channels)
# The series network uses this one. The context of a model of format 2 depends on the other's diagnostics.
strict_likelihood = ResidualRule(_run_strict_diagnostics, _classify_diagnosed_channels)
