"""What a field holds, counted in the database, over the records that the caller may read."""

from dataclasses import dataclass
from typing import Any

from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys, type_of


@dataclass(frozen=True)
class Frequency:
    value: Any
    records: int


def counts(workspace: Workspace, field: Field) -> tuple[int, int]:
    """Return how many records have a value, and how many have none."""
    row = workspace.tx.one(
        f"""SELECT count(data -> %(key)s) AS filled, count(*) AS total
        FROM workspace.record WHERE {_records(workspace, field)}""",
        **_params(field),
    )
    return row["filled"], row["total"] - row["filled"]


def checksum(workspace: Workspace, field: Field) -> str:
    """Return a value that changes whenever any record's value in the field does."""
    total = workspace.tx.value(
        f"""SELECT sum(hashtextextended(data ->> %(key)s, number))
        FROM workspace.record WHERE {_records(workspace, field)}""",
        **_params(field),
    )
    return str(total)


def commonest(workspace: Workspace, field: Field, most: int) -> tuple[list[Frequency], int]:
    """Return the commonest values, and how many different ones there are."""
    rows = workspace.tx.rows(
        f"""SELECT stored, count(*) AS records, count(*) OVER () AS different FROM ({_values(workspace, field)}) held
        GROUP BY stored ORDER BY records DESC, min(number), stored LIMIT %(most)s""",
        most=most,
        **_params(field),
    )
    show_item = type_of(field).show_item
    top = [Frequency(show_item(field, row["stored"], workspace.conventions), row["records"]) for row in rows]
    return top, rows[0]["different"] if rows else 0


def extremes(workspace: Workspace, field: Field) -> tuple[Any, Any]:
    """Return the least and the greatest number or date."""
    if not type_of(field).has_extremes:
        return None, None
    value = type_of(field).comparable_sql("(data ->> %(key)s)")
    row = workspace.tx.one(
        f"""SELECT min({value})::text AS min, max({value})::text AS max
        FROM workspace.record WHERE {_records(workspace, field)}""",
        **_params(field),
    )
    least, greatest = (values.show(field, row[end], workspace.conventions) for end in ("min", "max"))
    return least, greatest


def duplicates(workspace: Workspace, field: Field) -> list[Frequency]:
    """Return the values that keep the field from being unique, commonest first.

    Values that uniqueness holds equal share a key, so only those whose key repeats leave the database.
    """
    if not type_of(field).can_identify:
        return []
    rows = workspace.tx.rows(
        f"""SELECT stored, count(*) AS records
        FROM (SELECT number, count(*) OVER (PARTITION BY key) AS sharing
                FROM workspace.record_key WHERE field_id = %(field)s) keyed,
            LATERAL (SELECT data -> %(key)s AS stored FROM workspace.record
                WHERE number = keyed.number AND {_records(workspace, field)} LIMIT 1) held
        WHERE sharing > 1 GROUP BY stored ORDER BY min(number)""",
        field=field.id,
        **_params(field),
    )
    found: dict[bytes, Frequency] = {}
    for row in rows:
        hashed = keys.unique_hash(row["stored"])
        first = found.get(hashed) or Frequency(values.show(field, row["stored"], workspace.conventions), 0)
        found[hashed] = Frequency(first.value, first.records + row["records"])
    return sorted(
        (frequency for frequency in found.values() if frequency.records > 1),
        key=lambda frequency: -frequency.records,
    )


def _records(workspace: Workspace, field: Field) -> str:
    scope = workspace.scope_sql(workspace.structure.get(Object, field.object_id))
    return f"object_id = %(object)s AND NOT deleted AND {scope}"


def _values(workspace: Workspace, field: Field) -> str:
    """Return SQL with one row for each value, and for each item of a list."""
    return f"""SELECT number, stored FROM workspace.record, jsonb_path_query(data -> %(key)s, 'lax $[*]') stored
        WHERE {_records(workspace, field)}"""


def _params(field: Field) -> dict[str, Any]:
    return {"object": field.object_id, "key": field.key}
