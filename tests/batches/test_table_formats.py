"""The `value` column in result tables, and resuming a table of format 2."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import arrowts
from arrowts._utils.parallel import Workers
from arrowts.batches.runner import open_batch
from arrowts.batches.tasks import Task
from arrowts.cli import app
from arrowts.io.result_table import encode_rows, read_rows
from tests.support.helpers import make_skewed_series

PORTA_TASK = Task("irreversibility", {"method": "porta"}, parts=False)
parametrize_suffix = pytest.mark.parametrize("suffix", [".csv", ".jsonl"])


def run_batch(paths, table_path, task=PORTA_TASK):
    """Return the names of the files that were analysed, not resumed."""
    with open_batch(task, list(map(str, paths)), Workers(), table_path, False) as results:
        return [Path(file_result.path).name for file_result in results if file_result.result is not None]


def create_format_2_table(directory, suffix, task=PORTA_TASK):
    """Return the paths of three inputs and of their table."""
    paths, table_path = [directory / f"{name}.npy" for name in "abc"], directory / f"table{suffix}"
    for seed, path in enumerate(paths):
        np.save(path, make_skewed_series(300, rng=seed))
    run_batch(paths, table_path, task)
    rows = [row | {"format": 2} for row in read_rows(table_path)]
    table_path.write_bytes(
        encode_rows(table_path, [key for key in rows[0] if key != "value"], rows, header=True)
    )
    return paths, table_path


def compute_porta_index(path):
    return 100 * np.mean(np.diff(np.load(path)) < 0)


@parametrize_suffix
def test_command_line_writes_the_value(tmp_path, suffix):
    np.save(path := tmp_path / "rr.npy", make_skewed_series(300))
    arguments = ["irreversibility", str(path), "--method", "porta", "--out", str(tmp_path / f"table{suffix}")]
    for is_resumed in (False, True):
        line = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
        assert (line["value"], "resumed" in line) == (pytest.approx(compute_porta_index(path)), is_resumed)
    assert arrowts.read_results(tmp_path / f"table{suffix}").value.tolist() == [line["value"]]


@parametrize_suffix
def test_stored_table_of_format_3_opens(suffix):
    table = arrowts.read_results(f"tests/stored/results-3{suffix}")
    steps = [np.diff(channel.values) for channel in arrowts.read("data/simulated.edf").channels]
    assert table.value[:4].tolist() == pytest.approx([100 * np.sum(d < 0) / np.sum(d != 0) for d in steps])
    assert table.error[4] == "absent.csv: no such file or directory"


@parametrize_suffix
def test_stored_table_of_format_4_opens(suffix):
    table = arrowts.read_results(f"tests/stored/results-4{suffix}")
    assert (table.rate[0], table.options[0], table.subject[4], table.task[4]) == (128, "lag=2", "01", "rest")


@parametrize_suffix
def test_table_of_format_3_gains_the_bids_entities_without_reprocessing(tmp_path, suffix):
    paths, table_path = [tmp_path / f"sub-{name}_task-x.npy" for name in "ab"], tmp_path / f"table{suffix}"
    for path in paths:
        np.save(path, make_skewed_series(300))
    run_batch(paths[:1], table_path)
    rows = [row | {"format": 3} for row in read_rows(table_path)]
    columns = [key for key in rows[0] if key not in ("subject", "session", "task", "run", "rate", "options")]
    table_path.write_bytes(encode_rows(table_path, columns, rows, header=True))
    assert arrowts.read_results(table_path).subject.tolist() == ["a"]
    assert run_batch(paths, table_path) == [paths[1].name]
    assert [row["subject"] for row in read_rows(table_path)] == ["a", "b"]


@parametrize_suffix
def test_stored_table_of_format_2_keeps_its_rows_when_resumed(tmp_path, suffix):
    table_path = Path(shutil.copy(f"tests/stored/results-2{suffix}", tmp_path))
    before = arrowts.read_results(table_path)
    np.save(tmp_path / "new.npy", make_skewed_series(300))
    assert run_batch([tmp_path / "new.npy"], table_path, Task("irreversibility", {}, True)) == ["new.npy"]
    after = arrowts.read_results(table_path)
    assert_frame_equal(after[before.columns][:5], before, check_dtype=False)
    assert after.value.notna().tolist() == [False] * 5 + [True]


@parametrize_suffix
def test_rows_without_a_value_are_computed_again_if_possible(tmp_path, suffix):
    paths, table_path = create_format_2_table(tmp_path, suffix)
    before = arrowts.read_results(table_path)
    paths[1].unlink()
    assert run_batch(paths, table_path) == ["a.npy", "c.npy"]
    after = arrowts.read_results(table_path)
    assert_frame_equal(after[before.columns], before)
    np.testing.assert_allclose(
        after.value, [compute_porta_index(paths[0]), np.nan, compute_porta_index(paths[2])]
    )
    assert run_batch(paths, table_path) == []


@parametrize_suffix
def test_an_upgrade_that_is_killed_loses_no_row(tmp_path, suffix):
    paths, table_path = create_format_2_table(tmp_path, suffix)
    before = arrowts.read_results(table_path)
    with open_batch(PORTA_TASK, list(map(str, paths)), Workers(), table_path, False) as results:
        next(results), next(results)
        snapshot = table_path.read_bytes()  # what SIGKILL would leave
    for content, remaining in ((snapshot, ["c.npy"]), (snapshot[:-5], ["b.npy", "c.npy"])):
        table_path.write_bytes(content)
        interrupted = arrowts.read_results(table_path).sort_values("path", ignore_index=True)
        assert_frame_equal(interrupted[before.columns], before)
        assert run_batch(paths, table_path) == remaining
        assert arrowts.read_results(table_path).value.tolist() == pytest.approx(
            list(map(compute_porta_index, paths))
        )


def test_a_failure_does_not_replace_a_row_of_format_2(tmp_path, monkeypatch):
    paths, table_path = create_format_2_table(tmp_path, ".csv")
    before = table_path.read_bytes()

    def raise_memory_error(self, path, threads=None):
        raise MemoryError

    monkeypatch.setattr(Task, "__call__", raise_memory_error)
    assert run_batch(paths, table_path) == ["a.npy", "b.npy", "c.npy"]
    assert table_path.read_bytes() == before


def test_direction_table_of_format_2_resumes_without_reprocessing(tmp_path):
    task = Task("direction", {"method": "cumulant"}, parts=False)
    paths, table_path = create_format_2_table(tmp_path, ".csv", task)
    assert run_batch(paths, table_path, task) == []
