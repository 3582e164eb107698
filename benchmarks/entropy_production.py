"""`entropy_production` and `fit_noncausal_ar` against exact answers, and against NEEP.

python -m benchmarks.entropy_production {accuracy,equilibrium,coverage,ratchet,orders,scaling,speed}

Only `speed` needs PyTorch. No constant was chosen on the seeds from the default --seed up.
"""

import argparse
import time
import tracemalloc
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg, stats

import arrowts
from arrowts import simulate
from arrowts._utils.threads import limit_blas_threads

MILLION = 1_000_000
MAPS = (np.exp, lambda z: z**3, np.tanh, lambda z: -np.sinh(2 * z), np.cbrt)
BAND = (0.08, 0.13)
SPEED_RATIOS, MAX_TRAINING_SECONDS = (20, 100), 40  # the limit is for 100 times


def beads(count, hot, cold, n=MILLION, dt=0.01):
    return partial(simulate.bead_spring, np.linspace(hot, cold, count), n, dt=dt)


def distort(draw):
    """Apply a different monotonic map to each channel."""

    def draw_distorted(rng):
        sample = draw(rng=rng)
        columns = (sample.data / sample.data.std(axis=0)).T
        return replace(sample, data=np.column_stack([MAPS[i % len(MAPS)](z) for i, z in enumerate(columns)]))

    return draw_distorted


def reversible(draw):
    return lambda rng: simulate.Trajectories(draw(rng=rng), 0.0, 0.0)


def draw_mixed_sources(channel_count, n, rng):
    """Independent Gaussian AR(1) sources with different time constants, mixed instantaneously."""
    generator = np.random.default_rng(rng)
    sources = [simulate.ar(coef, n, rng=generator) for coef in np.linspace(0.2, 0.95, channel_count)]
    return np.column_stack(sources) @ generator.normal(size=(channel_count, channel_count))


def draw_modulated_sources(channel_count, n, rng):
    """The same, times one log-normal amplitude: reversible, with heavy tails."""
    generator = np.random.default_rng(rng)
    amplitudes = np.exp(0.1 * simulate.ar(0.98, n, rng=generator))
    return draw_mixed_sources(channel_count, n, generator) * amplitudes[:, None]


def report(name, draw, seeds, **options):
    """Print the errors, and how often the interval holds the exact rate.

    `noise` is ``sqrt(8 / total entropy)``: for weak driving, the least standard error without a known model.
    """
    start, values, hits, methods = time.process_time(), [], 0, Counter()
    for seed in seeds:
        sample = draw(rng=seed)
        result, exact = arrowts.entropy_production(sample, **options), sample.entropy_production
        values.append(result.value)
        hits += result.interval[0] <= exact <= result.interval[1]
        methods[result.method] += 1
    total_entropy = exact * result.samples / (sample.rate or 1)
    errors = np.array(values) / (exact or 1) - 1
    summary = (
        f"bias {errors.mean():+6.1%}  rms {np.sqrt(np.mean(errors**2)):5.1%}  "
        f"worst {np.abs(errors).max():5.1%}  noise {np.sqrt(8 / total_entropy):5.1%}"
        if exact
        else f"mean {np.mean(values):.2g}"
    )
    duration = time.process_time() - start
    print(
        f"{name:44}{exact:8.4f}  {summary}  held {hits}/{len(seeds)}  {dict(methods)} {duration:.0f} s",
        flush=True,
    )


def list_accuracy_cases():
    chains = {
        f"{count} beads, T {hot:g} to {cold:g}, dt {dt:g}": beads(count, hot, cold, dt=dt)
        for count, hot, cold, dt in (
            *((2, 10, 1, 0.01), (2, 10, 0.1, 0.01), (2, 3, 1, 0.01), (2, 3, 1, 0.1)),
            *((5, 10, 1, 0.01), (5, 10, 0.1, 0.01), (5, 3, 1, 0.1)),
        )
    }
    return (
        chains
        | {f"{name}, mapped": distort(draw) for name, draw in chains.items() if "10 to 1," in name}
        | {f"ring of {size}": partial(simulate.driven_ring, size, MILLION) for size in (3, 12, 30)}
        | {f"ratchet, V {v:g}": partial(simulate.flashing_ratchet, v, MILLION) for v in (0.5, 1.5, 3)}
        | {
            "32 beads, T 10 to 0.1, dt 0.01": beads(32, 10, 0.1),
            "32 beads, T 10 to 1, dt 0.1": beads(32, 10, 1, dt=0.1),
        }
        | {"tilted potential": partial(simulate.tilted_potential, 2, MILLION, amplitude=2)}
    )


