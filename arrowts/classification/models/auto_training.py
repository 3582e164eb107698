"""Choosing the trainer of `auto`, from the kind of input and the initial model."""

from typing import Any, cast

from arrowts._utils.errors import InputError
from arrowts.classification.models.gated_logistic import GatedLogisticModel
from arrowts.classification.models.gated_logistic_training import GatedLogisticTrainer
from arrowts.classification.models.interface import Trainer, TrainingConfig
from arrowts.classification.models.network_model import NetworkModel
from arrowts.classification.models.network_training import NetworkTrainer
from arrowts.classification.models.storage import load_pretrained_model
from arrowts.classification.models.video_model import VideoModel
from arrowts.classification.models.video_training import VideoTrainer
from arrowts.io.clip import Video
from arrowts.io.conversion import load_input


def make_trainer(config: TrainingConfig, first_item: Any) -> Trainer:
    """Return a trainer for items like `first_item`. An initial model keeps its type."""
    kind = "video" if isinstance(load_input(first_item), Video) else "series"
    start = load_pretrained_model(f"auto-{kind}") if config.start == "auto" else config.start
    if start is not None and (isinstance(start, str) or (start.method_name, start.kind) != ("auto", kind)):
        raise InputError(f"start must be 'shipped', or a fitted model of method 'auto' for {kind}")
    if isinstance(start, GatedLogisticModel):
        return GatedLogisticTrainer(config, kind, start)
    if kind == "video":
        return VideoTrainer(config, cast(VideoModel | None, start))
    return NetworkTrainer(config, cast(NetworkModel | None, start))
