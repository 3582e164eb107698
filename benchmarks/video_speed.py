"""A verdict on 720p files, against decoding and on two threads: python -m benchmarks.video_speed"""

import time
from functools import partial

import arrowts
from tests.support import corpus

FILE_NAMES = ("ducks_720p.mp4", "cockatoo_720p_444.mp4")
REPEAT_COUNT = 3


def decode_file(path):
    return sum(1 for _ in arrowts.read(path).grey(full_range=False))


def measure_seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    for name in FILE_NAMES:
        path = corpus.ROOT / "video_formats" / name
        calls = [partial(decode_file, path), *(partial(arrowts.direction, path, threads=n) for n in (1, 2))]
        # Interleaved, so that a change of load affects all alike. The minimum leaves out compilation.
        rounds = [list(map(measure_seconds, calls)) for _ in range(REPEAT_COUNT)]
        decoding, one_thread, two_threads = map(min, zip(*rounds, strict=True))
        print(
            f"{name}: decoding {decoding:.2f} s; verdict {one_thread:.2f} s, {one_thread / decoding:.1f}x;"
            f" two threads {two_threads:.2f} s, {one_thread / two_threads:.2f} times as fast"
        )
