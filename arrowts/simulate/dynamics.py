"""Deterministic systems: chaotic maps and flows, limit cycles and delay equations."""

from collections.abc import Mapping, Sequence

import numpy as np

from arrowts._utils.arrays import Floats, Indices, Seed
from arrowts._utils.errors import InputError, check_count, check_number
from arrowts._utils.jit import kernel

# One polynomial for each variable, as {monomial: coefficient}. "xxy" is x**2 * y, and "" the constant.
type Polynomials = Sequence[Mapping[str, float]]

VARIABLES, MAX_DEGREE = "xyz", 3
MAP_BURN_IN = 200
TRANSIENT_TIME = 50.0
MAX_TIME_STEP = 0.01  # of the Runge-Kutta method
DELAY_TIME_STEP, DELAY_TRANSIENT_TIME = 0.1, 500.0
MIN_INTERVAL, MAX_INTERVAL = 1e-3, 100.0


def logistic_map(n: int, r: float = 3.9, *, rng: Seed = 0) -> Floats:
    """Iterate the logistic map ``x[t] = r * x[t-1] * (1 - x[t-1])`` from a random state.

    Parameters
    ----------
    n : int
        The number of samples.
    r : float
        From 0 to 4. Most values above 3.57 give chaos.
    rng : int or numpy.random.Generator
        The seed or generator of the initial state. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> x = arrowts.simulate.logistic_map(100, 4)
    >>> np.allclose(x[1:], 4 * x[:-1] * (1 - x[:-1]))
    True
    """
    if not 0 <= r <= 4:
        raise InputError(f"r must be from 0 to 4; got {r!r}")
    return iterate_map([{"x": r, "xx": -r}], np.random.default_rng(rng).uniform(0.1, 0.9, 1), n)[:, 0]


def lorenz(n: int, interval: float = 0.05, *, rho: float = 28.0, rng: Seed = 0) -> Floats:
    """Integrate Lorenz's (1963) ``x' = 10 (y - x)``, ``y' = x (rho - z) - y``, ``z' = x y - 8 z / 3``.

    Parameters
    ----------
    n : int
        The number of samples.
    interval : float
        The time between samples.
    rho : float
        From 0 to 200. The default is chaotic.
    rng : int or numpy.random.Generator
        The seed or generator of the initial state. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n, 3)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.lorenz(200).shape
    (200, 3)
    """
    check_number("rho", rho, 0, 200)
    system: Polynomials = [{"y": 10, "x": -10}, {"x": rho, "xz": -1, "y": -1}, {"xy": 1, "z": -8 / 3}]
    return integrate_flow(system, np.random.default_rng(rng).normal([0, 0, rho]), n, interval)


def van_der_pol(n: int, mu: float = 5.0, interval: float = 0.1, *, rng: Seed = 0) -> Floats:
    """Integrate van der Pol's relaxation oscillator ``x'' = mu * (1 - x**2) * x' - x``.

    Parameters
    ----------
    n : int
        The number of samples.
    mu : float
        The damping, from 0 to 20.
    interval : float
        The time between samples.
    rng : int or numpy.random.Generator
        The seed or generator of the initial state. The default seed is fixed.

    Returns
    -------
    ndarray
        ``x``, of shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> float(arrowts.simulate.van_der_pol(500).max().round(1))
    2.0
    """
    check_number("mu", mu, 0, 20)
    system: Polynomials = [{"y": 1.0}, {"y": mu, "xxy": -mu, "x": -1}]
    return integrate_flow(system, np.random.default_rng(rng).uniform(-2, 2, 2), n, interval)[:, 0]


