import json

from countersign.automations import triggers
from tests.support import archives, erasures, rules
from tests.support.automations import add_trigger, set_deal, started
from tests.support.clients import refusal
from tests.support.computed import WON, column, field, formula, rollup, totals
from tests.support.model import call
from tests.support.queries import where

ALL = dict.fromkeys(("read", "create", "update", "delete"), "all")


def test_each_operation_with_and_without_filters(linked_crm):
    crm = linked_crm
    for op in ("sum", "avg", "min", "max"):
        rollup(crm, op, op, "Amount")
    rollup(crm, "count", "count")
    rollup(crm, "won", "sum", "Amount", filters=WON)
    rollup(crm, "least won", "min", "Amount", filters=WON)
    rollup(crm, "last", "max", "Close date")
    assert {
        name: totals(crm, name) for name in ("sum", "avg", "min", "max", "count", "won", "least won")
    } == {
        "sum": [138_500, 45_000, 85_800.5],
        "avg": [69_250, 45_000, 42_900.25],
        "min": [18_500, 45_000, 9_800.5],
        "max": [120_000, 45_000, 76_000],
        "count": [2, 1, 2],
        "won": [18_500, 0, 0],
        "least won": [18_500, None, None],
    }
    closing = column(crm.admin, "Close date")
    assert column(crm.admin, "last", "Companies")["Coral Market"] == closing["Store rollout"]
    assert field(crm.admin, "won", "Companies")["computed_as"] == "sum of Deals.Amount where Stage = Won"


def test_it_follows_every_kind_of_write_and_its_undo(linked_crm):
    crm, deals, before = linked_crm, {"object": "Deals"}, [138_500, 45_000, 85_800.5]
    rollup(crm, "Total", "sum", "Amount")
    for tool, args, after in [
        ("update_record", {**deals, "record": "#1", "values": {"Amount": 1}}, [18_501, 45_000, 85_800.5]),
        ("update_record", {**deals, "record": "#2", "values": {"Company": "#1"}}, [183_500, 0, 85_800.5]),
        (
            "create_record",
            {**deals, "values": {"Name": "N", "Amount": 5, "Company": "#2"}},
            [138_500, 45_005, 85_800.5],
        ),
        ("delete_record", {**deals, "record": "#5"}, [138_500, 45_000, 76_000]),
        (
            "bulk_update_records",
            {**deals, "records": ["#1", "#4"], "values": {"Amount": 0}},
            [18_500, 45_000, 9_800.5],
        ),
        (
            "import_records",
            {**deals, "text": "Name,Amount,Company\nI,7,Dune Freight"},
            [138_507, 45_000, 85_800.5],
        ),
        ("merge_records", {"object": "Companies", "keep": "#1", "merge": ["#2"]}, [183_500, 85_800.5]),
        ("merge_records", {**deals, "keep": "#1", "merge": ["#3"]}, [120_000, 45_000, 85_800.5]),
        ("delete_record", {"object": "Companies", "record": "#1"}, [45_000, 85_800.5]),
        ("delete_relation", {**deals, "relation": "Company"}, [None] * 3),
    ]:
        change = crm.admin.tool(tool, **args)["change"]
        assert totals(crm, "Total") == after, (tool, args)
        crm.admin.tool("undo_change", change=change)
        assert totals(crm, "Total") == before, (tool, args)


def test_what_cannot_be_kept_right_is_refused(linked_crm):
    for args, cause in [
        ({"op": "sum", "field": "Stage"}, "Amount"),
        ({"op": "count", "filters": where("Close date", "eq", "this month")}, "fixed date"),
        ({"op": "count", "filters": where("Owner", "eq", "me")}, "own fields"),
    ]:
        assert cause in refusal(rollup, linked_crm, "X", **args).message


