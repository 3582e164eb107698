"""Process lookup by name, and parameter grids."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from arrowts import simulate
from arrowts._utils.errors import InputError, check_choice
from arrowts.io.conversion import load_input
from arrowts.simulate import PROCESSES
from arrowts.simulate.rendering import Scene

Process = str | Callable[..., Any]


class GridPoint(NamedTuple):
    """One point of a grid: the arguments of the process, and their labels in a table."""

    parameters: dict[str, Any]
    labels: dict[str, Any]


def as_process(process: Process, names: list[str] | None = None) -> Callable[..., Any]:
    """Return the process function. Given `names`, check that it accepts those parameters and `rng`."""
    if not callable(process):
        process = process.replace("-", "_") if isinstance(process, str) else process
        check_choice("process", process, PROCESSES)
    function = process if callable(process) else getattr(simulate, process)
    if names is None:
        return function
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    if "rng" in names:
        raise InputError("rng is the seed, and cannot be set as a parameter of the process")
    try:
        signature.bind(**dict.fromkeys([*names, "rng"]))
    except TypeError as error:
        accepted_names = ", ".join(name for name in signature.parameters if name != "rng")
        raise InputError(
            f"the process takes {accepted_names or 'no parameters'}, and needs rng: {error}"
        ) from error
    return function


def draw_sample(process: Callable[..., Any], parameters: Mapping[str, Any], rng: Any) -> Any:
    """Return a series, or a scene's clip."""
    data = process(**parameters, rng=rng)
    if isinstance(data, simulate.Trajectories):
        return data.data
    return data.video if isinstance(data, Scene) else data


def reverse_input(data: Any) -> Any:
    """Reverse any input in time. An array remains an array."""
    return data[::-1] if isinstance(data, np.ndarray) else load_input(data).reversed()


def list_grid_points(grid: Mapping[str, Any]) -> list[GridPoint]:
    """Return every combination, with the last parameter changing fastest."""
    axes = [_list_axis_values(name, values) for name, values in grid.items()]
    return [
        GridPoint(*({name: pair[index] for name, pair in zip(grid, pairs, strict=True)} for index in (0, 1)))
        for pairs in product(*axes)
    ]


def _list_axis_values(name: str, values: Any) -> list[tuple[Any, Any]]:
    """Return (value, label) for each value of one parameter."""
    if isinstance(values, Mapping):
        pairs = [(value, label) for label, value in values.items()]
    else:
        values = values.tolist() if hasattr(values, "tolist") else values
        items = values if isinstance(values, list | tuple | range) else [values]
        pairs = [(value, _format_label(value)) for value in items]
    if not pairs:
        raise InputError(f"the grid has no value of {name}")
    return pairs


def _format_label(value: Any) -> Any:
    if value is None or np.isscalar(value):
        return value
    if hasattr(value, "dist"):  # a frozen scipy.stats distribution
        arguments = [*map(str, value.args), *(f"{name}={argument}" for name, argument in value.kwds.items())]
        return f"{value.dist.name}({', '.join(arguments)})"
    return getattr(value, "__name__", None) or str(value.tolist() if hasattr(value, "tolist") else value)
