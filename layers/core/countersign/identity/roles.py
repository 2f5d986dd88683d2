"""A role: permissions over the workspace, and a level for each verb on each object's records."""

from collections.abc import Collection
from typing import Any, Literal, get_args
from uuid import UUID

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from countersign.db import Tx, as_json
from countersign.errors import Conflict, Invalid
from countersign.messages import _, listed
from countersign.text import caseless

Verb = Literal["read", "create", "update", "delete"]
Level = Literal["none", "own", "team", "all"]  # lowest first
ObjectLevel = Literal[Level, "default"]
FieldLevel = Literal["none", "read", "write"]  # lowest first
Permission = Literal[
    "object.create",
    "object.update",
    "object.activate",
    "relation.update",
    "automation.manage",
    "agent.manage",
    "member.manage",
    "workspace.manage",
]

# Each completes "Your role may not".
ALLOWS: dict[Permission, str] = {
    "object.create": _("create objects"),
    "object.update": _("change objects and fields"),
    "object.activate": _("turn objects on and off"),
    "relation.update": _("change relations"),
    "automation.manage": _("manage automations"),
    "agent.manage": _("manage agents"),
    "member.manage": _("manage members and roles"),
    "workspace.manage": _("change workspace settings"),
}


def covers(level: Level, other: Level) -> bool:
    """Return whether one member reaches at the first level all that they would at the second."""
    return get_args(Level).index(level) >= get_args(Level).index(other)


class Levels(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    read: Level = "none"
    create: Level = "none"
    update: Level = "none"
    delete: Level = "none"


class ObjectLevels(BaseModel, extra="forbid", frozen=True):
    """A role's levels on one object. A verb on `default` follows the role's own level for that verb."""

    read: ObjectLevel = "none"
    create: ObjectLevel = "none"
    update: ObjectLevel = "none"
    delete: ObjectLevel = "none"


ALL_DEFAULT = ObjectLevels(read="default", create="default", update="default", delete="default")


class Definition(BaseModel, frozen=True):
    """A role as an admin wrote it, and as it is stored."""

    name: str
    permissions: tuple[Permission, ...]
    levels: Levels
    object_levels: dict[UUID, ObjectLevels]
    field_levels: dict[UUID, FieldLevel] = {}
    export: bool = True

    def changed(
        self,
        permissions: dict[Permission, bool],
        levels: dict[Verb, Level],
        object_levels: dict[UUID, dict[Verb, ObjectLevel]],
        field_levels: dict[UUID, FieldLevel],
        export: bool | None,
    ) -> "Definition":
        """Return the role with the named rights changed. An object left wholly on default is no longer listed."""
        held = dict.fromkeys(self.permissions, True) | permissions
        by_object = self.object_levels | {
            key: ObjectLevels.model_validate(dict(self.object_levels.get(key, ALL_DEFAULT)) | verbs)
            for key, verbs in object_levels.items()
        }
        return Definition(
            name=self.name,
            permissions=tuple(permission for permission, granted in held.items() if granted),
            levels=Levels.model_validate(dict(self.levels) | levels),
            object_levels={key: verbs for key, verbs in by_object.items() if verbs != ALL_DEFAULT},
            field_levels=self.field_levels | field_levels,
            export=self.export if export is None else export,
        )


class Role(BaseModel, frozen=True):
    """A role as it is enforced. Each `default` is resolved as it is read, so no check can mistake one."""

    name: str
    permissions: tuple[Permission, ...] = ()
    levels: Levels = Levels()
    object_levels: dict[UUID, Levels] = {}
    field_levels: dict[UUID, FieldLevel] = {}  # a field that is not listed is on write
    export: bool = True

    @field_validator("object_levels", mode="before")
    @classmethod
    def _resolve_defaults(cls, stored: dict[Any, Any], info: ValidationInfo) -> dict[Any, Any]:
        defaults = dict(info.data["levels"])
        return {
            key: {
                verb: defaults[verb] if level == "default" else level for verb, level in dict(verbs).items()
            }
            for key, verbs in stored.items()
        }

    def level(self, verb: Verb, object_id: UUID) -> Level:
        level: Level = getattr(self.object_levels.get(object_id, self.levels), verb)
        return level

    def field_level(self, field_id: UUID) -> FieldLevel:
        return self.field_levels.get(field_id, "write")

    @property
    def is_unlimited(self) -> bool:
        """Whether it has every permission, and every level on every object."""
        levels = {level for verbs in (self.levels, *self.object_levels.values()) for _verb, level in verbs}
        return levels == {"all"} and set(self.permissions) == set(get_args(Permission))

    @property
    def hidden_fields(self) -> set[UUID]:
        return {field_id for field_id, level in self.field_levels.items() if level == "none"}


ADMIN = Role(
    name="admin",
    permissions=get_args(Permission),
    levels=Levels(read="all", create="all", update="all", delete="all"),
)

BUILT_IN = (
    ADMIN,
    Role(name="sales", levels=Levels(read="own", create="own", update="own", delete="own")),
    Role(name="viewer", levels=Levels(read="all")),
)


def save(tx: Tx, role: Role | Definition) -> None:
    tx.defer(
        """INSERT INTO identity.role (name, permissions, levels, object_levels, field_levels, export)
        VALUES (%(name)s, %(permissions)s, %(levels)s, %(object_levels)s, %(field_levels)s, %(export)s)
        ON CONFLICT (tenant_id, name) DO UPDATE
        SET permissions = excluded.permissions, levels = excluded.levels, object_levels = excluded.object_levels,
            field_levels = excluded.field_levels, export = excluded.export""",
        name=role.name,
        permissions=list(role.permissions),
        levels=as_json(role.levels),
        object_levels=as_json(role.object_levels),
        field_levels=as_json({key: level for key, level in role.field_levels.items() if level != "write"}),
        export=role.export,
    )


def refuse_lookalike(name: str, taken: Collection[str]) -> None:
    """Refuse a new role's name or a new user id that differs from one in use only in case."""
    for other in () if name in taken else taken:
        if caseless(other) == caseless(name):
            message = _(
                "{other} already exists, and {name} differs from it only in case.", other=other, name=name
            )
            raise Conflict("name_taken", message, name=other)


def id_of(tx: Tx, name: str) -> UUID:
    ids: dict[str, UUID] = {row["name"]: row["id"] for row in tx.rows("SELECT name, id FROM identity.role")}
    if name not in ids:
        raise Invalid(
            "unknown_role",
            _("There is no role named '{name}'. Roles: {roles}.", name=name, roles=listed(sorted(ids))),
            choices=sorted(ids),
        )
    return ids[name]


def definitions(tx: Tx) -> list[Definition]:
    return [Definition(**row) for row in tx.rows("SELECT * FROM identity.role ORDER BY name")]


def definition(tx: Tx, name: str) -> Definition:
    return Definition(**tx.one("SELECT * FROM identity.role WHERE id = %(id)s", id=id_of(tx, name)))


def delete(tx: Tx, name: str) -> None:
    role_id = id_of(tx, name)
    if holders := tx.value("SELECT count(*) FROM identity.actor WHERE role_id = %(id)s", id=role_id):
        raise Conflict(
            "role_in_use",
            _(
                "Members with the role {role}: {members}. Give them another first.",
                role=name,
                members=holders,
            ),
            members=holders,
        )
    tx.defer("DELETE FROM identity.role WHERE id = %(id)s", id=role_id)
