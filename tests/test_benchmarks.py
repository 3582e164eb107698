"""`benchmarks.calls` covers the public interface, and runs its cases."""

import inspect
import sys
from json import dumps
from types import ModuleType

import pytest
from typer.main import get_command

import arrowts
from arrowts.cli import app
from benchmarks import calls
from benchmarks.call_cases import CASES
from benchmarks.call_inputs import Inputs
from benchmarks.sampling import is_own_frame


def iter_public_calls(module):
    """Yield the name of each public function and estimator, relative to `arrowts`."""
    defined = [n for n, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
    for name in getattr(module, "__all__", defined):
        if isinstance(value := getattr(module, name), ModuleType):
            yield from iter_public_calls(value)
        elif not name.startswith("_") and (inspect.isroutine(value) or hasattr(value, "fit")):
            yield f"{module.__name__}.{name}".removeprefix("arrowts.")


def test_every_public_call_and_command_has_a_case():
    expected = {*iter_public_calls(arrowts), *(f"arrowts {name}" for name in get_command(app).commands)}
    targets = {name.partition(":")[0] for name in CASES}
    assert {"direction", "plot.slides.binary_map", "ArrowClassifier", "arrowts report"} <= expected
    assert expected - targets - {name.rpartition(".")[0] for name in targets} == set()


def test_patterns_select_names_and_variants():
    assert calls.select_names(["first-run", "stats.c_*", "read"]) == [
        *("read", "read:video", "stats.c_n", "stats.c_nm", "first-run")
    ]
    with pytest.raises(SystemExit, match="no call matches 'absent'"):
        calls.select_names(["absent"])


def test_a_case_calls_its_function_or_command(tmp_path):
    inputs = Inputs(False, tmp_path / "small")
    assert calls.build_call("stats.cumulant", inputs)() == arrowts.stats.cumulant(inputs.x, 4)
    calls.build_call("arrowts simulate", inputs)()
    assert len(arrowts.read(inputs.directory / "x.csv").channels[0].values) == inputs.n


def test_standard_library_frames_count_as_their_caller():
    frames = []
    dumps(object(), default=lambda _: frames.append(sys._getframe(1)))
    assert frames[0].f_globals["__name__"].startswith("json")
    assert (is_own_frame(frames[0], "tests"), is_own_frame(frames[0], "arrowts")) == (True, False)