def test_a_total_that_moves_does_not_spoil_a_card_about_its_record(linked_crm, model):
    rollup(linked_crm, "Total", "sum", "Amount")
    model.will(call("update_record", object="Companies", record="Dune Freight", values={"City": "Abha"}))
    turn = linked_crm.admin.chat("move it")
    set_deal(linked_crm.admin, Amount=1)
    linked_crm.admin.approve(turn)
    [dune, *_] = linked_crm.admin.values("Companies")
    assert (dune["City"], dune["Total"]) == ("Abha", "18501.00")


def test_it_reveals_no_record_or_field_that_the_reader_may_not_see(linked_crm):
    crm = linked_crm
    rollup(crm, "Total", "sum", "Amount")
    rollup(crm, "Wins", "count", filters=WON)
    formula(crm, "Large", "{Total} > 80000", of="Companies")
    formula(crm, "Half", "{Amount} / 2")
    crm.admin.put("/roles/clerk", levels=ALL, field_levels={"Deals": {"Amount": "none"}})
    clerk = crm.member("clerk", role="clerk")
    added = {"Total", "Wins", "Large", "Half"}
    for person, seen in [(crm.viewer, added), (clerk, {"Wins"}), (crm.sales, {"Half"})]:
        assert added & {*person.field_names("Companies"), *person.field_names("Deals")} == seen
    for person in (clerk, crm.sales):
        answers = [
            person.tool("get_record", object="Companies", record="Coral Market"),
            person.tool("get_record", object="Deals", record="Store rollout")["links"],
            person.preview(
                "update_record", object="Companies", record="Coral Market", values={"City": "Abha"}
            ),
            person.preview("delete_record", object="Companies", record="Coral Market"),
            person.tool("get_change_history", limit=50),
        ]
        assert "85800" not in json.dumps(answers) and "Total" not in json.dumps(answers)
        asked = refusal(person.values, "Companies", filters=where("Total", "gt", 1))
        assert asked.code == refusal(person.values, "Companies", filters=where("Nothing", "gt", 1)).code


def test_a_lower_roles_edit_moves_a_total_that_it_cannot_see(linked_crm):
    rollup(linked_crm, "Total", "sum", "Amount")
    set_deal(linked_crm.sales, "Store rollout", Company=None)
    assert totals(linked_crm, "Total") == [138_500, 45_000, 9_800.5]


def test_a_bulk_formula_reads_no_record_that_the_caller_may_not(linked_crm):
    set_deal(linked_crm.admin, "Store rollout", Company="Dune Freight")
    linked_crm.admin.tool("create_field", object="Deals", name="Note", type="text")
    copied = {"object": "Deals", "records": ["#4", "#5"], "formulas": {"Note": "{Company.City}"}}
    linked_crm.sales.tool("bulk_update_records", **copied)
    assert column(linked_crm.sales, "Note") == {"Store rollout": None, "Loyalty pilot": "Jeddah"}


def test_a_rule_on_a_total_holds_the_edit_of_a_deal(linked_crm):
    crm = linked_crm
    crm.member("second", role="admin")
    rollup(crm, "Total", "sum", "Amount")
    rules.rule(crm, object="Companies", filters=where("Total", "gt", 200_000), approvers=["second"])
    set_deal(crm.sales, "Store rollout", Amount=100_000)
    rules.held(crm.sales, "update_record", object="Deals", record="Store rollout", values={"Amount": 300_000})
    assert totals(crm, "Total")[2] == 109_800.5
    for tool, args in [
        ("delete_field", {"object": "Deals", "field": "Amount"}),
        ("update_field", {"object": "Companies", "field": "Total", "filters": WON}),
    ]:
        assert refusal(crm.admin.tool, tool, **args).code == "used_by_rule"


