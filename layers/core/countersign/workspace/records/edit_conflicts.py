"""Refuse an edit of a record that no longer holds what its caller last saw."""

from typing import Any
from uuid import UUID

from countersign.errors import Conflict, Invalid, NotFound
from countersign.messages import _, listed
from countersign.workspace import lookup, values
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_BULK_RECORDS, check_limit
from countersign.workspace.records.link_edits import Edit
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object, Side

MAX_LINKS_REPORTED = 100


def check(workspace: Workspace, record: Record, expected: list[tuple[Field | Side, Any]]) -> None:
    """Refuse the edit if the record no longer holds the expected values and links.

    The record must be locked already, or it could change between this check and the write. The error's `current`
    can be sent back as `expected`. Its `links` adds the titles of linked records.
    """
    current: dict[str, Any] = {}
    links: dict[str, list[dict[str, str]]] = {}
    for column, seen in expected:
        if isinstance(column, Field):
            shown = values.show(column, record.data.get(column.key), workspace.conventions)
            if not _is_same_value(workspace, column, seen, shown):
                current[column.name] = shown
        elif (linked := _changed_links(workspace, column, record, seen)) is not None:
            far = workspace.far_object(column)
            current[column.name] = [other.reference for other in linked]
            links[column.name] = [
                {"record": other.reference, "title": linked_records.title(workspace, far, other)}
                for other in linked
            ]
    if current:
        message = _(
            "Nothing was saved, because these have changed since you read them: {fields}.",
            fields=listed(current),
        )
        raise Conflict("edit_conflict", message, current=current, links=links)


def _is_same_value(workspace: Workspace, field: Field, seen: Any, shown: Any) -> bool:
    """Return whether the value that the caller saw is the one shown now.

    One that is sent back as it was shown is not parsed, because today's rules may refuse an old value.
    """
    if seen == shown:
        return True
    try:
        stored = values.read(field, seen, workspace.conventions)
    except values.BadValue:  # The field cannot hold it, as when its option has since been removed.
        return False
    return bool(values.show(field, stored, workspace.conventions) == shown)


def _changed_links(workspace: Workspace, side: Side, record: Record, seen: Any) -> list[Record] | None:
    """Return the linked records that the caller may see, or None if they are just the ones named."""
    named, far = Edit.setting(side, seen).add, workspace.far_object(side)
    check_limit(len(named), MAX_BULK_RECORDS, _("links expected at once"))
    linked = linked_records.linked(workspace, side, [record.id], max(len(named) + 1, MAX_LINKS_REPORTED))[
        record.id
    ]
    # A title that several records share means the one that is linked.
    known = {linked_records.title(workspace, far, other): other.id for other in linked}
    known |= {other.reference: other.id for other in linked}
    meant = {known.get(name) or _find(workspace, far, name) for name in named}
    return None if meant == {other.id for other in linked} else linked


def _find(workspace: Workspace, obj: Object, name: str) -> UUID | None:
    try:
        return lookup.find(workspace, obj, name).id
    except (NotFound, Invalid):
        return None
