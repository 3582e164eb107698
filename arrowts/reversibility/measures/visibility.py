"""Directed visibility graphs: each sample's edges to later samples, against those to earlier ones."""

from collections.abc import Callable

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import check_choice, check_count
from arrowts._utils.jit import kernel
from arrowts.reversibility.measures.asymmetry import MeasureOutput
from arrowts.reversibility.measures.divergences import KolmogorovSmirnov, count_codes, make_kullback_leibler
from arrowts.reversibility.measures.embedding import TIE_TOLERANCE
from arrowts.stats.binning import Codes

EDGE_SPAN = 8  # few edges are longer
DEFAULT_HORIZON = 500
MAGNITUDE_MASK, INFINITY_BITS = 2**63 - 1, 0x7FF << 52  # of a float64; a greater magnitude is NaN


def horizontal_visibility(z: Floats) -> MeasureOutput:
    """The Kullback-Leibler divergence of the out-degrees from the in-degrees of the horizontal graph.

    Two samples are linked if all between are lower than both. The statistic averages both divergences.

    Lacasa and others (2012), Time series irreversibility: a visibility graph approach, Eur. Phys. J. B 85.
    """
    out_degrees, in_degrees = np.zeros((2, len(z)), np.int32)
    _count_horizontal_degrees(z, out_degrees, in_degrees)
    return make_kullback_leibler(count_codes(out_degrees, in_degrees), EDGE_SPAN)


def natural_visibility(z: Floats, *, horizon: int = DEFAULT_HORIZON) -> MeasureOutput:
    """As `horizontal_visibility`, but samples are linked if all between lie under the line that joins them.

    No edge is longer than `horizon`, which keeps the time linear.

    Lacasa and Flanagan (2015), Time reversibility from visibility graphs of nonstationary processes, Phys.
    Rev. E 92.
    """
    check_count("horizon", horizon, 1)
    return make_kullback_leibler(
        count_codes(
            *_apply_in_both_directions(lambda x: _compute_forward_visibility(x, True, horizon, False)[0], z)
        ),
        EDGE_SPAN,
    )


def local_clustering(
    z: Floats, *, graph: str = "horizontal", horizon: int = DEFAULT_HORIZON
) -> MeasureOutput:
    """The Kolmogorov-Smirnov distance between the advanced and the retarded clustering coefficients.

    Each is the fraction of linked pairs among a sample's later, or earlier, neighbours; 0 with no pair.

    Donges, Donner and Kurths (2013), Testing time series irreversibility using complex network methods,
    EPL 102.
    """
    check_choice("graph", graph, ("horizontal", "natural"))
    check_count("horizon", horizon, 1)
    return KolmogorovSmirnov(
        *_apply_in_both_directions(
            lambda x: _compute_forward_visibility(x, graph == "natural", horizon, True)[1], z
        ),
        EDGE_SPAN,
    )


def _apply_in_both_directions[Values: (Floats, Indices)](
    function: Callable[[Floats], Values], z: Floats
) -> tuple[Values, Values]:
    return function(z), function(z[::-1].copy())[::-1].copy()


@kernel
def _count_horizontal_degrees(z: Floats, out_degrees: Codes, in_degrees: Codes) -> None:
    """Count the out-degrees and in-degrees, from zero, or write -1 in a gap.

    The stack holds the samples still in view. Each pass links the newest sample to its top, and then pops,
    pushes or does both. It uses arithmetic, since the branch would be unpredictable. Each pass waits for the
    last, so the heights are integers in the order of the samples, which load and compare sooner than floats.
    """
    stack, heights, all_bits = (
        np.empty(len(z) + 2, np.uintp),
        np.empty(len(z) + 2, np.int64),
        z.view(np.int64),
    )
    stack[0], heights[0], top, t, in_degree = 0, MAGNITUDE_MASK, 0, 0, 0
    while t < len(z):
        bits, height = all_bits[np.uintp(t)], heights[np.uintp(top)]
        if bits & MAGNITUDE_MASK > INFINITY_BITS:
            out_degrees[t], in_degrees[t], top, t = -1, -1, 0, t + 1
            continue
        value = (bits & MAGNITUDE_MASK ^ bits >> 63) - (bits >> 63)  # the magnitude, with the sign
        out_degrees[stack[np.uintp(top)]] += top > 0
        in_degrees[np.uintp(t)] = in_degree = in_degree + (top > 0)
        is_hidden = int(height >= value)
        top -= int(height <= value)
        stack[np.uintp(top + 1)], heights[np.uintp(top + 1)] = t, value
        top, t, in_degree = top + is_hidden, t + is_hidden, in_degree * (1 - is_hidden)


@kernel
def _compute_forward_visibility(
    z: Floats, is_natural: bool, horizon: int, with_clustering: bool
) -> tuple[Indices, Floats]:
    """Return each sample's number of later neighbours, and its local clustering coefficient among them."""
    n = len(z)
    degrees, coefficients = np.full(n, -1), np.full(n, np.nan)
    neighbours, is_tied = np.empty(min(horizon, n), np.intp), np.empty(min(horizon, n), np.bool_)
    next_higher, stop = np.empty(n, np.intp), n  # the next sample that is at least as high, or the next gap
    for i in range(n - 1, -1, -1):
        if np.isnan(z[i]):
            stop = i
            continue
        j = i + 1
        while j < stop and z[j] < z[i]:
            j = next_higher[j]
        next_higher[i], j, count, max_height = j, i + 1, 0, -np.inf
        while j < min(stop, i + horizon + 1):
            height = (z[j] - z[i]) / (j - i) if is_natural else z[j]
            if height > max_height + TIE_TOLERANCE * is_natural / (j - i):
                neighbours[count], is_tied[count], max_height = j, False, height
                count += 1
            else:
                is_tied[count - 1] = True
            if not is_natural and z[j] >= z[i]:
                break
            j = (
                j + 1 if is_natural and max_height < 0 else next_higher[j]
            )  # a rising line of sight hides lower samples
        link_count = 0
        for a in range(count - 1 if with_clustering else 0):
            # Whatever could stand between two neighbours is a neighbour too, or ties with one.
            if not is_natural:
                link_count += not is_tied[a]
                continue
            max_slope = -np.inf
            for b in range(a + 1, count):
                distance = neighbours[b] - neighbours[a]
                slope = (z[neighbours[b]] - z[neighbours[a]]) / distance
                if slope > max_slope + TIE_TOLERANCE / distance:
                    link_count += 1
                    max_slope = slope
        degrees[i], coefficients[i] = count, 2 * link_count / max(count * (count - 1), 1)
    return degrees, coefficients
