"""The rows of a CSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.transfer import cell_escaping
from countersign.workspace.transfer.imports.request import bad_row

DELIMITERS = "\t;|,"  # a tie goes to the one that is rarer inside values
SAMPLE_LINES = 200

_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def rows(content: bytes, encoding: str) -> Iterator[list[str]]:
    """Yield every row, empty ones too, so that their numbers are those that a spreadsheet shows."""
    lines = _lines(content, encoding)
    sample = list(islice(lines, SAMPLE_LINES)) or [""]
    sample[0] = sample[0].removeprefix("\ufeff")
    if declared := _DECLARED.fullmatch(sample[0]):
        delimiter, sample = declared[1], sample[1:]
    else:
        best = max(DELIMITERS, key=lambda candidate: _agreeing_rows(sample, candidate))
        delimiter = best if _agreeing_rows(sample, best) > 1 else ","
    count = 0
    try:
        for cells in _reader(chain(sample, lines), delimiter):
            count += 1
            yield list(map(cell_escaping.unguard, cells))
    except csv.Error as error:
        raise bad_row(
            count + 1,
            _("a quote is misplaced or unclosed, or a cell is too long ({error}).", error=str(error)),
        ) from None


def _lines(content: bytes, encoding: str) -> Iterator[str]:
    try:
        yield from io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    except (LookupError, ValueError):
        raise Invalid(
            "invalid_file",
            _(
                "The file is neither xlsx nor text in the encoding {encoding}. Save it as CSV UTF-8, or say "
                "which encoding it has.",
                encoding=names.quoted(encoding),
            ),
            argument="encoding",
        ).advising("Pass its encoding, such as windows-1256 (Arabic), windows-1252 or utf-16.") from None


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _agreeing_rows(sample: list[str], delimiter: str) -> int:
    """Return how many rows this delimiter splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for cells in _reader(sample, delimiter):
            widths[len(cells)] += len(cells) > 1
    return max(widths.values(), default=0)
