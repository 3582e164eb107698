"""The two views of a frame that the cues measure, each split into frequency bands.

One view is the whole frame at a fixed working size. The other is its centre at native resolution, the *tile*,
which keeps the fine traces of the sensor and of earlier encoders that shrinking removes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowts.video.grid import extract_fine_detail
from arrowts.video.pyramids import Image, as_image, downsample_image, pyramid
from arrowts.video.sampling import resample_planes

MOTION_SIDE = 320  # the longer side at the working size
CELL_SIDE = 8  # pixels
MIN_CELLS = 4
BANDS = ("fine", "mid", "coarse")  # high-pass at full size, high-pass at half size, low-pass at half size
TILE_SIDE = 240  # pixels
HD_SIDE, HD_TILE_SIDE = 1000, 160  # a longer frame costs more to decode and register, so its tile is smaller
MIN_TILED_SIDE = 440  # a frame with a shorter long side is close enough to the working size
MAX_NATIVE_SIDE = 2048  # a larger frame is halved first, since its flow would exceed the tile


class Tile(NamedTuple):
    """The centre of a frame, and the frame's height and width in the same pixels."""

    image: NDArray[Any]
    frame_shape: tuple[float, float]


class FrameBands(NamedTuple):
    """An image for each of BANDS, and the pyramid of the last, on which the flow is estimated."""

    images: list[Image]
    flow_levels: list[Image]

    @property
    def grid_shape(self) -> tuple[int, int]:
        """The number of rows and columns of cells."""
        height, width = self.images[0].shape
        return height // CELL_SIDE, width // CELL_SIDE


def crop_tile(image: NDArray[Any]) -> Tile | None:
    """Return the tile of a large frame. Its position is fixed, so reversal and mirroring do not move it."""
    height, width = image.shape
    if max(height, width) < MIN_TILED_SIDE or min(height, width) < MIN_CELLS * CELL_SIDE:
        return None
    halving_count = ((max(height, width) - 1) // MAX_NATIVE_SIDE).bit_length()
    tile_side = HD_TILE_SIDE if max(height, width) > HD_SIDE else TILE_SIDE
    top, left = (max(side - (tile_side << halving_count), 0) // 2 for side in image.shape)
    tile = as_image(image[top : height - top, left : width - left].copy())
    for _ in range(halving_count):
        tile = downsample_image(tile)
    return Tile(tile, (height / 2**halving_count, width / 2**halving_count))


def decompose_frame(levels: list[Image]) -> FrameBands:
    """Resize a frame to the working size, crop it symmetrically to whole cells, and split it into bands."""
    scale = MOTION_SIDE / max(levels[0].shape)
    shape = tuple(CELL_SIDE * max(round(side * scale / CELL_SIDE), MIN_CELLS) for side in levels[0].shape)
    source = next((level for level in levels[::-1] if max(level.shape) >= MOTION_SIDE), levels[0])
    return _split_into_bands(resample_planes(source[None], shape, max(source.shape) / MOTION_SIDE, 1.0)[0])


def decompose_tile(tile: Tile) -> FrameBands:
    """Crop a tile symmetrically to whole cells, and split it into bands."""
    shape = tuple(CELL_SIDE * max(side // CELL_SIDE, MIN_CELLS) for side in tile.image.shape)
    image = tile.image.astype(np.float32)
    return _split_into_bands(
        image if image.shape == shape else resample_planes(image[None], shape, 1.0, 1.0)[0]
    )


def _split_into_bands(image: Image) -> FrameBands:
    half = downsample_image(image)
    return FrameBands([extract_fine_detail(image), extract_fine_detail(half), half], pyramid(half))
