from tests.support.cards import codes
from tests.support.clients import refusal
from tests.support.model import call


def add_clients(team, *people):
    for name, city in people:
        team.admin.tool("create_record", object="العميل", values={"الاسم": name, "المدينة": city})


def test_deleting_ahmad_with_three_matches_says_what_tells_them_apart_and_raises_no_card(crm, model):
    add_clients(crm, ("أحمد علي", "الرياض"), ("احمد سالم", "جدة"), ("أحمد ناصر", "أبها"))
    model.will(call("delete_record", object="العميل", record="احمد"))
    turn = crm.admin.chat("احذف احمد")
    assert (turn["confirmation"], codes(model)) == (None, ["ambiguous"])
    assert "#3 أحمد علي, المدينة: الرياض; #4 احمد سالم, المدينة: جدة" in model.results[0]["error"]["message"]
    model.will(call("delete_record", object="العميل", record="#4"))
    [write] = crm.admin.chat("الذي في جدة", after=turn)["confirmation"]["writes"]
    assert write["label"] == 'حذف \u2068"احمد سالم"\u2069 من \u2068العميل\u2069'


def test_an_exact_spelling_wins_over_any_number_of_folded_matches(crm):
    add_clients(crm, *[("على", "جدة")] * 11, ("علي", "أبها"))
    assert crm.admin.tool("get_record", object="العميل", record="علي")["record"] == "#14"
    assert refusal(crm.admin.tool, "get_record", object="العميل", record="عَلي").code == "ambiguous"


def test_a_card_says_when_only_part_of_a_title_matched(crm):
    preview = crm.admin.preview("delete_record", object="Deals", record="clinic")
    assert preview["label"] == 'Delete "Clinic renewal" from Deals'
    assert preview["warnings"] == ['"clinic" is only part of a title: #2 Clinic renewal.']
    assert crm.admin.preview("delete_record", object="Deals", record="clinic renewal")["warnings"] == []


def test_records_with_one_title_are_told_apart_by_owner_and_reference(crm):
    for person in (crm.admin, crm.sales):
        person.tool("create_record", object="Deals", values={"Name": "Pilot"})
    refused = refusal(crm.admin.tool, "delete_record", object="Deals", record="Pilot")
    assert refused.details["choices"] == ["#6 Pilot, Owner: admin", "#7 Pilot, Owner: sales"]
    labels = [
        one.preview("delete_record", object="Deals", record="#7")["label"] for one in (crm.admin, crm.sales)
    ]
    assert labels == ['Delete "Pilot" (#7) from Deals', 'Delete "Pilot" from Deals']


def test_the_owner_given_as_a_value_points_to_the_tool_that_sets_it(crm):
    refused = refusal(crm.admin.tool, "update_record", object="Deals", record="#1", values={"Owner": "sales"})
    assert "bulk_assign_records" in refused.advice


def test_a_record_is_found_as_an_error_names_it_if_its_number_and_title_agree(crm):
    result = crm.admin.tool("update_record", object="Deals", record="#2 Clinic renewal", values={"Amount": 1})

    assert (result["label"], result["warnings"]) == ('Update "Clinic renewal" in Deals', [])
    assert (
        refusal(crm.admin.tool, "get_record", object="Deals", record="#1 Clinic renewal").code == "not_found"
    )
