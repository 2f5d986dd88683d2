"""Keep an automation's task to its one object, judged by the history that a draft has written."""

from uuid import UUID

from countersign.errors import Forbidden
from countersign.messages import _
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Field, Object, Relation, View


def check(draft: Draft, target_id: UUID) -> None:
    """A link is the target's if either of its records is. A relation alters both its objects.

    An outside effect alters no object, and a person approves each.
    """
    written = draft.tx.rows(
        """SELECT DISTINCT kind,
            CASE kind
                WHEN 'record' THEN (SELECT object_id FROM workspace.record WHERE id = entity_id)
                WHEN 'link' THEN (after ->> 'relation')::uuid
                ELSE entity_id
            END AS id
        FROM workspace.change_item WHERE change_id = %(change)s AND kind <> 'effect'""",
        change=draft.id,
    )
    if not all(_belongs(draft, row["kind"], row["id"], target_id) for row in written):
        names = [obj.name for obj in draft.objects(inactive=True) if obj.id == target_id]
        raise Forbidden(
            "outside_target",
            _("This task may change only {object}.", object=names[0])
            if names
            else _("This task may change only its own object."),
        )


def _belongs(draft: Draft, kind: str, entity_id: UUID, target_id: UUID) -> bool:
    match draft.structure.by_id.get(entity_id):
        case Object():
            return entity_id == target_id
        case Field(object_id=object_id) | View(object_id=object_id):
            return object_id == target_id
        case Relation() as relation:
            ends = {relation.source_id, relation.target_id}
            return target_id in ends if kind == "link" else ends == {target_id}
        case _:
            return False
