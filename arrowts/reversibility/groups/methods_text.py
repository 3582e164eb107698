"""A paragraph that describes a study's analysis, for the methods section of a paper."""

import inspect
import math
import re
from typing import TYPE_CHECKING

import arrowts
from arrowts.reversibility.bands import NAMED_BANDS
from arrowts.reversibility.dissipation.result import MEASURE_NAME
from arrowts.reversibility.groups.result import Comparison
from arrowts.reversibility.measures import NAMED_MEASURES
from arrowts.stats.familywise_error import CLUSTER_FORMING_PVALUE

if TYPE_CHECKING:
    from pandas import DataFrame

# A measure's docstring starts its last paragraph with the authors and the year.
CITATION = re.compile(r"^([A-Z][^\n(`]*) \((\d{4})\),", re.MULTILINE)
CORRECTION_TEXTS = {
    "fdr": "the false discovery rate was controlled at 0.05 (Benjamini and Hochberg, 1995)",
    "max-t": "the family-wise error rate was controlled at 0.05 by the permutation distribution of the "
    "largest absolute t (Nichols and Holmes, 2002)",
    "cluster": "the family-wise error rate was controlled at 0.05 by a cluster-mass permutation test (Maris "
    "and Oostenveld, 2007). A cluster joined channels that are neighbours by MNE-Python's adjacency, within "
    f"one band, with t of one sign and two-sided p < {CLUSTER_FORMING_PVALUE}",
    "none": "no correction was applied",
}


def describe_measurement(table: "DataFrame", method_name: str, quantity: str) -> str:
    """Describe how the rows of a result table were measured, as far as its columns tell."""
    if method_name == MEASURE_NAME:
        return f"The entropy production rate was estimated with arrowts {arrowts.__version__}."
    if not method_name:
        return f"Values were compared with arrowts {arrowts.__version__}."
    channel_count, rates = table.channel.nunique(), table.rate.dropna().unique()
    scope = f" in each of {channel_count:,} channels" if channel_count > 1 else ""
    scope += f", sampled at {rates[0]:g} Hz" if len(rates) == 1 else ""
    options = [text for text in table.options.dropna().unique() if text]
    scope += f" (options: {'; '.join(options)})" if options else ""
    measure = _name_measure(method_name)
    sentences = [
        f"Time irreversibility was measured with arrowts {arrowts.__version__}, by {measure}{scope}."
    ]
    if bands := [_name_band(name, bool(len(rates))) for name in table.band.dropna().unique()]:
        sentences.append(
            f"Signals were first filtered with zero phase (fourth-order Butterworth) to {', '.join(bands)}."
        )
    if quantity == "effect" and not any("detrend=False" in text for text in options):
        sentences.append("Clear trends and time-symmetric cycles were removed.")
    if table.start.notna().any():
        sentences.append("Windows or epochs were measured separately.")
    if quantity == "effect":
        sentences.append(
            "The quantity analysed was the effect size: the measure without its sign, corrected for its bias "
            "under a null in which blocks of time are reversed at random."
        )
    else:
        sentences.append("The quantity analysed was the value of the measure.")
    return " ".join(sentences)


def describe_comparison(result: Comparison, table: "DataFrame", resamples: int) -> str:
    """Describe the measurement, the test and the correction."""
    sizes = len(result.a), len(result.b)
    first, second = result.names
    if result.paired:
        test = f"The conditions {first} and {second} were compared in {sizes[0]:,} subjects by the paired t"
        distinct_count, unit = 2 ** sizes[0], "sign flips of the subjects' differences"
    else:
        test = f"The groups {first} (n = {sizes[0]}) and {second} (n = {sizes[1]}) were compared by Welch's t"
        distinct_count, unit = math.comb(sum(sizes), sizes[0]), "permutations of the subjects"
    permutations = f"all {distinct_count:,}" if distinct_count <= resamples else f"{resamples:,} random"
    sentences = [
        describe_measurement(table, result.method, result.quantity),
        "Each subject contributed one mean to each test, weighted by the number of samples."
        * bool(result.method),
        f"{test} statistic, with a two-sided p-value from {permutations} {unit}.",
    ]
    if result.parts:
        family = " and ".join(name for name in ("bands", "channels") if getattr(result, name))
        sentences.append(
            f"Over the {len(result.parts):,} tests of {family}, {CORRECTION_TEXTS[result.correction]}."
        )
    standardiser = "standard deviation of the differences" if result.paired else "pooled standard deviation"
    sentences.append(
        f"Standardised differences are Hedges' g, from the {standardiser}, with 95% confidence intervals."
    )
    return " ".join(filter(None, sentences))


def _name_measure(name: str) -> str:
    if name == "omnibus":
        return "its omnibus measure (time-antisymmetric features, pooled over lags and scales)"
    if name not in NAMED_MEASURES:
        return f"the function {name.removesuffix(' (function)')}"
    citation = CITATION.search(inspect.getdoc(NAMED_MEASURES[name].function) or "")
    return f"the measure {name}" + (f" ({citation[1]}, {citation[2]})" if citation else "")


def _name_band(name: str, has_rate: bool) -> str:
    if name in NAMED_BANDS:
        return "{} ({}-{} Hz)".format(name, *NAMED_BANDS[name])
    return f"{name} Hz" if has_rate and re.fullmatch(r"[\d.]+-[\d.]+", name) else name
