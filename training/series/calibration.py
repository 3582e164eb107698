"""From networks to calibrated models. Every score comes from a network that did not see its source."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import log_expit
from sklearn.linear_model import LogisticRegression

from arrowts import Recording
from arrowts.classification.models.auto_series import score_channels
from arrowts.classification.models.fitting import fit_calibration, fit_logistic_regression
from arrowts.classification.models.network_model import NetworkModel, compute_linear_inputs
from arrowts.classification.models.series_network import SeriesNetwork
from arrowts.classification.options import Options
from arrowts.cues.pyramid import LEVEL_COUNT
from training.series import examples
from training.series.sources import load_series_table

SIMULATION_COUNT, SIMULATION_SEED = 500, 2**40  # for each network; no training example has this seed
MAX_LOGITS = (2.5, 3.0, 3.5, 4.0, 4.5)  # the last keeps every probability under 0.99
POOLING_EXPONENTS = np.linspace(0, 0.5, 11)


def make_uncalibrated_model(weights):
    network = SeriesNetwork({name: array.astype(float) for name, array in weights.items()})
    return NetworkModel(
        network, np.zeros(2), 1.0, MAX_LOGITS[-1], 0.0, np.empty((0, len(weights["context_mean"])))
    )


def measure_evidence(model, x):
    """Return the raw score and the two linear inputs."""
    _, linear, evidence = score_channels(model.linear_rule, model.compute_evidence, Recording(x), Options())[
        0
    ]
    return 0.0 if evidence is None else evidence.terms[LEVEL_COUNT].sum(), *compute_linear_inputs(
        linear.verdict, 1
    )


def score_fold(model, fold, excluded_origins):
    """Return the evidence of a fold's real series, and of new simulations."""
    rng = np.random.default_rng([SIMULATION_SEED, fold])
    simulations = [
        examples.draw_example(rng, examples.draw_origin(rng, excluded_origins, simulated_fraction=1))
        for _ in range(SIMULATION_COUNT)
    ]
    table = pd.concat(
        [
            load_series_table().query("fold == @fold"),
            pd.DataFrame({"corpus": "simulated", "fold": fold, "weight": 1.0, "values": simulations}),
        ],
        ignore_index=True,
    )
    table[["score", "significant", "leaning"]] = [measure_evidence(model, x) for x in table.pop("values")]
    return table


def fit_linear_weights(table):
    """Weight the linear rule against the network, on the mixture of real and simulated data of training.

    Real data alone cannot: the rule decides about one real series in a thousand.
    """
    is_simulated = table.corpus == "simulated"
    fractions = np.where(is_simulated, examples.SIMULATED_FRACTION, 1 - examples.SIMULATED_FRACTION)
    weights = len(table) * fractions * table.weight / table.weight.groupby(is_simulated).transform("sum")
    design = table[["score", "significant", "leaning"]].to_numpy()
    coefs = fit_logistic_regression(
        LogisticRegression(fit_intercept=False), design, weights.to_numpy(), np.zeros(len(table))
    )
    return coefs[1:] / coefs[0]


def fit_pooling_exponent(real, slope, max_logit):
    """Select the exponent on sets of related channels: a recording's, or a group's in `series_broad`."""
    recording = real.group.where(real.corpus == "series_broad", real.key)
    pooled = real.groupby(["collection", recording]).score.agg(["mean", "size"]).query("size > 1")
    weights = 1 / pooled.groupby("collection")["size"].transform("size")

    def compute_loss(exponent):
        return -weights @ log_expit(
            max_logit * np.tanh(slope * pooled["mean"] * pooled["size"] ** exponent / max_logit)
        )

    return float(min(POOLING_EXPONENTS, key=compute_loss))


def calibrate_model(model, table):
    """Fit the weights of the linear rule, then one calibration to real data, then the pooling of channels."""
    linear_weights, real = fit_linear_weights(table), table[table.corpus != "simulated"]
    evidence = (real.score + real[["significant", "leaning"]] @ linear_weights).to_numpy()
    fits = {
        limit: fit_calibration(evidence, np.ones((len(real), 1)), real.weight.to_numpy(), limit)
        for limit in MAX_LOGITS
    }
    max_logit = min(fits, key=lambda limit: fits[limit][1])
    slope = float(np.exp(fits[max_logit][0][0]))
    return replace(
        model,
        linear_weights=linear_weights,
        slope=slope,
        max_logit=max_logit,
        pooling_exponent=fit_pooling_exponent(real, slope, max_logit),
        record={
            "groups": int(real.source.nunique()),
            "right": float(np.average(evidence > 0, weights=real.weight)),
        },
    )