def mackey_glass(
    n: int, delay: float = 17.0, interval: float = 1.0, *, exponent: float = 10.0, rng: Seed = 0
) -> Floats:
    """Integrate Mackey and Glass's (1977) ``x' = 0.2 * y / (1 + y**exponent) - 0.1 * x``.

    Here ``y`` is ``x`` at `delay` earlier. The trapezoidal rule takes steps of 0.1.

    Parameters
    ----------
    n : int
        The number of samples.
    delay : float
        From 1 to 1,000, rounded to a step. From about 17 the default `exponent` gives chaos.
    interval : float
        The time between samples.
    exponent : float
        From 1 to 50.
    rng : int or numpy.random.Generator
        The seed or generator of the initial history. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.mackey_glass(200).shape
    (200,)
    """
    check_number("delay", delay, 1, 1000)
    check_number("interval", interval, MIN_INTERVAL, MAX_INTERVAL)
    check_number("exponent", exponent, 1, 50)
    steps = (delay + DELAY_TRANSIENT_TIME + interval * np.arange(check_count("n", n, 1))) / DELAY_TIME_STEP
    x = np.full(int(steps[-1]) + 2, np.random.default_rng(rng).uniform(0.3, 1.3))
    _integrate_delay_equation(x, round(delay / DELAY_TIME_STEP), float(exponent))
    return np.interp(steps, np.arange(len(x)), x)


def iterate_map(system: Polynomials, start: Floats, n: int) -> Floats:
    """Return `n` states of a polynomial map, after its transient."""
    return _iterate_map(*_tabulate_monomials(system), start, MAP_BURN_IN + check_count("n", n, 1))[-n:]


def integrate_flow(
    system: Polynomials, start: Floats, n: int, interval: float, max_time_step: float = MAX_TIME_STEP
) -> Floats:
    """Return `n` states of a polynomial differential equation, after its transient."""
    check_number("interval", interval, MIN_INTERVAL, MAX_INTERVAL)
    length = check_count("n", n, 1) + int(TRANSIENT_TIME / interval)
    substep_count = int(np.ceil(interval / max_time_step))
    coefs, indices = _tabulate_monomials(system)
    return _run_runge_kutta(coefs, indices, start, length, substep_count, interval / substep_count)[-n:]


def _tabulate_monomials(system: Polynomials) -> tuple[Floats, Indices]:
    """Return each monomial's coefficient, and its equation and factors. Factor -1 is the constant 1."""
    indices = [
        [equation, *(VARIABLES.find(factor) for factor in monomial.ljust(MAX_DEGREE))]
        for equation, polynomial in enumerate(system)
        for monomial in polynomial
    ]
    return np.array([coef for polynomial in system for coef in polynomial.values()], float), np.array(indices)


@kernel
def _evaluate_polynomials(coefs: Floats, indices: Indices, state: Floats, out: Floats) -> None:
    """`state` ends in an extra element, which is 1."""
    for i in range(len(out)):
        out[i] = 0.0
    for i in range(len(coefs)):
        out[indices[i, 0]] += coefs[i] * state[indices[i, 1]] * state[indices[i, 2]] * state[indices[i, 3]]


@kernel
def _iterate_map(coefs: Floats, indices: Indices, start: Floats, length: int) -> Floats:
    states, state = np.empty((length, len(start))), np.ones(len(start) + 1)
    for t in range(length):
        for i in range(len(start)):
            state[i] = states[t - 1, i] if t else start[i]
        _evaluate_polynomials(coefs, indices, state, states[t])
    return states


@kernel
def _run_runge_kutta(
    coefs: Floats, indices: Indices, start: Floats, length: int, substep_count: int, step: float
) -> Floats:
    size = len(start)
    states, state, trial = np.empty((length, size)), start.copy(), np.ones(size + 1)
    slope, change = np.zeros(size), np.zeros(size)
    for t in range(length):
        for _ in range(substep_count):
            for offset, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
                for i in range(size):
                    trial[i] = state[i] + offset * step * slope[i]
                _evaluate_polynomials(coefs, indices, trial, slope)
                for i in range(size):
                    change[i] += weight * step * slope[i]
            for i in range(size):
                states[t, i] = state[i] = state[i] + change[i]
                change[i] = 0.0
    return states


@kernel
def _integrate_delay_equation(x: Floats, lag: int, exponent: float) -> None:
    """Fill `x` after its first ``lag + 1`` elements."""
    decay = 0.1 * DELAY_TIME_STEP / 2
    production = 0.2 * x[0] / (1 + x[0] ** exponent)
    for t in range(lag + 1, len(x)):
        previous, production = production, 0.2 * x[t - lag] / (1 + x[t - lag] ** exponent)
        x[t] = ((1 - decay) * x[t - 1] + DELAY_TIME_STEP * (previous + production) / 2) / (1 + decay)
