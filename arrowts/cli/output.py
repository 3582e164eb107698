"""Results on standard output; progress, notes and errors on standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from rich.console import Console, JustifyMethod
from rich.table import Column, Table
from rich.text import Text

from arrowts._utils.display import Result
from arrowts._utils.errors import InputError
from arrowts._utils.text import escape_control_characters
from arrowts.io.outputs import save_atomically
from arrowts.io.readers import format_failure

PIPE_WIDTH = 1000  # in a pipe or a file, each row stays on one line
FIGURE_SUFFIXES, FIGURE_DPI = (".png", ".svg", ".pdf"), 200


def save_figure(path: Path, draw: Callable[..., Any]) -> None:
    """Write the figure of ``draw(ax=figure)``, in the format of the suffix of `path`."""
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    draw(ax=figure)
    with save_atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=FIGURE_DPI)


class ResultPrinter:
    """Writes JSON lines immediately, or a table at the end, even if the run is interrupted."""

    def __init__(self, *, as_json: bool, columns: Mapping[str, JustifyMethod] | None = None) -> None:
        self.failures: list[tuple[str, str]] = []  # path and message
        self._as_json = as_json
        value_columns = (
            Column(name, justify=justification, no_wrap=True, min_width=9)
            for name, justification in (columns or {}).items()
        )
        names, reasons = (Column(name, overflow="fold") for name in ("file", "reason"))
        self._table = Table(names, *value_columns, reasons, box=None, pad_edge=False)
        self._stderr = Console(stderr=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._table.row_count:
            console = Console()
            if console.is_terminal:
                console.print(self._table)
            else:
                lines = Console(width=PIPE_WIDTH).render_lines(self._table, pad=False)
                print("\n".join("".join(segment.text for segment in line).rstrip() for line in lines))

    def add_result(self, path: str, result: Result, rows: Iterable[Sequence[str | Text]]) -> None:
        """Print a result as JSON, or add its `rows` to the table."""
        for note in result.notes:
            self.print_note(f"{path}: {note}")
        if self._as_json:
            self._write_json({"path": path, **result.to_dict()})
            return
        for row in rows:
            self._table.add_row(
                *(cell if isinstance(cell, Text) else Text(escape_control_characters(cell)) for cell in row)
            )

    @contextmanager
    def record_failures(self, path: str) -> Iterator[None]:
        """Record any exception as a failure of `path`, and suppress it."""
        try:
            yield
        except Exception as error:  # third-party readers raise arbitrary exception types
            self.report_failure(
                path, str(error) if isinstance(error, InputError) else format_failure(path, error)
            )

    def report_failure(self, path: str, message: str) -> None:
        """Record and print the error of `path`."""
        self.failures.append((path, message))
        self._print_diagnostic(message, "red")
        if self._as_json:
            self._write_json({"path": path, "error": message})

    def print_note(self, line: str) -> None:
        """Print a diagnostic line on standard error."""
        self._print_diagnostic(line, "dim")

    def print_summary(self, path: str, fields: dict[str, Any], lines: Sequence[str]) -> None:
        """Print `fields` in JSON mode, and `lines` otherwise."""
        if self._as_json:
            self._write_json({"path": path, **fields})
        elif lines:
            print("\n".join(map(escape_control_characters, lines)))

    def _write_json(self, fields: dict[str, object]) -> None:
        print(json.dumps(fields), flush=True)

    def _print_diagnostic(self, line: str, style: str) -> None:
        self._stderr.print(Text(escape_control_characters(line), style), soft_wrap=True)
