"""A descriptor of a picture's layout, from which a model estimates which way is up.

Light comes from above, the ground is nearer and more textured than the sky, and things rest on it. The
descriptor has the moments of local image derivatives, each weighted by polynomials of the position.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from arrowts._utils.arrays import Floats
from arrowts.video.pyramids import Image, downsample_image

SCALE_COUNT = 3
CONTRAST_FLOOR = 0.05  # standard deviations of the image
SURROUND_SIGMA = 3.0  # pixels
EPSILON = 1e-12

# The parity of each map under a left-right mirror, a vertical flip, and an inversion of the intensities.
_MAP_PARITIES = np.array(
    [
        (1, 1, 1),  # constant
        (1, 1, 1),  # local contrast
        (1, 1, 1),  # vertical against horizontal gradient
        (1, 1, -1),  # intensity
        (1, 1, -1),  # intensity less its surround
        (-1, 1, -1),  # d/dx
        (1, -1, -1),  # d/dy
        (1, 1, -1),  # d2/dx2
        (1, 1, -1),  # d2/dy2
        (-1, -1, -1),  # d2/dxdy
        (1, -1, 1),  # d/dy of the local contrast
        (1, -1, -1),  # d/dy of the surround
    ]
)
_POSITION_PARITIES = np.array([(1, 1, 1), (1, -1, 1), (1, 1, 1), (1, 1, 1), (-1, 1, 1)])  # 1, y, y^2, x^2, x
_FIRST, _SECOND = np.triu_indices(len(_MAP_PARITIES))
_PARITIES = _POSITION_PARITIES[:, None] * _MAP_PARITIES[_FIRST] * _MAP_PARITIES[_SECOND]
_IS_MIRROR_INVARIANT = _PARITIES[..., 0] > 0
FLIP_SIGNS, POLARITY_SIGNS = np.tile(_PARITIES[_IS_MIRROR_INVARIANT][:, 1:].T, SCALE_COUNT)
LAYOUT_SIZE = len(FLIP_SIGNS)


def describe_layout(images: Sequence[Image]) -> Floats:
    """Return the mean descriptor of the images, and that of their transposes, as (2, LAYOUT_SIZE).

    A vertical flip multiplies a descriptor by FLIP_SIGNS, and an inversion by POLARITY_SIGNS. Mirroring,
    gain and offset do not change it.
    """
    descriptors = []
    for image in images:
        level, moments = (image - image.mean()) / (image.std() or 1), []
        for _ in range(SCALE_COUNT):
            moments.append([_compute_moments(level), _compute_moments(level.T)])
            level = downsample_image(level)
        descriptors.append(np.hstack(moments))
    return np.mean(descriptors, axis=0, dtype=float)


def _compute_moments(image: Image) -> Image:
    dy, dx = np.gradient(image)
    (dyy, dxy), dxx = np.gradient(dy), np.gradient(dx, axis=1)
    surround, energy = gaussian_filter(image, SURROUND_SIGMA), dx * dx + dy * dy + CONTRAST_FLOOR**2
    contrast = np.sqrt(gaussian_filter(energy, 1.0))
    log_contrast = np.log(contrast)
    maps = np.array(
        [
            np.ones_like(image),
            log_contrast - log_contrast.mean(),
            (dy * dy - dx * dx) / energy,
            np.tanh(image),
            np.tanh((image - surround) / (2 * contrast)),
            *(np.array([dx, dy]) / np.sqrt(energy)),
            *np.tanh(2 * np.array([dxx, dyy, dxy]) / contrast),
            np.tanh(4 * np.gradient(log_contrast, axis=0)),
            np.tanh(np.gradient(surround, axis=0) / CONTRAST_FLOOR),
        ]
    ).reshape(len(_MAP_PARITIES), -1)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in image.shape), indexing="ij")
    positions = np.reshape([np.ones_like(y), y, y * y - 1 / 3, x * x - 1 / 3, x], (-1, 1, image.size))
    return ((positions * maps) @ maps.T)[:, _FIRST, _SECOND][_IS_MIRROR_INVARIANT] / image.size
