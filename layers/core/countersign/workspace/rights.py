"""The one rule for what a caller may see and touch. It judges by the role that they have now.

Results, history, Why, previews, errors and exports all ask here, through `Workspace`. A query that selects records
takes `only_owner` as a parameter.
"""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from countersign.db import Tx
from countersign.errors import Forbidden
from countersign.identity.callers import Caller
from countersign.identity.roles import Level, Role, Verb
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.structure import Automation, Entity, Field, Object, Relation, Side, Structure, View

Sources = dict[
    UUID, Level
]  # the objects that a copy was drawn from, each with the level at which it was read

HIDDEN = "…"  # stands in for what the caller may not see


_VERBS = {"read": _("read"), "create": _("create"), "update": _("update"), "delete": _("delete")}


def reads_everything(role: Role) -> bool:
    """Return whether the role reads every record of every object, present and future."""
    return role.levels.read == "all" and all(
        role.level("read", object_id) == "all" for object_id in role.object_levels
    )


def may_read_words(caller: Caller, author_id: UUID) -> bool:
    """Return whether the caller may read a request or a report that this member wrote.

    It can quote any record, so another's is only for an overseer who reads them all.
    """
    oversees = "agent.manage" in caller.role.permissions and reads_everything(caller.role)
    return oversees or author_id == caller.id


def may_still_read(tx: Tx, caller: Caller, sources: Sources, since: datetime) -> bool:
    """Return whether a copy of records that was made for the caller then holds only what they may read now."""
    levels = {key: caller.role.level("read", key) for key in sources}
    if any(level not in ("all", sources[key]) for key, level in levels.items()):
        return False
    own = [key for key, level in levels.items() if level == "own"]
    return not own or not tx.value(
        """SELECT EXISTS (
            SELECT FROM workspace.change
            JOIN workspace.change_item item ON item.change_id = change.id
            JOIN workspace.record ON record.id = item.entity_id
            WHERE change.object_id = ANY (%(objects)s::uuid[]) AND change.created_at >= %(since)s
                AND item.before ->> 'owner' = %(caller)s::text AND record.owner_id <> %(caller)s)""",
        objects=own,
        since=since,
        caller=caller.id,
    )


class Rights:
    """What a caller's role lets them see and do."""

    def __init__(self, caller: Caller, structure: Structure) -> None:
        self.caller = caller
        self.structure = structure

    def level(self, verb: Verb, obj: Object) -> Level:
        return self.caller.role.level(verb, obj.id)

    def only_owner(self, obj: Object, verb: Verb = "read") -> UUID | None:
        """Return the owner to whose records the caller is confined, if any."""
        return None if self.level(verb, obj) == "all" else self.caller.id

    def may(self, verb: Verb, obj: Object, owner_id: UUID) -> bool:
        """Return whether the caller has the right over a record with this owner."""
        level = self.level(verb, obj)
        return level == "all" or (level == "own" and owner_id == self.caller.id)

    def may_all(self, verb: Verb, obj: Object) -> bool:
        """Return whether the caller has the right over every record of the object."""
        return self.level(verb, obj) == "all"

    def may_link(self, relation: Relation, source_owner_id: UUID, target_owner_id: UUID) -> bool:
        """Return whether the caller may add or remove the link between two records with these owners."""
        objects = [self.structure.get(Object, side.near_id) for side in relation.sides]
        ends = list(zip(objects, (source_owner_id, target_owner_id), strict=True))
        updates = [self.may("update", *end) for end in ends]
        to_one = [may for side, may in zip(relation.sides, updates, strict=True) if not side.many]
        return all(self.may("read", *end) for end in ends) and any(updates) and all(to_one)

    def may_see(self, entity: Entity) -> bool:
        """Return whether the caller may know of a piece of structure, even a deleted one.

        They must be able to read every object that it involves. A view needs only its own object, because it is shown
        without its hidden parts. An automation's words can quote any record, so it also needs automation.manage.
        """
        match entity:
            case Object():
                return self.level("read", entity) != "none"
            case Field() if not self.may_see_field(entity):
                return False
            case Field() | View():
                involved = {entity.object_id}
            case Automation() if "automation.manage" not in self.caller.role.permissions:
                return False
            case _:
                involved = entity.uses
        parts = (self.structure.by_id.get(entity_id) for entity_id in involved)
        return all(self.may_see(part) for part in parts if isinstance(part, Object | Field | Relation))

    def may_see_field(self, field: Field) -> bool:
        """Return whether a caller who may read an object may also see this field of it.

        Roles have no rights by field, so the answer is always yes. Whatever shows a field or its values asks here.
        """
        return True

    def hidden_ids(self) -> set[UUID]:
        """Return the id of every piece of structure that the caller may not see."""
        return {entity.id for entity in self.structure.by_id.values() if not self.may_see(entity)}

    def listing(self, entities: Iterable[Entity]) -> str:
        """List their names for a message. One that the caller may not see is counted, but not named."""
        return names.listing([entity.name if self.may_see(entity) else HIDDEN for entity in entities])

    def require(self, verb: Verb, obj: Object, owner_id: UUID | None = None) -> None:
        """Refuse unless the role has this right on the object or, with an owner, over that person's record."""
        if self.level(verb, obj) == "none":
            raise Forbidden(
                "forbidden",
                _("Your role may not {verb} records of {object}.", verb=_VERBS[verb], object=obj.name),
            )
        if owner_id and not self.may(verb, obj, owner_id):
            raise Forbidden(
                "forbidden",
                _(
                    "Your role may {verb} only your own records of {object}.",
                    verb=_VERBS[verb],
                    object=obj.name,
                ),
            )

    def require_all(self, obj: Object, *verbs: Verb) -> None:
        """Refuse unless the role has these rights over every record of the object.

        It asks only the role, so a refusal tells nothing of the records.
        """
        for verb in verbs:
            if not self.may_all(verb, obj):
                raise Forbidden(
                    "forbidden",
                    _(
                        "This needs a role that may {verb} every record of {object}.",
                        verb=_VERBS[verb],
                        object=obj.name,
                    ),
                )

    def require_far_end(self, side: Side, owner_ids: Iterable[UUID]) -> None:
        """Refuse unless the caller may link or unlink far records with these owners.

        A to-one link counts as a value of the record that has it.
        """
        if not side.relation.sides[side.forward].many:
            for owner_id in owner_ids:
                self.require("update", self.structure.get(Object, side.far_id), owner_id)

    def require_all_links(self, relation: Relation, *, changing: bool) -> None:
        """Refuse unless the caller may inspect every link of the relation or, with `changing`, change them all."""
        ends = [(side, self.structure.get(Object, side.near_id)) for side in relation.sides]
        for side, obj in ends:
            self.require_all(obj, "read")
            if changing and not side.many:
                self.require_all(obj, "update")
        if changing and not any(self.may_all("update", obj) for _side, obj in ends):
            self.require_all(ends[0][1], "update")
