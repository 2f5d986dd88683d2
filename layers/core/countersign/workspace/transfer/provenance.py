"""What an export was drawn from, so that its owner's rights can be judged again whenever it is read."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx
from countersign.errors import Forbidden
from countersign.identity.callers import Caller
from countersign.identity.roles import Level, covers
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Field, Object, Ref, Relation


class Provenance(BaseModel):
    """An upload has none of this."""

    sources: dict[UUID, Level] = {}  # each object, with the level at which it was read
    fields: list[UUID] | None = None  # an export that noted none may hold any field of its sources
    reports: set[UUID] = set()
    passing: list[UUID] = []  # the relations that passed its owner access


def require_export(caller: Caller) -> None:
    if not caller.role.export:
        raise Forbidden("forbidden", _("Your role may not export records."))


def of(workspace: Workspace, obj: Object, refs: Collection[Ref]) -> Provenance:
    """Return the provenance of an export of the object that shows, filters or sorts by these columns."""
    sides = (side for relation in workspace.structure.live(Relation) for side in relation.sides)
    objects = [obj, *(workspace.far_object(side) for side in sides if side.key in refs)]
    passing = {side for source in objects for side in workspace.passed_through(source)}
    objects += map(workspace.far_object, passing)
    sources = {source.id: workspace.level("read", source) for source in objects}
    return Provenance(
        sources=sources,
        fields=[field.id for field in workspace.fields_of_every_object() if field.key in refs],
        reports=set(workspace.caller.reports) if "team" in sources.values() else set(),
        passing=[side.relation.id for side in passing],
    )


def check(tx: Tx, caller: Caller, noted: Provenance, made_at: datetime) -> None:
    """Refuse an export that may hold anything that the caller can no longer read. It errs towards refusing."""
    if not noted.sources:
        return
    require_export(caller)
    if not _still_readable(Workspace(tx, caller, datetime.now(UTC)), noted, made_at):
        raise Forbidden(
            "forbidden", _("This export may hold records that you can no longer read. Export again.")
        )


def _still_readable(workspace: Workspace, noted: Provenance, made_at: datetime) -> bool:
    caller, structure = workspace.caller, workspace.structure
    levels = {key: caller.role.level("read", key) for key in noted.sources}
    if not all(covers(level, noted.sources[key]) for key, level in levels.items()):
        return False
    for field in (structure.get(Field, key) for key in workspace.hidden_fields()):
        if field.object_id in levels and (noted.fields is None or field.id in noted.fields):
            return False
    if not (confined := [key for key, level in levels.items() if level != "all"]):
        return True
    if "team" in levels.values() and not noted.reports <= caller.reports:
        return False
    if not {side.relation.id for side in structure.passing_sides()}.issuperset(noted.passing):
        return False
    return not _lost_a_record(
        workspace,
        objects=confined,
        since=made_at,
        owners=[str(owner) for owner in {caller.id, *noted.reports}],
        passing=[str(relation) for relation in noted.passing],
    )


def _lost_a_record(workspace: Workspace, **params: Any) -> bool:
    """Return whether a record that has since been given away, or unlinked from its parent, is now out of reach."""
    opened = [side.near_id for side in workspace.structure.passing_sides()]
    lost: bool = workspace.tx.value(
        f"""SELECT EXISTS (
            SELECT FROM workspace.change
            JOIN workspace.change_item item ON item.change_id = change.id
            JOIN workspace.record ON record.id = ANY (ARRAY[item.entity_id, link_source_id, link_target_id])
            WHERE change.created_at >= %(since)s AND record.object_id = ANY (%(objects)s::uuid[])
                AND (item.before ->> 'owner' = ANY (%(owners)s::text[])
                    OR item.after ->> 'relation' = ANY (%(passing)s::text[]) AND item.after -> 'linked' = 'false'
                        AND record.object_id = ANY (%(opened)s::uuid[]))
                AND NOT {workspace.readable_sql()})""",
        opened=opened,
        **params,
    )
    return lost
