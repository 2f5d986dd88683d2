from tests.support.cards import codes, propose
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.things import VALUE, column, save_view, seen_in, things, view


def test_w4_a_field_made_required_binds_new_records_and_spares_old_ones(crm, model):
    crm.admin.tool("create_record", object="Contacts", values={"Name": "Sami"})
    turn = propose(crm.admin, model, call("update_field", object="Contacts", field="phone", required=True))
    preview = turn["confirmation"]["writes"][0]["preview"]
    assert preview["affected_records"] == 2
    assert preview["warnings"][0].startswith("Records with no Phone: 2.")
    crm.admin.approve(turn)
    refused = refusal(crm.admin.tool, "create_record", object="Contacts", values={"Name": "Noor"})
    assert refused.code == "required_value"
    assert crm.admin.tool("update_record", object="Contacts", record="Sami", values={"Job title": "CEO"})[
        "change"
    ]


def test_make_email_unique_lists_the_duplicates_instead_of_a_card(crm, model):
    crm.admin.tool("create_record", object="Contacts", values={"Name": "L", "Email": "LAYLA@dune.example"})
    model.will(call("update_field", object="Contacts", field="email", unique=True))
    assert crm.admin.chat("make email unique")["confirmation"] is None
    assert model.results[0]["error"]["message"].endswith('repeat: "layla@dune.example" (2 records).')


def test_bring_back_the_fax_field_finds_it_by_name_with_its_values(crm, model):
    crm.admin.tool("create_field", object="Contacts", name="Fax", type="text")
    crm.admin.tool("update_record", object="Contacts", record="#1", values={"Fax": "011 555"})
    off = {"object": "Contacts", "field": "fax", "active": False}
    crm.admin.tool("toggle_field_status", **off)
    assert crm.admin.tool("toggle_field_status", **off)["change"] is None
    assert "Fax" not in crm.admin.values("Contacts")[0]
    again = refusal(crm.admin.tool, "create_field", object="Contacts", name="FAX", type="text")
    assert "Turn it on instead" in again.message

    model.will(call("toggle_field_status", **off | {"active": True}))
    crm.admin.approve(crm.admin.chat("bring back the fax field we turned off"))
    assert crm.admin.values("Contacts")[0]["Fax"] == "011 555"


def test_a_user_field_is_declined_with_the_honest_alternative(crm, model):
    model.will(call("create_field", object="Deals", name="Prepared by", type="user"))
    assert crm.admin.chat('add a "prepared by" user field')["confirmation"] is None
    assert codes(model) == ["invalid_arguments"]
    assert "use a separate object (of staff, say) and a relation" in model.results[0]["error"]["message"]


def test_a_view_comes_back_whole_with_its_field(team):
    things(team, ["a", "b"])
    save_view(team, "Only a", "eq", "a")
    assert "Only a" in team.admin.preview("toggle_field_status", **VALUE, active=False)["warnings"][0]
    team.admin.tool("toggle_field_status", **VALUE, active=False)
    assert not view(team, "Only a")["usable"]
    team.admin.tool("toggle_field_status", **VALUE, active=True)
    assert seen_in(team, "Only a") == ["t1"]


def test_deleting_a_field_counts_its_values_names_its_views_and_can_be_undone(team, model):
    things(team, ["a", "b", None])
    save_view(team, "Only a", "eq", "a")
    turn = propose(team.admin, model, call("delete_field", **VALUE))
    counted, views = turn["confirmation"]["writes"][0]["preview"]["warnings"]
    assert counted.startswith("Values that go with it: 2.") and views.endswith("Only a.")
    [change] = team.admin.approve(turn)["changes"]
    assert (team.admin.field_names("Things"), seen_in(team, "Only a")) == (["Name"], ["t1", "t2", "t3"])
    team.admin.tool("undo_change", change=change["change"])
    assert (column(team), seen_in(team, "Only a")) == (["a", "b", None], ["t1"])


def test_a_new_field_does_not_inherit_the_values_of_a_deleted_namesake(team):
    things(team, ["a"])
    team.admin.tool("delete_field", **VALUE)
    team.admin.tool("create_field", object="Things", name="Value", type="text")
    assert column(team) == [None]


def test_the_title_is_neither_turned_off_nor_deleted(team):
    things(team, [])
    title = {"object": "Things", "field": "Name"}
    assert "is the title" in refusal(team.admin.tool, "delete_field", **title).message
    assert "is the title" in refusal(team.admin.tool, "toggle_field_status", **title, active=False).message


def test_relations_are_listed_with_the_fields_and_keep_their_names(crm):
    relation = {"source_object": "Deals", "target_object": "Salaries", "cardinality": "many_to_one"}
    crm.admin.tool("create_relation", **relation, name="Pay")
    listed = crm.admin.tool("get_object_fields", object="Deals")["relations"]
    assert listed == [{"name": "Pay", "object": "Salaries", "many": False}]
    assert crm.sales.tool("get_object_fields", object="Deals")["relations"] == []
    assert refusal(crm.admin.tool, "create_field", object="Deals", name="pay", type="text").status == 409
    assert (
        refusal(crm.admin.tool, "update_field", object="Salaries", field="Salary", name="Deals").status == 409
    )


def test_analysis_counts_values_and_tells_duplicates_as_uniqueness_does(team):
    things(team, ["Red", "blue", "RED", "blue", "red", None, "علي", "على"])
    found = team.admin.tool("analyze_field", **VALUE)
    assert (found["filled"], found["empty"], found["distinct"]) == (7, 1, 6)
    assert found["top_values"][0] == {"value": "blue", "records": 2}
    assert found["duplicates"] == [{"value": "Red", "records": 3}, {"value": "blue", "records": 2}]


def test_analysis_counts_each_option_of_a_multi_select(team):
    things(team, [["A", "B"], ["B"]], "multi_select", options=["A", "B"])
    found = team.admin.tool("analyze_field", **VALUE)
    assert found["top_values"] == [{"value": "B", "records": 2}, {"value": "A", "records": 1}]


def test_analysis_covers_only_the_records_that_the_caller_may_see(crm):
    amount = {"object": "Deals", "field": "Amount", "as_type": "text"}
    whole, own = (person.tool("analyze_field", **amount) for person in (crm.admin, crm.sales))
    assert (whole["filled"], whole["min"], whole["max"]) == (5, "9800.50", "120000.00")
    assert (own["filled"], own["max"], own["conversion"]["converted"]) == (2, "76000.00", 2)
    stage = {"object": "Deals", "field": "Stage"}
    assert crm.admin.tool("analyze_field", **stage)["duplicates"] == [{"value": "Proposal", "records": 2}]
    assert crm.sales.tool("analyze_field", **stage)["duplicates"] == []
    assert refusal(crm.sales.tool, "analyze_field", object="Salaries", field="Salary").status == 404
