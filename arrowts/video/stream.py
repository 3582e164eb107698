"""One pass over a clip: crop the bars, register the frames, drop duplicates and detect shot boundaries."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from arrowts._utils.errors import InputError
from arrowts._utils.threads import ordered_map, resolve_thread_count
from arrowts.io.clip import MIN_FRAMES, Video
from arrowts.video.bands import crop_tile
from arrowts.video.bars import picture_area
from arrowts.video.pyramids import IntensityNormalizer, pyramid
from arrowts.video.registration import TRACKED_SIDE, FramePyramid, Registration

# Limits on a frame interval over the local median. Longer is a gap; shorter is an invalid timestamp.
MAX_RELATIVE_DURATION, MIN_RELATIVE_DURATION = 1.6, 0.25
DUPLICATE_RADIUS, DURATION_RADIUS = 2, 3  # neighbouring pairs on each side
STILL_DUPLICATE_RATIO, MOVING_DUPLICATE_RATIO = 0.25, 0.08  # of the change in neighbouring pairs


class FramePair(NamedTuple):
    """Two consecutive distinct frames. `relative_duration` is their interval over the local median."""

    registration: Registration
    shot: int
    relative_duration: float


def iter_frame_pyramids(
    clip: Video, max_side: int = TRACKED_SIDE, *, with_tiles: bool = False
) -> Iterator[FramePyramid]:
    """Yield each frame's pyramid, without bars and with normalised intensities."""
    # The cues ignore offset and gain, so expanding the range would only round and clip.
    area = picture_area(clip.samples(full_range=False))
    normalizer, index = IntensityNormalizer(), -1
    for index, (time, pixels) in enumerate(clip.grey(full_range=False)):
        image = normalizer(pixels[area])
        yield FramePyramid(
            index, time, pyramid(image, longest=max_side), crop_tile(image) if with_tiles else None
        )
    if index + 1 < MIN_FRAMES:
        raise InputError(f"a clip needs at least {MIN_FRAMES} frames; got {index + 1}")


def iter_frame_pairs(
    clip: Video, threads: int, max_side: int = TRACKED_SIDE, *, with_tiles: bool = False
) -> Iterator[FramePair]:
    """Yield the pairs of distinct frames. A cut or a long interval is skipped, and starts a new shot."""
    frames = map(_prepare_for_tracking, iter_frame_pyramids(clip, max_side, with_tiles=with_tiles))
    pairs = ordered_map(lambda pair: Registration(*pair), pairwise(frames), threads)
    distinct = (
        pair
        for before, pair, after in iter_neighbourhoods(pairs, DUPLICATE_RADIUS)
        if not _is_duplicate(before, pair, after)
    )
    shot = 0
    for before, pair, after in iter_neighbourhoods(distinct, DURATION_RADIUS):
        durations = [other.b.time - other.a.time for other in (pair, *before, *after)]
        relative_duration = durations[0] / median(durations)
        if pair.is_cut or relative_duration > MAX_RELATIVE_DURATION:
            shot += 1
        else:
            yield FramePair(pair, shot, max(relative_duration, MIN_RELATIVE_DURATION))


def shots(clip: Video, *, threads: int | None = None) -> list[range]:
    """Segment a clip into shots, at cuts and at gaps in its timestamps.

    Parameters
    ----------
    clip : Video
        The clip, which is streamed once.
    threads : int, optional
        The number of worker threads. It does not change the result.

    Returns
    -------
    list of range
        The frame indices of each shot.

    Examples
    --------
    >>> import arrowts
    >>> frames = [frame for seed in (1, 2) for frame in arrowts.simulate.shaky_clip(10, rng=seed)]
    >>> arrowts.video.shots(arrowts.Video(frames))
    [range(0, 10), range(10, 20)]
    """
    spans = (
        (frame_pair.shot, frame_pair.registration.a.number)
        for frame_pair in iter_frame_pairs(clip, resolve_thread_count(threads))
    )
    indices = ([index for _, index in shot] for _, shot in groupby(spans, key=lambda span: span[0]))
    return [range(shot[0], shot[-1] + 2) for shot in indices]


def iter_neighbourhoods[Item](
    items: Iterable[Item], radius: int
) -> Iterator[tuple[list[Item], Item, list[Item]]]:
    """Yield each item with up to `radius` items before it and after it."""
    window: deque[Item | None] = deque([None] * 2 * radius, maxlen=2 * radius + 1)
    for item in chain(items, [None] * radius):
        window.append(item)
        if (middle := window[radius]) is not None:
            neighbours = list(window)
            yield (
                [x for x in neighbours[:radius] if x is not None],
                middle,
                [x for x in neighbours[radius + 1 :] if x is not None],
            )


def _prepare_for_tracking(frame: FramePyramid) -> FramePyramid:
    """Fill the frame's caches, which the threads of its two pairs would otherwise both compute."""
    _ = frame.corners, frame.padded_levels
    return frame


def _is_duplicate(before: list[Registration], pair: Registration, after: list[Registration]) -> bool:
    """Return whether a pair's frames differ far less than those of a pair on each side of it.

    A codec adds noise to a duplicated frame, so a test for equal pixels would be too strict. Slow motion
    also changes little, so the threshold is lower for a pair whose tracks move.
    """
    neighbour_changes = [max(other.change for other in side) for side in (before, after) if side]
    max_ratio = STILL_DUPLICATE_RATIO if pair.is_still else MOVING_DUPLICATE_RATIO
    return bool(pair.change == 0 or pair.change < max_ratio * min(neighbour_changes, default=0.0) < np.inf)
