"""Comparing irreversibility between two groups, with the subject as the unit."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from arrowts._utils.arrays import Seed, as_seed
from arrowts._utils.errors import check_choice, check_count
from arrowts._utils.parallel import Workers
from arrowts._utils.threads import resolve_thread_count
from arrowts.reversibility.api import validate_options
from arrowts.reversibility.config import MAX_RESAMPLES, get_method_name
from arrowts.reversibility.groups.inference import Inference, compare_study
from arrowts.reversibility.groups.items import Measurement
from arrowts.reversibility.groups.result import CORRECTIONS
from arrowts.reversibility.groups.result import Comparison as Comparison
from arrowts.reversibility.groups.sources import Design, load_study
from arrowts.reversibility.measures import Method


def compare(
    a: Any,
    b: Any = None,
    method: Method | None = None,
    *,
    by: str | None = None,
    groups: Sequence[Any] | None = None,
    paired: bool = False,
    subjects: str | tuple[Sequence[Hashable], Sequence[Hashable]] | None = None,
    where: Mapping[str, Any] | None = None,
    participants: Any = None,
    quantity: str | None = None,
    correction: str = "fdr",
    montage: Any = None,
    resamples: int = 9999,
    rng: Seed = 0,
    threads: int | None = None,
    jobs: int | None = None,
    client: Any = None,
    **options: Any,
) -> Comparison:
    """Test whether one group is more irreversible than another, or differs in a signed measure.

    Each subject gives one number, so more channels or epochs never count as more evidence. Where that number
    depends on length, longer recordings are covered by overlapping windows as long as the shortest.

    Parameters
    ----------
    a, b : list, dict, DataFrame or path
        A group is a result table, in memory or saved; a directory of recordings; or a list of numbers, of
        results that have a ``value``, or of inputs of :func:`irreversibility`. A dict names their subjects.
        With `by`, `a` holds both groups and `b` is omitted.
    method : str or callable, optional
        As for :func:`irreversibility`. By default, that of the results, or "omnibus".
    by : str, optional
        The column that defines the groups, such as "task", "session", "epoch" or "directory"; or a column of
        `participants`.
    groups : (str, str), optional
        The values of `by` that are groups a and b; by default its two values, sorted. Without `by`, labels.
    paired : bool
        The same subjects are in both groups.
    subjects : str or (sequence, sequence), optional
        The column of the subjects, or the subject of each item of `a` and of `b`. By default, the BIDS
        subject. Otherwise each input is a subject: files pair by name, and lists by order.
    where : dict, optional
        Keep the rows with these values, as in ``{"session": "1", "band": ["alpha", "beta"]}``.
    participants : path or DataFrame, optional
        A row for each subject, named in ``participant_id``. By default, the data set's participants.tsv.
    quantity : {"value", "effect"}, optional
        What to compare. By default, the published value of a signed measure such as "porta", and otherwise
        the effect size. Choose "effect" where polarity is arbitrary, so that signed values would cancel.
    correction : {"fdr", "max-t", "cluster", "none"}
        The correction over bands and channels, which gives each part's ``corrected_pvalue``.
    montage : str, path or MNE object, optional
        The sensors' positions for "cluster", as for :func:`arrowts.plot.topomap`.
    resamples : int
        Permutations of the subjects. If there are no more distinct ones, all are used.
    rng : int or numpy.random.Generator
        The seed of the permutations and of each effect size.
    threads, jobs, client : optional
        Measure recordings on threads, or as :func:`batch` does. The result does not depend on them.
    **options
        For :func:`irreversibility`, such as ``band``, ``channels``, ``epochs`` or ``window``.

    Returns
    -------
    Comparison
        With ``pvalue``, ``difference``, ``interval``, ``effect_size``, ``parts``, ``bands``, ``channels``,
        ``methods_text`` and ``to_frame()``.

    Notes
    -----
    The statistic is Welch's ``t = (mean(a) - mean(b)) / sqrt(var(a) / len(a) + var(b) / len(b))`` of the
    subjects' means, or the paired t. Its two-sided p-value is from a permutation test. "max-t" ranks each
    ``abs(t)`` among the permutations' largest. "cluster" does that for the sum of ``abs(t)`` over
    neighbouring channels of one band that have p < 0.05 and one sign.

    References
    ----------
    Benjamini and Hochberg (1995) for "fdr"; Nichols and Holmes (2002), Hum. Brain Mapp. 15, for "max-t";
    Maris and Oostenveld (2007), J. Neurosci. Methods 164, for "cluster".

    Examples
    --------
    >>> from arrowts import compare, simulate
    >>> a = [simulate.ar(0.6, 500, noise="exponential", rng=seed) for seed in range(8)]
    >>> b = [simulate.ar(0.6, 500, rng=seed) for seed in range(8)]
    >>> compare(a, b, "skewness", paired=True).pvalue
    0.0078125
    >>> round(compare([58.1, 55.4, 57.0, 56.3], [50.3, 49.1, 51.8, 50.0]).difference, 2)
    6.4
    """
    check_count("resamples", resamples, 1, MAX_RESAMPLES)
    check_choice("correction", correction, CORRECTIONS)
    if quantity is not None:
        check_choice("quantity", quantity, ("value", "effect"))
    validate_options(options | {"method": "omnibus" if method is None else method})
    seed, workers = as_seed(rng), None
    if jobs is not None or client is not None:
        workers = Workers(1 if jobs is None else jobs, client, isolated=True, progress=True)
    measurement = Measurement(
        method, quantity, options, rng if type(rng) is int else seed, resolve_thread_count(threads), workers
    )
    study = load_study(a, b, Design(by, groups, paired, subjects, where, participants), measurement)
    inference = Inference(paired, correction, montage, resamples, seed)
    return compare_study(study, None if method is None else get_method_name(method), quantity, inference)
