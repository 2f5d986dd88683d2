from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.workspace import history, undo
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.history import ChangeHistory, HistoryQuery
from countersign.workspace.names import Arguments


@read_tool(needs="member")
def get_change_history(workspace: Workspace, args: HistoryQuery) -> ChangeHistory:
    """List who changed what, newest first: in the workspace, one object or one record."""
    return history.page(workspace, args)


class UndoChange(Arguments):
    change: str
    """From a write's result or get_change_history."""


class Undone(Changed):
    kept: int  # an import's records that were edited or linked since, and so stay


@write_tool(
    "update",
    needs="member",
    tier=Tier.DANGER,
    restructures=True,
    shows=("object", "field", "relation", "view", "automation", "record", "link"),
)
def undo_change(draft: Draft, args: UndoChange) -> Undone:
    """Undo one change; undo an undo to redo. Take several newest first."""
    kept = undo.run(draft, args.change)
    return Undone(change=draft.change, kept=kept)
