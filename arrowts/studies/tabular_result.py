"""The base class of a result that prints as a headline above its table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from arrowts._utils.display import Drawable
from arrowts._utils.text import escape_control_characters

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_DISPLAYED_ROWS = 20


class Tabular(Drawable, ABC):
    """A result with notes and a table."""

    notes: Sequence[str]

    @abstractmethod
    def to_frame(self) -> "DataFrame":
        """Return the table."""

    @abstractmethod
    def _format_headline(self) -> str:
        """Return a one-line summary."""

    def __repr__(self) -> str:
        table = self.to_frame().to_string(
            index=False, max_rows=MAX_DISPLAYED_ROWS, float_format="{:.3g}".format
        )
        lines = [self._format_headline(), *(f"Note: {note}" for note in self.notes), *table.split("\n")]
        return "\n".join(map(escape_control_characters, lines))
