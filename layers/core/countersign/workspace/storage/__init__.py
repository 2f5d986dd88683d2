"""Records as they are stored. Every write of one goes through `store`, which keeps its keys and history."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from pydantic_core import to_json

from countersign.db import Tx, as_json
from countersign.errors import Conflict
from countersign.messages import _
from countersign.workspace import formulas, links, names, values
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import progress
from countersign.workspace.constraints import Constraints
from countersign.workspace.drafts import Draft, Item, State
from countersign.workspace.footprint import Moves, RecordsTouched
from countersign.workspace.limits import MAX_RECORD_BYTES, MAX_TEXT, check_limit
from countersign.workspace.storage import events, numbering, sizes
from countersign.workspace.storage.record import Record as Record
from countersign.workspace.storage.record import Writes
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys

BATCH = 2000
COLUMNS = """record.id, record.data, record.owner_id, record.deleted, record.number, record.version,
    record.created_by, record.updated_by, record.created_at, record.updated_at,
    (record.created_at = now() OR record.version = 1 AND record.updated_at = now()) AS is_new"""

# For records that are only named, linked or counted: every value that could be long is cut. Never store one.
BRIEF_COLUMNS = COLUMNS.replace(
    "record.data",
    f"""CASE WHEN {sizes.IS_SMALL} THEN record.data ELSE (
        SELECT jsonb_object_agg(key, CASE jsonb_typeof(value)
            WHEN 'string' THEN to_jsonb(left(value #>> '{{}}', {MAX_TEXT})) ELSE value END)
        FROM jsonb_each(record.data)) END AS data""",
)


class DuplicateValue(Conflict):
    def __init__(self, field: Field, shown: Any, index: int) -> None:
        value = names.quoted(shown)
        message = _("{field} must be unique, and another record has {value}.", field=field.name, value=value)
        super().__init__("duplicate_value", message, field=field.name)
        self.value = value
        self.field = field
        self.index = index  # of the write that was refused


def load(
    tx: Tx, obj: Object, ids: Sequence[UUID | str], *, lock: bool = False, brief: bool = False
) -> list[Record]:
    """Return these records of the object, deleted ones too, in order of number. No permission is checked."""
    rows = tx.rows(
        f"""SELECT {BRIEF_COLUMNS if brief else COLUMNS} FROM workspace.record
        WHERE id = ANY (%(ids)s::uuid[]) AND object_id = %(object)s
        ORDER BY number {"FOR NO KEY UPDATE" if lock else ""}""",
        ids=list(map(str, ids)),
        object=obj.id,
    )
    return [Record(**row) for row in rows]


def numbered(
    workspace: Workspace, obj: Object, numbers: list[int], *, whole: bool = False, lock: bool = False
) -> list[Record]:
    """Return the live records with these numbers that the caller may read. Long values are cut unless `whole`."""
    rows = workspace.tx.rows(
        f"""SELECT {COLUMNS if whole else BRIEF_COLUMNS} FROM workspace.record
        WHERE object_id = %(object)s AND number = ANY (%(numbers)s::bigint[]) AND NOT deleted
            AND {workspace.scope_sql(obj)}
        ORDER BY number {"FOR NO KEY UPDATE" if lock else ""}""",
        object=obj.id,
        numbers=numbers,
    )
    return [Record(**row) for row in rows]


def locate(
    workspace: Workspace, ids: Collection[UUID], *, brief: bool = False
) -> dict[UUID, tuple[Object, Record]]:
    """Return these records of any object, deleted ones too, each with its object. No permission is checked."""
    rows = workspace.tx.rows(
        f"""SELECT object_id, {BRIEF_COLUMNS if brief else COLUMNS} FROM workspace.record
        WHERE id = ANY (%(ids)s::uuid[])""",
        ids=list(ids),
    )
    return {row["id"]: (workspace.structure.get(Object, row.pop("object_id")), Record(**row)) for row in rows}


def scan(tx: Tx, obj: Object, *, deleted: bool = False) -> Iterator[list[Record]]:
    """Yield all of an object's records, a batch at a time. No permission is checked."""
    after = 0
    while rows := tx.rows(
        f"""SELECT id, number, {sizes.OF_RECORD} AS size FROM workspace.record
        WHERE object_id = %(object)s AND number > %(after)s AND (%(deleted)s OR NOT deleted)
        ORDER BY number LIMIT {BATCH}""",
        object=obj.id,
        after=after,
        deleted=deleted,
    ):
        after = rows[-1]["number"]
        for batch in sizes.in_batches(rows, lambda row: row["size"]):
            yield load(tx, obj, [row["id"] for row in batch])


def store(draft: Draft, obj: Object, writes: Writes, unkeyed: Collection[UUID] = ()) -> list[Record]:
    """Write records with their keys and history, and return those that changed.

    Each write is the record as it was (None if it is new) and as it will be. The keys of the `unkeyed` fields are
    left for `rebuild_keys`. A deleted record loses its links and its computed values, which have no history.
    """
    every_field = draft.structure.all_fields(obj, inactive=True)
    computed = {
        field.key for field in draft.structure.computed_fields(deleted=True) if field.object_id == obj.id
    }
    items = [_item(old, new, computed) for old, new in writes]
    draft.require_writable(_written_keys(draft, items))
    fields = [field for field in every_field if field.id not in unkeyed]
    if computed:
        writes = _with_formulas(draft, every_field, computed, writes)
    if (
        not draft.restructures
    ):  # such a change says on its card what it empties, and an undo judges for itself
        Constraints(draft, every_field).check(writes)
    draft.hold(obj.id)
    draft.grow(_size([item for item in items if item.after]))
    _check_unique(draft, fields, writes)
    _check_sizes(writes)
    numbers = iter(numbering.reserve(draft.tx, obj, sum(old is None for old, _new in writes)))
    changed = [
        (old, new if old else replace(new, number=next(numbers)))
        for (old, new), item in zip(writes, items, strict=True)
        if item.after
    ]
    if not changed:
        return []
    draft.tx.defer(
        """INSERT INTO workspace.record
            (id, object_id, number, data, owner_id, deleted, created_by, updated_by, created_at)
        SELECT id, %(object)s, number, data, owner_id, deleted, %(actor)s, %(actor)s, coalesce(created_at, now())
        FROM json_populate_recordset(NULL::workspace.record, %(records)s)
        ON CONFLICT (id) DO UPDATE
        SET data = excluded.data, owner_id = excluded.owner_id, deleted = excluded.deleted,
            version = record.version + 1, updated_by = excluded.updated_by, updated_at = now()""",
        object=obj.id,
        actor=draft.caller.id,
        records=as_json([new for _old, new in changed]),
    )
    write_keys(draft.tx, fields, changed)
    draft.log([item for item in items if item.after])
    touched = draft.footprint.records.setdefault(obj.id, RecordsTouched())
    touched.span([new.number for _old, new in changed])
    for (_old, new), item in zip(writes, items, strict=True):
        if item.after:
            touched.add(
                "create" if item.adds else "delete" if item.removes else "update", item.after, new.data
            )
    if draft.keeps_moves():
        _note_moves(draft.footprint.moves, obj, changed, items, computed)
    draft.preview.affected_records += len(changed)
    deleted = [new.id for old, new in changed if new.deleted and not (old and old.deleted)]
    draft.deleted_records += len(deleted)
    links.detach(draft, obj, deleted)
    return [new for _old, new in changed]


def edit(draft: Draft, obj: Object, writes: Writes) -> list[Record]:
    """Like `store`, but triggers hear of it. Imports, undos and changes of structure use `store`."""
    stored = store(draft, obj, writes)
    before = {old.id: old for old, _new in writes if old}
    events.announce(draft, obj, [(before.get(new.id), new) for new in stored])
    return stored


def rebuild_keys(tx: Tx, obj: Object, *fields: Field) -> None:
    """Write the keys of these fields anew, from the records."""
    progress.expect(progress.Size(numbering.live_records(tx, obj)))
    for field in fields:
        keys.delete(tx, field)
    for batch in scan(tx, obj):
        for field in fields:
            keys.insert(
                tx,
                [
                    (field, record.number, record.data[field.key])
                    for record in batch
                    if field.key in record.data
                ],
            )


def _item(old: Record | None, new: Record, computed: set[str]) -> Item:
    def state(record: Record) -> State:
        return (
            {key: value for key, value in record.state.items() if key not in computed}
            if computed
            else record.state
        )

    return Item.between("record", new.id, state(old) if old else None, state(new))


def _written_keys(draft: Draft, items: list[Item]) -> set[str]:
    defaults = draft.defaults
    return {
        key
        for item in items
        for key, value in item.after.items()
        if item.before or key not in defaults or defaults[key] != value
    }


def _with_formulas(draft: Draft, fields: list[Field], computed: set[str], writes: Writes) -> Writes:
    """Work out the formulas that need only the record. The other computed values stay, for `computed.settle`."""
    programs = formulas.local_programs(draft.structure, fields)

    def completed(old: Record | None, new: Record) -> Record:
        data = {key: value for key, value in new.data.items() if key not in computed}
        if not new.deleted:
            data |= {key: old.data[key] for key in computed if key in old.data} if old else {}
            for field, program in programs.items():
                if (result := program.result(formulas.Inputs(data))) is None:
                    data.pop(field.key, None)
                else:
                    data[field.key] = result
        return replace(new, data=data)

    return [(old, completed(old, new)) for old, new in writes]


def _note_moves(moves: Moves, obj: Object, changed: Writes, items: list[Item], computed: set[str]) -> None:
    moves.records[obj.id].update(new.id for _old, new in changed)
    moves.created[obj.id].update(new.id for old, new in changed if old is None)
    moves.arrived[obj.id].update(item.entity_id for item in items if item.adds)
    moves.keys[obj.id].update(key for item in items for key in item.after)
    for old, new in changed if computed else ():
        for key in (key for key in computed if new.data.get(key) != (old and old.data.get(key))):
            moves.keys[obj.id].add(key)
            moves.computed[key].add(new.id)


def _size(items: list[Item]) -> progress.Size:
    cells = [value for item in items for value in item.after.values()]
    return progress.Size(len(items), len(cells), sum(len(cell) for cell in cells if isinstance(cell, str)))


def _keyed_value(record: Record | None, key: str) -> Any:
    return record.data.get(key) if record and not record.deleted else None


def write_keys(tx: Tx, fields: list[Field], changed: Writes) -> None:
    entries = []
    for field in fields:
        key = field.key
        moves = [(new.number, _keyed_value(old, key), _keyed_value(new, key)) for old, new in changed]
        if outdated := [number for number, old, new in moves if old not in (None, new)]:
            keys.delete(tx, field, outdated)
        entries += [(field, number, new) for number, old, new in moves if new not in (None, old)]
    keys.insert(tx, entries)


def _check_sizes(writes: Writes) -> None:
    """Refuse a record that is too large. One that was stored before there was a limit may keep its size."""
    for old, new in writes:
        if (size := len(to_json(new.data))) > MAX_RECORD_BYTES and not (
            old and len(to_json(old.data)) >= size
        ):
            check_limit(size, MAX_RECORD_BYTES, _("bytes in a record"))


def _check_unique(draft: Draft, fields: list[Field], writes: Writes) -> None:
    """Refuse a duplicate, and name its value. The unique index behind this catches two writers who race."""
    for field in (field for field in fields if field.unique):
        moved = {
            index: _keyed_value(new, field.key)
            for index, (old, new) in enumerate(writes)
            if _keyed_value(old, field.key) != _keyed_value(new, field.key)
        }
        hashes = {index: keys.unique_hash(value) for index, value in moved.items() if value is not None}
        if not hashes:
            continue
        releasing = {writes[index][1].number for index in moved}
        holders = keys.holders(draft.tx, field, hashes.values())
        taken = {hashed for hashed, number in holders.items() if number not in releasing}
        for index, hashed in hashes.items():
            if hashed in taken and not draft.may_see_field(field):
                raise Conflict(
                    "duplicate_value", _("A hidden field must be unique, and another record has its value.")
                )
            if hashed in taken:
                raise DuplicateValue(field, values.show(field, moved[index], draft.conventions), index)
            taken.add(hashed)
