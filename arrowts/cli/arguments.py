"""Parsers of option values. Their errors are usage errors, with exit status 2."""

import ast
import csv
import re
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import typer

import arrowts
from arrowts._utils.errors import InputError, check_choice
from arrowts.classification.registry import METHODS
from arrowts.io.outputs import WriteError

FUNCTION_REFERENCE = re.compile(r"(.+\.py|[\w.]+):(\w[\w.]*)")


@contextmanager
def translate_usage_errors() -> Iterator[None]:
    """Report an InputError as a usage error, unless it is a WriteError."""
    try:
        yield
    except WriteError:
        raise
    except InputError as error:
        raise typer.BadParameter(str(error)) from error


def parse_method(text: str) -> Any:
    """Return a method's name, the model in a file, or a user's function."""
    with translate_usage_errors():
        if text not in METHODS and Path(text).is_file():
            return arrowts.load_model(text)
        if FUNCTION_REFERENCE.fullmatch(text):
            return parse_function(text)
        check_choice("--method, unless it is a model file or FILE.py:FUNCTION,", text, METHODS)
    return text


def parse_function(text: str) -> Any:
    """Return the function that "file.py:name" or "module:name" denotes. Return any other `text` unchanged."""
    if not (match := FUNCTION_REFERENCE.fullmatch(text)):
        return text
    try:
        # A function from a file is pickled by value, so the workers do not need that file.
        function = runpy.run_path(match[1]).get(match[2]) if match[1].endswith(".py") else resolve_name(text)
    except Exception as error:  # the user's module can raise any exception type
        raise typer.BadParameter(f"cannot load {text!r} ({type(error).__name__}: {error})") from error
    if not callable(function):
        raise typer.BadParameter(f"{match[1]!r} has no function {match[2]!r}")
    return function


def parse_conditions(texts: list[str] | None) -> dict[str, list[str]]:
    """Parse "session=1" or "band=alpha,beta"."""
    conditions: dict[str, list[str]] = {}
    for column, equals, values in (text.partition("=") for text in texts or ()):
        if not (equals and values):
            raise typer.BadParameter(f"must be like session=1; got {column!r}", param_hint="--where")
        conditions.setdefault(column.strip(), []).extend(parse_names([values]) or ())
    return conditions


def parse_order(text: str | None) -> int | tuple[int, int] | None:
    """Parse "2" or "2,1"."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+)\s*(?:,\s*(\d+)\s*)?", text)):
        raise typer.BadParameter(f"must be like 2, or 2,1 for ARMA; got {text!r}", param_hint="--order")
    return int(match[1]) if match[2] is None else (int(match[1]), int(match[2]))


def parse_names(lists: list[str] | None) -> list[str] | None:
    """Split comma-separated lists. A name that contains a comma can be quoted."""
    return [name for row in csv.reader(lists, skipinitialspace=True) for name in row] if lists else None


def parse_missing(texts: list[str] | None) -> list[float] | None:
    """Parse numbers, or "none". A comma is a decimal mark, as in the files that commonly use such codes."""
    try:
        codes = [text.strip().lower() for text in texts or ()]
        return [float(code.replace(",", ".")) for code in codes if code != "none"] if codes else None
    except ValueError:
        raise typer.BadParameter(f"must be a number, or none; got {texts}", param_hint="--missing") from None


def parse_settings(texts: list[str] | None, reserved_names: list[str]) -> dict[str, Any]:
    """Parse "lag=2", "lag=1,2,3", "returns=true" or "graph=natural". `reserved_names` are rejected."""
    settings = {}
    for name, equals, value in (text.partition("=") for text in texts or ()):
        if not equals:
            raise typer.BadParameter(f"must be like lag=2; got {name!r}", param_hint="--set")
        if name.strip() in reserved_names:
            raise typer.BadParameter(f"{name!r} is set by a separate option", param_hint="--set")
        try:
            settings[name.strip()] = ast.literal_eval(value.strip().capitalize())
        except ValueError, SyntaxError:
            settings[name.strip()] = value.strip()
    return settings
