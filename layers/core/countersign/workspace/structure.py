"""The rows that describe a workspace, loaded whole. Each kind of entity has a table of the same name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self, TypeVar
from uuid import UUID

from pydantic import BaseModel, TypeAdapter, ValidationInfo, field_validator
from pydantic_core import from_json

from countersign.db import Pending, Tx, as_json

NESTING = ("some", "none")  # the operators whose value is a list of filters

AUTOMATIONS_LOCK = "structure"

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SIDE_KEY = re.compile(f"{ID.pattern}[<>]")


class Entity(BaseModel, frozen=True):
    kind: ClassVar[str]
    added_later: ClassVar[tuple[str, ...]] = ()  # the keys of its state that release 1 did not have

    id: UUID
    name: str
    deleted: bool = False
    version: int = 0

    def changed(self, **changes: object) -> Self:
        return self.model_validate({**dict(self), **changes})

    @property
    def state(self) -> dict[str, Any]:
        """The form in which the history holds an entity."""
        return self.model_dump(mode="json", exclude={"id", "version"})

    @property
    def first_state(self) -> dict[str, Any]:
        """The state of a new entity, without later keys that are unset, so that an old card's digest holds."""
        return {key: value for key, value in self.state.items() if value or key not in self.added_later}

    @property
    def uses(self) -> set[UUID]:
        """Every id that it holds, whatever its kind. A layout may outlive its columns, so it does not count."""
        return set(map(UUID, ID.findall(self.model_dump_json(exclude={"id", "name", "layout"}))))


# Saved things refer to a column by a `Ref`, so that no rename breaks them. It is a field's key, a side's key
# or a system field's slug.
Ref = str


class ColumnLayout(BaseModel, frozen=True):
    ref: Ref
    width: int | None = None
    hidden: bool = False


class Object(Entity, frozen=True):
    kind = "object"

    slug: str
    description: str | None = None
    active: bool = True
    layout: tuple[ColumnLayout, ...] = ()  # columns that it leaves out follow, in their own order


class Option(BaseModel, frozen=True):
    id: str
    name: str


class SavedFilter(BaseModel, frozen=True):
    """A filter as it is stored. It names options and members by id, and keeps "me" and "this month" as they are."""

    path: tuple[Ref, ...]  # a column, or a side and then a column of its far object
    op: str
    value: Any = None

    @field_validator("value")
    @classmethod
    def _parse_inner(cls, value: Any, info: ValidationInfo) -> Any:
        return _SAVED_FILTERS.validate_python(value) if info.data.get("op") in NESTING else value

    @property
    def inner(self) -> "tuple[SavedFilter, ...]":
        """The filters of `some` or `none`, whose paths start at the far object."""
        return self.value if self.op in NESTING else ()

    def with_value(self, value: Any) -> "SavedFilter":
        return SavedFilter(path=self.path, op=self.op, value=value)


_SAVED_FILTERS = TypeAdapter(tuple[SavedFilter, ...])


def every_filter(filters: Iterable[SavedFilter]) -> Iterator[SavedFilter]:
    """Yield these filters and all those inside them."""
    for saved in filters:
        yield saved
        yield from every_filter(saved.inner)


class Conditions(BaseModel, frozen=True):
    """Filters that must all hold of a record's own values. Each operand is in its stored form."""

    filters: tuple[SavedFilter, ...] = ()
    types: tuple[str, ...] = ()  # of each filter's field: on another type it would mean something else


class Formula(BaseModel, frozen=True):
    text: str  # with {ids} in place of names
    time_zone: str  # in which a moment becomes a day


RollupOp = Literal["count", "sum", "avg", "min", "max"]


class Rollup(BaseModel, frozen=True):
    side: Ref
    op: RollupOp
    field_id: UUID | None = None
    conditions: Conditions = Conditions()


class Default(BaseModel, frozen=True):
    stored: Any = None
    relative: str | None = None  # a day such as "in 30 days", in place of a stored value


