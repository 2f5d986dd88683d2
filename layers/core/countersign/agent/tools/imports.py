from countersign.agent.tooling import Changed, read_tool, write_tool
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.transfer import imports
from countersign.workspace.transfer.imports import Import, Outcome, inspection
from countersign.workspace.transfer.imports.inspection import Inspect, Inspection


class Imported(Outcome, Changed):
    warnings: list[str]


@write_tool("create", needs="member", shows=("object", "field", "relation", "record"))
def import_records(draft: Draft, args: Import) -> Imported:
    """Create many records in one call, from rows in text or from uploaded files. For a file, call inspect_files
    first. Leave date_order, decimal_mark, header_row and encoding out until an error asks for one; then ask the
    user. Skip bad rows only if the user agrees."""
    outcome = imports.run(draft, args)
    return Imported(change=draft.change, warnings=draft.preview.warnings, **dict(outcome))


@read_tool(needs="member", long=True)
def inspect_files(workspace: Workspace, args: Inspect) -> Inspection:
    """See the sheets, columns and first rows of uploaded files, with suggested arguments for import_records."""
    return inspection.run(workspace, args)
