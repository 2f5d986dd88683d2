"""What spreadsheets leave in a column in place of a value, or of a date."""

import re
from datetime import datetime, timedelta

from countersign.text import fold

_PLACEHOLDER = re.compile(
    r"#?n\.?/?a\.?|[-–—]+|null|none|nil|tbd|\?|#(value!|div/0!|ref!|num!|name\?)|غير مت(وفر|اح)|لا يوجد"
)
_SERIAL = re.compile(r"[2-7]\d{4}(\.\d+)?")  # 1954 to 2119
_DAY_ZERO = datetime.fromisoformat("1899-12-30")


def is_placeholder(cell: str) -> bool:
    return len(cell) < 12 and bool(_PLACEHOLDER.fullmatch(fold(cell)))


def serial_date(cell: str) -> str | None:
    """Return the day or the moment that a spreadsheet means by a number such as 46096."""
    if not _SERIAL.fullmatch(cell):
        return None
    moment = _DAY_ZERO + timedelta(seconds=round(float(cell) * 86400))
    return moment.isoformat().removesuffix("T00:00:00")
