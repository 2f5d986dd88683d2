"""Find the records that a batch of rows names, among those that the caller may read."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from countersign.text import caseless, plain
from countersign.workspace import values
from countersign.workspace.drafts import Draft
from countersign.workspace.storage import BRIEF_COLUMNS, COLUMNS, Record
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys, type_of


def by_value(
    draft: Draft, obj: Object, field: Field, stored: Collection[Any], *, lock: bool = True
) -> dict[bytes, list[Record]]:
    """Return the records that hold these values, under each value's key. Their other long values are cut."""
    rows = draft.tx.rows(
        "SELECT number FROM workspace.record_key WHERE field_id = %(field)s AND key = ANY (%(keys)s::bytea[])",
        field=field.id,
        keys=[keys.key(field, value) for value in stored],
    )
    found = defaultdict(list)
    for record in _by_number(
        draft, obj, [row["number"] for row in rows], whole=type_of(field).is_long, lock=lock
    ):
        if field.key in record.data:
            found[keys.key(field, record.data[field.key])].append(record)
    return found


def by_name(draft: Draft, obj: Object, names: Collection[str]) -> dict[str, list[Record]]:
    """Return the records that each "#42" or whole title names. An exact spelling wins over a folded one.

    They are not locked here, because linking locks them no more than it must.
    """
    field = draft.title_field(obj)
    numbers, titles = {}, {}
    for name in names:
        if reference := re.fullmatch(r"#(\d{1,18})", plain(name)):
            numbers[name] = int(reference[1])
        else:
            with suppress(values.BadValue):
                titles[name] = values.read(field, name, draft.conventions)
    numbered = {
        record.number: record for record in _by_number(draft, obj, list(numbers.values()), lock=False)
    }
    found = {name: [numbered[number]] for name, number in numbers.items() if number in numbered}
    titled = by_value(draft, obj, field, titles.values(), lock=False)
    for name, title in titles.items():
        if alike := titled.get(keys.key(field, title)):
            found[name] = spelled_so(field, title, alike) or alike
    return found


def spelled_so(field: Field, stored: Any, alike: list[Record]) -> list[Record]:
    """Return the records whose value is equal to this one, as uniqueness counts it."""
    return [record for record in alike if caseless(str(record.data[field.key])) == caseless(str(stored))]


def _by_number(
    draft: Draft, obj: Object, numbers: list[int], *, whole: bool = False, lock: bool = True
) -> list[Record]:
    rows = draft.tx.rows(
        f"""SELECT {COLUMNS if whole else BRIEF_COLUMNS} FROM workspace.record
        WHERE object_id = %(object)s AND number = ANY (%(numbers)s::bigint[]) AND NOT deleted
            AND {draft.scope_sql(obj)}
        ORDER BY number {"FOR NO KEY UPDATE" if lock else ""}""",
        object=obj.id,
        numbers=numbers,
    )
    return [Record(**row) for row in rows]
