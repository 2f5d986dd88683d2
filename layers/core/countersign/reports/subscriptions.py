"""The reports that name a member as a recipient, and their own say in whether they get each."""

from uuid import UUID

from countersign.workspace.access import Workspace
from countersign.workspace.structure import View


def addressed_to(workspace: Workspace) -> dict[UUID, View]:
    """Return the charts that are emailed to the caller, of those that they may see."""
    views = (view for obj in workspace.objects() for view in workspace.views(obj))
    return {
        view.id: view for view in views if view.mailing and workspace.caller.id in view.mailing.recipient_ids
    }


def turned_off(workspace: Workspace) -> set[UUID]:
    sql = "SELECT view_id FROM workspace.report_opt_out WHERE reader_id = %(reader)s"
    return {row["view_id"] for row in workspace.tx.rows(sql, reader=workspace.caller.id)}


def choose(workspace: Workspace, view: View, *, wanted: bool) -> None:
    workspace.tx.defer(
        "DELETE FROM workspace.report_opt_out WHERE reader_id = %(reader)s AND view_id = %(view)s"
        if wanted
        else """INSERT INTO workspace.report_opt_out (reader_id, view_id) VALUES (%(reader)s, %(view)s)
            ON CONFLICT DO NOTHING""",
        reader=workspace.caller.id,
        view=view.id,
    )
