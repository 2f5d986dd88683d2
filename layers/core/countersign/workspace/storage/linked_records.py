"""The records that others link to, as far as the caller may see them."""

from collections.abc import Collection
from uuid import UUID

from countersign.text import shorten
from countersign.workspace import links, values
from countersign.workspace.access import Workspace
from countersign.workspace.storage import BRIEF_COLUMNS, COLUMNS, Record
from countersign.workspace.structure import Object, Side


def title(workspace: Workspace, obj: Object, record: Record) -> str:
    """Return the record's title, shortened, or its reference if it has none."""
    field = workspace.title_field(obj)
    shown = values.show(field, record.data.get(field.key), workspace.conventions)
    return record.reference if shown is None else shorten(str(shown), 80)


def mention(workspace: Workspace, obj: Object, record: Record) -> str:
    """Name a record as `#42 Acme`, because a title alone may belong to several."""
    named = title(workspace, obj, record)
    return named if record.is_new else " ".join(dict.fromkeys([record.reference, named]))


def linked(
    workspace: Workspace, side: Side, near_ids: Collection[UUID], most: int, *, whole: bool = False
) -> dict[UUID, list[Record]]:
    """Return up to `most` far records for each near one, oldest first. Long values are cut unless `whole`."""
    near, far = side.link_columns
    rows = workspace.tx.rows(
        f"""SELECT near_id, far.* FROM unnest(%(ids)s::uuid[]) near_id, LATERAL (
            SELECT {COLUMNS if whole else BRIEF_COLUMNS}
            FROM workspace.link JOIN workspace.record ON record.id = link.{far}
            WHERE link.{near} = near_id AND {links.OF_RELATION}
                AND {workspace.scope_sql(workspace.far_object(side))}
            ORDER BY number LIMIT %(most)s) far""",
        ids=list(near_ids),
        relation=side.relation.id,
        most=most,
    )
    found: dict[UUID, list[Record]] = {near_id: [] for near_id in near_ids}
    for row in rows:
        found[row.pop("near_id")].append(Record(**row))
    return found


def count(workspace: Workspace, side: Side, near_id: UUID) -> int:
    """Return how many of one record's links the caller may see."""
    near, far = side.link_columns
    total: int = workspace.tx.value(
        f"""SELECT count(*) FROM workspace.link JOIN workspace.record ON record.id = link.{far}
        WHERE link.{near} = %(id)s AND relation_id = %(relation)s
            AND {workspace.scope_sql(workspace.far_object(side))}""",
        id=near_id,
        relation=side.relation.id,
    )
    return total


def extent(workspace: Workspace, side: Side) -> tuple[int, int]:
    """Return how many of a relation's links the caller may see, and how many records they join."""
    relation = side.relation
    source, target = (workspace.structure.get(Object, end.near_id) for end in relation.sides)
    [row] = workspace.tx.rows(
        f"""SELECT count(*) / 2 AS links, count(DISTINCT joined) AS records
        FROM workspace.link
            JOIN workspace.record source ON source.id = source_id
            JOIN workspace.record target ON target.id = target_id,
            unnest(ARRAY[source_id, target_id]) joined
        WHERE relation_id = %(relation)s
            AND {workspace.scope_sql(source, "source")}
            AND {workspace.scope_sql(target, "target")}""",
        relation=relation.id,
    )
    return row["links"], row["records"]
