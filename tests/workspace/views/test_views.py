from datetime import UTC, datetime

import pytest

from countersign.db import transaction
from countersign.errors import Conflict
from countersign.identity import members
from countersign.identity.callers import load_caller
from countersign.local import demo
from countersign.workspace import views
from countersign.workspace.access import Workspace
from countersign.workspace.query import queries
from tests.support.clients import refusal
from tests.support.model import call


def where(field, op, value=None):
    return {"field": field, "op": op, "value": value}


def listed(person, name, of="Deals"):
    return next(view for view in person.tool("list_views", object=of)["views"] if view["name"] == name)


def lines(preview):
    return {line["field"]: (line["before"], line["after"]) for line in preview["changes"]}


def relate(crm, target, name):
    crm.admin.tool(
        "create_relation", source_object="Deals", target_object=target, cardinality="many_to_one", name=name
    )


def titles(team, user, view, now=None):
    """What a member finds in a view of Deals, at a given time."""
    with transaction(team.id) as tx:
        workspace = Workspace(tx, load_caller(tx, members.actor_id(team.id, user)), now or datetime.now(UTC))
        deals = workspace.object("Deals")
        page = queries.run(workspace, deals, views.as_query(workspace, workspace.view(deals, view)))
        return [record.data[workspace.structure.title_field(deals).key] for record in page.records]


def test_my_deals_closing_this_month_are_each_viewers_own_in_whatever_month_they_look(crm, model):
    for person, name, day in [
        (crm.admin, "Admin May", "2031-05-31"),
        (crm.admin, "Admin June", "2031-06-01"),
        (crm.sales, "Sales May", "2031-05-01"),
    ]:
        person.tool("create_record", object="Deals", values={"Name": name, "Close date": day})
    filters = [where("Owner", "eq", "me"), where("Close date", "eq", "this month")]
    model.will(call("create_view", object="deals", name="Mine", type="kanban", filters=filters))

    paused = crm.admin.chat("make a kanban of my deals closing this month")

    [write] = paused["confirmation"]["writes"]
    assert lines(write["preview"])["Filters"] == (None, "Owner = me and Close date = this month")
    assert crm.admin.tool("list_views")["views"] == []
    crm.admin.approve(paused)
    assert (listed(crm.sales, "Mine")["filters"], listed(crm.sales, "Mine")["group_by"]) == (filters, "Stage")
    may, june = datetime(2031, 5, 31, 20, tzinfo=UTC), datetime(2031, 5, 31, 22, tzinfo=UTC)
    assert titles(crm, "admin", "Mine", may) == ["Admin May"]
    assert titles(crm, "sales", "Mine", may) == ["Sales May"]
    assert titles(crm, "admin", "Mine", june) == ["Admin June"]


def test_w2_a_view_of_won_deals_shows_the_same_ones_after_its_options_change(crm):
    crm.admin.tool("create_view", object="Deals", name="Wins", filters=[where("Stage", "eq", "Won")])
    stage = {"object": "Deals", "field": "Stage"}

    crm.admin.tool(
        "update_field_options", **stage, add=["Paused"], rename={"Won": "Signed"}, order=["Paused"]
    )
    crm.admin.tool("update_field_options", **stage, rename={"Lead": "Won"})

    assert titles(crm, "admin", "Wins") == ["Warehouse audit"]
    assert listed(crm.admin, "Wins")["filters"] == [where("Stage", "eq", "Signed")]


