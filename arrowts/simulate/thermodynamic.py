"""Stationary systems out of equilibrium, each with its exact entropy production rate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg

from arrowts._utils import limits
from arrowts._utils.arrays import Floats, Indices, Seed, as_sample, as_seed
from arrowts._utils.errors import InputError, check_count, check_number, check_positive
from arrowts._utils.jit import kernel
from arrowts.simulate.processes import _run_var_recursion

MAX_BEADS, MAX_RING_STATES = 512, 1024
MAX_ENERGY = 20  # in units of the temperature; the grid resolves potentials and forces up to this
GRID_SIZE = 512  # points on the circle, for the Fokker-Planck equation
MAX_SUBSTEP = 0.02  # of the fastest time scale of the Langevin equation
MAX_SUBSTEP_COUNT = 10_000
MIN_PROBABILITY = 1e-15  # below this, an entry of a matrix exponential is rounding error
RATCHET_SITES = 3


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Samples of a stationary system, and its exact entropy production rate.

    :func:`arrowts.entropy_production` takes it with its `rate`, and ``numpy.asarray`` gives `data`.

    Attributes
    ----------
    data : ndarray
        Shape ``(n,)`` or ``(n, channels)``; with `trajectories`, ``(trajectories, n, channels)``.
    entropy_production : float
        The exact rate of the sampled process, in nats per unit of time, or per step if `rate` is None.
    continuous_entropy_production : float
        The rate of the system in continuous time. Sampling can only lower it.
    rate : float or None
        Samples per unit of time. None for a system in discrete time.

    Examples
    --------
    >>> import arrowts
    >>> beads = arrowts.simulate.bead_spring([10, 1], 1000)
    >>> beads.data.shape, beads.rate, round(beads.continuous_entropy_production, 3)
    ((1000, 2), 100.0, 2.025)
    """

    data: NDArray[Any] = field(repr=False)
    entropy_production: float
    continuous_entropy_production: float
    rate: float | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.data, dtype=dtype, copy=copy)


def bead_spring(
    temperatures: ArrayLike, n: int, *, dt: float = 0.01, trajectories: int | None = None, rng: Seed = 0
) -> Trajectories:
    """Simulate a chain of overdamped beads between two walls, each bead in its own heat bath.

    Parameters
    ----------
    temperatures : array_like
        One for each bead, such as ``numpy.linspace(10, 1, 5)``. Equal temperatures give equilibrium.
    n : int
        The number of samples in a trajectory.
    dt : float
        The time between samples. The transition is exact for any `dt`.
    trajectories : int, optional
        The number of independent trajectories. By default there is one, and no axis for it.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    Trajectories
        With the displacements, of shape ``(n, beads)``.

    Notes
    -----
    With unit stiffness and friction, ``dx = A x dt + sqrt(2 T) dW``, where A has -2 on its diagonal and 1
    beside it. With ``D = diag(T)`` and the stationary covariance C, the rate in continuous time is
    ``trace(A' inv(D) A C) + trace(A)``. For two beads that is ``(T1 - T2)**2 / (4 T1 T2)``.

    Kim, Bae, Lee and Jeong (2020), Learning entropy production via neural networks, Phys. Rev. Lett. 125.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.simulate.bead_spring([10, 1], 1000, dt=0.5).entropy_production, 3)
    0.567
    """
    baths = as_sample(np.atleast_1d(temperatures), "temperatures", min_length=1)
    if baths.min() <= 0 or len(baths) > MAX_BEADS:
        raise InputError(f"temperatures must be at most {MAX_BEADS} positive numbers; got {baths!r:.80}")
    check_positive("dt", dt)
    size, generator = len(baths), np.random.default_rng(as_seed(rng))
    drift = np.eye(size, k=1) + np.eye(size, k=-1) - 2 * np.eye(size)
    covariance = linalg.solve_continuous_lyapunov(drift, -2 * np.diag(baths))
    propagator = linalg.expm(drift * dt)
    noise_covariance = covariance - propagator @ covariance @ propagator.T
    noise_factor, initial_factor = np.linalg.cholesky([noise_covariance, covariance])
    paths = generator.standard_normal((*_check_shape(trajectories, n, size), size))
    for path in paths:
        innovations = np.vstack([initial_factor @ path[0], path[1:] @ noise_factor.T])
        path[:] = _run_var_recursion(propagator[None], innovations)
    # The excess of the reversed path's residual covariance, in units of the noise.
    asymmetry = propagator @ covariance - covariance @ propagator.T
    excess = asymmetry @ propagator.T - propagator @ asymmetry
    sampled_rate = np.trace(np.linalg.solve(noise_covariance, excess)) / (2 * dt)
    continuous_rate = np.trace(drift.T / baths @ drift @ covariance) + np.trace(drift)
    rates = (0.0, 0.0) if np.ptp(baths) == 0 else (float(sampled_rate), float(continuous_rate))
    return Trajectories(paths if trajectories else paths[0], *rates, 1 / dt)


