"""Find the records that a batch of rows names, among those that the caller may read."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from countersign.text import caseless
from countersign.workspace import storage
from countersign.workspace.access import Workspace
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys, type_of


def by_value(
    workspace: Workspace, obj: Object, field: Field, stored: Collection[Any], *, lock: bool = True
) -> dict[bytes, list[Record]]:
    """Return the records that hold these values, under each value's key. Their other long values are cut."""
    rows = workspace.tx.rows(
        "SELECT number FROM workspace.record_key WHERE field_id = %(field)s AND key = ANY (%(keys)s::bytea[])",
        field=field.id,
        keys=[keys.key(field, value) for value in stored],
    )
    found = defaultdict(list)
    for record in storage.numbered(
        workspace, obj, [row["number"] for row in rows], whole=type_of(field).is_long, lock=lock
    ):
        if field.key in record.data:
            found[keys.key(field, record.data[field.key])].append(record)
    return found


def spelled_so(field: Field, stored: Any, alike: list[Record]) -> list[Record]:
    """Return the records whose value is equal to this one, as uniqueness counts it."""
    return [record for record in alike if caseless(str(record.data[field.key])) == caseless(str(stored))]
