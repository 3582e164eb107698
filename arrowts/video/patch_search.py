"""Dense inverse search (Kroeger, Timofte, Dai and Van Gool, 2016): patch matching and densification."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from arrowts._utils.jit import FASTMATH, kernel
from arrowts.video.patches import (
    PATCH_AREA,
    PATCH_SIDE,
    Patch,
    load_patch,
    sample_patch,
    store_patch,
    sum_patch,
)
from arrowts.video.pyramids import Image
from arrowts.video.sampling import pad_border

PADDING = 8  # pixels of edge padding on the images that the kernels take
DAMPING = 4.0  # squared grey levels; keeps a textureless patch at its initial shift
CANDIDATE_COUNT = 3  # initial shifts: that of the patch, and those of two neighbours
STRIP_HEIGHT = 16  # rows of patches in one wavefront
MIN_CANDIDATE_DISTANCE = np.float32(0.2)  # pixels; a candidate closer to the best shift is skipped
MIN_SQUARED_STEP = np.float32(1e-4)  # squared pixels
MAX_STEP = np.float32(2)  # pixels
ERROR_FLOOR = 2  # squared grey levels; bounds the densification weights
INVERSE_AREA = np.float32(1 / PATCH_AREA)

Records = NDArray[Any]


def _make_dtype(integer_fields: str, float_fields: str) -> np.dtype[Any]:
    integers = [(name, np.int32) for name in integer_fields.split()]
    return np.dtype(integers + [(name, np.float32) for name in float_fields.split()], align=True)


# A patch: its corner; its best shift, with the cost and the next step; its mean gradient and inverse Hessian.
PATCH = _make_dtype("x y", "u v cost du dv mean_gx mean_gy xx xy yy")
# A shift to evaluate for a patch: the corner that it samples, as integers and fractions; and the sums of its
# residual: alone, squared, and times each gradient.
TRIAL = _make_dtype("index left top", "u v fx fy total square_sum bx by")


def run_inverse_search(a: Image, b: Image, coarse_field: Image, stride: int, step_count: int) -> Image:
    """Return the flow, shape (2, H, W), from that of the next coarser level of a pyramid.

    The standard deviation of the images is about 50.
    """
    first, second = pad_border(a, PADDING), pad_border(b, PADDING)
    # The last patch is aligned with the image's edge, and the grid has a border.
    grid = np.empty([len(range(0, side - PATCH_SIDE + stride, stride)) + 2 for side in a.shape], PATCH)
    _initialise_patches(first, coarse_field, stride, grid)
    for direction in (1, -1):
        trials = np.empty(STRIP_HEIGHT, TRIAL)
        _scan_patches(first, second, grid.ravel(), grid.shape[1], direction, step_count, trials)
    return _densify_shifts(first, second, grid, np.zeros((3, *a.shape), np.float32))


@register_jitable(fastmath=FASTMATH, forceinline=True)  # type: ignore[untyped-decorator]
def _load_gradient(rows: Image, x: int) -> tuple[Patch, Patch]:
    """Return twice the gradient of the patch at (x, 1). On a view, the row offsets are loop invariants."""
    gx = load_patch(rows, 1, x + 1) - load_patch(rows, 1, x - 1)
    return gx, load_patch(rows, 2, x) - load_patch(rows, 0, x)


@kernel
def _initialise_patches(a: Image, coarse_field: Image, stride: int, grid: Records) -> None:
    """Fill the grid of patches. Its border has a shift of NaN, which is never a candidate."""
    height, width = a.shape[0] - 2 * PADDING, a.shape[1] - 2 * PADDING
    last_row, last_column = coarse_field.shape[1] - 1, coarse_field.shape[2] - 1
    for i in range(len(grid)):
        y = min((i - 1) * stride, height - PATCH_SIDE)
        # The patch's centre in the coarse field; the centres of all levels coincide.
        row = min(max((y + PATCH_SIDE // 2 - (height - 1) / 2 + last_row) / 2, 0.0), float(last_row))
        top, bottom, fy = np.uintp(row), np.uintp(min(int(row) + 1, last_row)), row - int(row)
        for j in range(grid.shape[1]):
            patch = grid[np.uintp(i), np.uintp(j)]
            if not (0 < i < len(grid) - 1 and 0 < j < grid.shape[1] - 1):
                patch.u = patch.v = np.nan
                continue
            x = min((j - 1) * stride, width - PATCH_SIDE)
            column = min(
                max((x + PATCH_SIDE // 2 - (width - 1) / 2 + last_column) / 2, 0.0), float(last_column)
            )
            left, right = np.uintp(column), np.uintp(min(int(column) + 1, last_column))
            for axis in range(2):
                p, q = coarse_field[axis, top, left], coarse_field[axis, top, right]
                p += np.float32(fy) * (coarse_field[axis, bottom, left] - p)
                q += np.float32(fy) * (coarse_field[axis, bottom, right] - q)
                shift = 2 * (p + np.float32(column - int(column)) * (q - p))
                if axis:
                    patch.v = shift
                else:
                    patch.u = shift
            patch.x, patch.y, patch.cost, patch.du, patch.dv = x + PADDING, y + PADDING, np.inf, 0, 0
            # Zero-mean gradients make the step invariant to a brightness offset.
            gx, gy = _load_gradient(a[np.uintp(y + PADDING - 1) :], x + PADDING)
            patch.mean_gx, patch.mean_gy = sum_patch(gx) * INVERSE_AREA, sum_patch(gy) * INVERSE_AREA
            gx, gy = gx - patch.mean_gx, gy - patch.mean_gy
            xx, yy = sum_patch(gx * gx) / 4 + DAMPING, sum_patch(gy * gy) / 4 + DAMPING
            xy = sum_patch(gx * gy) / 4
            scale = 0.5 / (xx * yy - xy * xy)
            patch.xx, patch.xy, patch.yy = yy * scale, -xy * scale, xx * scale


@kernel
def _scan_patches(
    a: Image, b: Image, grid: Records, pitch: int, direction: int, step_count: int, trials: Records
) -> None:
    """Update a flattened `grid` by one scan of dense inverse search: forward, or after that backward (-1).

    Each patch starts from the best of its current shift and those of two neighbours (spatial propagation),
    and then takes up to `step_count` inverse-compositional Gauss-Newton steps. The patches on an antidiagonal
    are independent, so they advance together, in loops without branches whose iterations the CPU overlaps.
    """
    row_count, spacing = len(grid) // pitch - 2, direction * (pitch - 1)
    origin = pitch + 1 if direction > 0 else len(grid) - pitch - 2
    for top in range(0, row_count, STRIP_HEIGHT):
        height = min(STRIP_HEIGHT, row_count - top)
        for diagonal in range(height + pitch - 3):
            first_row = max(diagonal - pitch + 3, 0)
            start = origin + direction * (top * pitch + diagonal) + first_row * spacing
            length, count = min(diagonal + 1, height) - first_row, 0
            # The backward scan already has the cost of each patch's own shift.
            for stage in range(0 if direction > 0 else 1, CANDIDATE_COUNT + step_count):
                offset = direction * (pitch if stage == 1 else stage // 2)
                candidate_count, count = length if stage <= CANDIDATE_COUNT else count, 0
                for k in range(candidate_count):
                    index = start + k * spacing if stage <= CANDIDATE_COUNT else trials[np.uintp(k)].index
                    patch, trial = grid[np.uintp(index)], trials[np.uintp(count)]
                    trial.index = index
                    if stage < CANDIDATE_COUNT:
                        neighbour = grid[np.uintp(index - offset)]
                        distance = abs(neighbour.u - patch.u) + abs(neighbour.v - patch.v)
                        trial.u, trial.v = neighbour.u, neighbour.v
                        count += (stage == 0) | (distance >= MIN_CANDIDATE_DISTANCE)
                    else:
                        count += patch.du * patch.du + patch.dv * patch.dv >= MIN_SQUARED_STEP
                        trial.u = patch.u + min(max(patch.du, -MAX_STEP), MAX_STEP)
                        trial.v = patch.v + min(max(patch.dv, -MAX_STEP), MAX_STEP)
                        patch.du = patch.dv = 0  # a rejected step is not tried again
                for k in range(count):
                    trial = trials[np.uintp(k)]
                    patch = grid[np.uintp(trial.index)]
                    sample_x = min(max(0.0, patch.x + np.float64(trial.u)), b.shape[1] - PATCH_SIDE - 1.0)
                    sample_y = min(max(0.0, patch.y + np.float64(trial.v)), b.shape[0] - PATCH_SIDE - 1.0)
                    trial.left, trial.fx = sample_x, sample_x - np.floor(sample_x)
                    trial.top, trial.fy = sample_y, sample_y - np.floor(sample_y)
                for k in range(count):
                    trial = trials[np.uintp(k)]
                    patch = grid[np.uintp(trial.index)]
                    x, rows = int(np.intp(patch.x)), a[np.uint32(patch.y - 1) :]
                    # `sample_patch`, with its coordinates from the previous loop, which shortens this one.
                    left, source = int(np.intp(trial.left)), b[np.uint32(trial.top) :]
                    upper, lower = load_patch(source, 0, left), load_patch(source, 1, left)
                    upper = upper + trial.fx * (load_patch(source, 0, left + 1) - upper)
                    lower = lower + trial.fx * (load_patch(source, 1, left + 1) - lower)
                    sample = upper + trial.fy * (lower - upper)
                    residual, (gx, gy) = load_patch(rows, 1, x) - sample, _load_gradient(rows, x)
                    trial.total, trial.square_sum = sum_patch(residual), sum_patch(residual * residual)
                    trial.bx, trial.by = sum_patch(gx * residual), sum_patch(gy * residual)
                for k in range(count):
                    trial = trials[np.uintp(k)]
                    patch = grid[np.uintp(trial.index)]
                    cost = trial.square_sum - trial.total * trial.total * INVERSE_AREA
                    bx, by = trial.bx - patch.mean_gx * trial.total, trial.by - patch.mean_gy * trial.total
                    # A worse shift is written to the grid's corner, which is no patch's neighbour.
                    target = grid[np.uintp(trial.index * (cost < patch.cost))]
                    target.du, target.dv = patch.xx * bx + patch.xy * by, patch.xy * bx + patch.yy * by
                    target.u, target.v, target.cost = trial.u, trial.v, cost


@kernel
def _densify_shifts(a: Image, b: Image, grid: Records, sums: Image) -> Image:
    """Densify as in dense inverse search: average the patches' shifts, weighted by photometric error."""
    flow_x, flow_y, weights = sums[0], sums[1], sums[2]
    for i in range(1, len(grid) - 1):
        for parity in range(2):  # alternate patches, since overlapping loads stall store forwarding
            for j in range(1 + parity, grid.shape[1] - 1, 2):
                patch = grid[i, j]
                x, y = int(np.intp(patch.x)), int(np.intp(patch.y))
                u, v = np.float64(patch.u), np.float64(patch.v)
                residual = load_patch(a, y, x) - sample_patch(b, x + u, y + v)
                weight, x, y = 1 / (ERROR_FLOOR + residual * residual), x - PADDING, y - PADDING
                store_patch(flow_x, y, x, load_patch(flow_x, y, x) + weight * u)
                store_patch(flow_y, y, x, load_patch(flow_y, y, x) + weight * v)
                store_patch(weights, y, x, load_patch(weights, y, x) + weight)
    for y in range(sums.shape[1]):
        for x in range(sums.shape[2]):
            flow_x[y, x], flow_y[y, x] = flow_x[y, x] / weights[y, x], flow_y[y, x] / weights[y, x]
    return sums[:2]
