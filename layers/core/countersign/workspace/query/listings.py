"""A page of records as it is shown: the chosen columns, and a few titles for each relation."""

from typing import Any

from pydantic import BaseModel

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.query import paths
from countersign.workspace.query.paths import Column, Path
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import type_of

MAX_LINKS = 5
BYTES_OF_A_LINK = 200


class Link(BaseModel):
    record: str
    title: str


class Listed(BaseModel):
    record: str
    owner: str
    values: dict[str, Any]
    links: dict[str, list[Link]] = {}
    more_links: list[str] = []  # the relations that have more than are shown


def columns(workspace: Workspace, obj: Object, names: list[str] | None) -> list[Path]:
    """Return the named columns or, with no names, every active field and relation."""
    if not names:
        fields = [Path(None, field) for field in workspace.fields(obj)]
        return fields + [Path(side, None) for side in workspace.sides(obj)]
    chosen = list(dict.fromkeys(paths.path(workspace, obj, name) for name in names))
    for path in chosen:
        if path.side and path.column and path.side.many:
            message = _(
                "A record can have several {relation}. Query those for {field}.",
                relation=path.side.name,
                field=path.column.name,
            )
            raise Invalid("invalid_arguments", message)
    return chosen


def bytes_besides_values(shown: list[Path]) -> int:
    """Return the most that a row takes for its columns' names and for what it shows of other records."""
    return sum(len(path.name.encode()) + _bytes_of_linked_records(path) + 10 for path in shown)


def _bytes_of_linked_records(path: Path) -> int:
    if not path.side:
        return 0
    if not path.column:
        return (MAX_LINKS if path.side.many else 1) * BYTES_OF_A_LINK
    return 2 * type_of(path.column).max_length


def show(workspace: Workspace, shown: list[Path], page: list[Record]) -> list[Listed]:
    """Return the page's records with the values and links of the chosen columns."""
    ids = [record.id for record in page]
    sides = {path.side for path in shown if path.side and page}
    long = {path.side for path in shown if path.column and type_of(path.column).is_long}
    linked = {
        side: linked_records.linked(workspace, side, ids, MAX_LINKS + 1, whole=side in long) for side in sides
    }
    rows = [
        Listed(record=record.reference, owner=workspace.members[record.owner_id].name, values={})
        for record in page
    ]
    for record, row in zip(page, rows, strict=True):
        for path in shown:
            holders = linked[path.side][record.id] if path.side else [record]
            if path.column:
                row.values[path.name] = _value(workspace, path.column, holders[0]) if holders else None
            elif path.side and holders:
                far = workspace.far_object(path.side)
                row.links[path.name] = [
                    Link(
                        record=linked_record.reference,
                        title=linked_records.title(workspace, far, linked_record),
                    )
                    for linked_record in holders[:MAX_LINKS]
                ]
                row.more_links += [path.name] * (len(holders) > MAX_LINKS)
    return rows


def _value(workspace: Workspace, column: Column, record: Record) -> Any:
    if isinstance(column, Field):
        return values.show(column, record.data.get(column.key), workspace.conventions)
    held = getattr(record, column.column)
    return (
        workspace.members[held].name
        if column.holds_member
        else held.astimezone(workspace.caller.zone).isoformat()
    )
