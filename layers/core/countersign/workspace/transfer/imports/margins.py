"""What a report has around its records: titles above the header, units below it, and totals and notices at the end."""

import re

from countersign.errors import Invalid
from countersign.messages import _, joined
from countersign.text import fold, plain
from countersign.workspace.transfer.imports import pasted
from countersign.workspace.transfer.imports.faults import bad_row
from countersign.workspace.transfer.imports.request import Reading
from countersign.workspace.values import numbers

Row = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 50
FOOTER_SEARCH_ROWS = 30

_UNIT = re.compile(r"\W+|[(\[]\D+[)\]]|(?i:kg|g|km|m|cm|mm|m2|m²|pcs|days|hours|years|units)")
_TOTAL = re.compile(
    r"((grand |sub-? ?)?totals?|sum|(ال)?(مجموع|اجمالي)( الكلي| العام| الفرعي)?):?(?P<count> \(.*\d.*\))?"
)
_NOTICE = re.compile(
    r"©|\b(copyright|confidential|rights reserved|do not distribute|(generated|exported|printed) (by|on|at|from)"
    r"|filtered by|end of report|page \d|الحقوق محفوظه|سري)\b|^(\*|(notes?|source|filters?|المصدر|ملاحظه) ?:)"
)
_SENTENCE = re.compile(r"(\S+ ){7,}\S+|.*\w: \S.*")


def header_position(top: list[Row], request: Reading) -> int:
    """Return the place of the header among the first rows.

    Titles and notes may come before it. They fill at most half of the columns, or stand apart and fill fewer.
    """
    if not top:
        raise (
            too_short(_("The text is empty."))
            if request.text
            else Invalid("invalid_file", _("The file is empty."))
        )
    numbers = [number for number, _cells in top]
    if stated := request.header_row:
        if stated not in numbers:
            message = _(
                "The header must be one of the first {limit} rows that are not empty.",
                limit=HEADER_SEARCH_ROWS,
            )
            raise Invalid("invalid_file", message, argument="header_row", limit=HEADER_SEARCH_ROWS)
        return numbers.index(stated)
    filled = [sum(map(bool, cells)) for _row, cells in top]
    position = next(at for at, count in enumerate(filled) if 2 * count > max(filled))
    fullest = filled.index(max(filled))
    if position < fullest and max(filled[:fullest]) <= 2 and numbers[fullest] > numbers[fullest - 1] + 1:
        position = fullest
    headings = [plain(cell) for cell in top[position][1] if cell]
    like_values = [name for name in headings if re.fullmatch(r"[\d\W]*\d[\d\W]*|\S+@\S+\.\S+", name)]
    if len(like_values) == len(headings) or any(not re.fullmatch(r"\d{4}", name) for name in like_values):
        fault = _("it holds values, where a header was expected.")
        if request.text:
            raise bad_row(numbers[position], joined([fault, pasted.HEADER_HINT]))
        hint = _("Add a row of column names, or say which row has them.")
        raise bad_row(numbers[position], joined([fault, hint])).advising(
            "Add a row of column names, or pass header_row to say which row has them."
        )
    return position


def too_short(fault: str) -> Invalid:
    """Return the error for pasted text without records, which may only lack its header."""
    return Invalid("invalid_file", joined([fault, pasted.HEADER_HINT]))


def holds_units(cells: list[str]) -> bool:
    """Return whether the first row under the header is like `, $, (kg)`. A record would have a name."""
    is_unit = [not cell or bool(_UNIT.fullmatch(cell)) for cell in cells]
    is_money = [cell.isupper() and bool(numbers.currencies(cell.lower())) for cell in cells]
    return is_unit[0] and all(map(max, is_unit, is_money))


def starts_like_a_total(cells: list[str]) -> bool:
    return bool(_TOTAL.fullmatch(fold(next(filter(None, cells)))))


def is_total(cells: list[str]) -> bool:
    """Total is also a company's name, so a row that has words of its own is a record."""
    first, *rest = filter(None, cells)
    total = _TOTAL.fullmatch(fold(first))
    return bool(total and (rest or total["count"]) and all(any(map(str.isdigit, cell)) for cell in rest))


def is_subtotal(cells: list[str]) -> bool:
    return next(filter(None, cells))[:3].lower() == "sub" and is_total(cells)


def notices_start(tail: list[Row], width: int) -> int:
    """Return where the notices begin among a table's last rows, or their count if there are none.

    Notices follow an empty row and have a cell each. So may a record, which is why they must also read like one.
    """
    start, block_is_notice = len(tail), False
    for at in reversed(range(1, len(tail))):
        number, cells = tail[at]
        filled = list(filter(None, cells))
        has_its_words = bool(_NOTICE.search(fold(", ".join(filled[:3])[:500])))
        split_by_commas = (
            has_its_words and filled == cells[: len(filled)] and len(filled) <= max(2, width // 2)
        )
        if len(filled) > 1 and not split_by_commas:
            break
        block_is_notice |= has_its_words or (width > 1 and bool(_SENTENCE.fullmatch(plain(filled[0][:500]))))
        if number > tail[at - 1][0] + 1:
            start, block_is_notice = at if block_is_notice else start, False
    return start
