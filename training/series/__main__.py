"""Train and calibrate the pretrained series model: python -m training.series [DIRECTORY]

It needs the `training` extra. DIRECTORY receives the checkpoints, from which the same command resumes, and a
model for each fold, which `benchmarks.series_direction` scores.
"""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from arrowts._utils.threads import limit_blas_threads
from arrowts.classification.models.storage import save_model
from training import MODEL_DIRECTORY
from training.series import calibration
from training.series.folds import DEFAULT_DIRECTORY, EXCLUDED_ORIGINS, HOLDOUT_FOLD
from training.series.head_stage import train_head
from training.series.trunk_stage import train_trunk

PROCESS_COUNT = 2


def train_and_score(directory, fold):
    """Return a network's model, and its evidence on the fold that it did not see. Fold None sees all."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    excluded_origins = EXCLUDED_ORIGINS[fold]
    network = train_trunk(excluded_origins, directory / f"trunk-{fold}.pt")
    network = train_head(network, excluded_origins, directory / f"head-{fold}.pt")
    model = calibration.make_uncalibrated_model(network.get_inference_weights())
    with limit_blas_threads():
        return model, None if fold is None else calibration.score_fold(model, fold, excluded_origins)


if __name__ == "__main__":
    from training.series.__main__ import train_and_score  # workers can import it only by this name

    directory = Path(*sys.argv[1:] or [DEFAULT_DIRECTORY])
    directory.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(PROCESS_COUNT) as pool:
        results = dict(
            zip(
                EXCLUDED_ORIGINS, pool.map(partial(train_and_score, directory), EXCLUDED_ORIGINS), strict=True
            )
        )
    evidence = pd.concat([table for _, table in results.values()], ignore_index=True)
    for fold, (model, _) in results.items():
        if fold is None:
            save_model(calibration.calibrate_model(model, evidence), MODEL_DIRECTORY / "auto-series.npz")
        else:
            other_folds = evidence[~evidence.fold.isin([fold, HOLDOUT_FOLD])]
            save_model(calibration.calibrate_model(model, other_folds), directory / f"fold-{fold}.npz")
