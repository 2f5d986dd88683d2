"""Filters, turned into SQL conditions on `record` that go through the typed keys."""

import re
from collections import Counter
from typing import Any

from countersign.errors import Invalid
from countersign.messages import _, listed
from countersign.text import fold_name, plain
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_FILTER_VALUES, check_limit
from countersign.workspace.query import operands, paths, periods
from countersign.workspace.query.filter_arguments import Filter, Match, Op, check_size
from countersign.workspace.query.paths import Column, Path, column, path
from countersign.workspace.structure import NESTING, Field, Object, Side
from countersign.workspace.values import keys, type_of
from countersign.workspace.values.key_encoding import prefix_range
from countersign.workspace.values.matching import OPPOSITES

__all__ = [
    "REFERENCE",
    "Column",
    "Filter",
    "Match",
    "Op",
    "Params",
    "Path",
    "ambiguity_note",
    "column",
    "keyed",
    "linked",
    "path",
    "where",
]

REFERENCE = re.compile(r"#(\d{1,18})")


class Params(dict[str, Any]):
    """Collects a query's parameters as its text is built."""

    def add(self, value: Any) -> str:
        name = f"p{len(self)}"
        self[name] = value
        return f"%({name})s"


def where(workspace: Workspace, obj: Object, filters: list[Filter], match: Match, params: Params) -> str:
    """Return SQL for the object's live records that match, among those that the caller may read."""
    check_size(filters)
    conditions = [_readable(workspace, obj, "record", params)]
    if tests := [
        _condition(workspace, path(workspace, obj, given.field), given, params) for given in filters
    ]:
        conditions.append("(" + (" AND " if match == "all" else " OR ").join(tests) + ")")
    return " AND ".join(conditions)


def keyed(workspace: Workspace, obj: Object, filters: list[Filter], params: Params) -> str | None:
    """Return FROM and WHERE for the `number` of each record that matches all the filters, from the keys alone.

    Only live records have keys. None if the records' rows are needed, or no filter gives each record once.
    """
    found = [(path(workspace, obj, given.field), given) for given in filters]
    needs_rows = any(at.side or not isinstance(at.column, Field) for at, _given in found)
    if needs_rows or not workspace.may_all("read", obj):
        return None
    for index, (at, given) in enumerate(found):
        if isinstance(at.column, Field) and not type_of(at.column).many and given.op not in OPPOSITES:
            own = _key_test(workspace, at.column, *_parsed(at, at.column, given), params)
            others = [_condition(workspace, *other, params) for other in found[:index] + found[index + 1 :]]
            return f"FROM workspace.record_key record WHERE {' AND '.join([own, *others])}"
    return None


def linked(workspace: Workspace, side: Side, params: Params, near: str = "record", far: str = "far") -> str:
    """Return FROM and WHERE for the row `far`: the records that `near` links to and the caller may read."""
    near_id, far_id = side.link_columns
    return f"""FROM workspace.link JOIN workspace.record {far} ON {far}.id = link.{far_id}
        WHERE link.{near_id} = {near}.id AND link.relation_id = {params.add(side.relation.id)}
            AND {_readable(workspace, workspace.far_object(side), far, params)}"""


def ambiguity_note(workspace: Workspace, obj: Object, filters: list[Filter], match: Match) -> str | None:
    """Return a note for a read's result if filters on one relation may each match a different record."""
    found = [(path(workspace, obj, given.field), given.op) for given in filters]
    crossed = Counter(
        at.side.name
        for at, op in found
        if at.side and at.side.many and (at.column or op not in ("empty", "not_empty", *NESTING))
    )
    if match == "any" or not (repeated := [name for name, count in crossed.items() if count > 1]):
        return None
    relations = listed(repeated)
    example = f'{{"field": "{repeated[0]}", "op": "some", "value": [filters]}}'
    note = _(
        "Each filter on {relations} may match a different linked record. To ask about one record, "
        "use {example}.",
        relations=relations,
        example=example,
    )
    return workspace.translate(note)


def _readable(workspace: Workspace, obj: Object, row: str, params: Params) -> str:
    return f"{row}.object_id = {params.add(obj.id)} AND NOT {row}.deleted AND {workspace.scope_sql(obj, row)}"


def _condition(workspace: Workspace, found: Path, given: Filter, params: Params, row: str = "record") -> str:
    """Return SQL for one filter.

    Across a relation, some linked record must match. For a negative operator, none may match its opposite.
    """
    if found.side:
        far = f"{row}_far"  # filters nest, so each level needs a name of its own
        tests = [
            linked(workspace, found.side, params, row, far),
            *_far_tests(workspace, found, given, params, far),
        ]
        test = f"EXISTS (SELECT {' AND '.join(tests)})"
    else:
        field = paths.end(workspace, found)
        test = _test(workspace, field, row, *_parsed(found, field, given), params)
    return f"NOT {test}" if given.op in OPPOSITES else test


def _far_tests(workspace: Workspace, found: Path, given: Filter, params: Params, row: str) -> list[str]:
    """Return SQL for all that must hold of one linked record."""
    if found.side and not found.column and given.op in NESTING:
        obj = workspace.far_object(found.side)
        return [
            _condition(workspace, path(workspace, obj, inner.field), inner, params, row)
            for inner in given.inner
        ]
    field = paths.end(workspace, found)
    test = _test if found.column else _title_test
    return [test(workspace, field, row, *_parsed(found, field, given), params)]


