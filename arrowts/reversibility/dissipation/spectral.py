"""The part of the Gaussian rate that one frequency band carries.

A filter that all channels share does not change a Gaussian rate, and a VAR would partly undo it. So a band's
rate is ``trace(inv(S) conj(S) - I)`` integrated over the band, where S is the cross-spectral matrix (Seara,
Machta and Murrell 2021). Averaging S over a sub-band can only lower that, since the divergence is convex.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.signal.windows import tukey

from arrowts._utils.arrays import Floats, Indices, find_runs
from arrowts.linear.ar import MIN_ROWS_PER_TERM
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.dissipation.coordinates import Coordinates
from arrowts.reversibility.dissipation.estimate import Estimate, compute_jackknife_scale
from arrowts.reversibility.dissipation.gaussian import RIDGE
from arrowts.reversibility.dissipation.paths import Paths

Spectra = NDArray[np.complex128]
SUBBAND_RATIO, MAX_SUBBANDS = 1.12, 48  # of a sub-band's upper edge to its lower one
COEFFICIENTS_PER_CHANNEL = 32  # in a sub-band
TAPER_FRACTION = 0.25


def estimate_in_band(coordinates: Coordinates, low: float, high: float) -> Estimate:
    """Return the rate between two frequencies, in cycles per sample, less its jackknife bias."""
    size, width = len(coordinates.z), min(high, 0.5) - low
    paths = Paths(coordinates.valid_mask, 1, 1 / width)
    if (coefficient_count := len(paths) * width) < MIN_ROWS_PER_TERM * size:
        raise DegenerateInputError(
            f"{size} channels in this band need at least {int(np.ceil(MIN_ROWS_PER_TERM * size / width))} "
            f"steps; got {len(paths)}"
        )
    # Padding puts at least two frequencies in the band, however short a block is.
    length = fft.next_fast_len(int(max(paths.block_sizes.max(), 2 / width + 1)), real=True)
    first, stop = int(low * length) + 1, int(min(high, 0.5) * length) + 1
    edges = _divide_band(first, stop, COEFFICIENTS_PER_CHANNEL * size * (stop - first) / coefficient_count)
    widths = width * np.diff(edges) / (stop - first)
    blocks = np.array(
        [
            _sum_cross_spectra(coordinates.z, starts, length, edges)
            for starts in np.split(paths.starts, paths.edges[1:-1])
        ]
    )
    spectra = blocks.sum(axis=0)
    plug_in = _compute_pair_rates(spectra, spectra, widths)
    replicates = np.array([_compute_pair_rates(spectra - block, spectra - block, widths) for block in blocks])
    bias = (paths.block_count - 1) * (replicates.mean(axis=0) - plug_in)
    block_rates = (
        _compute_pair_rates(spectra, blocks, widths).sum(axis=(1, 2)) * len(paths) / paths.block_sizes
    )
    return Estimate(
        float(np.sum(plug_in - bias)),
        float(bias.sum()),
        compute_jackknife_scale(plug_in.sum(), replicates.sum(axis=(1, 2))),
        paths.block_count,
        plug_in - bias,
        paths.spread_over_steps(np.repeat(block_rates, np.diff(paths.edges))),
        None,
        True,
        "the Gaussian cross-spectrum",
    )


def _divide_band(first: int, stop: int, min_size: float) -> Indices:
    """Return the edges of sub-bands that widen geometrically, as indices of frequencies."""
    ratio, edges = max(SUBBAND_RATIO, (stop / first) ** (1 / MAX_SUBBANDS)), [first]
    while (edge := int(np.ceil(max(edges[-1] * ratio, edges[-1] + min_size)))) + max(min_size, 1) <= stop:
        edges.append(edge)
    return np.array([*edges, stop])


def _sum_cross_spectra(z: Floats, starts: Indices, length: int, edges: Indices) -> Spectra:
    """Return sub-bands x channels x channels for one block. Differencing flattens a red spectrum."""
    spectra = np.zeros((len(edges) - 1, len(z), len(z)), complex)
    step_mask = np.zeros(starts[-1] - starts[0] + 1, bool)
    step_mask[starts - starts[0]] = True
    for start, stop in find_runs(step_mask) + starts[0]:
        coefficients = fft.rfft(np.diff(z[:, start : stop + 1]) * tukey(stop - start, TAPER_FRACTION), length)
        for spectrum, (low, high) in zip(spectra, pairwise(edges), strict=True):
            spectrum += coefficients[:, low:high] @ coefficients[:, low:high].conj().T
    return spectra


def _compute_pair_rates(fitted: Spectra, scored: Spectra, widths: Floats) -> Floats:
    """Return channels x channels of the rate of the `scored` spectra, under the `fitted` ones."""
    size = fitted.shape[-1]
    ridge = RIDGE * np.trace(fitted, axis1=1, axis2=2).real.mean() / size + np.finfo(float).tiny
    precisions = np.linalg.inv(fitted + ridge * np.eye(size))
    return -2 * np.einsum("k,kij,...kij->...ij", widths, precisions.imag, scored.imag)
