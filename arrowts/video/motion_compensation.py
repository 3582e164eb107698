"""Motion compensation of a frame pair in both directions, for each view."""

from typing import NamedTuple

import numpy as np

from arrowts._utils.jit import kernel
from arrowts.video.bands import CELL_SIDE, MOTION_SIDE, FrameBands
from arrowts.video.dense import QUALITIES, estimate_pyramid_flow
from arrowts.video.pyramids import Image
from arrowts.video.sampling import resample_planes, warp_image
from arrowts.video.stream import FramePair

HALF_SIDE = MOTION_SIDE // 2
HALF_CELL_SIDE = CELL_SIDE // 2
GREY_LEVELS = 255  # the intensity range is scaled to this
# The planes of `MotionCompensatedPair.motion`. Each but the last is the x plane of a vector, and y follows.
SHIFT, FLOW, CAMERA, FORWARD_BACKWARD_ERROR = 0, 2, 4, 6


class Band(NamedTuple):
    """One frequency band of a frame, and that of the other frame with and without warping."""

    image: Image
    warped: Image
    other: Image


class MotionCompensatedPair(NamedTuple):
    """A frame and one neighbour, warped onto it.

    The planes of `motion` have a value for each cell. SHIFT is the displacement to the neighbour, in cells.
    FLOW and its CAMERA component are in pixels per median frame interval. FORWARD_BACKWARD_ERROR is the norm
    of the round-trip flow, in pixels.
    """

    bands: list[Band]
    contrast: float
    motion: Image


type BidirectionalPair = tuple[MotionCompensatedPair, MotionCompensatedPair]


def compensate_motion(frame_pair: FramePair) -> list[BidirectionalPair]:
    """Return for each view the first frame paired with the second, and the second paired with the first."""
    registration, first, second = (
        frame_pair.registration,
        frame_pair.registration.a,
        frame_pair.registration.b,
    )
    height, width = first.levels[0].shape
    scale = HALF_SIDE / max(height, width)
    background = registration.background((max(round(height * scale), 1), max(round(width * scale), 1)))
    cameras = [resample_planes(background, first.bands[0].grid_shape, float(HALF_CELL_SIDE), 2.0)]
    if first.tile is not None:
        cameras.append(registration.sample_tile_background(first.tile, first.bands[1].grid_shape, CELL_SIDE))
    return [
        _compensate_view(frame_pair, *view) for view in zip(first.bands, second.bands, cameras, strict=False)
    ]


def _compensate_view(frame_pair: FramePair, a: FrameBands, b: FrameBands, camera: Image) -> BidirectionalPair:
    forward = estimate_pyramid_flow(a.flow_levels, b.flow_levels, QUALITIES["medium"])
    backward = estimate_pyramid_flow(b.flow_levels, a.flow_levels, QUALITIES["medium"])

    def compensate_frame(
        frame: FrameBands, other: FrameBands, field: Image, reverse_field: Image, sign: float
    ) -> MotionCompensatedPair:
        fine = warp_image(other.images[0], resample_planes(field, frame.images[0].shape, 0.5, 2.0))
        mid, coarse, motion = _warp_and_pool(
            other.images[1], other.images[2], field, reverse_field, camera, sign, frame_pair.relative_duration
        )
        bands = list(map(Band, frame.images, (fine, mid, coarse), other.images, strict=True))
        return MotionCompensatedPair(bands, frame_pair.registration.contrast, motion)

    return compensate_frame(a, b, forward, backward, 1.0), compensate_frame(b, a, backward, forward, -1.0)


@kernel
def _warp_and_pool(
    mid: Image, coarse: Image, field: Image, reverse_field: Image, camera: Image, sign: float, duration: float
) -> tuple[Image, Image, Image]:
    """Warp two half-size bands by `field`, and return them with the planes of `MotionCompensatedPair.motion`.

    The bands and `reverse_field` share the bilinear weights, which `warp_image` would compute four times.
    """
    height, width = mid.shape
    warped = np.empty((2, height, width), np.float32)
    motion = np.zeros((FORWARD_BACKWARD_ERROR + 1, camera.shape[1], camera.shape[2]), np.float32)
    sources = mid.reshape(-1), coarse.reshape(-1), reverse_field[0].reshape(-1), reverse_field[1].reshape(-1)
    corners, fractions = np.empty(width, np.uint32), np.empty((2, width), np.float32)
    returns, sums = np.empty((2, width), np.float32), np.zeros((3, width), np.float32)
    zero, right, below = np.float32(0), np.uintp(1), np.uintp(width)
    for i in range(height):
        u, v, fraction_x, fraction_y = field[0, i], field[1, i], fractions[0], fractions[1]
        for j in range(width):
            x = min(max(np.float32(j) + u[j], zero), np.float32(width - 1))
            y = min(max(np.float32(i) + v[j], zero), np.float32(height - 1))
            x0, y0 = min(np.int32(x), np.int32(width - 2)), min(np.int32(y), np.int32(height - 2))
            corners[j] = y0 * np.int32(width) + x0
            fraction_x[j], fraction_y[j] = x - np.float32(x0), y - np.float32(y0)
        for k in range(len(sources)):
            source, row = sources[k], warped[k, i] if k < 2 else returns[k - 2]
            for j in range(width):
                upper, lower = np.uintp(corners[j]), np.uintp(corners[j]) + below
                p = source[upper] + fraction_x[j] * (source[upper + right] - source[upper])
                q = source[lower] + fraction_x[j] * (source[lower + right] - source[lower])
                row[j] = p + fraction_y[j] * (q - p)
        for j in range(width):
            miss_x, miss_y = u[j] + returns[0, j], v[j] + returns[1, j]
            returns[0, j] = np.sqrt(miss_x * miss_x + miss_y * miss_y)
        for k in range(3):
            line, total = u if k == 0 else v if k == 1 else returns[0], sums[k]
            for j in range(width):
                total[j] += line[j]
            if i % HALF_CELL_SIDE == HALF_CELL_SIDE - 1:
                cells = motion[FORWARD_BACKWARD_ERROR if k == 2 else FLOW + k, i // HALF_CELL_SIDE]
                for j in range(width):
                    cells[j // HALF_CELL_SIDE] += total[j] * np.float32(2 / HALF_CELL_SIDE**2)
                    total[j] = 0
    for k in range(2):
        for i in range(camera.shape[1]):
            for j in range(camera.shape[2]):
                motion[SHIFT + k, i, j] = motion[FLOW + k, i, j] / CELL_SIDE
                motion[FLOW + k, i, j] /= duration
                motion[CAMERA + k, i, j] = sign * camera[k, i, j] / duration
    return warped[0], warped[1], motion
