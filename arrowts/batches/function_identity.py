"""A description of a user's function that is equal between runs, and changes when the function does."""

import hashlib
import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np


def describe_callable(value: Any) -> Any:
    """Return built-in values for a callable's code, defaults, closure and the globals that it reads.

    A pickle would not do: it names an importable function without its code, and holds the file name of a
    notebook's cell. Functions from other modules are described by name only.
    """
    target = inspect.unwrap(value.func if isinstance(value, partial) else value)
    return _describe_value(value, getattr(target, "__module__", None), set())


def _describe_value(value: Any, module: str | None, visited_ids: set[int]) -> Any:
    if value is None or isinstance(value, str | bytes | int | float | complex | range | np.generic):
        return repr(value)
    if id(value) in visited_ids:
        return "recursive"
    describe = partial(_describe_value, module=module, visited_ids=visited_ids | {id(value)})
    match value:
        case np.ndarray():
            return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        case Mapping():
            return sorted(repr([describe(key), describe(item)]) for key, item in value.items())
        case list() | tuple():
            return list(map(describe, value))
        case set() | frozenset():
            return sorted(repr(describe(item)) for item in value)
        case partial():
            return describe([value.func, value.args, value.keywords])
        case MethodType():
            return describe([value.__func__, value.__self__])
        case CodeType():
            return describe([value.co_code, value.co_names, value.co_consts])
        case FunctionType() if value.__module__ == module:
            return describe([value.__code__, value.__defaults__, value.__kwdefaults__, _get_variables(value)])
    if hasattr(value, "__wrapped__"):  # such as a Numba dispatcher
        return describe(value.__wrapped__)
    if isinstance(value, ModuleType | type) or hasattr(value, "__name__"):
        return [getattr(value, "__module__", None), value.__name__]
    if type(value).__module__ != module and len(visited_ids) > 0:
        return type(value).__qualname__
    return describe(
        [type(value), inspect.getattr_static(value, "__call__", None), getattr(value, "__dict__", None)]
    )


def _get_variables(function: FunctionType) -> dict[str, Any]:
    """Return the globals and the enclosed variables that `function` names, nested code included."""
    variables, codes = dict[str, Any](), [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        variables |= {
            name: function.__globals__[name] for name in code.co_names if name in function.__globals__
        }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is unassigned
            variables[name] = cell.cell_contents
    return variables
