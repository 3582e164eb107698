"""Fit the pretrained video models to the corpus: python -m training.refit [video] [papers]"""

import sys
from concurrent.futures import ProcessPoolExecutor

import arrowts
from arrowts._utils.threads import limit_blas_threads
from arrowts.classification.models.feature_cache import get_cache_directory, load_or_extract_features
from arrowts.classification.models.feature_extractor import make_feature_extractor
from arrowts.classification.models.storage import save_model
from arrowts.classification.registry import BAG_OF_WORDS_METHODS
from tests.support import corpus
from training import MODEL_DIRECTORY, clips


def fill_cache(item):
    """One pass over a clip serves all the methods."""
    with limit_blas_threads():
        load_or_extract_features(
            item,
            list(map(make_feature_extractor, BAG_OF_WORDS_METHODS)),
            get_cache_directory(True),
        )


def fit_published_models():
    data = corpus.load_clips()
    with ProcessPoolExecutor() as pool:
        list(pool.map(fill_cache, data.items))
    for method in BAG_OF_WORDS_METHODS:
        yield method, arrowts.ArrowClassifier(method).fit(data.items, data.directions, data.groups).model_


def fit_video_model():
    yield "auto-video", clips.fit_model(clips.build_video_table())


if __name__ == "__main__":
    commands = {"video": fit_video_model, "papers": fit_published_models}
    for command in sys.argv[1:] or commands:
        for name, model in commands[command]():
            save_model(model, MODEL_DIRECTORY / f"{name}.npz")
            print(name, model.record)