def test_a_view_follows_renamed_fields_relations_records_and_members(crm):
    relate(crm, "Companies", "Company")
    crm.member("sales", name="Sara")
    crm.admin.tool(
        "create_view",
        object="Deals",
        name="Mixed",
        match="any",
        filters=[
            where("Stage", "in", ["won"]),
            where("owner", "eq", "sara"),
            where("Company.City", "eq", "Abha"),
            where("Company", "eq", "Dune Freight"),
        ],
        sort=[{"field": "Amount", "direction": "desc"}],
        columns=["Name", "Company", "Amount", "owner", "name"],
    )
    for obj, field, name in [
        ("Deals", "Stage", "Phase"),
        ("Deals", "Amount", "Value"),
        ("Companies", "City", "Town"),
    ]:
        crm.admin.tool("update_field", object=obj, field=field, name=name)
    crm.admin.tool("update_relation", object="Deals", relation="Company", name="Account")
    crm.admin.tool("update_record", object="Companies", record="Dune Freight", values={"Name": "Dune"})
    crm.member("sales", name="Sara Ali")

    view = listed(crm.admin, "Mixed")

    assert view["filters"] == [
        where("Phase", "in", ["Won"]),
        where("Owner", "eq", "Sara Ali"),
        where("Account.Town", "eq", "Abha"),
        where("Account", "eq", "#1"),
    ]
    assert view["columns"] == ["Name", "Account", "Value", "Owner"]
    assert titles(crm, "admin", "Mixed") == ["Store rollout", "Warehouse audit", "Loyalty pilot"]
    card = lines(crm.admin.preview("delete_view", object="Deals", view="Mixed"))
    assert card["Filters"][0].endswith("or Account = #1 Dune")


def test_a_later_field_named_owner_does_not_take_over_a_filter_on_the_owner(crm):
    crm.admin.tool("create_view", object="Deals", name="Mine", filters=[where("Owner", "eq", "me")])
    crm.admin.tool("create_field", object="Deals", name="Owner", type="text")

    assert titles(crm, "admin", "Mine") == ["Fleet tracking", "Clinic renewal", "Warehouse audit"]


def test_a_time_of_day_in_a_filter_is_the_authors(crm):
    crm.admin.tool(
        "create_view", object="Deals", name="New", filters=[where("Created at", "gt", "2026-03-01 09:00")]
    )

    assert listed(crm.viewer, "New")["filters"][0]["value"] == "2026-03-01T06:00:00+00:00"


def test_an_update_changes_only_what_it_names(crm):
    won = [where("Stage", "eq", "Won")]
    crm.admin.tool("create_view", object="Deals", name="Board", type="kanban", filters=won)
    change = {"object": "Deals", "view": "board", "name": "List", "type": "table"}

    assert lines(crm.admin.preview("update_view", **change)) == {
        "Name": ("Board", "List"),
        "Type": ("kanban", "table"),
        "Grouped by": ("Stage", None),
    }
    crm.admin.tool("update_view", **change)
    assert crm.admin.tool("update_view", object="Deals", view="List", filters=won)["change"] is None
    crm.admin.tool("update_view", object="Deals", view="List", filters=[])
    assert len(titles(crm, "admin", "List")) == 5


def test_a_deleted_view_frees_its_name_and_leaves_its_records(crm):
    crm.admin.tool("create_view", object="Deals", name="All")
    assert refusal(crm.admin.tool, "create_view", object="Deals", name="all").code == "name_taken"

    crm.admin.tool("delete_view", object="Deals", view="All")

    assert crm.admin.tool("list_views")["views"] == []
    assert crm.admin.tool("create_view", object="Deals", name="all")["change"]
    assert len(crm.admin.values("Deals")) == 5


def test_a_view_that_could_not_be_shown_is_refused_with_what_is_valid(crm):
    relate(crm, "Companies", "Company")
    for arguments, code, hint in [
        ({"filters": [where("Stage", "eq", "Closed")]}, "invalid_value", "Negotiation"),
        ({"filters": [where("Name", "contains", "")]}, "invalid_filter", "blank"),
        ({"sort": [{"field": "Size"}]}, "not_found", "Amount"),
        ({"columns": ["Company.City"]}, "invalid_view", "Company.City"),
        ({"type": "kanban", "group_by": "Amount"}, "invalid_view", "Stage"),
        ({"type": "kanban", "object": "Contacts"}, "invalid_view", "select"),
        ({"group_by": "Stage"}, "invalid_view", "kanban"),
    ]:
        refused = refusal(crm.admin.tool, "create_view", **{"object": "Deals", "name": "Bad", **arguments})
        assert (refused.code, hint in refused.message) == (code, True), refused.message
    assert crm.admin.tool("list_views")["views"] == []