def list_equilibrium_cases():
    cases = {}
    for count, n in ((2, 2_000), (8, 5_000), (32, 5_000), (64, 1_000), (64, 20_000)):
        cases[f"{count} beads, n {n}"] = beads(count, 1, 1, n, 0.1)
        cases[f"{count} mixed sources, n {n}"] = reversible(partial(draw_mixed_sources, count, n))
    for count, n in ((1, 2_000), (4, 2_000), (64, 5_000)):
        cases[f"{count} heavy-tailed, n {n}"] = reversible(partial(draw_modulated_sources, count, n))
    return cases | {
        "16 heavy-tailed, n 10000, in a band": reversible(partial(draw_modulated_sources, 16, 10_000)),
        "2 mixed sources, n 1000, in a band": reversible(partial(draw_mixed_sources, 2, 1_000)),
        "2 beads, dt 0.01, n 2000": beads(2, 1, 1, 2_000),
        "16 beads, mapped, n 5000": distort(beads(16, 1, 1, 5_000, 0.1)),
        "copula chain, n 2000": reversible(partial(simulate.symmetric_markov, 2_000, marginal=stats.expon())),
        "periodic potential, n 5000": partial(simulate.tilted_potential, 0, 5_000, dt=0.1),
        "ring of 3, n 500": partial(simulate.driven_ring, 3, 500, forward=0.3, backward=0.3),
        "ring of 30, n 5000": partial(simulate.driven_ring, 30, 5_000, forward=0.3, backward=0.3),
        "30 independent symbols, n 1000": reversible(
            lambda rng: np.random.default_rng(rng).integers(30, size=1_000)
        ),
        "sign of an AR(1), n 20000": reversible(lambda rng: simulate.ar(0.9, 20_000, rng=rng) > 0),
    }


def list_coverage_cases():
    return {
        "2 beads, n 5000": beads(2, 10, 1, 5_000),
        "2 beads, n 50000": beads(2, 10, 1, 50_000),
        "2 beads, n 50000, mapped": distort(beads(2, 10, 1, 50_000)),
        "5 beads, n 50000": beads(5, 10, 1, 50_000),
        "5 beads, dt 0.1, n 20000, mapped": distort(beads(5, 10, 1, 20_000, 0.1)),
        "32 beads, dt 0.1, n 20000": beads(32, 10, 0.1, 20_000, 0.1),
        "2 beads, 100 trajectories of 100": partial(beads(2, 10, 1, 100), trajectories=100),
        "ring of 3, n 1000": partial(simulate.driven_ring, 3, 1_000),
        "ring of 30, n 1000": partial(simulate.driven_ring, 30, 1_000),
        "ring of 30, n 20000": partial(simulate.driven_ring, 30, 20_000),
        "ratchet, V 1.5, n 5000": partial(simulate.flashing_ratchet, 1.5, 5_000),
        "ratchet, V 3, n 50000": partial(simulate.flashing_ratchet, 3, 50_000),
    }


def compute_observed_ratchet_rate(potential):
    """A repeated site reveals a switch, so the sites fix the hidden path up to swapping on and off."""
    weights = np.exp(potential * np.subtract.outer(np.arange(3), np.arange(3)) / 2) - np.eye(3)
    weights = np.block([[weights, np.eye(3)], [np.eye(3), 1 - np.eye(3)]])
    forward = weights / weights.sum(axis=1, keepdims=True)
    flux = np.linalg.matrix_power(forward, 4096)[0][:, None] * forward
    mask, swapped = flux > 0, np.roll(forward, 3, axis=(0, 1))
    return min(flux[mask] @ np.log(forward[mask] / reverse.T[mask]) for reverse in (forward, swapped))


def report_ratchet(seeds):
    """The exact rate in these rows is that of the sites alone, which no path divergence can exceed."""
    for potential in (1, 1.5, 3):
        exact = compute_observed_ratchet_rate(potential)

        def draw(rng, potential=potential, exact=exact):
            return replace(
                simulate.flashing_ratchet(potential, MILLION, hide_switch=True, rng=rng),
                entropy_production=exact,
            )

        report(f"sites alone, V {potential:g}", draw, seeds)
        if potential == 1.5:
            report("  words of 12 steps", draw, seeds, memory=12)


