"""The rows of a CSV file."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.limits import MAX_FILE_BYTES
from countersign.workspace.transfer import cell_escaping
from countersign.workspace.transfer.imports.faults import bad_row

DELIMITERS = "\t;|,"  # a tie goes to the one that is rarer inside values
SAMPLE_LINES = 200

_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
# By how the text starts.
_NO_TABLES = {
    r"<(!doctype|!--|\?xml|html|head|body|meta|style|table|div)|mime-version:": _(
        "This is a web page or XML, whatever the file is called. Open it in a spreadsheet, and save it as xlsx or CSV."
    ),
    r"begin:v(card|calendar)": _("This is a vCard or a calendar, not a table. Export it again as CSV."),
    r'\[\s*[{\[]|\{\s*"': _("This is JSON, not a table. Export it again as CSV."),
    r"%pdf-|\{\\rtf": _("This is a document, not a table. Export it again as CSV."),
    r"```|~~~|.*\|.*\n\|? *:?-{3,}:? *\|[-:| ]*\s*\n": _(
        "This is Markdown. Save only its rows as CSV, or paste the table into the chat."
    ),
}

csv.field_size_limit(MAX_FILE_BYTES)  # one cell of an export may list thousands of links


class Delimited:
    """Yields every row, empty ones too, so that their numbers are those that a spreadsheet shows."""

    def __init__(self, content: bytes, encoding: str) -> None:
        lines = _lines(content, encoding)
        sample = list(islice(lines, SAMPLE_LINES)) or [""]
        sample[0] = sample[0].removeprefix("\ufeff")
        _require_table("".join(sample)[:2000].lstrip())
        if declared := _DECLARED.fullmatch(sample[0]):
            self.delimiter, sample = declared[1], sample[1:]
        else:
            best = max(DELIMITERS, key=lambda candidate: _agreement(sample, candidate))
            self.delimiter = best if _agreement(sample, best) else ","
        self._lines = chain(sample, lines)

    def __iter__(self) -> Iterator[list[str]]:
        count = 0
        try:
            for cells in _records(self._lines, self.delimiter):
                count += 1
                yield list(map(cell_escaping.unguard, cells))
        except csv.Error as error:
            raise bad_row(
                count + 1, _("a quote is misplaced or unclosed ({error}).", error=str(error))
            ) from None


def _require_table(start: str) -> None:
    for pattern, message in _NO_TABLES.items():
        if re.match(pattern, start, re.IGNORECASE):
            raise Invalid("invalid_file", message)


def _lines(content: bytes, encoding: str) -> Iterator[str]:
    is_unicode = encoding == "utf-8" or content.startswith(
        codecs.BOM_UTF8
    )  # as rejects are, whatever their source was
    marked = json.detect_encoding(content) if is_unicode else encoding  # it reads the byte order mark
    try:
        yield from io.TextIOWrapper(io.BytesIO(content), marked, newline="")
    except (LookupError, ValueError):
        raise Invalid(
            "invalid_file",
            _(
                "The file is neither a workbook nor text in the encoding {encoding}. Save it as CSV UTF-8, or say "
                "which encoding it has.",
                encoding=names.quoted(encoding),
            ),
            argument="encoding",
        ).advising("Pass its encoding, such as windows-1256 (Arabic) or windows-1252.") from None


def _records(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Read strictly, so that an unclosed quote cannot swallow rows, but take `"Big" Co` as it was typed."""
    taken: list[str] = []

    def noted(line: str) -> str:
        taken.append(line)
        return line

    reader = _reader(map(noted, lines), delimiter)
    while True:
        taken.clear()
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error:
            if len(taken) != 1:
                raise
            yield next(_reader([_requoted(taken[0], delimiter)], delimiter))


def _requoted(line: str, delimiter: str) -> str:
    """Quote each cell that only starts with a quoted word."""
    end = rf"{re.escape(delimiter)}\r\n"

    def mend(cell: re.Match[str]) -> str:
        return '"' + cell[0].replace('"', '""') + '"' if cell["rest"].strip() else cell["quoted"]

    return re.sub(rf'(?<![^{end}]) *+(?P<quoted>"(?:[^"]|"")*+")(?P<rest>[^{end}]*)', mend, line)


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _agreement(sample: list[str], delimiter: str) -> float:
    """Return the share of rows that this delimiter splits into the same number of cells, if it splits two or more."""
    widths: Counter[int] = Counter()
    try:
        for cells in filter(None, _records(sample, delimiter)):
            widths[len(cells)] += 1
    except csv.Error:
        widths[0] += 1  # the row that it could not read
    split = [count for width, count in widths.items() if width > 1]
    return max(split) / widths.total() if sum(split) > 1 else 0
