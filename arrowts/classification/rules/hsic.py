"""`hsic`: Peters and others (2009). Innovations are independent of past values, not of future ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from arrowts.classification.rules.bidirectional_fit import BidirectionalFit, DirectionalFit
from arrowts.classification.rules.contrast import GAUSSIAN_REASON, SIGNIFICANCE_LEVEL
from arrowts.classification.rules.residual_rule import ResidualRule
from arrowts.classification.verdict import Direction, ReasonCode, Verdict
from arrowts.stats.independence import run_hsic_test
from arrowts.stats.result import Significance

MIN_PVALUE_DIFFERENCE = 0.1
KERNEL_RANK = 48  # of the low-rank approximation of each kernel matrix


@dataclass(frozen=True)
class _ResidualTests:
    forward: Significance
    backward: Significance
    gaussian_pvalue: float


def run_independence_test(fit: DirectionalFit, step: int = 1) -> Significance:
    """Test every `step`-th residual for independence from the preceding samples, by HSIC."""
    return run_hsic_test(fit.residuals[::step], fit.get_kernel_regressors()[::step], KERNEL_RANK)


def _test_residuals(fit: BidirectionalFit) -> _ResidualTests:
    return _ResidualTests(
        run_independence_test(fit.forward), run_independence_test(fit.backward), fit.gaussian_pvalue
    )


def _classify_pvalues(channels: Sequence[_ResidualTests]) -> Verdict:
    """Apply Peters' rule. Each p-value is the Bonferroni-corrected minimum over the channels."""
    rows = [(tests.forward.pvalue, tests.backward.pvalue, tests.gaussian_pvalue) for tests in channels]
    forward, backward, gaussian = (min(min(column) * len(rows), 1.0) for column in zip(*rows, strict=True))
    score = sum(tests.backward.statistic - tests.forward.statistic for tests in channels) / len(rows)
    details = {"forward_pvalue": forward, "backward_pvalue": backward, "gaussian_pvalue": gaussian}
    min_pvalue, max_pvalue = sorted((forward, backward))
    direction = Direction.of(forward - backward)
    summary = f"HSIC p = {forward:.2g} forwards and {backward:.2g} backwards"
    if gaussian > SIGNIFICANCE_LEVEL:
        code, reason = ReasonCode.GAUSSIAN_RESIDUALS, GAUSSIAN_REASON
    elif max_pvalue <= SIGNIFICANCE_LEVEL:
        code = ReasonCode.MODEL_MISFIT
        reason = f"A linear model does not fit: both directions' residuals depend on the past; {summary}"
    elif (
        min_pvalue < SIGNIFICANCE_LEVEL
        and max_pvalue - min_pvalue > MIN_PVALUE_DIFFERENCE
        and direction == Direction.of(score)
    ):
        reason = f"Only the {direction} residuals are independent of the past: {summary}"
        return Verdict(direction, score, reason, details=details, reason_code=ReasonCode.LINEAR_MODEL)
    else:
        code = ReasonCode.NOT_SIGNIFICANT
        reason = f"The independence test does not separate the directions: {summary}"
    return Verdict(Direction.UNDECIDED, score, reason, details=details, reason_code=code)


hsic = ResidualRule(_test_residuals, _classify_pvalues)
