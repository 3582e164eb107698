"""Execution of a task over files and directories."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from arrowts._utils.errors import InputError
from arrowts._utils.parallel import DEFAULT_READ_TIMEOUT, Workers
from arrowts._utils.worker_process import call_returning_exception
from arrowts.batches.checkpoint import ResultCheckpoint
from arrowts.batches.tasks import Task
from arrowts.io.directories import expand_paths, warn_skipped_files
from arrowts.io.outputs import translate_write_errors
from arrowts.io.readers import READERS, STANDARD_INPUT, format_failure, make_path_error
from arrowts.io.result_table import Row, convert_to_data_frame, is_result_table

if TYPE_CHECKING:
    from pandas import DataFrame

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class FileResult(NamedTuple):
    """The rows of one input. `result` is the error message if it failed, and None if it was resumed."""

    path: str
    rows: list[Row]
    result: Any


def batch(
    paths: Paths,
    task: str = "direction",
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    parts: bool = False,
    jobs: int | None = None,
    client: Any = None,
    timeout: float | None = DEFAULT_READ_TIMEOUT,
    progress: bool = True,
    **options: Any,
) -> "DataFrame":
    """Classify or test many files. A failure, crash or timeout sets that file's ``error`` only.

    Parameters
    ----------
    paths : path, or iterable of paths
        Files, and directories to search recursively.
    task : {"direction", "irreversibility", "entropy_production"}
        The function to call on each file.
    out : path, optional
        A ``.csv`` or ``.jsonl`` file, to which rows are saved as they finish. A second run skips the files
        that it contains, unless they failed or have changed.
    overwrite : bool
        Replace `out`. Otherwise a file written with other options or by another program is an error.
    parts : bool
        Add a row for each channel or shot.
    jobs : int, optional
        The number of single-threaded worker processes. By default, one per core, up to eight.
    client : dask.distributed.Client, optional
        Run on this cluster instead. Its workers must see the files at the same paths.
    timeout : float, optional
        The seconds without reading progress after which a file fails, plus 10 s per megabyte of a
        single read.
    progress : bool
        Show a progress bar in a terminal or a notebook.
    **options
        Keyword arguments of the function that `task` names.

    Returns
    -------
    pandas.DataFrame
        In the order of the files, with ``path``, the result's fields, ``notes`` and ``error``. It does not
        depend on where the work ran.

    Warns
    -----
    UserWarning
        If a directory holds files of unknown formats. The message counts them.

    Examples
    --------
    >>> import arrowts
    >>> table = arrowts.batch(["data/simulated.edf", "absent.csv"], method="likelihood")
    >>> table.direction[0], table.error[1]
    ('forward', 'absent.csv: no such file or directory')
    """
    inputs = list_inputs(paths, out)
    batch_task = Task(task, options, parts)
    workers = Workers.from_task_count(
        len(inputs), jobs, options.get("threads"), client=client, timeout=timeout
    )
    with open_batch(batch_task, inputs, replace(workers, progress=progress), out, overwrite) as results:
        return convert_to_data_frame([row for file_result in results for row in file_result.rows])


def list_inputs(
    paths: Paths,
    out: str | os.PathLike[str] | None = None,
    is_output: Callable[[Path], bool] = is_result_table,
) -> list[str]:
    """Return the inputs, without the earlier outputs that a directory or a shell glob may list."""
    path_list = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if invalid_paths := [path for path in path_list if not isinstance(path, str | os.PathLike)]:
        raise InputError(
            f"paths must contain paths of files or directories; got a {type(invalid_paths[0]).__name__}"
        )
    scan = expand_paths(path_list)
    warn_skipped_files([file for file in scan.skipped_files if not is_output(file)])
    inputs = [name for name in scan.inputs if not is_output(Path(name))]
    for name in inputs if out and Path(out).is_file() else ():
        if os.path.realpath(name) == os.path.realpath(out or ""):
            if Path(name).stat().st_size:
                raise make_path_error(name, "is both an input and the output; choose another name")
            inputs.remove(name)
    if not inputs:
        raise InputError("there are no input files (result tables and reports are excluded)")
    return inputs


@contextmanager
def open_batch(
    task: Task, inputs: list[str], workers: Workers, out: str | os.PathLike[str] | None, overwrite: bool
) -> Iterator[Iterator[FileResult]]:
    """Validate and lock `out`, then provide an iterator over the results in input order."""
    with ExitStack() as stack:
        checkpoint = None
        if out:
            # The lock file and the settings hash also need disk space.
            with translate_write_errors(out, "the table"):
                checkpoint = ResultCheckpoint(Path(out), task.columns, task.compute_settings_hash(), inputs)
                stack.enter_context(checkpoint.open_table(overwrite))
        yield stack.enter_context(closing(_iter_results(task, inputs, workers, checkpoint)))


def _iter_results(
    task: Task, inputs: list[str], workers: Workers, checkpoint: ResultCheckpoint | None
) -> Generator[FileResult]:
    completed = {
        name: FileResult(name, rows, None)
        for name in inputs
        if checkpoint and (rows := checkpoint.get_completed_rows(name))
    }
    pending = [name for name in inputs if name not in completed and name != STANDARD_INPUT]
    if workers.jobs > 1:
        pending = _start_with_both_kinds(pending)

    def record_outcome(name: str, outcome: Any) -> None:
        result = format_failure(name, outcome) if isinstance(outcome, Exception) else outcome
        completed[name] = FileResult(name, task.build_rows(name, result), result)
        if checkpoint:
            checkpoint.save_rows(name, completed[name].rows)

    if STANDARD_INPUT in inputs:  # worker processes cannot read standard input
        record_outcome(STANDARD_INPUT, call_returning_exception(task, STANDARD_INPUT))
    with closing(workers.iter_outcomes(partial(task, threads=workers.threads), pending)) as outcomes:
        for name in inputs:
            while name not in completed:
                index, outcome = next(outcomes)
                record_outcome(pending[index], outcome)
            yield completed.pop(name)


def _start_with_both_kinds(names: list[str]) -> list[str]:
    """Move the first file of the other kind, video or series, to the second position.

    On a first run, two workers then compile different kernels at once, instead of the same ones.
    """
    is_video = [name.lower().endswith(READERS["video_file"]) for name in names]
    if len(set(is_video)) < 2:
        return names
    index = is_video.index(not is_video[0])
    return [names[0], names[index], *names[1:index], *names[index + 1 :]]