def _parsed(found: Path, field: Column, given: Filter) -> tuple[str, list[Any]]:
    """Check the filter, and return its operator (the opposite of a negative one) and its values."""
    allowed = [*type_of(field).operators, *(() if found.column else NESTING)]
    if given.op not in allowed:
        hint = f" {given.op} takes a relation alone as its field." if given.op in NESTING else ""
        raise _bad_filter(
            _("{field} cannot be compared in this way.", field=found.name),
            found.name,
            f"{found.name} takes these operators: {', '.join(allowed)}.{hint}",
            operators=allowed,
        )
    op = OPPOSITES.get(given.op, given.op)
    op = "eq" if op == "contains" and type_of(field).many else op
    return op, _ends(found, field, given.value) if op == "between" else _values(found, given)


def _values(found: Path, given: Filter) -> list[Any]:
    value = given.value
    if given.op in ("empty", "not_empty") and value not in (None, "", [], True):
        raise _bad_filter(
            _("A filter on whether {field} is empty takes no value.", field=found.name),
            found.name,
            f"empty and not_empty on {found.name} take no value.",
        )
    if given.op not in ("in", "not_in"):
        return [value]
    if not isinstance(value, list) or not value:
        raise _bad_filter(
            _("The filter on {field} needs a list of values.", field=found.name),
            found.name,
            f"{given.op} on {found.name} needs a list of values.",
        )
    check_limit(len(value), MAX_FILTER_VALUES, _("values in a filter"))
    return value


def _ends(found: Path, field: Column, value: Any) -> list[Any]:
    """Return the values of `between`. A period is both of its own ends."""
    ends = value if isinstance(value, list) else [value]
    temporal = type_of(field).temporal
    if len(ends) == 2 or (temporal and len(ends) == 1 and periods.is_period(str(ends[0]))):
        return ends
    period = ', or one period such as "this month"' if temporal else ""
    raise _bad_filter(
        _("The range of {field} needs a start and an end.", field=found.name),
        found.name,
        f"between on {found.name} needs a list of two values{period}.",
    )


def _bad_filter(message: str, field_name: str, advice: str, **details: Any) -> Invalid:
    return Invalid("invalid_filter", message, field=field_name, **details).advising(advice)


def _title_test(
    workspace: Workspace, title: Column, row: str, op: str, values: list[Any], params: Params
) -> str:
    if op == "not_empty":
        return "true"
    references = [REFERENCE.fullmatch(plain(str(value))) if op in ("eq", "in") else None for value in values]
    tests = []
    if numbers := [int(found[1]) for found in references if found]:
        tests.append(f"{row}.number = ANY ({params.add(numbers)}::bigint[])")
    if titles := [value for value, found in zip(values, references, strict=True) if not found]:
        tests.append(_test(workspace, title, row, op, titles, params))
    return f"({' OR '.join(tests)})"


def _test(workspace: Workspace, field: Column, row: str, op: str, values: list[Any], params: Params) -> str:
    if isinstance(field, Field):
        return f"""EXISTS (SELECT FROM workspace.record_key
            WHERE number = {row}.number AND {_key_test(workspace, field, op, values, params)})"""
    if op == "not_empty":
        return "true"
    bounds = [operands.bounds(workspace, field, value) for value in values]
    return f"({_comparison(f'{row}.{field.column}', op, bounds, params)})"


def _key_test(workspace: Workspace, field: Field, op: str, values: list[Any], params: Params) -> str:
    if op == "not_empty":
        test = "true"
    elif op in ("contains", "starts_with"):
        test = _text_test(workspace, field, op, values[0], params)
    else:
        test = _comparison("key", op, [operands.bounds(workspace, field, value) for value in values], params)
    return f"field_id = {params.add(field.id)} AND ({test})"


def _comparison(subject: str, op: str, bounds: list[tuple[Any, Any]], params: Params) -> str:
    def between(low: Any, high: Any) -> str:
        return f"{subject} BETWEEN {params.add(low)} AND {params.add(high)}"

    low, high = bounds[0][0], bounds[-1][1]
    if op == "between":
        return between(low, high)
    if op not in ("eq", "in"):
        sign, limit = {"lt": ("<", low), "lte": ("<=", high), "gt": (">", high), "gte": (">=", low)}[op]
        return f"{subject} {sign} {params.add(limit)}"
    if all(first == last for first, last in bounds):
        return f"{subject} IN ({', '.join(params.add(first) for first, _last in bounds)})"
    return " OR ".join(between(*ends) for ends in bounds)


def _text_test(workspace: Workspace, field: Field, op: str, value: Any, params: Params) -> str:
    text = fold_name(str(value)) if isinstance(value, str | int) else ""
    if not text:
        raise Invalid(
            "invalid_filter",
            _("The filter on {field} needs text that is not blank.", field=field.name),
            field=field.name,
        )
    text = type_of(field).filter_term(text)
    if op == "contains":
        rare = keys.containing(workspace.tx, [field], text)
        if rare is None:
            return f"strpos(text, {params.add(text)}) > 0"
        return f"number = ANY ({params.add([number for _field_id, number in rare])}::bigint[])"
    if not type_of(field).searched_as_written:  # any word of its search text may start so
        return f"strpos(' ' || text, {params.add(' ' + text)}) > 0"
    low, high = map(params.add, prefix_range(text))
    return f"key BETWEEN {low} AND {high} AND starts_with(text, {params.add(text)})"
