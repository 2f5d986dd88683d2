from countersign.agent.tooling import read_tool
from countersign.workspace.access import Workspace
from countersign.workspace.transfer import exports
from countersign.workspace.transfer.exports import Export, Exported


@read_tool(needs="read", long=True)
def export_records(workspace: Workspace, args: Export) -> Exported:
    """Write records to a CSV or xlsx file. The user is offered it beside your reply, so give no link."""
    return exports.run(workspace, args)
