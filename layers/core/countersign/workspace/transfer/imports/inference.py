"""The type of a new field, from every cell of its column. Where a type could lose something, it is text."""

import re
from collections.abc import Callable

from countersign.messages import _
from countersign.text import fold, plain
from countersign.workspace import names
from countersign.workspace.limits import MAX_DIGITS, MAX_TEXT
from countersign.workspace.schema.fields import FieldSpec
from countersign.workspace.transfer.imports import odd_cells
from countersign.workspace.transfer.imports.cell_text import Number
from countersign.workspace.transfer.imports.column_names import words
from countersign.workspace.values import TYPES, dates, numbers

ID_DIGITS = 10  # a bare run of this many digits is a phone number or an id

_NAMES_A_CODE = re.compile(
    r"\b(version|phone|mobile|tel|fax|zip|postal|postcode|(ال)?(اصدار|جوال|هاتف|فاكس))\b"
)
_NAMES_A_DATE = re.compile(
    r"date|\b(day|birthday|due|deadline|clos(e|es|ed|ing)|created|updated|(ال)?(تاريخ|موعد))\b"
)
_AMOUNT = re.compile(r"(0|[1-9]\d*|[1-9]\d{0,2}(([.,'٬ ])\d{2,3})*[.,'٬ ]\d{3})?([.,٫]\d+)?")
# 1E5 may be a code, and 9.665E+11 is what a spreadsheet makes of a phone number. Salesforce writes 1.39E8.
_SCIENTIFIC = re.compile(r"-?\d[.,]\d+[eE](-?\d\d?|\+0?\d)")
_VERSION = re.compile(r"\d\.\d+\.\d\d|\d+\.\d\.\d\d")
# Other codes are also words: TOP 10, PHP 8.
_PLAIN_CODES = re.compile("USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SAR|AED|KWD|QAR|BHD|OMR|JOD|EGP")


class TypeGuess:
    """Infers one column's type. Show it every cell with `see`, then ask for its `spec`."""

    def __init__(self, name: str, currency: str, *, is_title: bool) -> None:
        """`currency` is the workspace's."""
        self._name, self._currency = name, currency
        self.notes: list[str] = []  # messages about what `spec` had to settle
        self._placeholder: tuple[int, str] | None = None
        self._serial: tuple[int, str] | None = None
        self._all_serials = bool(_NAMES_A_DATE.search(fold(name).replace("_", " ")))
        allowed = (field_type for field_type in TYPES.values() if field_type.can_identify or not is_title)
        # A number or a date is judged by its whole column. Any other type knows its own cells.
        self._tests: dict[str, Callable[[str], bool]] = {
            **{field_type.name: field_type.recognizes for field_type in allowed},
            "number": self._is_number,
            "date": self._is_date,
        }
        if _NAMES_A_CODE.search(words(name)):
            del self._tests["number"]
        self._count = self._longest = self._plausible_dates = 0
        self._timed = self._ends_in_zero = False
        self._units: set[str] = set()
        self._decimals: set[int] = set()

    def see(self, row: int, cell: str) -> None:
        if not cell:
            return
        if odd_cells.is_placeholder(cell):
            self._placeholder = self._placeholder or (row, cell)
            return
        self._count += 1
        self._longest = max(self._longest, len(cell))
        self._tests = {kind: test for kind, test in self._tests.items() if test(cell)}
        self._all_serials = self._all_serials and bool(odd_cells.serial_date(cell))
        self._serial = (self._serial or (row, cell)) if self._all_serials else None

    def spec(self) -> FieldSpec:
        """Return the field that holds every cell as it is."""
        spec = self._fitting_spec()
        if self._placeholder:
            row, cell = self._placeholder
            self.notes.clear()
            if TYPES[spec.type].has_extremes:
                self.notes.append(
                    _(
                        "{field} stays text because of {cell} in row {row}. If you choose the type {type}, such "
                        "cells are left empty.",
                        field=self._name,
                        cell=names.quoted(cell),
                        row=row,
                        type=TYPES[spec.type].label,
                    )
                )
            return spec if TYPES[spec.type].accepts_any_text else FieldSpec(name=self._name, type="text")
        if self._serial:
            row, cell = self._serial
            self.notes.append(
                _(
                    "{field}: {cell} in row {row} may be a spreadsheet's number for {day}. If so, choose "
                    "the type date.",
                    field=self._name,
                    cell=cell,
                    row=row,
                    day=odd_cells.serial_date(cell),
                )
            )
        return spec

    def meant_type(self) -> str:
        """Return the type that the column would have if placeholders were empty and day numbers were dates."""
        if self._serial:
            return "datetime" if "." in self._serial[1] else "date"
        return self._fitting_spec().type

    def currency(self) -> str | None:
        """Return the currency that the cells name, if they agree on one."""
        return spec.currency if self._units and (spec := self._numeric_spec()) else None

    def _fitting_spec(self) -> FieldSpec:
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
        own = self._currency
        signs = sorted(self._units - {""})
        meanings = [numbers.currencies(sign) for sign in signs]
        shared = [code for code in meanings[0] if all(code in others for others in meanings)]
        if not shared:
            return None
        code = own if own in shared else shared[0]
        if code.lower() in signs and code != own and not _PLAIN_CODES.fullmatch(code):
            return None
        if code != own and len(set(shared)) > 1:
            self.notes.append(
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