def report_orders(seeds):
    models = [([0.6], []), ([], [0.6]), ([0.3], [0.7]), ([0.8], [0.3]), ([0.5], [0.5]), ([0.5, -0.3], [])]
    models += [([], [0.5, 0.3]), ([0.5, -0.3], [0.6]), ([-0.4], [0.9, -0.4]), ([0.5, 0.3], [0.4, -0.4])]
    for lags, leads in models:
        fits = [
            arrowts.linear.fit_noncausal_ar(simulate.noncausal_ar(lags, leads, 1000, rng=s)) for s in seeds
        ]
        hits = sum(fit.order == (len(lags), len(leads)) for fit in fits)
        print(f"lags {lags!s:14}leads {leads!s:14}{hits}/{len(seeds)}", flush=True)


def time_estimate(sample):
    arrowts.entropy_production(sample)
    start = time.process_time()
    result = arrowts.entropy_production(sample)
    return result, time.process_time() - start


def report_scaling(seeds):
    for name, draw in {
        "2 beads": partial(simulate.bead_spring, [10, 1]),
        "ring of 12": partial(simulate.driven_ring, 12),
        "tilted potential": partial(simulate.tilted_potential, 2),
    }.items():
        for n in (MILLION // 4, MILLION, 4 * MILLION):
            duration = time_estimate(sample := draw(n, rng=seeds[0]))[1]
            tracemalloc.start()
            arrowts.entropy_production(sample)
            print(f"{name:18}n {n:8}  {duration:6.2f} s  {tracemalloc.get_traced_memory()[1] / 1e6:5.0f} MB")
            tracemalloc.stop()


def compute_exact_bead_entropies(x, temperatures, dt):
    size = len(temperatures)
    drift = np.eye(size, k=1) + np.eye(size, k=-1) - 2 * np.eye(size)
    covariance = linalg.solve_continuous_lyapunov(drift, -2 * np.diag(temperatures))
    lagged = linalg.expm(drift * dt) @ covariance
    joint = stats.multivariate_normal(cov=np.block([[covariance, lagged.T], [lagged, covariance]]))
    return joint.logpdf(np.c_[x[:-1], x[1:]]) - joint.logpdf(np.c_[x[1:], x[:-1]])


def report_speed(seeds):
    """Train NEEP for 20 and 100 times as long as one call takes, on one thread each.

    The error of the rate is mostly sampling error, common to both. The step error is the root mean
    square error in the entropy of a step, relative to that entropy's own.
    """
    from benchmarks.neep import NETWORKS, Neep

    for count in (2, 5):
        sample = beads(count, 10, 1)(rng=seeds[0])
        exact_steps = compute_exact_bead_entropies(sample.data, np.linspace(10, 1, count), 1 / sample.rate)
        result, duration = time_estimate(sample)

        def describe(steps, sample=sample, exact_steps=exact_steps):
            rate_error = steps.mean() * sample.rate / sample.entropy_production - 1
            step_error = np.linalg.norm(steps - exact_steps) / np.linalg.norm(exact_steps)
            return f"rate error {rate_error:+6.1%}, step error {step_error:5.1%}"

        print(f"{count} beads: arrowts, {duration:.2f} s: {describe(np.diff(result.entropy))}", flush=True)
        print(f"  the exact entropy of these steps: {describe(exact_steps)}")
        for network in NETWORKS:
            neep, elapsed = Neep(sample.data, network), 0.0
            for ratio in SPEED_RATIOS:
                neep.train((budget := min(ratio * duration, MAX_TRAINING_SECONDS * ratio / 100)) - elapsed)
                elapsed = budget
                label = f"NEEP, {network}, {budget:.1f} s ({budget / duration:.0f}x)"
                print(f"  {label}: {describe(neep.predict())}", flush=True)


# Each command's cases or function, and its default number of runs.
COMMANDS = {
    "accuracy": (list_accuracy_cases, 10),
    "equilibrium": (list_equilibrium_cases, 100),
    "coverage": (list_coverage_cases, 200),
    "ratchet": (report_ratchet, 10),
    "orders": (report_orders, 100),
    "scaling": (report_scaling, 1),
    "speed": (report_speed, 1),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("--seed", type=int, default=50_000)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    function, run_count = COMMANDS[arguments.command]
    run_seeds = range(arguments.seed, arguments.seed + (arguments.runs or run_count))
    with limit_blas_threads():
        if function.__name__.startswith("report"):
            function(run_seeds)
        else:
            for case_name, case_draw in function().items():
                if arguments.only in case_name:
                    band = BAND if case_name.endswith("in a band") else None
                    report(case_name, case_draw, run_seeds, method=arguments.method, band=band)
