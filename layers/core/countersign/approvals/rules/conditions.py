"""Whether a write has left a record matching a rule's filters, by creating it or changing what they depend on.

The filters run as a query's do, with every right, so that what a requester cannot see holds them too.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from countersign.errors import Problem
from countersign.identity import roles
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import locks
from countersign.workspace.concurrency.locks import Lock
from countersign.workspace.drafts import Draft
from countersign.workspace.query import filters, operands
from countersign.workspace.query.filters import Filter, Params
from countersign.workspace.structure import NESTING, Field, Object, Rule, SavedFilter, Side
from countersign.workspace.values import keys, type_of
from countersign.workspace.views import saved_filters

_ON_EVERY_CHANGE = {"updated_at", "updated_by"}
_RANGES = ("eq", "in", "gt", "gte", "lt", "lte")


def seeing_everything(workspace: Workspace) -> Workspace:
    """The same workspace with an admin's rights. "Me" is still the caller, and days are the workspace's."""
    caller = workspace.caller
    unlimited = caller.model_copy(update={"role": roles.ADMIN, "time_zone": caller.tenant.time_zone})
    return Workspace(workspace.tx, unlimited, workspace.now, workspace.structure)


def by_name(workspace: Workspace, obj: Object, rule: Rule) -> list[Filter] | None:
    """Return the rule's filters as a query takes them, or None if one can no longer be used."""
    named = [saved_filters.restore(workspace, obj, saved) for saved in rule.filters]
    return None if None in named else list(filter(None, named))


def met(draft: Draft, rules: list[Rule]) -> set[UUID]:
    """Return the ids of those that hold the write, in one query at most. One that cannot be judged holds it."""
    workspace, params = seeing_everything(draft), Params()
    held, tests = set(), []
    for rule in rules:
        assert rule.object_id
        obj = draft.structure.get(Object, rule.object_id)
        if _plainly_misses(workspace, draft, obj, rule):
            continue
        if not (touched := list(_touched(draft, obj, rule.filters, params))):
            continue
        if any(_side(draft, obj, saved) for saved in rule.filters):
            # Two writes to different records can each do half of it, so the second must see the first.
            locks.take_in_order(draft.tx, [Lock(f"rule:{rule.id}", exclusive=True)])
        if test := _test(workspace, draft, obj, rule, touched, params):
            tests.append(f"SELECT {params.add(rule.id)}::uuid AS id WHERE {test}")
        else:
            held.add(rule.id)
    rows = draft.tx.rows(" UNION ALL ".join(tests), **params) if tests else []
    return held | {row["id"] for row in rows}


def matches(draft: Draft, obj: Object, rule: Rule, most: int) -> tuple[int, list[UUID]]:
    """Return how many of the write's records meet the rule, and the first of them, as far as the requester may see."""
    params = Params()
    touched = list(_touched(draft, obj, rule.filters, params))
    with suppress(Problem):
        if touched and (named := by_name(draft, obj, rule)):
            condition = filters.where(draft, obj, named, rule.match, params)
            rows = draft.tx.rows(
                f"""SELECT touched.id, count(*) OVER () AS total FROM ({" UNION ".join(touched)}) touched (id),
                    LATERAL (SELECT number FROM workspace.record WHERE id = touched.id AND {condition} OFFSET 0) found
                ORDER BY number LIMIT {params.add(most)}""",
                **params,
            )
            return rows[0]["total"] if rows else 0, [row["id"] for row in rows]
    return 0, []


def _test(
    workspace: Workspace, draft: Draft, obj: Object, rule: Rule, touched: list[str], params: Params
) -> str | None:
    """Return SQL for whether one of the touched records matches, or None if the filters cannot be used."""
    with suppress(Problem):
        if named := by_name(workspace, obj, rule):
            condition = filters.where(workspace, obj, named, rule.match, params)
            test = f"""EXISTS (SELECT FROM ({" UNION ".join(touched)}) touched (id),
                LATERAL (SELECT FROM workspace.record WHERE id = touched.id AND {condition} OFFSET 0) found)"""
            written = draft.footprint.records.get(obj.id)
            large = written and written.documents is None and (rule.match == "all" or len(named) == 1)
            if _uses_computed(draft, rule) or not (
                written and large and (keyed := filters.keyed(workspace, obj, named, params))
            ):
                return test
            # One look in the index can spare a look at each record of an import.
            near = f"number BETWEEN {params.add(written.numbers[0])} AND {params.add(written.numbers[-1])}"
            return f"CASE WHEN EXISTS (SELECT {keyed} AND {near}) THEN {test} END"
    return None


