import pytest

from countersign.models.messages import ToolCall
from tests.support.cards import amounts, codes, delete_deal, new_deal, propose, set_amount
from tests.support.model import call


def on_card(turn):
    return [write["call_id"] for write in turn["confirmation"]["writes"]]


def test_a6_a_declined_change_gets_no_second_card_in_that_turn_however_it_is_spelled(crm, model):
    paused = propose(crm.admin, model, set_amount(500))
    model.will(set_amount("500.00", record="#2"))

    done = crm.admin.decline(paused)

    assert (done["status"], codes(model)) == ("completed", ["declined", "already_declined"])
    model.will(set_amount(500))
    assert crm.admin.chat("do it after all", after=done)["status"] == "awaiting_confirmation"


@pytest.mark.parametrize("also", [{}, {"Stage": "Won"}, {"Name": "Renewal"}])
def test_a6_the_model_is_told_of_an_edit_and_cannot_put_its_own_value_back(crm, model, also):
    update = set_amount(500, "#2", **also)
    paused = propose(crm.admin, model, update)
    model.will(set_amount(500, "#2", **also))

    done = crm.admin.approve(paused, edits={update.id: set_amount(50, "#2", **also).arguments})

    assert (done["status"], codes(model)) == ("completed", [None, "already_declined"])
    assert "edited_by_user" in model.results[0]
    assert float(model.results[0]["stored"]["Amount"]) == 50
    assert amounts(crm)[also.get("Name", "Clinic renewal")] == 50


def test_a6_a_declined_call_stays_declined_when_the_rest_of_its_card_goes_stale(crm, model):
    update, again = set_amount(500), set_amount(500)
    paused = propose(crm.admin, model, update, delete_deal())
    crm.admin.tool("update_record", **set_amount(7).arguments)
    model.will([again, delete_deal()])

    assert on_card(crm.admin.approve(paused, call_ids=[update.id])) == [again.id]


def test_declining_does_not_rule_out_a_namesake_or_a_part_of_the_change(crm, model):
    for _ in range(2):
        crm.admin.tool("create_record", object="Deals", values={"Name": "Twin"})
    paused = propose(crm.admin, model, delete_deal("#6"), set_amount(500, Stage="Won"))
    others = [delete_deal("#7"), set_amount(500)]
    model.will(others)

    assert on_card(crm.admin.decline(paused, reason="the other; amount only")) == [one.id for one in others]


def test_a_refused_call_does_not_spoil_the_next_one(crm, model):
    paused = propose(crm.admin, model, delete_deal())
    update = set_amount(1, "Warehouse audit")
    model.will([delete_deal(), update])

    assert on_card(crm.admin.decline(paused)) == [update.id]


def test_calls_that_cannot_run_or_change_nothing_get_no_card(crm, model):
    expected = [
        (call("drop_everything"), "unknown_tool"),
        (call("delete_record", object="Deals", record="#4", force=True), "invalid_arguments"),
        (call("list_objects", everything=True), "invalid_arguments"),
        (ToolCall(id="cut_read", name="list_objects", fault="Cut off."), "invalid_arguments"),
        (delete_deal("#4").model_copy(update={"fault": "Cut off."}), "invalid_arguments"),
        (call("create_field", object="Deals", name="Budget", type="text"), "forbidden"),
        (set_amount(1, "Clinic renewal"), "not_found"),
        (set_amount("plenty", "Store rollout"), "invalid_value"),
        (set_amount(76_000, "Store rollout"), None),
    ]
    model.will([one for one, _ in expected])

    turn = crm.sales.chat("try it all")

    assert (turn["status"], turn["changes"], crm.count("approvals.approval_request")) == ("completed", [], 0)
    assert codes(model) == [code for _, code in expected]
    assert "takes: object, record" in model.results[1]["error"]["advice"]
    assert model.results[-1] == {"note": "It was already so. Nothing changed."}


def test_a_card_holds_only_the_writes_that_can_run_and_reads_see_them(crm, model):
    good = new_deal()
    paused = propose(crm.admin, model, set_amount("plenty"), good, call("query_data", object="Deals"))

    assert on_card(paused) == [good.id]
    crm.admin.approve(paused)
    assert (codes(model), model.results[2]["total"]) == (["invalid_value", None, None], 6)


def test_the_tool_limit_counts_across_resumes_and_starts_afresh_with_each_message(crm, model, configure):
    configure(MAX_SCHEMA_TOOL_CALLS=3)
    paused = propose(crm.admin, model, call("list_objects"), new_deal("One"))
    model.will(call("list_objects"), new_deal("Two"), "I ran out of calls.")

    done = crm.admin.approve(paused)

    assert (done["status"], codes(model)) == ("completed", [None, None, None, "tool_limit"])
    model.will(*(call("list_objects") for _ in range(5)))
    stubborn = crm.admin.chat("go on", after=done)
    assert codes(model)[4:] == [None, None, None, "tool_limit"]
    assert (stubborn["status"], stubborn["error"]["code"]) == ("failed", "tool_limit")


def test_too_many_deletes_get_no_card_even_when_they_come_again_in_small_batches(crm, model, configure):
    configure(MAX_AI_DELETES_PER_TURN=2)
    model.will([delete_deal(f"#{number}") for number in (1, 2, 3)], delete_deal("#1"))

    assert crm.admin.chat("delete all deals")["status"] == "completed"
    assert (codes(model), len(amounts(crm))) == (["mass_delete"] * 4, 5)


def test_the_delete_limit_counts_across_resumes(crm, model, configure):
    configure(MAX_AI_DELETES_PER_TURN=2)
    paused = propose(crm.admin, model, delete_deal("#1"))
    model.will(delete_deal("#2"), delete_deal("#3"))

    done = crm.admin.approve(crm.admin.approve(paused))

    assert (done["status"], codes(model), len(amounts(crm))) == ("completed", [None, None, "mass_delete"], 3)


def test_q1_a_batch_past_the_limit_does_not_use_up_the_turn(crm, model):
    rows = "\n".join(["Name", *(f"Deal {number}" for number in range(30))])
    model.will(
        [new_deal(f"Deal {number}") for number in range(30)],
        call("import_records", object="Deals", text=rows),
    )

    done = crm.admin.approve(crm.admin.chat("add these 30 deals"))

    assert codes(model) == ["tool_limit"] * 30 + [None]
    assert "import_records" in model.results[0]["error"]["advice"]
    assert (done["status"], len(amounts(crm))) == ("completed", 35)


def test_q8_dependent_writes_share_a_card_and_the_tools_say_which_replaces_links(crm, model):
    crm.admin.tool(
        "create_relation", source_object="Deals", target_object="Contacts", cardinality="many_to_many"
    )
    deal = {"object": "Deals", "record": "Fleet tracking"}
    crm.admin.tool("update_record", **deal, values={"Contacts": "Layla Hassan"})
    sara = call("create_record", object="Contacts", values={"Name": "Sara"})
    link = call("link_records", **deal, relation="Contacts", add=["Sara"])

    paused = propose(crm.admin, model, sara, link)
    crm.admin.approve(paused)

    assert on_card(paused) == [sara.id, link.id]
    assert crm.admin.tool("get_record", **deal)["links"]["Contacts"]["total"] == 2
    [update] = [tool for tool in model.requests[0].tools if tool.name == "update_record"]
    assert "replaces all of its links" in update.schema["properties"]["values"]["description"]
    assert "share a card" in model.requests[0].instructions
