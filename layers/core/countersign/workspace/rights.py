"""The one rule for what a caller may see and touch. It judges by the role that they have now.

Results, history, Why, previews, errors and exports all ask here, through `Workspace`. A query that selects records
takes its condition from `scope_sql`.
"""

from collections.abc import Collection, Container, Iterable
from uuid import UUID

from countersign.errors import Forbidden
from countersign.identity.callers import Caller
from countersign.identity.roles import Level, Role, Verb
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.structure import Automation, Entity, Field, Object, Relation, Side, Structure, View

HIDDEN = "…"  # stands in for what the caller may not see


_VERBS = {"read": _("read"), "create": _("create"), "update": _("update"), "delete": _("delete")}


def reads_everything(role: Role) -> bool:
    """Return whether the role reads every field of every record of every object, present and future."""
    levels = {role.levels.read, *(levels.read for levels in role.object_levels.values())}
    return levels == {"all"} and not role.hidden_fields


def may_read_words(caller: Caller, author_id: UUID) -> bool:
    """Return whether the caller may read a request or a report that this member wrote.

    It can quote any record, so another's is only for an overseer who reads them all.
    """
    oversees = "agent.manage" in caller.role.permissions and reads_everything(caller.role)
    return oversees or author_id == caller.id


def _owners_at(caller: Caller, level: Level) -> frozenset[UUID]:
    if level == "none":
        return frozenset()
    return caller.reports | {caller.id} if level == "team" else frozenset([caller.id])


def _among(column: str, ids: Collection[UUID]) -> str:
    """Return SQL that tests a column of ids. A UUID needs no escaping, so the ids are written in."""
    listed = ",".join(sorted(key.hex for key in ids))
    return f"{column} = '{listed}'" if len(ids) == 1 else f"{column} = ANY ('{{{listed}}}'::uuid[])"


