"""Reduction of images to grids of square cells."""

import numpy as np

from arrowts._utils.jit import kernel
from arrowts.video.pyramids import Image

SIGNAL_COUNT = 5  # see compute_band_means
PAIRS = tuple((j, k) for j in range(SIGNAL_COUNT) for k in range(j, SIGNAL_COUNT))
STATISTIC_COUNT = len(PAIRS) + (SIGNAL_COUNT - 1) + 2  # products, absolute values and harmonics
STRIP_HEIGHT = 4  # rows that are summed in registers


@kernel
def compute_band_means(
    behind: tuple[Image, ...], ahead: tuple[Image, ...], gain: float, noise: float, side: int
) -> Image:
    """Return the cell means of a band's second-order statistics, in one pass over its pixels.

    `behind` and `ahead` each hold an image, and a neighbour with and without warping. Less the image, those
    are the residual and the difference. Of the five signals (the mean image, then each side's residual and
    difference), the planes are the products in PAIRS; the absolute values of the last four; and the second
    and fourth harmonics of the angle of each pixel's two residuals. `side` is 4 or 8.
    """
    (height, width), strip_size = behind[0].shape, STRIP_HEIGHT * behind[0].shape[1]
    out = np.empty((STATISTIC_COUNT, height // side, width // side), np.float32)
    sums = np.zeros((STATISTIC_COUNT, width), np.float32)
    flat = np.empty((SIGNAL_COUNT + 2, strip_size), np.float32)  # the signals, then the harmonics
    strip, scale, floor = flat.reshape(-1, STRIP_HEIGHT, width), np.float32(gain), np.float32(noise)
    first, second = behind[0].reshape(-1, strip_size), ahead[0].reshape(-1, strip_size)
    for i in range(height // STRIP_HEIGHT):
        for n in range(strip_size):
            flat[0, n] = (first[i, n] + second[i, n]) * (scale / np.float32(2))
        for k in range(1, SIGNAL_COUNT):
            source = (behind[k] if k < 3 else ahead[k - 2]).reshape(-1, strip_size)
            reference, row = first if k < 3 else second, len(PAIRS) + k - 1
            for n in range(strip_size):
                flat[k, n] = (source[i, n] - reference[i, n]) * scale
            for x in range(width):
                total = sums[row, x]
                for y in range(STRIP_HEIGHT):
                    total += abs(strip[k, y, x])
                sums[row, x] = total
        for k in range(len(PAIRS)):
            p, q = PAIRS[k]
            for x in range(width):
                total = sums[k, x]
                for y in range(STRIP_HEIGHT):
                    total += strip[p, y, x] * strip[q, y, x]
                sums[k, x] = total
        for n in range(strip_size):
            before, after = flat[1, n], flat[3, n]
            inverse = np.float32(1) / (before * before + after * after + floor)
            harmonic = (after * after - before * before) * inverse
            flat[SIGNAL_COUNT, n], flat[SIGNAL_COUNT + 1, n] = harmonic, harmonic * before * after * inverse
        for k in range(2):
            for x in range(width):
                total = sums[STATISTIC_COUNT - 2 + k, x]
                for y in range(STRIP_HEIGHT):
                    total += strip[SIGNAL_COUNT + k, y, x]
                sums[STATISTIC_COUNT - 2 + k, x] = total
        if (i + 1) * STRIP_HEIGHT % side == 0:
            _flush_column_sums(sums, side, out, i * STRIP_HEIGHT // side)
    return out


@kernel
def _flush_column_sums(sums: Image, side: int, out: Image, row: int) -> None:
    """Reduce each statistic's column sums to the means of one `row` of cells, and reset the sums."""
    flat, inverse_area = sums.reshape(-1), np.float32(1 / side**2)
    quads = np.empty(len(flat) // 4, np.float32)
    for n in range(len(quads)):
        quads[n] = (flat[4 * n] + flat[4 * n + 1] + flat[4 * n + 2] + flat[4 * n + 3]) * inverse_area
    lines = quads.reshape(len(sums), -1)
    for k in range(len(sums)):
        for j in range(out.shape[2]):
            out[k, row, j] = lines[k, j] if side == 4 else lines[k, 2 * j] + lines[k, 2 * j + 1]
    flat.fill(0)


@kernel
def extract_fine_detail(image: Image) -> Image:
    """Return the image minus its 3 x 3 binomial blur (a high-pass filter), with edge padding."""
    height, width = image.shape
    out, line = np.empty((height, width), np.float32), np.empty(width + 2, np.float32)
    inner = line[1:]
    for y in range(height):
        above, current, below, row = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)], out[y]
        for x in range(width):
            inner[x] = above[x] + below[x] + np.float32(2) * current[x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            row[x] = current[x] - (line[x] + line[x + 2] + np.float32(2) * line[x + 1]) * np.float32(1 / 16)
    return out