class Field(Entity, frozen=True):
    """A computed field has a formula or a rollup. Its type is its result's, and it is stored and keyed as any other."""

    kind = "field"
    added_later = ("formula", "rollup", "default", "min", "max", "required_when")

    object_id: UUID
    slug: str
    type: str  # a key of values.TYPES
    required: bool = False
    unique: bool = False
    options: tuple[Option, ...] = ()
    currency: str | None = None
    active: bool = True
    formula: Formula | None = None
    rollup: Rollup | None = None
    default: Default | None = None
    min: str | None = None
    max: str | None = None
    required_when: Conditions | None = None

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def computed(self) -> Formula | Rollup | None:
        return self.formula or self.rollup

    @property
    def declared_type(self) -> str:
        """What tools call its type."""
        return "formula" if self.formula else "rollup" if self.rollup else self.type

    @property
    def condition_ids(self) -> list[UUID]:
        """The fields that decide whether it is required."""
        filters = self.required_when.filters if self.required_when else ()
        return list(dict.fromkeys(UUID(saved.path[0]) for saved in filters))

    @property
    def inputs(self) -> set[UUID]:
        """The ids of the fields and relations from which it is computed."""
        return set(map(UUID, ID.findall(self.computed.model_dump_json()))) if self.computed else set()

    @property
    def key(self) -> str:
        """What a record's document calls this field."""
        return str(self.id)


Cardinality = Literal["one_to_one", "one_to_many", "many_to_one", "many_to_many"]


class Relation(Entity, frozen=True):
    """Links between two objects. `name` is what the source calls it. In one_to_many, a source has many targets."""

    kind = "relation"
    added_later = ("passes_access", "required", "inverse_required")

    inverse_name: str
    source_id: UUID
    target_id: UUID
    cardinality: Cardinality
    active: bool = True
    passes_access: bool = False  # whoever may read the one record may read its many
    required: bool = False  # each source record needs a link
    inverse_required: bool = False

    @property
    def sides(self) -> "tuple[Side, Side]":
        return Side(self, forward=True), Side(self, forward=False)

    @property
    def upward(self) -> "Side | None":
        """The side that leads from each of the many records to their one, if the cardinality has such a side."""
        to_one = [side for side in self.sides if not side.many]
        return to_one[0] if len(to_one) == 1 else None

    @property
    def passing(self) -> "Side | None":
        """The side whose near records may be read by those who read the far one, while that is in force."""
        return self.upward if self.passes_access and self.active and not self.deleted else None


@dataclass(frozen=True)
class Side:
    """A relation as one of its objects sees it."""

    relation: Relation
    forward: bool

    @property
    def key(self) -> Ref:
        return f"{self.relation.id}{'>' if self.forward else '<'}"

    @property
    def name(self) -> str:
        return self.relation.name if self.forward else self.relation.inverse_name

    @property
    def opposite(self) -> "Side":
        return Side(self.relation, not self.forward)

    @property
    def required(self) -> bool:
        """Whether each near record needs a link."""
        return self.relation.required if self.forward else self.relation.inverse_required

    @property
    def near_id(self) -> UUID:
        return self.relation.source_id if self.forward else self.relation.target_id

    @property
    def far_id(self) -> UUID:
        return self.relation.target_id if self.forward else self.relation.source_id

    @property
    def link_columns(self) -> tuple[str, str]:
        """The columns of workspace.link that hold the near and the far record."""
        return ("source_id", "target_id") if self.forward else ("target_id", "source_id")

    @property
    def many(self) -> bool:
        """Whether a near record may have several far ones."""
        return self.relation.cardinality.split("_to_")[self.forward] == "many"


class SavedSort(BaseModel, frozen=True):
    ref: Ref
    direction: Literal["asc", "desc"]


class View(Entity, frozen=True):
    kind = "view"
    added_later = ("owner_id",)

    object_id: UUID
    type: Literal["table", "kanban"] = "table"
    filters: tuple[SavedFilter, ...] = ()
    match: Literal["all", "any"] = "all"
    sort: tuple[SavedSort, ...] = ()
    columns: tuple[Ref, ...] = ()  # none: the object's layout
    group_by: Ref | None = None  # a kanban's select field
    owner_id: UUID | None = None  # of a personal view

    @property
    def refs(self) -> set[Ref]:
        filtered = (ref for saved in every_filter(self.filters) for ref in saved.path)
        return {*filtered, *(sort.ref for sort in self.sort), *self.columns, *filter(None, [self.group_by])}


