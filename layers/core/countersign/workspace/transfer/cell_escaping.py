"""A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""

import re

# Text that already looks guarded is guarded again, so that `unguard` gives back just what was there.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@－＝＋＠])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
