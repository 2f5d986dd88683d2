"""Keep a rollup by its parts: what each linked record gives. A write replaces only the parts that it has moved."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Context, Inexact
from hashlib import md5
from typing import Any
from uuid import UUID

from countersign.db import Row, as_json
from countersign.workspace import formulas, links
from countersign.workspace.computed import saving
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.formulas import Kind
from countersign.workspace.formulas.compiler import stored_form
from countersign.workspace.formulas.terms import NUMBER
from countersign.workspace.links import Pair
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object, Rollup, Side, Structure
from countersign.workspace.values import BadValue, matching, type_of

_ADD_TO_TOTALS = """INSERT INTO workspace.rollup_total AS total (id, field_id, count, sum)
    SELECT total_id, %(field)s, {sign} count(*), {sign} coalesce(sum(amount), 0) FROM part GROUP BY total_id
    ON CONFLICT (id) DO UPDATE SET count = total.count + excluded.count, sum = total.sum + excluded.sum"""


@dataclass(frozen=True)
class Plan:
    field: Field
    rollup: Rollup
    side: Side
    measured: Field | None
    counts: matching.Test

    @property
    def keys(self) -> set[str]:
        """Those that it reads of a linked record."""
        return {str(key) for key in self.field.inputs} - {str(self.side.relation.id)}


def result_kind(op: str, measured: Field | None) -> Kind | None:
    """Return the type of the result, or None if the operation cannot take the field."""
    if op == "count":
        return NUMBER
    takes = measured and (
        type_of(measured).numeric if op in ("sum", "avg") else type_of(measured).has_extremes
    )
    return Kind(measured.type, measured.currency) if measured and takes else None


def kind(structure: Structure, field: Field) -> Kind | None:
    """Return the type that the rollup's result has now."""
    assert field.rollup
    return result_kind(field.rollup.op, _measured(structure, field.rollup))


def plan(structure: Structure, field: Field) -> Plan | None:
    """Return how to compute the rollup, or None if it is broken. A sum of a broken field would pass for 0."""
    return _own_plan(structure, field) if is_sound(structure, field) else None


def is_sound(structure: Structure, field: Field) -> bool:
    """Return whether a rollup or a formula can be computed, and so can each one beneath it."""
    return all(
        _own_plan(structure, one) if one.rollup else formulas.of_field(structure, one)
        for one in [field, *structure.sources(field)]
        if isinstance(one, Field) and one.computed
    )


def _own_plan(structure: Structure, field: Field) -> Plan | None:
    """Return None if what it uses is gone, or no longer gives the field's type."""
    rollup = field.rollup
    assert rollup
    side, counts = structure.side(rollup.side), matching.compiled(structure, rollup.conditions)
    measured = _measured(structure, rollup)
    is_gone = field.deleted or side.relation.deleted or (measured and measured.deleted)
    if is_gone or not counts or kind(structure, field) != Kind(field.type, field.currency):
        return None
    return Plan(field, rollup, side, measured, counts)


def _measured(structure: Structure, rollup: Rollup) -> Field | None:
    return structure.get(Field, rollup.field_id) if rollup.field_id else None


def rebuild(draft: Draft, field: Field) -> None:
    draft.tx.defer(
        """DELETE FROM workspace.rollup_part WHERE field_id = %(field)s;
        DELETE FROM workspace.rollup_total WHERE field_id = %(field)s""",
        field=field.id,
    )
    how = plan(draft.structure, field)
    for children in saving.every_record(draft, draft.far_object(how.side)) if how else ():
        assert how
        linked = links.read(draft.tx, how.side.opposite, [child.id for child in children])
        _add_parts(draft, how, [(near_id, far_id) for far_id, near_id in linked])
    for records in saving.every_record(draft, draft.structure.get(Object, field.object_id)):
        saving.write(draft, field, records, _results(draft, how, records) if how else [None] * len(records))


def refresh(draft: Draft, field: Field) -> None:
    """Replace the parts of the links that the draft has moved, and of the linked records that it has edited."""
    if not (how := plan(draft.structure, field)):
        return
    moves, side = draft.footprint.moves, how.side
    pairs = moves.pairs(side)
    for batch in saving.in_batches({far_id for _near_id, far_id in pairs}):
        links.lock_records(draft.tx, batch, "NO KEY UPDATE")
    for batch in saving.in_batches(moves.changed(side.far_id, how.keys)):
        pairs |= {(near_id, far_id) for far_id, near_id in links.read(draft.tx, side.opposite, batch)}
    if not (stale := {near_id for near_id, _far_id in pairs} | moves.arrived[field.object_id]):
        return
    draft.hold(field.object_id)
    progress.expect(progress.Size(len(stale), links=len(pairs)))
    for batch in saving.in_batches(stale):
        links.lock_records(draft.tx, batch, "NO KEY UPDATE")
    for batch in saving.in_batches(pairs):
        _remove_parts(draft, how, batch)
        _add_parts(draft, how, batch)
    for batch in saving.in_batches(stale):
        records = saving.hold(draft, batch)
        saving.write(draft, field, records, _results(draft, how, records))