Event = Literal["created", "updated", "deleted", "matched"]


class Automation(Entity, frozen=True):
    """A schedule if it has `cron`, else a trigger. It outlives what it uses, and is paused meanwhile."""

    kind = "automation"
    added_later = ("calls",)

    goal: str  # empty if it has calls
    target_id: UUID
    owner_id: UUID
    approver_id: UUID | None = None  # none: the owner
    autonomy_mode: Literal["draft_only", "needs_approval", "may_act_alone"] = "needs_approval"
    max_steps: int | None = None
    max_cost_cents: int | None = None
    active: bool = True
    paused_reason: str | None = None
    cron: str | None = None
    time_zone: str | None = None
    object_id: UUID | None = None
    event: Event | None = None
    condition: Any = None  # parsed where it is used, so that a bad one stops only its own trigger
    calls: Any = None  # likewise

    def is_broken_by(self, old: Entity, new: Entity) -> bool:
        return _breaks(self, [self.condition, self.calls], old, new)


class Rule(Entity, frozen=True):
    """An approval rule. It is read with the structure, but only `approvals.rules` saves one, and no undo touches it."""

    kind = "rule"

    object_id: UUID | None = None
    filters: tuple[SavedFilter, ...] = ()
    match: Literal["all", "any"] = "all"
    tools: tuple[str, ...] = ()
    approver_role_id: UUID | None = None
    approver_ids: tuple[UUID, ...] = ()
    manager: bool = False
    count: int = 1

    @property
    def scope(self) -> tuple[Any, ...]:
        """All that decides which writes it holds."""
        return self.object_id, self.filters, self.match, self.tools

    def is_broken_by(self, old: Entity, new: Entity) -> bool:
        return _breaks(self, self.filters, old, new)


def _breaks(user: Entity, condition: Any, old: Entity, new: Entity) -> bool:
    """Return whether this edit takes away something that `user` or its condition refers to."""
    if old.id not in user.uses:
        return False
    if isinstance(old, Field) and isinstance(new, Field):
        lost = {option.id for option in old.options} - {option.id for option in new.options}
        if old.type != new.type or any(f'"{option}"' in as_json(condition) for option in lost):
            return True
    return new.deleted or (getattr(old, "active", True) and not getattr(new, "active", True))


E = TypeVar("E", bound=Entity)

KINDS: dict[str, type[Entity]] = {
    entity.kind: entity for entity in (Object, Field, Relation, View, Automation, Rule)
}


@lru_cache(maxsize=2)  # a turn reads the same structure four times
def _parse(entities: str) -> dict[UUID, Entity]:
    parsed = (KINDS[kind](**row) for kind, row in from_json(entities))
    return {entity.id: entity for entity in parsed}


