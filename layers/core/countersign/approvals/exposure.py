"""What a stored write reveals, so that it can be judged by the rights that its reader has later."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from countersign.approvals import shown_fields
from countersign.approvals.intents import WriteIntent
from countersign.db import as_json
from countersign.identity.roles import Level, covers
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import pinned_records
from countersign.workspace.structure import Object

Pins = dict[str, Any]

_AUTOMATION_TOOLS = {"create_automation", "update_automation", "delete_automation"}


class Exposure(BaseModel):
    objects: dict[str, Level]  # by slug: the level at which each must still be readable
    records: list[UUID]
    automations: bool  # it shows or names one
    fields: list[UUID] = []  # those that it shows or names
    reports: list[UUID] = []  # whose records a level of team took in
    # By slug: the objects whose records may have passed access to its own, each with its level.
    passed: dict[str, dict[str, Level]] = {}


def of(workspace: Workspace, intent: WriteIntent, pins: Pins) -> Exposure:
    """For a write that has just been rehearsed with this caller's rights. In doubt, an object is counted in."""
    words = _words(intent)
    named = [*_objects_named(workspace, words), *_objects_linked(workspace, intent, words)]
    objects = {obj.slug: workspace.level("read", obj) for obj in named}
    if intent.object_slug:
        subject = _by_slug(workspace).get(intent.object_slug)
        level = workspace.level("read", subject) if subject else workspace.caller.role.levels.read
        objects[intent.object_slug] = "own" if level == "none" or _pins_all(intent, pins) else level
    known = _by_slug(workspace)
    unpinned = [known[slug] for slug in objects if slug in known]
    if _pins_all(intent, pins):
        unpinned = [obj for obj in unpinned if obj.slug != intent.object_slug]
    passed = {
        obj.slug: {
            parent.slug: workspace.level("read", parent) for parent in map(workspace.far_object, sides)
        }
        for obj in unpinned
        if (sides := workspace.passed_through(obj))
    }
    levels = [level for by_slug in [objects, *passed.values()] for level in by_slug.values()]
    fields = shown_fields.find(workspace.structure, intent, known.get(intent.object_slug or ""), named)
    return Exposure(
        objects=objects,
        fields=[field.id for field in fields if workspace.may_see(field)],
        reports=sorted(workspace.caller.reports) if "team" in levels else [],
        passed=passed,
        records=pinned_records(pins),
        automations=intent.tool in _AUTOMATION_TOOLS
        or any(_is_in(automation.name, words) for automation in workspace.automations()),
    )


def assumed(workspace: Workspace, intent: WriteIntent, pins: Pins) -> Exposure:
    """For a write of release 1, which noted nothing. Unless its records are known, it needs the right to all."""
    words = _words(intent)
    objects: dict[str, Level] = {obj.slug: "own" for obj in _objects_linked(workspace, intent, words)}
    # An import's card had only counts and the person's own rows.
    known = _pins_all(intent, pins) or intent.tool == "import_records" or not intent.preview.affected_records
    for slug in [intent.object_slug] if intent.object_slug else _by_slug(workspace):
        objects[slug] = "own" if known else "all"
    subject = _by_slug(workspace).get(intent.object_slug or "")
    fields = shown_fields.find(workspace.structure, intent, subject, list(_objects_named(workspace, words)))
    return Exposure(
        objects=objects,
        records=pinned_records(pins),
        automations=intent.tool in _AUTOMATION_TOOLS,
        fields=[field.id for field in fields],
    )


def allowed(workspace: Workspace, exposure: Exposure) -> bool:
    """Whether the caller may read all of it now. An object or record that was never made hides nothing."""
    if exposure.automations and "automation.manage" not in workspace.caller.role.permissions:
        return False
    if not workspace.hidden_fields().isdisjoint(exposure.fields):
        return False
    for obj, level in _needed(workspace, exposure):
        if not covers(workspace.level("read", obj), level):
            return False
        if level == "team" and not all(workspace.may("read", obj, owner) for owner in exposure.reports):
            return False
    if not exposure.records or all(workspace.may_all("read", obj) for obj in _by_slug(workspace).values()):
        return True
    return not workspace.tx.value(
        f"""SELECT EXISTS (
            SELECT FROM workspace.record WHERE id = ANY (%(ids)s) AND NOT {workspace.readable_sql()})""",
        ids=exposure.records,
    )


def allowed_to_another(
    workspace: Workspace, exposure: Exposure, intent: WriteIntent, requester: UUID
) -> bool:
    """As `allowed`, for someone who is asked to sign. What the requester read as their own is not the signer's own."""
    all_pinned = intent.action != "create" and intent.preview.affected_records <= len(exposure.records)
    return allowed(workspace, exposure) and all(
        workspace.may("read", obj, requester)
        for obj, level in _needed(workspace, exposure)
        if level != "none" and not (all_pinned and exposure.records and obj.slug == intent.object_slug)
    )


def _needed(workspace: Workspace, exposure: Exposure) -> list[tuple[Object, Level]]:
    """Return each object that must be readable, with its level. Who reads all of one needs no access passed to it."""
    known, levels = _by_slug(workspace), list(exposure.objects.items())
    for slug, parents in exposure.passed.items():
        if slug in known and not workspace.may_all("read", known[slug]):
            levels += parents.items() if workspace.passed_through(known[slug]) else [(slug, "all")]
    return [(known[slug], level) for slug, level in levels if slug in known]


def _by_slug(workspace: Workspace) -> dict[str, Object]:
    """Deleted ones too, unless a live one has their slug."""
    objects = (obj for obj in workspace.structure.by_id.values() if isinstance(obj, Object))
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


def _pins_all(intent: WriteIntent, pins: Pins) -> bool:
    """A link that is taken from another record names that record in a warning, and counts it as affected."""
    if intent.tool not in shown_fields.RECORD_TOOLS:
        return False
    pinned = (
        len(pinned_records(pins))
        if intent.tool.startswith("bulk_")
        else int(bool(pins) or intent.action == "create")
    )
    return intent.preview.affected_records <= pinned
