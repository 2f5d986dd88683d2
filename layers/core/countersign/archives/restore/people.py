"""Restore roles and members, so that everyone sees what they saw before, and nobody new can sign in."""

from collections import defaultdict
from itertools import count
from typing import TypeVar
from uuid import UUID

from countersign.archives import faults, format, rights
from countersign.archives.faults import Fault
from countersign.archives.ids import MEMBER, ROLE, Ids
from countersign.archives.reader import Reader
from countersign.db import Tx
from countersign.errors import Conflict
from countersign.identity import audit, members, roles
from countersign.identity.audit import Author
from countersign.identity.callers import Caller
from countersign.identity.members import Member, MemberChanges
from countersign.identity.roles import Definition, Role
from countersign.messages import _
from countersign.text import caseless
from countersign.workspace import names
from countersign.workspace.limits import MAX_ROLES, check_limit
from countersign.workspace.structure import Field, Object

T = TypeVar("T")


class People:
    def __init__(self, tx: Tx, caller: Caller, ids: Ids) -> None:
        self._tx, self._caller, self._ids = tx, caller, ids
        self._role_names: dict[UUID, str] = {}  # by the new id
        self.warnings: list[str] = []

    def restore(self, reader: Reader) -> None:
        with faults.within(format.ROLES.name):
            self._restore_roles(reader.read(format.ROLES, self._with_new_ids))
        with faults.within(format.MEMBERS.name):
            self._restore_members(reader.read(format.MEMBERS, lambda member: member))

    def _with_new_ids(self, role: format.Role) -> format.Role:
        objects = {self._ids.of(Object.kind, key): levels for key, levels in role.object_levels.items()}
        fields = {self._ids.of(Field.kind, key): level for key, level in role.field_levels.items()}
        return role.model_copy(update={"object_levels": objects, "field_levels": fields})

    def _restore_roles(self, archived: list[format.Role]) -> None:
        present = {role.name: role for role in roles.definitions(self._tx)}
        taken = {*present, *_distinct([role.name for role in archived])}
        check_limit(len(taken), MAX_ROLES, _("roles"))
        replaced = []
        for line in archived:
            role = Definition(**line.model_dump(exclude={"id"}))
            if role.name == self._caller.role.name and not rights.allow(Role(**role.model_dump())):
                role = self._renamed(role, taken)
            if present.get(role.name, role) != role:
                replaced.append(role.name)
            roles.save(self._tx, role)
            self._role_names[self._ids.add(ROLE, line.id, roles.id_of(self._tx, role.name))] = role.name
        if replaced:
            listing = names.listing(replaced)
            self.warnings.append(
                _("These roles take the rights that they have in the archive: {names}.", names=listing)
            )

    def _renamed(self, role: Definition, taken: set[str]) -> Definition:
        """To replace the caller's own role with this one would lock them out."""
        name = next(name for number in count(2) if (name := f"{role.name} {number}") not in taken)
        self.warnings.append(
            _(
                "The archive's role {role} has fewer rights than yours, so it becomes {name}.",
                role=role.name,
                name=name,
            )
        )
        return role.model_copy(update={"name": name})

    def _restore_members(self, archived: list[format.Member]) -> None:
        present = members.everyone(self._tx)
        matches = _matches(archived, present)
        users: dict[UUID, str] = {}  # by the new id
        for line in archived:
            match = matches.get(line.user)
            saved = members.save(
                self._tx, match.external_id if match else line.user, self._changes(line, match)
            )
            users[self._ids.add(MEMBER, line.id, saved.id)] = saved.external_id
        for line in (line for line in archived if line.manager_id):
            user, manager = (users[self._ids.of(MEMBER, key)] for key in (line.id, line.manager_id))
            try:
                members.save(self._tx, user, MemberChanges(manager=manager))
            except Conflict:
                raise Fault(_("{member} would report to themselves", member=line.name)) from None
        self._report({member.id: member for member in present}, users)

    def _changes(self, line: format.Member, match: Member | None) -> MemberChanges:
        """Return all but the manager, who may not be there yet."""
        role = self._role_names[self._ids.of(ROLE, line.role_id)]
        if match is None:
            own = line.model_dump(include={"name", "email", "language", "time_zone"})
            return MemberChanges.model_construct(**own, role=role, status="suspended")
        if match.id == self._caller.id:
            return MemberChanges(manager=None)
        return MemberChanges(
            role=role, status=line.status if match.status == "active" else None, manager=None
        )

    def _report(self, before: dict[UUID, Member], restored: dict[UUID, str]) -> None:
        added, changed, others = [], [], []
        for member in members.everyone(self._tx):
            old = before.get(member.id)
            audit.record(self._tx, Author.of_member(self._caller), "member", member.name, old, member)
            if old is None:
                added.append(member.name)
            elif old != member:
                changed.append(_("{member} ({role})", member=member.name, role=member.role))
            elif member.id not in (*restored, self._caller.id) and member.status == "active":
                others.append(_("{member} ({role})", member=member.name, role=member.role))
        if added:
            listing = names.listing(added)
            self.warnings.append(_("These members are added as suspended: {names}.", names=listing))
        if changed:
            listing = names.listing(changed)
            self.warnings.append(
                _(
                    "These members take their role, manager or suspension from the archive: {names}.",
                    names=listing,
                )
            )
        if others:
            listing = names.listing(others)
            self.warnings.append(
                _(
                    "These members are not in the archive, and will see what their role allows: {names}.",
                    names=listing,
                )
            )


def _matches(archived: list[format.Member], present: list[Member]) -> dict[str, Member]:
    """Match by user id, and then by an email address that only one of the rest has on each side."""
    users = _distinct([line.user for line in archived])
    matches = {member.external_id: member for member in present if member.external_id in users}
    here = _by_email([(member.email, member) for member in present if member.external_id not in matches])
    there = _by_email([(line.email, line.user) for line in archived if line.user not in matches])
    return matches | {user: here[email] for email, user in there.items() if email in here}


def _by_email(people: list[tuple[str | None, T]]) -> dict[str, T]:
    holders = defaultdict(list)
    for email, person in people:
        if email:
            holders[caseless(email)].append(person)
    return {email: found[0] for email, found in holders.items() if len(found) == 1}


def _distinct(keys: list[str]) -> set[str]:
    if len(set(keys)) < len(keys):
        raise faults.repeated()
    return set(keys)
