"""The rows of a table that was pasted as text: CSV, a spreadsheet's tabs, or Markdown."""

import re
from collections.abc import Iterable

from countersign.messages import _
from countersign.workspace.limits import MAX_PASTED_CHARACTERS, check_limit
from countersign.workspace.transfer import cell_escaping
from countersign.workspace.transfer.imports.delimited import Delimited

HEADER_HINT = _("Start the text with a line of column names, then give one record a line.")

_BAR = re.compile(r"(?<!\\)\|")
_RULE_CELL = re.compile(r":?-+:?")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


def rows(text: str) -> Iterable[list[str]]:
    check_limit(len(text), MAX_PASTED_CHARACTERS, _("characters of pasted rows (upload a file for more)"))
    lines = _unfenced(text.strip("\r\n").split("\n"))
    rule = next((at for at, line in enumerate(lines) if _is_rule(line)), None)
    # A row of dashes further down is a record of a table that is delimited by bars.
    if rule is None or sum("|" in line for line in lines[:rule]) != 1:
        return Delimited("\n".join(lines).encode(), "utf-8")
    return map(_markdown_cells, lines[:rule] + lines[rule + 1 :])


def _unfenced(lines: list[str]) -> list[str]:
    return lines[1:-1] if lines[0].startswith("```") and lines[-1].strip() == "```" else lines


def _is_rule(line: str) -> bool:
    return "|" in line and all(map(_RULE_CELL.fullmatch, _markdown_cells(line)))


def _markdown_cells(line: str) -> list[str]:
    line = line.strip().removeprefix("|")
    cells = _BAR.split(line if line.endswith(r"\|") else line.removesuffix("|"))
    return [cell_escaping.unguard(_unbolded(cell.strip().replace(r"\|", "|"))) for cell in cells]


def _unbolded(cell: str) -> str:
    return bold[1] if (bold := _BOLD.fullmatch(cell)) else cell
