"""What spreadsheets and other CRMs leave in a column in place of one plain value."""

import re
from datetime import datetime, timedelta

from countersign.text import fold
from countersign.workspace.values import calendars, dates

_PLACEHOLDER = re.compile(
    r"#?n\.?/?a\.?|[-–—]+|null|none|nil|tbd|\?|#(value!|div/0!|ref!|num!|name\?)|غير مت(وفر|اح)|لا يوجد"
)
_SERIAL = re.compile(r"[2-7]\d{4}(\.\d+)?")  # 1954 to 2119
NO_ID = "000000000000000AAA"  # Salesforce's empty link
_DAY_ZERO = datetime.fromisoformat("1899-12-30")


def is_placeholder(cell: str) -> bool:
    return len(cell) < 12 and bool(_PLACEHOLDER.fullmatch(fold(cell)))


def serial_date(cell: str) -> str | None:
    """Return the day or the moment that a spreadsheet means by a number such as 46096."""
    if not _SERIAL.fullmatch(cell):
        return None
    moment = _DAY_ZERO + timedelta(seconds=round(float(cell) * 86400))
    return moment.isoformat().removesuffix("T00:00:00")


def first_of_several(cell: str) -> str:
    """Google Contacts puts all the phones or addresses that share a label in one cell."""
    return cell.partition(" ::: ")[0]


def without_time(cell: str) -> str:
    day, clock = dates.split(cell)
    return day if clock and re.search("[1-9]", clock[0][len(day) :]) else cell


def marked_if_hijri(cell: str) -> str:
    day, clock = dates.split(cell)
    if any(int(year) in calendars.HIJRI_YEARS for year in _unmarked_years(day)):
        return f"{day} ah{clock[0][len(day) :] if clock else ''}"
    return cell


def needs_fitting(cell: str, keeps_time: bool) -> bool:
    """Return whether a date goes into its field only if the import names the column's type."""
    return marked_if_hijri(cell) != cell or (not keeps_time and without_time(cell) != cell)


def has_short_year(cell: str) -> bool:
    return any(len(year) == 2 for year in _unmarked_years(dates.split(cell)[0]))


def _unmarked_years(day: str) -> list[str]:
    spelled = dates.spelling(day)
    return [year for year, _month, _day in spelled.readings.values()] if spelled and not spelled.hijri else []
