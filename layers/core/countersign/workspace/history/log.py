"""Read the change log: which changes a caller may see, what each altered, and what has moved since."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from pydantic import Field

from countersign.db import Row, Tx
from countersign.identity.callers import Caller
from countersign.messages import Stored
from countersign.workspace import outside
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Item, State
from countersign.workspace.storage import BATCH, sizes
from countersign.workspace.structure import Automation, Object, View

# An item that is not hidden, and does not hold only hidden fields. Like `readable`, it is for a condition of `select`.
VISIBLE_ITEM = "entity_id <> ALL (%(hidden)s::uuid[]) AND after - %(hidden)s::uuid[]::text[] <> '{}'"

# For a query of workspace.change: the agent that made it, and the key or outside client that it came through.
AGENT = """coalesce(restored_agent, (SELECT code FROM identity.agent_identity agent
    JOIN agents.agent_task task ON task.agent_identity_id = agent.id WHERE task.id = change.agent_task_id))"""
CLIENT = """coalesce(key_name,
    (SELECT input -> 'proposer' ->> 'name' FROM agents.agent_task WHERE id = change.agent_task_id))"""
# For a condition of `select`: the label as the caller reads it.
LABEL = "coalesce(translations ->> %(language)s::text, label)"


@dataclass(frozen=True)
class Mark:
    """A place in the history."""

    id: UUID
    position: int


# The redo that has brought a change back after its undo. To undo the change again, undo this.
Redo = Annotated[UUID | None, Field(exclude_if=lambda redo: redo is None)]


@dataclass(frozen=True)
class Change:
    id: UUID
    position: int
    tool: str
    label: str  # in the caller's language, if it was kept in that
    wording: Stored  # the label, for a message that is said in several languages
    object_id: UUID | None
    actor_id: UUID
    source_type: Literal["user", "ai"]
    agent: str | None
    client: str | None
    created_at: datetime
    undoes: UUID | None
    undone_by: UUID | None
    redone_by: UUID | None
    readable: bool
    delivery: Row | None  # of its outside effect


def may_steer_effect(caller: Caller, change: Change) -> bool:
    """Return whether a caller who may see the change may also stop its outside effect, or retry it."""
    return caller.id == change.actor_id or "agent.manage" in caller.role.permissions


def readable(workspace: Workspace) -> str:
    """Return SQL, for a condition of `select`, that tests whether the caller may see `change`.

    What merely followed something else does not hide the change: a link its record or relation, and a record or an
    edited view its field. No level covers an outside effect that concerns no object: it is for those who may steer it.
    """
    structure = """change.id NOT IN (
        SELECT change_id FROM workspace.change_item
        WHERE entity_id = ANY (%(hidden)s::uuid[]) AND (kind <> 'view' OR after ? 'deleted'))"""
    if workspace.caller.role.hidden_fields or _has_hidden_views(workspace):
        structure += f""" AND EXISTS (SELECT FROM workspace.change_item
            WHERE change_id = change.id AND {VISIBLE_ITEM} OFFSET 0)"""
    if "agent.manage" not in workspace.caller.role.permissions:
        structure += """ AND (change.object_id IS NOT NULL OR change.actor_id = %(reader)s OR EXISTS (
            SELECT FROM workspace.change_item WHERE change_id = change.id AND kind <> 'effect' OFFSET 0))"""
    objects = (entity for entity in workspace.structure.by_id.values() if isinstance(entity, Object))
    if all(workspace.may_all("read", obj) for obj in objects):
        return f"({structure})"
    return f"""({structure} AND coalesce(change.object_id <> ALL (%(hidden)s::uuid[]), true) AND (
        SELECT NOT coalesce(CASE
            WHEN bool_and(kind = 'link') THEN bool_or(unreadable)
            ELSE bool_or(unreadable AND kind IN ('record', 'effect')) AND NOT bool_or(kind = 'field') END, false)
        FROM workspace.change_item item, LATERAL (
            SELECT bool_or((
                SELECT NOT {workspace.readable_sql()} FROM workspace.record WHERE id = touched)) AS unreadable
            FROM unnest(ARRAY[item.entity_id, item.link_source_id, item.link_target_id]) touched
            WHERE touched IS NOT NULL) its_records
        WHERE item.change_id = change.id))"""


def _has_hidden_views(workspace: Workspace) -> bool:
    entities = workspace.structure.by_id.values()
    return any(
        isinstance(view, View) and view.owner_id not in (None, workspace.caller.id) for view in entities
    )


def select(workspace: Workspace, condition: str, limit: int = 1, **params: Any) -> list[Change]:
    """Return the changes that meet an SQL condition, newest first."""
    rows = workspace.tx.rows(
        f"""SELECT id, position, tool, object_id, actor_id, source_type, created_at, undoes,
            {LABEL} AS label, label AS original, translations,
            (SELECT id FROM workspace.change undo WHERE undo.undoes = change.id) AS undone_by,
            workspace.redone_by(id) AS redone_by,
            {AGENT} AS agent, {CLIENT} AS client, {readable(workspace)} AS readable, {outside.DELIVERY}
        FROM workspace.change WHERE {condition} ORDER BY position DESC LIMIT %(limit)s""",
        hidden=_hidden(workspace),
        reader=workspace.caller.id,
        language=workspace.caller.language,
        limit=limit,
        **params,
    )
    return [Change(wording=Stored(row.pop("original"), row.pop("translations") or {}), **row) for row in rows]


def _hidden(workspace: Workspace) -> list[UUID]:
    """Return the ids of the structure whose changes the caller may not see.

    An automation counts if it ever used something hidden, because its history holds the words that it had then.
    """
    hidden = list(workspace.hidden_ids())
    entities = workspace.structure.by_id.values()
    automations = [
        entity.id for entity in entities if isinstance(entity, Automation) and workspace.may_see(entity)
    ]
    if hidden and automations:
        rows = workspace.tx.rows(
            """SELECT DISTINCT entity_id FROM workspace.change_item
            WHERE entity_id = ANY (%(automations)s::uuid[]) AND after::text LIKE ANY (%(mentions)s::text[])""",
            automations=automations,
            mentions=[f"%{key}%" for key in hidden],
        )
        hidden += [row["entity_id"] for row in rows]
    return hidden


def items(tx: Tx, change: Change, kinds: Collection[str]) -> Iterator[list[Item]]:
    """Yield a change's items a batch at a time, with one item for each thing, however often it was written."""
    cursor = f"items_{uuid4().hex}"
    largest = tx.value(
        """SELECT max(octet_length(concat(before, after))) FROM workspace.change_item
        WHERE change_id = %(change)s AND kind = ANY (%(kinds)s)""",
        change=change.id,
        kinds=list(kinds),
    )
    count = min(sizes.BATCH_BYTES // (largest or 1) + 1, BATCH)
    tx.defer(
        f"""DECLARE {cursor} NO SCROLL CURSOR FOR
        SELECT kind, entity_id, json_agg(before ORDER BY position) AS befores,
            json_agg(after ORDER BY position) AS afters
        FROM workspace.change_item WHERE change_id = %(change)s AND kind = ANY (%(kinds)s)
        GROUP BY kind, entity_id ORDER BY min(position)""",
        change=change.id,
        kinds=list(kinds),
    )
    while rows := tx.rows(f"FETCH {count} FROM {cursor}"):
        yield [item for row in rows if (item := _net(**row)).before != item.after]
    tx.defer(f"CLOSE {cursor}")


def as_of(tx: Tx, position: int, ids: Collection[UUID]) -> dict[UUID, State]:
    """Return, for each key of these things that was written from this position on, its value until then."""
    rows = tx.rows(
        """SELECT DISTINCT ON (entity_id, key) entity_id, key, before -> key AS value
        FROM workspace.change_item item JOIN workspace.change ON change.id = item.change_id,
            jsonb_object_keys(after) key
        WHERE entity_id = ANY (%(ids)s::uuid[]) AND change.position >= %(position)s
        ORDER BY entity_id, key, change.position, item.position""",
        ids=list(ids),
        position=position,
    )
    states: dict[UUID, State] = defaultdict(dict)
    for row in rows:
        states[row["entity_id"]][row["key"]] = row["value"]
    return states


def _net(kind: str, entity_id: UUID, befores: list[State | None], afters: list[State]) -> Item:
    before = {key: value for state in reversed(befores) for key, value in (state or {}).items()}
    after = {key: value for state in afters for key, value in state.items()}
    return Item(kind, entity_id, None if befores[0] is None else before, after)
