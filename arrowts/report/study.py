"""The section of a report that summarises a study: its comparison, scalp maps, recordings and methods."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from arrowts import plot
from arrowts._utils.errors import InputError, check_choice
from arrowts._utils.text import format_count
from arrowts.io.bids_layout import ENTITY_COLUMNS
from arrowts.io.channels.sensors import has_positions
from arrowts.report.entries import Entry, Illustrated, PlotSpec
from arrowts.report.media import EmbeddedFigure
from arrowts.reversibility.comparison import Comparison, compare
from arrowts.reversibility.groups.checks import complete_columns
from arrowts.reversibility.groups.items import list_rows, select_quantity
from arrowts.reversibility.groups.methods_text import describe_measurement
from arrowts.reversibility.groups.result import CORRECTIONS
from arrowts.reversibility.groups.sources import RESULT_COLUMNS, Design, assign_groups
from arrowts.reversibility.groups.tables import add_path_columns, filter_rows, get_labels

DESIGN_OPTIONS = ("by", "groups", "paired", "subjects", "where", "participants")
COMPARISON_OPTIONS = (*DESIGN_OPTIONS, "quantity", "correction", "montage")
FACTOR_COLUMNS = ("task", "session", "group")  # one with two values is compared by default


@dataclass
class StudySection(Illustrated):
    """What the page shows of a study. `recordings` has a row for each file."""

    about: str
    methods_text: str
    comparison: Comparison | None = None
    quantity: str = "effect"
    recordings: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: list[EmbeddedFigure] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)


def check_design(names: list[str], options: Mapping[str, Any]) -> None:
    """Raise InputError for comparison `options` that the files' names refute, before any file is read."""
    check_choice("correction", options.get("correction", "fdr"), CORRECTIONS)
    check_choice("quantity", options.get("quantity") or "effect", ("value", "effect"))
    if options.get("by") not in (None, *RESULT_COLUMNS):
        design = {key: options[key] for key in DESIGN_OPTIONS if key in options and key != "where"}
        assign_groups(pd.DataFrame({"path": names, "value": 0.0}), None, Design(**design))


def tabulate_entries(entries: list[Entry], test_options: str) -> pd.DataFrame:
    """Return the tests of `entries` as a result table."""
    rows = [
        row | {"path": entry.name, "options": test_options or None}
        for entry in entries
        for row in list_rows(entry.test or InputError(entry.error or f"{entry.name}: no test"))
    ]
    return add_path_columns(pd.DataFrame(rows))


def build_study(table: pd.DataFrame, options: Mapping[str, Any]) -> StudySection:
    """Summarise a result table, and compare the groups that `options` name or that its columns imply."""
    table, options = add_path_columns(table), dict(options)
    table = filter_rows(table, options.pop("where", None) or {}, options.get("participants"))
    rows = complete_columns(table)
    method_name = next(iter(rows.method.dropna()), "")
    quantity = options.get("quantity") or select_quantity(method_name, bool(rows.effect.notna().any()))
    section = StudySection(
        _describe_size(rows), describe_measurement(rows, method_name, quantity), None, quantity
    )
    section.recordings = _list_recordings(rows, quantity)
    if options.get("by") is not None:
        section.comparison = compare(table, **options)
    elif design := _infer_design(table, options.get("participants")):
        section.notes.append(
            f"Compared by {design['by']}, the one factor with two values; --by chooses another."
        )
        section.comparison = section.attempt(partial(compare, table, **options | design))
    if section.comparison:
        section.methods_text = section.comparison.methods_text
        section.notes += section.comparison.notes
    montage, names = options.get("montage"), rows.channel.dropna().unique().tolist()
    is_mappable = montage is not None or has_positions(names)
    section.embed_figures(_iter_plots(section.comparison, is_mappable, montage))
    if is_mappable:
        caption = f"The mean {quantity} of all recordings, with equal weight for each subject."
        section.embed_figures([(partial(plot.topomap, rows, quantity, montage=montage), caption)])
    return section


def summarize_comparison(result: Comparison, montage: Any) -> StudySection:
    """Return the section of a finished comparison."""
    about = f"{' against '.join(result.names)}."
    section = StudySection(about, result.methods_text, result, result.quantity, notes=list(result.notes))
    is_mappable = montage is not None or has_positions([part.channel or "" for part in result.channels])
    section.embed_figures(_iter_plots(result, is_mappable, montage))
    return section


def _iter_plots(result: Comparison | None, is_mappable: bool, montage: Any) -> Iterator[PlotSpec]:
    if result is None:
        return
    if is_mappable and result.channels:
        yield partial(plot.topomap, result, montage=montage), "Scalp maps of the standardised difference."
    lines = " A line joins each subject's two means." * result.paired
    yield partial(plot.comparison, result), f"Each subject, and the mean of each group.{lines}"
    if result.bands:
        yield partial(plot.differences, result, "band"), "The difference in each band, over all channels."
    if result.channels and not is_mappable:
        yield partial(plot.differences, result, "channel"), "The difference in each channel."


def _infer_design(table: pd.DataFrame, participants: Any) -> dict[str, Any] | None:
    """Return `by` and `paired` if exactly one of FACTOR_COLUMNS varies, and has two values."""
    factors = {}
    for column in FACTOR_COLUMNS:
        try:
            factors[column] = get_labels(table, column, participants)
        except InputError:  # neither the table nor participants.tsv has it
            continue
    varying = [column for column, labels in factors.items() if labels.nunique() > 1]
    if len(varying) != 1 or factors[varying[0]].nunique() != 2 or "subject" not in table:
        return None
    level_counts = factors[varying[0]].groupby(table.subject).nunique()
    return {"by": varying[0], "paired": bool((level_counts == 2).any())}


def _describe_size(rows: pd.DataFrame) -> str:
    nouns = {"subject": "subject", "path": "recording", "channel": "channel", "band": "band"}
    counts = {noun: rows[column].nunique() for column, noun in nouns.items() if column in rows}
    sizes = ", ".join(format_count(count, noun) for noun, count in counts.items() if count)
    return f"{sizes or format_count(len(rows), 'row')}."


def _list_recordings(rows: pd.DataFrame, quantity: str) -> list[dict[str, Any]]:
    if "path" not in rows:
        return []
    rows = rows.reindex(columns=["path", *ENTITY_COLUMNS, "channel", "samples", "error", quantity])
    recordings = []
    for path, group in rows.groupby("path", sort=False):
        usable = group[(group.samples != 0) & group[quantity].notna()]
        fields = {
            key: "" if pd.isna(x) else str(x) for key, x in group.iloc[0][[*ENTITY_COLUMNS, "error"]].items()
        }
        mean = float(usable[quantity].mean()) if len(usable) else None
        recordings.append(fields | {"path": path, "channel_count": usable.channel.nunique(), "mean": mean})
    return recordings
