"""Interleaved timing of several calls."""

import time

import numpy as np

MIN_SAMPLE_SECONDS, TIME_BUDGET_SECONDS = 0.005, 3.0


def measure_median_times(*calls, rounds=7, clock=time.perf_counter):
    """Return each call's median time, warm and interleaved. Slow calls get fewer rounds."""

    def time_call(call, repeats):
        start = clock()
        for _ in range(repeats):
            call()
        return (clock() - start) / repeats

    initial_times = [time_call(call, 1) for call in calls]
    initial_times = [
        duration if duration > 5 * TIME_BUDGET_SECONDS else time_call(call, 1)
        for call, duration in zip(calls, initial_times, strict=True)
    ]
    times = [[duration] for duration in initial_times]
    for _ in range(rounds - 1):
        for call, samples in zip(calls, times, strict=True):
            if sum(samples) < TIME_BUDGET_SECONDS:
                samples.append(time_call(call, int(MIN_SAMPLE_SECONDS / samples[0]) + 1))
    return np.array([np.median(samples) for samples in times])
