"""The networks that one training command fits, and what each does not see."""

DEFAULT_DIRECTORY = "build/series-network"
FOLD_COUNT = 5
HOLDOUT_FOLD = 0  # the design was chosen on the other folds
EXCLUDED_FAMILIES = {
    1: ("threshold", "random autoregressions", "flows"),
    2: ("bubbles", "limit cycles", "random flows"),
    3: ("counts", "ramps", "delay equations"),
    4: ("maps", "random maps", "rings"),
}
# The folds and families that each network lacks, by the fold that it is scored on. None is the shipped one.
EXCLUDED_ORIGINS = {None: (), HOLDOUT_FOLD: (HOLDOUT_FOLD,)} | {
    fold: (HOLDOUT_FOLD, fold, *families) for fold, families in EXCLUDED_FAMILIES.items()
}
