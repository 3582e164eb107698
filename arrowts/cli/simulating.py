"""`arrowts simulate`."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import arrowts
from arrowts._utils.errors import InputError, check_count
from arrowts.cli import options
from arrowts.simulate import PROCESSES

DEFAULT_LENGTH, DEFAULT_RUNS = 1000, 200
MAX_GRID_SIZE = 10_000
GRID_DECIMALS = 12  # removes the rounding error of linspace
PROCESS_NAMES = ", ".join(name.replace("_", "-") for name in PROCESSES)


def simulate(
    process: Annotated[str, typer.Argument(metavar="PROCESS", help=f"One of {PROCESS_NAMES}.")],
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help=f"As in coef=0.6; n is {DEFAULT_LENGTH}. May be repeated."
        ),
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(help="A series: .csv, .npy. A clip: .mp4, .mkv, .npy. A sweep: .csv, .jsonl."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    reverse: Annotated[bool, typer.Option("--reverse", help="Write the draw backwards.")] = False,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUES", help="Sweep over a,b,c or first:last:count. May be repeated."),
    ] = None,
    runs: Annotated[
        int | None, typer.Option(min=1, help=f"A sweep's draws at each point; {DEFAULT_RUNS}.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="A sweep's methods. By default hsic,cumulant,mmd; auto for clips."),
    ] = None,
    order: Annotated[str | None, typer.Option(metavar="P[,Q]", help="By default, BIC chooses.")] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A measure's setting, as in lag=2. May be repeated."),
    ] = None,
    test_functions: Annotated[
        bool,
        typer.Option(
            "--test-functions", help="Test a FILE.py:FUNCTION for irreversibility, not for direction."
        ),
    ] = False,
    stationary: Annotated[bool, typer.Option("--stationary", help="Look for no trend or season.")] = False,
    plot: Annotated[str | None, typer.Option(help="Draw a sweep's accuracy: .png, .svg or .pdf.")] = None,
    overwrite: options.Overwrite = False,
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="A sweep's processes; -1 for one per core.")] = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write a series or a rendered clip; or with --vary or --runs, a sweep of methods over a process.

    Exit status: 0 done, 1 the output could not be written, 2 wrong usage.
    """
    from arrowts.cli.arguments import parse_names, parse_order, parse_settings, translate_usage_errors
    from arrowts.cli.output import FIGURE_SUFFIXES, ResultPrinter
    from arrowts.io.outputs import check_output_path
    from arrowts.studies import saving
    from arrowts.studies.grids import as_process

    is_sweep = bool(vary or runs)
    with translate_usage_errors():
        fixed = parse_settings(setting, ["rng"])
        grid = {
            name: _parse_grid_values(name, spec)
            for name, spec in parse_settings(vary, ["rng", *fixed]).items()
        }
        parameters = inspect.signature(as_process(process)).parameters
        fixed |= {"n": DEFAULT_LENGTH} if "n" in parameters and "n" not in fixed | grid else {}
        function, is_clip = as_process(process, [*fixed, *grid]), "frames" in parameters
        if (
            reverse
            if is_sweep
            else (method or order or option or test_functions or stationary or plot or scheduler)
        ):
            raise InputError("--reverse is for one draw; --method, --order and --plot need --vary or --runs")
        if not (out or is_sweep) and (is_clip or as_json):
            raise InputError("a clip, or --json, needs --out")
        suffixes = (
            (".csv", ".jsonl") if is_sweep else saving.CLIP_SUFFIXES if is_clip else saving.SERIES_SUFFIXES
        )
        for path, allowed_suffixes in ((out, suffixes), (plot, FIGURE_SUFFIXES)):
            if path:
                check_output_path(Path(path), allowed_suffixes, overwrite)
    printer = ResultPrinter(as_json=as_json)
    if is_sweep:
        methods = parse_names(method) or (["auto"] if is_clip else ["hsic", "cumulant", "mmd"])
        settings: dict[str, Any] = {"stationary": stationary, "rng": seed, "order": parse_order(order)}
        settings |= {"runs": runs or DEFAULT_RUNS, "test_functions": test_functions}
        settings |= parse_settings(option, [*settings, "jobs", "client", "progress"])
        grid |= {name: [value] for name, value in fixed.items()}
        with options.open_workers(1, jobs, scheduler) as workers, _translate_parameter_errors():
            table = arrowts.studies.sweep(
                function, grid, _load_models(methods), jobs=workers.jobs, client=workers.client, **settings
            )
        _write_sweep(table, out, plot, printer, as_json)
    else:
        _write_sample(function, fixed, seed, reverse, out, printer)
    raise typer.Exit(1 if printer.failures else 0)


