"""One page of an object's records, filtered and sorted in the database."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from annotated_types import Interval, MaxLen
from pydantic import TypeAdapter
from pydantic_core import to_json

from countersign.db import Row, as_json
from countersign.text import digest
from countersign.workspace import storage
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_FILTERS, MAX_PAGE, MAX_PAGE_BYTES
from countersign.workspace.names import Arguments
from countersign.workspace.query import filters
from countersign.workspace.query.filters import Filter, Match, Params
from countersign.workspace.query.ordering import Ordering, Position, Sort, foreign_cursor
from countersign.workspace.query.search import Search
from countersign.workspace.storage import Record, numbering, sizes
from countersign.workspace.structure import Object

__all__ = ["Page", "Query", "Selection", "Sort", "run"]

MAX_COUNTED = 10_000

# The query that it belongs to, the last record's sort keys in hex, and that record's number.
_CURSOR = TypeAdapter(tuple[str, list[str | None], int])


class Selection(Arguments):
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] = []
    match: Match = "all"


class Query(Selection):
    sort: Annotated[list[Sort], MaxLen(5)] = []
    limit: Annotated[int, Interval(ge=1, le=MAX_PAGE)] = 25
    cursor: str | None = None


@dataclass(frozen=True)
class Page:
    total: int
    total_capped: bool  # more than `total` match
    records: list[Record]
    next_cursor: str | None


def run(
    workspace: Workspace,
    obj: Object,
    query: Query,
    *,
    within: Query | None = None,
    search: str | None = None,
    also: Sequence[Filter] = (),
    count_up_to: int | None = None,
    row_bytes: int = 0,
) -> Page:
    """Return one page of the records that match. `within` is a view's query, whose filters and sort also apply.

    The filters in `also` must all hold too. A total that has to be counted stops at `count_up_to`.
    A page ends early where its records, with `row_bytes` more for each, would pass `MAX_PAGE_BYTES`.
    """
    params = Params()
    selections = [query, *([within] if within else []), *([Query(filters=list(also))] if also else [])]
    words = "true" if search is None else Search(workspace, [obj], search).condition(obj, params)
    keyed = _keyed(workspace, obj, selections, words, params)
    sorts = query.sort or (within or query).sort
    asked = [selection.model_dump(include={"filters", "match"}) for selection in selections]
    identity = digest([obj.id, asked, search, [sort.model_dump() for sort in sorts]])[:8]
    after = _read_cursor(query.cursor, identity, len(sorts)) if query.cursor else None
    narrowed = bool(search) or any(selection.filters for selection in selections)
    team = None if narrowed else _team(workspace, obj)
    if (keyed or team) and not sorts:  # an index picks the page, so no other record is read
        later = f"AND number > {params.add(after.number)}" if after else ""
        found = _of_each_owner(obj, team, later, query.limit + 1, params) if team else f"{keyed} {later}"
        page = f"ARRAY(SELECT number {found} ORDER BY number LIMIT {query.limit + 1})"
        matching = f"{filters.where(workspace, obj, [], 'all', params)} AND record.number = ANY ({page})"
    else:
        conditions = [
            filters.where(workspace, obj, selection.filters, selection.match, params)
            for selection in selections
        ]
        matching = " AND ".join([*conditions, words])

    rows = Ordering(workspace, obj, sorts, matching, params).first(query.limit + 1, after)
    positions = [Position(row.pop("sort_keys"), row["number"]) for row in rows]
    records = _within_budget(workspace, obj, rows[: query.limit], row_bytes)
    cursor = _write_cursor(identity, positions[len(records) - 1]) if len(rows) > len(records) else None
    if not (after or cursor):
        return Page(len(records), False, records, None)
    if workspace.may_all("read", obj) and not narrowed:
        return Page(numbering.live_records(workspace.tx, obj), False, records, cursor)
    source, most = keyed or f"FROM workspace.record WHERE {matching}", count_up_to or MAX_COUNTED
    if team:
        source = _of_each_owner(obj, team, "", most + 1, params)
    counted = workspace.tx.value(f"SELECT count(*) FROM (SELECT {source} LIMIT {most + 1}) found", **params)
    return Page(min(counted, most), counted > most, records, cursor)


def _team(workspace: Workspace, obj: Object) -> list[UUID] | None:
    """Return the owners of all the records that the caller may read, if those are a team."""
    owners = workspace.owners(obj)
    return sorted(owners) if owners and len(owners) > 1 and not workspace.passed_through(obj) else None


def _of_each_owner(obj: Object, owners: list[UUID], later: str, most: int, params: Params) -> str:
    """Return FROM for the `number` of each owner's first records.

    Asked for several owners at once, Postgres may walk through everyone else's records to find theirs.
    """
    return f"""FROM unnest({params.add(owners)}::uuid[]) member, LATERAL (
        SELECT number FROM workspace.record
        WHERE object_id = {params.add(obj.id)} AND owner_id = member AND NOT deleted {later}
        ORDER BY number LIMIT {most}) owned"""


def _within_budget(workspace: Workspace, obj: Object, rows: list[Row], row_bytes: int) -> list[Record]:
    """Return as many of the first records as fit a page, with their values whole."""
    large = [row["id"] for row in rows if not row.pop("is_small")]
    measured = sizes.of_records(workspace.tx, large) if large else {}
    brief = [Record(**row) for row in rows]

    def size(record: Record) -> int:
        return row_bytes + (measured.get(record.id) or len(to_json(record.data)))

    page: list[Record] = next(sizes.in_batches(brief, size, MAX_PAGE_BYTES), [])
    cut = [record.id for record in page if record.id in measured]
    whole = {record.id: record for record in storage.load(workspace.tx, obj, cut)} if cut else {}
    return [whole.get(record.id, record) for record in page]


def _keyed(
    workspace: Workspace, obj: Object, selections: list[Query], words: str, params: Params
) -> str | None:
    if any(selection.match == "any" and len(selection.filters) > 1 for selection in selections):
        return None
    found = filters.keyed(
        workspace, obj, [given for selection in selections for given in selection.filters], params
    )
    return found and f"{found} AND {words}"


def _write_cursor(identity: str, position: Position) -> str:
    keys = [None if key is None else key.hex() for key in position.keys]
    return base64.urlsafe_b64encode(as_json([identity, keys, position.number]).encode()).decode()


def _read_cursor(cursor: str, identity: str, sorts: int) -> Position:
    try:
        belongs_to, keys, number = _CURSOR.validate_json(base64.urlsafe_b64decode(cursor))
        position = Position([None if key is None else bytes.fromhex(key) for key in keys], number)
    except ValueError:
        raise foreign_cursor() from None
    if belongs_to != identity or len(keys) != sorts:
        raise foreign_cursor()
    return position
