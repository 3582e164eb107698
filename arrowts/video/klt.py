"""Pyramidal Lucas-Kanade tracking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrowts._utils.arrays import Floats, as_floats
from arrowts._utils.errors import InputError
from arrowts._utils.jit import kernel
from arrowts.video.patches import PATCH_SIDE, sample_patch, store_patch
from arrowts.video.pyramids import Image, convert_to_common_units, pyramid
from arrowts.video.sampling import pad_border

WINDOW_SIDE = 14  # pixels
STRIDE = 16  # a window with one pixel of padding for its gradients; a multiple of the SIMD width
PADDING = PATCH_SIDE + 1
MAX_STEPS = 12
FINE_TOLERANCE, COARSE_TOLERANCE = 0.005, 0.1  # pixels
MAX_RELATIVE_RESIDUAL = 0.5  # residual variance over the template's variance
MIN_CONDITIONING = 1e-4  # the structure tensor's determinant over its squared trace


@dataclass(frozen=True, eq=False)
class Tracks:
    """The result of tracking points from one image to another.

    Attributes
    ----------
    points : ndarray
        ``(x, y)`` in the second image.
    found : ndarray of bool
        False where a point left the image, had no texture or did not match.
    error : ndarray
        The standard error of each position in pixels, from the window's residual and structure tensor.
    """

    points: Floats
    found: NDArray[np.bool_]
    error: Floats


def track(a: ArrayLike, b: ArrayLike, points: ArrayLike) -> Tracks:
    """Track points from one grey image to the next by the pyramidal Lucas-Kanade method.

    The shift d of each point minimises ``sum((a(x) - b(x + d) - c)**2)`` over a window of 14 x 14 pixels.
    The constant c is free, so an offset in brightness has no effect.

    Parameters
    ----------
    a, b : array_like
        Grey images of the same shape.
    points : array_like
        A row of ``(x, y)`` for each point of `a`, such as :func:`corners` returns.

    Returns
    -------
    Tracks
        With ``points``, ``found`` and ``error``.

    References
    ----------
    Lucas and Kanade (1981). An iterative image registration technique with an application to stereo vision.

    Bouguet (2000). Pyramidal implementation of the Lucas Kanade feature tracker.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> from scipy.ndimage import gaussian_filter
    >>> a = gaussian_filter(np.random.default_rng(0).random((80, 80)), 2)
    >>> arrowts.video.track(a, np.roll(a, 3, axis=1), [[40, 40]]).points.round(1)
    array([[43., 40.]])
    """
    (first, second), start = map(pyramid, convert_to_common_units(a, b)), as_floats(points, "points")
    if first[0].shape != second[0].shape:
        raise InputError(f"a and b differ in size: {first[0].shape} and {second[0].shape}")
    if start.ndim != 2 or start.shape[1] != 2 or np.isnan(start).any():
        raise InputError(f"points must be finite rows of (x, y); got shape {start.shape}")
    return track_pyramids(first, second, start)


def track_pyramids(first: Sequence[Image], second: Sequence[Image], points: Floats) -> Tracks:
    """Track `points` as `track` does, on prebuilt pyramids."""
    return track_padded_pyramids(pad_pyramid(first), pad_pyramid(second), points)


def pad_pyramid(levels: Sequence[Image]) -> list[Image]:
    """Return the levels with the edge padding that `track_padded_pyramids` needs."""
    return [pad_border(level, PADDING) for level in levels]


def track_padded_pyramids(first: Sequence[Image], second: Sequence[Image], points: Floats) -> Tracks:
    """Track `points` as `track` does, on results of `pad_pyramid`."""
    centre = (np.array(first[0].shape[::-1]) - 2 * PADDING - 1) / 2
    offsets = np.ascontiguousarray(points - centre)
    shift = np.zeros_like(offsets)
    diagnostics = np.empty_like(offsets)
    for level in reversed(range(len(first))):
        tolerance = COARSE_TOLERANCE if level else FINE_TOLERANCE
        _solve_lucas_kanade(first[level], second[level], offsets, 0.5**level, shift, tolerance, diagnostics)
    inside = (np.maximum(np.abs(offsets), np.abs(offsets + shift)) <= centre).all(axis=1)
    return Tracks(
        points + shift, inside & (diagnostics[:, 0] < MAX_RELATIVE_RESIDUAL), diagnostics[:, 1].copy()
    )


@kernel
def _sample_window(image: Image, x: float, y: float, out: Image) -> None:
    """Fill `out` with the bilinear STRIDE x STRIDE patch at (x, y), measured from the image's centre."""
    left, top = x + (image.shape[1] - STRIDE) / 2, y + (image.shape[0] - STRIDE) / 2
    for i in range(0, STRIDE, PATCH_SIDE):
        for j in range(0, STRIDE, PATCH_SIDE):
            store_patch(out, i, j, sample_patch(image, left + j, top + i))


