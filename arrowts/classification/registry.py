"""The registry of direction methods. A new method is one module and one row here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arrowts.classification.options import Options
    from arrowts.classification.verdict import Verdict

type Predictor = Callable[[Any, Options], Verdict]  # takes a Recording or a Video


@dataclass(frozen=True)
class Method:
    """A direction method. Objects are named as "module:attribute", so listing the methods imports nothing.

    Attributes
    ----------
    series, video : str or None
        For each kind of input that the method accepts: the predictor of a rule, or the file in
        ``pretrained/`` of a learned method.
    model_class, trainer_class : str or None
        The `LearnedModel` of a learned method, and the constructor of its `Trainer`.
    network_class, video_class : str or None
        The `LearnedModel` of a file that holds a series network, or the weights of sets of video cues.
    extractor_class : str or None
        The `FeatureExtractor` of a bag-of-words method.
    """

    series: str | None = None
    video: str | None = None
    model_class: str | None = None
    trainer_class: str | None = None
    network_class: str | None = None
    video_class: str | None = None
    extractor_class: str | None = None

    def import_object(self, field_name: str) -> Any:
        """Import and return the object that a field names."""
        return resolve_name(f"{__package__}.{getattr(self, field_name)}")

    def get_predictor(self, kind: str) -> Predictor | None:
        """Return the predictor for "series" or "video", or None if the method does not accept that kind."""
        if getattr(self, kind) is None:
            return None
        if self.model_class is None:
            return self.import_object(kind)
        from arrowts.classification.models.storage import load_pretrained_model

        return load_pretrained_model(getattr(self, kind)).get_predictor(kind)


_make_bag_of_words_method = partial(
    Method,
    model_class="models.bag_of_words:BagOfWordsSvm",
    trainer_class="models.bag_of_words_training:BagOfWordsTrainer",
)

METHODS = {
    "auto": Method(
        series="auto-series",
        video="auto-video",
        model_class="models.gated_logistic:GatedLogisticModel",
        trainer_class="models.auto_training:make_trainer",
        network_class="models.network_model:NetworkModel",
        video_class="models.video_model:VideoModel",
    ),
    "likelihood": Method(series="rules.likelihood:likelihood"),
    "hsic": Method(series="rules.hsic:hsic"),
    "cumulant": Method(series="rules.gaussianity:cumulant"),
    "kl": Method(series="rules.gaussianity:kl"),
    "mmd": Method(series="rules.gaussianity:mmd"),
    "prediction": Method(series="rules.prediction:prediction"),
    "rolling-shutter": Method(video="rules.rolling_shutter:rolling_shutter"),
    "flow-words": _make_bag_of_words_method(
        video="flow-words", extractor_class="models.flow_words:FlowWords"
    ),
    "causation": _make_bag_of_words_method(video="causation", extractor_class="models.causation:Causation"),
    "ar-tracks": Method(video="rules.ar_tracks:ar_tracks"),
    "soe": _make_bag_of_words_method(video="soe", extractor_class="models.soe:OrientedEnergies"),
}
LEARNED_METHODS = tuple(name for name, method in METHODS.items() if method.model_class)
BAG_OF_WORDS_METHODS = tuple(name for name, method in METHODS.items() if method.extractor_class)
