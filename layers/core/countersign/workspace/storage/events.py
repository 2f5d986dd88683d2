"""What triggers hear of a write."""

from collections.abc import Collection
from dataclasses import replace

from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_NAME
from countersign.workspace.storage.record import Record, Writes
from countersign.workspace.structure import Automation, Field, Object


def announce(draft: Draft, obj: Object, writes: Writes) -> None:
    if not (triggers := _watching(draft, obj)):
        return
    needed = _needed(draft, obj, triggers)
    for old, new in writes:
        after = replace(new, updated_at=draft.now, updated_by=draft.caller.id)
        after = after if old else replace(after, created_at=draft.now, created_by=draft.caller.id)
        _add(draft, obj, triggers, needed, old, after)


def announce_computed(draft: Draft, obj: Object, field: Field, writes: Writes) -> None:
    """A value that moves by itself is news only to the triggers whose conditions use it."""
    triggers = _watching(draft, obj)
    if not (listeners := [trigger for trigger in triggers if field.id in trigger.uses]):
        return
    needed = _needed(draft, obj, triggers)
    announced = {event["after"].id: event for event in draft.events}
    for old, new in writes:
        if event := announced.get(new.id):
            event["after"] = event["after"].with_state({field.key: new.data.get(field.key)})
            event["triggers"] = list(
                {*event["triggers"], *(one.id for one in _hearing(listeners, event["type"]))}
            )
        else:
            _add(draft, obj, listeners, needed, old, new)


def _watching(draft: Draft, obj: Object) -> list[Automation]:
    return [
        trigger for trigger in draft.structure.automations() if trigger.active and trigger.object_id == obj.id
    ]


def _hearing(triggers: list[Automation], kind: str) -> list[Automation]:
    heard_as = (kind,) if kind == "deleted" else (kind, "matched")
    return [trigger for trigger in triggers if trigger.event in heard_as]


def _needed(draft: Draft, obj: Object, triggers: list[Automation]) -> set[str]:
    return {draft.title_field(obj).key, *(str(used) for trigger in triggers for used in trigger.uses)}


def _add(
    draft: Draft, obj: Object, among: list[Automation], needed: set[str], old: Record | None, new: Record
) -> None:
    kind = "deleted" if new.deleted else "updated" if old else "created"
    if listeners := [trigger.id for trigger in _hearing(among, kind)]:
        after = replace(new, data=old.data) if old and new.deleted else new  # with its computed values
        event = {"before": old and _narrowed(old, needed), "after": _narrowed(after, needed)}
        draft.events.append({"object_id": obj.id, "type": kind, "triggers": listeners, **event})


def _narrowed(record: Record, wanted: Collection[str]) -> Record:
    """Drop the long values that no trigger reads, because a bulk change holds all of its events at once."""
    kept = {key: value for key, value in record.data.items() if key in wanted or len(str(value)) <= MAX_NAME}
    return replace(record, data=kept)
