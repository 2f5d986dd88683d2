"""Filters, sorts and pages, against the same questions answered in plain Python."""

import operator
import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countersign.text import fold
from tests.support.queries import call, link
from tests.support.workspaces import Team

STAGES = ["New", "Won", "Lost"]
POOLS = {
    "Name": ["apple", "Apple pie", "50% off", "a_b", "أمل", "امل جديد", "pineapple", "a\\b", "zed"],
    "Size": ["-10", "-2.5", "0", "0.001", "9", "10", "1000000000000000000000"],
    "Due": ["2025-12-31", "2026-01-01", "2026-02-10"],
    "Seen": [f"2026-01-0{day}T{clock}+03:00" for day in (1, 2) for clock in ("00:00:00", "23:59:59")],
    "Stage": STAGES,
    "Tags": STAGES,
    "Hot": [True, False],
}
TYPES = ["text", "number", "date", "datetime", "select", "multi_select", "boolean"]
KEYS = {
    "Name": fold,
    "Size": Decimal,
    "Seen": datetime.fromisoformat,
    "Stage": STAGES.index,
    "Tags": STAGES.index,
}
ORDERED = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
COLUMNS = [*POOLS, "Parent", *(f"Parent.{name}" for name in POOLS)]


@pytest.fixture(scope="module")
def table(stack):
    """The team, and its live rows by number. A row's Parent is another row."""
    team, chance, rows = Team(stack), random.Random(3), {}
    fields = [
        {"name": name, "type": kind, **({"options": STAGES} if "select" in kind else {})}
        for name, kind in zip(POOLS, TYPES, strict=True)
    ]
    call(team, "create_object", name="T", fields=fields)
    relation = {"source_object": "T", "target_object": "T", "name": "Parent", "inverse_name": "Children"}
    call(team, "create_relation", **relation, cardinality="many_to_one")
    for number in range(1, 31):
        row = {name: chance.choice(pool) for name, pool in POOLS.items() if chance.random() < 0.75}
        rows[number] = row | ({"Tags": chance.sample(STAGES, 2)} if "Tags" in row else {})
        call(team, "create_record", object="T", values=rows[number])
    for number in (4, 30):
        call(team, "delete_record", object="T", record=f"#{number}")
        del rows[number]
    parents = {number: chance.choice([one for one in rows if one != number]) for number in list(rows)[::2]}
    link(team, "T", "Parent", parents.items())
    for number, parent in parents.items():
        rows[number]["Parent"] = rows[parent]
    return team, rows


def own_name(column):
    return "Name" if column == "Parent" else column.removeprefix("Parent.")


def key(column, value):
    return KEYS.get(own_name(column), lambda same: same)(value)


def held(row, column):
    value = (row.get("Parent", {}) if column.startswith("Parent") else row).get(own_name(column), [])
    return [key(column, one) for one in (value if isinstance(value, list) else [value])]


def passes(row, field, op, value=None):
    if op in ("ne", "empty"):
        return not passes(row, field, "eq" if op == "ne" else "not_empty", value)
    if op == "not_empty":
        return "Parent" in row if field == "Parent" else bool(held(row, field))
    tests = {
        "eq": lambda one: one == key(field, value),
        "in": lambda one: one in [key(field, other) for other in value],
        "between": lambda one: key(field, value[0]) <= one <= key(field, value[1]),
        "contains": lambda one: fold(value) in one,
        "starts_with": lambda one: one.startswith(fold(value)),
    }
    return any(map(tests.get(op, lambda one: ORDERED[op](one, key(field, value))), held(row, field)))


@st.composite
def a_filter(draw, op=None):
    op = op or draw(st.sampled_from(OPS))
    suits = ["Name"] if op in TEXT_OPS else list(POOLS)[: 4 if op in (*ORDERED, "between") else None]
    field = draw(st.sampled_from([column for column in COLUMNS if own_name(column) in suits]))
    values = st.sampled_from(
        ["APP", "ple", "%", "_", "\\", "أمل", "e p"] if op in TEXT_OPS else POOLS[own_name(field)]
    )
    if op in ("in", "between"):
        values = st.lists(values, min_size=2, max_size=2)
    return {"field": field, "op": op, "value": None if "empty" in op else draw(values)}


TEXT_OPS = ["contains", "starts_with"]
OPS = ["eq", "ne", "in", "between", "empty", "not_empty", *ORDERED, *TEXT_OPS]
sorts = st.fixed_dictionaries(
    {"field": st.sampled_from(COLUMNS), "direction": st.sampled_from(["asc", "desc"])}
)


def listed(team, total, **query):
    pages = [call(team, "query_data", object="T", fields=["Name"], **query)]
    while pages[-1]["next_cursor"]:
        pages.append(
            call(team, "query_data", object="T", fields=["Name"], **query, cursor=pages[-1]["next_cursor"])
        )
    assert {page["total"] for page in pages} == {total}
    return [int(record["record"][1:]) for page in pages for record in page["records"]]


def in_order(rows, numbers, sort):
    for one in reversed(sort):
        keys = {number: held(rows[number], one["field"]) for number in numbers}
        filled = sorted(
            filter(keys.get, numbers), key=lambda n: min(keys[n]), reverse=one["direction"] == "desc"
        )
        numbers = filled + [number for number in numbers if not keys[number]]
    return numbers


@pytest.mark.parametrize("op", OPS)
@settings(max_examples=12)
@given(data=st.data())
def test_each_operator_selects_what_python_does(table, op, data):
    team, rows = table
    one = data.draw(a_filter(op))
    expected = [number for number, row in rows.items() if passes(row, **one)]
    assert listed(team, len(expected), filters=[one], limit=20) == expected


@settings(max_examples=40)
@given(
    st.lists(a_filter(), max_size=3),
    st.sampled_from([any, all]),
    st.lists(sorts, max_size=3),
    st.integers(3, 9),
)
def test_filtered_and_sorted_pages_join_up_to_what_python_lists(table, filters, match, sort, limit):
    team, rows = table
    kept = [n for n, row in rows.items() if not filters or match(passes(row, **one) for one in filters)]
    found = listed(team, len(kept), filters=filters, match=match.__name__, sort=sort, limit=limit)
    assert found == in_order(rows, kept, sort)


@pytest.mark.parametrize("direction", ["asc", "desc"])
@pytest.mark.parametrize("field", POOLS)
def test_every_type_pages_through_its_ties_and_then_its_empty_values(table, field, direction):
    team, rows = table
    sort = [{"field": field, "direction": direction}]
    assert listed(team, len(rows), sort=sort, limit=4) == in_order(rows, list(rows), sort)


def test_the_newest_records_page_by_their_creation(table):
    team, rows = table
    assert (
        listed(team, len(rows), sort=[{"field": "Created at", "direction": "desc"}], limit=6)
        == list(rows)[::-1]
    )


@pytest.mark.parametrize("op", ["eq", "ne", *ORDERED])
def test_a_bare_date_on_a_datetime_field_means_that_whole_day(table, op):
    team, rows = table
    day = datetime.fromisoformat("2026-01-01T00:00+03:00") + timedelta(op in ("lt", "gte"))
    compare = {"eq": operator.eq, "ne": operator.ne, **ORDERED}[op]
    expected = [
        number
        for number, row in rows.items()
        if (compare(row["Seen"][:10], str(day.date())) if "Seen" in row else op == "ne")
    ]
    assert (
        listed(team, len(expected), filters=[{"field": "Seen", "op": op, "value": str(day.date())}])
        == expected
    )
