from functools import partial

import pytest

from countersign.db import transaction
from countersign.identity import roles
from countersign.identity.roles import Levels, Role
from tests.support.cards import at_once, codes, new_deal, propose
from tests.support.clients import refusal
from tests.support.links import link, linked, relate, rows
from tests.support.model import call


def add_contact(deal, contact):
    return call("link_records", object="Deals", record=deal, relation="Contacts", add=[contact])


def test_a_new_link_replaces_the_old_where_only_one_fits_and_the_card_says_so(crm, model):
    relate(crm, "one_to_one")
    link(crm.admin, "#1", "Layla Hassan")
    link(crm.admin, "#2", "Omar Nasser")
    turn = propose(crm.admin, model, add_contact("Fleet tracking", "omar"))
    preview = turn["confirmation"]["writes"][0]["preview"]
    assert rows(preview) == [("Contacts", "#1 Layla Hassan", "#2 Omar Nasser")]
    assert preview["warnings"] == [
        '"omar" is only part of a title: #2 Omar Nasser.',
        "#2 Omar Nasser is unlinked from #2 Clinic renewal.",
    ]
    assert preview["affected_records"] == 2
    crm.admin.approve(turn)
    assert (linked(crm.admin, "#1"), linked(crm.admin, "#2")) == (["Omar Nasser"], [])


def test_a_card_is_stale_when_it_would_replace_another_link_than_it_showed(crm, model):
    relate(crm, "many_to_one")
    turn = propose(crm.admin, model, add_contact("#1", "Omar Nasser"))
    link(crm.admin, "#1", "Layla Hassan")
    crm.admin.approve(turn)
    assert codes(model) == ["stale"]
    assert linked(crm.admin, "#1") == ["Layla Hassan"]


def test_one_card_can_create_a_relation_and_records_and_link_them(crm, model):
    turn = propose(
        crm.admin,
        model,
        call("create_relation", source_object="Deals", target_object="Contacts", cardinality="many_to_many"),
        call("create_record", object="Contacts", values={"Name": "Noor"}),
        new_deal(Contacts=["Noor", "#1"]),
    )
    assert len(crm.admin.approve(turn)["changes"]) == 3
    assert linked(crm.admin, "Port survey") == ["Layla Hassan", "Noor"]


def test_a_relation_in_values_takes_a_title_a_list_or_null(crm):
    relate(crm, "many_to_many")
    update = partial(crm.admin.tool, "update_record", object="Deals", record="#1")
    update(values={"Contacts": ["Layla Hassan", "#2", "#2"]})
    preview = crm.admin.preview(
        "update_record", object="Deals", record="#1", values={"contacts": ["#2", "#3"]}
    )
    assert rows(preview) == [
        ("Contacts (removed)", "#1 Layla Hassan", None),
        ("Contacts (added)", None, "#3 Maha Saleh"),
    ]
    update(values={"Contacts": "Omar Nasser"})
    assert linked(crm.admin, "#1") == ["Omar Nasser"]
    assert update(values={"Contacts": ["Omar Nasser"]})["change"] is None
    update(values={"Contacts": None})
    assert linked(crm.admin, "#1") == []


def test_a_link_that_cannot_be_made_is_refused_and_nothing_else_is_written(crm):
    relate(crm, "many_to_one")
    for value, code in [("Nobody", "not_found"), (["#1", "#2"], "cardinality"), ({"a": 1}, "invalid_value")]:
        values = {"Name": "Pilot", "Contacts": value}
        assert refusal(crm.admin.tool, "create_record", object="Deals", values=values).code == code
    assert len(crm.admin.values("Deals")) == 5
    assert refusal(link, crm.admin, "#1").code == "invalid_arguments"
    assert refusal(link, crm.admin, "#1", "#1", remove=["Layla Hassan"]).code == "invalid_arguments"
    assert refusal(link, crm.admin, "#1", *["#1"] * 1001).code == "limit_exceeded"


