"""Video files, streamed through PyAV."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from arrowts._utils import limits, watchdog
from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts.io.clip import SAMPLE_FRAME_COUNT, Frame, FrameSource, PixelMode, Video
from arrowts.io.readers import video_streams
from arrowts.io.readers.video_pixels import FrameLayout, blend_fields, read_orientation
from arrowts.io.selection import Selection

# Only self-contained formats: a playlist would make FFmpeg open other files or URLs.
CONTAINER_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,mxf,dv,"
    "yuv4mpegpipe,gif,apng,h264,hevc",
    "protocol_whitelist": "none",
}
DECODER_OPTIONS = {"max_pixels": str(limits.PIXELS.maximum)}  # a stream may change its frame size
REVERSAL_BYTES = 96 * 2**20  # the size of the frame buffer for reverse playback
PROBE_PACKET_COUNT = 32
MIN_SEEK_SECONDS = 2  # a shorter distance is decoded instead
SEEK_MARGIN_SECONDS = 1  # frames just after a key frame may depend on those before it
# A video is truncated if it is shorter than this fraction of its declared duration, less the tolerance.
MIN_DURATION_FRACTION, DURATION_TOLERANCE_SECONDS = 0.9, 0.1
CORRUPTION_NOTE = "Part of the file is corrupt; the frames that decode were used."


def read(path: Path, selection: Selection) -> Video:
    """Open a video file. Its frames are decoded when they are used."""
    return Video(_FileSource(path, selection.rate))


class _FileSource(FrameSource):
    def __init__(self, path: Path, fallback_fps: float | None) -> None:
        self._path = path.absolute()
        self._times: Floats | None = None
        self._is_seekable = True
        self._span = (-np.inf, np.inf)  # in stream time
        self._stream_notes: tuple[str, ...] = ()
        with self._open_stream() as (container, stream):
            if (stream_count := len(video_streams.rank_video_streams(container))) > 1:
                note = f"The file has {stream_count} video streams; read the one with index {stream.index}."
                self.notes = self._stream_notes = (note,)
            packets = self._demux_packets(container, stream)
            first_packets = list(islice(packets, PROBE_PACKET_COUNT))
            self.fps = video_streams.get_frame_rate(container, stream, first_packets, fallback_fps)
            self._declared_duration = video_streams.get_declared_duration(container, stream)
            self._uses_dts = video_streams.has_unreliable_pts(container, stream, first_packets)
            if (first := next(self._decode_packets(chain(first_packets, packets)), None)) is None:
                raise InputError("no frame of the video can be decoded")
            self._first_time, frame = first
            self._reorder_depth = stream.codec_context.reorder_depth
            self._layout = FrameLayout.from_frame(frame, float(stream.sample_aspect_ratio or 1))
        self.shape, self.orientation = (self._layout.height, self._layout.width), read_orientation(frame)

    @contextmanager
    def _open_stream(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            with self._path.open("rb") as file:
                with watchdog.enforce_read_timeout():
                    container = av.open(file, "r", container_options=CONTAINER_OPTIONS)
                with container:
                    stream = video_streams.rank_video_streams(container)[0]
                    limits.PIXELS.check(stream.codec_context.width * stream.codec_context.height)
                    stream.codec_context.options.update(DECODER_OPTIONS)
                    yield container, stream
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"not a readable video ({self._diagnose_missing_index() or error.strerror})"
            ) from error

    def _diagnose_missing_index(self) -> str | None:
        """An MP4 or MOV file keeps its index at the end, unless it was made for streaming."""
        with suppress(OSError), self._path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                return "the file is truncated or corrupt, and its index is missing"
        return None

    def _demux_packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Any]:
        """Yield the stream's packets, up to the end of the file or a demuxing error."""
        packets = container.demux(stream)
        while True:
            try:
                with watchdog.enforce_read_timeout():
                    packet = next(packets)
            except StopIteration:
                return
            except av.FFmpegError:
                self.notes = (*self._stream_notes, CORRUPTION_NOTE)
                return
            yield packet

    def _decode_packets(self, packets: Iterable[Any]) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield frames with increasing times. Corrupt packets are skipped, and noted."""
        time = -np.inf
        for packet in packets:
            try:
                with watchdog.enforce_read_timeout():
                    frames = packet.decode()
            except av.FFmpegError:
                self.notes = (*self._stream_notes, CORRUPTION_NOTE)
                continue
            for frame in frames:
                frame_time = frame.time
                if self._uses_dts:  # of the packet that released the frame from the reorder buffer
                    frame_time = None if frame.dts is None else float(frame.dts * packet.time_base)
                if frame_time is not None and frame_time > time:
                    time = frame_time
                else:
                    # The frames that the final flush releases have no dts, on every pass alike.
                    self._is_seekable &= self._uses_dts and not packet.size and time > -np.inf
                    time = time + 1 / self.fps if time > -np.inf else 0.0
                yield time, frame

    def get_times(self) -> Floats:
        if self._times is None:
            deque(self._decode_forwards(), maxlen=0)
        assert self._times is not None
        return self._times

    def estimate_frame_count(self) -> int:
        """Count the packets in the interval, unless the frames have been decoded already."""
        if self._times is not None:
            return len(self._times)
        start, stop = self._span
        with self._open_stream() as (container, stream):
            packets = (packet for packet in self._demux_packets(container, stream) if packet.size)
            times = (
                float((packet.pts or 0) * packet.time_base) for packet in packets if not packet.is_discard
            )
            return sum(
                start <= time <= stop
                for time in takewhile(lambda time: time <= stop + SEEK_MARGIN_SECONDS, times)
            )

    def iter_frames(self, mode: PixelMode, *, backwards: bool) -> Iterator[Frame]:
        reformatter = VideoReformatter()  # reused, since its setup costs more than converting a frame
        for time, frame in self._decode_backwards() if backwards else self._decode_forwards():
            pixels = self._layout.convert_frame(frame, mode, reformatter)
            yield Frame(time, blend_fields(pixels) if mode != "rgb" and frame.interlaced_frame else pixels)

    def sample_frames(self, mode: PixelMode) -> list[NDArray[Any]]:
        """Return the first frame, and the key frames nearest to a few later times."""
        reformatter = VideoReformatter()
        with self._open_stream() as (container, stream):
            frames = [
                frame for _, frame in islice(self._decode_packets(self._demux_packets(container, stream)), 1)
            ]
            start_time = (container.start_time or 0) / av.time_base
            start, stop = np.clip(self._span, start_time, start_time + self._declared_duration)
            times = np.linspace(start, stop, SAMPLE_FRAME_COUNT, endpoint=False)
            last_position, last_frames = None, []
            for time in times if start > start_time else times[1:]:
                # A stream that cannot seek gives fewer frames.
                with suppress(av.FFmpegError), watchdog.enforce_read_timeout():
                    _seek_stream(container, stream, time)
                    packets = container.demux(stream)
                    if (first := next(packets, None)) is None:
                        continue
                    if first.pos is None or first.pos != last_position:
                        decoded = (frame for packet in chain([first], packets) for frame in packet.decode())
                        last_position, last_frames = first.pos, list(islice(decoded, 1))
                    frames += last_frames  # sparse key frames repeat, and are decoded once
        frames = frames[1:] or frames if start > start_time else frames
        return [self._layout.convert_frame(frame, mode, reformatter) for frame in frames]

    def select_interval(self, start: float, stop: float) -> FrameSource:
        """Return the frames in an interval. Those before it are not decoded, where the file can seek."""
        excerpt, origin = copy.copy(self), max(self._first_time - self.time_tolerance, self._span[0])
        excerpt._span = (origin + start, min(origin + stop, self._span[1]))
        excerpt._times = None
        if next(excerpt._decode_interval(*excerpt._span), None) is None:
            duration = self._declared_duration or len(self.get_times()) / self.fps
            raise InputError(f"no frames between start and stop: the video lasts {duration:g} s")
        return excerpt

    def _decode_forwards(self) -> Iterator[tuple[float, av.VideoFrame]]:
        times, last_duration = [], 0.0
        for time, frame in self._decode_interval(*self._span):
            times.append(time)
            last_duration = frame.duration * float(frame.time_base or 0)
            yield time, frame
        self._times = np.array(times)
        last_time = times[-1] if times else self._first_time
        self._check_truncation(last_time - self._first_time + max(last_duration, 1 / self.fps))

    def _check_truncation(self, decoded_duration: float) -> None:
        """Add a note if neither the video nor another stream lasts as long as the headers declare."""
        expected_duration = min(self._declared_duration, self._span[1] - self._first_time)
        min_duration = MIN_DURATION_FRACTION * expected_duration - DURATION_TOLERANCE_SECONDS
        if decoded_duration >= min_duration:
            return
        with self._open_stream() as (container, stream):
            if video_streams.measure_other_streams(container, stream) >= min_duration:
                return
        durations = f"{decoded_duration:.1f} s of {self._declared_duration:.1f} s"
        self.notes = (*self._stream_notes, f"The video seems truncated: {durations} decode.")

    def _decode_interval(self, start: float, stop: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield the frames from `start` to `stop`, both included."""
        may_seek = self._is_seekable and start - self._first_time > MIN_SEEK_SECONDS
        for seek in (True, False) if may_seek else (False,):
            with self._open_stream() as (container, stream):
                if seek:
                    # The first packets may hold settings for the whole stream.
                    next(self._decode_packets(self._demux_packets(container, stream)))
                    with suppress(av.FFmpegError):
                        _seek_stream(container, stream, start - SEEK_MARGIN_SECONDS)
                frames = self._decode_packets(self._demux_packets(container, stream))
                first = list(islice(frames, 1))
                # A container without an index may seek past `start`, or lose its timestamps.
                if seek and not (first and first[0][0] <= start and self._is_seekable):
                    continue
                for time, frame in chain(first, frames):
                    if time > stop:
                        break
                    if time >= start:
                        yield time, frame
                # If the reorder buffer grew, a frame's dts depends on where decoding started.
                if self._uses_dts and stream.codec_context.reorder_depth != self._reorder_depth:
                    self._is_seekable = False
                return

    def _decode_backwards(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield the frames in reverse, decoding one buffer of `REVERSAL_BYTES` at a time."""
        times = self.get_times()
        buffer_length = max(REVERSAL_BYTES // (3 * self.shape[0] * self.shape[1]), 1)
        for stop in range(len(times), 0, -buffer_length):
            buffer = list(self._decode_interval(times[max(stop - buffer_length, 0)], times[stop - 1]))
            while buffer:
                yield buffer.pop()


def _seek_stream(container: InputContainer, stream: av.VideoStream, time: float) -> None:
    """Seek to the stream's last key frame at or before `time`, in seconds."""
    container.seek(round(time / float(stream.time_base)), stream=stream)
