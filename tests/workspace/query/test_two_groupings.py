import pytest

from countersign.workspace.query import aggregates
from tests.support.charts import DEALS, FORECAST, with_pipeline
from tests.support.clients import refusal


def nested(result):
    return {
        group["group"]: {part["group"]: part["value"] for part in group["subgroups"]}
        for group in result["groups"]
    }


def test_each_group_is_split_and_is_otherwise_as_with_one_grouping(crm):
    with_pipeline(crm).admin.tool("create_record", **DEALS, values={"Name": "Bare", "Amount": 1})
    result = crm.admin.tool("aggregate_data", **DEALS, **FORECAST)

    assert nested(result) == {
        "Negotiation": {"2031-01-01": "120000.00"},
        "Lead": {"2031-03-01": "76000.00"},
        "Proposal": {"2031-01-01": "45000.00", "2031-03-01": "9800.50"},
        "Won": {"2030-12-01": "18500.00"},
        None: {None: "1.00"},
    }
    for group in result["groups"]:
        del group["subgroups"]
    for one in ("Stage", ["Stage"], '["Stage"]'):
        assert crm.admin.tool("aggregate_data", **DEALS, op="sum", field="Amount", group_by=one) == result
    assert list(nested(crm.sales.tool("aggregate_data", **DEALS, **FORECAST))) == ["Lead", "Proposal"]


@pytest.mark.parametrize(
    "pair", [("Tags", "Name"), ("Company", "Tags"), ("Owner", "Company.City"), ("Hot", "Amount")]
)
def test_a_pairs_figure_is_that_of_the_records_in_both_groups(linked_crm, pair):
    admin = linked_crm.admin
    admin.tool("create_field", **DEALS, name="Tags", type="multi_select", options=["a", "b"])
    admin.tool("create_field", **DEALS, name="Hot", type="boolean")
    admin.tool("update_record", **DEALS, record="#1", values={"Tags": ["a", "b"], "Hot": True})
    admin.tool("update_record", **DEALS, record="#3", values={"Tags": ["b"], "Hot": False})
    average = {**DEALS, "op": "avg", "field": "Amount"}

    found = nested(admin.tool("aggregate_data", **average, group_by=pair))

    assert len(found) > 1
    for label, parts in found.items():
        value = label.split()[0] if pair[0] == "Company" else label
        op = "empty" if label is None else "contains" if pair[0] == "Tags" else "eq"
        alone = admin.tool(
            "aggregate_data",
            **average,
            group_by=pair[1],
            filters=[{"field": pair[0], "op": op, "value": value}],
        )
        assert parts == {group["group"]: group["value"] for group in alone["groups"]}


def test_a_record_counts_once_however_many_of_its_links_fall_in_a_pair(linked_crm):
    result = linked_crm.admin.tool(
        "aggregate_data", object="Companies", op="count", group_by=["City", "Deals.Owner"]
    )
    assert nested(result) == {"Dammam": {"admin": 1}, "Riyadh": {"admin": 1}, "Jeddah": {"sales": 1}}


def test_too_many_pairs_drop_the_same_subgroups_from_every_group(crm, monkeypatch):
    monkeypatch.setattr(aggregates, "MAX_PAIRS", 8)
    result = with_pipeline(crm).admin.tool("aggregate_data", **DEALS, **FORECAST)
    assert result["groups_capped"]
    assert {month for parts in nested(result).values() for month in parts} == {"2030-12-01", "2031-01-01"}


def test_groupings_that_make_no_sense_are_refused(crm):
    for wrong in (["Stage", "stage"], ["Stage", "Name", "Owner"]):
        assert (
            refusal(crm.admin.tool, "aggregate_data", **DEALS, op="count", group_by=wrong).code
            == "invalid_arguments"
        )
