"""A trigger's filters: saved by id as a view's are, and judged by the same SQL as a query's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from countersign.db import as_json
from countersign.workspace.access import Workspace
from countersign.workspace.query import filters, paths, queries
from countersign.workspace.query.filters import Filter, Match, Params
from countersign.workspace.query.queries import Query
from countersign.workspace.storage import Record
from countersign.workspace.structure import NESTING, Automation, Object, SavedFilter
from countersign.workspace.values import keys
from countersign.workspace.views import saved_filters


class Condition(BaseModel, frozen=True, extra="forbid"):
    filters: tuple[SavedFilter, ...] = ()
    match: Match = "all"
    types: tuple[str, ...] = ()  # of each filter's column: on another type it would mean something else


def of(trigger: Automation) -> Condition | None:
    """Return the trigger's condition, or None if what is stored cannot be read."""
    try:
        return Condition.model_validate({} if trigger.condition is None else trigger.condition)
    except ValidationError:
        return None


def save(workspace: Workspace, obj: Object, given: list[Filter], match: Match) -> Condition:
    """Check the filters, and return them in the form in which a trigger stores them."""
    queries.run(workspace, obj, Query(filters=given, limit=1))  # what a query would refuse is not saved
    saved = tuple(saved_filters.save(workspace, obj, given_filter) for given_filter in given)
    return Condition(filters=saved, match=match, types=tuple(_types(workspace, obj, given)))


def restore(workspace: Workspace, obj: Object, condition: Condition) -> list[Filter] | None:
    """Return the condition's filters by name, or None if they can no longer be used.

    That is so if they use something that is gone, turned off, of another type now, or hidden from the caller.
    """
    named = list(filter(None, (saved_filters.restore(workspace, obj, saved) for saved in condition.filters)))
    whole = len(named) == len(condition.filters) and tuple(_types(workspace, obj, named)) == condition.types
    return named if whole else None


def holds(workspace: Workspace, obj: Object, condition: Condition, records: Sequence[Record]) -> list[bool]:
    """Return, for each record as given rather than as stored, whether it matches and the caller may read it.

    Filters read keys, so these records get some for a moment, under numbers that no real record has.
    """
    named = restore(workspace, obj, condition)
    assert named is not None
    tx, params = workspace.tx, Params()
    copies = [replace(record, number=-place, deleted=False) for place, record in enumerate(records, 1)]
    used = {saved.path[0] for saved in condition.filters}
    fields = [field.changed(unique=False) for field in workspace.fields(obj) if field.key in used]
    with tx.savepoint(keep=False):
        keys.insert(
            tx,
            [
                (field, copy.number, copy.data[field.key])
                for field in fields
                for copy in copies
                if field.key in copy.data
            ],
        )
        rows = tx.rows(
            f"""SELECT number FROM (
                SELECT id, number, owner_id, deleted, created_by, updated_by, created_at, updated_at,
                    {params.add(obj.id)}::uuid AS object_id
                FROM json_populate_recordset(NULL::workspace.record, {params.add(as_json(copies))})) record
            WHERE {filters.where(workspace, obj, named, condition.match, params)}""",
            **params,
        )
    matching = {row["number"] for row in rows}
    return [copy.number in matching for copy in copies]


def _types(workspace: Workspace, obj: Object, named: list[Filter]) -> Iterator[str]:
    for named_filter in named:
        found = paths.path(workspace, obj, named_filter.field)
        if found.side and named_filter.op in NESTING:
            yield from _types(workspace, workspace.far_object(found.side), named_filter.inner)
        else:
            yield paths.end(workspace, found).type
