"""`Video`: timed frames, streamed from memory or from a file."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrowts._utils import limits
from arrowts._utils.arrays import Floats, as_numbers, get_evenly_spaced_indices
from arrowts._utils.errors import InputError

SAMPLE_FRAME_COUNT = 6
MIN_FRAMES = 4
DEFAULT_FPS = 30.0  # for frames without timestamps
MAX_TIME_TOLERANCE = 6e-4  # seconds. Some containers round timestamps to milliseconds
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601

# "grey" and "rgb" are in full range. "luma" is grey in the range that the source stores.
type PixelMode = Literal["rgb", "grey", "luma"]


class Frame(NamedTuple):
    """An image and its time in seconds."""

    time: float
    pixels: NDArray[Any]


class Orientation(NamedTuple):
    """The transform from a stored frame to the displayed one: a left-right mirror, then a rotation.

    The mirror keeps the order of the rows, so `turns` alone gives the direction of a rolling shutter.
    """

    turns: int = 0  # anticlockwise quarter turns
    is_mirrored: bool = False

    @classmethod
    def from_tiff_tag(cls, value: object) -> Self:
        """Convert the Orientation tag of TIFF and Exif. An invalid value means no transform."""
        # Each value names the sides on which row 0 and column 0 are displayed.
        orientations: dict[object, tuple[int, bool]] = {
            2: (0, True),  # top, right
            3: (2, False),  # bottom, right
            4: (2, True),  # bottom, left
            5: (1, True),  # left, top
            6: (3, False),  # right, top
            7: (3, True),  # right, bottom
            8: (1, False),  # left, bottom
        }
        return cls(*orientations.get(value, (0, False)))

    def invert(self) -> Self:
        """Return the transform from a displayed frame to the stored one. A reflection is its own inverse."""
        return self if self.is_mirrored else self._replace(turns=-self.turns % 4)

    def transform_pixels(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Return a view of a stored frame as it is displayed."""
        return np.rot90(pixels[:, ::-1] if self.is_mirrored else pixels, self.turns)


class FrameSource(ABC):
    """The interface through which a `Video` reads its frames."""

    fps: float
    shape: tuple[int, int]  # height and width as stored
    orientation = Orientation()
    notes: tuple[str, ...] = ()

    @property
    def time_tolerance(self) -> float:
        """Seconds by which a frame's time may precede a boundary and still count as on it."""
        return min(MAX_TIME_TOLERANCE, 0.25 / self.fps)

    def estimate_frame_count(self) -> int:
        """Return the number of frames, or a guess at it that needs no decoding."""
        return len(self.get_times())

    @abstractmethod
    def get_times(self) -> Floats:
        """Return the time of every frame, in seconds."""

    @abstractmethod
    def iter_frames(self, mode: PixelMode, *, backwards: bool) -> Iterator[Frame]:
        """Yield the frames as stored, with bounded memory use."""

    @abstractmethod
    def sample_frames(self, mode: PixelMode) -> list[NDArray[Any]]:
        """Return up to `SAMPLE_FRAME_COUNT` frames as stored, distributed over the video."""

    @abstractmethod
    def select_interval(self, start: float, stop: float) -> FrameSource:
        """Return the frames in [`start`, `stop`), in seconds from the first frame."""


class IndexedSource(FrameSource):
    """Frames with random access, at the given `times` or else evenly spaced by `fps`."""

    def __init__(
        self,
        fetch_frame: Callable[[int], NDArray[Any]],
        frame_count: int,
        shape: Sequence[int],
        fps: float,
        times: Floats | None = None,
    ) -> None:
        if len(shape) < 2 or tuple(shape[2:]) not in ((), (1,), (2,), (3,), (4,)) or 0 in shape:
            raise InputError(f"frames must have shape (T, H, W) or (T, H, W, 3); got {(frame_count, *shape)}")
        if not 0 < fps < np.inf:
            raise InputError(f"fps must be a positive number; got {fps!r}")
        limits.PIXELS.check(shape[0] * shape[1])
        self._fetch_frame, self._indices, self._times = fetch_frame, range(frame_count), times
        self.fps, self.shape = float(fps), (shape[0], shape[1])

    def get_times(self) -> Floats:
        """Return the time of every frame, in seconds."""
        if self._times is None:
            return np.arange(len(self._indices)) / self.fps
        times = self._times[self._indices.start : self._indices.stop]
        return times - times[:1]

    def iter_frames(self, mode: PixelMode, *, backwards: bool) -> Iterator[Frame]:
        """Yield the frames as stored, last first if `backwards`."""
        times = self.get_times()
        for index in range(len(times))[:: -1 if backwards else 1]:
            yield Frame(float(times[index]), self._load_frame(index, mode))

    def sample_frames(self, mode: PixelMode) -> list[NDArray[Any]]:
        """Return up to `SAMPLE_FRAME_COUNT` evenly spaced frames."""
        return [
            self._load_frame(index, mode)
            for index in get_evenly_spaced_indices(len(self._indices), SAMPLE_FRAME_COUNT)
        ]

    def select_interval(self, start: float, stop: float) -> FrameSource:
        """Return the frames in [`start`, `stop`), in seconds from the first frame."""
        excerpt, bounds = (
            copy.copy(self),
            np.searchsorted(self.get_times() + self.time_tolerance, (start, stop)),
        )
        excerpt._indices = self._indices[slice(*bounds)]
        return excerpt

    def _load_frame(self, index: int, mode: PixelMode) -> NDArray[Any]:
        pixels = self._fetch_frame(self._indices[index])
        return pixels if mode == "rgb" else convert_to_grey(pixels)