def _id(field: Field, *records: UUID) -> str:
    return md5(b"".join(key.bytes for key in (field.id, *records)), usedforsecurity=False).hexdigest()


def _remove_parts(draft: Draft, how: Plan, pairs: Collection[Pair]) -> None:
    draft.tx.defer(
        f"""WITH part AS (DELETE FROM workspace.rollup_part WHERE id = ANY (%(ids)s::uuid[]) RETURNING total_id, amount)
        {_ADD_TO_TOTALS.format(sign="-")}""",
        ids=[_id(how.field, *pair) for pair in pairs],
        field=how.field.id,
    )


def _add_parts(draft: Draft, how: Plan, pairs: Collection[Pair]) -> None:
    """Add a part for each of these pairs that is linked now, and whose far record counts."""
    near, far = how.side.link_columns
    rows = draft.tx.rows(
        f"""SELECT near_id, far_id,
            (SELECT {saving.picked("%(keys)s")} FROM workspace.record WHERE id = far_id) AS data
        FROM ({links.PAIRS}) pair (near_id, far_id)
        WHERE EXISTS (
            SELECT FROM workspace.link WHERE {near} = near_id AND {far} = far_id AND {links.OF_RELATION} OFFSET 0)""",
        near=[near_id for near_id, _far_id in pairs],
        far=[far_id for _near_id, far_id in pairs],
        keys=list(how.keys),
        relation=how.side.relation.id,
    )
    counted = (
        row
        for row in rows
        if (not how.measured or how.measured.key in row["data"]) and how.counts(row["data"])
    )
    if parts := [_part(how, row) for row in counted]:
        draft.tx.defer(
            f"""WITH part AS (
                INSERT INTO workspace.rollup_part (id, field_id, total_id, amount, key)
                SELECT id, %(field)s, total_id, amount, key
                FROM json_populate_recordset(NULL::workspace.rollup_part, %(parts)s) RETURNING total_id, amount)
            {_ADD_TO_TOTALS.format(sign="")}""",
            parts=as_json(parts),
            field=how.field.id,
        )


def _part(how: Plan, row: Row) -> Row:
    part = {"id": _id(how.field, row["near_id"], row["far_id"]), "total_id": _id(how.field, row["near_id"])}
    if how.measured and how.rollup.op != "count":
        stored, held = row["data"][how.measured.key], type_of(how.measured)
        part |= {"amount": stored} if held.numeric else {}
        part |= {"key": "\\x" + held.key(stored).hex()} if how.rollup.op in ("min", "max") else {}
    return part


def _results(draft: Draft, how: Plan, records: list[Record]) -> list[Any]:
    rows = draft.tx.rows(
        f"""SELECT coalesce(count, 0) AS count, coalesce(sum, 0) AS sum, amount, key
        FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY wanted (total_id, place)
        LEFT JOIN LATERAL (
            SELECT count, sum FROM workspace.rollup_total WHERE id = wanted.total_id OFFSET 0) total ON true
        LEFT JOIN LATERAL (
            SELECT amount, key FROM workspace.rollup_part WHERE total_id = wanted.total_id AND key IS NOT NULL
            ORDER BY key {"DESC" if how.rollup.op == "max" else "ASC"} LIMIT 1) extreme ON true
        ORDER BY place""",
        ids=[_id(how.field, record.id) for record in records],
    )
    return [_result(how, total) for total in rows]


def _result(how: Plan, total: Row) -> Any:
    op, context = how.rollup.op, Context(prec=100)
    if op == "count":
        return str(total["count"])
    if op != "sum" and not total["count"]:
        return None
    if not type_of(how.field).numeric:
        return total["key"].decode()  # a day or a moment is its own key
    number = (
        context.divide(total["sum"], total["count"])
        if op == "avg"
        else total["sum" if op == "sum" else "amount"]
    )
    try:
        return stored_form(number, Kind("number", how.field.currency), exact=not context.flags[Inexact])
    except (BadValue, ArithmeticError):
        return None
