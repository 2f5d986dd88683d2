"""The one rule for what a caller may see and touch. It judges by the role that they have now.

Results, history, Why, previews, errors and exports all ask here, through `Workspace`. A query that selects records
takes `only_owner` as a parameter.
"""

from collections.abc import Iterable
from uuid import UUID

from countersign.errors import Forbidden
from countersign.identity.callers import Caller
from countersign.identity.roles import Level, Role, Verb
from countersign.workspace import names
from countersign.workspace.structure import Automation, Entity, Field, Object, Relation, Structure, View

HIDDEN = "…"  # stands in for what the caller may not see

_ARABIC_VERBS = {"read": "قراءة", "create": "إنشاء", "update": "تعديل", "delete": "حذف"}


def reads_everything(role: Role) -> bool:
    """Whether the role reads every record of every object, present and future."""
    return role.levels.read == "all" and all(role.level("read", one) == "all" for one in role.object_levels)


class Rights:
    def __init__(self, caller: Caller, structure: Structure) -> None:
        self.caller = caller
        self.structure = structure

    def level(self, verb: Verb, obj: Object) -> Level:
        return self.caller.role.level(verb, obj.id)

    def only_owner(self, obj: Object, verb: Verb = "read") -> UUID | None:
        """The owner to whose records the caller is confined, if any."""
        return None if self.level(verb, obj) == "all" else self.caller.id

    def may(self, verb: Verb, obj: Object, owner_id: UUID) -> bool:
        """Whether the caller has the right over a record with this owner."""
        level = self.level(verb, obj)
        return level == "all" or (level == "own" and owner_id == self.caller.id)

    def may_all(self, verb: Verb, obj: Object) -> bool:
        """Whether the caller has the right over every record of the object."""
        return self.level(verb, obj) == "all"

    def may_see(self, entity: Entity) -> bool:
        """Whether the caller may know of a piece of structure, even a deleted one.

        They must be able to read every object that it involves. A view needs only its own object, because it is shown
        without its hidden parts. An automation's words can quote any record, so it also needs automation.manage.
        """
        match entity:
            case Object():
                return self.level("read", entity) != "none"
            case Field() | View():
                involved = {entity.object_id}
            case Automation() if "automation.manage" not in self.caller.role.permissions:
                return False
            case _:
                involved = entity.uses
        parts = (self.structure.by_id.get(one) for one in involved)
        return all(self.may_see(one) for one in parts if isinstance(one, Object | Field | Relation))

    def hidden_ids(self) -> set[UUID]:
        """Every piece of structure that the caller may not see."""
        return {one.id for one in self.structure.by_id.values() if not self.may_see(one)}

    def listing(self, entities: Iterable[Entity]) -> str:
        """Their names, for a message. One that the caller may not see is counted, not named."""
        return names.listing([one.name if self.may_see(one) else HIDDEN for one in entities])

    def require(self, verb: Verb, obj: Object, owner_id: UUID | None = None) -> None:
        """With an owner, the right is needed over that person's record."""
        if self.level(verb, obj) == "none":
            raise Forbidden("forbidden", f"Your role may not {verb} records of {obj.name}.").in_arabic(
                f"لا يسمح دورك ب{_ARABIC_VERBS[verb]} سجلات {obj.name}."
            )
        if owner_id and not self.may(verb, obj, owner_id):
            raise Forbidden(
                "forbidden", f"Your role may {verb} only your own records of {obj.name}."
            ).in_arabic(f"يسمح دورك ب{_ARABIC_VERBS[verb]} سجلاتك فقط في {obj.name}.")

    def require_all(self, obj: Object, *verbs: Verb) -> None:
        """For a change that reaches every record. It asks only the role, so a refusal tells nothing of the records."""
        for verb in verbs:
            if not self.may_all(verb, obj):
                raise Forbidden(
                    "forbidden", f"This needs a role that may {verb} every record of {obj.name}."
                ).in_arabic(f"يتطلب هذا دورًا يسمح ب{_ARABIC_VERBS[verb]} كل سجلات {obj.name}.")