@kernel
def _solve_lucas_kanade(
    a: Image, b: Image, points: Floats, scale: float, shift: Floats, tolerance: float, diagnostics: Floats
) -> None:
    """Update `shift` at one pyramid level by inverse-compositional Lucas-Kanade (Gauss-Newton) steps.

    `shift` starts as that of the next coarser level, and `scale` converts `points` to this level.
    Each row of `diagnostics` receives the relative residual and the standard error, or infinity on failure.
    """
    size, area = STRIDE * STRIDE, np.float32(WINDOW_SIDE * WINDOW_SIDE)
    pair = np.empty((2, STRIDE, STRIDE), np.float32)
    before, after = pair[0], pair[1]
    template, warped = before.reshape(size), after.reshape(size)
    gx, gy, window = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for i in range(1, WINDOW_SIDE + 1):
        for j in range(1, WINDOW_SIDE + 1):
            window[i * STRIDE + j] = 1
    zero, half = np.float32(0), np.float32(0.5)
    for n in range(len(points)):
        x, y = scale * points[n, 0], scale * points[n, 1]
        shift[n, 0], shift[n, 1] = 2 * shift[n, 0], 2 * shift[n, 1]
        _sample_window(a, x, y, before)
        mean, mean_x, mean_y = zero, zero, zero
        for k in range(STRIDE, size - STRIDE):
            gx[k] = half * window[k] * (template[k + 1] - template[k - 1])
            gy[k] = half * window[k] * (template[k + STRIDE] - template[k - STRIDE])
            mean, mean_x, mean_y = mean + window[k] * template[k], mean_x + gx[k], mean_y + gy[k]
        mean, mean_x, mean_y = mean / area, mean_x / area, mean_y / area
        xx, xy, yy, template_energy = zero, zero, zero, zero
        for k in range(size):
            # Zero-mean gradients make the step invariant to a brightness offset.
            dx, dy, value = gx[k] - window[k] * mean_x, gy[k] - window[k] * mean_y, template[k] - mean
            gx[k], gy[k] = dx, dy
            xx = xx + dx * dx
            xy = xy + dx * dy
            yy = yy + dy * dy
            template_energy = template_energy + window[k] * value**2
        trace = np.float64(xx) + yy
        determinant = np.float64(xx) * yy - np.float64(xy) * xy
        diagnostics[n, 0] = diagnostics[n, 1] = np.inf
        if not determinant > MIN_CONDITIONING * trace * trace:
            continue
        u, v = shift[n, 0], shift[n, 1]
        for _ in range(MAX_STEPS):
            _sample_window(b, x + u, y + v, after)
            rhs_x, rhs_y = zero, zero
            for k in range(size):
                difference = template[k] - warped[k]
                rhs_x, rhs_y = rhs_x + gx[k] * difference, rhs_y + gy[k] * difference
            du = (np.float64(yy) * rhs_x - np.float64(xy) * rhs_y) / determinant
            dv = (np.float64(xx) * rhs_y - np.float64(xy) * rhs_x) / determinant
            u, v = u + du, v + dv
            if du * du + dv * dv < tolerance * tolerance:
                break
        if not max(abs(u - shift[n, 0]), abs(v - shift[n, 1])) < WINDOW_SIDE:
            continue  # diverged; the next level starts from this level's initial shift
        total, squared_total = zero, zero
        for k in range(size):
            difference = window[k] * (template[k] - warped[k])
            total, squared_total = total + difference, squared_total + difference * difference
        residual_energy = max(squared_total - total * total / area, zero)
        shift[n, 0], shift[n, 1] = u, v
        diagnostics[n, 0] = residual_energy / template_energy
        diagnostics[n, 1] = np.sqrt(residual_energy / area * trace / determinant)
