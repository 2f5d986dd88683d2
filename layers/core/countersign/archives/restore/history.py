"""Restore the history. An undo writes back what it finds there, so that is checked as closely as the records are."""

from collections.abc import Iterator
from uuid import UUID

from pydantic import BaseModel, StrictBool

from countersign.archives import faults, format
from countersign.archives.faults import Fault
from countersign.archives.field_values import FieldValues
from countersign.archives.format import Change, ChangeItem, Erasure, State
from countersign.archives.ids import MEMBER, Ids
from countersign.archives.reader import Reader
from countersign.archives.restore import entities, records
from countersign.db import Tx, as_json
from countersign.messages import _
from countersign.workspace import links, outside
from countersign.workspace.concurrency import long_work
from countersign.workspace.structure import KINDS, Field, Object, Relation, Rule, Structure


class _LinkState(BaseModel, extra="forbid"):
    relation: UUID
    source: UUID
    target: UUID
    linked: StrictBool


class _RecordState(BaseModel):
    """The keys of a record's state that are not fields."""

    owner: UUID | None = None
    deleted: StrictBool = False


def restore_changes(tx: Tx, reader: Reader, ids: Ids) -> None:
    def restored(change: Change) -> Change:
        return change.model_copy(
            update={
                "id": ids.derived(change.id),
                "object_id": change.object_id and ids.of(Object.kind, change.object_id),
                "actor_id": ids.of(MEMBER, change.actor_id),
                "undoes": change.undoes and ids.derived(change.undoes),
            }
        )

    with faults.within(format.CHANGES.name):
        for batch in reader.batches(format.CHANGES, restored):
            _insert_changes(tx, batch)
        if (
            tx.row(
                """SELECT FROM workspace.change undo WHERE undoes IS NOT NULL
            AND position <= (SELECT position FROM workspace.change WHERE id = undo.undoes) LIMIT 1""",
            )
            is not None
        ):
            raise Fault(_("an undo comes before the change that it undoes"))
    long_work.check_history(tx)  # each batch of items is now checked as it arrives


def restore_structure_items(tx: Tx, reader: Reader, ids: Ids, structure: Structure) -> list[Field]:
    """Return the fields as they have been at other times."""
    former: dict[object, Field] = {}

    def restored(item: ChangeItem) -> ChangeItem:
        if item.kind not in KINDS or item.kind == Rule.kind:
            raise faults.unknown_to_this_release(item.kind)
        _check_sides(item)
        entity = structure.by_id[ids.of(item.kind, item.entity_id)]
        before, after = item.before and ids.in_state(item.before), ids.in_state(item.after)
        for state in filter(None, [before, after]):
            if unknown := state.keys() - entity.state.keys():
                raise faults.unknown_to_this_release(min(unknown))
            was = entities.parse(item.kind, entity.model_dump(mode="json") | state)
            if isinstance(was, Field):
                former[was.id, was.type, was.currency, was.options] = was
        return _moved(item, ids, entity.id, before, after)

    with faults.within(format.STRUCTURE_HISTORY.name):
        for batch in reader.batches(format.STRUCTURE_HISTORY, restored):
            _insert_items(tx, batch)
    return list(former.values())


def restore_record_items(tx: Tx, reader: Reader, ids: Ids, values: FieldValues) -> None:
    def record_state(state: State) -> State:
        own = _RecordState.model_validate(state)
        restored = values.of_history({key: state[key] for key in state.keys() - _RecordState.model_fields})
        if "owner" in state:
            restored["owner"] = str(ids.of(MEMBER, own.owner))
        if "deleted" in state:
            restored["deleted"] = own.deleted
        return restored

    def restored(item: ChangeItem) -> ChangeItem:
        _check_sides(item)
        match item.kind:
            case "record":
                before, after = item.before and record_state(item.before), record_state(item.after)
                return _moved(item, ids, ids.derived(item.entity_id), before, after)
            case "link":
                return _link_item(item, ids)
            case outside.KIND:  # its digest, against a record or the change itself
                return _moved(item, ids, ids.derived(item.entity_id), item.before, item.after)
        raise faults.unknown_to_this_release(item.kind)

    with faults.within(format.RECORD_HISTORY.name):
        for batch in reader.batches(format.RECORD_HISTORY, restored):
            records.locate(tx, {record_id for item in batch for record_id in _records_of(item)})
            _insert_items(tx, batch)


def restore_erasures(tx: Tx, reader: Reader, ids: Ids) -> None:
    def restored(erasure: Erasure) -> Erasure:
        return erasure.model_copy(
            update={
                "id": ids.derived(erasure.id),
                "object_id": ids.of(Object.kind, erasure.object_id),
                "record_ids": list(map(ids.derived, erasure.record_ids)),
                "actor_id": ids.of(MEMBER, erasure.actor_id),
            }
        )

    columns = ", ".join(Erasure.model_fields)
    with faults.within(format.ERASURES.name):
        for batch in reader.batches(format.ERASURES, restored):
            tx.rows(
                f"""INSERT INTO workspace.erasure ({columns}, files_left)
                SELECT {columns}, '{{}}' FROM json_populate_recordset(NULL::workspace.erasure, %(erasures)s)""",
                erasures=as_json(batch),
            )


def _check_sides(item: ChangeItem) -> None:
    """Whether a change created or deleted a thing is read from both of its sides."""
    if item.before is not None and ("deleted" in item.before) != ("deleted" in item.after):
        raise Fault(_("before and after do not match"))


def _link_item(item: ChangeItem, ids: Ids) -> ChangeItem:
    old = _LinkState.model_validate(item.after)
    if item.before != {**item.after, "linked": not old.linked}:
        raise Fault(_("before and after do not match"))
    relation, source, target = (
        ids.of(Relation.kind, old.relation),
        *map(ids.derived, (old.source, old.target)),
    )
    after = _LinkState(relation=relation, source=source, target=target, linked=old.linked).model_dump()
    return _moved(
        item, ids, links.history_id(relation, source, target), {**after, "linked": not old.linked}, after
    )


def _moved(item: ChangeItem, ids: Ids, entity_id: UUID, before: State | None, after: State) -> ChangeItem:
    changes = {
        "change_id": ids.derived(item.change_id),
        "entity_id": entity_id,
        "before": before,
        "after": after,
    }
    return item.model_copy(update=changes)


def _records_of(item: ChangeItem) -> Iterator[UUID]:
    if item.kind == "record":
        yield item.entity_id
    elif item.kind == "link":
        yield from (item.after["source"], item.after["target"])


def _insert_changes(tx: Tx, changes: list[Change]) -> None:
    """A foreign key's check keeps the plan that it made for a table that was nearly empty, so that is dropped."""
    tx.rows(
        """INSERT INTO workspace.change
            (id, tool, label, object_id, actor_id, source_type, restored_agent, key_name, undoes, created_at, restored)
        SELECT *, true FROM json_to_recordset(%(changes)s) AS (
            id uuid, tool text, label text, object_id uuid, actor_id uuid, source_type text, agent text, client text,
            undoes uuid, created_at timestamptz);
        DISCARD PLANS""",
        changes=as_json(changes),
    )


def _insert_items(tx: Tx, items: list[ChangeItem]) -> None:
    tx.rows(
        """INSERT INTO workspace.change_item (change_id, position, kind, entity_id, before, after)
        SELECT change_id, position, kind, entity_id, before, after
        FROM json_populate_recordset(NULL::workspace.change_item, %(items)s)""",
        items=as_json(items),
    )
