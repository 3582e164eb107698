"""The result of a comparison between two groups."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from arrowts._utils.display import Result, make_data_frame
from arrowts._utils.errors import check_choice
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL

if TYPE_CHECKING:
    from pandas import DataFrame

# The name of each correction, and of its adjusted p-value.
CORRECTIONS = {"fdr": "q", "max-t": "max-T p", "cluster": "cluster p", "none": "uncorrected p"}


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """How the effect size, or the value of a signed measure, differs between groups a and b.

    Attributes
    ----------
    statistic, pvalue : float
        Welch's or the paired t, and its two-sided p-value from permuting subjects.
    reason : str
        One sentence: the finding, the difference and the group sizes.
    difference, interval
        The mean of a minus that of b, and its 95% confidence interval.
    effect_size, effect_interval
        Hedges' g, and its approximate 95% interval: the difference over the pooled standard deviation, or
        over that of the pairs' differences, corrected for its bias in small samples.
    auc : float
        The area under the ROC curve: the probability that `quantity` is higher in a subject of a than of b.
    a, b : dict
        Each subject's `quantity`: the mean over its recordings, channels and bands.
    names : (str, str)
        The labels of groups a and b.
    paired : bool
        Whether the same subjects are in both groups.
    method : str
        The measure.
    quantity : {"effect", "value"}
        The field of :class:`Irreversibility` that was compared.
    effects : dict
        For each of "a" and "b", each subject's effect, whichever quantity was compared.
    parts : tuple of Comparison
        One for each `band` and `channel`, where there are several.
    bands, channels : tuple of Comparison
        One for each band, from the means over channels; and for each channel, from the means over bands.
        Each of the three tuples is corrected as one family.
    qvalue : float
        In a part, the p-value adjusted for the false discovery rate in its family.
    correction, corrected_pvalue : str and float
        The correction for multiple tests, and the p-value after it.
    cluster : int or None
        With the cluster correction, the number of a part's cluster: 1 is the heaviest.
    methods_text : str
        A paragraph that describes the analysis, for the methods section of a paper.

    Examples
    --------
    >>> from arrowts import compare, simulate
    >>> a = [simulate.ar(0.6, 500, noise="exponential", rng=seed) for seed in range(8)]
    >>> b = [simulate.ar(0.6, 500, rng=seed) for seed in range(8)]
    >>> compare(a, b).auc
    1.0
    """

    statistic: float
    pvalue: float
    reason: str
    difference: float
    interval: tuple[float, float]
    auc: float
    a: dict[Hashable, float] = field(hash=False)
    b: dict[Hashable, float] = field(hash=False)
    qvalue: float = math.nan
    parts: tuple["Comparison", ...] = ()
    band: str | None = None
    channel: str | None = None
    notes: tuple[str, ...] = ()
    method: str = ""
    quantity: str = "effect"
    effects: dict[str, dict[Hashable, float]] = field(default_factory=dict, hash=False)
    effect_size: float = math.nan
    effect_interval: tuple[float, float] = (math.nan, math.nan)
    names: tuple[str, str] = ("a", "b")
    paired: bool = False
    bands: tuple["Comparison", ...] = ()
    channels: tuple["Comparison", ...] = ()
    correction: str = "fdr"
    corrected_pvalue: float = math.nan
    cluster: int | None = None
    methods_text: str = ""

    @property
    def name(self) -> str:
        """A part's band and channel."""
        return " ".join(filter(None, (self.band, self.channel)))

    @property
    def is_significant(self) -> bool:
        """Whether `corrected_pvalue` is at most 0.05."""
        return self.corrected_pvalue <= SIGNIFICANCE_LEVEL

    def row(self) -> dict[str, Any]:
        """Return the location and the statistics, as one row of a table."""
        row = {key: getattr(self, key) for key in ("band", "channel", "statistic", "pvalue", "qvalue", "auc")}
        row |= dict(zip(("difference", "low", "high"), (self.difference, *self.interval), strict=True))
        effect_sizes = (self.effect_size, *self.effect_interval)
        row |= dict(zip(("effect_size", "effect_low", "effect_high"), effect_sizes, strict=True))
        row |= {"corrected_pvalue": self.corrected_pvalue, "cluster": self.cluster}
        return row | {"n_a": len(self.a), "n_b": len(self.b)}

    def get_parts(self, by: str | None = None) -> tuple["Comparison", ...]:
        """Return `parts`; with `by`, `bands` or `channels`. If there are none, return itself alone."""
        if by is not None:
            check_choice("by", by, ("band", "channel"))
        return {None: self.parts, "band": self.bands, "channel": self.channels}[by] or (self,)

    def to_frame(self, by: str | None = None, *, subjects: bool = False) -> "DataFrame":
        """Return a row for each band and channel; with `by`, for each "band" or for each "channel".

        With `subjects`, each of those has a row for each subject, with its ``effect``, and its ``value`` if
        that was compared.
        """
        parts = self.get_parts(by)
        rows = [row for part in parts for row in (part._list_subject_rows() if subjects else [part.row()])]
        table = make_data_frame(rows)
        unused = [key for key in ("band", "channel", "cluster") if key in table and table[key].isna().all()]
        return table.drop(columns=unused)

    def _list_subject_rows(self) -> list[dict[str, Any]]:
        return [
            {"band": self.band, "channel": self.channel, "group": name, "subject": subject}
            | {"effect": self.effects[group][subject], self.quantity: mean}
            for group, name in zip("ab", self.names, strict=True)
            for subject, mean in getattr(self, group).items()
        ]

    def _get_displayed_parts(self) -> list["Comparison"]:
        """List the significant parts first, since only the first few are printed."""
        return sorted(self.parts, key=lambda part: not part.is_significant)

    def _format_headline(self) -> str:
        return f"p = {self.pvalue:.2g} (t = {self.statistic:.3g}, AUC {self.auc:.2f})"

    def _format_row(self) -> dict[str, str]:
        label = CORRECTIONS[self.correction]
        return {
            "part": self.name,
            label: f"{label} = {self.corrected_pvalue:.2g}",
            "g": f"g = {self.effect_size:.2f}",
            "AUC": f"AUC {self.auc:.2f}",
        }
