"""`arrowts report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from arrowts.cli import options


def report(
    files: options.Files,
    out: Annotated[
        str, typer.Option(help="The page to write. An earlier report is replaced.")
    ] = "report.html",
    method: Annotated[str, typer.Option(help="As for direction; or a model file.")] = "auto",
    confidence: Annotated[float | None, typer.Option(help="As for direction.")] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    pictures: Annotated[
        int, typer.Option(min=0, help="How many files get pictures, from the first on.")
    ] = 20,
    band: options.Bands = None,
    measure: Annotated[str, typer.Option(help="The --method of irreversibility.")] = "omnibus",
    setting: options.Settings = None,
    window: options.Window = None,
    cover: options.Cover = False,
    by: options.By = None,
    paired: options.Paired = False,
    groups: options.Groups = None,
    subject: options.Subject = None,
    where: options.Where = None,
    participants: options.Participants = None,
    quantity: options.Quantity = None,
    correction: options.Correction = "fdr",
    montage: options.Montage = None,
    channels: options.Channels = None,
    start: options.Start = None,
    stop: options.Stop = None,
    rate: options.Rate = None,
    missing: options.Missing = None,
    axis: options.Axis = None,
    sheet: options.Sheet = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained web page, with each file's verdict and its pictures.

    A BIDS directory, or any files with --by, are also shown as a study: the comparison, scalp maps and a
    paragraph of methods. One table from irreversibility --out gives the study alone, in seconds.

    Exit status: 0 done (undecided included), 1 some file failed, 2 wrong usage.
    """
    from arrowts.cli.analysis import COLUMNS, format_verdict_rows
    from arrowts.cli.arguments import parse_function, parse_method, parse_settings, translate_usage_errors
    from arrowts.cli.output import ResultPrinter
    from arrowts.report.job import ReportJob

    selection: dict[str, Any] = options.build_selection_options(
        channels, axis, start, stop, rate, missing, sheet
    )
    selection |= options.build_design_options(by, paired, groups, subject, where, participants)
    selection |= {"quantity": quantity, "correction": correction, "montage": montage}
    test_options = {"method": parse_function(measure), "band": band, "window": window, "cover": cover}
    test_options |= parse_settings(setting, [*test_options, *selection, "threads"])
    with translate_usage_errors():
        job = ReportJob.from_options(
            files,
            Path(out),
            parse_method(method),
            selection | {"confidence": confidence},
            test_options,
            pictures,
            overwrite,
        )
    with options.open_workers(len(job.inputs), jobs, scheduler, threads, timeout) as workers:
        build_entries = job.build_entries(workers)
    with ResultPrinter(as_json=as_json, columns=COLUMNS["direction"]) as printer:
        with printer.record_failures(out):
            study = job.build_study(build_entries)
            job.save_page(build_entries, study, title)
            printer.print_note(f"Wrote {out}.")
            for note in study.notes if study else ():
                printer.print_note(note)
            for message in study.omissions if study else ():
                if by is not None and study and study.comparison is None:
                    printer.report_failure(out, message)
                else:
                    printer.print_note(f"Not shown: {message}")
        for entry in build_entries:
            if entry.verdict is None:
                printer.report_failure(entry.name, entry.error or "")
            else:
                printer.add_result(
                    entry.name, entry.verdict, format_verdict_rows(entry.name, entry.verdict, parts=False)
                )
    raise typer.Exit(1 if printer.failures else 0)
