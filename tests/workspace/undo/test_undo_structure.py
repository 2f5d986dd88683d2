import pytest

from tests.support.clients import refusal
from tests.support.snapshots import snapshot
from tests.workspace.undo.test_undo import clash, deal, edit, undo

WON = [{"field": "Stage", "op": "eq", "value": "Won"}]


@pytest.fixture
def on_deals(crm):
    return lambda tool, /, **args: crm.admin.tool(tool, object="Deals", **args)


def relate(crm, cardinality="many_to_one"):
    return crm.admin.tool(
        "create_relation", source_object="Deals", target_object="Companies", cardinality=cardinality
    )


def link(on_deals, company, record="Fleet tracking", how="add"):
    return on_deals("link_records", record=record, relation="Companies", **{how: [company]})


def test_a_conversion_goes_back_unless_new_values_were_written(crm, on_deals):
    start = snapshot(crm)
    converted = on_deals("change_field_type", field="Stage", type="text")
    created = on_deals("create_record", values={"Name": "New", "Stage": "Unheard of"})
    assert 'given new values. The later change: Create "New"' in clash(crm.admin, converted)
    undo(crm.admin, created)
    undo(crm.admin, converted)
    assert snapshot(crm) == start


@pytest.mark.parametrize(
    ("tool", "args", "reason"),
    [
        ("update_field_options", {"remove": ["Negotiation"]}, "has lost the option"),
        ("change_field_type", {"type": "text"}, "has changed type"),
    ],
)
def test_a_value_does_not_come_back_to_a_field_that_cannot_hold_it(crm, on_deals, tool, args, reason):
    deleted = on_deals("delete_record", record="Fleet tracking")
    later = on_deals(tool, field="Stage", **args)
    assert reason in clash(crm.admin, deleted)
    undo(crm.admin, later)
    undo(crm.admin, deleted)
    assert deal(crm.admin)["Stage"] == "Negotiation"


def test_neither_a_value_nor_a_view_comes_back_to_a_deleted_field(crm, on_deals):
    edited = edit(crm.admin, Stage="Won")
    on_deals("create_view", name="Wins", filters=WON)
    view = on_deals("delete_view", view="Wins")
    on_deals("delete_field", field="Stage")
    for result in (edited, view):
        assert '"Stage" has been deleted. The later change: Delete the field' in clash(crm.admin, result)


def test_a_field_or_an_option_that_a_view_uses_stays(crm, on_deals):
    field = on_deals("create_field", name="Note", type="text")
    option = on_deals("update_field_options", field="Stage", add=["Paused"])
    on_deals("create_view", name="Later", columns=["Note"], filters=[{**WON[0], "value": "Paused"}])
    for result in (field, option):
        assert "The later change: Create the view Later" in clash(crm.admin, result)


def test_a_record_or_a_relation_that_has_been_linked_stays(crm, on_deals):
    relation, record = relate(crm), on_deals("create_record", values={"Name": "New"})
    link(on_deals, "Dune Freight", "New")
    assert "has been linked. The later change" in clash(crm.admin, record)
    assert "has been given links. The later change" in clash(crm.admin, relation)


def test_cardinality_holds(crm, on_deals):
    relate(crm)
    link(on_deals, "Dune Freight")
    unlinked = link(on_deals, "Dune Freight", how="remove")
    link(on_deals, "Oasis Clinics")
    assert "allows one link" in clash(crm.admin, unlinked)
    widened = on_deals("update_relation", relation="Companies", cardinality="many_to_many")
    undo(crm.admin, unlinked)
    assert "would allow one link" in clash(crm.admin, widened)


def test_a_relation_comes_back_without_links_to_records_deleted_meanwhile(crm, on_deals):
    relate(crm)
    link(on_deals, "Dune Freight")
    start = snapshot(crm)
    relation = on_deals("delete_relation", relation="Companies")
    record = on_deals("delete_record", record="Fleet tracking")
    undo(crm.admin, relation)
    assert snapshot(crm)["links"] == set()
    undo(crm.admin, record)
    assert snapshot(crm) == start


def test_an_owner_brings_back_a_record_with_links_that_they_cannot_see(crm, on_deals):
    relate(crm)
    linked = link(on_deals, "Dune Freight", "Store rollout")
    assert refusal(undo, crm.sales, linked).code == "not_found"
    start = snapshot(crm)
    deleted = crm.sales.tool("delete_record", object="Deals", record="Store rollout")
    assert "Dune" not in str(crm.sales.preview("undo_change", change=deleted["change"]))
    undo(crm.sales, deleted)
    assert snapshot(crm) == start


def test_undoing_an_import_reverts_its_updates_and_links_but_not_those_edited_since(crm, on_deals):
    relate(crm)
    link(on_deals, "Oasis Clinics")
    on_deals("update_record", record="Clinic renewal", values={"Amount": 7})
    start = snapshot(crm)
    rows = b"Name,Amount,Companies\nFleet tracking,1,Dune Freight\nClinic renewal,2,\nNew,3,Dune Freight\n"
    imported = on_deals("import_records", file=crm.admin.upload(rows), match_on="Name")
    edit(crm.admin, "Clinic renewal", Amount=7)
    assert undo(crm.admin, imported)["kept"] == 1
    assert snapshot(crm) == start
