"""Work out a formula for records, with what it reads across their to-one relations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from countersign.workspace import formulas, links, storage
from countersign.workspace.access import Workspace
from countersign.workspace.computed import saving
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.formulas import Inputs, Program
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.values import type_of

LONG_BATCH = 20  # records, where a formula reads long text


def rebuild(draft: Draft, field: Field) -> None:
    program = None if field.deleted else formulas.of_field(draft.structure, field)
    for records in saving.every_record(draft, draft.structure.get(Object, field.object_id)):
        saving.write(draft, field, records, _results(draft, program, records))


def refresh(draft: Draft, field: Field) -> None:
    """Work it out again for each record whose own values, link or linked record the draft has moved."""
    moves = draft.footprint.moves
    if not (program := formulas.of_field(draft.structure, field)):
        return
    read = _keys_by_side(program)
    stale = moves.arrived[field.object_id] | moves.changed(field.object_id, read.pop(None, set()))
    for side, keys in read.items():
        assert side
        relinked = moves.pairs(side)
        for batch in saving.in_batches({far_id for _near_id, far_id in relinked}):
            links.lock_records(draft.tx, batch, "NO KEY UPDATE")
        stale |= {near_id for near_id, _far_id in relinked}
        for batch in saving.in_batches(moves.changed(side.far_id, keys)):
            stale |= {near_id for _far_id, near_id in links.read(draft.tx, side.opposite, batch)}
    if stale:
        draft.hold(field.object_id)
        progress.expect(progress.Size(len(stale)))
    for batch in saving.in_batches(stale):
        records = saving.hold(draft, batch)
        saving.write(draft, field, records, _results(draft, program, records))


def inputs(
    workspace: Workspace, program: Program, records: Sequence[Record], *, as_caller: bool = False
) -> Iterator[Inputs]:
    """Yield what the formula reads of each record. With `as_caller`, a linked record out of their reach is empty."""
    read = _keys_by_side(program)
    own = read.pop(None, set())
    is_long = any(source and type_of(source).is_long for _side, source in program.references)
    size = LONG_BATCH if is_long else storage.BATCH
    for batch in (records[start : start + size] for start in range(0, len(records), size)):
        ids = [record.id for record in batch]
        whole = _own(workspace, ids, own) if is_long else {}
        far = {side.key: _far(workspace, side, ids, keys, as_caller) for side, keys in read.items() if side}
        for record in batch:
            linked = {key: found[record.id] for key, found in far.items() if record.id in found}
            yield Inputs(whole.get(record.id, record.data), record.created_at, linked)


def _results(draft: Draft, program: Program | None, records: list[Record]) -> list[Any]:
    return list(map(program.result, inputs(draft, program, records))) if program else [None] * len(records)


def _keys_by_side(program: Program) -> dict[Side | None, set[str]]:
    read: dict[Side | None, set[str]] = defaultdict(set)
    for side, source in program.references:
        read[side].update([source.key] if source else [])
    return read


def _own(workspace: Workspace, ids: list[UUID], keys: set[str]) -> dict[UUID, dict[str, Any]]:
    rows = workspace.tx.rows(
        f"SELECT id, {saving.picked('%(keys)s')} AS data FROM workspace.record WHERE id = ANY (%(ids)s::uuid[])",
        ids=ids,
        keys=list(keys),
    )
    return {row["id"]: row["data"] for row in rows}


def _far(
    workspace: Workspace, side: Side, ids: list[UUID], keys: set[str], as_caller: bool
) -> dict[UUID, dict[str, Any]]:
    near, far = side.link_columns
    scope = workspace.scope_sql(workspace.far_object(side)) if as_caller else "true"
    rows = workspace.tx.rows(
        f"""SELECT {near} AS id, (
            SELECT {saving.picked("%(keys)s")} FROM workspace.record WHERE id = link.{far} AND {scope}) AS data
        FROM workspace.link WHERE {near} = ANY (%(ids)s::uuid[]) AND {links.OF_RELATION}""",
        ids=ids,
        keys=list(keys),
        relation=side.relation.id,
    )
    return {row["id"]: row["data"] for row in rows if row["data"]}
