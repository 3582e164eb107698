"""`arrowts direction` and `arrowts irreversibility`: run a batch and print its results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from rich.console import JustifyMethod
from rich.text import Text

from arrowts._utils.text import format_count
from arrowts.batches.runner import list_inputs, open_batch
from arrowts.batches.tasks import Task
from arrowts.classification.verdict import Direction, Verdict
from arrowts.cli import options
from arrowts.cli.arguments import translate_usage_errors
from arrowts.cli.output import ResultPrinter
from arrowts.io.result_table import RESUME_COLUMNS
from arrowts.reversibility.result import Irreversibility

DisplayRows = Iterable[Sequence[str | Text]]
STYLES = {Direction.FORWARD: "bold blue", Direction.BACKWARD: "bold magenta", Direction.UNDECIDED: "dim"}
COLUMNS: dict[str, dict[str, JustifyMethod]] = {
    "direction": {"direction": "left", "score": "right"},
    "irreversibility": dict.fromkeys(("value", "statistic", "p", "q"), "right"),
    "entropy_production": {**dict.fromkeys(("value", "low", "high"), "right"), "units": "left"},
}


class ExecutionOptions(NamedTuple):
    """The options for parallel execution and output."""

    out: str | None
    overwrite: bool
    jobs: int | None
    threads: int | None
    scheduler: str | None
    timeout: float | None
    as_json: bool


def run_command(
    files: list[str],
    task: tuple[str, dict[str, Any], bool],
    format_rows: Callable[[str, Any], DisplayRows],
    execution: ExecutionOptions,
) -> int:
    """Process the files, and return the exit status."""
    out, overwrite, jobs, threads, scheduler, timeout, as_json = execution
    with ExitStack() as stack:
        with translate_usage_errors():
            batch_task, inputs = Task(*task), list_inputs(files, out)
            workers = stack.enter_context(
                options.open_workers(len(inputs), jobs, scheduler, threads, timeout)
            )
            table_stack = stack.enter_context(ExitStack())  # closing it rewrites the table, which can fail
            results = table_stack.enter_context(open_batch(batch_task, inputs, workers, out, overwrite))
        columns = COLUMNS[batch_task.function_name]
        printer = stack.enter_context(ResultPrinter(as_json=as_json, columns=columns))
        resumed_count = 0
        with printer.record_failures(out or "the batch"), table_stack:
            for path, rows, result in results:
                if isinstance(result, str):
                    printer.report_failure(path, result)
                elif result is not None:
                    printer.add_result(path, result, format_rows(path, result))
                else:
                    saved_rows = [
                        {key: value for key, value in row.items() if key not in (*RESUME_COLUMNS, "error")}
                        for row in rows
                    ]
                    printer.print_summary(
                        path,
                        {
                            **(saved_rows[0] if len(saved_rows) == 1 else {"parts": saved_rows}),
                            "resumed": True,
                        },
                        [],
                    )
                    resumed_count += 1
        if resumed_count:
            printer.print_note(
                f"{out} already contained {format_count(resumed_count, 'file')} of the {len(inputs):,}."
            )
    return 1 if printer.failures else 0


def format_verdict_rows(name: str, verdict: Verdict, parts: bool) -> DisplayRows:
    """Yield a row for the verdict, and one for each part if `parts`."""
    for label, row_verdict in (
        (name, verdict),
        *((f"  {part.name}", part) for part in verdict.parts if parts),
    ):
        yield [
            label,
            Text(row_verdict.direction, STYLES[row_verdict.direction]),
            f"{row_verdict.score:+.3g}",
            row_verdict.reason,
        ]


def format_test_rows(name: str, test: Irreversibility, channels: bool, depth: int) -> Iterator[list[str]]:
    """Yield a row for the test, and rows for its parts down to `depth` levels, or all parts if `channels`."""
    yield [
        name,
        f"{test.value:.4g}",
        f"{test.statistic:.3g}",
        f"{test.pvalue:.2g}",
        f"{test.qvalue:.2g}",
        test.reason,
    ]
    for part in test.parts:
        if channels or (depth and part.channel is None):
            for cells in format_test_rows(part.name, part, channels, depth - 1):
                yield [f"  {cells[0]}", *cells[1:]]
