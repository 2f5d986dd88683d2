import pytest

from countersign.workspace.schema import relations
from tests.support.cards import codes, propose
from tests.support.clients import refusal
from tests.support.links import link, linked, relate, rows
from tests.support.model import call

CONTACTS = {"object": "Deals", "relation": "Contacts"}


def listed(person, **args):
    found = person.tool("list_relations", **args)["relations"]
    return [(one["name"], one["inverse_name"], one["cardinality"]) for one in found]


def test_a_relation_is_named_after_its_objects_and_reads_from_either_side(crm):
    relate(crm, "many_to_one")
    assert listed(crm.admin) == [("Contacts", "Deals", "many_to_one")]
    assert listed(crm.admin, object="Contacts") == [("Deals", "Contacts", "one_to_many")]


def test_a_default_name_steps_aside_and_a_given_one_that_is_taken_is_refused(crm):
    relate(crm, "many_to_one")
    relate(crm, "many_to_one", name="Signer")
    assert listed(crm.admin)[1] == ("Signer", "Deals 2", "many_to_one")
    for taken in ({"name": "amount"}, {"name": "SIGNER"}, {"inverse_name": "Email"}):
        assert refusal(relate, crm, "many_to_one", **taken).code == "name_taken"
        assert refusal(crm.admin.tool, "update_relation", **CONTACTS, **taken).code == "name_taken"


def test_an_object_can_be_related_to_itself(crm):
    itself = {"source_object": "Contacts", "name": "Manager"}
    assert refusal(relate, crm, "many_to_one", **itself, inverse_name="manager").code == "name_taken"
    relate(crm, "many_to_one", **itself, inverse_name="Reports")
    reports = {"Reports": ["Omar Nasser", "Maha Saleh"]}
    crm.admin.tool("update_record", object="Contacts", record="Layla Hassan", values=reports)
    assert linked(crm.admin, "Omar Nasser", "Manager", of="Contacts") == ["Layla Hassan"]
    assert linked(crm.admin, "Omar Nasser", "Reports", of="Contacts") == []
    relate(crm, "many_to_many", source_object="Contacts")
    assert listed(crm.admin)[1] == ("Contacts", "Contacts 2", "many_to_many")


def test_both_objects_must_have_room_for_a_relation(crm, monkeypatch):
    monkeypatch.setattr(relations, "MAX_RELATIONS", 1)
    relate(crm, "many_to_one")
    assert refusal(relate, crm, "many_to_one", source_object="Companies").code == "limit_exceeded"


def test_a_deal_can_have_several_contacts_now(crm, model):
    relate(crm, "many_to_one")
    link(crm.admin, "Fleet tracking", "Layla Hassan")
    turn = propose(crm.admin, model, call("update_relation", **CONTACTS, cardinality="many_to_many"))
    [write] = turn["confirmation"]["writes"]
    assert rows(write["preview"]) == [("Cardinality", "many to one", "many to many")]
    crm.admin.approve(turn)
    link(crm.admin, "Fleet tracking", "Omar Nasser")
    assert linked(crm.admin, "Fleet tracking") == ["Layla Hassan", "Omar Nasser"]

    model.will(call("update_relation", **CONTACTS, cardinality="many_to_one"))
    assert crm.admin.chat("only one again")["confirmation"] is None
    assert codes(model) == ["cardinality"]
    assert "#1 Fleet tracking" in model.results[0]["error"]["message"]
    link(crm.admin, "Fleet tracking", remove=["Layla Hassan"])
    assert crm.admin.tool("update_relation", **CONTACTS, cardinality="many_to_one")["change"]


def test_an_update_reads_from_the_side_that_it_names(crm):
    relate(crm, "one_to_one")
    changes = {"name": "Sales", "inverse_name": "Buyer", "cardinality": "one_to_many"}
    crm.admin.tool("update_relation", object="Contacts", relation="Deals", **changes)
    assert listed(crm.admin) == [("Buyer", "Sales", "many_to_one")]
    assert crm.admin.tool("update_relation", object="Contacts", relation="Sales", **changes)["change"] is None


