import pytest

from tests.support.clients import refusal
from tests.support.queries import call, where, with_companies
from tests.support.workspaces import Team


@pytest.fixture(scope="module")
def linked(stack):
    return with_companies(Team(stack).with_demo_data())


def groups(person, object_name, op, **args):
    found = person.tool("aggregate_data", object=object_name, op=op, **args)
    return [(group["group"], group["value"]) for group in found["groups"]]


def fill(team, field, values):
    call(team, "create_object", name="T", fields=[{"name": "Name", "type": "text"}, {"name": "X", **field}])
    for value in values:
        call(team, "create_record", object="T", values={"Name": "row", "X": value})


@pytest.mark.parametrize(
    ("currency", "amounts", "expected"),
    [
        ("SAR", ["0.10", "0.20", None], ["0.30", "0.15", "0.10", "0.20"]),
        ("KWD", ["12.345"], ["12.345"] * 4),
        ("SAR", [1, 0, 0], ["1.00", "0.333333", "0.00", "1.00"]),
        ("SAR", [], ["0.00", None, None, None]),
        ("JPY", ["9" * 38] * 2, ["1" + "9" * 37 + "8", *["9" * 38] * 3]),
    ],
)
def test_w7_money_is_exact_and_comes_with_its_currency(team, currency, amounts, expected):
    fill(team, {"type": "currency", "currency": currency}, amounts)
    found = [
        team.admin.tool("aggregate_data", object="T", op=op, field="X") for op in ("sum", "avg", "min", "max")
    ]
    assert [(one["value"], one["currency"]) for one in found] == [(value, currency) for value in expected]


def test_groups_and_fields_cross_a_relation(linked):
    assert groups(linked.admin, "Deals", "sum", field="Amount", group_by="Company") == [
        ("#1 Dune Freight", "148300.50"),
        ("#3 Coral Market", "76000.00"),
        (None, "45000.00"),
    ]
    assert groups(linked.admin, "Companies", "count", field="Deals", group_by="City") == [
        ("Dammam", 3),
        ("Jeddah", 1),
        ("Riyadh", 0),
    ]
    dune = where("Name", "eq", "Dune Freight")
    by_owner = groups(
        linked.admin, "Companies", "sum", field="Deals.Amount", group_by="Deals.Owner", filters=dune
    )
    assert by_owner == [("admin", "138500.00"), ("sales", "9800.50")]


def test_a_record_is_counted_once_in_a_group_that_two_of_its_links_share(linked):
    assert groups(linked.admin, "Companies", "count", group_by="Deals.Owner") == [
        ("sales", 2),
        ("admin", 1),
        (None, 1),
    ]
    assert (
        call(linked, "aggregate_data", object="Companies", op="count", group_by="Deals.Owner")["value"] == 3
    )


def test_only_what_the_caller_may_read_is_added_up(linked):
    found = groups(linked.sales, "Deals", "sum", field="Amount", group_by="Company.City")
    assert found == [("Jeddah", "76000.00"), (None, "9800.50")]
    assert refusal(groups, linked.sales, "Salaries", "count").status == 404


def test_a_cut_list_of_groups_says_so_and_keeps_the_whole_value(linked):
    found = linked.admin.tool("aggregate_data", object="Deals", op="count", group_by="Stage", limit=1)
    assert found["groups"] == [{"group": "Proposal", "value": 2, "count": 2}]
    assert (found["value"], found["total_groups"], found["groups_capped"]) == (5, 4, True)


@pytest.mark.parametrize("op", ["count", "sum", "avg", "min", "max"])
def test_grouping_leaves_the_whole_value_as_it_is(linked, op):
    def whole(name, **args):
        found = call(linked, "aggregate_data", object=name, op=op, **args)
        return found["value"], found["count"]

    for name, field, group_by, filters in [
        ("Deals", "Amount", "Stage", []),
        ("Deals", "Amount", "Company.City", []),
        ("Deals", "Amount", "Stage", where("Amount", "lt", 0)),
        ("Companies", "Deals.Amount", "City", []),
    ]:
        asked = {"field": field, "filters": filters}
        assert whole(name, **asked, group_by=group_by, limit=1) == whole(name, **asked)


def test_buckets_follow_the_time_zone_and_the_week_start(team):
    fill(team, {"type": "datetime"}, ["2026-02-28T20:59Z", "2026-02-28T21:00Z", "2026-04-02T10:00Z", None])
    for bucket, expected in {
        "week": [("2026-02-22", 1), ("2026-03-01", 1), ("2026-03-29", 1)],
        "month": [("2026-02-01", 1), ("2026-03-01", 1), ("2026-04-01", 1)],
        "quarter": [("2026-01-01", 2), ("2026-04-01", 1)],
    }.items():
        assert groups(team.admin, "T", "count", group_by="X", bucket=bucket) == [*expected, (None, 1)]
    assert (
        team.admin.tool("aggregate_data", object="T", op="min", field="X")["value"]
        == "2026-02-28T23:59:00+03:00"
    )


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ({"type": "multi_select", "options": ["a", "b"]}, [["a", "b"], ["b"]], [("b", 2), ("a", 1)]),
        ({"type": "boolean"}, [False, False, True], [(False, 2), (True, 1)]),
        ({"type": "text"}, ["abha", "Abha", "Taif"], [("Abha", 2), ("Taif", 1)]),
    ],
)
def test_values_group_as_they_filter(team, field, values, expected):
    fill(team, field, values)
    assert groups(team.admin, "T", "count", group_by="X") == expected
    assert call(team, "aggregate_data", object="T", op="count", group_by="X")["value"] == len(values)


def test_w10_a_field_that_cannot_be_added_up_is_told_which_can(linked):
    assert "Deals: Amount." in str(refusal(groups, linked.admin, "Deals", "sum", field="Stage"))
    assert "is a date" in str(refusal(groups, linked.admin, "Deals", "count", group_by="Stage", bucket="day"))
