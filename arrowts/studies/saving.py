"""Writers for simulated series, clips and sweep tables."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts.io.clip import Video
from arrowts.io.outputs import save_atomically
from arrowts.io.result_table import encode_rows

SERIES_SUFFIXES, CLIP_SUFFIXES = (".csv", ".npy"), (".mp4", ".mkv", ".npy")
H264_OPTIONS = {"crf": "17", "g": "1"}  # visually lossless, with a keyframe interval of 1


def format_series_csv(x: Floats) -> str:
    """Return CSV with a column for each channel, to full precision."""
    names, text = ["x"] if x.ndim == 1 else [f"x{k}" for k in range(x.shape[1])], io.StringIO()
    np.savetxt(text, x, "%.17g", ",", header=",".join(names), comments="")
    return text.getvalue()


def save_realisation(path: Path, data: Floats | Video) -> None:
    """Write a series or a rendered clip."""
    with save_atomically(path) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, np.array(list(data)) if isinstance(data, Video) else data, allow_pickle=False)
        elif isinstance(data, Video):
            _encode_video(data, file, is_lossless=path.suffix.lower() == ".mkv")
        else:
            file.write(format_series_csv(data).encode())


def save_table(path: Path, table: Any) -> None:
    """Write a DataFrame as CSV or JSON lines."""
    with save_atomically(path) as file:
        file.write(encode_rows(path, list(table), table.to_dict("records"), header=True))


def _encode_video(clip: Video, file: BinaryIO, *, is_lossless: bool) -> None:
    import av

    with av.open(file, "w", format="matroska" if is_lossless else "mp4") as container:
        # Intra frames only: inter-frame prediction would add a time asymmetry of the encoder.
        codec, settings = ("ffv1", {}) if is_lossless else ("libx264", H264_OPTIONS)
        pixel_format = "gray" if is_lossless else "yuv444p" if (clip.width | clip.height) % 2 else "yuv420p"
        stream: Any = container.add_stream(
            codec, round(clip.fps), settings, width=clip.width, height=clip.height, pix_fmt=pixel_format
        )
        for pixels in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray")))
        container.mux(stream.encode())
