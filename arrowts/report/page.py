"""Rendering of report entries as one HTML document, whose content security policy forbids every request."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib import resources

import arrowts
from arrowts._utils.text import escape_control_characters, format_count
from arrowts.classification.models.decision import format_probability
from arrowts.classification.verdict import Direction, Verdict
from arrowts.report.entries import Entry
from arrowts.report.study import StudySection
from arrowts.reversibility.groups.result import CORRECTIONS

# Identifies an existing file as a report, which may be replaced without `overwrite`.
DOCUMENT_PREFIX = (
    '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="generator" content="arrowts'
)
MAX_PARTS = 200  # rows in the table of one input's channels or shots


def render_page(entries: Sequence[Entry], title: str | None, study: StudySection | None = None) -> str:
    """Render page.html.jinja. Interpolated values have their markup and control characters escaped."""
    import jinja2
    from markupsafe import Markup

    def escape_value(value: object) -> str:
        # Markup is a macro's output or a package resource, whose line breaks must remain.
        return value if isinstance(value, Markup) else escape_control_characters(str(value))

    environment = jinja2.Environment(
        autoescape=True,
        finalize=escape_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "format_count": format_count,
        "format_number": format,
        "format_probability": format_probability,
        "get_outcome": _get_outcome,
    }
    environment.tests["illustrated"] = _is_illustrated
    script = _read_resource("page.js")
    outcome_counts = Counter(_get_outcome(entry.verdict) for entry in entries)
    return environment.from_string(_read_resource("page.html.jinja")).render(
        document_prefix=Markup(DOCUMENT_PREFIX),
        style=Markup(_read_resource("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=arrowts.__version__,
        title=title or "Arrow of time",
        entries=entries,
        study=study,
        corrections=CORRECTIONS,
        outcome_counts={outcome: outcome_counts[outcome] for outcome in (*Direction, "failed")},
        max_parts=MAX_PARTS,
    )


def _read_resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _is_illustrated(entry: Entry) -> bool:
    return bool(entry.pictures or entry.film)


def _get_outcome(verdict: Verdict | None) -> str:
    return "failed" if verdict is None else verdict.direction.value
