"""The README's first command with an empty kernel cache, beside commit c2542ff.

Usage: python -m benchmarks.first_run [rounds]
Each version runs its own README's command. It is copied and compiled to bytecode, as pip leaves it.
The benchmark needs git and the project's history.
"""

import compileall
import io
import os
import re
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT, BASELINE = Path(__file__).parents[1], "c2542ff"


def time_first_run(installation):
    """Return the elapsed and the CPU seconds of the first command of the README in `installation`."""
    arguments = re.search(r"pip install \. && arrowts (.*)", (installation / "README.md").read_text("utf-8"))[
        1
    ]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {
            "NUMBA_CACHE_DIR": cache,
        }
        cpu_start, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        command = [sys.executable, "-m", "arrowts", *arguments.split()]
        subprocess.run(command, cwd=installation, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_start


def print_times(rounds=1):
    with tempfile.TemporaryDirectory() as root:
        installations = [Path(root, BASELINE), Path(root, "checkout")]
        archive = subprocess.check_output(
            ["git", "archive", BASELINE, "arrowts", "data", "README.md"], cwd=ROOT
        )
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(installations[0])
        for name in ("arrowts", "data"):
            shutil.copytree(
                ROOT / name, installations[1] / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "README.md", installations[1])
        compileall.compile_dir(root, quiet=1)
        times = np.median([list(map(time_first_run, installations)) for _ in range(rounds)], axis=0)
    for installation, (seconds, cpu_seconds) in zip(installations, times, strict=True):
        ratio = f"{times[0, 0] / seconds:.2f} times as fast as {BASELINE}"
        print(f"first-run, {installation.name:9}{seconds:6.1f} s, {cpu_seconds:.1f} s of CPU; {ratio}")


if __name__ == "__main__":
    print_times(*map(int, sys.argv[1:]))
