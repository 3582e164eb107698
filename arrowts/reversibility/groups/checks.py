"""Checks that the measurements of a study are comparable: one measure, one rate and similar lengths."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from arrowts._utils.errors import InputError
from arrowts.io.channels.matching import format_names
from arrowts.reversibility.groups.items import MAX_LENGTH_RATIO, depends_on_length, select_quantity
from arrowts.reversibility.groups.sources import GROUP, SUBJECT, Study

MAX_RATE_RATIO = 1.05
OPTIONAL_COLUMNS = ("method", "options", "band", "channel", "value", "effect", "samples", "rate", "start")
SEVERAL_LAGS = re.compile(r"\blag=(\[|\(|range)")  # in the column `options`


class CheckedStudy(NamedTuple):
    """The usable rows, with every column of OPTIONAL_COLUMNS, and what is compared in them."""

    table: pd.DataFrame
    method_name: str
    quantity: str
    notes: list[str]


def check_study(study: Study, method_name: str | None, quantity: str | None) -> CheckedStudy:
    """Resolve the measure and the quantity, and drop the rows that have no measurement."""
    table = complete_columns(study.table)
    if len(names := list(dict.fromkeys([*filter(None, [method_name]), *table.method.dropna()]))) > 1:
        raise InputError(f"the inputs have different measures ({format_names(names)}); compare one at a time")
    method_name, has_effect = str(names[0]) if names else "", bool(table.effect.notna().any())
    is_mixed = (table.effect.isna() & table.value.notna()).any()
    quantity = quantity or select_quantity(method_name, has_effect and not is_mixed)
    if len(table) and table[quantity].isna().all():
        other = "value" if quantity == "effect" else "effect"
        raise InputError(f"the inputs have no {quantity}; pass quantity={other!r}")
    is_test = table.samples.notna() & table.effect.notna()
    table = table[(table.samples != 0) & (is_test | table[quantity].notna())]
    if len(invalid := table[~np.isfinite(table[quantity])]):
        subject, number = invalid[SUBJECT].iloc[0], invalid[quantity].iloc[0]
        hint = "; pass quantity='effect'" * (quantity == "value" and has_effect)
        raise InputError(f"the {quantity} of subject {subject!r} is {number}{hint}")
    notes = [*_check_rates(table), *_check_lengths(table, method_name, quantity)]
    if len(options := table.options[table.method.notna()].fillna("").unique()) > 1:
        listed = "; ".join(text or "the defaults" for text in options)
        notes.append(f"The inputs were measured with different options: {listed}.")
    return CheckedStudy(table.assign(samples=table.samples.fillna(1.0)), method_name, quantity, notes)


def complete_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Add the missing OPTIONAL_COLUMNS. A band or channel is text, or None."""
    table = table.assign(**{name: np.nan for name in OPTIONAL_COLUMNS if name not in table})
    table = table.astype(dict.fromkeys(("value", "effect", "samples", "rate"), float))
    labels = {
        name: pd.Series([None if pd.isna(x) else str(x) for x in table[name]], table.index, object)
        for name in ("band", "channel", "options")
    }
    return table.assign(**labels)


def _check_rates(table: pd.DataFrame) -> list[str]:
    medians = table.dropna(subset="rate").groupby(GROUP).rate.median()
    if len(medians) and medians.max() > MAX_RATE_RATIO * medians.min():
        raise InputError(
            f"the groups differ in rate ({medians[0]:g} and {medians[1]:g} Hz); resample one of them first"
        )
    low, high = table.rate.min(), table.rate.max()
    is_mixed = high > MAX_RATE_RATIO * low
    return [f"The rates range from {low:g} to {high:g} Hz, and lags are counted in samples."] * bool(is_mixed)


def _check_lengths(table: pd.DataFrame, method_name: str, quantity: str) -> list[str]:
    """Return a note if the groups differ in length, which a saved measurement cannot correct."""
    medians = table.dropna(subset="samples").groupby(GROUP).samples.median()
    has_several_lags = any(SEVERAL_LAGS.search(text) for text in table.options.dropna().unique())
    if not (len(medians) == 2 and medians.max() > MAX_LENGTH_RATIO * medians.min()):
        return []
    if not depends_on_length(method_name, quantity, has_several_lags):
        return []
    shortest = table.loc[table.samples.idxmin()]
    window = shortest.samples / (shortest.rate if shortest.rate > 0 else 1.0)
    return [
        f"The groups differ in length ({medians[0]:,.0f} and {medians[1]:,.0f} samples), which can bias the "
        f"{quantity}. Measure again with window={window:g}, cover=True (--window {window:g} --cover)."
    ]
