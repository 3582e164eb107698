"""Time every public call and command, on a small and a large input: python -m benchmarks.calls [PATTERN ...]

A pattern selects names, as in `direction`, `"stats.*"` or `"arrowts *"`. Times are CPU times on one thread,
without the start of any process. "Own" is the share that the Python of arrowts takes, outside kernels and
libraries. The last name, `first-run`, is the README's first command with an empty kernel cache.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from operator import attrgetter
from pathlib import Path
from unittest.mock import patch

from matplotlib.figure import Figure
from numba.core import event
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import arrowts
from arrowts._utils import task_backends
from arrowts.cli import app
from benchmarks import first_run
from benchmarks.call_cases import CASES, CLIP_SIMULATORS
from benchmarks.call_inputs import Inputs
from benchmarks.sampling import profile_call

MIN_SECONDS = 0.1  # of repeated calls, for each figure


def run_command(*arguments):
    """Run a command in this process, so that its time excludes the interpreter's start."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(f"arrowts {arguments[0]} exited with status {result.exit_code}: {result.stderr}")


def build_call(name, inputs):
    """Return the call that `name` denotes, bound to its arguments. A suffix after ":" labels a variant."""
    target, (arguments, options) = name.partition(":")[0], CASES[name](inputs)
    if target.startswith("arrowts "):
        return partial(run_command, target.split()[1], *arguments)
    function = attrgetter(target)(arrowts)
    if target.startswith("plot."):
        return lambda: function(*arguments, **options, ax=Figure())
    if target.removeprefix("simulate.") in CLIP_SIMULATORS:  # a frame is rendered only when it is read
        return lambda: list(getattr(clip := function(*arguments, **options), "video", clip))
    return lambda: list(result) if isinstance(result := function(*arguments, **options), Iterator) else result


def measure_case(name, small, large):
    """Yield the profile on each input. The small one runs first, and so loads the modules."""
    build_call(name, small)()
    for inputs in (small, large):
        call = build_call(name, inputs)
        with event.install_recorder("numba:compiler_lock") as recorder:
            profile = profile_call(call, MIN_SECONDS)
        yield profile_call(call, MIN_SECONDS) if recorder.buffer else profile  # without compilation


def select_names(patterns):
    """Return the names that match a pattern, with or without their variant."""
    names = [*CASES, "first-run"]
    matches = {
        pattern: {n for n in names if fnmatchcase(n, pattern) or fnmatchcase(n, f"{pattern}:*")}
        for pattern in patterns or ["*"]
    }
    if unknown := [pattern for pattern, matched in matches.items() if not matched]:
        raise SystemExit(f"no call matches {unknown[0]!r}; the names are in benchmarks/call_cases.py")
    return [name for name in names if any(name in matched for matched in matches.values())]


@contextmanager
def run_on_one_thread():
    """Keep all work on the thread that the profiler samples: one core, and no worker processes."""
    with (
        threadpool_limits(1),
        patch("os.process_cpu_count", lambda: 1),
        patch.object(
            task_backends, "map_in_processes", lambda work, items, *_: task_backends.map_serially(work, items)
        ),
    ):
        yield


def print_table(names):
    print(f"{'':44}{'small, ms':>11}{'own':>6}{'large, ms':>11}{'own':>6}")
    with tempfile.TemporaryDirectory() as root, run_on_one_thread():
        small, large = (Inputs(is_large, Path(root, str(is_large))) for is_large in (False, True))
        for name in names:
            cells = (
                f"{1e3 * seconds:11.4g}{share:6.0%}" for seconds, share in measure_case(name, small, large)
            )
            print(f"{name:44}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    selected = select_names(sys.argv[1:])
    if case_names := [name for name in selected if name in CASES]:
        print_table(case_names)
    if "first-run" in selected:
        first_run.print_times()
