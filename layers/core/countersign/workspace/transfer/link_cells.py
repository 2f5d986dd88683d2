"""Linked records in one cell of a file: as an export writes them, and as an import takes them apart."""

import re

from countersign.workspace.access import Workspace
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Object

SEPARATOR = re.compile("[;؛|\n]")
MENTION = re.compile(r"#(?P<number>\d{1,18})(?: (?P<title>[^;؛|]+))?")


def mention(workspace: Workspace, obj: Object, record: Record) -> str:
    """Name a record as `#42 Acme`, with nothing in its title that could pass for a separator."""
    title = SEPARATOR.sub(",", linked_records.title(workspace, obj, record))
    return " ".join(dict.fromkeys([record.reference, title]))


def split(cell: str) -> list[str]:
    """Titles often hold commas, so those separate only where nothing else does."""
    parts = SEPARATOR.split(cell) if SEPARATOR.search(cell) else re.split("[,،]", cell)
    return [part.strip() for part in parts if part.strip()]
