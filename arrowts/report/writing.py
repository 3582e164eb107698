"""`write`: from files, a result table or a comparison to a page."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from arrowts._utils.parallel import DEFAULT_READ_TIMEOUT, Workers
from arrowts.classification.api import DirectionMethod
from arrowts.report.entries import Entry
from arrowts.report.job import ReportJob
from arrowts.reversibility.measures import Method


def write(
    files: Any,
    out: str | os.PathLike[str],
    method: DirectionMethod = "auto",
    *,
    band: Any = None,
    measure: Method = "omnibus",
    test_options: Mapping[str, Any] | None = None,
    title: str | None = None,
    pictures: int = 20,
    overwrite: bool = False,
    jobs: int | None = None,
    client: Any = None,
    timeout: float | None = DEFAULT_READ_TIMEOUT,
    progress: bool = True,
    **options: Any,
) -> list[Entry]:
    """Classify the inputs, and write one HTML page with their verdicts and figures.

    The page is self-contained and makes no network request. It shows the error of an input that fails. The
    recordings of several BIDS subjects, or any with ``by``, are first shown as a study: their comparison,
    scalp maps and a paragraph of methods.

    Parameters
    ----------
    files : path, iterable of paths, mapping, DataFrame or Comparison
        Files and directories; or a mapping from names to inputs of :func:`arrowts.direction`. One result
        table of ``irreversibility``, or a comparison, gives the study alone, and nothing is measured again.
    out : path
        An ``.html`` file.
    method : str, ArrowClassifier or callable
        As for :func:`arrowts.direction`.
    band, measure, test_options : optional
        The ``band``, the ``method`` and the other options of each :func:`arrowts.irreversibility` test.
    title : str, optional
        The heading of the page.
    pictures : int
        The number of leading inputs for which figures are drawn. Every input has a row in the table.
    overwrite : bool
        Replace `out` even if it is not an earlier report.
    jobs, client, timeout, progress
        As for :func:`arrowts.batch`.
    **options
        For :func:`arrowts.direction`, such as ``channels`` or ``start``; and for :func:`arrowts.compare`:
        ``by``, ``groups``, ``paired``, ``subjects``, ``where``, ``participants``, ``quantity``,
        ``correction`` and ``montage``.

    Returns
    -------
    list of Entry
        Each input's ``name``, and its ``verdict`` or its ``error``. It is empty for a table or a comparison.

    Examples
    --------
    >>> import tempfile, arrowts
    >>> x = arrowts.simulate.ar(0.6, 1000, noise="uniform")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     (entry,) = arrowts.report.write({"my series": x}, f"{directory}/report.html")
    >>> entry.verdict.direction
    'forward'
    """
    test_options = {**(test_options or {}), "method": measure, "band": band}
    job = ReportJob.from_options(files, Path(out), method, options, test_options, pictures, overwrite)
    workers = Workers.from_task_count(
        len(job.inputs), jobs, options.get("threads"), client=client, timeout=timeout
    )
    # In-memory data need no reader that could crash, and need not be copied to another process.
    is_local = jobs is None and not any(isinstance(item.data, str | os.PathLike) for item in job.inputs)
    workers = replace(workers, jobs=1, isolated=False) if is_local else workers
    entries = job.build_entries(replace(workers, progress=progress))
    job.save_page(entries, job.build_study(entries), title)
    return entries