def driven_ring(
    states: int,
    n: int,
    *,
    forward: float = 0.5,
    backward: float = 0.25,
    trajectories: int | None = None,
    rng: Seed = 0,
) -> Trajectories:
    """Simulate a biased random walk on a ring, whose rate is ``(p - q) log(p / q)`` nats a step.

    Parameters
    ----------
    states : int
        The number of states, at least 3.
    n : int
        The number of samples in a trajectory.
    forward, backward : float
        The probabilities p and q of a step each way. With the remainder, the walk stays.
    trajectories, rng
        As for :func:`bead_spring`.

    Returns
    -------
    Trajectories
        With integer states from 0.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.simulate.driven_ring(12, 1000).entropy_production, 4)
    0.1733
    """
    identity = np.eye(check_count("states", states, 3, MAX_RING_STATES))
    check_positive("forward", forward)
    check_positive("backward", backward)
    if forward + backward > 1:
        raise InputError(f"forward + backward must be at most 1; got {forward!r} + {backward!r}")
    moves = forward * np.roll(identity, 1, axis=1) + backward * np.roll(identity, -1, axis=1)
    return _simulate_chain(moves + (1 - forward - backward) * identity, n, trajectories, rng)


def flashing_ratchet(
    potential: float, n: int, *, hide_switch: bool = False, trajectories: int | None = None, rng: Seed = 0
) -> Trajectories:
    """Simulate a particle on three sites, in a potential ``U = (0, V, 2V)`` that switches on and off.

    Parameters
    ----------
    potential : float
        V, in units of the temperature.
    n : int
        The number of samples in a trajectory.
    hide_switch : bool
        Record only the site. `entropy_production` remains that of the full system, which an estimate from
        the sites can only bound from below.
    trajectories, rng
        As for :func:`bead_spring`.

    Returns
    -------
    Trajectories
        With the states 0 to 2 while the potential is on, and 3 to 5 while it is off.

    Notes
    -----
    A move from site i to site j has weight ``exp((U[i] - U[j]) / 2)`` with the potential on, and 1 with it
    off. Switching has weight 1. Each state's weights are normalised to probabilities.

    Kim, Bae, Lee and Jeong (2020), Learning entropy production via neural networks, Phys. Rev. Lett. 125.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.simulate.flashing_ratchet(1.5, 1000).entropy_production, 4)
    0.1306
    """
    check_number("potential", potential, -MAX_ENERGY, MAX_ENERGY)
    energies, switching = potential * np.arange(RATCHET_SITES), np.eye(RATCHET_SITES)
    moves = np.exp((energies[:, None] - energies) / 2)
    weights = np.block([[moves - switching, switching], [switching, 1 - switching]])
    sample = _simulate_chain(weights / weights.sum(axis=1, keepdims=True), n, trajectories, rng)
    if hide_switch:
        np.remainder(sample.data, RATCHET_SITES, out=sample.data)
    return sample


