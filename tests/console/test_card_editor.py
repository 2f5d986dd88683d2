"""A card's editor has the forms' controls, and no JSON."""

import re

from playwright.sync_api import expect

from countersign.agent import registry
from countersign.agent.tooling import Tier
from countersign.api.routes.console import FOLDER
from countersign.models.offline import blueprints
from tests.support.automations import listed
from tests.support.browser import press
from tests.support.computed import field
from tests.support.model import call

WON = [{"field": "Stage", "op": "eq", "value": "Won"}]
CODE = re.compile(r'[a-z]_[a-z]|[{\[]\s*"|\[object|undefined|null')


def edit(console, model, *calls):
    model.will(list(calls))
    console.say("Do it")
    press(console.card.locator(".call").last, "Edit")
    expect(console.dialog).to_be_visible()
    return console.dialog


def use_and_approve(console):
    press(console.dialog, "Use this")
    expect(console.card).to_contain_text("Edited")
    press(console.card, "Approve")
    expect(console.receipt).to_be_visible()


def all_text(form):
    """With what is folded away, and what is typed."""
    return form.evaluate(
        "it => [it.textContent, ...[...it.querySelectorAll('input, textarea')].map(one => one.value)].join(' ')"
    )


def test_c4_a_select_has_its_options_and_filters_have_their_controls(model, deals, crm):
    form = edit(
        deals, model, call("bulk_update_records", object="deals", filters=WON, values={"stage": "Lost"})
    )
    form.locator(".condition").get_by_label("Value").select_option("Proposal")
    form.get_by_role("combobox", name="Stage", exact=True).select_option("Lead")
    use_and_approve(deals)
    assert {deal["Stage"] for deal in crm.admin.values("Deals")} & {"Proposal", "Won"} == {"Won"}


def test_c4_a_value_has_the_control_of_a_field_that_the_same_card_makes(model, deals, crm):
    add = call("create_field", object="Deals", name="Tier", type="select", options=["Gold", "Silver"])
    form = edit(
        deals, model, add, call("create_record", object="Deals", values={"Name": "N", "Tier": "Gold"})
    )
    form.get_by_role("combobox", name="Tier", exact=True).select_option("Silver")
    use_and_approve(deals)
    assert [deal["Tier"] for deal in crm.admin.values("Deals") if deal["Name"] == "N"] == ["Silver"]


def test_c4_a_blueprints_fields_are_edited_as_a_list(model, deals, crm):
    model.will(call("route", agent="workspace_builder"))
    form = edit(deals, model, call("build_workspace", **blueprints.real_estate(in_arabic=False)))
    assert not CODE.findall(all_text(form))
    buyers = form.get_by_role("group", name="Objects, item 2")
    press(buyers.get_by_role("group", name="Fields, item 2"), "Remove")
    press(buyers, "Add a field")
    deals.page.keyboard.type("Agent")
    use_and_approve(deals)
    assert crm.admin.field_names("Buyers") == ["Name", "Budget", "Agent"]


def test_c4_a_refused_edit_offers_its_way_forward(model, deals, crm):
    form = edit(deals, model, call("update_field_options", object="Deals", field="Stage", add=["Closed"]))
    press(form.locator(".form-row").first, "Remove")
    press(form, "Use this")
    press(form, "Replace with Closed")
    deals.was_refused(422)
    expect(deals.card).to_contain_text("Edited")
    press(deals.card, "Approve")
    expect(deals.receipt).to_be_visible()
    assert "Lead" not in field(crm.admin, "Stage")["options"]
    assert "Closed" in [deal["Stage"] for deal in crm.admin.values("Deals")]


def test_c4_an_automations_calls_are_edited(model, deals, crm):
    args = {"object": "Deals", "record": {"trigger": "record"}, "values": {"Close date": "today"}}
    calls = [{"tool": "update_record", "args": args}]
    form = edit(
        deals, model, call("create_automation", name="Close", object="Deals", filters=WON, calls=calls)
    )
    form.get_by_role("textbox", name="Close date").fill("tomorrow")
    use_and_approve(deals)
    assert listed(crm.admin, "Close")["actions"] == [
        "Update the record that set it off: Close date = tomorrow"
    ]


