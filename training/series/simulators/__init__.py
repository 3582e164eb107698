"""Families of simulated series with random parameters. A simulator takes a length and a generator."""

from training.series.simulators import deterministic, random_equations, responses, reversible, stochastic

# Each family's simulator, and its relative frequency.
FAMILIES = {
    "linear": (stochastic.simulate_linear_process, 3.5),
    "threshold": (stochastic.simulate_threshold_process, 2),
    "volatility": (stochastic.simulate_volatility, 0.8),
    "counts": (stochastic.simulate_counts, 1.5),
    "ramps": (stochastic.simulate_ramps, 0.4),
    "bubbles": (stochastic.simulate_bubbles, 1.5),
    "pulses": (responses.simulate_pulses, 2),
    "relaxation": (responses.simulate_relaxation, 0.8),
    "shot noise": (responses.simulate_shot_noise, 2.5),
    "heartbeats": (responses.simulate_heartbeats, 0.8),
    "earthquakes": (responses.simulate_earthquake, 0.4),
    "daily cycles": (responses.simulate_daily_cycle, 0.6),
    "limit cycles": (deterministic.simulate_limit_cycle, 0.6),
    "maps": (deterministic.simulate_chaotic_map, 0.5),
    "flows": (deterministic.simulate_chaotic_flow, 0.8),
    "delay equations": (deterministic.simulate_delay_equation, 0.8),
    "random autoregressions": (random_equations.simulate_nonlinear_ar, 2.5),
    "random maps": (random_equations.simulate_random_map, 1.2),
    "random flows": (random_equations.simulate_random_flow, 1),
    "rings": (reversible.simulate_driven_ring, 0.3),
    "reversible": (reversible.simulate_reversible_process, 2),
    "interpolated": (reversible.simulate_interpolation, 1),
    "trends": (reversible.simulate_trend, 1),
    "reversible bursts": (reversible.simulate_reversible_bursts, 1.5),
}
# These mostly stay clean: once degraded, they resemble real series whose arrows differ.
IDEALISED_FAMILIES = {
    *("threshold", "counts", "ramps", "bubbles", "limit cycles", "maps", "flows", "delay equations"),
    *("random autoregressions", "random maps", "random flows", "interpolated", "trends", "linear"),
}
