"""Textbook maps, flows and oscillators with random parameters."""

from arrowts import simulate
from arrowts.simulate.dynamics import integrate_flow, iterate_map
from training.series.simulators.parameters import choose, draw_log_uniform


def simulate_limit_cycle(n, rng):
    """Van der Pol, FitzHugh-Nagumo or the Brusselator."""
    mu, rate, current, b = rng.uniform([0.5, 0.04, 0.4, 2.2], [10, 0.15, 1.2, 3.5])
    if rng.random() < 0.5:
        return simulate.van_der_pol(n, mu, draw_log_uniform(rng, 0.01, 0.7), rng=rng)
    neuron = [{"x": 1, "xxx": -1 / 3, "y": -1, "": current}, {"x": rate, "": 0.7 * rate, "y": -0.8 * rate}]
    brusselator = [{"": 1, "xxy": 1, "x": -b - 1}, {"x": b, "xxy": -1}]
    system, time_scale = choose(rng, (neuron, 4.0), (brusselator, 0.7))
    interval = time_scale * draw_log_uniform(rng, 0.04, 0.7)
    return integrate_flow(system, rng.uniform(0.5, 2, 2), n, interval, time_scale / 15)[:, rng.integers(2)]


def simulate_chaotic_map(n, rng):
    """The logistic, Henon or cubic map."""
    r, a, b, c = rng.uniform([3.65, 1.1, 0.1, 2.5], [4, 1.4, 0.3, 3])
    logistic = [{"x": choose(rng, r, r, 4) * 1.0}]
    logistic[0]["xx"] = -logistic[0]["x"]
    system = choose(rng, logistic, logistic, [{"": 1, "xx": -a, "y": 1}, {"x": b}], [{"x": c, "xxx": -1}])
    return iterate_map(system, rng.uniform(0.05, 0.2, len(system)), n)[:, 0]


def simulate_chaotic_flow(n, rng):
    """A coordinate of the Lorenz or the Roessler system."""
    if rng.random() < 0.6:
        rho = choose(rng, 28, rng.uniform(25, 60))
        return simulate.lorenz(n, draw_log_uniform(rng, 0.008, 0.25), rho=rho, rng=rng)[
            :, choose(rng, 0, 0, 1, 2)
        ]
    a, c = rng.uniform([0.1, 4.5], [0.25, 10])
    system = [{"y": -1, "z": -1}, {"x": 1, "y": a}, {"": 0.2, "xz": 1, "z": -c}]
    states = integrate_flow(system, rng.uniform(1, 4, 3), n, draw_log_uniform(rng, 0.05, 1.2), 0.05)
    return states[:, choose(rng, 0, 0, 1, 2)]


def simulate_delay_equation(n, rng):
    delay, exponent = choose(rng, 17, draw_log_uniform(rng, 10, 60)), choose(rng, 10, rng.uniform(7, 14))
    return simulate.mackey_glass(n, delay, draw_log_uniform(rng, 0.3, 7), exponent=exponent, rng=rng)