def test_only_someone_who_may_update_every_record_controls_views_and_layout(crm):
    crm.admin.tool("create_view", object="Deals", name="All")
    for person in (crm.sales, crm.viewer):
        for tool, arguments in [
            ("create_view", {"name": "Mine"}),
            ("update_view", {"view": "All", "name": "Mine"}),
            ("delete_view", {"view": "All"}),
            ("update_table_config", {"order": ["Amount"]}),
        ]:
            assert refusal(person.tool, tool, object="Deals", **arguments).code == "forbidden"


def test_what_the_caller_may_not_read_is_never_named_and_a_filter_on_it_fails_closed(crm):
    relate(crm, "Salaries", "Pay")
    crm.admin.tool("create_view", object="Salaries", name="Top earners")
    crm.admin.tool("create_view", object="Deals", name="Costly", filters=[where("Pay.Salary", "gt", 17777)])
    crm.admin.tool("create_view", object="Deals", name="Wide", columns=["Pay", "Name"])

    costly, wide = crm.sales.tool("list_views")["views"]

    assert (costly["usable"], costly["filters"]) == (False, [])
    assert (wide["usable"], wide["columns"]) == (True, ["Name"])
    with pytest.raises(Conflict, match="turned off or that you may not read") as caught:
        titles(crm, "sales", "Costly")
    assert "Pay" not in caught.value.message
    assert titles(crm, "sales", "Wide") == ["Store rollout", "Loyalty pilot"]


def test_a_view_waits_while_what_it_filters_on_is_turned_off(crm):
    relate(crm, "Companies", "Company")
    crm.admin.tool("create_view", object="Deals", name="Loose", filters=[where("Company", "empty")])

    for active in (False, True):
        crm.admin.tool("toggle_relation_status", object="Deals", relation="Company", active=active)
        assert listed(crm.admin, "Loose")["usable"] is active


def test_a_view_leaves_out_a_column_sort_or_grouping_that_is_turned_off(crm):
    settings = {"columns": ["Stage", "Name"], "sort": [{"field": "Stage"}], "type": "kanban"}
    crm.admin.tool("create_view", object="Deals", name="Board", **settings)

    crm.admin.tool("toggle_field_status", object="Deals", field="Stage", active=False)

    view = listed(crm.admin, "Board")
    assert (view["columns"], view["sort"], view["group_by"]) == (["Name"], [], None)
    assert len(titles(crm, "admin", "Board")) == 5


def test_changes_to_views_and_layout_are_undone(crm):
    states, changes = [], []
    for tool, arguments in [
        ("create_view", {"name": "Board", "type": "kanban"}),
        ("update_view", {"view": "Board", "filters": [where("Stage", "eq", "Won")], "columns": ["Amount"]}),
        ("update_table_config", {"order": ["Stage"], "hidden": {"Amount": True}}),
        ("delete_view", {"view": "Board"}),
    ]:
        states.append(crm.admin.tool("list_views", object="Deals"))
        changes.append(crm.admin.tool(tool, object="Deals", **arguments)["change"])

    while changes:
        crm.admin.tool("undo_change", change=changes.pop())
        assert crm.admin.tool("list_views", object="Deals") == states.pop()


def test_the_demo_has_a_pipeline_and_linked_records(crm):
    with transaction(crm.id) as tx:
        demo.connect(tx)

    assert listed(crm.sales, "Pipeline")["group_by"] == "Stage"
    found = crm.admin.values(
        "Deals", filters=[where("Company.City", "eq", "Dammam"), where("Contact", "empty")]
    )
    assert [deal["Name"] for deal in found] == ["Warehouse audit"]
