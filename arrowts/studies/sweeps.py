"""Monte Carlo evaluation of methods over a grid of process parameters."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from arrowts._utils.arrays import Floats, Seed, as_seed
from arrowts._utils.display import make_data_frame
from arrowts._utils.errors import InputError, check_count
from arrowts._utils.parallel import Workers
from arrowts._utils.threads import limit_blas_threads
from arrowts.studies.grids import Process, as_process, draw_sample, list_grid_points
from arrowts.studies.scoring import COLUMNS, DEFAULT_METHODS, Methods, MethodSet

if TYPE_CHECKING:
    from pandas import DataFrame

MIN_TASKS = 64  # for load balancing, and for the resolution of the progress bar
MAX_RUNS_PER_TASK = 100


def sweep(
    process: Process,
    grid: Mapping[str, Any],
    methods: Methods = DEFAULT_METHODS,
    *,
    runs: int = 200,
    stationary: bool = False,
    test_functions: bool = False,
    rng: Seed = 0,
    jobs: int = 1,
    client: Any = None,
    progress: bool = True,
    **options: Any,
) -> "DataFrame":
    """Evaluate methods on a simulated process, at every point of a grid of its parameters.

    All methods receive the same realisations, and every second one is reversed. Run k has the same seed at
    every point (common random numbers), so a row depends on neither `jobs` nor the rest of the grid.

    Parameters
    ----------
    process : str or callable
        The name of a process or clip in :mod:`arrowts.simulate`, or a function that takes the parameters and
        ``rng`` by name, and returns input that runs forwards.
    grid : mapping
        For each parameter: one value, a list of values, or a dict of labelled values. A value that is itself
        a list goes inside another, as in ``{"coef": [[0.5, -0.3]]}``.
    methods : str, model, callable, or a list or labelled dict of those
        Methods of :func:`arrowts.direction` or of :func:`arrowts.irreversibility`, fitted models, or
        functions from the input to a verdict, a test with a ``pvalue``, or a number. A number gives the score
        ``f(x) - f(reversed x)``; one between 0 and 1 that reversal leaves unchanged is read as a p-value.
    runs : int
        The number of realisations at each point.
    stationary : bool
        Skip the removal of trends and seasonality in the single rules and the tests, as the slides do.
    test_functions : bool
        Pass each function to :func:`arrowts.irreversibility` as its statistic, and report that test's power.
    rng : int or numpy.random.Generator
        The seed.
    jobs : int
        The number of worker processes; -1 for one per core.
    client : dask.distributed.Client, optional
        Run the tasks on this cluster.
    progress : bool
        Show a progress bar, in a terminal or a notebook.
    **options
        For :func:`arrowts.direction`, such as ``order=1``. The tests take ``null``, ``resamples``, ``block``
        and ``band``, and each takes the settings that its measure has, such as ``lag=2``.

    Returns
    -------
    pandas.DataFrame
        A row for each point and method: the parameters, ``method``, ``runs``, ``accuracy`` (forced-choice
        accuracy), ``coverage`` (the fraction decided) and ``precision`` (selective accuracy: the fraction
        of those that are correct). Each has its 95% interval in ``_low`` and ``_high``. A test has only a
        coverage, its rejection rate at 0.05: the power, or on a reversible process the type I error rate.

    Examples
    --------
    >>> from arrowts import studies
    >>> table = studies.sweep("ar", {"coef": 0.6, "n": 500, "noise": ["gaussian", "uniform"]}, "mmd", runs=40)
    >>> table[["noise", "coverage"]].round(1)
          noise  coverage
    0  gaussian       0.0
    1   uniform       1.0
    """
    if not isinstance(grid, Mapping):
        raise InputError(f"grid must be a dict of parameters and their values; got {grid!r:.60}")
    if reserved_names := [name for name in grid if name in COLUMNS]:
        raise InputError(
            f"a parameter cannot be called {reserved_names[0]!r}, which is a column of the result"
        )
    function = as_process(process, list(grid))
    method_set = MethodSet.create(methods, options, stationary, test_functions)
    points, runs = list_grid_points(grid), check_count("runs", runs, 1)
    runs_per_task = min(max(runs * len(points) // MIN_TASKS, 1), MAX_RUNS_PER_TASK)
    run_ranges = [range(start, min(start + runs_per_task, runs)) for start in range(0, runs, runs_per_task)]
    results = Workers(jobs, client, timeout=None, progress=progress).map(
        partial(_score_runs, function, method_set, as_seed(rng)),
        [(point.parameters, run_range) for point in points for run_range in run_ranges],
    )
    outcomes_by_point = np.split(np.concatenate(results), len(points))
    return make_data_frame(
        [
            point.labels | row
            for point, outcomes in zip(points, outcomes_by_point, strict=True)
            for row in method_set.summarise_outcomes(outcomes)
        ]
    )


def _score_runs(
    process: Callable[..., Any], method_set: MethodSet, seed: int, task: tuple[dict[str, Any], range]
) -> Floats:
    parameters, runs = task
    with limit_blas_threads():
        return method_set.score_inputs(
            (draw_sample(process, parameters, np.random.default_rng([seed, run])), run % 2 == 1)
            for run in runs
        )
