"""What a stored write reveals, so that it can be judged by the rights that its reader has later."""

from collections.abc import Iterator
from typing import Any, get_args
from uuid import UUID

from pydantic import BaseModel

from countersign.approvals.intents import WriteIntent
from countersign.db import as_json
from countersign.identity.roles import Level
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Object

Pins = dict[str, Any]

# These show no record of their own object but those that they pin or create.
_RECORD_TOOLS = {
    "create_record",
    "update_record",
    "delete_record",
    "link_records",
    "bulk_update_records",
    "bulk_assign_records",
}
_AUTOMATION_TOOLS = {"create_automation", "update_automation", "delete_automation"}
_LEVELS: tuple[Level, ...] = get_args(Level)  # lowest first


class Exposure(BaseModel):
    objects: dict[str, Level]  # by slug: the level at which each must still be readable
    records: list[UUID]
    automations: bool  # it shows or names one


def of(workspace: Workspace, intent: WriteIntent, pins: Pins) -> Exposure:
    """For a write that has just been rehearsed with this caller's rights. In doubt, an object is counted in."""
    words = _words(intent)
    named = [*_objects_named(workspace, words), *_objects_linked(workspace, intent, words)]
    objects = {obj.slug: workspace.level("read", obj) for obj in named}
    if intent.object_slug:
        subject = _by_slug(workspace).get(intent.object_slug)
        level = workspace.level("read", subject) if subject else workspace.caller.role.levels.read
        objects[intent.object_slug] = "all" if level == "all" and not _pins_all(intent, pins) else "own"
    return Exposure(
        objects=objects,
        records=_records(pins),
        automations=intent.tool in _AUTOMATION_TOOLS
        or any(_is_in(one.name, words) for one in workspace.automations()),
    )


def assumed(workspace: Workspace, intent: WriteIntent, pins: Pins) -> Exposure:
    """For a write of release 1, which noted nothing. Unless its records are known, it needs the right to all."""
    words = _words(intent)
    objects: dict[str, Level] = {obj.slug: "own" for obj in _objects_linked(workspace, intent, words)}
    # An import's card had only counts and the person's own rows.
    known = _pins_all(intent, pins) or intent.tool == "import_records" or not intent.preview.affected_records
    for slug in [intent.object_slug] if intent.object_slug else _by_slug(workspace):
        objects[slug] = "own" if known else "all"
    return Exposure(objects=objects, records=_records(pins), automations=intent.tool in _AUTOMATION_TOOLS)


def allowed(workspace: Workspace, exposure: Exposure) -> bool:
    """Whether the caller may read all of it now. An object or record that was never made hides nothing."""
    if exposure.automations and "automation.manage" not in workspace.caller.role.permissions:
        return False
    known = _by_slug(workspace)
    needed = [(known[slug], level) for slug, level in exposure.objects.items() if slug in known]
    if any(_LEVELS.index(workspace.level("read", obj)) < _LEVELS.index(level) for obj, level in needed):
        return False
    if not exposure.records or all(workspace.may_all("read", obj) for obj in known.values()):
        return True
    rows = workspace.tx.rows(
        "SELECT DISTINCT object_id, owner_id FROM workspace.record WHERE id = ANY (%(ids)s)",
        ids=exposure.records,
    )
    structure = workspace.structure
    return all(
        workspace.may("read", structure.get(Object, row["object_id"]), row["owner_id"]) for row in rows
    )


def allowed_to_another(
    workspace: Workspace, exposure: Exposure, intent: WriteIntent, requester: UUID
) -> bool:
    """As `allowed`, for someone who is asked to sign. What the requester read as their own is not the signer's own."""
    all_pinned = intent.action != "create" and intent.preview.affected_records <= len(exposure.records)
    known = _by_slug(workspace)
    return allowed(workspace, exposure) and all(
        workspace.may("read", known[slug], requester)
        for slug, level in exposure.objects.items()
        if slug in known
        and level != "none"
        and not (all_pinned and exposure.records and slug == intent.object_slug)
    )


def _by_slug(workspace: Workspace) -> dict[str, Object]:
    """Deleted ones too, unless a live one has their slug."""
    objects = (one for one in workspace.structure.by_id.values() if isinstance(one, Object))
    return {obj.slug: obj for obj in sorted(objects, key=lambda obj: not obj.deleted)}


def _words(intent: WriteIntent) -> str:
    return as_json([intent.label, intent.args, intent.preview]).casefold()


def _is_in(name: str, words: str) -> bool:
    return as_json(name)[1:-1].casefold() in words


def _objects_named(workspace: Workspace, words: str) -> Iterator[Object]:
    return (obj for obj in _by_slug(workspace).values() if _is_in(obj.name, words) or _is_in(obj.slug, words))


def _objects_linked(workspace: Workspace, intent: WriteIntent, words: str) -> Iterator[Object]:
    """A linked record is always shown under its relation's name."""
    subject = _by_slug(workspace).get(intent.object_slug or "")
    for side in workspace.structure.sides(subject) if subject else ():
        if _is_in(side.name, words):
            yield workspace.far_object(side)


def _records(pins: Pins) -> list[UUID]:
    named = [pin for name, pin in pins.items() if name.startswith("record:")]
    return [UUID(one) for one in [*named, *pins.get("selection", [])]]


def _pins_all(intent: WriteIntent, pins: Pins) -> bool:
    """A link that is taken from another record names that record in a warning, and counts it as affected."""
    if intent.tool not in _RECORD_TOOLS:
        return False
    pinned = (
        len(_records(pins))
        if intent.tool.startswith("bulk_")
        else int(bool(pins) or intent.action == "create")
    )
    return intent.preview.affected_records <= pinned