@contextmanager
def _translate_parameter_errors() -> Iterator[None]:
    """Report an exception caused by an invalid process parameter as a usage error."""
    try:
        yield
    except (TypeError, ValueError, MemoryError) as error:
        cause = str(error) if isinstance(error, InputError) else f"a parameter has an invalid value ({error})"
        raise typer.BadParameter(cause) from error


def _parse_grid_values(name: str, spec: Any) -> list[Any]:
    import numpy as np

    if not isinstance(spec, str):
        return list(spec) if isinstance(spec, tuple) else [spec]
    if ":" not in spec:
        return [word.strip() for word in spec.split(",")]
    try:
        first, last, count = spec.split(":")
        steps = np.linspace(float(first), float(last), check_count("count", int(count), 1, MAX_GRID_SIZE))
    except ValueError as error:
        raise InputError(
            f"--vary {name} must be like 0.1:0.9:9, with at most {MAX_GRID_SIZE:,} values; got {spec!r}"
        ) from error
    values = (steps.round(GRID_DECIMALS) + 0.0).tolist()  # adding 0.0 turns -0.0 into 0.0
    return [int(value) for value in values] if all(value.is_integer() for value in values) else values


def _load_models(names: list[str]) -> dict[str, Any]:
    """Map each name to itself, to the model in an .npz file, or to a user's function."""
    from arrowts.cli.arguments import parse_function

    return {
        name: arrowts.load_model(name) if name.endswith(".npz") else parse_function(name) for name in names
    }


def _write_sample(
    function: Any, fixed: dict[str, Any], seed: int, reverse: bool, out: str | None, printer: Any
) -> None:
    from arrowts.studies.grids import draw_sample, reverse_input
    from arrowts.studies.saving import format_series_csv, save_realisation

    with _translate_parameter_errors():
        data = draw_sample(function, fixed, seed)
    data, direction = (reverse_input(data), "backward") if reverse else (data, "forward")
    if not out:
        print(format_series_csv(data), end="")
        return
    with printer.record_failures(out):
        save_realisation(Path(out), data)
        printer.print_summary(
            out, {"direction": direction, "length": len(data)}, [f"Wrote {out}, which runs {direction}s."]
        )


def _write_sweep(table: Any, out: str | None, plot: str | None, printer: Any, as_json: bool) -> None:
    from arrowts._utils.display import convert_to_builtins
    from arrowts._utils.text import escape_control_characters
    from arrowts.cli.output import save_figure
    from arrowts.studies.saving import save_table

    if out:
        with printer.record_failures(out):
            save_table(Path(out), table)
            printer.print_note(f"Wrote {out}.")
    if plot:
        metric = "accuracy" if table.accuracy.notna().any() else "coverage"
        with printer.record_failures(plot):
            save_figure(Path(plot), partial(arrowts.plot.sweep, table, y=metric))
    if as_json:
        print("\n".join(json.dumps(convert_to_builtins(row)) for row in table.to_dict("records")))
    elif not out or printer.failures:
        point_estimates = table.drop(columns=[name for name in table if name.endswith(("_low", "_high"))])
        print(
            "\n".join(
                map(escape_control_characters, point_estimates.round(3).to_string(index=False).split("\n"))
            )
        )
