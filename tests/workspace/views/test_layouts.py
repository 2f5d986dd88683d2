from datetime import UTC, datetime

from countersign.db import transaction
from countersign.identity import members
from countersign.identity.callers import load_caller
from countersign.workspace import views
from countersign.workspace.access import Workspace
from tests.support.clients import refusal


def table(person):
    columns = person.tool("list_views", object="Deals")["table"]
    return [(column["name"], column["width"]) for column in columns if not column["hidden"]]


def test_a_layout_orders_sizes_and_hides_columns_and_outlasts_renames(crm):
    change = {"order": ["Name", "owner"], "widths": {"Amount": 90}, "hidden": {"Stage": True, "Owner": False}}

    card = crm.admin.preview("update_table_config", object="Deals", **change)
    crm.admin.tool("update_table_config", object="Deals", **change)

    assert card["changes"][0] == {
        "field": "Columns",
        "before": "Name, Amount, Stage, Close date",
        "after": "Name, Owner, Amount, Close date",
    }
    assert crm.admin.tool("update_table_config", object="Deals", **change)["change"] is None
    crm.admin.tool("update_field", object="Deals", field="Amount", name="Value")
    crm.admin.tool("create_field", object="Deals", name="Notes", type="text")
    assert table(crm.viewer) == [
        ("Name", None),
        ("Owner", None),
        ("Value", 90),
        ("Close date", None),
        ("Notes", None),
    ]


def test_asking_for_the_default_layout_changes_nothing(crm):
    assert crm.admin.tool("update_table_config", object="Deals", order=["Name"])["change"] is None


def test_a_column_that_is_hidden_from_the_caller_or_turned_off_keeps_its_place(crm):
    relation = {"object": "Deals", "relation": "Salaries"}
    crm.admin.tool(
        "create_relation", source_object="Deals", target_object="Salaries", cardinality="many_to_one"
    )
    crm.admin.tool("update_table_config", object="Deals", order=["Salaries"], widths={"Salaries": 200})
    assert "Salaries" not in str(crm.sales.tool("list_views", object="Deals"))

    crm.admin.tool("toggle_relation_status", **relation, active=False)
    crm.admin.tool("update_table_config", object="Deals", widths={"Name": 300})
    crm.admin.tool("toggle_relation_status", **relation, active=True)

    assert table(crm.admin)[:2] == [("Salaries", 200), ("Name", 300)]


def test_a_bad_layout_is_refused(crm):
    for change, code in [
        ({"hidden": {"Name": True}}, "invalid_view"),
        ({"widths": {"Amount": 5}}, "invalid_arguments"),
        ({"order": ["Size"]}, "not_found"),
    ]:
        assert refusal(crm.admin.tool, "update_table_config", object="Deals", **change).code == code


def test_a_view_shows_its_own_columns_or_else_those_of_the_layout(crm):
    crm.admin.tool("update_table_config", object="Deals", order=["Stage"], hidden={"Amount": True})
    crm.admin.tool("create_view", object="Deals", name="Plain")
    crm.admin.tool("create_view", object="Deals", name="Money", columns=["Amount", "Owner"])

    with transaction(crm.id) as tx:
        workspace = Workspace(tx, load_caller(tx, members.actor_id(crm.id, "sales")), datetime.now(UTC))
        deals = workspace.object("Deals")
        shown = [views.columns(workspace, deals, view) for view in [None, *workspace.structure.views(deals)]]

    laid_out = ["Stage", "Name", "Close date"]
    assert [[column.name for column in one] for one in shown] == [laid_out, laid_out, ["Amount", "Owner"]]
