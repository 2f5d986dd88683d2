"""Judge what one member may hear of a transaction's changes, by the rights that they have now."""

from collections import defaultdict
from collections.abc import Iterator
from uuid import UUID

from countersign.conversations.frames import ChangeKind
from countersign.db import Pending, Row, Tx
from countersign.db.news import Note
from countersign.workspace.access import Workspace
from countersign.workspace.history.log import VISIBLE_ITEM
from countersign.workspace.structure import Field, Object, Relation


def structure_items(tx: Tx, notes: list[Note]) -> Pending[list[Row]]:
    """Read which pieces of structure the changes altered. That is the same for every member."""
    return tx.later(
        """SELECT DISTINCT change_id, entity_id FROM workspace.change_item
        WHERE change_id = ANY (%(changes)s::uuid[]) AND kind NOT IN ('record', 'link', 'effect')""",
        changes=_ids(notes, "change"),
    )


def kinds_for(workspace: Workspace, notes: list[Note], items: list[Row]) -> list[ChangeKind]:
    """Return the kinds of thing that changed within the caller's sight. `items` is from `structure_items`."""
    kinds = {kind for note in notes for kind in _kinds_of(workspace, note)}
    if _sees_structure(workspace, items):
        kinds.add("structure")
    if _sees_records(workspace, _ids(notes, "change")) or _sees_erased(workspace, _ids(notes, "erasure")):
        kinds.add("records")
    return sorted(kinds)


def _ids(notes: list[Note], subject: str) -> list[UUID]:
    return [note.id for note in notes if note.subject == subject and note.id]


def _kinds_of(workspace: Workspace, note: Note) -> Iterator[ChangeKind]:
    caller = workspace.caller
    permissions = caller.role.permissions
    match note.subject:
        case "automation" if note.id and workspace.may_see(workspace.structure.by_id[note.id]):
            yield "tasks"
        case "task" if note.id == caller.id or "agent.manage" in permissions:
            yield "tasks"
        case "member":  # every member may list the others
            yield "people"
        case "role" if note.name == caller.role.name or "member.manage" in permissions:
            yield "people"
        case "rule" if "workspace.manage" in permissions:
            yield "rules"
        case "restore" if workspace.objects():
            yield from ("structure", "records")


def _sees_structure(workspace: Workspace, items: list[Row]) -> bool:
    """A view or a layout that only followed a hidden field or relation is no news."""
    by_change = defaultdict(list)
    for item in items:
        if entity := workspace.structure.by_id.get(item["entity_id"]):
            by_change[item["change_id"]].append(entity)
    for entities in by_change.values():
        causes = [entity for entity in entities if isinstance(entity, Field | Relation)]
        if any(map(workspace.may_see, causes or entities)):
            return True
    return False


def _sees_records(workspace: Workspace, changes: list[UUID]) -> bool:
    """A record counts if the caller may read it, or could until it was given away or unlinked."""
    if not changes:
        return False

    def readable(column: str) -> str:
        return f"coalesce((SELECT {workspace.readable_sql()} FROM workspace.record WHERE id = item.{column}), false)"

    was_theirs = [
        f"object_id = '{obj.id}' AND before ->> 'owner' = ANY ('{{{','.join(map(str, owners))}}}')"
        for obj in workspace.structure.live(Object)
        if (owners := workspace.owners(obj))
    ]
    passed_down = [
        f"after ->> 'relation' = '{side.relation.id}' AND {readable(f'link_{side.link_columns[1]}')}"
        for side in workspace.structure.passing_sides()
        if workspace.may_see(side.relation)
    ]
    found: bool = workspace.tx.value(
        f"""SELECT EXISTS (SELECT FROM workspace.change_item item
        WHERE change_id = ANY (%(changes)s::uuid[]) AND CASE kind
            WHEN 'record' THEN {VISIBLE_ITEM} AND ({readable("entity_id")} OR (
                SELECT {" OR ".join(was_theirs) or "false"} FROM workspace.record WHERE id = item.entity_id))
            WHEN 'link' THEN {readable("link_source_id")} AND {readable("link_target_id")}
                OR {" OR ".join(passed_down) or "false"} END)""",
        changes=changes,
        hidden=list(workspace.hidden_fields()),
    )
    return found


def _sees_erased(workspace: Workspace, records: list[UUID]) -> bool:
    sql = f"SELECT true FROM workspace.record WHERE id = ANY (%(ids)s::uuid[]) AND {workspace.readable_sql()}"
    return bool(records and workspace.tx.value(sql, ids=records))