def _make_array_source(frames: ArrayLike, fps: float) -> IndexedSource:
    array = as_numbers(frames, "frames")
    if array.ndim < 3 or array.shape[3:] == (2,):
        raise InputError(f"frames must have shape (T, H, W) or (T, H, W, 3); got {array.shape}")
    return IndexedSource(array.__getitem__, len(array), array.shape[1:], fps)


def convert_to_grey(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return the luma of a grey or colour image. An alpha channel is ignored."""
    if pixels.ndim == 2:
        return pixels
    return pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :3] @ LUMA_WEIGHTS


class Video:
    """A video clip. Iterating over it yields upright frames, one at a time.

    Parameters
    ----------
    frames : array_like
        Shape ``(T, H, W)`` or ``(T, H, W, 3)``, of any real type. It is not copied, so a memory map works.
        To stream a file, use :func:`arrowts.read`.
    fps : float
        The frame rate, in frames per second.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> clip = arrowts.Video(np.arange(5, dtype=np.uint8)[:, None, None] * np.ones((48, 64), np.uint8))
    >>> len(clip), clip.height, clip.width
    (5, 48, 64)
    >>> [int(frame[0, 0]) for frame in clip.reversed()]
    [4, 3, 2, 1, 0]
    """

    def __init__(self, frames: ArrayLike | FrameSource, fps: float = DEFAULT_FPS) -> None:
        self._source = frames if isinstance(frames, FrameSource) else _make_array_source(frames, fps)
        self._is_reversed = False

    @property
    def fps(self) -> float:
        """The mean frame rate. `times` has the time of each frame."""
        return self._source.fps

    @property
    def height(self) -> int:
        """Height of an upright frame."""
        return self._source.shape[self.turns % 2]

    @property
    def width(self) -> int:
        """Width of an upright frame."""
        return self._source.shape[1 - self.turns % 2]

    @property
    def turns(self) -> int:
        """The anticlockwise quarter turns from a stored frame, after any mirroring, to an upright one."""
        return self._source.orientation.turns

    @property
    def notes(self) -> tuple[str, ...]:
        """The messages from decoding so far, such as that the file is truncated."""
        return self._source.notes

    @property
    def times(self) -> Floats:
        """Seconds from the first frame to each frame."""
        times = self._source.get_times()
        return times[-1:] - times[::-1] if self._is_reversed else times - times[:1]

    def estimate_frame_count(self) -> int:
        """Return `len` without decoding. For a corrupt or unusual file, the result may differ from it."""
        return self._source.estimate_frame_count()

    def reversed(self) -> Video:
        """Return the time-reversed clip. No frame is copied."""
        video = copy.copy(self)
        video._is_reversed = not self._is_reversed
        return video

    def between(self, start: float = 0.0, stop: float = np.inf) -> Video:
        """Return the frames in [`start`, `stop`), in seconds from the first frame. No frame is copied."""
        if self._is_reversed:
            end = self.times[-1] + 2 * self._source.time_tolerance
            start, stop = max(end - stop, 0.0), end - start
        video = copy.copy(self)
        video._source = self._source.select_interval(start, stop)
        return video

    def grey(self, *, full_range: bool = True) -> Iterator[Frame]:
        """Yield upright grey frames, with their times.

        Parameters
        ----------
        full_range : bool
            Put black at 0 and white at the maximum, as in the colour frames. With False, 8-bit YUV video
            keeps its stored range, usually 16 to 235, which avoids a conversion, its rounding and clipping.

        Yields
        ------
        Frame
            With ``time``, in seconds from the first frame, and ``pixels``.
        """
        start = None
        for time, pixels in self._source.iter_frames(
            "grey" if full_range else "luma", backwards=self._is_reversed
        ):
            start = time if start is None else start
            elapsed = start - time if self._is_reversed else time - start
            yield Frame(elapsed, self._source.orientation.transform_pixels(pixels))

    def samples(self, *, full_range: bool = True) -> list[NDArray[Any]]:
        """Return a few frames in the format of `grey`. A reversed clip gives the same frames."""
        frames = self._source.sample_frames("grey" if full_range else "luma")
        return [self._source.orientation.transform_pixels(pixels) for pixels in frames]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        for frame in self._source.iter_frames("rgb", backwards=self._is_reversed):
            yield self._source.orientation.transform_pixels(frame.pixels)

    def __len__(self) -> int:
        return len(self._source.get_times())

    def __repr__(self) -> str:
        return f"<Video {self.width}x{self.height}, {self.fps:.4g} fps{', reversed' * self._is_reversed}>"
