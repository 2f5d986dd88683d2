"""Suggest the arguments with which tables would go in well, from their headers and first rows."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from uuid import UUID

from countersign.errors import Problem
from countersign.text import shorten
from countersign.workspace import names, values
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_FIELDS, MAX_NAME
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.system_fields import system_field
from countersign.workspace.transfer import link_cells
from countersign.workspace.transfer.imports import column_names as usual
from countersign.workspace.transfer.imports import lookups, odd_cells
from countersign.workspace.transfer.imports.column_names import gist, words
from countersign.workspace.transfer.imports.inference import TypeGuess
from countersign.workspace.transfer.imports.parts import Part
from countersign.workspace.transfer.imports.request import NUMBER
from countersign.workspace.transfer.imports.tables import REASON_COLUMN, Heading
from countersign.workspace.values import TYPES, type_of

MAX_TRIED = 200  # different cells of a column
MAX_CHOICES = 30

Arguments = dict[str, Any]


def arguments(workspace: Workspace, parts: list[Part]) -> Arguments:
    """Return arguments to add to the import's own. Those of each further table are under `also`."""
    first, *rest = (plan.arguments() for plan in plans(workspace, parts))
    return {**first, "also": rest} if rest else first


def plans(workspace: Workspace, parts: list[Part]) -> list["Plan"]:
    made = [Plan(workspace, part) for part in parts]
    for plan in made:
        plan.find_links(made)
    return made


