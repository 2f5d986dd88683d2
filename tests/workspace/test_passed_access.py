"""A relation can pass access down: whoever may read a deal reads its line items."""

import pytest

from tests.support import rules
from tests.support.clients import refusal

LINES = {"object": "Lines"}
OF_DEAL = {"object": "Lines", "relation": "Deal"}


def add_object(team, name, parent, relation):
    team.admin.tool("create_object", name=name, fields=[{"name": "Name", "type": "text"}])
    ends = {"source_object": name, "target_object": parent, "cardinality": "many_to_one"}
    team.admin.tool("create_relation", **ends, name=relation, passes_access=True)


def seen(person, obj="Lines"):
    return [row["Name"] for row in person.values(obj)]


@pytest.fixture
def shop(crm):
    """The admin owns both lines. Shelves is on the salesperson's deal, and Trackers is not."""
    add_object(crm, "Lines", "Deals", "Deal")
    for name, deal in [("Shelves", "Store rollout"), ("Trackers", "Fleet tracking")]:
        crm.admin.tool("create_record", **LINES, values={"Name": name, "Deal": deal})
    return crm


def test_every_read_honours_it_and_no_write_does(shop):
    sales, path = shop.sales, f"/files/{shop.sales.post('/exports', **LINES)['file']}"
    assert seen(sales) == ["Shelves"]
    assert sales.tool("get_record", **LINES, record="Shelves")["owner"] == "admin"
    assert refusal(sales.tool, "get_record", **LINES, record="Trackers").code == "not_found"
    assert sales.tool("get_record", object="Deals", record="#4")["links"]["Lines"]["total"] == 1
    found = [sales.tool("search_records", query=word)["records"] for word in ("shelves", "trackers")]
    assert [[hit["object"] for hit in hits] for hits in found] == [["Lines", "Deals"], []]
    assert sales.tool("aggregate_data", **LINES, op="count", group_by="Deal")["value"] == 1
    assert sales.tool("analyze_field", **LINES, field="Name")["filled"] == 1
    assert len(sales.values("Deals", filters=[{"field": "Lines.Name", "op": "eq", "value": "Shelves"}])) == 1
    history = str(sales.tool("get_change_history", **LINES))
    assert "Shelves" in history and "Trackers" not in history
    assert "Shelves" in sales.request("GET", path).text
    assert refusal(sales.tool, "delete_record", **LINES, record="Shelves").code == "forbidden"

    shop.admin.tool("update_record", **LINES, record="Shelves", values={"Deal": None})
    assert not seen(sales)
    assert refusal(sales.get, path).code == "forbidden"


def test_it_passes_down_a_chain_but_not_to_a_hidden_object(shop):
    add_object(shop, "Notes", "Lines", "Line")
    for line in ("Shelves", "Trackers"):
        shop.admin.tool("create_record", object="Notes", values={"Name": f"On {line}", "Line": line})
    assert seen(shop.sales, "Notes") == ["On Shelves"]
    shop.admin.send("PATCH", "/roles/sales", json={"object_levels": {"Lines": {"read": "none"}}})
    assert not seen(shop.sales, "Notes")
    assert refusal(seen, shop.sales).code == "not_found"


def test_the_card_shows_it_and_undo_puts_it_back(shop):
    [row] = shop.admin.preview("update_relation", **OF_DEAL, passes_access=False)["changes"]
    assert (row["before"], row["after"]) == (
        "Whoever may read a record of Deals may read its records of Lines",
        None,
    )
    change = shop.admin.tool("update_relation", **OF_DEAL, passes_access=False)["change"]
    assert not seen(shop.sales)
    shop.admin.tool("undo_change", change=change)
    assert seen(shop.sales) == ["Shelves"]
    assert shop.sales.tool("list_relations", **LINES)["relations"][0]["passes_access"]


def test_nobody_widens_their_own_access(shop):
    levels = {"read": "own", "create": "all", "update": "all"}
    shop.admin.put("/roles/sales", permissions=["relation.update"], levels=levels)
    sales = shop.sales
    taking = {"object": "Deals", "record": "#4", "relation": "Lines", "add": ["#2"]}
    assert refusal(sales.tool, "link_records", **taking).code == "not_found"
    off = sales.tool("toggle_relation_status", **OF_DEAL, active=False)["change"]
    assert not seen(sales)
    assert refusal(sales.tool, "toggle_relation_status", **OF_DEAL, active=True).code == "forbidden"
    assert refusal(sales.tool, "undo_change", change=off).code == "forbidden"
    shop.admin.tool("undo_change", change=off)
    closed = sales.tool("update_relation", **OF_DEAL, passes_access=False)["change"]
    assert refusal(sales.tool, "update_relation", **OF_DEAL, passes_access=True).code == "forbidden"
    assert refusal(sales.tool, "undo_change", change=closed).code == "forbidden"


@pytest.mark.parametrize(
    ("source", "target", "cardinality"),
    [
        ("Deals", "Lines", "many_to_one"),
        ("Deals", "Deals", "one_to_many"),
        ("Deals", "Contacts", "many_to_many"),
    ],
)
def test_it_needs_one_direction_and_no_cycle(shop, source, target, cardinality):
    ends = {"source_object": source, "target_object": target, "cardinality": cardinality}
    assert refusal(shop.admin.tool, "create_relation", **ends, passes_access=True).code == "invalid_arguments"


def test_a_manager_signs_for_a_line_that_their_team_reads_through_its_deal(shop):
    rules.rule(rules.with_discounts(shop), object="Lines")
    shop.admin.put("/roles/viewer", levels={"read": "team"})
    shop.admin.put("/roles/sales", levels={"read": "own", "update": "all"})
    rules.held(shop.sales, "update_record", **LINES, record="Shelves", values={"Name": "Racks"})
    assert len(rules.inbox(shop.boss)) == 1
    shop.admin.tool("update_relation", **OF_DEAL, passes_access=False)
    assert not rules.inbox(shop.boss)
