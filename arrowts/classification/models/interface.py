"""The interface of every learned model.

A `Trainer` extracts features and fits. The `LearnedModel` that it returns predicts, and converts to and from
arrays. They are separate classes so that prediction does not import scikit-learn.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import InputError
from arrowts.classification.options import Options
from arrowts.classification.registry import Predictor
from arrowts.classification.verdict import Verdict
from arrowts.io.archive import Arrays

type Header = dict[str, Any]  # the JSON part of a model file


class LearnedModel(ABC):
    """A fitted model for one `kind` of input, "series" or "video". `record` has its validation results."""

    kind: str
    record: dict[str, Any]

    @property
    @abstractmethod
    def method_name(self) -> str:
        """The method's key in the registry."""

    @property
    @abstractmethod
    def is_validated(self) -> bool:
        """Whether the holdout results allow a verdict. If not, the model scores but always abstains."""

    @abstractmethod
    def classify(self, source: Any, options: Options) -> Verdict:
        """Return the verdict on a Recording or a Video."""

    @abstractmethod
    def predict(self, features: Any, options: Options) -> Verdict:
        """Return the verdict on one result of `Trainer.extract_features`."""

    @abstractmethod
    def to_arrays(self) -> tuple[Header, Arrays]:
        """Return the contents of a model file. The keys are the file format, not attribute names."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, header: Header, arrays: Arrays) -> Self:
        """Validate the contents of a model file, and return the model."""

    @abstractmethod
    def format_summary(self) -> str:
        """Return a sentence on the holdout results."""

    def get_settings(self) -> dict[str, Any] | None:
        """Return the `settings` of the estimator that fits such a model."""
        return None

    def get_predictor(self, kind: str) -> Predictor | None:
        """Return the predictor for "series" or "video", or None if the model is for the other kind."""
        return self.classify if kind == self.kind else None


@dataclass(frozen=True)
class TrainingConfig:
    """The parameters of an `ArrowClassifier`. `start` is a model, or the name of a pretrained method."""

    method_name: str
    preset: str
    settings: dict[str, Any] | None
    start: LearnedModel | str | None
    options: Options
    cache_directory: Path | None
    seed: int
    threads: int


class Trainer(Protocol):
    """Fits one type of model. Its constructor takes a `TrainingConfig` and one training item."""

    config: TrainingConfig

    def extract_features(self, item: Any) -> Any:
        """Return an item's features. They depend on no fitted parameter, so all folds can reuse them."""

    def fit(
        self, features: Sequence[Any], signs: Floats, groups: Indices, *, single_split: bool = False
    ) -> LearnedModel:
        """Fit a model. `signs` is +1 for each forward item and -1 for each backward one.

        `single_split` selects C on one validation split, as Pickup and others do, if the method is theirs.
        """


def format_holdout_record(record: dict[str, Any]) -> str:
    """Return a sentence on the holdout results of a model of `auto`."""
    accuracy, group_count = record["right"], record["groups"]
    if accuracy is None:
        return "With one group, there is no holdout set."
    return f"The accuracy on the {group_count} holdout groups that selected C was {accuracy:.0%}."


def get_stored_array(arrays: Arrays, key: str, shape: tuple[int, ...]) -> Floats:
    """Return an array of a model file as float64, after checking its shape and that it is finite."""
    array = arrays[key].astype(float)
    if array.shape != shape:
        raise InputError(f"invalid model file: {key} has shape {array.shape}, expected {shape}")
    if not np.isfinite(array).all():
        raise InputError(f"invalid model file: {key} has non-finite values")
    return array
