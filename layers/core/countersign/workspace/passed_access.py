"""When a relation may pass access down. Every save of a relation is judged here, so an undo is too."""

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace.limits import MAX_PASSING_RELATIONS, check_limit
from countersign.workspace.rights import Rights
from countersign.workspace.structure import Object, Relation


def check(rights: Rights, relation: Relation) -> None:
    """Refuse a relation that is about to be saved, if it would begin to pass access in a way that is not allowed.

    The caller must already read every record that it opens, so nobody can widen their own access with it.
    """
    if relation.passes_access and not relation.upward:
        raise Invalid(
            "invalid_arguments", _("Only a one to many or many to one relation can pass access down.")
        ).advising("Set passes_access to false, or use one_to_many or many_to_one.")
    structure, side = rights.structure, relation.passing
    passing = structure.passing_sides()
    if not side or side.key in (other.key for other in passing):
        return
    opened = structure.get(Object, side.near_id)
    rights.require_all(opened, "read")
    others = [other for other in passing if other.relation.id != relation.id]
    check_limit(len(others) + 1, MAX_PASSING_RELATIONS, _("relations that pass access down"))
    above = (other for other in structure.sides_above(side.far_id) if other in others)
    if opened.id in (side.far_id, *(other.far_id for other in above)):
        raise Invalid(
            "invalid_arguments", _("{object} cannot pass access down to itself.", object=opened.name)
        )
