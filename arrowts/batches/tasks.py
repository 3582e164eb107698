"""The function call applied to each file of a batch, and its table rows."""

import inspect
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import arrowts
from arrowts._utils.display import convert_to_builtins
from arrowts._utils.errors import InputError, check_choice, check_count
from arrowts.batches.checkpoint import compute_digest
from arrowts.batches.function_identity import describe_callable
from arrowts.classification.options import Options
from arrowts.io.bids_layout import ENTITY_COLUMNS, parse_entities
from arrowts.io.result_table import Row
from arrowts.io.selection import Selection
from arrowts.reversibility.dissipation.result import MEASURE_NAME, RATE_FIELDS
from arrowts.reversibility.result import LOCATION_FIELDS, STATISTIC_FIELDS

VERDICT_COLUMNS = ("part", "direction", "score", "probability", "reason")
TEST_COLUMNS = (*LOCATION_FIELDS, *STATISTIC_FIELDS, "rate", "options")
COLUMNS: dict[str, tuple[str, ...]] = {"direction": VERDICT_COLUMNS, "irreversibility": TEST_COLUMNS}
COLUMNS[MEASURE_NAME] = (*LOCATION_FIELDS, *RATE_FIELDS)


@dataclass(frozen=True)
class Task:
    """A call that COLUMNS names, with its options. With `parts`, each channel gets a row."""

    function_name: str
    options: Mapping[str, Any]
    parts: bool

    def __post_init__(self) -> None:
        """Validate the options once, instead of failing on every file."""
        check_choice("task", self.function_name, COLUMNS)
        arguments = self._bind_arguments()
        Selection(**_select_fields(Selection, arguments))
        if self.function_name == MEASURE_NAME:
            from arrowts.reversibility.dissipation.api import check_options

            check_count("rng, in a batch,", arguments["rng"])
            check_options(arguments)
            return
        if self.function_name == "irreversibility":
            from arrowts.reversibility.api import validate_options

            # With a generator instead of a seed, results would depend on the order of the files.
            check_count("rng, in a batch,", arguments["rng"])
            validate_options(self.options)
            return
        from arrowts.classification.api import check_method

        Options(**_select_fields(Options, arguments | {"threads": 1}))
        check_method(arguments["method"])

    def __call__(self, path: str, threads: int | None = None) -> Any:
        """Return the result for one file."""
        return self._function(path, **{**self.options, "threads": self.options.get("threads") or threads})

    @property
    def columns(self) -> tuple[str, ...]:
        """The column names of the result table."""
        return ("path", "method", *ENTITY_COLUMNS, *COLUMNS[self.function_name], "notes", "error")

    def compute_settings_hash(self) -> str:
        """Hash the options that determine the rows. Options equal to their defaults are omitted."""
        defaults = inspect.signature(self._function).parameters
        explicit_options = {
            name: _canonicalize(value)
            for name, value in sorted(self.options.items())
            if name != "threads"
            and (name not in defaults or _canonicalize(value) != _canonicalize(defaults[name].default))
        }
        return compute_digest([self.function_name, self.parts, explicit_options])

    def build_rows(self, path: str, result: Any) -> list[Row]:
        """Return the rows for a file's result, or for its error, which is a string."""
        row = dict.fromkeys(self.columns) | {"path": path} | parse_entities(path)
        if isinstance(result, str):
            return [row | {"error": result}]
        row |= {"method": result.method, "notes": " ".join(result.notes) or None}
        if self.function_name == MEASURE_NAME:
            rows = convert_to_builtins(result.list_rows(joint=not self.parts))
            return [row | fields | {"method": MEASURE_NAME} for fields in rows]
        if self.function_name == "irreversibility":
            from arrowts.reversibility.api import format_options

            row |= {"rate": result.rate, "options": format_options(self.options) or None}
            return [row | convert_to_builtins(leaf.row()) for leaf in result.leaves(joint=not self.parts)]
        return [
            row
            | convert_to_builtins({name: getattr(verdict, name) for name in VERDICT_COLUMNS[1:]})
            | {"part": verdict.name or None}
            for verdict in (result, *(result.parts if self.parts else ()))
        ]

    @property
    def _function(self) -> Callable[..., Any]:
        return getattr(arrowts, self.function_name)

    def _bind_arguments(self) -> dict[str, Any]:
        try:
            bound = inspect.signature(self._function).bind(None, **self.options)
        except TypeError as error:
            raise InputError(f"{self.function_name} {error}") from error
        bound.apply_defaults()
        return dict(bound.arguments)


def _select_fields(dataclass_type: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: arguments[field.name] for field in fields(dataclass_type)}


def _canonicalize(value: Any) -> Any:
    """Return the canonical form: 5.0 as 5, a tuple as a list, and a model or a function as a hash."""
    if hasattr(value, "get_model"):
        with tempfile.TemporaryDirectory() as directory:
            value.save(file := Path(directory, "model.npz"))
            return compute_digest(file.read_bytes())
    if callable(value):
        return compute_digest(describe_callable(value))
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _canonicalize(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_canonicalize(item) for item in (sorted(value) if isinstance(value, set) else value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value
