from typing import Annotated, Any, Literal

from annotated_types import Interval, MaxLen
from pydantic import BaseModel
from pydantic import Field as Described

from countersign.agent.schemas import NOT_FOR_MODELS
from countersign.agent.tooling import read_tool
from countersign.text import shorten
from countersign.workspace import records, views
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_FIELDS, MAX_FILTERS
from countersign.workspace.names import Arguments
from countersign.workspace.query import aggregates, filters, listings, queries
from countersign.workspace.query.aggregates import Aggregate, Aggregation
from countersign.workspace.query.filters import Filter
from countersign.workspace.query.listings import Listed
from countersign.workspace.query.queries import MAX_COUNTED, Query
from countersign.workspace.query.search import Hit, Search
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Field, Object, View
from countersign.workspace.values import as_text

MAX_READ_HITS = 3
MAX_HIT_TEXT = 500


class QueryData(Query):
    object: str
    view: str | None = None
    search: str | None = None
    fields: Annotated[list[str], MaxLen(MAX_FIELDS)] | None = None
    usual_fields: Literal["all", "shown", "title"] = Described(
        "all", json_schema_extra={NOT_FOR_MODELS: True}
    )
    """With no `fields`: every field and relation, the columns that the view or the table shows, or the title."""
    also: Annotated[list[Filter], MaxLen(MAX_FILTERS)] = Described(
        [], json_schema_extra={NOT_FOR_MODELS: True}
    )
    """Filters that must all hold, whatever `match` is."""
    count_up_to: Annotated[int, Interval(ge=1, le=MAX_COUNTED)] | None = Described(
        None, json_schema_extra={NOT_FOR_MODELS: True}
    )
    """Where a counted `total` stops. A lower one answers sooner."""


class RecordPage(BaseModel):
    total: int
    total_capped: bool
    records: list[Listed]
    currencies: dict[str, str]
    next_cursor: str | None
    note: str | None


@read_tool(needs="read")
def query_data(workspace: Workspace, args: QueryData) -> RecordPage:
    """List an object's records with their values. Filters and sorts may also use Owner and Created at."""
    obj = workspace.object(args.object)
    view = workspace.view(obj, args.view) if args.view else None
    shown = listings.columns(workspace, obj, args.fields or _usual(workspace, obj, view, args.usual_fields))
    within = views.as_query(workspace, view) if view else None
    page = queries.run(
        workspace,
        obj,
        args,
        within=within,
        search=args.search or None,
        also=args.also,
        count_up_to=args.count_up_to,
        row_bytes=listings.bytes_besides_values(shown),
    )
    return RecordPage(
        total=page.total,
        total_capped=page.total_capped,
        records=listings.show(workspace, shown, page.records),
        currencies={
            path.name: path.column.currency
            for path in shown
            if isinstance(path.column, Field) and path.column.currency
        },
        next_cursor=page.next_cursor,
        note=filters.ambiguity_note(workspace, obj, args.filters, args.match),
    )


def _usual(workspace: Workspace, obj: Object, view: View | None, which: str) -> list[str] | None:
    if which == "shown":
        return [column.name for column in views.columns(workspace, obj, view)]
    return [workspace.title_field(obj).name] if which == "title" else None


class SearchRecords(Arguments):
    query: str
    object: str | None = None
    limit: Annotated[int, Interval(ge=1, le=100)] = Described(20, json_schema_extra={NOT_FOR_MODELS: True})


class Found(BaseModel):
    object: str
    record: str
    title: str
    matched: dict[str, Any]
    values: dict[str, Any] | None  # for the best few, which spares a call to read them


class SearchResults(BaseModel):
    records: list[Found]
    more: bool


@read_tool(needs="member")
def search_records(workspace: Workspace, args: SearchRecords) -> SearchResults:
    """Find a person, company or other record by part of its name or text, and read its values."""
    objects = [workspace.object(args.object)] if args.object else workspace.objects()
    hits = Search(workspace, objects, args.query).best(args.limit + 1)
    return SearchResults(
        records=[
            Found(
                object=hit.obj.name,
                record=hit.record.reference,
                title=linked_records.title(workspace, hit.obj, hit.record),
                matched={
                    field.name: shorten(
                        as_text(field, hit.record.data[field.key], workspace.conventions), 200
                    )
                    for field in hit.fields
                }
                | hit.links,
                values=_values(workspace, hit) if place < MAX_READ_HITS else None,
            )
            for place, hit in enumerate(hits[: args.limit])
        ],
        more=len(hits) > args.limit,
    )


def _values(workspace: Workspace, hit: Hit) -> dict[str, Any]:
    shown = records.shown_values(workspace, workspace.fields(hit.obj), hit.record)
    return {
        name: shorten(value, MAX_HIT_TEXT) if isinstance(value, str) else value
        for name, value in shown.items()
    }


class AggregateData(Aggregation):
    object: str


@read_tool(needs="read")
def aggregate_data(workspace: Workspace, args: AggregateData) -> Aggregate:
    """Answer "how many" and "how much": count records, or take the sum, average, min or max of a field."""
    obj = workspace.object(args.object)
    note = filters.ambiguity_note(workspace, obj, args.filters, args.match)
    return aggregates.run(workspace, obj, args).model_copy(update={"note": note})
