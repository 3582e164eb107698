"""Which columns of a table give the time of its rows."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from arrowts.io.tabular import names
from arrowts.io.tabular.calendar_fields import (
    add_time_of_day,
    compose_calendar,
    list_fields,
)
from arrowts.io.tabular.labels import rank_labels
from arrowts.io.tabular.model import DAY, HOUR, YEAR, Column, Kind, TimeAxis, decode_text
from arrowts.io.tabular.numeric_times import decode_dates
from arrowts.io.tabular.redundant_columns import find_calendar_columns
from arrowts.io.tabular.steps import (
    count_steps,
    drop_nan,
    find_wrap_period,
    has_equal_steps,
    is_jittered_grid,
    is_ordered,
    sample_rows,
    unwrap_values,
)
from arrowts.io.tabular.timestamps import find_run_starts, parse_timestamps

RECENT_UNIX_RANGE = (9.4e8, 2.2e9)  # 2000 to 2039
MIN_MONOTONIC_STEPS = 15


class Evidence(IntEnum):
    """Why columns are taken for the time axis, from the strongest reason to the weakest."""

    TIMESTAMPS = 0  # dates, or a name that can only be a time
    NAME_AND_ORDER = 1
    UNIX_RANGE = 2
    LABEL_ORDER = 3
    COUNTER = 4
    WRAPPING_COUNTER = 5
    UNNAMED_INDEX = 6


class Candidate(NamedTuple):
    """A possible time axis."""

    axis: TimeAxis
    evidence: Evidence


class Resolution(NamedTuple):
    """The time axis, and all columns that only give the time, whether the axis uses them or not."""

    axis: TimeAxis | None
    time_columns: list[Column]


@np.errstate(over="ignore", invalid="ignore")  # any number may be tried as a time
def resolve_time_axis(columns: list[Column], *, has_other_signals: bool = False) -> Resolution:
    """Find the time axis. A table's only numeric column is its signal, whatever its name and its values.

    `has_other_signals` says that the table has numeric columns that are not among `columns`.
    """
    resolution = _inspect_columns(columns)
    numeric = [column for column in columns if column.kind is Kind.NUMBER and not column.is_index]
    if has_other_signals or not numeric or not set(numeric) <= set(resolution.time_columns):
        return resolution
    signal = max(reversed(numeric), key=lambda column: not _is_named_axis(column))
    if _is_named_axis(signal) and any(
        c.kind is not Kind.NUMBER and not c.is_index for c in resolution.time_columns
    ):
        return resolution
    return _inspect_columns([column for column in columns if column is not signal])


def _inspect_columns(columns: list[Column]) -> Resolution:
    fields = list_fields(columns)
    dated, clocks = _parse_time_columns(columns)
    numeric = [column for column in columns if column.kind is Kind.NUMBER]
    if calendar := compose_calendar(fields):
        dated.append(calendar)
    candidates = [Candidate(axis, _grade_timestamps(axis)) for axis in dated]
    used = {column for axis in dated for column in axis.columns}
    is_leading = True
    for column in numeric:
        if column not in used:
            candidate = _inspect_numbers(column, is_leading)
            candidates += [candidate] if candidate else []
            is_leading = is_leading and (candidate is not None or column.is_index)
    candidates = [
        Candidate(add_time_of_day(axis, clocks, fields), evidence)
        if evidence <= Evidence.UNIX_RANGE
        else Candidate(axis, evidence)
        for axis, evidence in candidates
    ]
    candidates += [Candidate(clock, _grade_timestamps(clock)) for clock in clocks if _is_clock_axis(clock)]
    usable = [candidate for candidate in candidates if candidate.axis.step_counts.nonzero]
    if all(evidence > Evidence.UNIX_RANGE for _, evidence in usable):
        parsed = {column for axis in (*dated, *clocks) for column in axis.columns}
        usable += _inspect_labels([c for c in columns if c.kind is Kind.TEXT and c not in parsed])
    axis = _choose_axis(usable)
    time_columns = [
        column for other in candidates if _is_redundant(other, axis) for column in other.axis.columns
    ]
    time_columns += find_calendar_columns(columns, fields, axis)
    return Resolution(axis, [*(axis.columns if axis else ()), *time_columns])


def _is_named_axis(column: Column) -> bool:
    name = column.name
    return names.suggests_time(name) or names.is_counter_name(name) or bool(names.get_calendar_unit(name))


def _parse_time_columns(columns: list[Column]) -> tuple[list[TimeAxis], list[TimeAxis]]:
    """Return the axes of the columns of dates and durations, and those of the columns of times of day."""
    dated, clocks = [], []
    for column, following in zip_longest(columns, columns[1:]):
        if column.kind in (Kind.DATETIME, Kind.DURATION):
            axis = TimeAxis(column.values, (column,), 1.0, is_dated=column.kind is Kind.DATETIME)
        elif column.kind is not Kind.TEXT or not (parsed := parse_timestamps(column)):
            continue
        else:
            axis = _apply_meridiem(parsed, following) if parsed.wrap_period else parsed
        is_clock = axis.wrap_period or (not axis.is_dated and np.nanmax(axis.times, initial=0) <= DAY)
        if is_clock:
            clocks.append(axis)
        elif axis.step_counts.nonzero < 4 and column.kind is Kind.TEXT and not _has_certain_dates(column):
            continue
        elif axis.is_dated or axis.step_counts.is_ordered or names.is_time_name(column.name):
            dated.append(axis)
    return dated, clocks


def _has_certain_dates(column: Column) -> bool:
    """Distinguish dates from version numbers such as 1.2.3."""
    example = decode_text(column.values[[len(column.values) // 2]])[0]
    return names.suggests_time(column.name) or sum(map(str.isdigit, example)) >= 6


def _apply_meridiem(axis: TimeAxis, column: Column | None) -> TimeAxis:
    """In a table that is separated by spaces, AM and PM are a column."""
    if column is None or column.kind is not Kind.TEXT:
        return axis
    if not {cell.upper() for cell in sample_rows(column.values).tolist()} <= {b"AM", b"PM", b""}:
        return axis
    times = axis.times % (12 * HOUR) + 12 * HOUR * (np.strings.upper(column.values) == b"PM")
    return replace(axis, times=times, columns=(*axis.columns, column), alternative_unit_seconds=None)


def _is_clock_axis(clock: TimeAxis) -> bool:
    return names.is_time_name(clock.columns[0].name) or _is_axis_ordered(clock)


def _is_axis_ordered(axis: TimeAxis) -> bool:
    if axis.step_counts.is_ordered or not axis.wrap_period:
        return axis.step_counts.is_ordered
    return is_ordered(unwrap_values(axis.times, axis.wrap_period))


def _grade_timestamps(axis: TimeAxis) -> Evidence:
    name = axis.columns[0].name
    is_certain = names.is_time_name(name) or names.get_calendar_unit(name) == "year"
    if is_certain or (axis.is_dated and axis.step_counts.is_ordered):
        return Evidence.TIMESTAMPS
    return Evidence.NAME_AND_ORDER


def _inspect_numbers(column: Column, is_leading: bool) -> Candidate | None:
    """`is_leading` says that no signal precedes the column."""
    name, values = column.name, column.values
    plain = TimeAxis(values, (column,))
    if column.is_index and not name:
        is_usable = plain.step_counts.is_strictly_monotonic
        return Candidate(replace(plain, is_ordinal=True), Evidence.UNNAMED_INDEX) if is_usable else None
    dated = (
        decode_dates(column) if abs(np.fmax.reduce(values[:100])) > 1000 or _is_named_axis(column) else None
    )
    if names.suggests_time(name) or (dated and names.get_calendar_unit(name)):
        times = -values if names.is_countdown_name(name) else values
        axis = dated or TimeAxis(times, (column,), names.get_unit_seconds(name))
        if names.is_time_name(name):
            return Candidate(axis, Evidence.TIMESTAMPS)
        if axis.step_counts.is_ordered or (dated and count_steps(sample_rows(axis.times, 30)).is_ordered):
            return Candidate(axis, Evidence.NAME_AND_ORDER)
    if period := find_counter_period(column, is_leading):
        return Candidate(replace(plain, wrap_period=period), Evidence.WRAPPING_COUNTER)
    if dated and dated.times is not values and dated.step_counts.is_ordered and dated.step_counts.nonzero > 9:
        return Candidate(dated, Evidence.NAME_AND_ORDER)  # compact dates
    if not is_ordered(values):
        return None
    if names.is_identifier_name(name) and not names.is_counter_name(name):
        return (
            Candidate(replace(plain, is_ordinal=True), Evidence.COUNTER)
            if plain.step_counts.is_strictly_monotonic
            else None
        )
    is_grid = _is_grid(plain, is_leading)
    if dated and (is_grid or _is_recent_unix_time(dated)):
        return Candidate(dated, Evidence.UNIX_RANGE)
    if not (is_grid or (names.is_counter_name(name) and not plain.step_counts.opposing)):
        return None
    if plain.step_counts.is_descending and name and not names.suggests_counter(name) and not _is_year(plain):
        plain = replace(plain, error=describe_descending_column(column))
    return Candidate(plain, Evidence.COUNTER)


def describe_descending_column(column: Column) -> str:
    """Return the error message for a column that is either a time, newest first, or a decreasing signal."""
    return (
        f"column {column.label!r} counts down, so the rows may be newest first; name it 'time' if it is the "
        "time, or else add a time column or name it in channels"
    )


def _is_year(axis: TimeAxis) -> bool:
    return bool(
        np.nanmin(axis.times) > 1000 and np.nanmax(axis.times) < 2200 and np.nanmax(axis.times) > 1900
    )


def _is_grid(axis: TimeAxis, is_leading: bool) -> bool:
    """Test whether the values have equal steps. In long format each is repeated equally often."""
    values = drop_nan(axis.times)
    if axis.step_counts.zero:
        run_starts = find_run_starts(values)
        run_lengths = np.diff(run_starts)
        if len(run_lengths) < MIN_MONOTONIC_STEPS or np.mean(run_lengths == np.median(run_lengths)) < 0.9:
            return False
        values = values[run_starts]
    # Serial numbers of business days have 80% equal steps.
    return has_equal_steps(values, 0.75 if is_leading else 0.98) or (
        (is_leading or len(values) >= 100) and is_jittered_grid(values)
    )


def _is_recent_unix_time(axis: TimeAxis) -> bool:
    seconds = drop_nan(sample_rows(axis.times)) * (axis.unit_seconds or 1)
    is_in_range = RECENT_UNIX_RANGE[0] < seconds.min() and seconds.max() < RECENT_UNIX_RANGE[1]
    return bool(is_in_range and np.ptp(seconds) < 10 * YEAR)


def find_counter_period(column: Column, is_leading: bool) -> int | None:
    """Return the period of a wrapping counter. Its name, position or period tells it from a sawtooth."""
    name = column.name
    if not (period := find_wrap_period(column.values)):
        return None
    if names.suggests_counter(name) and not names.suggests_identifier(name):
        return period
    if is_leading and not name and period >= 16:
        return period
    return period if period >= 128 and period.bit_count() == 1 else None


def _inspect_labels(columns: list[Column]) -> Iterator[Candidate]:
    for column in columns:
        is_named = names.suggests_time(column.name) or bool(names.get_calendar_unit(column.name))
        if axis := rank_labels(column):
            # Labels with long runs are identifiers, unless they vary from row to row and are ranked by year.
            has_long_runs = 10 * len(find_run_starts(column.values)) < len(column.values)
            if is_named or not (
                has_long_runs or (axis.step_counts.zero and names.suggests_identifier(column.name))
            ):
                yield Candidate(axis, Evidence.LABEL_ORDER)
        elif (
            names.is_time_name(column.name) and len(set(cells := decode_text(sample_rows(column.values)))) > 1
        ):
            example = next(cell for cell in cells if cell)
            error = f"cannot read {example!r} in column {column.label!r} as a date; write it as 2024-01-31"
            yield Candidate(
                TimeAxis(np.zeros(len(column.values)), (column,), error=error), Evidence.TIMESTAMPS
            )


def _choose_axis(candidates: list[Candidate]) -> TimeAxis | None:
    def get_cost(candidate: Candidate) -> tuple[int, ...]:
        axis, evidence = candidate
        counts = axis.step_counts
        is_coarse = counts.zero > counts.nonzero
        return evidence, not _is_axis_ordered(axis), is_coarse, not axis.is_dated, -len(axis.columns)

    if not candidates:
        return None
    # An export puts its row number first, so a later counter is better evidence.
    counters = [candidate for candidate in candidates if candidate.evidence is Evidence.COUNTER]
    ranked = sorted([*reversed(counters), *candidates], key=get_cost)
    best = ranked[0].axis
    if best.error or not best.step_counts.is_ordered:
        return best
    for axis, evidence in ranked[1:]:
        counts = axis.step_counts
        if not counts.is_ordered or counts.is_descending != best.step_counts.is_descending or axis.error:
            continue
        is_finer = counts.nonzero > 2 * best.step_counts.nonzero and not axis.is_ordinal
        if is_finer and (evidence <= Evidence.UNIX_RANGE or best.step_counts.nonzero < 4):
            return axis
        # Unless the month is named, a decimal year is the axis, and start and stop are in years.
        is_month_named = any(names.get_calendar_unit(column.name) == "month" for column in best.columns)
        is_calendar = best.columns[0].kind is Kind.NUMBER and counts.nonzero >= best.step_counts.nonzero
        if is_calendar and not is_month_named and _is_decimal_year(axis, best):
            return axis
    return best


def _is_decimal_year(axis: TimeAxis, reference: TimeAxis) -> bool:
    if axis.unit_seconds or not _is_year(axis):
        return False
    years = sample_rows(reference.times)
    if reference.is_dated:
        years = 1970 + years * (reference.unit_seconds or 1) / YEAR
    return bool(np.mean(np.abs(sample_rows(axis.times) - years) < 1) > 0.9)


def _is_redundant(candidate: Candidate, chosen: TimeAxis | None) -> bool:
    """Test whether a candidate is a time even if it is not the axis. The others may be monotonic signals."""
    axis, evidence = candidate
    column = axis.columns[0]
    if evidence is Evidence.TIMESTAMPS or column.kind is not Kind.NUMBER or len(axis.columns) > 1:
        return True
    if evidence is Evidence.WRAPPING_COUNTER:
        return names.is_counter_name(column.name) or names.suggests_time(column.name)
    if axis.is_dated and evidence is Evidence.NAME_AND_ORDER:
        return True
    if chosen is None:
        return False
    if names.is_counter_name(column.name) or _is_decimal_year(axis, chosen):
        return True
    if axis.is_dated and chosen.is_dated:
        times, reference = (sample_rows(other.times) * (other.unit_seconds or 1) for other in (axis, chosen))
        return bool(np.mean(np.abs(times - reference) < DAY) > 0.9)
    is_named = names.suggests_time(column.name) or names.suggests_counter(column.name) or not column.name
    return is_named and _is_grid(axis, is_leading=True)