def test_a_relation_that_is_turned_off_keeps_its_links(crm):
    relate(crm, "many_to_many")
    link(crm.admin, "Fleet tracking", "Layla Hassan")
    crm.admin.tool("toggle_relation_status", **CONTACTS, active=False)
    assert crm.admin.tool("toggle_relation_status", **CONTACTS, active=False)["change"] is None
    assert crm.admin.tool("get_record", object="Deals", record="#1")["links"] == {}
    assert refusal(link, crm.admin, "#1", "Omar Nasser").code == "inactive"
    crm.admin.tool("toggle_relation_status", **CONTACTS, active=True)
    assert linked(crm.admin, "#1") == ["Layla Hassan"]


def test_w5_a_relation_recreated_in_reverse_under_the_same_name_has_no_old_link(crm):
    relate(crm, "many_to_one")
    for deal in ("#1", "#2"):
        link(crm.admin, deal, "Layla Hassan")
    preview = crm.admin.preview("delete_relation", **CONTACTS)
    assert preview["warnings"] == ["Links that go with it: 2. No record is deleted."]
    assert preview["affected_records"] == 3
    crm.admin.tool("delete_relation", **CONTACTS)
    relate(crm, "many_to_one", source_object="Contacts", target_object="Deals")
    assert (len(crm.admin.values("Deals")), len(crm.admin.values("Contacts"))) == (5, 3)
    assert linked(crm.admin, "#1") == []
    link(crm.admin, "#1", "Omar Nasser", "Maha Saleh")
    assert linked(crm.admin, "#1") == ["Omar Nasser", "Maha Saleh"]


def test_w5_a_view_of_a_deleted_relation_works_and_does_not_take_up_its_namesake(crm):
    relate(crm, "many_to_one")
    link(crm.admin, "#1", "Layla Hassan")
    crm.admin.tool("create_view", object="Deals", name="People", columns=["Name", "Contacts"])
    assert "People" in str(crm.admin.preview("delete_relation", **CONTACTS)["warnings"])
    crm.admin.tool("delete_relation", **CONTACTS)
    relate(crm, "many_to_one", source_object="Contacts", target_object="Deals")
    link(crm.admin, "#2", "Omar Nasser")
    assert len(crm.admin.values("Deals", view="People")) == 5
    [view] = crm.admin.tool("list_views", object="Deals")["views"]
    assert view["columns"] == ["Name"]
    has_contacts = [{"field": "Contacts", "op": "not_empty"}]
    crm.admin.tool("update_view", object="Deals", view="People", filters=has_contacts)
    assert [one["Name"] for one in crm.admin.values("Deals", view="People")] == ["Clinic renewal"]


def test_a_deleted_relation_keeps_only_the_links_of_live_records(crm):
    relate(crm, "many_to_one")
    for deal in ("#1", "#2"):
        link(crm.admin, deal, "Layla Hassan")
    crm.admin.tool("delete_relation", **CONTACTS)
    assert crm.count("workspace.link") == 2
    crm.admin.tool("delete_record", object="Deals", record="#1")
    assert crm.count("workspace.link") == 1


@pytest.mark.parametrize("args", [{}, {"object": "Deals"}])
def test_a_relation_to_a_hidden_object_is_hidden(crm, args):
    relate(crm, "many_to_one", target_object="Salaries", name="Pay")
    assert listed(crm.sales, **args) == []
    assert crm.sales.tool("get_record", object="Deals", record="Store rollout")["links"] == {}
    refused = refusal(crm.sales.tool, "update_record", object="Deals", record="#4", values={"Pay": None})
    assert refused.message.endswith("Name, Amount, Stage, Close date.")


def test_undo_brings_back_a_deleted_record_and_then_its_deleted_relation_with_the_links(crm):
    relate(crm, "many_to_one")
    link(crm.admin, "#1", "Layla Hassan")
    relation = crm.admin.tool("delete_relation", **CONTACTS)
    record = crm.admin.tool("delete_record", object="Deals", record="#1")
    for deletion in (record, relation):
        crm.admin.tool("undo_change", change=deletion["change"])
    assert linked(crm.admin, "#1") == ["Layla Hassan"]
