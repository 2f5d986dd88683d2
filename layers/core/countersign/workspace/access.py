"""The workspace as one caller sees it. What they may not read answers like what does not exist."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Protocol, TypeVar
from uuid import UUID

from countersign import messages
from countersign.db import Tx
from countersign.errors import Conflict
from countersign.identity import members
from countersign.identity.callers import Caller
from countersign.identity.members import Member
from countersign.messages import _
from countersign.text import fold
from countersign.workspace import names
from countersign.workspace.rights import Rights
from countersign.workspace.structure import Automation, Field, Object, Side, Structure, View
from countersign.workspace.values import Conventions

ME = frozenset(map(fold, ["me", "myself", "أنا"]))


class Owned(Protocol):
    @property
    def id(self) -> UUID: ...

    @property
    def owner_id(self) -> UUID: ...


R = TypeVar("R", bound=Owned)


class Workspace(Rights):
    """The objects, fields, relations, views and members of a workspace, as far as one caller may see them."""

    def __init__(self, tx: Tx, caller: Caller, now: datetime, structure: Structure | None = None) -> None:
        super().__init__(caller, structure or Structure(tx))
        self.tx = tx
        self.now = now

    def translate(self, message: str) -> str:
        """Return a message of the catalog in the caller's language. Any other text stays as it is."""
        return messages.translate(message, self.caller.language)

    def say(self, english: str, arabic: str | None = None) -> str:
        """Like `translate`, but a custom tool, which has no catalog, may bring its own Arabic."""
        if arabic is not None and self.caller.language == "ar":
            return arabic
        return self.translate(english)

    @cached_property
    def conventions(self) -> Conventions:
        return Conventions(self.caller.tenant.region, self.now.astimezone(self.caller.zone))

    def objects(self, *, inactive: bool = False) -> list[Object]:
        """Return the objects that the caller may read."""
        readable = (obj for obj in self.structure.live(Object) if self.may_see(obj))
        return [obj for obj in readable if obj.active or inactive]

    def object(self, name: str, *, inactive: bool = False) -> Object:
        """Find an object by its name, or by the slug that a client holds."""
        readable = self.objects(inactive=True)
        found = next((obj for obj in readable if obj.slug == name), None) or names.find(
            "object", name, readable, _with_description
        )
        if not (found.active or inactive):
            raise Conflict("inactive", _("The object {name} is turned off.", name=found.name))
        return found

    def fields(self, obj: Object, *, inactive: bool = False) -> list[Field]:
        """Return the object's fields that the caller may see, oldest first. The first is the title."""
        return list(filter(self.may_see_field, self.structure.all_fields(obj, inactive=inactive)))

    def fields_of_every_object(self) -> list[Field]:
        """Return the fields that the caller may see in all of `objects`, with those that are turned off."""
        readable = {obj.id for obj in self.objects()}
        fields = (field for field in self.structure.live(Field) if field.object_id in readable)
        return list(filter(self.may_see_field, fields))

    def title_field(self, obj: Object) -> Field:
        """Return the field that names the object's records."""
        return self.structure.title_field(obj)

    def field(self, obj: Object, name: str, *, inactive: bool = False) -> Field:
        """Find one of `fields` by its name, or else by its slug."""
        fields = self.fields(obj, inactive=True)
        by_slug = [] if names.matching(name, fields) else [field for field in fields if field.slug == name]
        found = by_slug[0] if by_slug else names.find("field", name, fields)
        if not (found.active or inactive):
            raise Conflict(
                "inactive", _("The field {name} of {object} is turned off.", name=found.name, object=obj.name)
            )
        return found

    def sides(self, obj: Object, *, inactive: bool = False) -> list[Side]:
        """Return the object's relations whose other end the caller may read."""
        readable = {other.id for other in self.objects(inactive=inactive)}
        visible = (side for side in self.structure.sides(obj) if side.far_id in readable)
        return [side for side in visible if side.relation.active or inactive]

    def side(self, obj: Object, name: str, *, inactive: bool = False) -> Side:
        """Find a relation by the name that this object has for it, or else by the other object's name."""
        sides = self.sides(obj, inactive=True)
        leading_there = [side for side in sides if names.matching(name, [self.far_object(side)])]
        by_object = len(leading_there) == 1 and not names.matching(name, sides)
        found = leading_there[0] if by_object else names.find("relation", name, sides)
        if not (inactive or found in self.sides(obj)):
            raise Conflict(
                "inactive",
                _("The relation {name} of {object} is turned off.", name=found.name, object=obj.name),
            )
        return found

    def far_object(self, side: Side) -> Object:
        return self.structure.get(Object, side.far_id)

    def readable(self, obj: Object, records: Sequence[R]) -> list[R]:
        """Return those of the object's records that the caller may read."""
        others = {record.id for record in records if not self.may("read", obj, record.owner_id)}
        if others and self.passed_through(obj):
            sql = (
                f"SELECT id FROM workspace.record WHERE id = ANY (%(ids)s::uuid[]) AND {self.scope_sql(obj)}"
            )
            others -= {row["id"] for row in self.tx.rows(sql, ids=list(others))}
        return [record for record in records if record.id not in others]

    def readable_among(self, located: Mapping[UUID, tuple[Object, R]]) -> dict[UUID, tuple[Object, R]]:
        """Like `readable`, for records of any objects as `storage.locate` gives them."""
        objects = {obj.id: obj for obj, _record in located.values()}
        return {
            record.id: (obj, record)
            for obj in objects.values()
            for record in self.readable(
                obj, [held for holder, held in located.values() if holder.id == obj.id]
            )
        }

    def views(self, obj: Object) -> list[View]:
        """Return the object's shared views, and the caller's personal ones."""
        owners = (None, self.caller.id)
        return [
            view for view in self.structure.live(View) if view.object_id == obj.id and view.owner_id in owners
        ]

    def view(self, obj: Object, name: str) -> View:
        """Find one of `views`. A shared view may be given the name of a personal one, which then comes first."""
        views = self.views(obj)
        personal = [view for view in names.matching(name, views) if view.owner_id]
        return names.find("view", name, personal or views)

    def automations(self) -> list[Automation]:
        """Return the automations that the caller may manage, and all of whose objects they may read."""
        return [automation for automation in self.structure.automations() if self.may_see(automation)]

    @cached_property
    def members(self) -> dict[UUID, Member]:
        return {member.id: member for member in members.everyone(self.tx)}

    def member(self, name: str) -> Member:
        """Find a member by name, by email, or as "me"."""
        if fold(name) in ME:
            return self.members[self.caller.id]
        everyone = list(self.members.values())
        by_email = [member for member in everyone if member.email and fold(member.email) == fold(name)]
        if len(by_email) == 1:
            return by_email[0]
        if by_email:
            raise names.ambiguous("member", name, [f"{member.name} ({member.role})" for member in by_email])
        return names.find(
            "member", name, everyone, lambda member: f"{member.name} ({member.email or member.role})"
        )


def _with_description(obj: Object) -> str:
    description = obj.description or _("no description")
    return _("{object} ({description})", object=obj.name, description=description)
