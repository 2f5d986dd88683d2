from countersign.agent.tooling import Changed, write_tool
from countersign.workspace.drafts import Draft
from countersign.workspace.transfer import imports
from countersign.workspace.transfer.imports import Import


class Imported(Changed):
    created: int
    updated: int
    warnings: list[str]


@write_tool("create", needs="member", shows=("object", "field", "record"))
def import_records(draft: Draft, args: Import) -> Imported:
    """Create many records in one call, from rows in text or from an uploaded file. Leave date_order,
    decimal_mark, sheet, header_row and encoding out until an error asks for one; then ask the user."""
    created, updated = imports.run(draft, args)
    return Imported(change=draft.change, created=created, updated=updated, warnings=draft.preview.warnings)
