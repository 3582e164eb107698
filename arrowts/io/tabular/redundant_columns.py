"""Columns that only repeat a field of the date, and so are not channels."""

import numpy as np
import pandas as pd

from arrowts._utils.arrays import Floats
from arrowts.io.tabular import names
from arrowts.io.tabular.calendar_fields import RANGES, YEAR_RANGE, Field
from arrowts.io.tabular.model import Column, Kind, TimeAxis
from arrowts.io.tabular.steps import is_constant, is_integral, is_ordered, sample_rows


def find_calendar_columns(columns: list[Column], fields: list[Field], axis: TimeAxis | None) -> list[Column]:
    """Return the columns that are named as a calendar field, or equal a field of the axis's dates."""
    found = [field.column for field in fields if field.column.kind is Kind.TEXT]
    expected: list[Floats] | None = None
    for column in columns:
        unit = names.get_calendar_unit(column.name)
        if column.kind is Kind.TEXT:
            found += [column] * bool(unit)
        elif unit and _is_named_field(column, unit):
            found.append(column)
        elif axis and axis.is_dated and is_integral(sample := sample_rows(column.values), 0, YEAR_RANGE[1]):
            expected = expected or _compute_fields(sample_rows(axis.times) * (axis.unit_seconds or 1))
            if not is_constant(sample) and any(np.mean(sample == field) > 0.98 for field in expected):
                found.append(column)
    return found


def _is_named_field(column: Column, unit: str) -> bool:
    if unit == "other" or not {"sin", "cos"}.isdisjoint(names.split_words(column.name)):
        return True
    is_in_range = is_integral(column.values, *(YEAR_RANGE if unit == "year" else (0, RANGES[unit][1])))
    return is_in_range or is_ordered(column.values)


def _compute_fields(seconds: Floats) -> list[Floats]:
    index = pd.to_datetime(np.where(np.abs(seconds) < 1e11, np.floor(seconds), np.nan), unit="s")
    weekday = index.day_of_week.to_numpy(float)
    fields = [index.year, index.quarter, index.month, index.day, index.day_of_year, index.hour, index.minute]
    fields += [index.second, index.isocalendar().week.to_numpy(float, na_value=np.nan)]
    fields += [weekday, weekday + 1, (weekday + 1) % 7, (weekday + 1) % 7 + 1, weekday >= 5]
    return [np.asarray(field, float) for field in fields]
