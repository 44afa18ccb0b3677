"""CSV that a spreadsheet can open safely."""

import csv
import io
import math
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """The rows as CSV text. NaN becomes an empty cell.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    text = io.StringIO()
    # Quoting all text keeps it in one cell where the spreadsheet splits at semicolons, too.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_protected, row) for row in rows)
    return text.getvalue()


def _protected(cell: object) -> object:
    if isinstance(cell, float) and math.isnan(cell):
        return ""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unprotected(cell: str) -> str:
    """A cell's text as it was before `format_csv`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
