"""A card is bound to all that it shows, and shows all that it does."""

import pytest

from countersign.agent.tooling import Changed, write_tool
from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.local import demo
from countersign.models.messages import ToolCall
from countersign.worker import direct
from countersign.workspace import lookup, storage
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments
from tests.support.automations import add_trigger
from tests.support.cards import amounts, new_deal, propose, set_amount
from tests.support.clients import refusal
from tests.support.model import call


@pytest.fixture
def linked(crm):
    with transaction(crm.id) as tx:
        demo.connect(tx)
    return crm


def lines(preview):
    return [(one["field"], one["before"], one["after"]) for one in preview["changes"]]


FAX = {"object": "Contacts", "field": "Fax"}


def fill_fax(admin):
    admin.tool("update_record", object="Contacts", record="#1", values={"Fax": "123"})


def link_partner(admin):
    admin.tool("link_records", object="Deals", record="#1", relation="Partner", add=["#1"])


def add_contact(admin):
    admin.tool("create_record", object="Contacts", values={"Name": "Sara"})


def depend_on_fax(admin):
    add_trigger(admin, object="Contacts", filters=[{"field": "Fax", "op": "not_empty"}])


@pytest.mark.parametrize(
    ("tool", "args", "meanwhile"),
    [
        ("delete_field", FAX, fill_fax),
        ("delete_relation", {"object": "Deals", "relation": "Partner"}, link_partner),
        ("update_field", {**FAX, "required": True}, add_contact),
        ("delete_field", FAX, depend_on_fax),
    ],
)
def test_p1_a_card_whose_counts_or_warnings_no_longer_hold_is_stale(crm, model, tool, args, meanwhile):
    crm.admin.tool("create_field", object="Contacts", name="Fax", type="text")
    crm.admin.tool(
        "create_relation",
        source_object="Deals",
        target_object="Companies",
        cardinality="many_to_one",
        name="Partner",
    )
    paused = propose(crm.admin, model, call(tool, **args))
    meanwhile(crm.member("colleague", role="admin"))

    done = crm.admin.approve(paused)

    assert (done["confirmation"]["status"], done["changes"]) == ("stale", [])
    assert done["confirmation"]["writes"][0]["preview"] != paused["confirmation"]["writes"][0]["preview"]


@pytest.mark.parametrize(
    ("tool", "args", "swap"),
    [
        ("delete_field", {"field": "Amount"}, {"Amount": 1}),
        ("delete_relation", {"relation": "Company"}, {"Company": "Oasis Clinics"}),
    ],
)
def test_a_deletion_is_bound_to_the_values_that_it_takes_and_not_only_to_their_count(
    linked, model, tool, args, swap
):
    paused = propose(linked.admin, model, call(tool, object="Deals", **args))
    linked.admin.tool("update_record", object="Deals", record="Fleet tracking", values=swap)

    assert linked.admin.approve(paused)["confirmation"]["status"] == "stale"


def test_part_of_a_title_is_warned_of_wherever_a_record_is_named(linked):
    results = [
        linked.admin.tool("bulk_update_records", object="Deals", records=["Store"], values={"Amount": 1}),
        linked.admin.tool("update_record", object="Deals", record="#5", values={"Company": "Oasis"}),
    ]

    assert [result["warnings"] for result in results] == [
        ['"Store" is only part of a title: #4 Store rollout.'],
        ['"Oasis" is only part of a title: #2 Oasis Clinics.'],
    ]


def test_a_colleagues_new_record_does_not_spoil_a_card_that_links_a_new_record_of_its_own(linked, model):
    sara = call("create_record", object="Contacts", values={"Name": "Sara"})
    link = call("link_records", object="Deals", record="Loyalty pilot", relation="Contact", add=["Sara"])
    paused = propose(linked.admin, model, sara, link)
    linked.admin.tool("create_record", object="Contacts", values={"Name": "Another"})

    assert lines(paused["confirmation"]["writes"][1]["preview"]) == [("Contact", None, "Sara")]
    assert len(linked.admin.approve(paused)["changes"]) == 2