def tilted_potential(
    force: float,
    n: int,
    *,
    amplitude: float = 1.0,
    dt: float = 0.01,
    trajectories: int | None = None,
    rng: Seed = 0,
) -> Trajectories:
    """Simulate an overdamped particle that a constant force drives through a periodic potential.

    Parameters
    ----------
    force : float
        The constant force. Zero gives equilibrium.
    n : int
        The number of samples in a trajectory.
    amplitude : float
        The potential is ``amplitude * cos(x)``. The temperature and the friction are 1.
    dt : float
        The time between samples.
    trajectories, rng
        As for :func:`bead_spring`.

    Returns
    -------
    Trajectories
        With the position on the circle, from 0 to 2 pi. ``numpy.unwrap`` gives the distance travelled.

    Notes
    -----
    ``dx = (force + amplitude sin(x)) dt + sqrt(2) dW`` is integrated by Heun's method, in substeps. The rate
    in continuous time is the force times the mean velocity. Both rates come from the Fokker-Planck equation
    on a grid of 512 points.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.simulate.tilted_potential(2, 1000, amplitude=0).entropy_production, 2)
    4.0
    """
    check_number("force", force, -MAX_ENERGY, MAX_ENERGY)
    check_number("amplitude", amplitude, -MAX_ENERGY, MAX_ENERGY)
    check_positive("dt", dt)
    max_substep = MAX_SUBSTEP / max(1, abs(force) + abs(amplitude))
    check_number("dt", dt, 0, MAX_SUBSTEP_COUNT * max_substep)
    spacing = 2 * np.pi / GRID_SIZE
    grid, shift = spacing * np.arange(GRID_SIZE), np.roll(np.eye(GRID_SIZE), 1, axis=1)
    work = force * spacing + amplitude * (np.cos(grid) - np.cos(grid + spacing))  # of a jump to the right
    jump_rates = (np.exp(work / 2)[:, None] * shift + np.exp(-work / 2) * shift.T) / spacing**2
    rate_matrix = jump_rates - np.diag(jump_rates.sum(axis=1))
    stationary = _solve_stationary_distribution(rate_matrix)
    generator = np.random.default_rng(as_seed(rng))
    paths = np.empty(_check_shape(trajectories, n))
    paths[:, 0] = generator.choice(grid, len(paths), p=stationary)
    substep_count = int(np.ceil(dt / max_substep))
    _integrate_langevin(paths, float(force), float(amplitude), dt / substep_count, substep_count, generator)
    return Trajectories(
        paths[..., None] if trajectories else paths[0],
        _compute_flux_divergence(stationary[:, None] * linalg.expm(rate_matrix * dt)) / dt,
        _compute_flux_divergence(stationary[:, None] * jump_rates),
        1 / dt,
    )


def _check_shape(trajectories: int | None, n: int, channel_count: int = 1) -> tuple[int, int]:
    trajectory_count = 1 if trajectories is None else check_count("trajectories", trajectories, 1)
    limits.HELD_SAMPLES._replace(advice="").check(trajectory_count * check_count("n", n, 1) * channel_count)
    return trajectory_count, n


def _simulate_chain(transitions: Floats, n: int, trajectories: int | None, rng: Seed) -> Trajectories:
    stationary = _solve_stationary_distribution(transitions - np.eye(len(transitions)))
    uniform = np.random.default_rng(as_seed(rng)).random(_check_shape(trajectories, n))
    paths = _sample_chain(np.vstack([transitions, stationary]).cumsum(axis=1), uniform)
    exact_rate = _compute_flux_divergence(stationary[:, None] * transitions)
    return Trajectories(paths[..., None] if trajectories else paths[0], exact_rate, exact_rate)


def _solve_stationary_distribution(rate_matrix: Floats) -> Floats:
    weights = np.abs(linalg.svd(rate_matrix.T)[2][-1])
    return weights / weights.sum()


def _compute_flux_divergence(flux: Floats) -> float:
    """Return ``sum(J[i, j] log(J[i, j] / J[j, i]))``, rounded so that equilibrium gives exactly 0."""
    mask = np.minimum(flux, flux.T) > MIN_PROBABILITY
    return round(float((flux - flux.T)[mask] @ np.log(flux[mask] / flux.T[mask])) / 2, 13)


@kernel
def _sample_chain(cumulative: Floats, uniform: Floats) -> Indices:
    """Invert each row of cumulative probabilities. The last row is the initial distribution."""
    paths, state_count = np.empty(uniform.shape, np.intp), cumulative.shape[1]
    for path in range(len(paths)):
        state = state_count
        for t in range(paths.shape[1]):
            row, state = cumulative[state], 0
            while state < state_count - 1 and row[state] <= uniform[path, t]:
                state += 1
            paths[path, t] = state
    return paths


@kernel
def _integrate_langevin(
    paths: Floats, force: float, amplitude: float, substep: float, substep_count: int, generator: Any
) -> None:
    """Continue each row of `paths` from its first entry, by Heun's method."""
    for path in range(len(paths)):
        x = paths[path, 0]
        for t in range(1, paths.shape[1]):
            for _ in range(substep_count):
                shift = force * substep + np.sqrt(2 * substep) * generator.standard_normal()
                slope = amplitude * np.sin(x) * substep
                x += shift + (slope + amplitude * np.sin(x + shift + slope) * substep) / 2
            paths[path, t] = x = x % (2 * np.pi)
