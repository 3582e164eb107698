"""Processing of the inputs of a report, and saving of its page."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from arrowts._utils.errors import InputError, check_count
from arrowts._utils.parallel import Workers
from arrowts._utils.worker_process import call_returning_exception
from arrowts.batches.runner import list_inputs
from arrowts.batches.tasks import Task
from arrowts.classification.api import DirectionMethod
from arrowts.io.bids_layout import parse_entities
from arrowts.io.outputs import check_output_path, save_atomically
from arrowts.io.readers import STANDARD_INPUT, format_failure
from arrowts.io.result_table import is_result_table
from arrowts.io.selection import Selection
from arrowts.report.entries import Entry, ReportInput, build_entry
from arrowts.report.page import DOCUMENT_PREFIX, render_page
from arrowts.report.study import (
    COMPARISON_OPTIONS,
    StudySection,
    build_study,
    check_design,
    summarize_comparison,
    tabulate_entries,
)
from arrowts.reversibility.api import format_options, validate_options
from arrowts.reversibility.comparison import Comparison
from arrowts.reversibility.groups.tables import read_table


@dataclass(frozen=True)
class ReportJob:
    """A report whose settings and destination have been checked. A saved `study` has no `inputs`."""

    inputs: list[ReportInput]
    out: Path
    selection: Selection
    method: DirectionMethod
    options: dict[str, Any]
    test_options: dict[str, Any]
    comparison_options: dict[str, Any]
    study: StudySection | None = None

    @classmethod
    def from_options(
        cls,
        files: Any,
        out: Path,
        method: Any,
        options: dict[str, Any],
        test_options: dict[str, Any],
        pictures: int,
        overwrite: bool,
    ) -> ReportJob:
        """Validate the arguments once, instead of failing on every file."""
        comparison_options = {name: options[name] for name in COMPARISON_OPTIONS if name in options}
        options = {name: value for name, value in options.items() if name not in comparison_options}
        Task("direction", options | {"method": method}, parts=False)
        validate_options(test_options)
        check_count("pictures", pictures)
        check_output_path(out, (".html", ".htm"), overwrite or _is_report(out))
        if (saved := _find_saved_study(files, comparison_options.get("by"))) is not None:
            if test_options["method"] != "omnibus" or format_options(test_options):
                raise InputError(
                    "a table is measured already; to select its bands, pass where= (--where band=alpha)"
                )
            if isinstance(saved, Comparison):
                study = summarize_comparison(saved, comparison_options.get("montage"))
            else:
                study = build_study(read_table(saved), comparison_options)
            return cls([], out, Selection(), method, {}, {}, {}, study)
        if not isinstance(files, str | os.PathLike | Mapping) and (
            hasattr(files, "shape") or not hasattr(files, "__iter__")
        ):
            raise InputError('data in memory needs a name, as in {"my series": x}')
        if not isinstance(files, Mapping):
            names = list_inputs(files, is_output=lambda path: is_result_table(path) or _is_report(path))
            files = {name: name for name in names}
        if not files:
            raise InputError("files is empty, so there is nothing to report on")
        inputs = [
            ReportInput(str(name), data, index < pictures) for index, (name, data) in enumerate(files.items())
        ]
        selection_options = {
            field.name: options[field.name] for field in fields(Selection) if field.name in options
        }
        call_options = {name: value for name, value in options.items() if name not in selection_options}
        check_design([item.name for item in inputs], comparison_options)
        return cls(
            inputs,
            out,
            Selection(**selection_options),
            method,
            call_options,
            test_options,
            comparison_options,
        )

    def build_entries(self, workers: Workers) -> list[Entry]:
        """Return an entry for each input, in order."""
        threads = self.options.get("threads") or workers.threads
        options, montage = self.options | {"threads": threads}, self.comparison_options.get("montage")
        build = partial(build_entry, self.selection, self.method, options, self.test_options, montage)
        stdin_inputs = [
            item for item in self.inputs if isinstance(item.data, str) and item.data == STANDARD_INPUT
        ]
        # Worker processes cannot read standard input.
        outcomes_by_name = {item.name: call_returning_exception(build, item) for item in stdin_inputs}
        pending = [item for item in self.inputs if item.name not in outcomes_by_name]
        with closing(workers.iter_outcomes(build, pending)) as outcomes:
            outcomes_by_name |= {pending[index].name: outcome for index, outcome in outcomes}
        return [
            Entry(name, error=format_failure(name, outcomes_by_name[name]))
            if isinstance(outcomes_by_name[name], Exception)
            else outcomes_by_name[name]
            for name, _, _ in self.inputs
        ]

    def build_study(self, entries: list[Entry]) -> StudySection | None:
        """Return the study that the entries form, if they do. A failed comparison does not cost the page."""
        subjects = {parse_entities(entry.name)["subject"] for entry in entries if entry.test} - {None}
        if self.study or (len(subjects) < 2 and self.comparison_options.get("by") is None):
            return self.study
        fallback = StudySection("The comparison failed.", "")
        table = tabulate_entries(entries, format_options(self.test_options))
        return fallback.attempt(partial(build_study, table, self.comparison_options)) or fallback

    def save_page(self, entries: list[Entry], study: StudySection | None, title: str | None) -> None:
        """Write the page."""
        with save_atomically(self.out, "the report") as file:
            file.write(render_page(entries, title, study).encode())


def _find_saved_study(files: Any, by: str | None) -> Any:
    """Return the comparison or the one result table that `files` is, or else None."""
    if isinstance(files, Comparison) or (
        "effect" in getattr(files, "columns", ()) and "path" in files.columns
    ):
        return files
    path = files[0] if isinstance(files, list | tuple) and len(files) == 1 else files
    if not isinstance(path, str | os.PathLike):
        return files if by is not None and hasattr(files, "columns") else None
    return path if is_result_table(Path(path)) or (by is not None and Path(path).is_file()) else None


def _is_report(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(DOCUMENT_PREFIX)) == DOCUMENT_PREFIX.encode()
