"""Coarse-to-fine dense optical flow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter

from arrowts._utils.errors import InputError, check_choice
from arrowts.video.patch_search import run_inverse_search
from arrowts.video.patches import PATCH_SIDE
from arrowts.video.pyramids import Image, convert_to_common_units, downsample_image, pyramid
from arrowts.video.sampling import resample_planes, warp_image
from arrowts.video.variational import refine_flow

TARGET_STD = 50.0  # the standard deviation, in grey levels, that the solvers' constants assume
SMALL_IMAGE_SIZE = 128 * 96  # pixels; smaller images are always solved at full size
LARGE_IMAGE_SIZE = 480 * 360
MIN_CHECK_REDUCTION = 12  # the forward-backward check runs on levels with this many times fewer pixels
CONSISTENCY_SCALE, FILL_WINDOW = 0.5, 15  # pixels of a coarse level
EPSILON = np.float32(1e-6)


class Quality(NamedTuple):
    """The number of finest pyramid levels to skip, the patch stride, and the Gauss-Newton step count."""

    skipped_levels: int
    stride: int
    step_count: int


QUALITIES = {"fast": Quality(1, 4, 3), "medium": Quality(0, 4, 3), "fine": Quality(0, 2, 3)}


def flow(a: ArrayLike, b: ArrayLike, quality: str = "medium") -> Image:
    """Estimate dense optical flow by dense inverse search with variational refinement.

    The result satisfies ``a[y, x] ~ b[y + dy, x + dx]``. At each pyramid level, 8 x 8 patches are matched
    and averaged (Kroeger and others), and an energy of brightness constancy, gradient constancy and total
    variation is then reduced (Brox and others).

    Parameters
    ----------
    a, b : array_like
        Grey frames of the same shape, at least 8 x 8, in any units.
    quality : {"fast", "medium", "fine"}
        "fast" works at half size. "fine" uses four times as many patches as "medium".

    Returns
    -------
    ndarray
        float32, shape ``(H, W, 2)``, as ``(dx, dy)``. Identical frames give exactly zero.

    References
    ----------
    Kroeger, Timofte, Dai and Van Gool (2016). Fast optical flow using dense inverse search. ECCV.

    Brox, Bruhn, Papenberg and Weickert (2004). High accuracy optical flow estimation based on a theory
    for warping. ECCV.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> (a,) = arrowts.simulate.shaky_clip(1)
    >>> np.median(arrowts.video.flow(a, np.roll(a, (-2, 5), (0, 1))), axis=(0, 1)).round(1)
    array([ 5., -2.], dtype=float32)
    """
    check_choice("quality", quality, QUALITIES)
    first, second = map(pyramid, convert_to_common_units(a, b))
    if first[0].shape != second[0].shape or min(first[0].shape) < PATCH_SIDE:
        raise InputError(
            f"a and b must have the same shape, at least 8 x 8; got {first[0].shape} and {second[0].shape}"
        )
    return np.stack(tuple(estimate_pyramid_flow(first, second, QUALITIES[quality])), axis=-1)


def estimate_pyramid_flow(first: Sequence[Image], second: Sequence[Image], quality: Quality) -> Image:
    """Return the flow between two pyramids as in `flow`, with shape (2, H, W)."""
    skipped = min(quality.skipped_levels if first[0].size > SMALL_IMAGE_SIZE else 0, len(first) - 1)
    levels = list(zip(first, second, strict=True))[skipped:]
    if min(first[-1].shape) >= 3 * PATCH_SIDE:
        levels.append((downsample_image(first[-1]), downsample_image(second[-1])))
    # The sweeps have a direction. Starting from the brighter side makes them exactly mirror-equivariant.
    profile = first[-1].sum(axis=0, dtype=np.float64)
    x_direction = -1 if (profile - profile[::-1]) @ np.arange(len(profile)) > 0 else 1
    mean = first[-1].mean()
    levels = [(a[:, ::x_direction] - mean, b[:, ::x_direction] - mean) for a, b in levels]
    gain = np.float32(TARGET_STD / (_compute_std(levels[0][0]) or 1.0))
    field = reverse_field = np.zeros((2, 1, 1), np.float32)
    for a, b in reversed(levels):
        a *= gain
        b *= gain
        field = _solve_level(a, b, field, quality)
        # Large frames have wide occlusions. The backward flow finds them, and is cheap at coarse levels.
        if first[0].size > LARGE_IMAGE_SIZE and MIN_CHECK_REDUCTION * a.size < first[0].size:
            reverse_field = _solve_level(b, a, reverse_field, quality)
            field, reverse_field = (
                _fill_occlusions(field, reverse_field),
                _fill_occlusions(reverse_field, field),
            )
    if x_direction < 0:
        field = field[:, :, ::-1] * np.array([[[-1]], [[1]]], np.float32)
    return resample_planes(field, first[0].shape, 0.5**skipped, 2.0**skipped) if skipped else field


def _compute_std(centred: Image) -> float:
    """Return the standard deviation of an image whose mean is near 0, several times faster than `std`."""
    mean = centred.sum(axis=0).sum(dtype=np.float64) / centred.size
    return math.sqrt(max(np.vecdot(centred, centred).sum(dtype=np.float64) / centred.size - mean**2, 0.0))


def _solve_level(a: Image, b: Image, coarse_field: Image, quality: Quality) -> Image:
    """Compute the flow at one pyramid level by dense inverse search and variational refinement."""
    # A large image needs less overlap between patches.
    stride = quality.stride * 3 // 2 if a.size > LARGE_IMAGE_SIZE else quality.stride
    matched_field = run_inverse_search(a, b, coarse_field, stride, quality.step_count)
    return refine_flow(a, warp_image(b, matched_field), matched_field)


def _fill_occlusions(field: Image, reverse_field: Image) -> Image:
    """Replace flow that fails the forward-backward check by a weighted mean of its neighbours."""
    round_trip = field + np.stack([warp_image(plane, field) for plane in reverse_field])
    weight = 1 / (1 + ((round_trip[0] ** 2 + round_trip[1] ** 2) / np.float32(CONSISTENCY_SCALE**2)) ** 2)
    local_mean = uniform_filter(weight * field, (1, FILL_WINDOW, FILL_WINDOW)) / (
        uniform_filter(weight, FILL_WINDOW) + EPSILON
    )
    return weight * field + (1 - weight) * local_mean
