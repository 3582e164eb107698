"""Detection of letterbox and pillarbox bars."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats, as_floats

INTENSITY_TOLERANCE = 0.04  # fraction of the intensity range by which a bar may vary
MIN_THICKNESS = 4  # pixels
MAX_RINGING_WIDTH = 10  # pixels of codec ringing inside a bar
MAX_BAR_COVERAGE = 0.75  # fraction of an axis that two bars may cover
# Fractions of content pixels in a line: above the first it is not uniform; above the second it is image.
MAX_UNIFORM_FRACTION, MIN_IMAGE_FRACTION = 0.02, 0.5


def picture_area(frames: Sequence[ArrayLike]) -> tuple[slice, slice]:
    """Return the rows and columns of grey frames that lie inside their letterbox or pillarbox bars.

    Bars come in opposite pairs, have the same intensity in every frame, and end at a straight edge of the
    image. So a uniform background, such as a wall or a night sky, is not cropped.

    Parameters
    ----------
    frames : sequence of array_like
        Sample frames of one clip, each of shape ``(H, W)``.

    Returns
    -------
    rows, columns : slice
        The area inside the bars. It is the full frame if there are no bars or the shapes differ.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> frames = np.pad(list(arrowts.simulate.shaky_clip(3, (60, 80))), ((0, 0), (10, 10), (0, 0)))
    >>> arrowts.video.picture_area(frames)
    (slice(10, 70, None), slice(0, 80, None))
    """
    if len({np.shape(frame) for frame in frames}) != 1:
        return slice(None), slice(None)
    bar_intensity = np.asarray(frames[0])[0, 0].astype(float)
    # Each pixel's maximum absolute deviation from the intensity of the top left pixel.
    extremes = (reduce(select, map(np.asarray, frames)) for select in (np.fmin, np.fmax))
    lowest, highest = (as_floats(extreme, "frames") for extreme in extremes)
    deviation = np.fmax(np.fmax(highest - bar_intensity, bar_intensity - lowest), 0)
    content_mask = deviation > INTENSITY_TOLERANCE * deviation.max()
    rows = _find_content_range(content_mask.mean(axis=1))
    return rows, _find_content_range(content_mask[rows].mean(axis=0))


def _find_content_range(content_fraction: Floats) -> slice:
    """Return the range between two bars along one axis, or the full range."""
    first, last = _measure_bar_thickness(content_fraction), _measure_bar_thickness(content_fraction[::-1])
    length = len(content_fraction)
    return (
        slice(first, length - last)
        if first and last and first + last < MAX_BAR_COVERAGE * length
        else slice(0, length)
    )


def _measure_bar_thickness(content_fraction: Floats) -> int:
    """Return the thickness in pixels of the bar at index 0, or 0 if there is none."""
    uniform_end = int(np.argmax(content_fraction > MAX_UNIFORM_FRACTION))
    image_start = int(np.argmax(content_fraction > MIN_IMAGE_FRACTION))
    return (
        image_start if uniform_end >= MIN_THICKNESS and image_start - uniform_end <= MAX_RINGING_WIDTH else 0
    )
