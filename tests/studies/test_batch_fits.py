"""The batched fit of a sweep, against the fit of each series alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from arrowts._utils.arrays import standardise
from arrowts.classification.options import Options
from arrowts.classification.rules.bidirectional_fit import fit_bidirectional, fit_bidirectional_batch
from arrowts.studies.scoring import MethodSet
from tests.support.helpers import make_skewed_series


@pytest.mark.parametrize(("length", "order"), [(50, 8), (51, 1), (300, 2)])
def test_batched_fits_equal_single_fits(length, order):
    series = [
        scale * (make_skewed_series(length, seed) + 5) for seed, scale in enumerate([1, -1e200, 1e-200])
    ]
    batch = np.array([standardise(x)[:, None] for x in series])
    fits = fit_bidirectional_batch(batch, options := Options(order=order))
    for fit, x in zip(fits, series, strict=True):
        expected = fit_bidirectional(standardise(x)[:, None], options)
        assert fit.order == expected.order
        for actual, single in ((fit.forward, expected.forward), (fit.backward, expected.backward)):
            for name, value in vars(single).items():
                assert_allclose(getattr(actual, name), value, atol=1e-9, strict=True, err_msg=name)


@pytest.mark.parametrize(
    "special",
    [
        np.ones(200),
        np.eye(200)[90],
        np.sin(np.arange(200)),
        np.where(np.arange(200) == 70, np.nan, make_skewed_series(200, 9)),
        make_skewed_series(120),
    ],
    ids=["constant", "pulse", "sinusoid", "gap", "shorter"],
)
def test_a_special_series_does_not_change_its_batch(special):
    series = [make_skewed_series(200), special, make_skewed_series(200, 1)]
    methods = MethodSet.create(["hsic", "mmd"], {"order": 1}, stationary=True)
    inputs = list(zip(series, [False, True, True], strict=True))
    expected = np.concatenate([methods.score_inputs([item]) for item in inputs])
    assert_allclose(methods.score_inputs(inputs), expected, atol=1e-6)
