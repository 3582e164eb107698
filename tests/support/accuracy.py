"""Accuracy of the direction methods on simulated and recorded data."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd

import arrowts
from arrowts import simulate
from arrowts.studies.scoring import MethodSet
from tests.support import corpus

SEED = 2027
AR_COEFFICIENTS = ([0.2], [0.4], [0.618], [-0.618], [0.8], [0.5, -0.3], [0.4, 0.25])
PUBLISHED_METHODS = ("hsic", "cumulant", "mmd", "kl")


def count_forced_choice_errors(
    noises, runs, methods=("likelihood", *PUBLISHED_METHODS), lengths=(100, 200, 500)
):
    """Count errors by noise family. All methods get the same series, and share the fit that BIC selects."""
    rng, cases = np.random.default_rng(SEED), list(product(noises, AR_COEFFICIENTS, lengths, range(runs)))
    series = ((simulate.ar(coef, n, noise=noises[name], rng=rng), False) for name, coef, n, _ in cases)
    scores = MethodSet.create(methods, {}, stationary=False).score_inputs(series)[:, :, 0]
    table = pd.DataFrame(scores <= 0, columns=list(methods))
    table.insert(0, "runs", 1)
    return table.groupby(pd.Series([case[0] for case in cases], name="noise"), sort=False).sum()


def estimate_verdict_rates(processes, methods, runs, lengths=(100, 500, 3000)):
    """Return the fraction of series that are not undecided, by process and method."""
    rng, rows = np.random.default_rng(SEED), []
    for (name, process), n, _ in product(processes.items(), lengths, range(runs)):
        x = process(n, rng)
        rows.append(
            {"process": name} | {m: arrowts.direction(x, m).direction != "undecided" for m in methods}
        )
    return pd.DataFrame(rows).groupby("process", sort=False).mean()


def classify_linear_series(noises, models, lengths, runs):
    """Return one row per simulated ARMA series, with the outcome of `auto`."""
    rng, rows = np.random.default_rng(SEED), []
    for (name, noise), (coef, ma), n, _ in product(noises.items(), models, lengths, range(runs)):
        direction = arrowts.direction(simulate.arma(coef, ma, n, noise=noise, rng=rng)).direction
        rows.append((name, n, 1, direction == "forward", direction == "backward"))
    return pd.DataFrame(rows, columns=["noise", "n", "runs", "right", "wrong"])


def classify_corpus_recordings(methods):
    """Return one row per method and channel, and one per method and multichannel recording."""
    rows = []
    for family, values in corpus.iter_recordings():
        for method in methods:
            verdict = arrowts.direction(arrowts.Recording(values), method)
            rows += [(method, family, part.direction, part.score) for part in verdict.parts]
            if len(verdict.parts) > 1:
                rows.append((method, "pooled recordings", verdict.direction, verdict.score))
    table = pd.DataFrame(rows, columns=["method", "family", "direction", "score"])
    right, wrong = table.direction == "forward", table.direction == "backward"
    return table.assign(right=right, wrong=wrong, forced=(np.sign(table.score) + 1) / 2)


@cache
def render_collision_videos(count):
    """Render `count` videos that vary in ball count, friction, noise, shake and shutter readout."""
    return [
        simulate.rolling_balls(
            60 + 10 * (k % 3),
            balls=2 + k % 5,
            friction=0.02 + 0.01 * (k % 4),
            noise=1 + k % 2,
            shake=k % 3 / 2,
            readout=k % 2 / 2,
            rng=k,
        ).video
        for k in range(count)
    ]
