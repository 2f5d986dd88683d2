"""The changes to rules, members and roles, for those who may make such changes."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.administration.audit import Author, Kind
from countersign.approvals import budgets
from countersign.db import Row
from countersign.identity.roles import Permission
from countersign.messages import _, translate
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router

router = new_router("identity")

Action = Literal["created", "changed", "deleted", "exported", "restored"]

PERMISSIONS: dict[Kind, Permission] = {
    "rule": "workspace.manage",
    "member": "member.manage",
    "role": "member.manage",
    "archive": "workspace.manage",
}


class AdminChange(BaseModel):
    id: UUID
    at: datetime
    kind: Kind
    name: str
    action: Action
    by: Author
    label: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None


@router.get("/admin-changes")
def list_admin_changes(
    session: SignedIn, kind: Kind | None = None, limit: Limit = 50, cursor: paging.Cursor = None
) -> Page[AdminChange]:
    """List the changes, newest first. Rules and archives need workspace.manage, and the rest member.manage."""
    asked, place = [kind] if kind else list(PERMISSIONS), paging.place(cursor)
    with acting(session) as (tx, caller):
        kinds = [name for name in asked if PERMISSIONS[name] in caller.role.permissions]
        if not kinds:
            caller.require(PERMISSIONS[asked[0]])
        rows = tx.rows(
            f"""SELECT *, octet_length(concat(before, after)) AS bytes FROM identity.admin_change
            WHERE kind = ANY (%(kinds)s) {"AND (created_at, id) < (%(time)s, %(id)s)" if place else ""}
            ORDER BY created_at DESC, id DESC LIMIT %(most)s""",
            kinds=kinds,
            time=place and place[0],
            id=place and place[1],
            most=limit + 1,
        )
    count = min(limit, budgets.fitting((row["bytes"] for row in rows), budgets.PAGE_BYTES))
    return Page(
        items=[_shown(row, caller.language) for row in rows[:count]],
        next_cursor=paging.next_cursor([(row["created_at"], row["id"]) for row in rows], count),
    )


def _shown(row: Row, language: str) -> AdminChange:
    action: Action = "created" if row["before"] is None else "deleted" if row["after"] is None else "changed"
    if row["kind"] == "archive":
        action = row["after"]["action"]
    return AdminChange(
        **row,
        at=row["created_at"],
        action=action,
        by=Author(id=row["author_id"], name=row["author_name"], operator=row["by_operator"]),
        label=translate(_label(row["kind"], action, row["name"]), language),
    )


def _label(kind: Kind, action: Action, name: str) -> str:
    return {
        ("rule", "created"): _("Created the approval rule {name}", name=name),
        ("rule", "changed"): _("Changed the approval rule {name}", name=name),
        ("rule", "deleted"): _("Deleted the approval rule {name}", name=name),
        ("member", "created"): _("Added the member {name}", name=name),
        ("member", "changed"): _("Changed the member {name}", name=name),
        ("role", "created"): _("Created the role {name}", name=name),
        ("role", "changed"): _("Changed the role {name}", name=name),
        ("role", "deleted"): _("Deleted the role {name}", name=name),
        ("archive", "exported"): _("Exported the workspace to {name}", name=name),
        ("archive", "restored"): _("Restored the workspace from {name}", name=name),
    }[kind, action]