class Rights:
    """What a caller's role lets them see and do."""

    def __init__(self, caller: Caller, structure: Structure) -> None:
        self.caller = caller
        self.structure = structure

    def level(self, verb: Verb, obj: Object) -> Level:
        return self.caller.role.level(verb, obj.id)

    def owners(self, obj: Object, verb: Verb = "read") -> frozenset[UUID] | None:
        """Return the members over whose records the caller has the right, or None if that is everyone.

        A relation may pass them access to read other records too.
        """
        level = self.level(verb, obj)
        return None if level == "all" else _owners_at(self.caller, level)

    def only_owner(self, obj: Object, verb: Verb = "read") -> UUID | None:
        """Return the caller, unless they have the right over every record.

        Custom tools use it, and it errs towards hiding: it knows nothing of teams or passed access. `scope_sql` does.
        """
        return None if self.level(verb, obj) == "all" else self.caller.id

    def scope_sql(self, obj: Object, row: str = "record", verb: Verb = "read") -> str:
        """Return SQL that tests whether the caller has the right over `row`, which is a record of the object."""
        passed = verb == "read" and not self.may_all("read", obj)
        return self._scope_sql(obj, row, verb, self.structure.passing_sides() if passed else [])

    def _scope_sql(self, obj: Object, row: str, verb: Verb, passing: list[Side]) -> str:
        if (owners := self.owners(obj, verb)) is None:
            return "true"
        tests = [_among(f"{row}.owner_id", owners)]
        for side in (side for side in passing if owners and side.near_id == obj.id):
            further = [other for other in passing if other != side]
            (near, far), link, parent = side.link_columns, f"via_{len(further)}", f"above_{len(further)}"
            scope = self._scope_sql(self.structure.get(Object, side.far_id), parent, verb, further)
            tests.append(
                f"""EXISTS (SELECT FROM workspace.link {link}
                JOIN workspace.record {parent} ON {parent}.id = {link}.{far}
                WHERE {link}.{near} = {row}.id AND {link}.relation_id = '{side.relation.id}' AND {scope})"""
            )
        return f"({' OR '.join(tests)})"

    def passed_through(self, obj: Object) -> list[Side]:
        """Return the sides, at any remove, that may let the caller read more of the object than their level does."""
        if self.level("read", obj) in ("none", "all"):
            return []
        above = self.structure.sides_above(obj.id)
        return [side for side in above if self.caller.role.level("read", side.far_id) != "none"]

    def readable_sql(self, row: str = "record") -> str:
        """Return SQL that tests whether the caller may read `row`, which is a record of any object."""
        by_scope: dict[str, list[UUID]] = {}
        passing = self.structure.passing_sides()
        for obj in self.structure.by_id.values():
            if isinstance(obj, Object) and self.may_see(obj):
                by_scope.setdefault(self._scope_sql(obj, row, "read", passing), []).append(obj.id)
        tests = [f"{_among(f'{row}.object_id', ids)} AND {scope}" for scope, ids in by_scope.items()]
        return f"({' OR '.join(tests) or 'false'})"

    def may(self, verb: Verb, obj: Object, owner_id: UUID) -> bool:
        """Return whether the caller has the right over every record with this owner."""
        level = self.level(verb, obj)
        if level == "team" and owner_id in self.caller.reports:
            return True
        return level == "all" or (level != "none" and owner_id == self.caller.id)

    def may_all(self, verb: Verb, obj: Object) -> bool:
        """Return whether the caller has the right over every record of the object."""
        return self.level(verb, obj) == "all"

    def may_link(self, relation: Relation, source_owner_id: UUID, target_owner_id: UUID) -> bool:
        """Return whether the caller may link or unlink two records that they may read, with these owners."""
        objects = [self.structure.get(Object, side.near_id) for side in relation.sides]
        ends = list(zip(objects, (source_owner_id, target_owner_id), strict=True))
        updates = [self.may("update", *end) for end in ends]
        to_one = [may for side, may in zip(relation.sides, updates, strict=True) if not side.many]
        return any(updates) and all(to_one)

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
            case View() if entity.owner_id not in (None, self.caller.id):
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

        Whatever shows a field or its values asks here. A computed field needs all that it could give away.
        """
        if self.caller.role.field_level(field.id) == "none":
            return False
        if not field.computed or reads_everything(self.caller.role):
            return True
        sources = [source for source in self.structure.sources(field) if isinstance(source, Field)]
        crossed = (side for user in (field, *sources) for side in self.structure.sides_read_by(user))
        hidden = self.caller.role.hidden_fields
        return hidden.isdisjoint(source.id for source in sources) and all(
            map(self._reads_all_linked, crossed)
        )

    def _reads_all_linked(self, side: Side) -> bool:
        """Return whether reading a near record means that the caller may read each of its far ones."""
        level = self.caller.role.level("read", side.far_id)
        passing = side.relation.passing
        return level == "all" or (level != "none" and passing is not None and passing != side)

    def may_write_field(self, field: Field) -> bool:
        """Return whether a caller who may write a record may also set this field of it."""
        return self.caller.role.field_level(field.id) == "write" and not field.computed

    def require_writable(self, keys: Container[str]) -> None:
        """Refuse if any of these keys of a record's state is a field that the caller may not write."""
        for field_id, level in self.caller.role.field_levels.items():
            if level == "write" or str(field_id) not in keys:
                continue
            if level == "none":
                raise Forbidden("forbidden", _("This would change a field that is hidden from your role."))
            name = self.structure.get(Field, field_id).name
            raise Forbidden("forbidden", _("{field} is read-only for your role.", field=name), field=name)

    def hidden_fields(self) -> set[UUID]:
        computed = (
            field for field in self.structure.computed_fields(deleted=True) if not self.may_see_field(field)
        )
        return self.caller.role.hidden_fields | {field.id for field in computed}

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
        if not owner_id or self.may(verb, obj, owner_id):
            return
        if self.level(verb, obj) == "team":
            message = _(
                "Your role may {verb} only your own and your team's records of {object}.",
                verb=_VERBS[verb],
                object=obj.name,
            )
        else:
            message = _(
                "Your role may {verb} only your own records of {object}.", verb=_VERBS[verb], object=obj.name
            )
        raise Forbidden("forbidden", message)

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
