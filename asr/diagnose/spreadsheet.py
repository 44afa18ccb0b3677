"""CSV files as spreadsheets save them, and as they can safely open them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from asr.base.cells import format_csv, unprotected
from asr.base.errors import InputError, printable
from asr.base.files import reading, write_text
from asr.base.types import StrPath

_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_rows(path: StrPath, encoding: str = "utf-8") -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells) for each row with content. Rows must be equally long.

    Cells are split at tabs, semicolons or commas; if there are none, at spaces.
    """
    try:
        with reading(path, encoding=encoding, newline="") as file:
            first = [line.removeprefix("\ufeff") for line in islice(file, 5)]
            unquoted = re.sub(r'"[^"]*"', "", next((line for line in first if line.strip()), ""))
            delimiter = next((mark for mark in "\t;," if mark in unquoted), " ")
            lines = chain(first, file)
            spaced = (line.strip() for line in lines) if delimiter == " " else lines
            rows = csv.reader(spaced, delimiter=delimiter, skipinitialspace=True, strict=True)
            width = 0
            for row in rows:
                cells = [printable(unprotected(cell.strip())) for cell in row]
                if not any(cells):
                    continue
                if len(cells) != (width := width or len(cells)):
                    message = f"{len(cells)} cells, but the first row has {width}"
                    raise InputError(f"{message}; remove any title or notes", path, rows.line_num)
                yield rows.line_num, cells
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}", path, rows.line_num) from None


def numbers(cells: Sequence[str]) -> list[float | None]:
    """Each cell's value: NaN if it is marked as missing, None if it is no number.

    `1,234` may mean two things, and is a decimal only beside a cell such as `0,5`.
    """
    try:
        return list(map(float, cells))
    except ValueError:
        commas = any(_DECIMAL_COMMA.fullmatch(c) and not _THOUSANDS.fullmatch(c) for c in cells)
        return [_number(cell.replace(",", ".") if commas else cell) for cell in cells]


def write_rows(path: StrPath, rows: Iterable[Iterable[object]]) -> None:
    write_text(path, "\ufeff" + format_csv(rows))  # Excel needs the mark to read UTF-8


def _number(cell: str) -> float | None:
    try:
        return math.nan if cell.lower() in _MISSING else float(cell.replace("−", "-"))
    except ValueError:
        return None