def test_a_bulk_card_that_leaves_records_out_still_applies(crm, model):
    levels = {"read": "all", "update": "own"}
    crm.admin.put("/roles/rep", levels=levels)
    rep = crm.member("sales", role="rep")
    proposals = [{"field": "Stage", "op": "eq", "value": "Proposal"}]
    paused = propose(
        rep, model, call("bulk_update_records", object="Deals", filters=proposals, values={"Amount": 1})
    )

    assert "left out" in paused["confirmation"]["writes"][0]["preview"]["warnings"][0]
    assert len(rep.approve(paused)["changes"]) == 1


def test_p2_an_import_shows_the_links_that_it_moves(linked):
    rows = "Name,Company\nFleet tracking,Oasis Clinics"

    preview = linked.admin.preview("import_records", object="Deals", text=rows, match_on="Name")

    assert ("Company", "Fleet tracking → Dune Freight", None) in lines(preview)
    assert ("Company", None, "Fleet tracking → Oasis Clinics") in lines(preview)


def test_p2_a_card_shows_a_bulk_filter_a_rename_and_each_amounts_currency(crm):
    big = [{"field": "Amount", "op": "gt", "value": 50000}]
    bulk = crm.admin.preview("bulk_update_records", object="Deals", filters=big, values={"Amount": 1})
    renamed = crm.admin.preview(
        "update_field_options", object="Deals", field="Stage", rename={"Won": "Signed"}
    )
    edit = crm.admin.preview("update_record", **set_amount(5).arguments)
    change = crm.admin.tool("update_record", **set_amount(5).arguments)["change"]
    undo = crm.admin.preview("undo_change", change=change)
    imported = crm.admin.preview("import_records", object="Deals", text="Name,Amount\nPort,7")

    assert ("Records where", None, "Amount > 50000") in lines(bulk)
    assert ("Stage (renamed)", "Won", "Signed") in lines(renamed)
    assert [preview["changes"][0]["currency"] for preview in (bulk, edit, undo)] == ["SAR"] * 3
    assert "7.00 SAR" in imported["changes"][0]["after"]


class Nothing(Arguments):
    pass


@write_tool("update", needs="member")
def forgetful(draft: Draft, args: Nothing) -> Changed:
    deals = draft.object("Deals")
    record = lookup.target(draft, deals, "#1")
    storage.edit(draft, deals, [(record, record.with_state({draft.field(deals, "Amount").key: "1.00"}))])
    draft.save(deals.changed(name="Bargains"))
    return Changed(change=draft.change)


def test_a_tool_that_shows_nothing_still_gets_a_whole_preview(crm):
    with transaction(crm.id) as tx:
        preview = direct.preview(tx, load_caller(tx, actor_id(crm.id, "admin")), forgetful, {})

    assert [line[1:] for line in lines(preview)] == [("120000.00", "1.00"), ("Deals", "Bargains")]


def test_p3_two_calls_never_share_an_id(crm, model):
    one, other = (ToolCall(**{**dict(new_deal(name)), "id": "call_1_1_2"}) for name in ("One", "Other"))
    paused = propose(crm.admin, model, one, other)

    crm.admin.approve(paused, call_ids=["call_1_1_2"])

    assert amounts(crm).keys() & {"One", "Other"} == {"One"}


@pytest.mark.parametrize("query", ["dryrun=true", "dry-run=1", "dry_run=true&dry_run=false"])
def test_p4_a_write_with_an_unknown_or_repeated_query_parameter_is_refused(crm, query):
    refused = refusal(crm.admin.post, f"/tools/update_record?{query}", **set_amount(1).arguments)

    assert (refused.status, refused.code, amounts(crm)["Clinic renewal"]) == (422, "invalid_request", 45000)
    assert "dry_run" in str(refused)


def test_p5_a_direct_result_names_its_record_and_carries_the_warnings(crm):
    result = crm.admin.tool("delete_record", object="Companies", record="Dune")

    assert result["label"] == 'Delete "Dune Freight" from Companies'
    assert "only part of a title" in result["warnings"][0]


@pytest.mark.parametrize("phone", ["04 321 0000", "055 123 456"])
def test_p15_a_phone_that_is_too_short_is_not_stored_with_its_leading_zero(crm, phone):
    refused = refusal(crm.admin.tool, "create_record", object="Contacts", values={"Phone": phone})
    crm.admin.tool("create_record", object="Contacts", values={"Name": "Roma", "Phone": "+39 06 6982 1234"})

    assert refused.code == "invalid_value"
    assert crm.admin.values("Contacts")[-1]["Phone"] == "+390669821234"
