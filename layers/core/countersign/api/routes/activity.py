"""The history as a page for people shows it."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query

from countersign.messages import Language
from countersign.routing.requests import Page, SignedIn, acting, new_router
from countersign.workspace import history, undo
from countersign.workspace.access import Workspace
from countersign.workspace.history import MAX_ENTRIES, ChangeEntry, HistoryQuery
from countersign.workspace.history.search import Search

router = new_router("workspace")

Name = Annotated[str | None, Query(max_length=300)]


class Activity(ChangeEntry):
    id: UUID
    may_undo: bool  # as far as the caller's role goes: later work may still stand in the way


@router.get("/changes")
def list_changes(
    session: SignedIn,
    search: Annotated[str, Query(max_length=200)] = "",
    object: Name = None,
    record: Name = None,
    by: Name = None,
    agent: Name = None,
    source_type: Literal["user", "ai"] | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_ENTRIES)] = 25,
    cursor: Name = None,
    language: Language | None = None,
) -> Page[Activity]:
    """List the changes that the caller may see, newest first.

    A search reads a bounded stretch of the history at a time, so a short or empty page may still have a cursor.
    """
    query = HistoryQuery(object=object, record=record, source_type=source_type, limit=limit, cursor=cursor)
    with acting(session) as (tx, caller):
        workspace = Workspace(tx, caller.speaking(language or caller.language), datetime.now(UTC))
        found = history.find(workspace, query, Search(search, by, agent))
        items = [
            Activity(
                **dict(history.entry(workspace, change, found.record_id, in_words=True)),
                id=change.id,
                may_undo=undo.is_offered(workspace, change),
            )
            for change in found.changes
        ]
    return Page(items=items, next_cursor=found.next_cursor)
