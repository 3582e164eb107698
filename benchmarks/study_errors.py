"""Error rates of the tests of a user's function, and of the corrections: python -m benchmarks.study_errors"""

import sys

import mne
import numpy as np
from scipy.spatial.distance import cdist

import arrowts
from arrowts import simulate, studies
from tests.reference.processes import GAUSSIAN, NULLS, OTHER_NULLS, PERIODIC_NULLS, REVERSIBLE
from tests.support.bids_study import make_table
from tests.support.rejection_rates import SIGNIFICANCE_LEVEL, estimate_rejection_rate, make_pvalue_function

PROCESSES = REVERSIBLE | NULLS | OTHER_NULLS | PERIODIC_NULLS
FUNCTIONS = {
    "cubed increments": lambda x: np.mean(np.diff(x) ** 3),
    "fraction of falls": lambda x: np.mean(np.diff(x) < 0),
    "linear slope": lambda x: (np.arange(len(x)) - (len(x) - 1) / 2) @ x,
}


def benchmark_functions(runs=300, lengths=(500, 2000)):
    rates = np.zeros((len(PROCESSES), len(FUNCTIONS), len(lengths)))
    for i, j, k in np.ndindex(rates.shape):
        process, function = list(PROCESSES.values())[i], list(FUNCTIONS.values())[j]
        rates[i, j, k] = estimate_rejection_rate(
            make_pvalue_function(function), process, lengths[k], runs, [i, j, k]
        )
    for name, row in zip(PROCESSES, rates, strict=True):
        print(f"{name:28} {row.mean():.1%}  ", " ".join(f"{rate:5.1%}" for rate in row.ravel()))
    worst_rate = rates.mean(axis=(1, 2)).max()
    print(f"Mean {rates.mean():.1%}; worst process {worst_rate:.1%}; worst cell {rates.max():.1%}")


def benchmark_direction(runs=300):
    function = FUNCTIONS["cubed increments"]

    def compute_pvalue(x, _):
        return float(arrowts.direction(x, function, threads=1).direction == "undecided")

    rates = [estimate_rejection_rate(compute_pvalue, process, 1000, runs) for process in GAUSSIAN.values()]
    print(f"direction decides {np.mean(rates):.1%} of Gaussian series; worst process {max(rates):.1%}")


def benchmark_surrogates(runs=100):
    function = FUNCTIONS["cubed increments"]

    def compute_pvalue(x, run):
        rng, series = np.random.default_rng(run), x.reshape(len(x), -1)[:, 0]
        null = [abs(function(arrowts.stats.surrogate(series, "reversal", rng=rng))) for _ in range(19)]
        return (1 + np.sum(np.array(null) >= abs(function(series)) * (1 - 1e-9))) / 20

    rates = [
        estimate_rejection_rate(compute_pvalue, p, 1000, runs, i)
        for i, p in enumerate((REVERSIBLE | NULLS | OTHER_NULLS).values())
    ]
    print(f"Reversal surrogates: mean {np.mean(rates):.1%}; worst process {max(rates):.1%}")


def benchmark_ramsey_rothman(runs=600):
    for noise in ("gaussian", "exponential"):
        series = (simulate.ar(0.6, 200, noise=noise, rng=run) for run in range(runs))
        results = [
            studies.ramsey_rothman(x, order=(1, 0), resamples=39, rng=run) for run, x in enumerate(series)
        ]
        rates = np.mean(
            [(r.pvalue <= SIGNIFICANCE_LEVEL, r.residual_pvalue <= SIGNIFICANCE_LEVEL) for r in results], 0
        )
        print(f"Ramsey-Rothman, AR(1) with {noise} noise: series {rates[0]:.1%}, residuals {rates[1]:.1%}")


def benchmark_corrections(runs=1000, subject_count=12):
    """Shuffle the labels of a study with skewed, spatially correlated effects and 5% of channels missing."""
    montage = mne.channels.make_standard_montage("biosemi16")
    positions = np.array(list(montage.get_positions()["ch_pos"].values()))
    table, rng = make_table(subject_count, names=montage.ch_names), np.random.default_rng(0)
    noise = rng.normal(size=(len(table) // 16, 16)) @ np.exp(-((cdist(positions, positions) / 0.06) ** 2))
    table["effect"] += 0.01 * np.exp(noise.ravel() / 2)
    indices, is_kept = np.arange(len(table)) // 32, rng.random(len(table)) > 0.05
    info = mne.create_info(montage.ch_names, 1, "eeg").set_montage(montage)
    for paired in (True, False):
        rejections = {name: [] for name in ("none", "fdr", "max-t", "cluster")}
        for run in range(runs):
            labels = np.tile([0, 1], (subject_count, 1))
            labels = rng.permuted(labels, axis=1).ravel() if paired else rng.permutation(labels.ravel())
            shuffled = table.assign(label=labels[indices], unit=indices // (2 if paired else 1))[is_kept]
            options = {"by": "label", "subjects": "unit", "paired": paired, "resamples": 999, "rng": run}
            for correction in ("max-t", "cluster"):
                parts = arrowts.compare(shuffled, correction=correction, montage=info, **options).parts
                rejections[correction].append(any(part.is_significant for part in parts))
            rejections["none"].append(any(part.pvalue <= SIGNIFICANCE_LEVEL for part in parts))
            rejections["fdr"].append(any(part.qvalue <= SIGNIFICANCE_LEVEL for part in parts))
        print("Paired:" if paired else "Unpaired:", *(f"{k} {np.mean(v):.1%}" for k, v in rejections.items()))


if __name__ == "__main__":
    for section in sys.argv[1:] or ("functions", "direction", "surrogates", "ramsey_rothman", "corrections"):
        globals()[f"benchmark_{section}"]()
