"""Surrogate series. Block reversal tests reversibility; the others test narrower hypotheses."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import fft

from arrowts._utils.arrays import Floats, Seed, as_columns, find_runs, mask_complete_rows
from arrowts._utils.errors import InputError, check_choice, check_count
from arrowts.stats.sign_flip import estimate_correlation_time, get_max_block_count

IAAFT_ITERATIONS = 30


def _shuffle_samples(x: Floats, rng: Generator) -> Floats:
    return rng.permutation(x)


def _randomise_phases(x: Floats, rng: Generator) -> Floats:
    spectrum = fft.rfft(x, axis=0)
    inner = spectrum[1 : (len(x) + 1) // 2]
    inner *= np.exp(2j * np.pi * rng.random((len(inner), 1)))
    return fft.irfft(spectrum, len(x), axis=0)


def _draw_iaaft_surrogate(x: Floats, rng: Generator) -> Floats:
    spectrum, ordered, y = fft.rfft(x, axis=0), np.sort(x, axis=0), rng.permutation(x)
    for _ in range(IAAFT_ITERATIONS):
        # One phase rotation per frequency for all channels preserves their cross-spectra.
        angle = np.angle(np.vecdot(spectrum, fft.rfft(y, axis=0)))
        shaped = fft.irfft(spectrum * np.exp(1j * angle)[:, None], len(x), axis=0)
        np.put_along_axis(y, shaped.argsort(axis=0), ordered, axis=0)
    return y


def _reverse_blocks(x: Floats, rng: Generator, block: int | None = None) -> Floats:
    """Reverse each block with probability 1/2. Blocks lie between crossings of the first channel's median.

    Successive edges cross in opposite directions, so a reversed block joins its neighbours at the same level
    and with a slope of the same sign. At fixed edges, the jumps would distinguish surrogates from the data.
    """
    series, reversed_blocks = x[:, 0], x.copy()
    if block is None:
        block = len(x) // get_max_block_count(
            len(x), 1, estimate_correlation_time(np.diff(series, prepend=series[0]))
        )
    median = np.median(series)
    is_high = series > median if (series > median).any() else series >= median
    crossings = 1 + np.flatnonzero(is_high[1:] != is_high[:-1])
    # An odd stride alternates the direction of the crossings.
    stride = int(len(crossings) * block / len(x)) | 1
    edges = [0, *crossings[(len(crossings) - 1) % stride // 2 :: stride], len(x)]
    for (start, stop), is_reversed in zip(pairwise(edges), rng.random(len(edges) - 1) < 0.5, strict=True):
        # The outer blocks have a crossing at one end only.
        if is_reversed and start > 0 and stop < len(x):
            reversed_blocks[start:stop] = x[start:stop][::-1]
    return reversed_blocks


SURROGATES: dict[str, Callable[[Floats, Generator], Floats]] = {
    "reversal": _reverse_blocks,
    "shuffle": _shuffle_samples,
    "phase": _randomise_phases,
    "iaaft": _draw_iaaft_surrogate,
}


def surrogate(x: ArrayLike, kind: str, *, block: int | None = None, rng: Seed = 0) -> Floats:
    """Draw a random series that preserves the marginal distribution or the spectrum of `x`.

    Parameters
    ----------
    x : array_like
        One series, or time x channels. Each segment between gaps is drawn independently.
    kind : {"reversal", "shuffle", "phase", "iaaft"}
        "reversal" reverses a random half of the blocks of time: its hypothesis is a reversible process.
        "shuffle" keeps the values: its hypothesis is independent samples. "phase" keeps the spectra and
        cross-spectra (Theiler and others, 1992): a Gaussian linear process. "iaaft" keeps the values and
        nearly the spectra (Schreiber and Schmitz, 1996): a monotone function of such a process.
    block : int, optional
        For "reversal", the mean block length in samples. By default it is chosen from the correlation time.
    rng : int or numpy.random.Generator
        The seed or generator.

    Returns
    -------
    ndarray
        The surrogate, with the shape of `x`. A row with a gap in any channel is NaN.

    Notes
    -----
    The blocks of "reversal" start and end where the first channel crosses its median, so reversing one adds
    no jump to that channel. The other channels share those blocks, and do get jumps. A series that seldom
    crosses its median, such as a random walk, has few blocks. No trend or cycle is removed.
    :func:`arrowts.irreversibility` removes those, and tests a function without joining blocks.

    References
    ----------
    Theiler and others (1992) for phase randomisation; Schreiber and Schmitz (1996) for the iterated
    amplitude-adjusted Fourier transform (IAAFT).

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> x = arrowts.simulate.ar(0.6, 200, noise="exponential")
    >>> np.array_equal(np.sort(arrowts.stats.surrogate(x, "iaaft")), np.sort(x))
    True
    """
    check_choice("kind", kind, SURROGATES)
    draw = SURROGATES[kind]
    if block is not None:
        if kind != "reversal":
            raise InputError(f"block applies to kind='reversal' only; got kind={kind!r}")
        draw = partial(_reverse_blocks, block=check_count("block", block, 2))
    columns, generator = as_columns(x, "x", min_length=2, gaps=True), np.random.default_rng(rng)
    valid_mask = mask_complete_rows(columns)
    for start, stop in find_runs(valid_mask):
        columns[start:stop] = draw(columns[start:stop], generator)
    columns[~valid_mask] = np.nan
    return columns.reshape(np.shape(x))
