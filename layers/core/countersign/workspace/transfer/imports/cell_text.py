"""A workbook's cell as text: as it is shown, but never rounded to fit."""

import re
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

from countersign.workspace.values import numbers

_LITERAL = re.compile(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|"([^"]*)"|[_*].|\\(.)|([$€£¥])')


class Number(str):
    """A cell that holds a number, not text. Its decimal mark is always the point."""

    __slots__ = ()


def of(value: Any, pattern: str = "") -> str:
    """`pattern` is the cell's number format."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():
            return _number(value, pattern)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case _:
            return str(value)


def _number(value: float, pattern: str) -> Number:
    # A spreadsheet keeps 15 digits. Those after them are the noise of binary fractions.
    whole = isinstance(value, int) or (value.is_integer() and abs(value) < 2**53)
    exact = Decimal(int(value) if whole else f"{value:.15g}")
    if re.fullmatch("00+", pattern) and isinstance(value, int):
        return Number(str(value).zfill(len(pattern)))
    if "%" in _LITERAL.sub("", pattern):
        return Number(f"{exact.scaleb(2):f}%")
    return Number(f"{exact:f} {_unit(pattern)}".strip())


@lru_cache(maxsize=256)
def _unit(pattern: str) -> str:
    literal = "".join(map("".join, _LITERAL.findall(pattern.split(";")[0]))).strip()
    spelled = numbers.spelling(f"1 {literal}")
    return literal if spelled and spelled.unit and not spelled.zeros else ""
