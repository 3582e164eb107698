import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import arrowts
from arrowts.cli import app
from tests.support.helpers import make_skewed_series

SAMPLES = ["data/simulated.edf", "data/shaky.mp4", "data/sunspots.csv"]


def run_direction(*arguments):
    return CliRunner().invoke(app, ["direction", *map(str, arguments)])


def test_the_table_has_a_line_for_each_file():
    result = run_direction(*SAMPLES)
    assert (result.exit_code, result.stderr) == (0, "")
    rows = [line.split()[:2] for line in result.stdout.splitlines()]
    assert rows == [
        ["file", "direction"],
        *map(list, zip(SAMPLES, ["forward", "forward", "forward"], strict=True)),
    ]


def test_json_has_the_fields_of_the_verdict():
    result = run_direction(
        SAMPLES[0],
        "--json",
        "--method",
        "mmd",
        "--channels",
        "sim 2,0",
        "--channels",
        "Sim 4",
        "--order",
        "2,1",
    )
    expected = arrowts.direction(SAMPLES[0], "mmd", channels=["Sim 2", "Sim 1", "Sim 4"], order=(2, 1))
    assert json.loads(result.stdout) == json.loads(json.dumps({"path": SAMPLES[0], **expected.to_dict()}))


def test_parts_and_joint():
    assert len(run_direction(SAMPLES[0], "--parts").stdout.splitlines()) == 6
    assert "one VAR of 4 of 4 channels" in run_direction(SAMPLES[0], "--joint").stdout


def test_invalid_files_do_not_abort_the_batch(tmp_path):
    (short := tmp_path / "short.csv").write_text("1\n5\n2\n")
    result = run_direction("missing.edf", short, SAMPLES[0], "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    errors = ["missing.edf: no such file or directory", f"{short}: a series needs at least 20 samples; got 3"]
    assert (result.exit_code, result.stderr.splitlines()) == (1, errors)
    assert rows[:2] == [{"path": "missing.edf", "error": errors[0]}, {"path": str(short), "error": errors[1]}]
    assert rows[2]["direction"] == "forward"


def test_unexpected_exception_is_reported_in_one_line(monkeypatch):
    monkeypatch.setattr("arrowts.io.readers.edf.read", lambda *_: 1 / 0)
    result = run_direction(SAMPLES[0])
    assert result.stderr == "data/simulated.edf: unexpected ZeroDivisionError: division by zero\n"
    assert result.exit_code == 1


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["x", "--method", "magic"],
        ["x", "--order", "two"],
        ["x", "--model", "garch"],
        ["x", "--joint", "--order", "1,1"],
    ],
)
def test_usage_error_exits_with_2(arguments):
    result = run_direction(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_names_are_escaped_and_notes_go_to_standard_error(tmp_path):
    path = tmp_path / "[red]x\x1b:smile:.csv"
    pd.DataFrame({"[bold]a\x07": make_skewed_series(), "Trigger": 0}).to_csv(path, index=False)
    result = run_direction(path, "--parts")
    assert "[red]x\\x1b:smile:.csv" in result.stdout
    assert "[bold]a\\x07" in result.stdout
    assert result.stderr.endswith("[red]x\\x1b:smile:.csv: Not analysed as signals: Trigger.\n")


@pytest.mark.slow
def test_progress_bar_does_not_corrupt_json_output():
    command = [sys.executable, "-m", "arrowts", "direction", "--json", *SAMPLES[:2]]
    process = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    )
    assert "1/2" in process.stderr
    assert [json.loads(line)["path"] for line in process.stdout.splitlines()] == SAMPLES[:2]


def test_unencodable_name_is_escaped(tmp_path):
    pd.DataFrame({"\u8133\u6ce2": make_skewed_series()}).to_csv(tmp_path / "x.csv", index=False)
    result = CliRunner(charset="ascii").invoke(app, ["direction", str(tmp_path / "x.csv"), "--parts"])
    assert (result.exit_code, "\\u8133" in result.stdout) == (0, True)


@pytest.mark.slow
def test_evaluate_continues_after_an_invalid_first_file(tmp_path):
    (tmp_path / "a.csv").touch()
    for seed, name in enumerate("bc"):
        pd.DataFrame({"x": make_skewed_series(rng=seed)}).to_csv(tmp_path / f"{name}.csv", index=False)
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path), "--method", "auto"])
    assert (result.exit_code, "auto on 2 files" in result.stdout) == (1, True)
