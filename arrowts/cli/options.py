"""Options common to several commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from arrowts._utils.parallel import Workers

CONNECTION_TIMEOUT = 10  # seconds

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILES...", help="Recordings, videos, or directories of them; - for a table on stdin."
    ),
]
Channels = Annotated[
    list[str] | None,
    typer.Option(
        help="Names, types such as eog, globs or indices from 0, with commas between. May be repeated."
    ),
]
Axis = Annotated[int | None, typer.Option(min=0, max=1, help="The time axis of a 2-D array.")]
Start = Annotated[
    str | None,
    typer.Option(help="Seconds from the start, or like 1:30:00 or 2024-01-31; samples if there is no rate."),
]
Stop = Annotated[str | None, typer.Option(help="Where to stop, in the format of --start.")]
Rate = Annotated[float | None, typer.Option(help="Samples or frames per second, if the file stores no rate.")]
Missing = Annotated[
    list[str] | None,
    typer.Option(help="A value that marks a gap, or none to detect no such value. May be repeated."),
]
Sheet = Annotated[str | None, typer.Option(help="Of a spreadsheet. By default, the first with a table.")]
Threads = Annotated[int | None, typer.Option(min=1, help="For each file. By default, all cores are used.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", help="The number of worker processes; -1 for one per core.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Timeout = Annotated[float | None, typer.Option(help="Seconds without reading progress. By default, 120.")]
OutputTable = Annotated[
    str | None,
    typer.Option("--out", help="A .csv or .jsonl file, saved row by row. A second run resumes it."),
]
KeepMains = Annotated[
    bool, typer.Option("--keep-mains", help="Keep lines at 50 or 60 Hz and their harmonics.")
]
Cues = Annotated[str, typer.Option(help="For auto on video: all, or physical for the scene's motion alone.")]
Bands = Annotated[
    list[str] | None,
    typer.Option(
        "--band", help="In hertz, as in 8-13; or delta, theta, alpha, beta or gamma. May be repeated."
    ),
]
Window = Annotated[float | None, typer.Option(help="In seconds, or in samples where the rate is unknown.")]
Cover = Annotated[bool, typer.Option("--cover", help="Overlap the windows so that they reach the end.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A measure's parameter, as in lag=2. May be repeated."),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="Defines the groups: task, session, epoch, directory, or a column of participants.tsv.",
    ),
]
Paired = Annotated[bool, typer.Option("--paired", help="The same subjects are in both groups.")]
Groups = Annotated[
    str | None, typer.Option(metavar="A,B", help="The two values of --by. By default, its two, sorted.")
]
Subject = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Names the subjects. By default, the BIDS subject, or the file."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUES", help="Keep these rows, as in session=1. May be repeated."),
]
Participants = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A table with participant_id. By default, the data set's own."),
]
Quantity = Annotated[
    str | None, typer.Option(help="value or effect. By default, the value of a signed measure.")
]
Correction = Annotated[str, typer.Option(help="Over bands and channels: fdr, max-t, cluster or none.")]
Montage = Annotated[
    str | None,
    typer.Option(help="Sensor positions: a montage of MNE, or a file. By default, the 10-05 system."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace --out if it exists.")]
Json = Annotated[bool, typer.Option("--json", help="Write one JSON object a line.")]


def build_selection_options(
    channels: list[str] | None,
    axis: int | None,
    start: str | None,
    stop: str | None,
    rate: float | None,
    missing: list[str] | None,
    sheet: str | None,
) -> dict[str, Any]:
    """Return the options of `arrowts.read`."""
    from arrowts.cli.arguments import parse_missing, parse_names

    selection = {"channels": parse_names(channels), "axis": axis, "start": start, "stop": stop, "rate": rate}
    return selection | {"missing": parse_missing(missing), "sheet": sheet}


def build_design_options(
    by: str | None,
    paired: bool,
    groups: str | None,
    subject: str | None,
    where: list[str] | None,
    participants: str | None,
) -> dict[str, Any]:
    """Return the options of `arrowts.compare` that assign inputs to groups and subjects."""
    from arrowts.cli.arguments import parse_conditions, parse_names

    design = {
        "by": by,
        "paired": paired,
        "groups": parse_names([groups] if groups else None),
        "subjects": subject,
    }
    return design | {"where": parse_conditions(where), "participants": participants}


@contextmanager
def open_workers(
    task_count: int,
    jobs: int | None,
    scheduler: str | None,
    threads: int | None = None,
    timeout: float | None = None,
) -> Iterator["Workers"]:
    """Provide workers for `task_count` tasks. No other function opens a network connection."""
    from dataclasses import replace

    from arrowts._utils.errors import InputError
    from arrowts._utils.parallel import DEFAULT_READ_TIMEOUT, Workers
    from arrowts.cli.arguments import translate_usage_errors
    from arrowts.io.readers.guards import require_library

    with translate_usage_errors():
        workers = Workers.from_task_count(
            task_count,
            jobs,
            threads,
            timeout=DEFAULT_READ_TIMEOUT if timeout is None else timeout,
            progress=True,
        )
        workers = replace(workers, isolated=workers.isolated or timeout is not None)
        if scheduler is not None:
            require_library("distributed", "--scheduler", "dask")
            from distributed import Client
            from distributed.comm import get_address_host

            try:
                if not scheduler.strip():  # Dask would start a local cluster
                    raise ValueError("the address is empty")
                get_address_host(scheduler)  # rejects an unknown protocol, on which a client would hang
                client = Client(scheduler, timeout=CONNECTION_TIMEOUT, set_as_default=False)
                workers = replace(workers, client=client, threads=threads or 1)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot connect to a scheduler at {scheduler!r} ({error})") from error
    try:
        yield workers
    finally:
        if workers.client is not None:
            workers.client.close()
