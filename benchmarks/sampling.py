"""A sampling profiler that separates a package's Python from its kernels and libraries. It needs POSIX.

Python runs a signal handler only between bytecodes, so a tick that is handled late fell in native code: a
kernel, or an array operation of more than MAX_LATENCY. A tick that is handled at once belongs to the
innermost frame outside the standard library.
"""

import signal
import sys
import time
from typing import NamedTuple

INTERVAL, MAX_LATENCY = 5e-4, 6e-5  # seconds; the second includes the delivery of the signal


class Profile(NamedTuple):
    seconds: float  # of CPU time, for one call
    own_share: float


def is_own_frame(frame, package):
    """Return whether the innermost frame outside the standard library belongs to `package`."""
    while frame is not None:
        name = frame.f_globals.get("__name__", "").partition(".")[0]
        if name not in sys.stdlib_module_names:
            return name == package
        frame = frame.f_back
    return False


def profile_call(call, min_seconds, package="arrowts"):
    """Repeat `call` for at least `min_seconds`; return its CPU time, and the share in `package`'s Python."""
    own_tick_count, last_tick, call_count, start = 0, 0, 0, 0.0

    def handle_tick(_, frame):
        nonlocal own_tick_count, last_tick
        tick, latency = divmod(time.perf_counter() - start, INTERVAL)
        is_prompt, last_tick = tick == last_tick + 1 and latency < MAX_LATENCY, tick
        own_tick_count += is_prompt and is_own_frame(frame, package)

    previous_handler = signal.signal(signal.SIGALRM, handle_tick)
    try:
        cpu_start, start = time.process_time(), time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, INTERVAL, INTERVAL)
        while (elapsed := time.process_time() - cpu_start) < min_seconds:
            call()
            call_count += 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
    return Profile(elapsed / call_count, min(own_tick_count * INTERVAL / elapsed, 1.0))
