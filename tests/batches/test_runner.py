"""Batches: directories, resuming, crashes and clusters."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import arrowts
from arrowts import InputError
from arrowts._utils.parallel import Workers
from arrowts._utils.watchdog import enforce_read_timeout
from arrowts.batches.runner import list_inputs, open_batch
from arrowts.batches.tasks import Task
from arrowts.cli import app
from tests.support import formats
from tests.support.helpers import make_skewed_series, run_python

FAST_OPTIONS = {"method": "cumulant"}


def create_study_directory(directory, file_count):
    directory.mkdir(exist_ok=True)
    for seed in range(file_count):
        np.save(directory / f"{seed:03}.npy", make_skewed_series(300, rng=seed)[:: -1 if seed % 3 else 1])
    return directory


def run_batch(paths, out, task=None, overwrite=False):
    """Run in this process, and return the names of the files that were processed, not resumed."""
    task = task or Task("direction", FAST_OPTIONS, parts=False)
    with open_batch(task, list_inputs(paths, out), Workers(), out, overwrite) as results:
        return [Path(file_result.path).name for file_result in results if file_result.result is not None]


@pytest.fixture
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as cluster_client,
    ):
        yield cluster_client


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a.csv b.edf c.MP4 d.mp4", "a.csv c.MP4 b.edf d.mp4"),
        ("a.mp4 b.mkv c.csv", "a.mp4 c.csv b.mkv"),
        ("a.csv b.edf", "a.csv b.edf"),
    ],
)
def test_workers_start_with_a_video_and_a_series(monkeypatch, names, expected):
    submitted = []

    def fail_tasks(self, work, items):
        submitted.extend(items)
        yield from enumerate(map(InputError, items))

    monkeypatch.setattr(Workers, "iter_outcomes", fail_tasks)
    with open_batch(Task("direction", {}, False), names.split(), Workers(2), None, False) as results:
        assert [(result.path, result.result[-5:]) for result in results] == [(n, n) for n in names.split()]
    assert submitted == expected.split()


def test_directory_scan_lists_each_input_once(tmp_path):
    for name in ("x.vhdr", "x.hea", "frames", "x.tif"):
        formats.write_example(tmp_path, name)
    (phone := tmp_path / "phone").mkdir()
    for name in (
        "IMG_1.jpg",
        "IMG_2.jpg",
        "IMG_3.jpg",
        "IMG_4.jpg",
        "IMG_5.MOV",
        "._IMG_5.MOV",
        "README.txt",
    ):
        (phone / name).touch()
    for name in ("sub-1_events.tsv", "~$x.xlsx", "paper.pdf", "ecg.txt"):
        (tmp_path / name).touch()
    (stacks := tmp_path / "stacks").mkdir()
    for index in range(4):
        shutil.copy(tmp_path / "x.tif", stacks / f"cell{index}.tif")
    (phone / "up").symlink_to(tmp_path)
    shutil.copy("tests/stored/results-1.csv", tmp_path)
    with pytest.warns(UserWarning, match=r"Skipped 5 files of unknown format \(4 .jpg, 1 .pdf\)"):
        inputs = [
            str(Path(name).relative_to(tmp_path)) for name in list_inputs([tmp_path, *tmp_path.glob("x.*")])
        ]
    stacked = [f"stacks/cell{index}.tif" for index in range(4)]
    assert inputs == ["ecg.txt", "frames", "phone/IMG_5.MOV", *stacked, "x.hea", "x.tif", "x.vhdr"]


@pytest.mark.slow
def test_every_directory_run_counts_the_files_of_unknown_formats(tmp_path, monkeypatch):
    monkeypatch.chdir(directory := create_study_directory(tmp_path / "study", 1))
    (directory / "nested").mkdir()
    for name in ("a.xdf", "nested/b.XDF", "nested/notes", ".hidden", "README.txt", "000.json"):
        (directory / name).touch()
    expected = "Skipped 3 files of unknown format (2 .xdf, 1 without a suffix)."
    for call in (
        lambda: arrowts.batch([".", "nested/.."], **FAST_OPTIONS),
        lambda: arrowts.load_dataset("."),
        lambda: arrowts.report.write(".", tmp_path / "report.html", pictures=0, **FAST_OPTIONS),
    ):
        with pytest.warns(UserWarning, match="Skipped") as records:
            call()
        assert [(str(record.message), record.filename) for record in records] == [(expected, __file__)]
    for command in (
        "direction . --json --method cumulant --out ../table.csv",
        "irreversibility . --method skewness",
        "train . --jobs 1 --out ../model.npz",
        "evaluate . --jobs 1 --method cumulant",
        *["report . --method cumulant --pictures 0"] * 2,  # the second run does not count report.html
    ):
        result = CliRunner().invoke(app, command.split())
        assert (result.exit_code, result.stderr.splitlines().count(expected)) == (0, 1), command


def test_a_worker_without_the_working_directory_reads_no_relative_path(tmp_path, monkeypatch):
    (tmp_path / "previous").mkdir()
    previous_directory = create_study_directory(tmp_path / "previous" / "study", 1)
    shutil.copy(previous_directory / "000.npy", previous_directory.parent)
    monkeypatch.chdir(previous_directory)
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        expected_score = arrowts.batch("000.npy", client=client, **FAST_OPTIONS).score[0]
        monkeypatch.chdir(directory := create_study_directory(tmp_path / "current", 1))
        submit_tasks = client.map

        def submit_after_moving_directory(*args, **kwargs):
            directory.rename(tmp_path / "moved")
            return submit_tasks(*args, **kwargs)

        monkeypatch.setattr(client, "map", submit_after_moving_directory)
        paths = ["000.npy", "../000.npy", previous_directory / "000.npy", previous_directory / "absent.npy"]
        table = arrowts.batch(paths, client=client, **FAST_OPTIONS)
    for index in (0, 1):
        assert table.error[index].startswith(
            f"{paths[index]}: cannot resolve this relative path: the working directory {directory} is not"
        )
    assert table.score[2] == expected_score
    assert table.error[3] == f"{paths[3]}: no such file or directory"


@pytest.mark.slow
def test_killed_batch_resumes_and_all_backends_agree(tmp_path, client):
    directory, out = create_study_directory(tmp_path / "study", 200), tmp_path / "out.csv"
    (directory / "100.npy").write_bytes(b"not an array")
    command = [sys.executable, "-m", "arrowts", "direction", directory, "--method", "cumulant", "--out", out]
    with subprocess.Popen([*command, "--json", "--jobs", "2"], stdout=subprocess.PIPE) as process:
        for _ in range(90):
            process.stdout.readline()
        process.kill()
    saved_count = len(arrowts.read_results(out))
    assert 90 <= saved_count < 200
    second_run = subprocess.run(command, capture_output=True, text=True)
    assert (second_run.returncode, "already contained" in second_run.stderr) == (1, True)
    assert len(second_run.stdout.splitlines()) - 1 in (200 - saved_count, 199 - saved_count)

    run_batch([directory], uninterrupted_table := tmp_path / "unbroken.csv")
    assert out.read_bytes() == uninterrupted_table.read_bytes()
    serial = arrowts.read_results(uninterrupted_table)
    assert serial.path.tolist() == sorted(map(str, directory.iterdir()))
    assert serial.score[7] == arrowts.direction(directory / "007.npy", **FAST_OPTIONS).score
    assert_frame_equal(arrowts.batch(directory, threads=2, **FAST_OPTIONS), serial)

    def kill_worker(pid):
        while not (tmp_path / "dask.jsonl").exists():
            time.sleep(0.01)
        os.kill(pid, signal.SIGKILL)

    before = client.run(os.getpid)
    threading.Thread(target=kill_worker, args=[min(before.values())], daemon=True).start()
    assert_frame_equal(
        arrowts.batch(directory, client=client, out=tmp_path / "dask.jsonl", **FAST_OPTIONS), serial
    )
    assert min(before.values()) not in client.run(os.getpid).values()
    assert_frame_equal(arrowts.read_results(tmp_path / "dask.jsonl"), serial)

    # The same cluster serves the command line and training.
    files = sorted(map(str, directory.iterdir()))[:12]
    options = ["--method", "cumulant", "--json", "--scheduler", client.scheduler.address]
    lines = CliRunner().invoke(app, ["direction", *files, *options]).stdout.splitlines()
    assert [json.loads(line)["score"] for line in lines] == serial.score[:12].tolist()
    directions = ["backward" if seed % 3 else "forward" for seed in range(12)]
    models = [
        arrowts.ArrowClassifier().fit(files, directions, **execution_options).model_
        for execution_options in ({}, {"client": client})
    ]
    assert np.array_equal(*(model.network.get_last_layer() for model in models))


@pytest.mark.parametrize("jobs", [1, 2])
def test_crash_or_timeout_fails_only_that_item(tmp_path, jobs):
    def simulate_failure(item):
        if item == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if item == "hang":
            with enforce_read_timeout():
                sum(range(10**15))  # never releases the GIL
        if isinstance(item, Path) and not item.exists():
            item.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        print("library output")
        return 1 / item if isinstance(item, int) else "done"

    items = [1, "crash", "hang", 0, tmp_path / "dies once", 4]
    outcomes = dict(Workers(jobs, isolated=True, timeout=0.5).iter_outcomes(simulate_failure, items))
    assert [outcomes[index] for index in (0, 4, 5)] == [1, "done", 0.25]
    assert [str(outcomes[index]) for index in (1, 2, 3)] == [
        "the worker process terminated in 2 of 2 attempts (Segmentation fault)",
        "reading made no progress within timeout=0.5 s",
        "division by zero",
    ]


def test_blocking_read_fails_only_that_file(tmp_path):
    directory = formats.write_example(create_study_directory(tmp_path, 1), "frames")
    (directory / "7.png").unlink()
    os.mkfifo(directory / "7.png")
    os.mkfifo(tmp_path / "pipe.csv")
    table = arrowts.batch([directory, tmp_path / "pipe.csv", tmp_path / "000.npy"], timeout=2, jobs=1)
    assert table.error[0] == f"{directory}: reading made no progress within timeout=2 s"
    assert ("not a plain file" in table.error[1], table.direction[2]) == (True, "forward")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_truncated_table_resumes_to_the_same_bytes(tmp_path, rng, suffix):
    directory, out = tmp_path / "study", tmp_path / f"out{suffix}"
    directory.mkdir()
    for name in "abc":
        formats.write_edf(directory / f"{name}.edf")
    task = Task("direction", FAST_OPTIONS, parts=True)
    run_batch([directory], out, task)
    expected = out.read_bytes()
    assert len(arrowts.read_results(out)) == 9
    for byte_count in rng.integers(expected.index(b"\n") + 1, len(expected), 12):
        out.write_bytes(expected[:byte_count])
        assert run_batch([directory], out, task)
        assert out.read_bytes() == expected


def test_only_new_changed_and_failed_files_are_reprocessed(tmp_path, monkeypatch):
    directory = create_study_directory(tmp_path / "study", 3)
    (directory / "bad.npy").touch()
    assert len(run_batch([directory], out := directory / "out.csv")) == 4
    np.save(directory / "001.npy", make_skewed_series(400))
    np.save(directory / "new.npy", make_skewed_series(400))
    assert run_batch([directory], out) == ["001.npy", "bad.npy", "new.npy"]
    monkeypatch.chdir(directory := directory.rename(tmp_path / "moved"))
    (directory / "002.npy").unlink()
    assert run_batch(["000.npy", "./002.npy", "out.csv"], "out.csv") == []
    assert len(arrowts.read_results("out.csv")) == 5
    assert run_batch(["000.npy"], "out.csv", overwrite=True) == ["000.npy"]
    assert len(arrowts.read_results("out.csv")) == 1


def test_incompatible_or_locked_output_is_not_modified(tmp_path):
    directory = create_study_directory(tmp_path / "study", 1)
    run_batch([directory], result_table := tmp_path / "ours.csv")
    (foreign_table := tmp_path / "theirs.csv").write_text("path,method\nkeep,me\n")
    pd.read_csv(result_table).assign(mine=1).to_csv(extended_table := tmp_path / "extended.csv", index=False)
    format_1_table = Path(shutil.copy("tests/stored/results-1.csv", tmp_path))
    before = {
        path: path.read_bytes() for path in (result_table, foreign_table, extended_table, format_1_table)
    }
    for out, message in zip(before, ["other settings", "not a table", "not a table", "older"], strict=True):
        with pytest.raises(InputError, match=f"{message}.*--overwrite"):
            arrowts.batch(directory, out=out, method="mmd")
    with pytest.raises(InputError, match="both an input and the output"):
        arrowts.batch([foreign_table], out=foreign_table, overwrite=True)
    with (
        open_batch(Task("direction", FAST_OPTIONS, False), [], Workers(), result_table, False),
        pytest.raises(InputError, match="another run"),
    ):
        run_batch([directory], result_table)
    assert {path: path.read_bytes() for path in before} == before
    assert not list(tmp_path.glob(".*"))


def test_failed_write_preserves_the_existing_table_and_model(tmp_path, monkeypatch):
    directory, model = create_study_directory(tmp_path / "study", 2), arrowts.load_model("soe")
    run_batch([directory / "000.npy"], out := tmp_path / "out.csv")
    model.save(tmp_path / "model.npz")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space"):
        run_batch([directory], out)
    with pytest.raises(InputError, match="No space"):
        model.save(tmp_path / "model.npz")
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_names_are_escaped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1", "<b>x</b>", "[red]x", "a\x1b[31m\x07", "@SUM(A1)", "'=2", "NA"]
    np.savez("=1+1\n\x1b.npz", **{name: make_skewed_series(300, rng=seed) for seed, name in enumerate(names)})
    result = CliRunner().invoke(app, ["direction", ".", "--parts", "--out", "out.csv"])
    escaped_names = [name.encode("unicode_escape").decode() for name in names]
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == [
        "=1+1\\n\\x1b.npz",
        *escaped_names,
    ]
    cells = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert not any(cell.startswith(("=", "@")) or not cell.isprintable() for cell in cells.to_numpy().ravel())
    assert arrowts.read_results("out.csv").part[1:].tolist() == escaped_names
    assert "<b>" not in arrowts.direction("=1+1\n\x1b.npz")._repr_html_()


@pytest.mark.parametrize("name", ["results-1.csv", "results-1.jsonl", "results-2.csv", "results-2.jsonl"])
def test_stored_tables_of_every_format_open(name):
    table = arrowts.read_results(f"tests/stored/{name}").set_index("channel")
    assert table.pvalue["Sim 1"] == 0.001
    assert (table.samples["Sim 4"], table.error.iloc[-1]) == (2560, "absent.csv: no such file or directory")


def test_irreversibility_has_a_row_for_each_file_or_channel():
    expected = arrowts.irreversibility("data/simulated.edf", "skewness", lag=2)
    options = {"task": "irreversibility", "method": "skewness", "lag": 2}
    assert arrowts.batch("data/simulated.edf", **options).pvalue.tolist() == [expected.pvalue]
    by_channel = arrowts.batch("data/simulated.edf", parts=True, **options)
    assert by_channel.effect.tolist() == [part.effect for part in expected.parts]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "guess"}, "task must be"),
        ({"method": "magic"}, "method must be"),
        ({"windw": 3}, "windw"),
        ({"task": "irreversibility", "windw": 3}, "windw"),
        ({"task": "irreversibility", "rng": None}, "rng, in a batch"),
        ({"jobs": 0}, "jobs must be"),
        ({"client": "127.0.0.1"}, "dask.distributed.Client"),
        ({"out": "x.xlsx"}, "suffix"),
    ],
)
def test_invalid_options_are_rejected_before_processing(options, message):
    with pytest.raises(InputError, match=message):
        arrowts.batch("data/simulated.edf", **options)


@pytest.mark.slow
def test_nothing_opens_a_connection_or_unpickles_a_file(tmp_path):
    (directory := tmp_path / "study").mkdir()
    for name in ("x.xlsx", "x.npz", "x.mat", "x.vhdr", "x.hea", "x.wav"):
        formats.write_example(directory, name)
    np.savez(directory / "pickled.npz", x=np.array([threading.Event, 1], object))
    # Every process, including the workers, imports this at startup.
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def hook(event, arguments):\n"
        "    unpickles = event == 'pickle.find_class' and arguments == ('threading', 'Event')\n"
        "    if unpickles or event in ('socket.connect', 'socket.getaddrinfo'):\n"
        f"        open({str(tmp_path / 'seen')!r}, 'a').write(event)\n"
        "sys.addaudithook(hook)\n"
    )
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    code = (
        f"import arrowts; print(arrowts.batch({str(directory)!r}, jobs=1, method='cumulant').error.count())"
    )
    assert (run_python(code, PYTHONPATH=paths), (tmp_path / "seen").exists()) == ("1", False)
    run_python("import pickle, threading; pickle.loads(pickle.dumps(threading.Event))", PYTHONPATH=paths)
    assert (tmp_path / "seen").read_text() == "pickle.find_class"
