"""One page of the history, newest first."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal
from uuid import UUID

from annotated_types import Interval
from pydantic import BaseModel

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import lookup
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import SAMPLE, Difference, Item
from countersign.workspace.history import log
from countersign.workspace.history.differences import Comparison
from countersign.workspace.history.log import Change
from countersign.workspace.history.search import Search, end_of_stretch
from countersign.workspace.names import Arguments
from countersign.workspace.outside import DeliveryState, OptionalDelivery
from countersign.workspace.structure import Field

MAX_ENTRIES = 50
MAX_DIFFERENCES = 10

OF_RECORD = "(entity_id = %(record)s OR link_source_id = %(record)s OR link_target_id = %(record)s)"


class HistoryQuery(Arguments):
    object: str | None = None
    record: str | None = None
    """Needs object."""
    source_type: Literal["user", "ai"] | None = None
    limit: Annotated[int, Interval(ge=1, le=MAX_ENTRIES)] = 10
    cursor: str | None = None


class ChangeEntry(BaseModel):
    change: str | None  # None where it also touched what the caller may not read
    label: str
    at: datetime
    by: str
    source_type: Literal["user", "ai"]
    agent: str | None
    client: str | None = None  # the API key or outside client that proposed it, or made it
    undone: bool
    redone_by: log.Redo = None
    differences: list[Difference]
    more_differences: bool
    delivery: OptionalDelivery = None


class ChangeHistory(BaseModel):
    changes: list[ChangeEntry]
    next_cursor: str | None


@dataclass(frozen=True)
class Found:
    changes: list[Change]
    record_id: UUID | None  # of the record that was asked about
    next_cursor: str | None


def page(workspace: Workspace, query: HistoryQuery) -> ChangeHistory:
    """Describe one page of the changes that the caller may see."""
    found = find(workspace, query, Search())
    return ChangeHistory(
        changes=[entry(workspace, change, found.record_id) for change in found.changes],
        next_cursor=found.next_cursor,
    )


def find(workspace: Workspace, query: HistoryQuery, search: Search) -> Found:
    """Find one page of the changes that the caller may see."""
    if query.record is not None and query.object is None:
        raise Invalid(
            "invalid_arguments", _("To see a record's history, say which object it belongs to.")
        ).advising("record needs object.")
    obj = None if query.object is None else workspace.object(query.object, inactive=True)
    record_id = lookup.find(workspace, obj, query.record).id if obj and query.record is not None else None
    conditions = ["(%(source_type)s::text IS NULL OR source_type = %(source_type)s)"]
    params: dict[str, Any] = {"source_type": query.source_type}
    if record_id:
        conditions.append(
            f"id IN (SELECT change_id FROM workspace.change_item WHERE {OF_RECORD} AND {log.VISIBLE_ITEM})"
        )
        params["record"] = record_id
    if search.text or not record_id:  # a search would match the label, which a partly hidden change withholds
        conditions.append(log.readable(workspace))
    if obj and not record_id:
        conditions.append(
            """(object_id = %(object)s
            OR id IN (SELECT change_id FROM workspace.change_item WHERE entity_id = ANY (%(parts)s::uuid[])))"""
        )
        parts = [
            entity.id for entity in workspace.structure.by_id.values() if obj.id in {entity.id, *entity.uses}
        ]
        params |= {"object": obj.id, "parts": parts}
    if query.cursor:
        conditions.append("position < %(position)s")
        params["position"] = _position(workspace, query.cursor)
    conditions += search.conditions(workspace, params)
    end = end_of_stretch(workspace, params.get("position")) if search.text and not record_id else None
    if end:
        conditions.append("position >= %(oldest)s")
        params["oldest"] = end.position
    found = log.select(workspace, " AND ".join(conditions), query.limit + 1, **params)
    last = found[-2] if len(found) > query.limit else end
    return Found(found[: query.limit], record_id, last.id.hex if last else None)


def _position(workspace: Workspace, cursor: str) -> int:
    try:
        [last] = log.select(workspace, "id = %(id)s", id=UUID(cursor))
    except ValueError:
        raise Invalid("invalid_cursor", _("The cursor does not belong to this history.")) from None
    return last.position


def entry(
    workspace: Workspace,
    change: Change,
    record_id: UUID | None = None,
    most: int = MAX_DIFFERENCES,
    *,
    in_words: bool = False,
) -> ChangeEntry:
    """Describe one change, or only its part in one record."""
    rows = workspace.tx.rows(
        f"""SELECT kind, entity_id, before, after FROM workspace.change_item
        WHERE change_id = %(change)s AND {OF_RECORD if record_id else "true"}
        ORDER BY position LIMIT {SAMPLE + 1}""",
        change=change.id,
        record=record_id,
    )
    comparison = _compare(workspace, change, [Item(**row) for row in rows[:SAMPLE]])
    comparison = replace(comparison, in_words=in_words, links_in_words=in_words)
    differences = list(islice(comparison.differences(), most + 1))
    partly = _("A change to this record and others")
    return ChangeEntry(
        change=str(change.id) if change.readable else None,
        label=change.label if change.readable else workspace.translate(partly),
        at=change.created_at.astimezone(workspace.caller.zone),
        by=workspace.members[change.actor_id].name,
        source_type=change.source_type,
        agent=change.agent,
        client=change.client,
        undone=change.undone_by is not None and not change.redone_by,
        redone_by=change.redone_by if change.readable else None,
        differences=differences[:most],
        more_differences=len(differences) > most or len(rows) > SAMPLE,
        delivery=DeliveryState.of(change.delivery, workspace.caller.language)
        if change.delivery and change.readable
        else None,
    )


def _compare(workspace: Workspace, change: Change, items: list[Item]) -> Comparison:
    """Rewind the fields that hold these items' values to each side of the change."""
    now = workspace.structure.by_id
    keys = {key for item in items if item.kind == "record" for key in item.after}
    ids = [entity.id for entity in now.values() if isinstance(entity, Field) and entity.key in keys]
    if not ids:
        return Comparison(workspace, items, now, now)
    before, after = (
        now | {key: now[key].changed(**state) for key, state in states.items() if state.get("name", True)}
        for states in (log.as_of(workspace.tx, change.position + step, ids) for step in (0, 1))
    )
    return Comparison(workspace, items, before, after)