def test_c4_a_plug_ins_arguments_follow_its_schema(model, deployed, deals, crm):
    deployed("examples.discount_tools")
    form = edit(deals, model, call("apply_discount", object="Deals", record="Clinic renewal", percent=10))
    form.get_by_role("spinbutton", name="Percent").fill("20")
    use_and_approve(deals)
    expect(deals.row("Clinic renewal")).to_contain_text("36,000.00")


def test_c4_c5_no_editor_shows_code_and_one_that_is_not_touched_keeps_its_preview(model, console, linked_crm):
    admin, deals = linked_crm.admin, {"object": "Deals"}
    admin.tool("create_view", **deals, name="Mine")
    admin.tool("create_view", **deals, name="Bars", type="bar", group_by="Stage")
    admin.tool(
        "create_automation", name="Weekly", schedule="0 9 * * MON", goal="Tidy", action_target_object="Deals"
    )
    assign = {"tool": "bulk_assign_records", "args": {**deals, "filters": WON, "owner": "sales"}}
    calls = [
        call(
            "import_records", object="Leads", text="A,B\nx,1", types={"B": "long_text"}, mapping={"A": "Name"}
        ),
        call("create_view", **deals, name="Won", filters=WON, sort=[{"field": "Amount"}], columns=["Name"]),
        call("update_view", **deals, view="Bars", group_by="Stage", op="sum", field="Amount"),
        call(
            "update_table_config",
            **deals,
            order=["Name", "Stage"],
            widths={"Name": 90},
            hidden={"Amount": True},
        ),
        call("email_report", **deals, view="Bars", schedule="0 9 * * MON", recipients=["admin"]),
        call("update_automation", automation="Weekly", calls=[assign]),
        call("bulk_assign_records", **deals, records=["#1", "#3"], owner="sales"),
        call("link_records", **deals, record="#2", relation="Company", add=["Dune Freight"]),
        call("update_relation", **deals, relation="Company", cardinality="many_to_many"),
        call(
            "create_relation",
            source_object="Deals",
            target_object="Deals",
            cardinality="many_to_one",
            name="Up",
            inverse_name="Down",
        ),
        call(
            "create_field",
            object="Companies",
            name="Sum",
            type="rollup",
            relation="Deals",
            op="sum",
            field="Amount",
            filters=WON,
        ),
        call("create_field", **deals, name="Score", type="number", min="1", default=3, required_when=WON),
        call("update_field", **deals, field="Amount", min="5"),
        call(
            "change_field_type", object="Contacts", field="Job title", type="multi_select", on_failure="clear"
        ),
        call("merge_records", object="Contacts", keep="#1", merge=["#2"], values={"Name": "Both"}),
        call("toggle_field_status", **deals, field="Close date", active=False),
    ]
    model.will(calls)
    console.open(admin).say("Do it all")
    writes = console.card.locator(".call")
    expect(writes).to_have_count(len(calls))
    [before] = admin.get("/approvals")["items"]
    for write in writes.all():
        press(write, "Edit")
        expect(console.dialog.locator(".spinner")).to_have_count(0)
        assert not CODE.findall(all_text(console.dialog)), write.inner_text()
        press(console.dialog, "Use this")
        expect(console.page.get_by_role("dialog")).to_have_count(0)
    [after] = admin.get("/approvals")["items"]
    assert [write["preview"] for write in after["writes"]] == [write["preview"] for write in before["writes"]]


def test_c5_every_built_in_tool_and_every_argument_of_a_write_has_a_name_for_people():
    words = set(re.findall(r"^  (\w+): t\(", (FOLDER / "chat/words.js").read_text(), re.MULTILINE))
    tools = registry.all_tools()
    schemas = [tool.schema for tool in tools.values() if tool.tier is not Tier.READ]
    shapes = [shape for schema in schemas for shape in (schema, *schema.get("$defs", {}).values())]
    never_labelled = {"file", "change", "tool", "args", "value"}
    assert {*tools, *(name for shape in shapes for name in shape["properties"])} - words == never_labelled