class Structure:
    """Holds deleted entities too, for history and undo; `live` leaves them out."""

    def __init__(self, tx: Tx, entities: str | None = None) -> None:
        """Read it from the database, unless `entities` gives what `entities_later` has already read."""
        self._tx = tx
        self.by_id = dict(_parse(entities or entities_later(tx).get()))

    def get(self, kind: type[E], entity_id: UUID) -> E:
        entity = self.by_id[entity_id]
        assert isinstance(entity, kind)
        return entity

    def live(self, kind: type[E]) -> list[E]:
        return [entity for entity in self.by_id.values() if isinstance(entity, kind) and not entity.deleted]

    def all_fields(self, obj: Object, *, inactive: bool = False) -> list[Field]:
        """Return the object's fields, whoever the caller is, oldest first. The first is the title.

        This is for keys, uniqueness and other rules of storage. To serve a caller, use `Workspace.fields`.
        """
        own = (field for field in self.live(Field) if field.object_id == obj.id)
        return [field for field in own if field.active or inactive]

    fields = all_fields  # the name by which custom tools written for release 1 call it

    def title_field(self, obj: Object) -> Field:
        return self.all_fields(obj, inactive=True)[0]

    def sides(self, obj: Object) -> list[Side]:
        """Of every live relation, inactive ones too. A relation of an object with itself gives two."""
        return [side for relation in self.live(Relation) for side in relation.sides if side.near_id == obj.id]

    def side(self, key: Ref) -> Side:
        return Side(self.get(Relation, UUID(key[:-1])), forward=key.endswith(">"))

    def sides_read_by(self, field: Field) -> list[Side]:
        """Return the sides across which a computed field reads."""
        keys = _SIDE_KEY.findall(field.computed.model_dump_json()) if field.computed else []
        return [
            self.side(key)
            for key in dict.fromkeys(keys)
            if isinstance(self.by_id.get(UUID(key[:-1])), Relation)
        ]

    def computed_fields(self, *, deleted: bool = False) -> list[Field]:
        fields = (entity for entity in self.by_id.values() if isinstance(entity, Field) and entity.computed)
        return [field for field in fields if deleted or not field.deleted]

    def sources(self, field: Field) -> list[Entity]:
        """Return every field and relation from which a field is computed, at any remove."""
        found: dict[UUID, Entity] = {}
        waiting = [field]
        while waiting:
            for key in (waiting.pop().inputs & self.by_id.keys()) - found.keys():
                found[key] = source = self.by_id[key]
                waiting += [source] if isinstance(source, Field) else []
        return list(found.values())

    def views(self, obj: Object) -> list[View]:
        """Return the object's shared views. To serve a caller, who may have their own, use `Workspace.views`."""
        return [view for view in self.live(View) if view.object_id == obj.id and not view.owner_id]

    def passing_sides(self) -> list[Side]:
        """Return `Relation.passing` of each relation that passes access down."""
        return [side for relation in self.live(Relation) if (side := relation.passing)]

    def sides_above(self, object_id: UUID) -> set[Side]:
        """Return the sides through which access reaches the object, at any remove."""
        passing, found, reached = self.passing_sides(), set[Side](), {object_id}
        while more := {side for side in passing if side.near_id in reached} - found:
            found |= more
            reached |= {side.far_id for side in more}
        return found

    def automations(self) -> list[Automation]:
        return sorted(self.live(Automation), key=lambda automation: automation.name)

    def put(self, entity: Entity) -> None:
        """Write a row with no history. Changes go through `Draft.save`."""
        self.by_id[entity.id] = entity
        if isinstance(entity, Automation):  # its table is a view over schedules and triggers
            sql = "SELECT workspace.put_automation(json_populate_record(NULL::workspace.automation, %(it)s))"
            self._tx.defer(sql, it=as_json(entity))
            return
        names = [f'"{name}"' for name in type(entity).model_fields]
        columns, new_values = ", ".join(names), ", ".join(f"excluded.{name}" for name in names)
        self._tx.defer(
            f"""INSERT INTO workspace.{entity.kind} ({columns})
            SELECT {columns} FROM json_populate_record(NULL::workspace.{entity.kind}, %(entity)s)
            ON CONFLICT (id) DO UPDATE SET ({columns}) = ({new_values})""",
            entity=as_json(entity),
        )


def entities_later(tx: Tx) -> Pending[str]:
    return tx.later("SELECT workspace.entities()").then(lambda rows: rows[0]["entities"])


def lock_structure(tx: Tx, *, exclusive: bool) -> None:
    """The one lock on a whole workspace, which no writer of records takes.

    Firing automations and reporting an incident share it. Saving an automation, and the end of an undo, hold it alone.
    """
    lock_named(tx, AUTOMATIONS_LOCK, exclusive=exclusive)


def lock_named(tx: Tx, name: str, *, exclusive: bool) -> None:
    take = "pg_advisory_xact_lock" if exclusive else "pg_advisory_xact_lock_shared"
    tx.defer(f"SELECT {take}(hashtextextended(%(name)s, 0))", name=f"{name}:{tx.tenant_id}")