def test_links_to_hidden_records_are_not_shown_counted_or_removed(crm):
    relate(crm, "many_to_many")
    link(crm.admin, "Store rollout", "Layla Hassan", "Maha Saleh")
    deal = {"object": "Deals", "record": "Store rollout"}
    assert crm.sales.tool("get_record", **deal)["links"]["Contacts"]["total"] == 1
    assert "(Contacts: 1)" in crm.sales.preview("delete_record", **deal)["warnings"][0]
    assert refusal(link, crm.sales, "Store rollout", remove=["#1"]).code == "not_found"
    assert refusal(link, crm.sales, "Loyalty pilot", "Layla Hassan").code == "not_found"
    crm.sales.tool("update_record", **deal, values={"Contacts": None})
    assert linked(crm.admin, "Store rollout") == ["Layla Hassan"]


def test_a_link_to_a_hidden_record_is_not_replaced(crm):
    relate(crm, "many_to_one")
    link(crm.admin, "Store rollout", "Layla Hassan")
    refused = refusal(link, crm.sales, "Store rollout", "Maha Saleh")
    assert refused.code == "forbidden"
    assert "Layla" not in refused.message


@pytest.mark.parametrize("read", ["own", "all"])
def test_a_record_is_not_taken_from_one_that_the_caller_may_not_update(crm, read):
    with transaction(crm.id) as tx:
        roles.save(tx, Role(name="sales", levels=Levels(read=read, update="own")))
    relate(crm, "one_to_many")
    link(crm.admin, "Fleet tracking", "Maha Saleh")
    refused = refusal(link, crm.sales, "Store rollout", "Maha Saleh")
    assert refused.code == "forbidden"
    assert "Fleet" not in refused.message
    assert refusal(link, crm.sales, "#1", remove=["Maha Saleh"]).status == {"own": 404, "all": 403}[read]
    assert linked(crm.admin, "Fleet tracking") == ["Maha Saleh"]


def test_cardinality_holds_when_writers_race_from_both_ends(crm):
    relate(crm, "one_to_one")
    from_contact = partial(crm.admin.tool, "update_record", object="Contacts", record="#1")
    answers = at_once(
        *(partial(link, crm.admin, f"#{number}", "#1") for number in range(1, 5)),
        *(partial(from_contact, values={"Deals": f"#{number}"}) for number in range(1, 5)),
    )
    assert [answer for answer in answers if isinstance(answer, Exception)] == []
    assert crm.count("workspace.link") == 1


def test_deleting_a_record_takes_its_links_and_leaves_the_linked_records(crm):
    relate(crm, "many_to_many")
    link(crm.admin, "#1", "#1", "#2")
    preview = crm.admin.preview("delete_record", object="Deals", record="#1")
    assert preview["warnings"] == ["Its links go with it (Contacts: 2). The linked records stay."]
    crm.admin.tool("delete_record", object="Deals", record="#1")
    assert linked(crm.admin, "Layla Hassan", "Deals", of="Contacts") == []


def test_a_record_comes_with_its_system_fields_and_the_first_of_its_links(crm):
    relate(crm, "many_to_many")
    people = "Name\n" + "".join(f"Guest {number}\n" for number in range(25))
    crm.admin.tool("import_records", object="Contacts", file=crm.admin.upload(people.encode()))
    link(crm.admin, "#4", *(f"Guest {number}" for number in range(25)))
    crm.admin.tool("update_record", object="Deals", record="#4", values={"Amount": 5})
    deal = crm.admin.tool("get_record", object="Deals", record="store")
    assert (deal["record"], deal["values"]["Amount"], deal["currencies"]) == ("#4", "5.00", {"Amount": "SAR"})
    assert (deal["owner"], deal["created_by"], deal["updated_by"]) == ("sales", "sales", "admin")
    assert deal["updated_at"].endswith("+03:00")
    assert (deal["links"]["Contacts"]["total"], len(deal["links"]["Contacts"]["records"])) == (25, 20)