def _touched(draft: Draft, obj: Object, saved: Sequence[SavedFilter], params: Params) -> Iterator[str]:
    """Yield SQL for the ids of the object's records for which the write may have changed these filters' answer."""
    items = f"FROM workspace.change_item WHERE change_id = {params.add(draft.id)}"
    if written := draft.footprint.records.get(obj.id):
        # A new record's state has "deleted", so it always counts.
        columns = {"deleted", *(one_filter.path[0] for one_filter in saved)}
        if watched := written.keys if columns & _ON_EVERY_CHANGE else written.keys & columns:
            yield f"SELECT entity_id {items} AND kind = 'record' AND after ?| {params.add(sorted(watched))}"
    for key in {one_filter.path[0] for one_filter in saved} & draft.footprint.moves.computed.keys():
        yield f"SELECT unnest({params.add(list(draft.footprint.moves.computed[key]))}::uuid[])"
    for crossing in saved:
        if not (side := _side(draft, obj, crossing)):
            continue
        near, far = side.link_columns
        relation = params.add(side.relation.id)
        if side.relation.id in draft.footprint.relations:
            yield f"SELECT link_{near} {items} AND kind = 'link' AND (after ->> 'relation')::uuid = {relation}"
        far_object = draft.structure.get(Object, side.far_id)
        for far_ids in _touched(draft, far_object, _far_filters(draft, far_object, crossing), params):
            yield f"SELECT {near} FROM workspace.link WHERE relation_id = {relation} AND {far} IN ({far_ids})"


def _uses_computed(draft: Draft, rule: Rule) -> bool:
    """Return whether it filters on a computed value that the write has moved, in whichever record."""
    return any(saved.path[0] in draft.footprint.moves.computed for saved in rule.filters)


def _side(draft: Draft, obj: Object, saved: SavedFilter) -> Side | None:
    if not saved.path[0].endswith(("<", ">")):
        return None
    return next((side for side in draft.structure.sides(obj) if side.key == saved.path[0]), None)


def _far_filters(draft: Draft, far: Object, crossing: SavedFilter) -> Sequence[SavedFilter]:
    """What a filter across a relation asks of the linked records. A relation alone stands for their titles."""
    if crossing.op in NESTING:
        return crossing.inner
    if crossing.op in ("empty", "not_empty") and len(crossing.path) == 1:
        return ()
    return [SavedFilter(path=crossing.path[1:] or (draft.structure.title_field(far).key,), op=crossing.op)]


def _plainly_misses(workspace: Workspace, draft: Draft, obj: Object, rule: Rule) -> bool:
    """Spare the query where the few records that were written show that none can match."""
    if any(_side(draft, obj, saved) for saved in rule.filters) or _uses_computed(draft, rule):
        return False
    if not (written := draft.footprint.records.get(obj.id)):
        return True
    if written.documents is None:
        return False
    rules_out = any if rule.match == "all" else all
    return all(
        rules_out(_fails(workspace, saved, document) for saved in rule.filters)
        for document in written.documents
    )


def _fails(workspace: Workspace, saved: SavedFilter, document: dict[str, Any]) -> bool:
    """Whether the document surely fails a comparison of one of its fields. Any other filter is left to the query."""
    if saved.op not in _RANGES:
        return False
    with suppress(ValueError, KeyError, Problem):
        field = workspace.structure.by_id[UUID(saved.path[0])]
        assert isinstance(field, Field)
        if field.key not in document:
            return True
        stored = type_of(field).items(document[field.key])
        wanted = saved.value if isinstance(saved.value, list) else [saved.value]
        if type_of(field).has_options:
            return saved.op in ("eq", "in") and not set(stored) & set(wanted)
        ranges = [operands.bounds(workspace, field, value) for value in wanted]
        return not any(_within(keys.key(field, item), saved.op, *ends) for item in stored for ends in ranges)
    return False


def _within(key: bytes, op: str, low: bytes, high: bytes) -> bool:
    beyond = {"lt": key < low, "lte": key <= high, "gt": key > high, "gte": key >= low}
    return beyond.get(op, low <= key <= high)
