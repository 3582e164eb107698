"""The registry of irreversibility measures. A new measure is one function and one entry here."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arrowts.reversibility.measures.asymmetry import MeasureOutput


@dataclass(frozen=True)
class Measure:
    """A measure's `import_path`, as "module:function", and its properties.

    The function takes a standardised series and its settings, and returns a MeasureOutput. A `joint` one
    takes channels x time. A `symbolic` one reads values as labels, so no trend is removed for it. One that
    `standardizes_input` computes its statistic from a series in any units. Reversal reflects the value of a
    `signed` one about 0, about 50 if it is a `percentage`, or about 0.5 if it is a `fraction`. The value
    scales as ``sample_count ** length_exponent``. One that `keeps_units` takes the series as recorded.
    A `batched` one also takes series x time with common gaps; any other is applied to each series in turn.
    """

    import_path: str
    joint: bool = False
    symbolic: bool = False
    standardizes_input: bool = False
    signed: bool = False
    percentage: bool = False
    length_exponent: float = 0
    fraction: bool = False
    keeps_units: bool = False
    batched: bool = False
    notes: tuple[str, ...] = ()  # for every result

    @property
    def reversible_value(self) -> float:
        """The value of a reversible series."""
        return 50 if self.percentage else 0.5 if self.fraction else 0

    @cached_property
    def function(self) -> "Callable[..., MeasureOutput]":
        """The measure itself, imported on first use."""
        return resolve_name(f"{__name__}.{self.import_path}")

    @cached_property
    def setting_names(self) -> list[str]:
        """The parameters of `function` after the series."""
        return list(inspect.signature(self.function).parameters)[1:]


type Method = str | Callable[..., Any]  # a measure's name, or a user's function of a series

LOWER_BOUND_NOTE = "The value is a lower bound, in bits a step; entropy_production estimates the rate."
_make_lagged_sum = partial(Measure, signed=True, standardizes_input=True, batched=True)
MEASURES = {
    "omnibus": Measure("omnibus:omnibus", batched=True),
    "ramsey-rothman": _make_lagged_sum("lagged_moments:ramsey_rothman"),
    "pomeau": _make_lagged_sum("lagged_moments:pomeau"),
    "product-of-powers": _make_lagged_sum("lagged_moments:product_of_powers"),
    "skewness": _make_lagged_sum("increments:skewness"),
    "ehlers": _make_lagged_sum("increments:ehlers", length_exponent=-0.5),
    "porta": _make_lagged_sum("increments:porta", percentage=True),
    "guzik": _make_lagged_sum("increments:guzik", percentage=True),
    "casali": _make_lagged_sum("increments:casali", percentage=True),
    "costa": _make_lagged_sum("increments:costa"),
    "ordinal": Measure("ordinal:ordinal", batched=True),
    "continuous-ordinal": Measure("ordinal:continuous_ordinal"),
    "ternary": Measure("words:ternary"),
    "daw-finney-kennel": Measure("words:daw_finney_kennel"),
    "gaspard": Measure("words:gaspard"),
    "detailed-balance": Measure("words:detailed_balance", symbolic=True, length_exponent=1),
    "horizontal-visibility": Measure("visibility:horizontal_visibility"),
    "natural-visibility": Measure("visibility:natural_visibility"),
    "local-clustering": Measure("visibility:local_clustering"),
    "diks": Measure("diks:diks"),
    "micro-trends": Measure("local_trends:micro_trends"),
    "trend-lengths": Measure("local_trends:trend_lengths"),
    "zumbach": Measure("zumbach:zumbach", signed=True),
    "insideout": Measure("insideout:insideout", joint=True),
    "entropy-production": Measure(
        "entropy_production:entropy_production", joint=True, notes=(LOWER_BOUND_NOTE,)
    ),
}
# These are for RR intervals. The slope and area indices depend on the offset, unlike all of MEASURES.
HEART_RATE_MEASURES = {
    "guzik-distance": Measure("poincare:guzik_distance", signed=True, percentage=True, keeps_units=True),
    "slope-index": Measure("poincare:slope_index", signed=True, percentage=True, keeps_units=True),
    "area-index": Measure("poincare:area_index", signed=True, percentage=True, keeps_units=True),
    "c1d": Measure("poincare:c1d", signed=True, fraction=True, keeps_units=True),
    "c2d": Measure("poincare:c2d", signed=True, fraction=True, keeps_units=True),
    "cd": Measure("poincare:cd", signed=True, fraction=True, keeps_units=True),
}
NAMED_MEASURES = MEASURES | HEART_RATE_MEASURES
USER_FUNCTION = Measure("user_function:FunctionOutput", keeps_units=True)


def get_measure(method: Method) -> Measure:
    """Return the entry of a measure's name. Any other name is that of a user's function."""
    return NAMED_MEASURES.get(method, USER_FUNCTION) if isinstance(method, str) else USER_FUNCTION
