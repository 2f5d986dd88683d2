"""Relations of which each record needs a link. They are judged once a write is whole, since links follow records."""

from uuid import UUID

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import links, names, storage
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Object, Relation, Side

MAX_NAMED = 5


def of_object(workspace: Workspace, obj: Object) -> list[Side]:
    return [side for side in workspace.structure.sides(obj) if _binds(workspace, side)]


def check(draft: Draft) -> None:
    """Refuse a write that creates a record without such a link, or takes a record's last one away."""
    moves = draft.footprint.moves
    for side in (
        side for relation in draft.structure.live(Relation) for side in relation.sides if _binds(draft, side)
    ):
        doubtful = list(moves.created[side.near_id] | {near_id for near_id, _far_id in moves.pairs(side)})
        for start in range(0, len(doubtful), storage.BATCH):
            batch = doubtful[start : start + storage.BATCH]
            # Otherwise two writers could each take one of a record's two links.
            links.lock_records(draft.tx, batch, "NO KEY UPDATE")
            if bare := _unlinked(draft, side, batch):
                raise _refusal(draft, side, bare)


def missing(workspace: Workspace, side: Side) -> Invalid:
    if not workspace.may_see(side.relation):
        return Invalid("required_value", _("This needs a value in a field that is hidden from your role."))
    return Invalid(
        "required_value", _("A value is required for: {fields}.", fields=side.name), fields=[side.name]
    )


def count_unlinked(workspace: Workspace, side: Side) -> int:
    """Count the records that the caller may read and that have no link."""
    obj = workspace.structure.get(Object, side.near_id)
    total: int = workspace.tx.value(
        f"""SELECT count(*) FROM workspace.record
        WHERE object_id = %(object)s AND {workspace.scope_sql(obj)} AND {_is_unlinked(side)}""",
        object=obj.id,
        relation=side.relation.id,
    )
    return total


def _binds(workspace: Workspace, side: Side) -> bool:
    return side.required and side.relation.active and workspace.far_object(side).active


def _is_unlinked(side: Side) -> str:
    return f"""NOT deleted AND NOT EXISTS (
        SELECT FROM workspace.link WHERE {side.link_columns[0]} = record.id AND {links.OF_RELATION} OFFSET 0)"""


def _unlinked(draft: Draft, side: Side, ids: list[UUID]) -> list[UUID]:
    sql = f"SELECT id FROM workspace.record WHERE id = ANY (%(ids)s::uuid[]) AND {_is_unlinked(side)}"
    return [row["id"] for row in draft.tx.rows(sql, ids=ids, relation=side.relation.id)]


def _refusal(draft: Draft, side: Side, bare: list[UUID]) -> Invalid:
    obj = draft.structure.get(Object, side.near_id)
    if not draft.footprint.moves.created[obj.id].isdisjoint(bare):
        return missing(draft, side)
    seen = (
        draft.readable(obj, storage.load(draft.tx, obj, bare, brief=True))
        if draft.may_see(side.relation)
        else []
    )
    if not seen:
        return Invalid("required_value", _("This would leave a record without a link that it needs."))
    message = _(
        "{relation} is required in {object}, and these would have none: {records}.",
        relation=side.name,
        object=obj.name,
        records=names.listing([linked_records.mention(draft, obj, record) for record in seen], MAX_NAMED),
    )
    return Invalid("required_value", message, fields=[side.name])
