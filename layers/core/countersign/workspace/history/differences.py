"""Put a change's items in a person's terms: by name, bounded, and only what the caller may read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from countersign.messages import _
from countersign.text import shorten
from countersign.workspace import outside, storage, values
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Difference, Item
from countersign.workspace.history import properties, settings_in_words
from countersign.workspace.names import kind_label
from countersign.workspace.rights import HIDDEN
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import ID, Entity, Field, Object, Relation

MAX_TEXT = 200
MAX_LISTED = 30

_IN_A_FORMULA = re.compile(rf"{ID.pattern}[<>]?|(?<=\[)[0-9a-f]{{12}}(?=\])")


@dataclass
class Comparison:
    """Turns a change's items into rows for a person.

    `before` and `after` are the structure on each side, because a value is shown by its field as it then was.
    """

    workspace: Workspace
    items: list[Item]
    before: Mapping[UUID, Entity]
    after: Mapping[UUID, Entity]
    in_words: bool = False  # settings as a person reads them, where a program gets their keys and codes
    links_in_words: bool = False  # with no arrow, which in a line of history would read as before and after

    def differences(self) -> Iterator[Difference]:
        inside = (item for item in self.items if item.kind != outside.KIND)
        for item in sorted(inside, key=lambda item: (item.kind == "link", item.kind == "record")):
            describe = {"record": self._record, "link": self._link}.get(item.kind, self._entity)
            for name, before, after, *currency in describe(item):
                if before != after:
                    code = next(iter(currency), None)
                    yield Difference(
                        field=name, before=_bounded(before), after=_bounded(after), currency=code
                    )

    def _record(self, item: Item) -> Iterator[tuple[Any, ...]]:
        if item.entity_id not in self._records:
            return
        obj, record = self._records[item.entity_id]
        title, alone = self._title(record.id), sum(other.kind == "record" for other in self.items) == 1
        if item.removes or (item.adds and (item.before or not alone)):
            yield (obj.name, title, None) if item.removes else (obj.name, None, title)
            return
        prefix = (
            ""
            if alone and all(other.kind in ("record", "link", outside.KIND) for other in self.items)
            else f"{title}: "
        )
        before = item.before or {}
        for field in self.after.values():
            if isinstance(field, Field) and field.key in item.after and self.workspace.may_see_field(field):
                old = self._value(self.before.get(field.id, field), before.get(field.key))
                yield prefix + field.name, old, self._value(field, item.after[field.key]), field.currency
        if "owner" in before:
            owner = self.workspace.translate(_("Owner"))
            yield prefix + owner, self._named(before["owner"]), self._named(item.after["owner"])

    def _link(self, item: Item) -> Iterator[tuple[str, Any, Any]]:
        ends = [UUID(item.after[end]) for end in ("source", "target")]
        if all(end in self._records for end in ends):
            name, (source, target) = self.after[UUID(item.after["relation"])].name, map(self._title, ends)
            link = f"{source} → {target}"
            if self.links_in_words:
                name, link = (
                    self.workspace.translate(_("{relation} of {record}", relation=name, record=source)),
                    target,
                )
            yield (name, None, link) if item.after["linked"] else (name, link, None)

    def _entity(self, item: Item) -> Iterator[tuple[str, Any, Any]]:
        entity = self.after[item.entity_id]
        if not self.workspace.may_see(entity):
            return
        if item.adds or item.removes:
            label = values.type_of(entity).label if isinstance(entity, Field) else kind_label(entity.kind)
            what = self.workspace.translate(label)
            yield (entity.name, None, what) if item.adds else (entity.name, what, None)
            return
        for key, old in (item.before or {}).items():
            if key != "slug" and old != (new := item.after[key]):
                label = properties.in_words(key) if self.in_words else properties.label(key)
                heading = self.workspace.translate(
                    _("{thing}: {property}", thing=entity.name, property=label)
                )
                yield (
                    heading,
                    self._setting(entity, key, old, is_old=True),
                    self._setting(entity, key, new, is_old=False),
                )

    def _setting(self, entity: Entity, key: str, stored: Any, *, is_old: bool) -> Any:
        named = self._named(stored)
        if not self.in_words:
            return named
        return settings_in_words.value(self.workspace, entity, key, stored, named, is_old=is_old)

    def _value(self, field: Entity, stored: Any) -> Any:
        assert isinstance(field, Field)
        return values.show(field, stored, self.workspace.conventions)

    def _title(self, record_id: UUID) -> str:
        obj, record = self._records[record_id]
        has_fields = self.workspace.fields(obj, inactive=True)
        return linked_records.title(self.workspace, obj, record) if has_fields else record.reference

    def _named(self, value: Any) -> Any:
        """Return the value with a name in place of every id."""
        if isinstance(value, list):
            return [self._named(element) for element in value]
        if isinstance(value, dict):
            if any(self._names.get(ref) == HIDDEN for ref in value.get("path", ())):
                return HIDDEN  # a filter's operands are values of the column that it tests
            if value.keys() == {"text", "time_zone"}:  # a formula
                return _IN_A_FORMULA.sub(lambda found: self._names.get(found[0], HIDDEN), value["text"])
            is_option = value.keys() == {"id", "name"}
            return (
                value["name"] if is_option else {key: self._named(element) for key, element in value.items()}
            )
        return self._names.get(value, ID.sub(HIDDEN, value)) if isinstance(value, str) else value

    @cached_property
    def _names(self) -> dict[str, str]:
        names = {str(member.id): member.name for member in self.workspace.members.values()}
        for entity in [*self.before.values(), *self.after.values()]:
            seen = self.workspace.may_see(entity)
            own = {str(entity.id): entity.name}
            if isinstance(entity, Field):
                own |= {option.id: option.name for option in entity.options}
            if isinstance(entity, Relation):
                own |= {side.key: side.name for side in entity.sides}
            names |= own if seen else dict.fromkeys(own, HIDDEN)
        return names

    @cached_property
    def _records(self) -> dict[UUID, tuple[Object, Record]]:
        ids = [item.entity_id for item in self.items if item.kind == "record"]
        ids += [
            UUID(item.after[end])
            for item in self.items
            if item.kind == "link"
            for end in ("source", "target")
        ]
        return self.workspace.readable_among(storage.locate(self.workspace, ids, brief=True))


def _bounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_bounded(element) for element in value[:MAX_LISTED]] + ["…"] * (len(value) > MAX_LISTED)
    if isinstance(value, dict):
        return {key: _bounded(element) for key, element in value.items()}
    return shorten(value, MAX_TEXT) if isinstance(value, str) else value