class Plan:
    """Where each column of one table would best go."""

    def __init__(self, workspace: Workspace, part: Part) -> None:
        self._workspace, self.part, self._table = workspace, part, part.table
        self.obj: Object | None = None
        with suppress(Problem):
            self.obj = workspace.object(part.request.object)
        self._fields = workspace.fields(self.obj) if self.obj else []
        self._sample = next(part.table.batches())
        self.headings = [heading for heading in part.table.headings if heading.name != REASON_COLUMN]
        self._is_export = self._is_own_export()
        self._joined = self._join_names()
        self._title = self._joined or self._title_column()
        self.targets: dict[Heading, str | None] = {}
        self._links: set[Heading] = set()
        self._extra: Arguments = {}
        self._place_columns()

    def cells(self, heading: Heading) -> list[str]:
        """Return the column's first cells that differ."""
        return list(dict.fromkeys(filter(None, heading.cells(self._sample))))[:MAX_TRIED]

    def arguments(self) -> Arguments:
        new = [heading for heading in self.targets if self._becomes_a_field(heading)]
        suggested = {
            "title": self._title.name if self._title and not self.obj else None,
            "join": self._joined
            and {self._joined.name: [self._by_index[index] for index in self._joined.indexes]},
            "mapping": {
                heading.name: target
                for heading, target in self.targets.items()
                if target != heading.name or (not self.obj and system_field(target))
            },
            "types": {heading.name: self.type_of(heading) for heading in new} | self._types_for_odd_cells(),
            "match_on": NUMBER if self._is_export else None,
            "add_options": self._lacks_options(),
            **self._extra,
        }
        return {name: value for name, value in suggested.items() if value}

    def type_of(self, heading: Heading) -> str:
        is_title, name, cells = heading == self._title, words(heading.name), self.cells(heading)
        if usual.ID.fullmatch(name):
            return "text"
        guess = TypeGuess(heading.name, self._workspace.caller.tenant.currency, is_title=is_title)
        for cell in cells:
            guess.see(0, cell)
        guessed = guess.meant_type()
        if is_title or not cells or TYPES[guessed].is_long:
            return guessed
        for kind, pattern in usual.CONTACT_POINTS.items():
            is_marked = (
                all(cell.startswith(("+", "http", "www.")) for cell in cells) and not TYPES[guessed].numeric
            )
            if (is_marked or pattern.search(name)) and self._all_fit(self._field_of(kind), cells):
                return kind
        if not TYPES[guessed].accepts_any_text or len(cells) > MAX_CHOICES or max(map(len, cells)) > MAX_NAME:
            return guessed
        if usual.TAGS.fullmatch(name):
            return "multi_select"
        repeats = 3 * len(cells) <= sum(map(bool, heading.cells(self._sample)))
        return "select" if repeats or usual.CHOICE.search(name) else guessed

    def unknown_owners(self) -> list[str]:
        owned = (heading for heading, target in self.targets.items() if target == "Owner")
        written = dict.fromkeys(cell for heading in owned for _row, cell in self.part.cells(heading))
        return [name for name in list(written)[:MAX_TRIED] if not self._is_member(name)]

    def find_links(self, plans: list["Plan"]) -> None:
        """Send a column to a relation if its name points to an object and, for an id, its values are that object's."""
        linked: set[str] = set()
        open_ended = [heading for heading in self.targets if self._may_be_link(heading)]
        for heading in sorted(open_ended, key=lambda heading: not usual.ID.fullmatch(words(heading.name))):
            for relation, far in self._far_ends(heading, plans):
                if relation in linked:  # the id says it better than the name does
                    self.targets[heading] = None
                elif by := self._linking_field(heading, far, plans):
                    linked.add(relation)
                    self._links.add(heading)
                    self.targets[heading] = shorten(f"{relation}.{by}", MAX_NAME)
                else:
                    continue
                break

    # The columns by themselves

    @cached_property
    def _by_index(self) -> dict[int, str]:
        return {heading.indexes[0]: heading.name for heading in self.headings}

    def _named(self, test: Callable[[str], object]) -> Heading | None:
        filled = (heading for heading in self.headings if not self._table.is_empty(heading))
        return next((heading for heading in filled if test(words(heading.name))), None)

    def _is_own_export(self) -> bool:
        """Other files number their rows too, and another object's export has numbers that fit this one's records."""
        numbers = self._named(NUMBER.__eq__)
        if not (self.obj and numbers) or names.matching(NUMBER, self._fields):
            return False
        known = [
            bool(names.matching(heading.name, self._columns))
            for heading in self.headings
            if heading != numbers and not system_field(heading.name)
        ]
        is_numbered = any(re.fullmatch(r"#\d+", cell) for cell in self.cells(numbers))
        return is_numbered and (all(known) or 2 * sum(known) > len(known))

    def _join_names(self) -> Heading | None:
        given, middle, family = (
            self._named(name.fullmatch) for name in (usual.GIVEN_NAME, usual.MIDDLE_NAME, usual.FAMILY_NAME)
        )
        if not (given and family) or self._named(usual.FULL_NAME.fullmatch) or self._field_for(given):
            return None
        name = self._fields[0].name if self._fields else "Name" if given.name.isascii() else "الاسم"
        return Heading(tuple(heading.indexes[0] for heading in (given, middle, family) if heading), name)

    def _title_column(self) -> Heading | None:
        own = gist(self.part.request.object)
        subject = usual.subject(heading.name for heading in self.headings)
        tests: list[Callable[[str], object]] = [
            lambda name: self._fields and name == words(self._fields[0].name),
            usual.FULL_NAME.fullmatch,
            lambda name: gist(name) - {"name", "اسم"} == own and not usual.ID.fullmatch(name),
            lambda name: not self.obj and gist(name) == {subject, "name"},
            lambda name: not self.obj and gist(name) & {"name", "اسم"} and not usual.OWNER.fullmatch(name),
            lambda name: not (self.obj or usual.ID.fullmatch(name) or name == NUMBER),
        ]
        return next(filter(None, map(self._named, tests)), None)

    def _place_columns(self) -> None:
        joined = self._joined.indexes if self._joined else ()
        headings = [
            *filter(None, [self._joined]),
            *(one for one in self.headings if one.indexes[0] not in joined),
        ]
        exact = {
            heading: found[0].name
            for heading in headings
            if (found := names.matching(heading.name, self._columns))
        }
        taken = set(exact.values())
        for heading in sorted(headings, key=lambda heading: heading != self._title):
            target = exact.get(heading) or self._target(heading, taken)
            self.targets[heading] = target
            taken.add(target or "")
        self.targets = {heading: self.targets[heading] for heading in headings}

    @cached_property
    def _columns(self) -> list[Field | Side]:
        return [*self._fields, *(self._workspace.sides(self.obj) if self.obj else [])]

    def _target(self, heading: Heading, taken: set[str]) -> str | None:
        name = words(heading.name)
        if usual.WRITTEN_BY_THE_SYSTEM.fullmatch(name):
            return heading.name if self._is_export else None
        if self._table.is_empty(heading):
            return None
        field = self._fields[0] if self._fields and heading == self._title else self._field_for(heading)
        choices = [
            field and field.name,
            usual.OWNER.fullmatch(name) and "Owner",
            usual.OWNER_ID.fullmatch(name) and not self._named(usual.OWNER.fullmatch) and "Owner",
            usual.CREATED.fullmatch(name) and TYPES[self.type_of(heading)].temporal and "Created at",
            self._may("object.update") and len(taken) < MAX_FIELDS and shorten(heading.name, MAX_NAME),
        ]
        return next((choice for choice in choices if choice and choice not in taken), None)

    def _field_for(self, heading: Heading) -> Field | None:
        own, about = gist(self.part.request.object), gist(heading.name)
        if usual.ID.fullmatch(name := words(heading.name)):
            return next(iter(names.matching(heading.name, self._fields)), None)
        for field in (field for field in self._fields if not field.computed):
            if gist(field.name) in (about, about - own, about - {"name"}, about - {"company"}):
                return field
        for kind, pattern in usual.CONTACT_POINTS.items():
            of_kind = [field for field in self._fields if type_of(field) is TYPES[kind]]
            if len(of_kind) == 1 and pattern.search(name) and self._all_fit(of_kind[0], self.cells(heading)):
                return of_kind[0]
        return None

    def _becomes_a_field(self, heading: Heading) -> bool:
        target = self.targets[heading]
        is_system = target == NUMBER or (target and system_field(target))
        return bool(
            target and not (is_system or heading in self._links or names.matching(target, self._columns))
        )

    def _existing(self) -> Iterator[tuple[Heading, Field]]:
        return (
            (heading, field)
            for heading, target in self.targets.items()
            for field in self._fields
            if field.name == target
        )

    def _types_for_odd_cells(self) -> dict[str, str]:
        """To name a column's type is to have its N/A left empty, and its dates fitted to the field."""
        strict = ((heading, field) for heading, field in self._existing() if not type_of(field).is_free_form)
        return {
            heading.name: field.type
            for heading, field in strict
            for cell in self.cells(heading)
            if odd_cells.is_placeholder(cell)
            or (type_of(field).temporal and odd_cells.needs_fitting(cell, type_of(field).has_time))
        }

    def _lacks_options(self) -> bool:
        choices = ((heading, field) for heading, field in self._existing() if type_of(field).has_options)
        return self._may("object.update") and not all(
            self._all_fit(field, self.cells(heading)) for heading, field in choices
        )

    def _may(self, permission: str) -> bool:
        return not self.obj or permission in self._workspace.caller.role.permissions

    def _is_member(self, name: str) -> bool:
        with suppress(Problem):
            return bool(self._workspace.member(name))
        return False

    def _field_of(self, kind: str) -> Field:
        return Field(id=UUID(int=0), object_id=UUID(int=0), name=kind, slug=kind, type=kind)

    def _stored(self, field: Field, cells: list[str]) -> list[Any]:
        stored, conventions = [], self._workspace.conventions
        conventions = replace(conventions, region=self.part.request.phone_region or conventions.region)
        for cell in map(odd_cells.first_of_several, cells) if field.type in usual.CONTACT_POINTS else cells:
            with suppress(values.BadValue):
                stored.append(values.read(field, cell, conventions))
        return stored

    def _all_fit(self, field: Field, cells: list[str]) -> bool:
        given = [cell for cell in cells if not odd_cells.is_placeholder(cell)]
        return len(self._stored(field, given)) == len(given)

    # Links

    def _may_be_link(self, heading: Heading) -> bool:
        target = self.targets[heading]
        is_placed = target and (system_field(target) or names.matching(target, self._fields))
        return not (self._is_export or is_placed or heading == self._title or self._table.is_empty(heading))

    def _far_ends(self, heading: Heading, plans: list["Plan"]) -> Iterator[tuple[str, str]]:
        """Yield each relation, or else object, that the column's name points to, with the far object's name."""
        about, own = gist(heading.name) - {"name", "اسم"}, self.part.request.object
        sides = [side for side in self._columns if isinstance(side, Side)]
        for side in sides:
            far = self._workspace.far_object(side).name
            if about == gist(side.name) or (about == gist(far) and side.far_id != side.near_id):
                yield side.name, far
        if "relation.update" not in self._workspace.caller.role.permissions:
            return
        if usual.RELATIVE.search(words(heading.name)):
            yield own, own
        others = [
            *(plan.part.request.object for plan in plans),
            *(obj.name for obj in self._workspace.objects()),
        ]
        yield from ((name, name) for name in dict.fromkeys(others) if about == gist(name) != gist(own))

    def _linking_field(self, heading: Heading, far: str, plans: list["Plan"]) -> str | None:
        """Return the name of the far object's field that holds the column's values."""
        by_id = bool(usual.ID.fullmatch(words(heading.name)))
        cells = self.cells(heading)
        wanted = [name for cell in cells for name in link_cells.split(cell)][:MAX_TRIED] if by_id else cells
        held: dict[str, set[str]] = {}
        for plan in (plan for plan in plans if plan.part.request.object == far):
            for other, target in plan.targets.items():
                if (
                    target
                    and other != heading
                    and (plan.holds_own_ids(other) if by_id else other == plan._title)
                ):
                    held.setdefault(target, set()).update(
                        set(wanted).intersection(cell for _row, cell in plan.part.cells(other))
                    )
        for obj in names.matching(far, self._workspace.objects()):
            title, *rest = self._workspace.fields(obj)
            for field in (
                [field for field in rest if usual.ID.fullmatch(words(field.name))] if by_id else [title]
            ):
                held.setdefault(field.name, set()).update(self._held(obj, field, wanted))
        best = max(held, key=lambda name: len(held[name]), default=None)
        if best is None or (by_id and not held[best]):
            return None
        if not by_id and len(held[best]) < len(wanted):
            self._extra["add_linked"] = True
        return best

    def holds_own_ids(self, heading: Heading) -> bool:
        name = words(heading.name)
        is_own = usual.ID.fullmatch(name) and gist(name) == gist(self.part.request.object)
        return bool(is_own or usual.OWN_ID.fullmatch(name))

    def _held(self, obj: Object, field: Field, cells: list[str]) -> set[str]:
        if type_of(field).many:
            return set()
        stored = {cell: found[0] for cell in cells if (found := self._stored(field, [cell]))}
        holders = lookups.by_value(self._workspace, obj, field, stored.values(), lock=False)
        return {cell for cell, value in stored.items() if type_of(field).key(value) in holders}
