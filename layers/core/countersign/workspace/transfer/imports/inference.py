"""The type of a new field, from every cell of its column. Where a type could lose something, it is text."""

import re
from collections.abc import Callable

from countersign.messages import _
from countersign.text import fold, plain
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_DIGITS, MAX_TEXT
from countersign.workspace.schema.fields import FieldSpec
from countersign.workspace.transfer.imports.workbooks import Number
from countersign.workspace.values import TYPES, dates, numbers

ID_DIGITS = 10  # a bare run of this many digits is a phone number or an id

_NAMES_A_CODE = re.compile(r"\b(version|phone|mobile|tel|fax|zip|postal|(ال)?(اصدار|جوال|هاتف|فاكس))\b")
_AMOUNT = re.compile(r"(0|[1-9]\d*|[1-9]\d{0,2}(([.,'٬ ])\d{2,3})*[.,'٬ ]\d{3})?([.,٫]\d+)?")
# 1E5 may be a code, and 9.665E+11 is what a spreadsheet makes of a phone number.
_SCIENTIFIC = re.compile(r"-?\d[.,]\d+[eE](-\d\d?|\+0?\d)")
_VERSION = re.compile(r"\d\.\d+\.\d\d|\d+\.\d\.\d\d")
# Other codes are also words: TOP 10, PHP 8.
_PLAIN_CODES = re.compile("USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SAR|AED|KWD|QAR|BHD|OMR|JOD|EGP")


class TypeGuess:
    """Infers one column's type. Show it every cell with `see`, then ask for its `spec`."""

    def __init__(self, draft: Draft, name: str, *, is_title: bool) -> None:
        self._draft, self._name = draft, name
        allowed = (field_type for field_type in TYPES.values() if field_type.can_identify or not is_title)
        # A number or a date is judged by its whole column. Any other type knows its own cells.
        self._tests: dict[str, Callable[[str], bool]] = {
            **{field_type.name: field_type.recognizes for field_type in allowed},
            "number": self._is_number,
            "date": self._is_date,
        }
        if _NAMES_A_CODE.search(fold(name).replace("_", " ")):
            del self._tests["number"]
        self._count = self._longest = self._plausible_dates = 0
        self._timed = self._ends_in_zero = False
        self._units: set[str] = set()
        self._decimals: set[int] = set()

    def see(self, cell: str) -> None:
        if cell:
            self._count += 1
            self._longest = max(self._longest, len(cell))
            self._tests = {kind: test for kind, test in self._tests.items() if test(cell)}

    def spec(self) -> FieldSpec:
        if self._longest > MAX_TEXT:
            return FieldSpec(name=self._name, type="long_text")
        fitting = self._tests if self._count else {}
        if "number" in fitting and (numeric := self._numeric_spec()):
            return numeric
        if "date" in fitting and 2 * self._plausible_dates >= self._count:
            return FieldSpec(name=self._name, type="datetime" if self._timed else "date")
        recognized = (name for name in fitting if name not in ("number", "date"))
        return FieldSpec(name=self._name, type=next(recognized, "text"))

    def _is_date(self, cell: str) -> bool:
        day, clock = dates.split(cell)
        if _VERSION.fullmatch(day) or not (spelled := dates.spelling(day)):
            return False
        self._plausible_dates += spelled.plausible
        self._timed |= bool(clock and not re.fullmatch(r"[t ]0?0:00(:00(\.0+)?)?", clock[0][len(day) :]))
        return True

    def _is_number(self, cell: str) -> bool:
        if _SCIENTIFIC.fullmatch(cell):
            self._units.add("")
            return True
        spelled = numbers.spelling(cell)
        if not spelled or spelled.zeros or not _AMOUNT.fullmatch(digits := spelled.digits):
            return False
        if len(digits) > MAX_DIGITS or (re.fullmatch(r"\d+(\.\d+){2,}", digits) and not _is_dotted(digits)):
            return False
        if not spelled.unit and (plain(cell)[0] == "+" or _is_id(digits)):
            return False
        self._units.add(spelled.unit)
        if not isinstance(cell, Number) and (short := re.fullmatch(r"\d{1,2}\.(\d+)", digits)):
            self._decimals.add(len(short[1]))
            self._ends_in_zero |= len(short[1]) > 1 and digits.endswith("0")
        return True

    def _numeric_spec(self) -> FieldSpec | None:
        if self._units == {""}:
            versions = self._ends_in_zero and len(self._decimals) > 1  # 1.10 is not 1.1
            return None if versions else FieldSpec(name=self._name, type="number")
        if "%" in self._units:
            return FieldSpec(name=self._name, type="percent") if self._units == {"%"} else None
        own = self._draft.caller.tenant.currency
        signs = sorted(self._units - {""})
        meanings = [numbers.currencies(sign) for sign in signs]
        shared = [code for code in meanings[0] if all(code in others for others in meanings)]
        if not shared:
            return None
        code = own if own in shared else shared[0]
        if code.lower() in signs and code != own and not _PLAIN_CODES.fullmatch(code):
            return None
        if code != own and len(set(shared)) > 1:
            self._draft.warn(
                _(
                    "{field}: {sign} is taken to mean {currency}.",
                    field=self._name,
                    sign=signs[0],
                    currency=code,
                )
            )
        return FieldSpec(name=self._name, type="currency", currency=code)


def _is_dotted(digits: str) -> bool:
    """Return whether dots group an amount, as in 1.234.567 but not 10.20.30, 192.168.100.200 or 555.123.4567."""
    return bool(re.fullmatch(r"\d{1,3}\.\d{3}\.\d{3}", digits))


def _is_id(digits: str) -> bool:
    return bool(re.fullmatch(rf"\d{{{ID_DIGITS},}}|\d{{2,3}}( \d{{3}}){{2,}}|\d+( \d\d)+ \d+", digits))
