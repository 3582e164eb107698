"""Model files: a JSON header and plain arrays, for every type of model."""

import os
from functools import cache
from importlib import resources
from pathlib import Path

from arrowts._utils.errors import InputError, check_choice
from arrowts.classification.models.interface import Header, LearnedModel
from arrowts.classification.registry import METHODS
from arrowts.io.archive import Arrays, read_archive, write_archive
from arrowts.io.outputs import translate_write_errors
from arrowts.io.readers import make_path_error

FORMAT, VERSION = "arrowts model", 3  # version 2 has no series network, and version 1 no learned "auto"
COMMON_KEYS = {"format", "version", "method"}
CLASS_FIELDS = {"network": "network_class", "cue_sets": "video_class"}  # by a key that only their files have


def serialize_model(model: LearnedModel | str) -> tuple[Header, Arrays]:
    """Return the contents of a model file. A method without fitted parameters is stored as its name."""
    method_name, (fields, arrays) = (
        (model, ({}, {})) if isinstance(model, str) else (model.method_name, model.to_arrays())
    )
    return {"format": FORMAT, "version": VERSION, "method": method_name, **fields}, arrays


def deserialize_model(header: Header, arrays: Arrays) -> LearnedModel | str:
    """Validate the contents of a model file, and return the model or the method name."""
    if header.get("format") != FORMAT:
        raise InputError("not an arrowts model")
    if header["version"] not in range(1, VERSION + 1):
        raise InputError(f"the model has format version {header['version']}; upgrade arrowts to read it")
    check_choice("the model's method", header["method"], METHODS)
    method = METHODS[header["method"]]
    if method.model_class is None or header.keys() == COMMON_KEYS:
        return header["method"]
    keyed_fields = (name for key, name in CLASS_FIELDS.items() if key in header and getattr(method, name))
    class_field = next(keyed_fields, "model_class")
    return method.import_object(class_field).from_arrays(header, arrays)


def save_model(model: LearnedModel | str, path: str | os.PathLike[str]) -> None:
    """Write a model file atomically, so that a failure leaves an existing file unchanged."""
    with translate_write_errors(path, "the model"):
        write_archive(Path(path), *serialize_model(model))


def read_model_file(path: str | os.PathLike[str]) -> LearnedModel | str:
    """Return what `save_model` wrote. Every error is an InputError that names `path`."""
    try:
        return deserialize_model(*read_archive(Path(path)))
    except OSError as error:
        raise make_path_error(path, (error.strerror or str(error)).lower()) from error
    except InputError as error:
        raise make_path_error(path, str(error)) from error
    except (KeyError, TypeError, ValueError) as error:
        raise make_path_error(path, f"invalid model file: {type(error).__name__}: {error}") from error


@cache
def load_pretrained_model(name: str) -> LearnedModel:
    """Return a model of the package, by its file name in the registry, such as "auto-series" or "soe"."""
    with resources.as_file(resources.files("arrowts.classification") / "pretrained" / f"{name}.npz") as path:
        model = read_model_file(path)
    assert not isinstance(model, str)
    return model
