"""`arrowts compare`."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import arrowts
from arrowts.cli import options

if TYPE_CHECKING:
    from arrowts.reversibility.groups.result import Comparison

MAX_PRINTED_PARTS = 20
SUMMARY_FIELDS = (
    "reason",
    "interval",
    "effect_interval",
    "names",
    "paired",
    "method",
    "quantity",
    "correction",
)


def compare(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="TABLE [TABLE]",
            help="A table from irreversibility --out, or a directory of recordings; or one for each group.",
        ),
    ],
    by: options.By = None,
    paired: options.Paired = False,
    groups: options.Groups = None,
    subject: options.Subject = None,
    where: options.Where = None,
    participants: options.Participants = None,
    quantity: options.Quantity = None,
    correction: options.Correction = "fdr",
    montage: options.Montage = None,
    resamples: Annotated[int, typer.Option(min=1, help="Permutations of the subjects.")] = 9999,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    method: Annotated[str | None, typer.Option(help="For a directory: as for irreversibility.")] = None,
    band: options.Bands = None,
    setting: options.Settings = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: Annotated[str | None, typer.Option(help="A .csv or .jsonl file for every test.")] = None,
    plot: Annotated[
        str | None, typer.Option(help="Draw the scalp maps, or else the subjects: .png, .svg or .pdf.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out and --plot.")] = False,
    parts: Annotated[
        bool, typer.Option("--parts", help="Show every channel, not only the significant.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Compare two groups or conditions, overall and by band and channel.

    With --json, the first line is the overall comparison. Exit status: 0 done, 1 an output could not be
    written, 2 wrong usage.
    """
    from arrowts.cli.arguments import parse_function, parse_settings, translate_usage_errors
    from arrowts.cli.output import FIGURE_SUFFIXES, ResultPrinter, save_figure
    from arrowts.io.outputs import check_output_path
    from arrowts.io.result_table import SUFFIXES

    if len(inputs) != (2 if by is None else 1):
        raise typer.BadParameter("pass one table or directory with --by, or two without it")
    settings = options.build_design_options(by, paired, groups, subject, where, participants)
    settings |= {"quantity": quantity, "correction": correction, "montage": montage}
    settings |= {"resamples": resamples, "rng": seed, "method": method and parse_function(method)}
    settings |= parse_settings(setting, [*settings, "band", "jobs", "client", "threads"])
    settings |= {"band": band} if band else {}
    if (
        by is None
        and groups is None
        and len(names := {Path(name).absolute().stem: None for name in inputs}) == 2
    ):
        settings["groups"] = list(names)
    with translate_usage_errors():
        for path, suffixes in ((out, SUFFIXES), (plot, FIGURE_SUFFIXES)):
            if path:
                check_output_path(Path(path), suffixes, overwrite)
                if Path(path).exists() and any(
                    Path(name).exists() and Path(name).samefile(path) for name in inputs
                ):
                    raise typer.BadParameter(f"{path!r} is both an input and an output; choose another name")
        with options.open_workers(1, jobs, scheduler) as workers:
            result = arrowts.compare(*inputs, jobs=jobs or -1, client=workers.client, **settings)
    printer, rows = ResultPrinter(as_json=as_json), _list_rows(result)
    for note in result.notes:
        printer.print_note(note)
    if as_json:
        _print_json(result, rows)
    else:
        printer.print_summary(inputs[0], {}, _format_lines(result, parts))
    if out:
        from arrowts._utils.display import make_data_frame
        from arrowts.studies.saving import save_table

        with printer.record_failures(out):
            save_table(Path(out), make_data_frame(rows).astype({"cluster": "Int64"}))
    if plot:
        with printer.record_failures(plot):
            save_figure(Path(plot), partial(_draw_figure, result, montage))
    raise typer.Exit(1 if printer.failures else 0)


def _list_levels(result: "Comparison") -> dict[str, tuple["Comparison", ...]]:
    """Return each family of tests once."""
    levels = {"overall": (result,), "band": result.bands, "channel": result.channels}
    return levels | ({"band and channel": result.parts} if result.bands and result.channels else {})


def _list_rows(result: "Comparison") -> list[dict[str, Any]]:
    return [{"level": level} | part.row() for level, parts in _list_levels(result).items() for part in parts]


def _print_json(result: "Comparison", rows: list[dict[str, Any]]) -> None:
    from arrowts._utils.display import convert_to_builtins

    summary = {name: getattr(result, name) for name in (*SUMMARY_FIELDS, "a", "b", "notes", "methods_text")}
    print("\n".join(json.dumps(convert_to_builtins(row)) for row in (rows[0] | summary, *rows[1:])))


def _format_lines(result: "Comparison", show_all: bool) -> list[str]:
    from arrowts.reversibility.groups.result import CORRECTIONS

    levels, table = (
        _list_levels(result),
        [("", "difference", "g", "95% interval of g", "t", "p", "corrected p")],
    )
    shown, lines = [*levels["overall"], *result.bands], [result.reason]
    if result.channels:
        significant = sorted((p for p in result.parts if p.is_significant), key=lambda p: -abs(p.statistic))
        shown += result.parts if show_all else significant[:MAX_PRINTED_PARTS]
        lines.append(
            f"{len(significant):,} of {len(result.parts):,} tests of channels have "
            f"{CORRECTIONS[result.correction]} <= 0.05." + " --parts shows all." * (not show_all)
        )
    table += [
        (
            part.name or "overall",
            f"{part.difference:.3g}",
            f"{part.effect_size:.2f}",
            "{:.2f} to {:.2f}".format(*part.effect_interval),
            f"{part.statistic:.2f}",
            f"{part.pvalue:.2g}",
            f"{part.corrected_pvalue:.2g}",
        )
        for part in shown
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return lines + [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in table
    ]


def _draw_figure(result: "Comparison", montage: str | None, ax: Any) -> None:
    from arrowts.io.channels.sensors import has_positions

    if montage or has_positions([part.channel or "" for part in result.channels]):
        arrowts.plot.topomap(result, montage=montage, ax=ax)
    else:
        arrowts.plot.comparison(result, ax=ax)