def test_a_computed_value_sets_off_an_automation(linked_crm):
    crm = linked_crm
    rollup(crm, "Total", "sum", "Amount")
    formula(crm, "Half", "{Amount} / 2")
    add_trigger(crm.admin, "Key account", object="Companies", filters=where("Total", "gt", 200_000))
    add_trigger(crm.admin, "Large deal", filters=where("Half", "gt", 100_000))
    set_deal(crm.admin, Amount=130_000)
    assert triggers.fire() == 0
    set_deal(crm.admin, Amount=300_000)
    assert triggers.fire() == 2
    goals = " ".join(task["goal_description"] for task in started(crm))
    assert "Dune Freight" in goals and "Fleet tracking" in goals


def test_an_archive_brings_back_totals_that_go_on_moving(linked_crm, new_team):
    rollup(linked_crm, "Won", "sum", "Amount", filters=WON)
    formula(linked_crm, "Share", 'IF({Stage} = "Won", {Amount} / {Company.Won})')
    linked_crm.admin.tool(
        "create_field", object="Deals", name="Why", type="text", required_when=WON, default="x"
    )
    copy = new_team()
    archives.restore(copy.admin, archives.export(linked_crm.admin))
    assert copy.admin.tool("get_object_fields", object="Deals") == linked_crm.admin.tool(
        "get_object_fields", object="Deals"
    )
    set_deal(copy.admin, Stage="Won", Amount=55_500, Why="price")
    assert (totals(copy, "Won")[0], column(copy.admin, "Share")["Warehouse audit"]) == (74_000, "0.25")


def test_an_erasure_takes_a_name_out_of_the_formulas_that_copied_it(linked_crm):
    formula(linked_crm, "Who", "{Contact.Email}")
    erasures.erase(linked_crm.admin, "#1")
    assert column(linked_crm.admin, "Who")["Fleet tracking"] is None
    assert linked_crm.count("workspace.record WHERE data::text LIKE '%%layla@%%'") == 0


def test_a_sum_of_a_broken_formula_is_empty_and_not_zero(linked_crm):
    formula(linked_crm, "Half", "{Amount} / 2")
    rollup(linked_crm, "Total", "sum", "Half")
    deletion = linked_crm.admin.tool("delete_field", object="Deals", field="Amount")["change"]
    set_deal(linked_crm.admin, Company="Coral Market")
    assert (totals(linked_crm, "Total"), field(linked_crm.admin, "Total", "Companies")["broken"]) == (
        [None] * 3,
        True,
    )
    linked_crm.admin.tool("undo_change", change=deletion)
    assert totals(linked_crm, "Total") == [9_250, 22_500, 102_900.25]


def test_they_follow_a_new_currency_and_its_undo(linked_crm):
    crm = linked_crm
    formula(crm, "Half", "{Amount} / 2")
    rollup(crm, "Total", "sum", "Half")

    def total():
        large = column(crm.admin, "Total", "Companies", filters=where("Total", "gt", 50_000))
        return large, field(crm.admin, "Total", "Companies")["currency"]

    change = crm.admin.tool(
        "change_field_type", object="Deals", field="Amount", type="currency", currency="KWD"
    )["change"]
    assert total() == ({"Dune Freight": "69250.000"}, "KWD")
    crm.admin.tool("undo_change", change=change)
    assert total() == ({"Dune Freight": "69250.00"}, "SAR")


def test_they_follow_a_replaced_option_and_so_does_a_default(linked_crm):
    crm, stage = linked_crm, {"object": "Deals", "field": "Stage"}
    rollup(crm, "Wins", "count", filters=WON)
    formula(crm, "Is won", '{Stage} = "Won"')
    crm.admin.tool("update_field", **stage, default="Won")
    change = crm.admin.tool("update_field_options", **stage, replace_with={"Won": "Proposal"})["change"]
    assert (totals(crm, "Wins"), field(crm.admin, "Stage")["default"]) == ([1, 1, 1], "Proposal")
    assert sum(column(crm.admin, "Is won").values()) == 3
    crm.admin.tool("undo_change", change=change)
    assert (totals(crm, "Wins"), sum(column(crm.admin, "Is won").values())) == ([1, 0, 0], 1)
