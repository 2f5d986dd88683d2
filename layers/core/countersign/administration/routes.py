"""The changes to rules, members and roles, and the exports, for those who may make such changes."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import Query
from pydantic import BaseModel

from countersign.approvals import budgets
from countersign.db import Row, as_json
from countersign.identity.audit import Author, Kind
from countersign.identity.roles import Permission
from countersign.messages import Language, _, translate
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.text import search_patterns
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Object

router = new_router("identity")

Action = Literal["created", "changed", "deleted", "exported", "restored"]

PERMISSIONS: dict[Kind, Permission] = {
    "rule": "workspace.manage",
    "member": "member.manage",
    "role": "member.manage",
    "archive": "workspace.manage",
    "export": "workspace.manage",
}

_ACTION = """CASE WHEN kind IN ('archive', 'export') THEN after ->> 'action'
    WHEN before IS NULL THEN 'created' WHEN after IS NULL THEN 'deleted' ELSE 'changed' END"""
_HOLDS_EVERY_WORD = f"""concat_ws(' ', %(labels)s::jsonb ->> concat(kind, ' ', {_ACTION}), name, author_name)
    ~ ALL (%(words)s::text[])"""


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
    session: SignedIn,
    kind: Kind | None = None,
    search: Annotated[str, Query(max_length=200)] = "",
    by: Annotated[str | None, Query(max_length=300)] = None,
    object: Annotated[str | None, Query(max_length=300)] = None,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
    language: Language | None = None,
) -> Page[AdminChange]:
    """List the changes, newest first. Members and roles need member.manage, and the rest workspace.manage.

    An export is shown only to a caller who may read all of its object. `object` keeps only that object's exports.
    """
    asked, place = [kind] if kind else list(PERMISSIONS), paging.place(cursor)
    with acting(session) as (tx, caller):
        kinds = [name for name in asked if PERMISSIONS[name] in caller.role.permissions]
        if not kinds:
            caller.require(PERMISSIONS[asked[0]])
        workspace, language = Workspace(tx, caller, datetime.now(UTC)), language or caller.language
        objects = [workspace.object(object, inactive=True)] if object else workspace.structure.by_id.values()
        words = search_patterns(search)
        filters = {
            "kind = ANY (%(kinds)s)": True,
            "(kind <> 'export' OR after ->> 'object_id' = ANY (%(objects)s::text[]))": True,
            "kind = 'export'": object,
            "author_id = %(by)s": by,
            _HOLDS_EVERY_WORD: words,
            "(created_at, id) < (%(time)s, %(id)s)": place,
        }
        rows = tx.rows(
            f"""SELECT *, {_ACTION} AS action, octet_length(concat(before, after)) AS bytes
            FROM identity.admin_change WHERE {" AND ".join(sql for sql, wanted in filters.items() if wanted)}
            ORDER BY created_at DESC, id DESC LIMIT %(most)s""",
            kinds=kinds,
            objects=[
                str(obj.id) for obj in objects if isinstance(obj, Object) and workspace.may_all("read", obj)
            ],
            by=workspace.member(by).id if by else None,
            words=words,
            labels=as_json({" ".join(key): translate(text, language) for key, text in _labels("").items()}),
            time=place and place[0],
            id=place and place[1],
            most=limit + 1,
        )
    count = min(limit, budgets.fitting((row["bytes"] for row in rows), budgets.PAGE_BYTES))
    return Page(
        items=[_shown(row, language) for row in rows[:count]],
        next_cursor=paging.next_cursor([(row["created_at"], row["id"]) for row in rows], count),
    )


def _shown(row: Row, language: str) -> AdminChange:
    return AdminChange(
        **row,
        at=row["created_at"],
        by=Author(id=row["author_id"], name=row["author_name"], operator=row["by_operator"]),
        label=translate(_labels(row["name"])[row["kind"], row["action"]], language),
    )


def _labels(name: str) -> dict[tuple[Kind, Action], str]:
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
        ("export", "exported"): _("Exported records of {name}", name=name),
    }
