"""Times that are spread over several columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts.io.tabular import dates, names
from arrowts.io.tabular.labels import factorize_column
from arrowts.io.tabular.model import DAY, HOUR, MINUTE, YEAR, Column, Kind, TimeAxis, decode_text
from arrowts.io.tabular.months import WORD, find_month_numbers
from arrowts.io.tabular.numeric_times import decode_clock_digits, decode_dates, decode_time_of_day
from arrowts.io.tabular.steps import (
    MAX_OPPOSING_FRACTION,
    count_steps,
    drop_nan,
    is_integral,
    sample_rows,
    unwrap_values,
)

RANGES = {
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day_of_year": (1, 366),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 60),
    "millisecond": (0, 999),
    "weekday": (0, 7),
}
CYCLE_LENGTHS = {
    "weekday": 7,
    "quarter": 4,
    "month": 12,
    "week": 52,
    "day_of_year": 365,
    "day": 30,
    "hour": 24,
    "minute": 60,
    "second": 60,
}
SECONDS = {
    "weekday": DAY,
    "quarter": YEAR / 4,
    "week": 7 * DAY,
    "day_of_year": DAY,
    "day": DAY,
    "hour": HOUR,
    "minute": MINUTE,
    "second": 1.0,
    "millisecond": 1e-3,
}
# The fields that can subdivide each field, in order of preference.
SUBDIVISIONS = {
    "year": ("month", "day_of_year", "week", "quarter"),
    "month": ("day",),
    "week": ("weekday",),
    "weekday": ("hour",),
    "day_of_year": ("hour",),
    "day": ("hour",),
    "hour": ("minute",),
    "minute": ("second",),
    "second": ("millisecond",),
}
LABEL_PATTERNS = {
    "quarter": r"(?:q|qtr\.? ?|quarter )0?([1-4])|([1-4])(?:q|季度)",
    "month": r"m(0[1-9]|1[0-2])|(\d\d?)[月월]",
    "week": r"(?:w|kw|wk|week) ?(\d\d?)",
}
WEEKDAYS = {
    spelling: float(number)
    for number, name in enumerate(
        ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"), 1
    )
    for spelling in (name, name[:3])
}
MAX_LABEL_COUNT = 60
YEAR_RANGE = (1700, 2100)


@dataclass(frozen=True, eq=False)
class Field:
    """A column as numbers. `unit` is set where its name or its text leaves no doubt."""

    column: Column
    values: Floats
    unit: str | None
    position: int
    previous: Column | None  # the column to its left


def list_fields(columns: list[Column]) -> list[Field]:
    """Return the columns that can be calendar fields."""
    fields = []
    for position, column in enumerate(columns):
        unit, previous = names.get_calendar_unit(column.name), columns[position - 1] if position else None
        if column.kind is Kind.NUMBER:
            fields.append(Field(column, column.values, unit, position, previous))
        elif column.kind is Kind.TEXT and (decoded := _decode_labels(column)):
            fields.append(Field(column, decoded[1], decoded[0], position, previous))
    return fields


def decode_period_labels(labels: list[str]) -> tuple[str, list[float]] | None:
    """Return the unit and the numbers of labels such as "March" or "Q1". Other labels are NaN."""
    for unit, pattern in LABEL_PATTERNS.items():
        matches = [re.fullmatch(pattern, label, re.IGNORECASE) for label in labels]
        if 2 * sum(map(bool, matches)) > len(labels):
            return unit, [float(match[match.lastindex or 0]) if match else np.nan for match in matches]
    words = [label.rstrip(".") for label in labels]
    weekdays = [WEEKDAYS.get(word.lower(), np.nan) for word in words]
    if not np.isnan(weekdays).any():
        return "weekday", weekdays
    months = find_month_numbers(word for word in words if WORD.fullmatch(word))
    return ("month", [months.get(word, np.nan) for word in words]) if 2 * len(months) > len(labels) else None


def _decode_labels(column: Column) -> tuple[str, Floats] | None:
    sample = decode_text(np.unique(sample_rows(column.values)))
    if len(sample) > MAX_LABEL_COUNT or names.suggests_identifier(column.name):
        return None
    if not any(sample) or not decode_period_labels([label for label in sample if label]):
        return None
    codes, levels = factorize_column(column)
    decoded = decode_period_labels(decode_text(levels))
    return decoded and (decoded[0], np.append(decoded[1], np.nan)[codes])


def compose_calendar(fields: list[Field]) -> TimeAxis | None:
    """Join a year, or else the coarsest named field, with the fields that subdivide it."""
    for field in fields:
        is_named = field.unit == "year"
        if is_named or _is_year(field):
            axis = _subdivide_year(field, fields)
            counts = axis.step_counts
            if is_named or (counts.is_ordered and len(axis.columns) > (1 if counts.nonzero > 9 else 2)):
                return axis if len(axis.columns) > 1 else TimeAxis(field.values, (field.column,))
    for unit in ("month", "quarter", "week", "day_of_year", "day", "hour", "minute", "second", "weekday"):
        for field in fields:
            if field.unit == unit and (yearless := _compose_without_year(field, fields)):
                return yearless
    return None


def _is_year(field: Field) -> bool:
    if field.unit or names.suggests_identifier(field.column.name):
        return False
    is_short = names.suggests_calendar_unit(field.column.name, "year") or (
        field.position == 0 and not field.column.name
    )
    if not (is_integral(field.values, *YEAR_RANGE) or (is_short and is_integral(field.values, 0, 99))):
        return False
    # Years that each have one row are not subdivided.
    counts = count_steps(field.values)
    return counts.zero > 2 * counts.nonzero


def _subdivide_year(field: Field, fields: list[Field]) -> TimeAxis:
    if not is_integral(field.values, 0, dates.MAX_YEAR):
        return TimeAxis(field.values, (field.column,))
    years = dates.expand_two_digit_years(field.values) if np.nanmax(field.values) < 100 else field.values
    return _follow_named_fields(field.column, years, fields) or subdivide_axis(
        _make_year_axis(field.column, years), "year", fields, years
    )


def _make_year_axis(column: Column, years: Floats) -> TimeAxis:
    return TimeAxis(dates.compose_date(years), (column,), 1.0, is_dated=True)


def _follow_named_fields(year_column: Column, years: Floats, fields: list[Field]) -> TimeAxis | None:
    """Return the result of `subdivide_axis` if it would not backtrack over named fields, or else None.

    That search keeps the times of every level, which for five fields is twice the size of the file.
    """
    if not any(field.unit in SUBDIVISIONS["year"] for field in fields):
        return None
    axis, unit = _make_year_axis(year_column, years), "year"
    while candidate := next(_list_candidates(axis, unit, fields), None):
        finer_unit, field = candidate
        if field.unit != finer_unit:
            break
        if not (step := _try_subdivision(axis, field, finer_unit, years if unit == "year" else None)):
            break
        axis, unit = step
    if unit == "year":
        return None
    axis = subdivide_axis(axis, unit, fields)
    return None if axis.step_counts.zero else axis


def _compose_without_year(field: Field, fields: list[Field]) -> TimeAxis | None:
    unit, values = field.unit or "", field.values
    is_cyclic = is_integral(values, *RANGES[unit])
    if not is_cyclic and decode_dates(field.column):  # such as 202401 under "month"
        return None
    if unit == "month" and is_cyclic:
        days = next((other.values for other in fields if other.unit == "day"), 1)
        times = dates.compose_date(dates.infer_years(values, days), values)
    else:
        if is_cyclic and unit in ("quarter", "weekday", "hour", "minute", "second"):
            values = unwrap_values(values, CYCLE_LENGTHS[unit])
        elif is_cyclic and np.ptp(drop_nan(values)) > 0.8 * CYCLE_LENGTHS[unit]:
            values = _count_cycle_steps(values)
        times = values * SECONDS.get(unit, YEAR / 12)
    axis = subdivide_axis(TimeAxis(times, (field.column,), 1.0), unit, fields)
    if len(axis.columns) == 1 and unit != "second":  # a lone field counts in its own unit
        axis = TimeAxis(unwrap_values(values, 12) if unit == "month" and is_cyclic else values, axis.columns)
    return axis if axis.step_counts.is_ordered else None


def _count_cycle_steps(values: Floats) -> Floats:
    """Unwrap a field whose cycle varies in length, as the days of a month do."""
    known = drop_nan(values)
    steps, span = np.diff(known), np.ptp(known)
    is_wrap = np.abs(steps) > span / 2
    if is_wrap.all():
        return values
    typical = np.median(np.abs(steps[~is_wrap & (steps != 0)])) if np.any(steps[~is_wrap]) else 1.0
    steps[is_wrap] = -np.sign(steps[is_wrap]) * typical
    unwrapped = values.copy()
    unwrapped[~np.isnan(values)] = known[0] + np.cumsum(np.r_[0, steps])
    return unwrapped


def subdivide_axis(axis: TimeAxis, unit: str, fields: list[Field], years: Floats | None = None) -> TimeAxis:
    """Add the fields that best subdivide times of the resolution `unit`. Only a year needs `years`."""
    best = axis
    for finer_unit, field in dict.fromkeys(_list_candidates(axis, unit, fields)):
        if not (step := _try_subdivision(axis, field, finer_unit, years)):
            continue
        is_named = field.unit == finer_unit
        result = subdivide_axis(*step, fields)
        counts = result.step_counts
        is_finer = counts.is_ordered and counts.nonzero > best.step_counts.nonzero
        if is_finer or (best is axis and (is_named or _continues_abbreviations(axis, field, finer_unit))):
            best = result
        if best is not axis and not best.step_counts.zero:
            break
    return best


def _try_subdivision(
    axis: TimeAxis, field: Field, unit: str, years: Floats | None
) -> tuple[TimeAxis, str] | None:
    """Return the axis with `field` added as `unit`, and its resolution; or None if the field does not fit."""
    if field.unit == unit == "hour" and (clock := decode_clock_digits(field.values)) is not None:
        unit, times = "minute", axis.times + clock
    elif _can_subdivide(axis, field, unit):
        times = _add_field(axis.times, field.values, unit, years)
    else:
        return None
    return replace(axis, times=times, columns=(*axis.columns, field.column)), unit


def _add_field(times: Floats, values: Floats, unit: str, years: Floats | None) -> Floats:
    if years is None:
        seconds = values - float(unit in ("day", "weekday"))
        seconds *= SECONDS[unit]
        seconds += times
        return seconds
    if unit == "week":
        return _compose_weeks(years, values)
    if unit == "day_of_year":
        return dates.compose_ordinal_date(years, values)
    return dates.compose_date(years, values if unit == "month" else 3 * values - 2)


def _continues_abbreviations(axis: TimeAxis, field: Field, unit: str) -> bool:
    """Test whether a name such as "mm" directly follows one such as "hh". Elsewhere it may be a unit."""
    previous = field.previous
    is_continuation = previous is axis.columns[-1] and bool(re.fullmatch(r"(?i)\w\w?|yyyy", previous.name))
    return is_continuation and names.suggests_calendar_unit(field.column.name, unit)


def _compose_weeks(years: Floats, weeks: Floats) -> Floats:
    """The calendar year of a day in ISO week 1 or 53 can differ from the year of its week."""
    times = dates.compose_week_date(years, weeks)
    if count_steps(times).opposing and not count_steps(years).opposing:
        corrected = unwrap_values(times, 52 * 7 * DAY)
        return corrected if not count_steps(corrected).opposing else times
    return times


def _list_candidates(axis: TimeAxis, unit: str, fields: list[Field]) -> Iterator[tuple[str, Field]]:
    """Yield fields by decreasing evidence: an unambiguous name, an abbreviation, and adjacency."""
    unused = [field for field in fields if field.column not in axis.columns]
    units = SUBDIVISIONS.get(unit, ())
    yield from ((finer, field) for finer in units for field in unused if field.unit == finer)
    for finer in units:
        yield from (
            (finer, f)
            for f in unused
            if f.unit != finer and names.suggests_calendar_unit(f.column.name, finer)
        )
    used = [field.position for field in fields if field.column in axis.columns]
    following = [field.position for field in unused if field.previous in axis.columns]
    by_position = {field.position: field for field in unused if field.unit in (None, "year")}
    for position in (*following[::-1], *(range(max(used) - 1, min(used) - 3, -1) if used else ())):
        if (field := by_position.get(position)) and not names.suggests_identifier(field.column.name):
            yield from ((finer, field) for finer in units if finer not in ("weekday", "millisecond"))


def _can_subdivide(axis: TimeAxis, field: Field, unit: str) -> bool:
    """Test whether a field is in range and, unless its name is unambiguous, orders rows of equal time."""
    values, name = field.values, field.column.name
    if not is_integral(np.floor(values) if unit == "second" else values, *RANGES[unit]):
        return False
    if field.unit == unit or _continues_abbreviations(axis, field, unit):
        return True
    if not np.diff(values)[axis.times[1:] == axis.times[:-1]].any():  # a finer field may still add to it
        return axis.step_counts.zero > 0 and unit in ("month", "day", "hour", "minute")
    if not _orders_ties(axis, values):
        return False
    if names.suggests_calendar_unit(name, unit) or not axis.step_counts.nonzero:
        return True
    if not name and len(axis.columns) > 1:
        return True
    # An identifier also orders the rows of each date, but rarely has exactly the values of a whole cycle.
    levels = np.unique(drop_nan(values))
    if unit in ("month", "day", "day_of_year"):
        return bool(levels[-1] >= CYCLE_LENGTHS[unit] - 2 * (unit == "day"))
    coverage = len(levels) * np.diff(levels).min() / CYCLE_LENGTHS[unit]
    return bool(1 <= coverage < 1.02 and not (unit == "quarter" and name))


def _orders_ties(axis: TimeAxis, values: Floats) -> bool:
    """Test whether the values advance, in the direction of the axis, among rows of equal time."""
    steps = np.diff(values)[axis.times[1:] == axis.times[:-1]]
    increasing, decreasing = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if not axis.step_counts.is_ordered:
        opposing = min(increasing, decreasing)
    else:
        opposing = increasing if axis.step_counts.is_descending else decreasing
    return bool(increasing + decreasing > 0 and opposing <= MAX_OPPOSING_FRACTION * (increasing + decreasing))


def add_time_of_day(axis: TimeAxis, clocks: list[TimeAxis], fields: list[Field]) -> TimeAxis:
    """Add the time of day from other columns, to an axis that has only dates or whole seconds."""
    sample = drop_nan(sample_rows(axis.times))
    if axis.unit_seconds != 1 or np.any(sample % 1):
        return axis
    if np.any(sample % DAY):
        for field in fields if axis.step_counts.zero else ():
            fractions = field.values * (names.get_unit_seconds(field.column.name) or np.nan)
            if np.fmax.reduce(fractions) < 1 and _orders_ties(axis, fractions):
                return replace(axis, times=axis.times + fractions, columns=(*axis.columns, field.column))
        unit = "second" if np.any(sample % MINUTE) else "minute" if np.any(sample % HOUR) else "hour"
        return subdivide_axis(axis, unit, fields) if axis.step_counts.zero else axis
    for clock in clocks:
        seconds = np.nan_to_num(clock.times) if np.isnan(clock.times).mean() < 0.5 else clock.times
        if names.is_time_name(clock.columns[0].name) or _orders_ties(axis, seconds):
            combined = replace(axis, times=axis.times + seconds, columns=(*axis.columns, *clock.columns))
            return add_time_of_day(combined, [], fields)
    for field in fields:
        if (
            field.column not in axis.columns
            and field.column.kind is Kind.NUMBER
            and names.suggests_time(field.column.name)
        ):
            # A column that does not restart is an elapsed time, which is an axis in itself.
            restarts = axis.step_counts.nonzero > 0 and count_steps(field.values).opposing > 0
            numbers = decode_time_of_day(field.column) if restarts else None
            if not axis.step_counts.nonzero and names.get_unit_seconds(field.column.name) is None:
                numbers = decode_clock_digits(field.values)
            if numbers is not None and _orders_ties(axis, numbers):
                return replace(axis, times=axis.times + numbers, columns=(*axis.columns, field.column))
    return subdivide_axis(axis, "day", fields)
