"""The rows that an import skipped, as a CSV file that can be mended and imported in the same way."""

import tempfile
from pathlib import PurePath

from pydantic import BaseModel

from countersign.workspace.drafts import Draft
from countersign.workspace.transfer import files, sheets
from countersign.workspace.transfer.imports.checking import Rows
from countersign.workspace.transfer.imports.tables import REASON_COLUMN, Row


class Rejects(BaseModel):
    file: str
    name: str
    rows: int


def keep(draft: Draft, rows: Rows) -> Rejects:
    """Store the file, unless this is a preview. A row's surplus cells follow its reason, so that none is lost."""
    part = rows.part
    reasons, table = part.faults.reasons, part.table
    stem = " ".join(filter(None, [PurePath(draft.translate(part.name)).stem[:200], part.request.sheet]))
    name, file_id = f"{stem} rejects.csv", draft.new_id("rejects", part.position)
    if not draft.tx.rehearsing:
        indexes = [heading.indexes[0] for heading in table.headings if heading.name != REASON_COLUMN]
        with tempfile.TemporaryFile() as content:
            with sheets.csv_rows(content) as write:
                write(
                    [
                        *(heading.name for heading in table.headings if heading.name != REASON_COLUMN),
                        REASON_COLUMN,
                    ]
                )
                for row, cells in (
                    found for batch in table.batches() for found in batch if found[0] in reasons
                ):
                    surplus = filter(None, cells[table.headings[-1].indexes[0] + 1 :])
                    respelled = _respelled(rows, (row, cells))
                    write(
                        [*(respelled.get(index, cells[index]) for index in indexes), reasons[row], *surplus]
                    )
            files.keep(draft.tx, draft.caller, name, content, file_id=file_id)
    return Rejects(file=str(file_id), name=name, rows=len(reasons))


def _respelled(rows: Rows, row: Row) -> dict[int, str]:
    """Return new spellings by index, since the rows that settled a decimal mark or a date order are left behind."""
    cells: dict[int, str] = {}
    for column in rows.columns.parsed:
        if text := column.unambiguous(row):
            first, *joined = column.heading.indexes
            cells |= {first: text} | dict.fromkeys(joined, "")
    return cells
