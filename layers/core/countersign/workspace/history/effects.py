"""What changes came to, in a form that does not depend on who made them, with which tools or in how many steps."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import UUID

from countersign.text import digest
from countersign.workspace.drafts import Item, State
from countersign.workspace.structure import ID

Disagreement = Literal["not_done", "different_value", "agent_did_more", "agent_did_less"]

ANY_ID = re.compile(rf"{ID.pattern}|\b[0-9a-f]{{12}}\b")  # the second is an option's
INCIDENTAL = ("owner", "owner_id", "slug")  # of a new thing: these follow from who made it, or from its id


@dataclass(frozen=True)
class Fact:
    value: str
    changes: set[UUID]  # those that wrote it


Effect = dict[tuple[str, str], Fact]  # by thing and key


@dataclass
class _Thing:
    first: Item
    before: State = field(default_factory=dict)
    after: State = field(default_factory=dict)
    writers: dict[str, set[UUID]] = field(default_factory=lambda: defaultdict(set))

    @property
    def is_new(self) -> bool:
        return self.first.before is None

    @property
    def differences(self) -> State:
        if not self.is_new:
            return {key: value for key, value in self.after.items() if value != self.before[key]}
        if self.after["deleted"]:
            return {}
        return {
            key: value for key, value in self.after.items() if value is not None and key not in INCIDENTAL
        }


def net(items: Iterable[tuple[UUID, Item]]) -> Effect:
    """Return the net effect of items, which come in the order that they were written, each with its change.

    What was changed and then put back is left out.
    """
    things: dict[UUID, _Thing] = {}
    for change, item in items:
        thing = things.setdefault(item.entity_id, _Thing(item))
        for key, value in item.after.items():
            thing.before.setdefault(key, (item.before or {}).get(key))
            thing.after[key] = value
            thing.writers[key].add(change)
    standing = [thing for thing in things.values() if thing.differences]
    aliases = _aliases(standing)
    return {
        (_identity(thing, aliases), _spelled(key, aliases)): Fact(
            _spelled(value, aliases), thing.writers[key]
        )
        for thing in standing
        for key, value in thing.differences.items()
    }


def compare(proposed: Effect, done: Effect) -> tuple[set[UUID], Disagreement | None]:
    """Return the changes that wrote any of what was proposed, and how they differ from it, if they do."""
    shared = proposed.keys() & done.keys()
    changes = {change for at in shared for change in done[at].changes}
    if not shared:
        return changes, "not_done"
    if any(proposed[at].value != done[at].value for at in shared):
        return changes, "different_value"
    if proposed.keys() - shared:
        return changes, "agent_did_more"
    if any(done[at].changes & changes for at in done.keys() - shared):
        return changes, "agent_did_less"
    return changes, None


def _aliases(things: list[_Thing]) -> dict[str, str]:
    """Give each new thing an alias, because different makers give it different ids.

    Structure goes by its name, and a record by its values.
    """
    aliases: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for thing in sorted(things, key=lambda thing: thing.first.kind == "record"):
        kind, own_id, state = thing.first.kind, str(thing.first.entity_id), thing.after
        if thing.is_new:
            place = state.get("object_id") or state.get("source_id")
            marks = thing.differences.items() if kind == "record" else [(kind, [place, state["name"]])]
            name = digest(sorted(_spelled(mark, aliases) for mark in marks))
            seen[name] += 1
            aliases[own_id] = f"{name}:{seen[name]}"
        known = {option["id"] for option in thing.before.get("options") or ()}
        for option in state.get("options") or ():
            if option["id"] not in known:
                aliases[option["id"]] = digest([aliases.get(own_id, own_id), option["name"]])
    return aliases


def _identity(thing: _Thing, aliases: dict[str, str]) -> str:
    if thing.first.kind == "link":
        return _spelled([thing.after[end] for end in ("relation", "source", "target")], aliases)
    return _spelled(str(thing.first.entity_id), aliases)


def _spelled(value: Any, aliases: dict[str, str]) -> str:
    return ANY_ID.sub(lambda found: aliases.get(found[0], found[0]), json.dumps(value, sort_keys=True))
