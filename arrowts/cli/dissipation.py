"""`arrowts entropy-production`: the rate of each file."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arrowts.cli import options

if TYPE_CHECKING:
    from arrowts.reversibility.dissipation.result import EntropyProduction


def entropy_production(
    files: options.Files,
    method: Annotated[str, typer.Option(help="auto, markov, gaussian or variational.")] = "auto",
    memory: Annotated[int | None, typer.Option(help="In steps. By default, chosen from the data.")] = None,
    period: Annotated[float | None, typer.Option(help="Of channels that are unwrapped angles.")] = None,
    window: options.Window = None,
    step: Annotated[float | None, typer.Option(help="The offset between windows.")] = None,
    cover: options.Cover = False,
    band: options.Bands = None,
    epochs: Annotated[list[str] | None, typer.Option(help="Annotation labels, or all.")] = None,
    channels: options.Channels = None,
    start: options.Start = None,
    stop: options.Stop = None,
    rate: options.Rate = None,
    missing: options.Missing = None,
    axis: options.Axis = None,
    sheet: options.Sheet = None,
    keep_mains: options.KeepMains = False,
    parts: Annotated[bool, typer.Option("--parts", help="In --out, a row for each channel's part.")] = False,
    out: options.OutputTable = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the entropy that each file produces, in nats a second.

    Exit status: 0 done, 1 some file failed, 2 wrong usage.
    """
    from arrowts.cli import analysis
    from arrowts.cli.arguments import parse_names

    labels = parse_names(epochs)
    call_options: dict[str, Any] = {"method": method, "memory": memory, "period": period, "band": band}
    call_options |= {"window": window, "step": step, "cover": cover, "keep_mains": keep_mains}
    call_options |= options.build_selection_options(channels, axis, start, stop, rate, missing, sheet)
    task = ("entropy_production", call_options | {"epochs": labels == ["all"] or labels or False}, parts)
    execution = analysis.ExecutionOptions(out, overwrite, jobs, threads, scheduler, timeout, as_json)
    raise typer.Exit(analysis.run_command(files, task, partial(_format_rows, has_parts=not out), execution))


def _format_rows(name: str, result: "EntropyProduction", has_parts: bool) -> Iterator[list[str]]:
    value, low, high = (f"{number:.4g}" for number in (result.value, *result.interval))
    yield [name, f">= {value}" if result.is_lower_bound else value, low, high, result.units, result.reason]
    for part in result.parts if has_parts else ():
        for cells in _format_rows(part.name, part, has_parts):
            yield [f"  {cells[0]}", *cells[1:]]
